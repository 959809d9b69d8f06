use chaperone_tests::{
    Setup,
    gateway::{AGENT_TOKEN, OTHER_TOKEN},
};
use serde_json::json;

#[tokio::test]
async fn one_agent_cannot_take_the_last_seat_from_another() {
    let gateway = Setup::USUAL.gateway_with(json!({ "browser": { "max_sessions": 3 } })).await;
    let start = async |token| gateway.post("/v1/sessions", token, json!({})).await;
    assert_eq!([start(AGENT_TOKEN).await.0, start(AGENT_TOKEN).await.0], [200, 200]);
    let (status, refusal) = start(AGENT_TOKEN).await;
    assert!(
        status == 429 && refusal["detail"].as_str().unwrap().contains("kept for agents that have none"),
        "{refusal}"
    );
    assert_eq!(start(OTHER_TOKEN).await.0, 200);
}
