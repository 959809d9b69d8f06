//! The routes of the DevTools address: an agent's, to get and revoke it, and those that its clients use.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{Path, State, WebSocketUpgrade},
    http::StatusCode,
    response::Response,
    routing::get,
};
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::{
    ApiError,
    access::{Anyone, AsAgent},
    agent::{DEFAULT_SESSION, find},
};
use crate::{agent::Agent, cluster::Arrival, devtools::Address, failure::Failure, gateway::Gateway};

#[derive(Debug, Serialize, ToSchema)]
pub struct DevToolsAddress {
    /// A WebSocket URL that carries its own secret.
    cdp_url: String,
}

pub fn client_routes() -> Router<Arc<Gateway>> {
    // Clients differ on the last slash.
    ["", "/"].into_iter().fold(Router::new(), |routes, slash| {
        routes
            .route(&format!("/cdp/{{secret}}{slash}"), get(connect))
            .route(&format!("/cdp/{{secret}}/json/version{slash}"), get(version_by_secret))
            .route(&format!("/json/version{slash}"), get(version_by_token))
    })
}

/// Get the session's DevTools address; needs the capability `cdp`
#[utoipa::path(post, path = "/v1/sessions/{id}/cdp", params(("id" = String, Path)), responses((status = 200, description = "The same until it is revoked", body = DevToolsAddress)))]
pub async fn issue_address(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Path(id): Path<String>,
    Extension(arrival): Extension<Arrival>,
) -> Result<Json<DevToolsAddress>, ApiError> {
    let session = find(&gateway, Some(&agent), &id)?;
    permit(&agent)?;
    Ok(Json(DevToolsAddress { cdp_url: gateway.address_of(&session).await?.url(&arrival.addressed) }))
}

/// Revoke the session's DevTools address, as its agent or as the owner
#[utoipa::path(delete, path = "/v1/sessions/{id}/cdp", params(("id" = String, Path)), responses((status = 204, description = "Every client is cut off")))]
pub async fn revoke_address(
    State(gateway): State<Arc<Gateway>>,
    Anyone(agent): Anyone,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    find(&gateway, agent.as_deref(), &id)?;
    gateway.addresses.revoke(|session| session.id == id);
    Ok(StatusCode::NO_CONTENT)
}

async fn connect(
    State(gateway): State<Arc<Gateway>>,
    Path(secret): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    let address = gateway.addresses.by_secret(&secret).ok_or_else(no_address)?;
    address.live_session().await.ok_or_else(no_address)?;
    Ok(upgrade.on_upgrade(async move |socket| address.serve(socket).await))
}

async fn version_by_secret(
    State(gateway): State<Arc<Gateway>>,
    Path(secret): Path<String>,
    Extension(arrival): Extension<Arrival>,
) -> Result<Json<Value>, ApiError> {
    let address = gateway.addresses.by_secret(&secret).ok_or_else(no_address)?;
    version(&address, &arrival.addressed).await
}

async fn version_by_token(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Extension(arrival): Extension<Arrival>,
) -> Result<Json<Value>, ApiError> {
    permit(&agent)?;
    let address = gateway.address_of_named(&agent, DEFAULT_SESSION).await?;
    version(&address, &arrival.addressed).await
}

async fn version(address: &Address, gateway: &Url) -> Result<Json<Value>, ApiError> {
    let version =
        address.live_session().await.ok_or_else(no_address)?.browser.version().await.map_err(Failure::from)?;
    Ok(Json(json!({
        "Browser": version.product,
        "Protocol-Version": version.protocol_version,
        "User-Agent": version.user_agent,
        "V8-Version": version.js_version,
        "webSocketDebuggerUrl": address.url(gateway),
    })))
}

/// A client can do all that `browser_exec` can.
fn permit(agent: &Agent) -> Result<(), Failure> {
    let message =
        "a DevTools address needs the tool browser_exec; the owner can allow it with `mcp_servers: [browser]`";
    agent
        .settings()
        .may_use("browser_exec")
        .then_some(())
        .ok_or_else(|| Failure::refused("tool_not_allowed", "mcp_tools", message))
}

fn no_address() -> ApiError {
    ApiError::not_found(
        "this DevTools address is wrong or revoked, or its session has ended; POST /v1/sessions/{id}/cdp gives one",
    )
}
