//! Sessions in a second Chromium, which stands in for a browser service and could reach every test site by itself.

use chaperone_tests::{
    Gateway, Setup, Site, chromium::Chromium, eventually, free_port, gateway::AGENT_TOKEN, grace, site::Page,
};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::{net::TcpListener, task::JoinHandle};

const SHOP: &str = "<title>Shop</title><form method=post action=/orders><input name=item value=kettle><button>Continue</button></form>";

async fn gateway(setup: Setup, remote: &str) -> Gateway {
    setup.gateway_with(json!({ "browser": { "remote": remote } })).await
}

/// Carries one connection to `remote`, with what the gateway says passed through `edit`.
fn relay(port: u16, remote: &Chromium, edit: fn(&str) -> String) -> JoinHandle<()> {
    let address = remote.address.clone();
    tokio::spawn(async move {
        let (stream, _) = TcpListener::bind(("127.0.0.1", port)).await.unwrap().accept().await.unwrap();
        let mut near = tokio_tungstenite::accept_async(stream).await.unwrap();
        let (mut far, _) = tokio_tungstenite::connect_async(address).await.unwrap();
        loop {
            let _ = tokio::select! {
                Some(Ok(message)) = near.next() => far.send(if message.is_text() { edit(message.to_text().unwrap()).into() } else { message }).await,
                Some(Ok(message)) = far.next() => near.send(message).await,
                else => return,
            };
        }
    })
}

#[tokio::test]
async fn the_lists_the_address_guard_and_the_gate_hold() {
    let (mut remote, setup) = (Chromium::start().await, Setup { is_secure: true, ..Setup::USUAL });
    let address = remote.address.split("/devtools").next().unwrap().replace("ws:", "http:");
    let (gateway, site) = (gateway(setup, &address).await, setup.site("site.test").await);
    let (outside, socket) = (Site::http("outside.test").await, Site::http("site.test").await);
    let (image, own) = (outside.url("/image"), format!("http://site.test:{}/health", gateway.port));
    site.page(
        "/shop",
        &format!("{SHOP}<img src={image}><script>new WebSocket('ws://127.0.0.1:{}/')</script>", socket.port),
    );
    let headers = vec![("location", "/shop".into()), ("set-cookie", "basket=1; HttpOnly".into())];
    let session = gateway.open(&site.serve("/", Page { status: Some(302), headers, ..Page::default() })).await;
    session.held("click button").await;
    grace().await;
    assert_eq!(site.writes(), [""; 0]);
    assert!(session.outcome(&gateway.answer("approve").await).await.text.contains("Received"));
    let orders: Vec<_> =
        site.received().into_iter().filter(|it| it.method == "POST").map(|it| (it.body, it.cookies)).collect();
    assert_eq!(orders, [("item=kettle".into(), "basket=1".into())]);
    session.expect(&format!("open {own}"), 3, "no setting allows it").await;
    assert_eq!((outside.connections(), socket.connections()), (0, 0));

    // Another session shares nothing with it, and the remote's other users are left alone.
    let second = gateway.open(&site.url("/second")).await;
    assert_eq!(site.received().iter().find(|it| it.path == "/second").unwrap().cookies, "");
    remote.open(&outside.url("/own")).await;
    assert_eq!((outside.count("/own"), second.ok("tab").await.lines().count()), (1, 1));
    for session in [session, second] {
        session.ok("close").await;
    }
    eventually("the contexts go", async || {
        (!remote.call("Target.getTargets", json!({})).await.to_string().contains("site.test")).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_dropped_connection_sends_nothing_and_the_next_session_reconnects() {
    let (remote, port, site) = (Chromium::start().await, free_port(), Site::http("site.test").await);
    // The context is made to outlive the connection, as it does for a moment in any case.
    let link = relay(port, &remote, |text| text.replace(r#""disposeOnDetach":true"#, r#""disposeOnDetach":false"#));
    let gateway = gateway(Setup::USUAL, &format!("ws://127.0.0.1:{port}/?key=key-for-the-service")).await;
    gateway.open(&site.page("/", SHOP)).await.held("click button").await;
    link.abort();
    eventually("the hold lapses", async || (gateway.approvals().await[0]["state"] == "lapsed").then_some(())).await;
    let returns = async {
        grace().await;
        relay(port, &remote, str::to_owned);
    };
    let url = site.url("/again");
    tokio::join!(gateway.open(&url), returns);
    assert_eq!((site.writes().len(), site.count("/again")), (0, 1));
    assert!(!gateway.everything_stored().await.contains("key-for-the-service"));
}

#[tokio::test]
async fn a_remote_that_ignores_the_proxy_gets_no_session() {
    let (remote, port) = (Chromium::start().await, free_port());
    relay(port, &remote, |text| text.replace("proxyServer", "ignored"));
    let gateway = gateway(Setup::USUAL, &format!("ws://127.0.0.1:{port}/")).await;
    let (status, reply) = gateway.post("/v1/sessions", AGENT_TOKEN, json!({})).await;
    assert!(status == 503 && reply.to_string().contains("ignores a context's proxy"), "{reply}");
}

#[tokio::test]
async fn a_file_is_not_half_sent_and_a_certificate_is_checked() {
    let (remote, site, untrusted) =
        (Chromium::start().await, Site::http("site.test").await, Site::start("site.test", true).await);
    let rules = json!({ "rules": [{ "match": "POST site.test/*", "then": "allow" }] });
    let gateway = Setup::USUAL
        .gateway_with(json!({ "browser": { "remote": remote.address }, "agents": { "agent": { "policy": rules } } }))
        .await;
    let page = "<form method=post action=/files enctype=multipart/form-data><input type=file name=file><button>Go</button></form>
        <script>fetch('/data', {method: 'POST', body: 'loaded'})</script>";
    let session = gateway.open(&site.page("/", page)).await;
    eventually("a script's write arrives", async || site.received().into_iter().find(|it| it.body == "loaded")).await;
    std::fs::write(gateway.workspace().join("note.txt"), "hello").unwrap();
    session.ok("upload input note.txt").await;
    session.exec("click button").await;
    eventually("it is on record", async || {
        json!(gateway.trace().await).to_string().contains("cannot send files").then_some(())
    })
    .await;
    session.expect(&format!("open {}", untrusted.url("/")), 1, "certificate").await;
    assert_eq!((site.writes(), untrusted.received().len()), (vec!["POST /data".to_owned()], 0));
}
