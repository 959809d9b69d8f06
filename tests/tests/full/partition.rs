//! A node whose link to the database goes silent, while agents and the chat service still reach it.

use std::time::Duration;

use chaperone_tests::{
    Site,
    chat::{self, Service},
    gateway::OWNER_TOKEN,
    nodes, within,
};
use serde_json::json;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

/// A port that leads to `port`. While the switch is on nothing passes, and nobody is told.
async fn link(port: u16) -> (u16, watch::Sender<bool>) {
    let (listener, (switch, is_cut)) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::channel(false));
    let own_port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut is_cut, mut server) = (is_cut.clone(), TcpStream::connect(("127.0.0.1", port)).await.unwrap());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = is_cut.wait_for(|it| *it) => {}
                    _ = copy_bidirectional(&mut client, &mut server) => return,
                }
                let _ = is_cut.wait_for(|it| !it).await;
            });
        }
    });
    (own_port, switch)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_is_cut_off_stops_acting_before_another_takes_its_place() {
    let (site, (postgres, [mut other])) = tokio::join!(Site::http("site.test"), nodes::unstarted(json!({})));
    let ((mut node, [slack]), (port, cut)) =
        (chat::unstarted([Service::Slack], json!({})).await, link(postgres.port).await);
    other.configure(json!({ "chat": { "slack": slack.settings() }, "agents": { "agent": { "chat": ["slack"] } } }));
    other.environment.extend(node.environment.clone());
    node.share(&postgres);
    node.configure(json!({ "database_url": format!("postgres://chaperone@127.0.0.1:{port}/postgres") }));
    node.restart().await;
    let session =
        node.open(&site.page("/", "<form method=post action=/order><button>Place order</button></form>")).await;
    let id = session.held("click button").await;
    slack.shows(0, "Approve this").await;
    other.restart().await;

    cut.send_replace(true);
    assert_eq!(other.post(&format!("/v1/approvals/{id}/approve"), OWNER_TOKEN, json!({})).await.0, 503);
    let has_chat = async || (other.metric("chat_connected").await == 1.0).then_some(());
    within(Duration::from_secs(120), "the other node has the chat", has_chat).await;
    assert_eq!(node.metric("chat_connected").await, 0.0);
    session.expect("get url", 1, "database").await;
    slack.shows(0, "Lapsed").await;

    cut.send_replace(false);
    assert_eq!(node.exited().await, 1);
    assert_eq!(site.writes().len(), 0);
    assert_eq!(node.cli(&["trace", "verify"]).await.0, 0);
}
