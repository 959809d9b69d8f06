//! Sessions are bounded, and leave nothing behind however they end.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use chaperone_tests::{
    Gateway, Setup, Site, eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN, OWNER_TOKEN},
    process::processes_using,
};
use rustix::process::{Signal, kill_process};
use serde_json::json;

fn scratch_folders(gateway: &Gateway) -> usize {
    fs::read_dir(gateway.path("tmp")).unwrap().count()
}

async fn browsers_are_gone(gateway: &Gateway) {
    eventually("no browser is left", async || processes_using(&gateway.path("tmp")).is_empty().then_some(())).await;
}

async fn nothing_outlives_a_session_or_the_gateway(setup: Setup) {
    let site = setup.site("site.test").await;
    let url = site.page("/", "<script>document.title = document.cookie || 'fresh'; document.cookie = 'seen=1'</script><button onclick='for (;;);'>Hang</button>");
    let mut gateway = setup.gateway(json!({})).await;
    let at_rest = scratch_folders(&gateway);
    let session = gateway.open(&url).await;
    assert!(scratch_folders(&gateway) > at_rest);
    for (pid, _) in processes_using(&gateway.path("tmp")) {
        let environment = fs::read(format!("/proc/{}/environ", pid.as_raw_pid())).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&environment).contains("-token-"), "the browser inherited a token");
    }
    let close = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        session.ok("close").await
    };
    let (hung, _) = tokio::join!(session.exec("click button"), close);
    assert_eq!((&hung.json["error"]["code"], scratch_folders(&gateway)), (&json!("session_ended"), at_rest));
    browsers_are_gone(&gateway).await;

    assert_eq!(gateway.open(&url).await.ok("get title").await, "fresh");
    gateway.stop(Signal::KILL);
    browsers_are_gone(&gateway).await;
    gateway.configure(json!({ "browser": { "warm": 1 } }));
    gateway.restart().await;
    gateway.open(&url).await;
    gateway.stop(Signal::TERM);
    assert_eq!(scratch_folders(&gateway), 0, "the killed gateway's were swept, and the others removed");
    browsers_are_gone(&gateway).await;
}

crate::in_every_setup!(nothing_outlives_a_session_or_the_gateway);

#[tokio::test]
async fn a_session_ends_at_its_lifetime_and_says_so() {
    let gateway = Setup::USUAL.gateway_with(json!({ "browser": { "session_lifetime": "1s" } })).await;
    let session = gateway.session().await;
    browsers_are_gone(&gateway).await;
    session.expect("get url", 1, "`browser.session_lifetime`").await;
}

#[tokio::test]
async fn a_full_pool_refuses_and_names_the_setting() {
    let gateway = Setup::USUAL
        .gateway_with(json!({ "browser": { "max_sessions": 2 }, "agents": { "agent": { "max_sessions": 1 } } }))
        .await;
    let start = async |token| gateway.post("/v1/sessions", token, json!({})).await;
    let first = gateway.session().await;
    assert!(start(AGENT_TOKEN).await.1["detail"].as_str().unwrap().contains("`agents.agent.max_sessions`"));
    assert_eq!(start(OTHER_TOKEN).await.0, 200);
    let (status, refusal) = start(OTHER_TOKEN).await;
    assert!(status == 429 && refusal["detail"].as_str().unwrap().contains("`browser.max_sessions`"));
    first.ok("close").await;
    assert_eq!(start(AGENT_TOKEN).await.0, 200);
}

#[tokio::test]
async fn a_crash_is_told_and_recovered_from() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&site.url("/")).await;
    let kill = |kind: &str| {
        processes_using(&gateway.path("tmp"))
            .iter()
            .filter(|(_, it)| it.contains(kind))
            .for_each(|(pid, _)| kill_process(*pid, Signal::KILL).unwrap_or_default())
    };
    kill("--type=renderer");
    session.expect("snapshot", 1, "`reload` it").await;
    session.ok("reload").await;
    session.expect("snapshot", 0, "Received").await;
    kill("--remote-debugging-pipe");
    session.expect("snapshot", 1, "its browser stopped").await;
    assert_eq!(scratch_folders(&gateway), 0);
}

/// The parent-death signal follows the thread that spawned the browser, and tokio retires idle threads after ten seconds.
#[tokio::test]
async fn an_idle_browser_lives() {
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.session().await;
    tokio::time::sleep(Duration::from_secs(12)).await;
    session.ok("snapshot").await;
}

#[tokio::test]
async fn what_cannot_start_says_why() {
    for (overlay, remedy) in [
        (json!({ "browser": { "executable": "no-such-browser" } }), "`browser.executable`"),
        (json!({ "browser": { "max_session": 1 } }), "did you mean `max_sessions`?"),
        (json!({ "browser": { "trusted_authorities": ["config.yaml"] } }), "holds no PEM certificate"),
        (json!({ "agents": { "agent": { "token_env": "UNSET_VARIABLE" } } }), "UNSET_VARIABLE, which is not set"),
        (json!({ "agents": { "agent": { "token_env": "OWNER_TOKEN" } } }), "give each its own"),
    ] {
        let (code, said) = Setup::USUAL.unstarted(overlay).await.cli(&["serve"]).await;
        assert!(code == 1 && said.contains(remedy) && !said.contains(OWNER_TOKEN), "{said}");
    }
}

#[tokio::test]
async fn a_sandbox_that_cannot_start_is_never_dropped() {
    let mut gateway = Setup::USUAL.unstarted(json!({ "browser": { "executable": "./browser" } })).await;
    let script = format!(
        "#!/bin/sh\necho started >>{}\necho 'FATAL: No usable sandbox!' >&2\n",
        gateway.path("starts").display()
    );
    fs::write(gateway.path("browser"), script).unwrap();
    fs::set_permissions(gateway.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
    gateway.restart().await;
    let (_, reply) = gateway.post("/exec", AGENT_TOKEN, json!({ "cmd": "snapshot" })).await;
    assert!(reply["stderr"].as_str().unwrap().contains("allow unprivileged user namespaces"), "{reply}");
    assert_eq!(fs::read_to_string(gateway.path("starts")).unwrap(), "started\n");
    assert_eq!(gateway.get("/health", "").await.1["status"], "degraded");
}
