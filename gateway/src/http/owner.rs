//! The owner's routes. An agent's token opens none of them.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use chaperone_approvals::{Answer, Approval};
use chaperone_audit::{Event, Filter};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError,
    access::AsOwner,
    error::{Body, Params},
};
use crate::gateway::Gateway;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ApprovalList {
    /// The newest thousand, oldest first.
    pub approvals: Vec<Approval>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ApprovalFilter {
    #[param(inline)]
    state: Option<chaperone_approvals::State>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct Approve {
    /// Also let this step pass from now on. Only where the approval has a `step`.
    #[serde(default)]
    always: bool,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct Deny {
    /// Shown to the agent.
    reason: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct EventPage {
    events: Vec<Event>,
    /// Pass this as `after` for the next page. Null on the last.
    next: Option<i64>,
}

const BY: &str = "owner (token)";

/// List approvals
#[utoipa::path(get, path = "/v1/approvals", params(ApprovalFilter), responses((status = 200, description = "The approvals", body = ApprovalList)))]
pub async fn list_approvals(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Params(filter): Params<ApprovalFilter>,
) -> Result<Json<ApprovalList>, ApiError> {
    Ok(Json(ApprovalList { approvals: gateway.desk.list(filter.state).await? }))
}

/// Read one approval, with its outcome once there is one
#[utoipa::path(get, path = "/v1/approvals/{id}", params(("id" = String, Path)), responses((status = 200, description = "The approval", body = Approval)))]
pub async fn get_approval(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(id): Path<String>,
) -> Result<Json<Approval>, ApiError> {
    Ok(Json(gateway.desk.get(&id).await?))
}

/// The page as it was when the owner was asked, with secrets covered
#[utoipa::path(get, path = "/v1/approvals/{id}/screenshot", params(("id" = String, Path)), responses((status = 200, description = "A picture", content_type = "image/png")))]
pub async fn approval_screenshot(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    Ok(([(CONTENT_TYPE, "image/png")], gateway.desk.screenshot(&id).await?))
}

/// Approve; 409 if it is already settled
#[utoipa::path(post, path = "/v1/approvals/{id}/approve", params(("id" = String, Path)), request_body = Option<Approve>, responses((status = 200, description = "The settled approval", body = Approval)))]
pub async fn approve(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(id): Path<String>,
    Body(body): Body<Approve>,
) -> Result<Json<Approval>, ApiError> {
    Ok(Json(gateway.desk.decide(&id, if body.always { Answer::AlwaysAllow } else { Answer::Approve }, BY).await?))
}

/// Deny; 409 if it is already settled
#[utoipa::path(post, path = "/v1/approvals/{id}/deny", params(("id" = String, Path)), request_body = Option<Deny>, responses((status = 200, description = "The settled approval", body = Approval)))]
pub async fn deny(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(id): Path<String>,
    Body(body): Body<Deny>,
) -> Result<Json<Approval>, ApiError> {
    Ok(Json(gateway.desk.decide(&id, Answer::Deny { reason: body.reason }, BY).await?))
}

/// Read the trace, oldest first
#[utoipa::path(get, path = "/v1/audit", params(Filter), responses((status = 200, description = "One page of events", body = EventPage)))]
pub async fn audit(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Params(filter): Params<Filter>,
) -> Result<Json<EventPage>, ApiError> {
    gateway.audit.flush().await?;
    let events = gateway.database.events(&filter).await?;
    let is_full = events.len() >= filter.page_size() as usize;
    Ok(Json(EventPage { next: events.last().map(|last| last.seq).filter(|_| is_full), events }))
}
