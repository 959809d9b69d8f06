//! Several gateways on one PostgreSQL, judged by what the site received.

mod chain;
mod failures;
mod forwarding;
mod holds;
mod joining;

use chaperone_tests::{
    Gateway, eventually,
    gateway::{AGENT_TOKEN, OWNER_TOKEN},
};
use serde_json::{Value, json};

/// Runs a command in the agent's session of this name.
async fn exec(node: &Gateway, name: &str, cmd: &str) -> Value {
    let (status, reply) = node.post("/exec", AGENT_TOKEN, json!({ "cmd": cmd, "sandbox_id": name })).await;
    assert_eq!(status, 200, "{cmd}: {reply}");
    reply
}

async fn decide(node: &Gateway, id: &str, verb: &str) -> u16 {
    node.post(&format!("/v1/approvals/{id}/{verb}"), OWNER_TOKEN, json!({})).await.0
}

async fn approval(node: &Gateway, id: &str) -> Value {
    node.get(&format!("/v1/approvals/{id}"), OWNER_TOKEN).await.1
}

/// Waits for an approval's events to reach the trace, from whichever node, and for them to be exactly these.
async fn assert_history(node: &Gateway, id: &str, outcomes: &[&str]) {
    let recorded = eventually("the approval's events are on record", async || {
        let events = node.trace().await.into_iter().filter(|it| it["approval"] == id && it["kind"] == "approval");
        Some(events.map(|mut event| event["outcome"].take()).collect::<Vec<_>>())
            .filter(|it| it.len() >= outcomes.len())
    });
    assert_eq!(recorded.await, outcomes);
}

async fn assert_trace_verifies(node: &Gateway) {
    let (code, said) = node.cli(&["trace", "verify"]).await;
    assert!(code == 0 && said.contains("are intact"), "{said}");
}
