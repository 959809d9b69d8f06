//! The routes that only another node may call.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
    routing::post,
};
use chaperone_approvals::{Approval, Decision};

use super::{ApiError, Body};
use crate::{console::LiveSession, gateway::Gateway};

struct AsNode;

pub fn routes() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/node/decide", post(decide))
        .route("/node/catch-up", post(catch_up))
        .route("/node/sessions", post(sessions))
}

async fn decide(
    State(gateway): State<Arc<Gateway>>,
    _: AsNode,
    Body(Decision { id, answer, by }): Body<Decision>,
) -> Result<Json<Approval>, ApiError> {
    Ok(Json(gateway.desk.decide(&id, answer, &by).await?))
}

async fn catch_up(State(gateway): State<Arc<Gateway>>, _: AsNode) -> Result<Json<()>, ApiError> {
    Ok(Json(gateway.catch_up().await?))
}

async fn sessions(State(gateway): State<Arc<Gateway>>, _: AsNode) -> Json<Vec<LiveSession>> {
    Json(LiveSession::all_of(&gateway))
}

impl FromRequestParts<Arc<Gateway>> for AsNode {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        let is_node = gateway.cluster.as_ref().is_some_and(|cluster| cluster.is_caller(&parts.headers));
        let refusal = || ApiError::new(StatusCode::FORBIDDEN, "not_a_node", "only another node may call this route");
        is_node.then_some(Self).ok_or_else(refusal)
    }
}
