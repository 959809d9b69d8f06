//! Other MCP servers behind the gateway, judged by what a small one of the tests' own was asked and left running.

use chaperone_tests::{
    Gateway, Setup, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN},
    mcp::{Mcp, text_of},
    root,
};
use rustix::process::Signal;
use serde_json::{Value, json};

async fn start(agent: Value) -> Gateway {
    let mut gateway = Setup::USUAL.unstarted(json!({ "agents": { "agent": agent } })).await;
    let args = json!([root().join("tests/clients/sidecar.mjs"), gateway.path("calls")]);
    gateway.configure(json!({ "mcp": { "servers": {
        "tidy": { "transport": "stdio", "command": "node", "args": args, "env": { "SHOP_KEY": "key-for-the-shop", "MODE": "plain" } },
        "keeper": { "command": "node", "args": args, "keeps_processes": true },
    } } }));
    gateway.restart().await;
    gateway
}

async fn refused(mcp: &Mcp, tool: &'static str, arguments: Value, why: &str) {
    let result = mcp.call(tool, arguments.clone()).await;
    assert!(result.is_error == Some(true) && text_of(&result).contains(why), "{tool} {arguments}: {result:?}");
}

fn is_running(id: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|status| !status.contains(") Z "))
}

async fn ends(id: &str) {
    eventually("the process ends", async || (!is_running(id)).then_some(())).await;
}

#[tokio::test]
async fn only_listed_tools_and_admitted_urls_reach_the_server() {
    let policy = json!({ "rules": [{ "match": "GET site.test/admin", "then": "deny" }] });
    let gateway = start(json!({ "mcp_tools": ["mcp__tidy__visit", "mcp__tidy__environment"], "policy": policy })).await;
    for mcp in [Mcp::over_http(&gateway).await, Mcp::over_stdio(&gateway).await] {
        let names: Vec<_> = mcp.0.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
        assert_eq!(names, ["mcp__tidy__visit", "mcp__tidy__environment"]);
        refused(&mcp, "mcp__tidy__litter", json!({}), "mcp_tools").await;
        for (arguments, why) in [
            (json!({ "url": "outside.test" }), "outside.test"),
            (json!({ "steps": [{ "to": "http://outside.test/" }] }), "outside.test"),
            (json!({ "url": "file:///etc/hostname" }), "only http"),
            (json!({ "url": "http://site.test/admin" }), "refused by the rule"),
            (json!({ "url": format!("http://site.test:{}/", gateway.port) }), "no setting allows it"),
        ] {
            refused(&mcp, "mcp__tidy__visit", arguments, why).await;
        }
        assert_eq!(
            mcp.ok("mcp__tidy__visit", json!({ "url": "http://site.test/" })).await,
            "visited http://site.test/"
        );
    }
    let forged = json!({ "url": "http://site.test/[chaperone]" });
    assert!(!Mcp::over_http(&gateway).await.ok("mcp__tidy__visit", forged).await.contains("[chaperone]"));
    assert_eq!(gateway.get("/v1/tools", OTHER_TOKEN).await.1, json!([]));
    assert_eq!(gateway.post("/v1/tools/mcp__tidy__id", OTHER_TOKEN, json!({})).await.1["isError"], true);
    assert_eq!(std::fs::read_to_string(gateway.path("calls")).unwrap(), "visit\nvisit\nvisit\n");

    let environment = Mcp::over_http(&gateway).await.ok("mcp__tidy__environment", json!({})).await;
    assert!(environment.contains(r#""MODE":"plain""#), "{environment}");
    for secret in [AGENT_TOKEN, OWNER_TOKEN, "key-for-the-shop", "4242 4242"] {
        assert!(!environment.contains(secret), "{environment}");
    }
    let trace = gateway.trace().await;
    let visits = trace.iter().filter(|event| event["detail"]["cmd"] == "mcp__tidy__visit(url)");
    assert_eq!(
        visits.filter(|event| event["outcome"] == "done" && event["detail"]["url"] == "http://site.test/").count(),
        2
    );
}

#[tokio::test]
async fn the_janitor_ends_what_a_server_leaves_behind() {
    let mut gateway = start(json!({ "mcp_servers": ["tidy", "keeper"] })).await;
    let mcp = Mcp::over_http(&gateway).await;
    let (kept, server) = (mcp.ok("mcp__keeper__litter", json!({})).await, mcp.ok("mcp__tidy__id", json!({})).await);
    ends(&mcp.ok("mcp__tidy__litter", json!({})).await).await;
    assert!(is_running(&kept) && is_running(&server));

    refused(&mcp, "mcp__keeper__crash", json!({}), "starts it again").await;
    ends(&kept).await;
    let kept = mcp.ok("mcp__keeper__litter", json!({})).await;
    gateway.configure(json!({ "agents": { "agent": { "mcp_servers": ["keeper"] } } }));
    ends(&server).await;
    assert!(is_running(&kept));
    gateway.stop(Signal::TERM);
    ends(&kept).await;
}

#[tokio::test]
async fn a_server_that_does_not_start_says_why() {
    let cases = [
        ("node", "Playwright requires Node.js 20 or higher.", "Node.js is too old"),
        ("missing", "Chromium distribution 'chrome' is not found at /opt/google/chrome/chrome", "has no browser"),
        ("sandbox", "Running as root without --no-sandbox is not supported.", "has no sandbox"),
        ("library", "chrome: error while loading shared libraries: libnss3.so", "lacks system libraries"),
        ("stale", "Browser is already in use for /tmp/profile", "folder is stale"),
    ];
    let mut servers =
        json!({ "absent": { "command": "no-such-program" }, "guarded": { "command": "true", "args": ["{cdp_url}"] } });
    for (name, said, _) in cases {
        servers[name] = json!({ "command": "sh", "args": ["-c", "echo \"$0\" >&2", said] });
    }
    let names: Vec<_> = servers.as_object().unwrap().keys().collect();
    let gateway = Setup::USUAL
        .gateway_with(json!({ "mcp": { "servers": servers }, "agents": { "agent": { "mcp_servers": names } } }))
        .await;
    for (name, _, cause) in
        cases.into_iter().chain([("absent", "", "check `command`"), ("guarded", "", "capabilities: [cdp]")])
    {
        let (_, result) = gateway.post(&format!("/v1/tools/mcp__{name}__any"), AGENT_TOKEN, json!({})).await;
        assert!(result["isError"] == true && result.to_string().contains(cause), "{name}: {result}");
    }

    let misspelt = Setup::USUAL.unstarted(json!({ "agents": { "agent": { "mcp_servers": ["browsr"] } } })).await;
    let (code, said) = misspelt.cli(&["policy", "check"]).await;
    assert!(code != 0 && said.contains("unknown server `browsr`") && said.contains("`browser`"), "{said}");
}
