//! How a hold ends, and what the agent is told of it.

use std::time::Duration;

use chaperone_tests::{eventually, site::Page};
use serde_json::json;

use super::{CHECKOUT, POST, on, submit_approving};

#[tokio::test]
async fn a_hold_lapses_when_the_page_gives_up_or_the_session_ends() {
    let html = "<button id=impatient onclick=\"fetch('/pay', {method: 'POST', signal: AbortSignal.timeout(1500)})\">Pay</button>
        <button id=patient onclick=\"post('/pay')\">Pay</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    session.exec("click #impatient").await;
    let reply = session.outcome(&gateway.approvals().await[0]).await;
    assert!(reply.exit_code == 1 && reply.text.contains("use `submit`"), "{}", reply.text);
    session.held("click #patient").await;
    session.ok("close").await;
    assert_eq!((&gateway.approvals().await[1]["state"], site.writes().len()), (&json!("lapsed"), 0));
}

#[tokio::test]
async fn a_release_that_is_never_answered_is_recorded_as_unknown() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    site.serve("/confirm", Page { delay: Duration::from_secs(600), ..Page::default() });
    let id = session.held("click #order").await;
    gateway.answer("approve").await;
    eventually("it arrives", async || (site.count("/confirm") == 1).then_some(())).await;
    let waited = session.exec_within(&format!("wait --approval {id}"), 1).await;
    assert_eq!((waited.exit_code, &waited.json["error"]["code"]), (4, &json!("under_way")), "{}", waited.text);
    session.ok("close").await;
    assert_eq!(gateway.approvals().await[0]["outcome"]["delivery"], "unknown");
}

#[tokio::test]
async fn an_answer_that_was_lost_on_the_way_is_not_called_done() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    site.serve("/confirm", Page { status: Some(504), body: "Gateway Timeout".into(), ..Page::default() });
    session.held("click #order").await;
    let reply = session.outcome(&gateway.answer("approve").await).await;
    assert!(reply.exit_code == 1 && reply.text.contains("check with the site"), "{}", reply.text);
}

#[tokio::test]
async fn a_write_whose_hold_lapsed_does_not_pass_as_a_pages_loading() {
    let html =
        "<button onclick=\"fetch('/step', {method: 'POST', signal: AbortSignal.timeout(1500)})\">Continue</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    session.exec("click button").await;
    session.outcome(&gateway.approvals().await[0]).await;
    session.exec(&format!("open {}", site.page("/retry", &format!("{POST}<script>post('/step')</script>")))).await;
    assert_eq!(gateway.pending().await["rule"], "a write that was held earlier, and never answered");
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn an_order_that_leads_off_the_site_is_still_reported() {
    let (gateway, site, session) = on(CHECKOUT, json!({})).await;
    site.redirect("/confirm", 303, "http://outside.test/thanks");
    session.held("click #order").await;
    let reply = session.outcome(&gateway.answer("approve").await).await;
    assert!(reply.text.contains("it was sent") && reply.text.contains("outside.test"), "{}", reply.text);
    assert_eq!(site.writes(), ["POST /confirm"]);
}

#[tokio::test]
async fn a_click_whose_write_looks_like_analytics_says_so_once() {
    let (_gateway, site, session) =
        on("<button onclick=\"post('/parcels/7/tracking')\">Save</button>", json!({})).await;
    session.expect("click button", 0, "it looks like analytics; the owner can allow it").await;
    assert!(!session.ok("click button").await.contains("analytics"));
    assert_eq!(site.writes(), [""; 0]);
}

#[tokio::test]
async fn after_a_lapse_submit_carries_out_the_whole_action() {
    let html = "<button onclick=\"for (const path of ['/one', '/two']) fetch(path, {method: 'POST', signal: AbortSignal.timeout(2500)})\">Continue</button>";
    let (gateway, site, session) = on(html, json!({})).await;
    session.exec("click button").await;
    session.outcome(&gateway.approvals().await[0]).await;
    let reply = submit_approving(&gateway, &session, "submit button --action Continue", async {}).await;
    assert_eq!((reply.exit_code, site.count("/one"), site.count("/two")), (0, 1, 1), "{}", reply.text);
}

#[tokio::test]
async fn a_form_on_a_page_that_is_slow_to_leave_costs_one_prompt() {
    let busy =
        "<script>navigation.onnavigate = () => { for (const end = Date.now() + 1500; Date.now() < end; ); }</script>";
    let (gateway, site, session) = on(&format!("{CHECKOUT}{busy}"), json!({})).await;
    let reply = submit_approving(&gateway, &session, "submit #order --action Buy", async {}).await;
    assert_eq!((reply.exit_code, site.writes().len(), gateway.approvals().await.len()), (0, 1, 1), "{}", reply.text);
    session.ok(&format!("open {}", site.url("/"))).await;
    session.held("click #order").await;
}
