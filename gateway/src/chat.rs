//! Connects the desk to the owner's chat channels.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::{HeaderMap, StatusCode},
    routing::post,
};
use chaperone_approvals::chat::{Chat, Refusal, Wiring};
use chaperone_config::{Config, chat::ChannelName};
use serde_json::{Value, json};

use crate::{cluster::Key, gateway::Gateway, http::ApiError};

/// Anyone can call the route, and the body is read before its signature can be checked.
const LARGEST_DECISION: usize = 16 << 10;
const LEASE_INTERVAL: Duration = Duration::from_millis(500);

pub fn prepare(gateway: &Gateway) -> anyhow::Result<Arc<Chat>> {
    let (config, agents) = (&gateway.config, gateway.agents.clone());
    for name in config.chat.keys().filter(|name| !is_used(config, name)) {
        tracing::warn!(channel = %name, "{}", unused(name));
    }
    let wiring = Wiring {
        desk: gateway.desk.clone(),
        database: gateway.database.clone(),
        audit: gateway.audit.clone(),
        public_url: config.public_url.clone(),
        channels_of: Box::new(move |name| {
            let agent = name.parse().ok().and_then(|name| agents.get(&name));
            agent.map(|agent| agent.settings().chat.clone()).unwrap_or_default()
        }),
    };
    Ok(Arc::new(Chat::new(&config.chat, wiring)?))
}

/// Every node takes a webhook's decisions.
pub fn routes(chat: Arc<Chat>) -> Router<Arc<Gateway>> {
    let route = post(decide).layer(DefaultBodyLimit::max(LARGEST_DECISION));
    Router::new().route("/v1/chat/{channel}/decision", route).with_state(chat)
}

/// Has the channels connected whenever this node has the lease on them, and only then.
pub async fn keep_connected(gateway: Arc<Gateway>, chat: Arc<Chat>) {
    let is_member = || gateway.cluster.as_ref().is_none_or(|cluster| cluster.is_member());
    while !gateway.config.chat.is_empty() {
        if let Ok(Some(_lease)) = gateway.claim(Key::Chat).await
            && is_member()
        {
            let mut connections = chat.connect();
            gateway.metrics.has_chat.store(true, Ordering::Relaxed);
            gateway.cluster.iter().for_each(|_| tracing::info!("this node has the chat channels"));
            while is_member() {
                tokio::time::sleep(LEASE_INTERVAL).await;
            }
            connections.shutdown().await;
            gateway.metrics.has_chat.store(false, Ordering::Relaxed);
        }
        tokio::time::sleep(LEASE_INTERVAL * 2).await;
    }
}

pub fn is_used(config: &Config, channel: &ChannelName) -> bool {
    config.agents.values().any(|agent| agent.chat.contains(channel))
}

pub fn unused(channel: &ChannelName) -> String {
    format!("no agent's holds go to this channel; add `chat: [{channel}]` to an agent")
}

/// A webhook receiver's answer. Its signature stands in for a token.
async fn decide(
    State(chat): State<Arc<Chat>>,
    Path(channel): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let approval = chat.receive(&channel, &headers, &body).await.map_err(|refusal| match refusal {
        Refusal::Forged | Refusal::Stale => ApiError::new(StatusCode::UNAUTHORIZED, "bad_signature", refusal),
        Refusal::Malformed(_) => ApiError::invalid(refusal),
        Refusal::UnknownButton => ApiError::new(StatusCode::NOT_FOUND, "not_found", refusal),
        Refusal::Stranger | Refusal::NotRouted => ApiError::new(StatusCode::FORBIDDEN, "not_a_decider", refusal),
        Refusal::Desk(error) => error.into(),
    })?;
    Ok(Json(json!({ "id": approval.id, "state": approval.state })))
}
