//! What the gateway says of itself.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{
    OpenApi, ToSchema,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{ApiError, access::Anyone, agent, devtools, logins, owner, tools};
use crate::{VERSION, gateway::Gateway};

#[derive(Debug, Serialize, ToSchema)]
pub struct Health {
    /// `healthy`; `degraded` while browsers do not start; `unhealthy` while the trace cannot be written.
    status: &'static str,
    browser_active: bool,
    browser_ready: bool,
    version: &'static str,
}

/// Needs no token
#[utoipa::path(get, path = "/health", security(()), responses((status = 200, description = "The gateway's state", body = Health)))]
pub async fn health(State(gateway): State<Arc<Gateway>>) -> Json<Health> {
    let browser_ready = !gateway.browsers.launcher().last_launch_failed();
    let status = match (gateway.audit.check(), browser_ready) {
        (Err(_), _) => "unhealthy",
        (Ok(()), false) => "degraded",
        (Ok(()), true) => "healthy",
    };
    Json(Health { status, browser_active: !gateway.sessions.live().is_empty(), browser_ready, version: VERSION })
}

/// Whether this node should be sent new work; needs no token
#[utoipa::path(get, path = "/health/ready", security(()), responses((status = 204, description = "It is ready")))]
pub async fn ready(State(gateway): State<Arc<Gateway>>) -> Result<StatusCode, ApiError> {
    gateway.check_ready()?;
    Ok(StatusCode::NO_CONTENT)
}

/// This node's figures, for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "OpenMetrics text", content_type = "application/openmetrics-text")))]
pub async fn metrics(State(gateway): State<Arc<Gateway>>, _: Anyone) -> Result<impl IntoResponse, ApiError> {
    let text =
        gateway.metrics_text().map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error))?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

/// The runtime, and the caller's workspace and tools
#[utoipa::path(get, path = "/meta", responses((status = 200, description = "As Gull's, with `tools` added", body = Object)))]
pub async fn meta(Anyone(agent): Anyone) -> Json<Value> {
    let tools = agent.as_ref().map(|agent| agent.allowed_tools()).unwrap_or_default();
    Json(json!({
        "runtime": { "name": "chaperone", "version": VERSION, "api_version": "v1" },
        "workspace": { "mount_path": agent.as_ref().map_or("/workspace".into(), |agent| agent.workspace.root().to_string_lossy()) },
        "capabilities": { "browser": { "version": "1.0" } },
        "tools": tools,
    }))
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Chaperone"),
    security(("token" = [])),
    components(schemas(ApiError)),
    paths(
        agent::exec, agent::exec_batch, agent::create_session, agent::exec_in_session, agent::exec_batch_in_session,
        agent::delete_session, devtools::issue_address, devtools::revoke_address,
        tools::list_tools, tools::call_tool, owner::list_approvals, owner::get_approval, owner::approval_screenshot, owner::approve,
        owner::deny, owner::audit, owner::audit_sessions, owner::session_report, owner::console_link, logins::list_logins, logins::import_login, logins::grant_login,
        logins::revoke_login, logins::delete_profile, logins::begin_sign_in, logins::sign_in_is_open,
        logins::finish_sign_in, health, ready, metrics, meta,
    )
)]
struct Api;

pub async fn openapi(_: Anyone) -> Json<openapi::OpenApi> {
    let mut document = Api::openapi();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let error = ResponseBuilder::new().description("The request was not carried out");
    let error = error.content("application/json", Content::new(Some(Ref::from_schema_name("ApiError")))).build();
    for operation in
        document.paths.paths.values_mut().flat_map(|path| [&mut path.get, &mut path.post, &mut path.delete]).flatten()
    {
        operation.responses.responses.extend(["4XX", "503"].map(|status| (status.to_owned(), error.clone().into())));
    }
    Json(document)
}
