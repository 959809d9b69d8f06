//! `chaperone policy suggest`.

use chaperone_tests::{Gateway, Session, Site, eventually};
use serde_json::json;

#[tokio::test]
async fn the_suggested_policy_runs_the_session_and_allows_nothing_more() {
    let (site, cdn) = tokio::join!(Site::http("site.test"), Site::http("cdn.test"));
    let mut gateway = Gateway::start(json!({ "deny_domains": ["ads.test"], "capabilities": ["storage"] })).await;
    let script = cdn.page("/app.js", "document.title = 'Loaded'");
    let url = site.page("/", &format!("<script src={script}></script><img src=http://ads.test/>"));
    let session = gateway.open(&url).await;
    session.ok("cookies").await;

    let (_, suggestion) = gateway.cli(&["policy", "suggest", &session.id]).await;
    let expected = format!(
        "policy:\n  allow_domains:\n    - \"site.test\"\n  resource_domains:\n    - \"cdn.test\"  # was refused\n  \
         allow_private:\n    - \"site.test:{}\"\n  capabilities:\n    - \"storage\"\n",
        site.port
    );
    assert_eq!(suggestion.split_once('\n').unwrap().1, expected);

    // That the fixture's CDN is on loopback only shows once its host is allowed, so this takes a second round.
    gateway.configure(json!({ "agents": { "agent": null } }));
    let session = run_under(&mut gateway, &suggestion, &url).await;
    let (_, suggestion) = gateway.cli(&["policy", "suggest", &session.id]).await;
    let session = run_under(&mut gateway, &suggestion, &url).await;
    assert_eq!(session.ok("get title").await, "Loaded");
    session.expect(&format!("open {script}"), 3, "not an allowed host").await;
    session.expect("eval 1", 3, "capability").await;
}

async fn run_under(gateway: &mut Gateway, policy: &str, url: &str) -> Session {
    std::fs::create_dir_all(gateway.path("agents")).unwrap();
    std::fs::write(gateway.path("agents/agent.yaml"), format!("token_env: AGENT_TOKEN\n{policy}")).unwrap();
    gateway.restart().await;
    let session = gateway.open(url).await;
    session.ok("cookies").await;
    session
}

#[tokio::test]
async fn a_page_gets_an_exact_rule_suggested_but_never_a_wildcard() {
    let (site, gateway) = tokio::join!(Site::http("site.test"), Gateway::start(json!({})));
    let writes = "['/a/*', '/b/%2A', '/widget'].forEach((path) => fetch(path, {method: 'POST', body: 'a=1'}))";
    let session = gateway.open(&site.page("/", &format!("<input oninput=\"setTimeout(() => {writes}, 6000)\">"))).await;
    session.ok("fill input x").await;
    let refusals = async || gateway.trace().await.iter().filter(|event| event["outcome"] == "refused").count();
    eventually("all three are refused", async || (refusals().await == 3).then_some(())).await;
    let (_, suggestion) = gateway.cli(&["policy", "suggest", &session.id]).await;
    let rules = suggestion.split_once("rules:\n").unwrap().1;
    assert_eq!(rules, "    - {match: \"POST site.test/widget\", then: allow}  # was refused\n");
}
