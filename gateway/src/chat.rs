//! Connects the desk to the owner's chat channels.

use std::sync::Arc;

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

use crate::{gateway::Gateway, http::ApiError};

/// Anyone can call the route, and the body is read before its signature can be checked.
const LARGEST_DECISION: usize = 16 << 10;

/// Starts the channels, and returns the routes that they need.
pub fn start(gateway: &Arc<Gateway>) -> anyhow::Result<Router<Arc<Gateway>>> {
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
    let chat = Arc::new(Chat::new(&config.chat, wiring)?);
    chat.connect().detach_all();
    let route = post(decide).layer(DefaultBodyLimit::max(LARGEST_DECISION));
    Ok(Router::new().route("/v1/chat/{channel}/decision", route).with_state(chat))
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
