//! Policies that change while the gateway runs.

use chaperone_tests::{
    Gateway, Site, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use serde_json::{Value, json};

use super::{Console, shop};

async fn logged(gateway: &Gateway, text: &str) {
    eventually(text, async || gateway.log().contains(text).then_some(())).await;
}

/// Changes the policy of `agent`, and waits until that is on record.
async fn change(gateway: &mut Gateway, policy: Value) {
    let is_reload = |event: &&Value| event["detail"]["action"] == "the agent `agent` was reloaded";
    let before = gateway.trace().await.iter().filter(is_reload).count();
    gateway.configure(json!({ "agents": { "agent": { "policy": policy } } }));
    eventually("it reloads", async || gateway.trace().await.iter().filter(is_reload).nth(before).map(drop)).await;
}

#[tokio::test]
async fn a_bad_file_keeps_the_old_policy_and_says_why() {
    let ((_site, url), other, mut gateway) = tokio::join!(shop(), Site::http("other.test"), Gateway::start(json!({})));
    let (session, console) = (gateway.open(&url).await, Console::sign_in(&gateway).await);
    let both = json!({ "allow_domains": ["site.test", "other.test"], "deny_domain": [] });
    gateway.configure(json!({ "agents": { "agent": { "policy": both } } }));
    logged(&gateway, "the old policy stays in force").await;
    assert!(gateway.log().contains("config.yaml:") && gateway.log().contains("deny_domain"));
    eventually("the console says so", async || console.page("/sessions").await.contains("deny_domain").then_some(()))
        .await;
    session.ok("reload").await;
    session.expect(&format!("open {}", other.url("/")), 3, "not an allowed host").await;

    change(&mut gateway, json!({ "deny_domain": null })).await;
    session.ok(&format!("open {}", other.url("/"))).await;
    assert!(!console.page("/sessions").await.contains("deny_domain"));
}

#[tokio::test]
async fn a_tighter_policy_cuts_open_sockets_and_stops_what_was_already_held() {
    let ((site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({ "on_outside": "stay" })));
    let socket = "<script>Object.assign(new WebSocket(`ws://${location.host}/`),
        {onopen: () => document.body.append('Open'), onclose: () => document.body.append('Cut')})</script><body>";
    let (listening, ordering) = (gateway.open(&site.page("/socket", socket)).await, gateway.open(&url).await);
    listening.ok("wait --text Open").await;
    ordering.held("click #order").await;

    change(&mut gateway, json!({ "deny_domains": ["site.test"] })).await;
    listening.ok("wait --text Cut").await;
    listening.expect(&format!("open {url}"), 3, "deny_domains").await;
    let outcome = ordering.outcome(&gateway.answer("approve").await).await;
    assert!(outcome.text.contains("nothing was sent") && site.writes().is_empty(), "{}", outcome.text);
}

#[tokio::test]
async fn withdrawing_script_ends_the_sessions_that_had_it() {
    let ((_site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({ "capabilities": ["script"] })));
    let session = gateway.open(&url).await;
    session.ok("eval 1").await;
    change(&mut gateway, json!({ "capabilities": [] })).await;
    session.expect("get url", 3, "withdrawn permissions").await;
    gateway.open(&url).await.expect("eval 1", 3, "capability").await;
}

#[tokio::test]
async fn a_removed_agent_is_shut_out_and_a_new_one_waits_for_a_restart() {
    let ((_site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    gateway.open(&url).await;
    gateway.configure(json!({ "agents": { "agent": null, "third": {} }, "approval_timeout": "1m" }));
    logged(&gateway, "restart the gateway to apply the new agent `third` and the settings outside `agents`").await;
    assert_eq!((gateway.get("/meta", AGENT_TOKEN).await.0, gateway.get("/meta", OTHER_TOKEN).await.0), (401, 200));
    assert_eq!(gateway.get("/health", "").await.1["browser_active"], false);
}
