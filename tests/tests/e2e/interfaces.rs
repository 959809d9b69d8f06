//! HTTP, MCP and the command line: who may call, and what comes back.

use chaperone_tests::{
    Gateway, Setup, Site, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN, send},
    mcp::{Mcp, text_of},
    process::processes_using,
    session::ref_of,
};
use reqwest::Method;
use rustix::process::{Signal, kill_process};
use serde_json::json;

const FORM: &str =
    "<title>Form</title><form method=post action=/send><label>To <input name=to></label><button>Send</button></form>";

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let gateway = Gateway::start(json!({})).await;
    let own = gateway.url("");
    for (method, path) in [
        (Method::GET, "/health"),
        (Method::POST, "/exec"),
        (Method::POST, "/mcp"),
        (Method::GET, "/v1/approvals"),
        (Method::GET, "/absent"),
    ] {
        let answer = async |name, value: &str| {
            send(gateway.request(method.clone(), path, AGENT_TOKEN).header(name, value)).await.1
        };
        for (name, value) in [
            ("host", "rebound.test"),
            ("host", "127.0.0.1.rebound.test"),
            ("origin", "http://page.test"),
            ("origin", "null"),
            ("origin", "http://127.0.0.1:1"),
        ] {
            assert_eq!(answer(name, value).await["code"], "foreign_origin", "{path} {name}: {value}");
        }
        assert_ne!(answer("origin", &own).await["code"], "foreign_origin", "{path}");
    }
}

#[tokio::test]
async fn tokens_have_kinds_and_sessions_have_owners() {
    let gateway = Gateway::start(json!({})).await;
    let session = format!("/v1/sessions/{}", gateway.session().await.id);
    let exec = async |path: &str, token| gateway.post(path, token, json!({ "cmd": "get url" })).await.0;
    for (token, status) in [("wrong", 401), (OWNER_TOKEN, 403)] {
        assert_eq!([exec("/exec", token).await, exec("/mcp", token).await], [status; 2]);
    }
    assert_eq!(
        [
            gateway.get("/meta", "").await.0,
            gateway.get("/openapi.json", "").await.0,
            gateway.get("/health", "").await.0
        ],
        [401, 401, 200]
    );
    assert_eq!(exec(&format!("{session}/exec"), OTHER_TOKEN).await, 404);
    let delete = async |token| send(gateway.request(Method::DELETE, &session, token)).await.0;
    assert_eq!([delete(OTHER_TOKEN).await, delete(OWNER_TOKEN).await, delete(AGENT_TOKEN).await], [404, 204, 404]);
}

#[tokio::test]
async fn a_gull_client_needs_only_the_example_policy() {
    let site = Site::http("site.test").await;
    let example = std::fs::read_to_string(chaperone_tests::root().join("config/examples/gull.yaml")).unwrap();
    let mut agent = serde_yaml::from_str::<serde_json::Value>(&example).unwrap()["agents"]["gull"].take();
    agent["token_env"].take();
    let gateway = Setup::USUAL.gateway_with(json!({ "agents": { "agent": { "policy": agent["policy"] } } })).await;
    let commands = [
        &format!("open {}", site.page("/", FORM)),
        "snapshot -i",
        "fill @e1 \"jo #1\"",
        "eval document.title",
        "cookies",
        "screenshot /workspace/a.png",
        "click @e99",
        "get title",
    ];
    let batch = json!({ "commands": commands, "sandbox_id": "box", "cargo_id": "ignored" });
    let (_, reply) = gateway.post("/exec_batch", AGENT_TOKEN, batch).await;
    assert_eq!(
        (&reply["total_steps"], &reply["completed_steps"], &reply["success"]),
        (&json!(8), &json!(7), &json!(false)),
        "{reply}"
    );
    let step = &reply["results"][3];
    assert_eq!(
        (&step["cmd"], &step["stdout"], &step["step_index"], step["duration_ms"].is_u64()),
        (&json!(commands[3]), &json!("\"Form\""), &json!(3), true)
    );
    let meta = gateway.get("/meta", AGENT_TOKEN).await.1;
    assert!(
        std::path::Path::new(meta["workspace"]["mount_path"].as_str().unwrap()).join("a.png").is_file()
            && meta["runtime"]["api_version"] == "v1"
    );

    let exec = async |body| gateway.post("/exec", AGENT_TOKEN, body).await;
    assert_eq!(exec(json!({ "cmd": "get value @e1", "sandbox_id": "box" })).await.1["stdout"], "jo #1");
    assert_eq!(exec(json!({ "cmd": "get url" })).await.1["stdout"], "about:blank");
    assert_eq!(exec(json!({ "cmd": "wait 5000", "timeout": 1 })).await.1["exit_code"], -1);
    for body in [json!({}), json!([]), json!({ "cmd": 1 }), json!({ "cmd": "tab", "timeout": 301 })] {
        assert_eq!(exec(body).await.0, 422);
    }
    assert_eq!(gateway.post("/exec_batch", AGENT_TOKEN, json!({ "commands": [] })).await.0, 422);
}

#[tokio::test]
async fn a_bad_command_names_its_remedy() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&site.page("/", FORM)).await;
    let button = session.find("Send").await;
    session.ok("reload").await;
    for (command, exit_code, remedy) in [
        ("clik @e1", 2, "'click'"),
        ("fill @e1", 2, "Usage: fill TARGET VALUE"),
        ("fill @e1 two words", 2, "put quotes"),
        ("agent-browser open x", 2, "drop the leading"),
        ("snapshot --session x", 2, "drop `--session`"),
        (&format!("click {button}"), 1, "take a new snapshot"),
    ] {
        session.expect(command, exit_code, remedy).await;
    }
}

#[tokio::test]
async fn mcp_works_alike_on_both_transports() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    for mcp in [Mcp::over_stdio(&gateway).await, Mcp::over_http(&gateway).await] {
        assert_eq!(mcp.0.list_all_tools().await.unwrap().len(), 7);
        assert!(mcp.0.peer_info().unwrap().instructions.as_ref().unwrap().contains("submit"));
        mcp.ok("browser_navigate", json!({ "url": site.page("/", FORM) })).await;
        let page = mcp.ok("browser_snapshot", json!({ "interactive": true })).await;
        mcp.ok("browser_fill", json!({ "target": ref_of(&page, "To"), "value": "--it's \"x\"" })).await;
        assert!(
            mcp.ok("browser_exec", json!({ "commands": ["get title", "get value input"] }))
                .await
                .ends_with("--it's \"x\"")
        );
        assert!(
            mcp.ok("browser_exec", json!({ "cmd": "get url", "session": "second" })).await.ends_with("about:blank")
        );
        assert_eq!(
            mcp.call("browser_screenshot", json!({})).await.content[0].as_image().unwrap().mime_type,
            "image/png"
        );
        for (tool, arguments) in [
            ("browser_navigate", json!({ "url": "file:///" })),
            ("browser_click", json!({ "target": "#absent" })),
            ("browser_click", json!({})),
        ] {
            assert_eq!(mcp.call(tool, arguments).await.is_error, Some(true));
        }
        assert!(mcp.ok("browser_click", json!({ "target": ref_of(&page, "Send") })).await.contains("wait --approval"));
    }
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn the_tool_lists_bind_every_interface() {
    let site = Site::http("site.test").await;
    let tools = ["mcp__browser__browser_snapshot", "mcp__browser__browser_exec"];
    let gateway = Setup::USUAL.gateway_with(json!({ "agents": { "agent": { "mcp_tools": tools } } })).await;
    let (mcp, open) = (Mcp::over_http(&gateway).await, format!("open {}", site.url("/")));
    assert_eq!(mcp.0.list_all_tools().await.unwrap().len(), 2);
    assert!(
        text_of(&mcp.call("browser_exec", json!({ "cmd": open })).await).contains("mcp__browser__browser_navigate")
    );
    assert_eq!(gateway.cli(&["open", &site.url("/")]).await.0, 3);
    let session = gateway.session().await;
    for command in [&open, &format!("tab new {}", site.url("/")), "find text x click"] {
        session.expect(command, 3, "mcp_tools").await;
    }
    assert_eq!(site.connections(), 0);
}

#[tokio::test]
async fn the_cli_starts_a_gateway_keeps_its_session_and_shows_no_owner_credential() {
    let site = Site::http("site.test").await;
    let gateway =
        Setup::USUAL.unstarted(json!({ "owner_token_env": null, "agents": { "agent": { "token_env": null } } })).await;
    let run = async |arguments: &[&str]| gateway.cli(arguments).await;
    let results = [
        run(&["open", &site.page("/", FORM)]).await,
        run(&["fill", "input", "two words"]).await,
        run(&["get", "value", "input"]).await,
        run(&["--session", "second", "get", "url", "--json"]).await,
        run(&["wait", "5000", "--timeout", "1"]).await,
        run(&["click", "button"]).await,
        run(&["owner", "reset"]).await,
    ];
    let stored = std::fs::read_to_string(gateway.path("data/gateway.log")).unwrap();
    for (pid, _) in processes_using(&gateway.path("config.yaml")) {
        kill_process(pid, Signal::TERM).unwrap();
    }
    assert_eq!(results.each_ref().map(|(code, _)| *code), [0, 0, 0, 0, 124, 4, 1], "{results:?}");
    assert_eq!(results[2].1, "two words\n");
    assert!(results[3].1.starts_with(r#"{"stdout":"about:blank""#) && results[6].1.contains("only at a terminal"));
    assert!(!format!("{results:?}{stored}").contains("cho_") && !stored.contains("/console"));
    eventually("it stops", async || processes_using(&gateway.path("")).is_empty().then_some(())).await;
}

#[tokio::test]
async fn the_owners_token_is_shown_once_and_stored_as_a_hash() {
    let mut gateway = Setup::USUAL.gateway_with(json!({ "owner_token_env": null })).await;
    let token = gateway.log().split_whitespace().find(|word| word.starts_with("cho_")).unwrap().to_owned();
    gateway.restart().await;
    assert_eq!(gateway.get("/v1/approvals", &token).await.0, 200);
    let files = ["data/chaperone.db", "data/chaperone.db-wal", "log"]
        .map(|name| std::fs::read(gateway.path(name)).unwrap_or_default());
    assert_eq!(String::from_utf8_lossy(&files.concat()).matches(&token).count(), 1);
}

#[tokio::test]
async fn policy_explain_names_the_deciding_rule() {
    let gateway = Setup::USUAL.unstarted(json!({})).await;
    for (arguments, expected) in [
        (&["check"][..], "agent: the policy is valid"),
        (&["explain", "https://www.site.test/"], "allowed: a read\n  host: allow_domains: site.test"),
        (&["explain", "POST", "site.test/orders"], "held for the owner: a write that looks final"),
        (&["explain", "POST", "site.test/x", "--control", "Add to cart"], "allowed: a write from an ordinary control"),
        (&["explain", "out.test", "--resource"], "`resource_domains: [out.test]`"),
    ] {
        let (code, said) = gateway.cli(&[&["policy"], arguments].concat()).await;
        assert!(code == 0 && said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn an_mcp_calls_timeout_covers_all_its_commands() {
    let (gateway, site) = (Gateway::start(json!({})).await, Site::http("site.test").await);
    let mcp = Mcp::over_http(&gateway).await;
    mcp.ok("browser_navigate", json!({ "url": site.url("/") })).await;
    let commands = ["wait 1500", "wait 1500", "wait 1500", &format!("open {}", site.url("/late"))];
    let result = mcp.call("browser_exec", json!({ "commands": commands, "timeout": 2 })).await;
    assert!(
        result.is_error == Some(true) && text_of(&result).contains("time") && site.count("/late") == 0,
        "{result:?}"
    );
}
