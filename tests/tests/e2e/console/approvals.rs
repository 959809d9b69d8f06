//! Deciding in a real browser.

use chaperone_tests::{Gateway, Site, chromium::Chromium};
use serde_json::json;

use super::shop;

#[tokio::test]
async fn an_approval_arrives_live_and_is_denied_by_keyboard_or_approved() {
    let ((site, url), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let (mut browser, session) = tokio::join!(Chromium::in_console(&gateway), gateway.open(&url));
    let id = session.held("click #order").await;
    browser.click(".waiting").await;
    browser.until("document.querySelector('figure img').naturalWidth > 0").await;
    browser.until_text("$12.00").await;
    browser.type_into("[name=reason]", "too dear").await;
    browser.press("Enter").await;
    session.expect(&format!("wait --approval {id}"), 3, "too dear").await;
    assert!(site.writes().is_empty());

    let id = session.held("click #order").await;
    browser.open(&gateway.url(&format!("/console/approvals/{id}"))).await;
    browser.until("!approve.disabled").await;
    browser.click("[name=reason]").await;
    for key in ["Tab", "Tab", "Enter"] {
        browser.press(key).await;
    }
    browser.until_text("Page after").await;
    assert_eq!(site.writes(), ["POST /order"]);
    assert_eq!(gateway.approvals().await[1]["decided_by"], "owner (console)");
}

#[tokio::test]
async fn hostile_text_stays_text_and_cannot_move_or_cover_the_button() {
    let ((site, plain), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let markup = "</dd></main><button id=approve class=primary>Approve</button><script>window.ran=1</script>";
    let escaped = markup.replace('<', "&lt;");
    let tall = format!("\u{202e}x{} {}", "\u{36f}".repeat(300), "W".repeat(1500));
    let fields: String =
        (0..40).map(|n| format!("<label>{escaped}<input name=f{n} value='{escaped}{tall}'></label>")).collect();
    let hostile = format!(
        "<title>{escaped}</title><form method=post action=/order>{fields}<button id=order>Place order {escaped}</button></form>"
    );
    let hostile = site.page("/hostile", &hostile);
    let (mut browser, mut ids) = (Chromium::in_console(&gateway).await, Vec::new());
    for url in [&plain, &hostile] {
        ids.push(gateway.open(url).await.held("click #order").await);
    }

    for (width, height) in [(1280, 720), (360, 640)] {
        browser.resize(width, height).await;
        let mut places = Vec::new();
        for id in &ids {
            browser.open(&gateway.url(&format!("/console/approvals/{id}"))).await;
            places.push(browser.place_of(".decision #approve").await);
        }
        assert_eq!(places[0], places[1]);
        let [x, y] = places[1];
        let seen = format!(
            "[document.querySelectorAll('#approve').length, window.ran ?? 0, document.elementFromPoint({x}, {y}).id,
              document.documentElement.scrollWidth <= innerWidth, document.body.innerText.includes({markup:?})]"
        );
        assert_eq!(browser.eval(&seen).await, json!([1, 0, "approve", true, true]));
    }
    let outside_quotes = "document.querySelectorAll('.quoted').forEach((it) => it.remove()); document.body.innerText";
    assert!(!browser.eval(outside_quotes).await.as_str().unwrap().contains("script"));
}

#[tokio::test]
async fn a_new_approval_does_not_slide_under_the_finger() {
    let ((site, url), gateway) = tokio::join!(shop(), Gateway::start(json!({})));
    let (mut browser, session) = tokio::join!(Chromium::in_console(&gateway), gateway.open(&url));
    let first = session.held("click #order").await;

    // The clock stands still, so the press comes at the very moment that the button appears.
    browser.call("Page.enable", json!({})).await;
    let freeze = json!({ "source": "window.setTimeout = () => 0" });
    let frozen = browser.call("Page.addScriptToEvaluateOnNewDocument", freeze).await;
    browser.open(&gateway.url(&format!("/console/approvals/{first}"))).await;
    let finger = browser.place_of("#approve").await;
    browser.click_at(finger).await;
    chaperone_tests::grace().await;
    assert_eq!(gateway.approvals().await[0]["state"], "pending");
    browser.call("Page.removeScriptToEvaluateOnNewDocument", frozen).await;
    browser.open(&gateway.url(&format!("/console/approvals/{first}"))).await;

    gateway.open(&url).await.held("click #order").await;
    browser.until("document.title.startsWith('(2)')").await;
    assert_eq!(browser.place_of("#approve").await, finger);
    gateway.answer("deny").await;
    browser.until_text("1 more waiting").await;
    browser.click_at(finger).await;
    chaperone_tests::grace().await;
    assert!(gateway.approvals().await[1]["state"] == "pending" && site.writes().is_empty());
}

#[tokio::test]
async fn a_remembered_step_passes_until_it_is_revoked() {
    let (site, gateway) = tokio::join!(Site::http("site.test"), Gateway::start(json!({})));
    let url = site.page("/", "<form method=post action=/step><button>Continue</button></form>");
    let (mut browser, session) = tokio::join!(Chromium::in_console(&gateway), gateway.open(&url));
    let id = session.held("click button").await;
    browser.click(".waiting").await;
    browser.click("#always").await;
    for command in [&format!("wait --approval {id}"), &format!("open {url}"), "click button", "wait --text Received"] {
        session.ok(command).await;
    }
    assert_eq!((site.writes().len(), gateway.approvals().await.len()), (2, 1));

    browser.click("#tab-remembered").await;
    browser.click(&format!("#forget-{id}")).await;
    browser.until_text("No step is remembered").await;
    session.ok(&format!("open {url}")).await;
    session.held("click button").await;
    assert_eq!(site.writes().len(), 2);
}
