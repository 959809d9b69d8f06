//! The owner's routes. An agent's token opens none of them.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use chaperone_approvals::{Answer, Approval};
use chaperone_audit::{Event, Filter, SessionSummary};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError,
    access::AsOwner,
    error::{Body, Params},
};
use crate::{console, gateway::Gateway};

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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EventPage {
    pub events: Vec<Event>,
    /// Pass this as `after` for the next page. Null on the last.
    pub next: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    /// Newest first. Pass the last one's `seq` as `before` for the next page.
    pub sessions: Vec<SessionSummary>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// Signs one browser in to the console, within 15 minutes.
    pub url: String,
}

pub(super) const BY: &str = "owner (token)";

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

/// List the sessions on record; `outcome` does not apply
#[utoipa::path(get, path = "/v1/audit/sessions", params(Filter), responses((status = 200, description = "One page of sessions", body = SessionList)))]
pub async fn audit_sessions(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Params(filter): Params<Filter>,
) -> Result<Json<SessionList>, ApiError> {
    gateway.audit.flush().await?;
    Ok(Json(SessionList { sessions: gateway.database.sessions(&filter).await? }))
}

/// A session's trace as one HTML file, pictures included
#[utoipa::path(get, path = "/v1/audit/sessions/{id}/report", params(("id" = String, Path)), responses((status = 200, description = "The file", content_type = "text/html")))]
pub async fn session_report(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    console::report(&gateway, id).await
}

/// Make a one-time link that signs a browser in to the console
#[utoipa::path(post, path = "/v1/console/links", responses((status = 200, description = "The link", body = SignInLink)))]
pub async fn console_link(State(gateway): State<Arc<Gateway>>, _: AsOwner) -> Result<Json<SignInLink>, ApiError> {
    Ok(Json(SignInLink { url: console::sign_in_link(&gateway).await? }))
}
