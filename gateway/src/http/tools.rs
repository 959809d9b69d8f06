//! The sidecars' tools over plain HTTP, which is how `chaperone mcp` reaches them.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use rmcp::model::{CallToolResult, JsonObject, Tool};

use super::{ApiError, AsAgent, Body};
use crate::gateway::Gateway;

/// The tools of other MCP servers that the agent may use
#[utoipa::path(get, path = "/v1/tools", responses((status = 200, description = "As MCP describes them", body = Vec<Object>)))]
pub async fn list_tools(State(gateway): State<Arc<Gateway>>, AsAgent(agent): AsAgent) -> Json<Vec<Tool>> {
    Json(gateway.sidecar_tools(&agent).await)
}

/// Call a tool of another MCP server, with the body as its arguments
#[utoipa::path(post, path = "/v1/tools/{name}", params(("name" = String, Path)), request_body = Object, responses((status = 200, description = "MCP's result; see `isError`", body = Object)))]
pub async fn call_tool(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Path(name): Path<String>,
    Body(arguments): Body<JsonObject>,
) -> Result<Json<CallToolResult>, ApiError> {
    let name = name.parse().map_err(|_| ApiError::not_found("there is no such tool; /v1/tools lists them"))?;
    Ok(Json(gateway.call_sidecar(agent, name, arguments).await))
}
