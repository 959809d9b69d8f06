//! `chaperone trace`.

use chaperone_audit::Database;
use chaperone_tests::{Gateway, Site, chromium::Chromium, eventually, gateway::AGENT_TOKEN};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{shop, viewer::picture};

#[tokio::test]
async fn verify_catches_an_edited_a_removed_and_a_truncated_record_with_the_gateway_stopped() {
    let ((_site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    gateway.open(&url).await;
    picture(&gateway).await;
    assert_eq!(gateway.cli(&["trace", "verify"]).await.0, 0);
    gateway.stop(Signal::TERM);
    let (code, said) = gateway.cli(&["trace", "verify"]).await;
    assert!(code == 0 && said.contains("are intact"), "{said}");
    let head = said.split_whitespace().last().unwrap();

    let database = Database::open(&gateway.path("data")).await.unwrap();
    let run = async |sql: &'static str| sqlx::raw_sql(sql).execute(&database.pool).await.unwrap();
    run("CREATE TABLE kept AS SELECT * FROM events; CREATE TABLE kept_pictures AS SELECT * FROM pictures").await;
    for (tampering, fault) in [
        ("UPDATE events SET detail = replace(detail, 'site.test', 'fine.test') WHERE kind = 'command'", "was edited"),
        ("UPDATE events SET at = '2020-01-01T00:00:00.000Z' WHERE seq = 2", "event 2 was edited"),
        ("UPDATE pictures SET jpeg = x'00'", "was changed or removed"),
        ("DELETE FROM events WHERE seq = 3", "events 3 to 3 were removed"),
        ("DELETE FROM events WHERE seq < 3", "events 1 to 2 were removed"),
        ("DELETE FROM events", "cut short"),
        ("DELETE FROM events WHERE seq > 2", "cut short: it ends at event 2"),
    ] {
        run("REPLACE INTO events SELECT * FROM kept; REPLACE INTO pictures SELECT * FROM kept_pictures").await;
        run(tampering).await;
        let (code, said) = gateway.cli(&["trace", "verify"]).await;
        assert!(code == 1 && said.contains(fault), "{tampering}: {said}");
    }

    // With the head file put back to match, only a head kept elsewhere tells.
    let end = sqlx::query_scalar("SELECT '2:' || hash FROM events WHERE seq = 2").fetch_one(&database.pool);
    std::fs::write::<_, String>(gateway.path("data/trace.head"), end.await.unwrap()).unwrap();
    assert!(gateway.cli(&["trace", "verify", "--head", head]).await.1.contains("cut short"));
    std::fs::remove_dir_all(gateway.path("data")).unwrap();
    assert!(gateway.cli(&["trace", "verify"]).await.1.contains("there is no trace"));
}

#[tokio::test]
async fn retention_runs_at_the_start_and_leaves_a_trace_that_verifies() {
    let ((_site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    gateway.open(&url).await.held("click #order").await;
    gateway.stop(Signal::TERM);
    gateway.configure(json!({ "trace_retention": "1ms" }));
    gateway.restart().await;
    let has_expired = async || gateway.trace().await.iter().all(|event| event["session"].is_null());
    eventually("the session expires", async || has_expired().await.then_some(())).await;
    assert!(gateway.approvals().await.is_empty());
    gateway.stop(Signal::TERM);
    assert!(gateway.cli(&["trace", "verify"]).await.1.contains("intact; earlier ones have expired"));

    gateway.configure(json!({ "trace_retention": "30days" }));
    assert!(gateway.cli(&["trace", "verify"]).await.1.contains("sooner than `trace_retention` allows"));
    assert_eq!(gateway.cli(&["trace", "verify", "--retention", "1ms"]).await.0, 0);
}

#[tokio::test]
async fn a_session_is_listed_shown_and_exported_with_its_text_still_text() {
    let (site, gateway) = tokio::join!(Site::http("site.test"), Gateway::start(json!({})));
    let session = gateway.open(&site.page("/", "<p>&lt;img id=slipped src=/beacon></p>")).await;
    session.ok("get text p").await;
    session.expect("click '\u{1b}[2J\u{9b}2J<b id=slipped>'", 2, "").await;
    picture(&gateway).await;

    let (_, list) = gateway.cli(&["trace", "list"]).await;
    assert!(list.starts_with(&session.id) && list.contains("3 steps   1 failed"), "{list}");
    let (_, shown) = gateway.cli(&["trace", "show", &session.id]).await;
    for text in
        ["get text p", "| <img id=slipped", "FAILED", "connection allowed site.test", "allow_domains: site.test"]
    {
        assert!(shown.contains(text), "{text}: {shown}");
    }
    let (_, lines) = gateway.cli(&["trace", "export", &session.id]).await;
    assert!(!(shown + &lines).contains(['\u{1b}', '\u{9b}']));
    let exported: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        exported,
        gateway.trace().await.into_iter().filter(|it| it["session"] == session.id).collect::<Vec<_>>()
    );
    assert_eq!(gateway.cli(&["trace", "show", "nothing"]).await.0, 1);
    for path in ["/v1/audit/sessions", &format!("/v1/audit/sessions/{}/report", session.id)] {
        assert_eq!(gateway.get(path, AGENT_TOKEN).await.0, 403);
    }

    std::fs::write(gateway.path("trace.html"), gateway.cli(&["trace", "export", &session.id, "--html"]).await.1)
        .unwrap();
    let mut browser = Chromium::start().await;
    browser.open(&format!("file://{}", gateway.path("trace.html").display())).await;
    browser.until("document.querySelector('.step img').naturalWidth > 0").await;
    let counts = "['.step', '.step.failed', '#slipped, script, link, img:not([src^=data])'].map((it) => document.querySelectorAll(it).length)";
    assert_eq!(browser.eval(counts).await, json!([3, 1, 0]));
}
