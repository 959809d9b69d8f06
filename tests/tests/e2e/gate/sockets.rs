//! Messages on a WebSocket, which wait as bytes at the proxy.

use chaperone_tests::{Setup, Site, eventually, grace};
use serde_json::json;

use super::on;

const SOCKET: &str = "<script>s = new WebSocket('/live'); s.onopen = () => document.body.append('Ready')</script>";

fn messages(site: &Site) -> Vec<String> {
    site.received().into_iter().filter(|it| it.method == "WS").map(|it| it.body).collect()
}

#[tokio::test]
async fn on_a_page_with_a_socket_a_final_click_asks_first() {
    let html = "<button id=buy onclick=\"s.send('buy')\">Buy</button><button id=menu>Menu</button><button id=find onclick=\"s.send('q')\">Search</button>
        <script>s = new WebSocket('/live'); s.onopen = () => { s.send('hello'); document.body.append('Ready') }</script>";
    let (gateway, site, session) = on(html, json!({})).await;
    for command in ["wait --text Ready", "click #find"] {
        session.ok(command).await;
    }
    session.held("click #buy").await;
    eventually("the others arrive", async || (messages(&site) == ["hello", "q"]).then_some(())).await;
    let approval = gateway.answer("approve").await;
    assert_eq!((&approval["subject"], session.outcome(&approval).await.exit_code), (&json!("submit"), 0));
    assert_eq!((messages(&site), gateway.approvals().await.len()), (["hello", "q", "buy"].map(String::from).into(), 1));
}

#[tokio::test]
async fn a_message_that_the_page_repeats_meanwhile_is_not_sent_twice() {
    let retries = "<button onclick=\"s.send('next'); fetch('/go').then(() => s.send('next')).then(() => fetch('/repeated'))\">Continue</button>";
    let (gateway, site, session) = on(&format!("{retries}{SOCKET}"), json!({})).await;
    site.serve("/go", chaperone_tests::site::Page { delay: std::time::Duration::from_secs(3), ..Default::default() });
    session.ok("wait --text Ready").await;
    session.held("click button").await;
    eventually("the page repeats it", async || (site.count("/repeated") == 1).then_some(())).await;
    let reply = session.outcome(&gateway.answer("approve").await).await;
    grace().await;
    assert_eq!((messages(&site).len(), &reply.json["error"]["code"]), (0, &json!("not_sent")), "{}", reply.text);
}

#[tokio::test]
async fn each_message_of_a_denied_hold_stays_held() {
    let both = "<button onclick=\"s.send('first'); s.send('second')\">Continue</button>";
    let (gateway, site, session) = on(&format!("{both}{SOCKET}"), json!({})).await;
    session.ok("wait --text Ready").await;
    session.held("click button").await;
    session.outcome(&gateway.answer("deny").await).await;
    let outbox = site.page("/outbox", "<script>s = new WebSocket('/live'); s.onopen = () => s.send('second')</script>");
    session.exec(&format!("open {outbox}")).await;
    assert_eq!(gateway.pending().await["rule"], "the owner denied this endpoint earlier");
    assert_eq!(messages(&site), [""; 0]);
}

#[tokio::test]
async fn after_an_expiry_only_the_message_itself_stays_held() {
    let site = Site::http("site.test").await;
    let gateway = Setup::USUAL.gateway_with(json!({ "approval_timeout": "100ms" })).await;
    let html = format!("<button onclick='s.send(`{{\"seat\": 7}}`)'>Continue</button>{SOCKET}");
    let session = gateway.open(&site.page("/", &html)).await;
    session.ok("wait --text Ready").await;
    session.exec("click button").await;
    session.outcome(&eventually("it is held", async || gateway.approvals().await.pop()).await).await;
    let sends = async |message: &str| {
        let script = format!("<script>s = new WebSocket('/live'); s.onopen = () => s.send(`{message}`)</script>");
        session.exec(&format!("open {}", site.page("/outbox", &script))).await;
    };
    sends(r#"{"hello": 1}"#).await;
    eventually("another message passes", async || messages(&site).pop()).await;
    sends(r#"{"seat": 7}"#).await;
    eventually("the retry is held", async || gateway.approvals().await.get(1).cloned()).await;
    assert!(!messages(&site).concat().contains("seat"));
}
