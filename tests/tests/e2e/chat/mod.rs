//! Approvals in chat, judged by what the local chat servers and the site received.

mod deciding;
mod outages;
mod prompts;
mod setup;

use std::time::Duration;

use chaperone_tests::{
    Gateway, Site,
    chat::{
        self, Chat, Flaw, Service, TOKENS,
        webhook::{Decision, SECRET},
    },
    eventually, free_port,
    gateway::AGENT_TOKEN,
};
use regex::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::Connection;
use tokio::task::JoinHandle;

const CHECKOUT: &str = r#"<title>Checkout</title><form method=post action=/order><p>Total: $24.99</p>
    <label>Name <input name=name value="Test Buyer"></label>
    <label>Password <input type=password name=password value=hunter2-secret></label>
    <button id=go>Place order</button></form>"#;
const CLAIMS: &str = "--action 'Buy it' --item 'Blue Kettle' --when Friday --terms 'No returns' --total 24.99";

/// An order that waits for the owner.
struct Order {
    site: Site,
    _agent: JoinHandle<()>,
}

impl Order {
    async fn ask(gateway: &Gateway) -> Self {
        Self::ask_on(gateway, CHECKOUT, CLAIMS).await
    }

    async fn ask_on(gateway: &Gateway, page: &str, claims: &str) -> Self {
        let site = Site::http("site.test").await;
        site.page("/order", "<title>Thanks</title><h1>Order 1234 is placed</h1>");
        let (session, asked) = (gateway.open(&site.page("/", page)).await, gateway.approvals().await.len());
        let request = gateway.request(reqwest::Method::POST, &format!("/v1/sessions/{}/exec", session.id), AGENT_TOKEN);
        let request = request.json(&json!({ "cmd": format!("submit #go {claims}") }));
        let agent = tokio::spawn(async { drop(request.send().await) });
        eventually("the order is held", async || gateway.approvals().await.get(asked).cloned()).await;
        Self { site, _agent: agent }
    }

    fn times_placed(&self) -> usize {
        self.site.count("/order")
    }
}

async fn refusals(gateway: &Gateway) -> Vec<Value> {
    gateway.trace().await.into_iter().filter(|it| it["kind"] == "approval" && it["outcome"] == "refused").collect()
}

async fn database(gateway: &Gateway) -> sqlx::SqliteConnection {
    sqlx::SqliteConnection::connect(gateway.path("data/chaperone.db").to_str().unwrap()).await.unwrap()
}

async fn all_show(chats: &[Chat], number: usize, texts: &[&str]) {
    for chat in chats {
        for text in texts {
            assert_eq!(chat.shows(number, text).await.buttons, [], "{:?}", chat.service);
        }
    }
}

fn assert_no_token(text: &str) {
    for (name, token) in TOKENS {
        assert!(!text.contains(token.rsplit(':').next().unwrap()), "${name} leaked");
    }
}
