//! Watching, steering and stopping sessions.

use chaperone_tests::{
    Gateway, Site,
    chromium::Chromium,
    eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use rustix::process::Signal;
use serde_json::json;

use super::{Console, shop};

#[tokio::test]
async fn the_owner_watches_steers_grants_and_closes() {
    let ((site, url), other, gateway) = tokio::join!(shop(), Site::http("other.test"), Gateway::start(json!({})));
    let (mut browser, session) = tokio::join!(Chromium::in_console(&gateway), gateway.open(&url));
    browser.click("#tab-sessions").await;
    browser.click(".tiles a").await;
    browser.until("document.querySelector('.toolbar + .screen img').naturalWidth > 0").await;

    browser.type_into("#url", &other.url("/elsewhere")).await;
    browser.press("Enter").await;
    browser.until_text("other.test is not an allowed host").await;
    assert_eq!(other.connections(), 0, "the agent's policy binds the owner's navigation too");
    browser.click("#grant-0").await;
    browser.until_text("Nothing that you could allow").await;
    browser.click("#open").await;
    browser.until("address.innerText.includes('/elsewhere')").await;
    session.expect("get url", 0, "The owner ran `open http://other.test").await;
    let trace = gateway.trace().await;
    let by_owner = trace.iter().filter(|event| event["detail"]["by"] == "owner (console)");
    let by_owner: Vec<_> = by_owner.map(|event| json!([event["kind"], event["outcome"]])).collect();
    assert_eq!(json!(by_owner), json!([["command", "refused"], ["connection", "approved"], ["command", "done"]]));
    gateway.session().await.expect(&format!("open {}", other.url("/")), 3, "not an allowed host").await;

    browser.click("#close").await;
    browser.until_text("This session has ended").await;
    session.expect("get url", 1, "the owner closed it").await;
    assert!(site.writes().is_empty());
}

#[tokio::test]
async fn a_refused_write_is_granted_for_the_session() {
    let (site, gateway) = tokio::join!(Site::http("site.test"), Gateway::start(json!({})));
    let script = "<input oninput='setInterval(() => fetch(`/widget`, {method: `POST`, body: `a=1`}), 6000)'>";
    let (session, console) = (gateway.open(&site.page("/", script)).await, Console::sign_in(&gateway).await);
    session.ok("fill input x").await;
    let page = format!("/sessions/{}", session.id);
    eventually("the write is listed", async || console.page(&page).await.contains("Refused write").then_some(())).await;
    assert!(site.writes().is_empty());
    assert_eq!(console.post(&format!("{page}/grants/0"), json!({})).await, 200);
    eventually("the write passes", async || site.writes().pop()).await;
}

#[tokio::test]
async fn the_switch_stops_every_agent_until_it_is_switched_back_even_across_a_crash() {
    let ((site, url), mut gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let (session, console) = (gateway.open(&url).await, Console::sign_in(&gateway).await);
    session.held("click #order").await;
    let starting = gateway.post("/v1/sessions", AGENT_TOKEN, json!({}));
    assert_eq!(tokio::join!(starting, console.post("/stop", json!({}))).1, 200);
    session.expect("get url", 3, "stopped every agent").await;
    eventually("the hold lapses", async || (gateway.approvals().await[0]["state"] == "lapsed").then_some(())).await;
    assert_eq!(gateway.get("/health", "").await.1["browser_active"], false);

    gateway.stop(Signal::KILL);
    gateway.restart().await;
    let (open, loads) = (json!({ "cmd": format!("open {url}") }), site.count("/"));
    for token in [AGENT_TOKEN, OTHER_TOKEN] {
        assert_eq!(gateway.post("/exec", token, open.clone()).await.1["error"]["code"], "agents_stopped");
        assert_eq!(gateway.post("/v1/sessions", token, json!({})).await.1["code"], "agents_stopped");
    }
    assert!(site.count("/") == loads && site.writes().is_empty());
    assert!(console.page("/sessions").await.contains("Every agent is stopped"));

    assert_eq!(console.post("/resume", json!({})).await, 200);
    assert_eq!(gateway.post("/exec", AGENT_TOKEN, open).await.1["exit_code"], 0);
    gateway.restart().await;
    gateway.open(&url).await;
}

#[tokio::test]
async fn a_stop_that_could_not_be_stored_at_first_still_outlasts_a_crash() {
    let mut gateway = Gateway::start(json!({})).await;
    let console = Console::sign_in(&gateway).await;
    let database = chaperone_audit::Database::open(&gateway.path("data")).await.unwrap();
    let run = async |sql: &'static str| sqlx::query(sql).execute(&database.pool).await.unwrap();
    run("CREATE TRIGGER refusing BEFORE INSERT ON settings BEGIN SELECT RAISE(FAIL, 'full'); END").await;
    assert_eq!(console.post("/stop", json!({})).await, 503);
    run("DROP TRIGGER refusing").await;
    let stored =
        async || sqlx::query("SELECT 1 FROM settings WHERE name = 'agents_stopped'").fetch_one(&database.pool).await;
    eventually("the stop is stored", async || stored().await.ok()).await;
    gateway.stop(Signal::KILL);
    gateway.restart().await;
    assert_eq!(gateway.post("/v1/sessions", AGENT_TOKEN, json!({})).await.1["code"], "agents_stopped");
}
