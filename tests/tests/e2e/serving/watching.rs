use chaperone_tests::{Setup, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::console::shop;

#[tokio::test]
async fn metrics_count_what_happened_and_the_log_is_json_without_a_credential() {
    let ((_site, url), mut gateway) =
        tokio::join!(shop(), Setup::USUAL.gateway_with(json!({ "log_format": "json", "owner_token_env": null })));
    assert_eq!(gateway.get("/metrics", "").await.0, 401);
    let session = gateway.open(&url).await;
    session.expect("open http://outside.test/", 3, "").await;
    let id = session.held("click #order").await;
    for (name, value) in [
        ("sessions", 1.0),
        ("pending_approvals", 1.0),
        ("nodes", 1.0),
        ("ready", 1.0),
        ("events_total{kind=\"command\",outcome=\"refused\"}", 1.0),
        ("events_total{kind=\"approval\",outcome=\"held\"}", 1.0),
        ("command_duration_seconds_count", 3.0),
    ] {
        assert_eq!(gateway.metric(name).await, value, "{name}");
    }
    session.ok("close").await;
    eventually("nothing waits", async || (gateway.metric("pending_approvals").await == 0.0).then_some(())).await;

    gateway.stop(Signal::TERM);
    let log = gateway.log();
    let lines: Vec<Value> =
        log.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("not JSON: {line}"))).collect();
    assert!(
        lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string())),
        "{log}"
    );
    assert!(lines.iter().any(|line| line["approval"] == id && line["agent"] == "agent"), "{log}");
    assert!(!log.contains("cho_") && !log.contains("sign-in#"), "{log}");
}
