use std::time::Duration;

use chaperone_audit::{Database, Filter};
use chaperone_tests::{
    Gateway, Setup, eventually, gateway::AGENT_TOKEN, mcp::Mcp, process::processes_using, site::Page,
};
use rustix::process::Signal;
use serde_json::json;

use crate::console::shop;

#[tokio::test]
async fn sigterm_lets_a_release_and_a_command_finish_lapses_the_holds_and_leaves_nothing() {
    let ((site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let slow = |path, seconds| {
        site.serve(path, Page { delay: Duration::from_secs(seconds), body: b"Done".into(), ..Page::default() })
    };
    slow("/slow-order", 6);
    let ordering =
        gateway.open(&site.page("/slow", "<form method=post action=/slow-order><button>Pay</button></form>")).await;
    let (asking, loading) = (gateway.open(&url).await, gateway.session().await);
    let approved = ordering.held("click button").await;
    let owner = async {
        eventually("both are held", async || (gateway.approvals().await.len() == 2).then_some(())).await;
        gateway.answer("approve").await;
        let stop = async {
            eventually("both arrive", async || (site.count("/slow-") == 2).then_some(())).await;
            gateway.signal(Signal::TERM);
        };
        let open = format!("open {}", slow("/slow-page", 3));
        tokio::join!(loading.ok(&open), stop);
    };
    let (asked, ()) = tokio::join!(asking.exec_within("submit #order --action Order", 120), owner);
    assert!(asked.text.contains("lapsed (the gateway stopped)"), "{}", asked.text);
    assert_eq!((gateway.exited().await, site.writes()), (0, vec!["POST /slow-order".into()]));

    let events = Database::open(&gateway.path("data")).await.unwrap().events(&Filter::default()).await.unwrap();
    let count = |kind, outcome| events.iter().filter(|it| it.kind == kind && it.outcome == outcome).count();
    assert_eq!([count("approval", "lapsed"), count("session", "ended"), count("gateway", "ended")], [1, 3, 1]);
    let last = events.iter().rfind(|it| it.kind == "approval" && it.approval.as_ref() == Some(&approved)).unwrap();
    assert_eq!(last.text("summary"), Some("it was sent, and the site answered 200"));
    assert_eq!(gateway.path("tmp").read_dir().unwrap().count(), 0);
    eventually("no browser is left", async || processes_using(&gateway.path("tmp")).is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_draining_gateway_starts_no_session_and_stops_at_a_second_signal() {
    let mut gateway = Setup::USUAL.gateway_with(json!({ "node": { "drain_time": "5m" } })).await;
    let session = gateway.session().await;
    assert_eq!(gateway.get("/health/ready", "").await.0, 204);
    gateway.signal(Signal::TERM);
    eventually("it is not ready", async || (gateway.get("/health/ready", "").await.0 == 503).then_some(())).await;
    let (status, refusal) = gateway.post("/v1/sessions", AGENT_TOKEN, json!({})).await;
    assert_eq!((status, &refusal["code"]), (503, &json!("draining")));
    session.ok("get url").await;
    gateway.signal(Signal::TERM);
    assert_eq!((gateway.exited().await, gateway.path("tmp").read_dir().unwrap().count()), (0, 0));
}

#[tokio::test]
async fn mcp_on_stdio_goes_on_after_a_restart() {
    let mut gateway = Gateway::start(json!({})).await;
    let mcp = Mcp::over_stdio(&gateway).await;
    mcp.ok("browser_snapshot", json!({})).await;
    gateway.restart().await;
    mcp.ok("browser_snapshot", json!({})).await;
    mcp.0.cancel().await.unwrap();
}
