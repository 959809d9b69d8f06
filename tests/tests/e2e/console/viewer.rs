//! The trace viewer and its pictures.

use chaperone_tests::{
    Gateway, Site,
    chromium::Chromium,
    eventually,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Console, shop};

/// Waits until the latest command has its picture, and returns that event.
pub async fn picture(gateway: &Gateway) -> Value {
    eventually("a picture is taken", async || {
        let steps = gateway.trace().await.into_iter().filter(|it| it["kind"] == "picture" || it["kind"] == "command");
        steps.max_by_key(|event| event["at"].to_string()).filter(|latest| latest["kind"] == "picture")
    })
    .await
}

#[tokio::test]
async fn a_session_is_found_and_stepped_through() {
    let ((_site, url), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let (mut browser, session) = tokio::join!(Chromium::in_console(&gateway), gateway.open(&url));
    picture(&gateway).await;
    session.expect("open http://other.test/", 3, "").await;
    session.held("click #order").await;
    gateway.post("/exec", OTHER_TOKEN, json!({ "cmd": "get title" })).await;

    let rows = "[...document.querySelectorAll('.rows > *')].map((row) => row.innerText)";
    for (query, count, text) in [
        ("", 2, "get title"),
        ("agent=agent", 1, "3 steps"),
        ("outcome=refused", 2, "other.test"),
        ("outcome=refused&agent=other", 0, ""),
        (&format!("outcome=held&session={}", session.id), 3, "click #order"),
        ("outcome=any&session='%20OR%201=1--", 0, ""),
    ] {
        browser.open(&gateway.url(&format!("/console/trace?{query}"))).await;
        let found = browser.eval(rows).await;
        assert!(found.as_array().unwrap().len() == count && found.to_string().contains(text), "{query}: {found}");
    }

    browser.open(&gateway.url(&format!("/console/trace/{}", session.id))).await;
    browser.until("document.querySelector('.step:first-child img').naturalWidth > 0").await;
    for (key, texts) in [
        ("j", [url.as_str(), " ms", "allow_domains: site.test"]),
        ("f", ["refused", "open http://other.test/", "not an allowed host"]),
        ("j", ["held", "approval", "a write that looks final"]),
    ] {
        browser.press(key).await;
        let step = browser.eval("document.activeElement.closest('.step').innerText").await;
        assert!(texts.iter().all(|text| step.as_str().unwrap().contains(text)), "{step}");
    }
}

#[tokio::test]
async fn a_long_session_is_paged_without_losing_a_step() {
    let gateway = Gateway::start(json!({})).await;
    let (session, console) = (gateway.session().await, Console::sign_in(&gateway).await);
    let batch = json!({ "commands": vec!["get url"; 200], "timeout": 300 });
    gateway.post(&format!("/v1/sessions/{}/exec_batch", session.id), AGENT_TOKEN, batch).await;
    let first = console.page(&format!("/trace/{}", session.id)).await;
    let after = first.split_once("?after=").unwrap().1.split('"').next().unwrap();
    let second = console.page(&format!("/trace/{}?after={after}", session.id)).await;
    assert_eq!((first + &second).matches(">get url</h2>").count(), 200);
}

#[tokio::test]
async fn pictures_cover_secrets_wait_for_quiet_and_are_stored_once() {
    let (site, gateway) = tokio::join!(Site::http("site.test"), Gateway::start(json!({})));
    let field = "<input autocomplete=cc-number value=4111111111111111 style='position:fixed;left:0;top:0;width:400px;height:200px'>";
    let (session, console) = (gateway.open(&site.page("/", field)).await, Console::sign_in(&gateway).await);
    let sha256 = picture(&gateway).await["detail"]["sha256"].as_str().unwrap().to_owned();
    for path in [format!("/pictures/{sha256}"), format!("/sessions/{}/picture", session.id)] {
        let bytes = console.request(Method::GET, &path).send().await.unwrap().bytes().await.unwrap();
        let pixels = image::load_from_memory(&bytes).unwrap().into_luma8();
        assert!(pixels.get_pixel(200, 100).0[0] < 60 && pixels.get_pixel(800, 500).0[0] > 200, "{path}");
    }

    // The second command runs for much longer than the quiet time.
    let batch = json!({ "commands": ["get url", "wait 2500"] });
    gateway.post(&format!("/v1/sessions/{}/exec_batch", session.id), AGENT_TOKEN, batch).await;
    assert_eq!(picture(&gateway).await["detail"]["sha256"], sha256);
    assert_eq!(gateway.trace().await.iter().filter(|event| event["kind"] == "picture").count(), 2);
}
