use std::time::Duration;

use chaperone_tests::{
    Gateway,
    chat::{self, Service},
    eventually,
    gateway::{AGENT_TOKEN, OWNER_TOKEN},
    grace, nodes,
    postgres::PASSWORD,
    process::processes_using,
    site::Page,
    within,
};
use rustix::process::Signal;
use serde_json::json;

use super::{approval, assert_history, assert_trace_verifies, decide, exec};
use crate::console::shop;

async fn becomes_ready(node: &Gateway, is_ready: bool) {
    let status = if is_ready { 204 } else { 503 };
    eventually("readiness changes", async || (node.get("/health/ready", "").await.0 == status).then_some(())).await;
}

async fn lapses(node: &Gateway, id: &str) {
    let has_lapsed = async || (approval(node, id).await["state"] == "lapsed").then_some(());
    within(Duration::from_secs(120), "the hold lapses", has_lapsed).await;
}

#[tokio::test]
async fn a_killed_node_loses_no_decision_ends_only_its_sessions_and_hands_on_the_chat() {
    let ((site, url), (postgres, [mut b, mut c])) = tokio::join!(shop(), nodes::unstarted(json!({})));
    let (mut a, [slack]) = chat::unstarted([Service::Slack], json!({})).await;
    for node in [&mut b, &mut c] {
        node.configure(json!({ "chat": { "slack": slack.settings() }, "agents": { "agent": { "chat": ["slack"] } } }));
        node.environment.extend(a.environment.clone());
    }
    a.share(&postgres);
    a.restart().await;
    slack.until("the first node listens", |record| record.is_listening.then_some(())).await;
    tokio::join!(b.restart(), c.restart());

    // The node with the chat shows another's hold, and passes the click on.
    let survivor = b.open(&url).await;
    let id = survivor.held("click #order").await;
    slack.press(0, "Approve").await;
    survivor.ok(&format!("wait --approval {id}")).await;
    slack.shows(0, "Approved and sent").await;
    survivor.ok(&format!("open {url}")).await;
    let surviving = survivor.held("click #order").await;
    slack.shows(1, "Approve this").await;

    site.serve("/slow", Page { delay: Duration::from_secs(600), ..Page::default() });
    let slow = site.page("/other", "<form method=post action=/slow><button>Place order</button></form>");
    let (doomed, sending) = (a.open(&url).await, a.open(&slow).await);
    let waiting = doomed.held("click #order").await;
    slack.shows(2, "Approve this").await;
    exec(&a, "named", "get url").await;
    let approved = sending.held("click button").await;
    slack.shows(3, "Approve this").await;
    assert_eq!(decide(&c, &approved, "approve").await, 200);
    eventually("the order arrives", async || (site.count("/slow") == 1).then_some(())).await;
    slack.shows(3, "under way").await;
    let before = a.trace().await;
    assert_eq!(slack.record().connections, 1);
    a.stop(Signal::KILL);

    assert_ne!(decide(&b, &waiting, "approve").await, 200);
    lapses(&c, &waiting).await;
    slack.shows(2, "Lapsed").await;
    slack.shows(3, "the result is unknown").await;
    assert_eq!(b.metric("chat_connected").await + c.metric("chat_connected").await, 1.0);
    slack.until("another node listens", |record| (record.connections == 2 && record.is_listening).then_some(())).await;
    slack.press(1, "Approve").await;
    c.joining(&survivor).ok(&format!("wait --approval {surviving}")).await;
    assert_eq!(site.writes(), ["POST /order", "POST /slow", "POST /order"]);
    assert_eq!(slack.record().connections, 2);
    assert_eq!(slack.record().messages.len(), 4);

    eventually("the dead node's three sessions are closed on the record", async || {
        let ended = b.trace().await.into_iter().filter(|event| event["detail"]["code"] == "node_gone");
        (ended.filter(|event| event["session"] != survivor.id).count() == 3).then_some(())
    })
    .await;
    assert_eq!(
        b.post(&format!("/v1/sessions/{}/exec", doomed.id), AGENT_TOKEN, json!({ "cmd": "get url" })).await.0,
        404
    );
    assert_eq!(exec(&c, "named", "get url").await["stdout"], "about:blank");
    assert!(c.trace().await.starts_with(&before));
    assert_history(&b, &approved, &["held", "approved", "unknown"]).await;
    assert_history(&b, &waiting, &["held", "lapsed"]).await;
    // By the dead node's own head file.
    assert_trace_verifies(&a).await;
}

#[tokio::test]
async fn a_node_that_was_taken_for_dead_releases_nothing_and_stops() {
    let ((site, url), (_postgres, [mut a, b])) = tokio::join!(shop(), nodes::start(json!({})));
    let id = a.open(&url).await.held("click #order").await;
    let frozen = a.freeze();
    // This waits in the frozen node's socket until it thaws.
    assert_ne!(decide(&b, &id, "approve").await, 200);
    lapses(&b, &id).await;
    drop(frozen);
    assert_eq!(a.exited().await, 1);
    assert!(a.log().contains("took it for dead"), "{}", a.log());
    eventually("no browser is left", async || processes_using(&a.path("tmp")).is_empty().then_some(())).await;
    assert_eq!((site.writes().len(), &approval(&b, &id).await["state"]), (0, &json!("lapsed")));
    assert_trace_verifies(&b).await;
}

#[tokio::test]
async fn while_the_database_is_down_nothing_is_released_and_afterwards_all_goes_on() {
    let allowed = json!({ "agents": { "agent": { "policy": { "rules": [{ "match": "POST site.test/note", "then": "allow" }] } } } });
    let ((site, url), (mut postgres, [a, b, c])) = tokio::join!(shop(), nodes::start(allowed));
    let (session, closed) = (a.open(&url).await, b.open(&url).await);
    let (id, dropped) = (session.held("click #order").await, closed.held("click #order").await);
    let free = c.open(&site.page("/free", "<form method=post action=/note><button>Note</button></form>")).await;

    postgres.stop();
    let (own, forwarded, _) = tokio::join!(decide(&a, &id, "approve"), decide(&c, &id, "approve"), closed.ok("close"));
    assert_eq!([own, forwarded], [503, 503]);
    becomes_ready(&c, false).await;
    free.expect("click button", 1, "database").await;
    assert_eq!(c.post("/v1/sessions", AGENT_TOKEN, json!({})).await.0, 503);
    assert_eq!(c.get("/health", "").await.0, 200);
    // Longer than it takes to be thought dead, which no node must be for an outage that all of them had.
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(site.writes().len(), 0);

    postgres.restart().await;
    for node in [&a, &b, &c] {
        becomes_ready(node, true).await;
        assert!(!node.log().contains(PASSWORD));
    }
    lapses(&c, &dropped).await;
    grace().await;
    assert_eq!(site.writes().len(), 0);
    assert_eq!(decide(&c, &id, "approve").await, 200);
    b.joining(&session).ok(&format!("wait --approval {id}")).await;
    free.ok("click button").await;
    assert_eq!(site.writes(), ["POST /order", "POST /note"]);
    let events = b.get(&format!("/v1/audit?session={}", closed.id), OWNER_TOKEN).await.1;
    let is_close = |event: &&serde_json::Value| event["detail"]["cmd"] == "close";
    assert_eq!(events["events"].as_array().unwrap().iter().filter(is_close).count(), 1, "recorded during the outage");
    assert_trace_verifies(&a).await;
}

#[tokio::test]
async fn a_decision_that_cannot_reach_the_trace_releases_nothing() {
    let ((site, url), (postgres, [a, b])) = tokio::join!(shop(), nodes::start(json!({})));
    let session = a.open(&url).await;
    let id = session.held("click #order").await;
    // Only the decision's own record: had an earlier one failed, the hold would stay for the owner to try again.
    postgres.query("ALTER TABLE events ADD CONSTRAINT refusing CHECK (outcome <> 'approved')").await;
    assert_ne!(decide(&b, &id, "approve").await, 200);
    postgres.query("ALTER TABLE events DROP CONSTRAINT refusing").await;
    becomes_ready(&a, true).await;
    session.expect(&format!("wait --approval {id}"), 1, "nothing was sent").await;
    assert_eq!(site.writes().len(), 0);
}

#[tokio::test]
async fn a_stopping_node_serves_its_sessions_to_their_end_and_passes_new_ones_on() {
    let ((site, url), (postgres, [mut a, b])) =
        tokio::join!(shop(), nodes::start(json!({ "node": { "drain_time": "5m" } })));
    let session = a.open(&url).await;
    a.signal(Signal::TERM);
    becomes_ready(&a, false).await;
    exec(&a, "late", &format!("open {url}")).await;
    assert_eq!([a.metric("sessions").await, b.metric("sessions").await], [1.0, 1.0]);
    let session = b.joining(&session);
    let id = session.held("click #order").await;
    assert_eq!(decide(&b, &id, "approve").await, 200);
    session.ok(&format!("wait --approval {id}")).await;
    session.ok("close").await;
    assert_eq!((a.exited().await, site.writes().len()), (0, 1));
    assert_eq!(postgres.query("SELECT url FROM nodes").await, [b.url("/")]);
    assert_eq!(exec(&b, "late", "get title").await["stdout"], "Checkout");
    exec(&b, "late", "close").await;
}
