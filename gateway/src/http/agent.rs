//! An agent's routes. `/exec` and `/exec_batch` keep the wire format of the Gull browser runtime.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use chaperone_audit::timestamp;
use chaperone_policy::secrets::Redacted;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Answer, ApiError,
    access::{Anyone, AsAgent},
    error::Body,
};
use crate::{
    agent::Agent,
    gateway::Gateway,
    reply::Reply,
    run::{BatchReply, Caller, SessionChoice},
    session::{Session, SessionOptions},
};

pub const DEFAULT_SESSION: &str = "default";
const MOST_STEPS: usize = 1000;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ExecRequest {
    /// One line of the browser language.
    pub cmd: String,
    /// Seconds.
    #[schema(minimum = 1, maximum = 300, default = 30)]
    pub timeout: Option<f64>,
    /// Names the session, where the route does not.
    #[schema(max_length = 128)]
    pub sandbox_id: Option<String>,
    /// Return a screenshot in the reply.
    #[serde(default)]
    pub inline_images: bool,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct BatchRequest {
    #[schema(min_items = 1, max_items = 1000)]
    commands: Vec<String>,
    /// Seconds, for the whole batch.
    #[schema(minimum = 1, maximum = 600, default = 60)]
    timeout: Option<f64>,
    #[schema(default = true)]
    stop_on_error: Option<bool>,
    /// Names the session, where the route does not.
    #[schema(max_length = 128)]
    sandbox_id: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SessionInfo {
    id: String,
    #[schema(format = DateTime)]
    expires_at: String,
}

/// Run a command in the agent's default session, which is made on first use
#[utoipa::path(post, path = "/exec", request_body = ExecRequest, responses((status = 200, description = "It ran; see `exit_code`", body = Reply)))]
pub async fn exec(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Body(mut request): Body<ExecRequest>,
) -> Answer<Redacted<Reply>> {
    let session = named(request.sandbox_id.take())?;
    request.run(&gateway, agent, session).await.map(Json)
}

/// Run commands in order in the agent's default session
#[utoipa::path(post, path = "/exec_batch", request_body = BatchRequest, responses((status = 200, description = "Each step's reply", body = BatchReply)))]
pub async fn exec_batch(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Body(mut request): Body<BatchRequest>,
) -> Answer<BatchReply> {
    let session = named(request.sandbox_id.take())?;
    request.run(&gateway, agent, session).await.map(Json)
}

/// Start a session
#[utoipa::path(post, path = "/v1/sessions", request_body = Option<SessionOptions>, responses((status = 200, description = "The session", body = SessionInfo)))]
pub async fn create_session(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Body(options): Body<SessionOptions>,
) -> Answer<SessionInfo> {
    let session = gateway.start_session(&agent, None, options).await?;
    Ok(Json(SessionInfo { id: session.id.clone(), expires_at: timestamp(session.expires_at) }))
}

/// Run a command in a session
#[utoipa::path(post, path = "/v1/sessions/{id}/exec", params(("id" = String, Path)), request_body = ExecRequest, responses((status = 200, description = "It ran; see `exit_code`", body = Reply)))]
pub async fn exec_in_session(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Path(id): Path<String>,
    Body(request): Body<ExecRequest>,
) -> Answer<Redacted<Reply>> {
    let session = SessionChoice::Fixed(find(&gateway, Some(&agent), &id)?);
    request.run(&gateway, agent, session).await.map(Json)
}

/// Run commands in order in a session
#[utoipa::path(post, path = "/v1/sessions/{id}/exec_batch", params(("id" = String, Path)), request_body = BatchRequest, responses((status = 200, description = "Each step's reply", body = BatchReply)))]
pub async fn exec_batch_in_session(
    State(gateway): State<Arc<Gateway>>,
    AsAgent(agent): AsAgent,
    Path(id): Path<String>,
    Body(request): Body<BatchRequest>,
) -> Answer<BatchReply> {
    let session = SessionChoice::Fixed(find(&gateway, Some(&agent), &id)?);
    request.run(&gateway, agent, session).await.map(Json)
}

/// End a session, as its agent or as the owner
#[utoipa::path(delete, path = "/v1/sessions/{id}", params(("id" = String, Path)), responses((status = 204, description = "Nothing is left of it")))]
pub async fn delete_session(
    State(gateway): State<Arc<Gateway>>,
    Anyone(agent): Anyone,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let session = find(&gateway, agent.as_deref(), &id)?;
    session.close(if agent.is_some() { "it was closed" } else { "the owner closed it" }).await;
    // An agent that knows its session only by name is told at its next command.
    if agent.is_some() || session.name.is_none() {
        gateway.sessions.forget(&session);
    }
    Ok(StatusCode::NO_CONTENT)
}

impl ExecRequest {
    pub async fn run(
        self,
        gateway: &Arc<Gateway>,
        agent: Arc<Agent>,
        session: SessionChoice,
    ) -> Result<Redacted<Reply>, ApiError> {
        let caller = Caller { agent, session, wants_images: self.inline_images };
        Ok(gateway.exec(&caller, &self.cmd, seconds(self.timeout.unwrap_or(30.0), 300.0)?).await)
    }
}

impl BatchRequest {
    async fn run(
        self,
        gateway: &Arc<Gateway>,
        agent: Arc<Agent>,
        session: SessionChoice,
    ) -> Result<BatchReply, ApiError> {
        if !(1..=MOST_STEPS).contains(&self.commands.len()) {
            return Err(ApiError::invalid(format!("`commands` must hold from 1 to {MOST_STEPS} commands")));
        }
        let (caller, timeout) =
            (Caller { agent, session, wants_images: false }, seconds(self.timeout.unwrap_or(60.0), 600.0)?);
        Ok(gateway.exec_batch(&caller, self.commands, timeout, self.stop_on_error.unwrap_or(true)).await)
    }
}

pub fn named(name: Option<String>) -> Result<SessionChoice, ApiError> {
    match name.filter(|name| !name.is_empty()) {
        Some(name) if name.chars().count() > 128 => {
            Err(ApiError::invalid("a session's name is at most 128 characters"))
        }
        name => Ok(SessionChoice::Named(name.unwrap_or_else(|| DEFAULT_SESSION.into()))),
    }
}

impl Gateway {
    /// Any agent's, for the owner.
    pub fn live_session(&self, id: &str) -> Result<Arc<Session>, ApiError> {
        self.sessions
            .by_id(id)
            .filter(|session| !session.has_ended())
            .ok_or_else(|| ApiError::not_found("this session has ended"))
    }
}

/// Another agent's session is as good as absent.
pub(super) fn find(gateway: &Gateway, agent: Option<&Agent>, id: &str) -> Result<Arc<Session>, ApiError> {
    let session =
        gateway.sessions.by_id(id).filter(|session| agent.is_none_or(|agent| agent.name == session.agent.name));
    session.ok_or_else(|| {
        ApiError::new(
            StatusCode::NOT_FOUND,
            "no_session",
            "there is no such session, or it has ended; start one with POST /v1/sessions",
        )
    })
}

fn seconds(given: f64, most: f64) -> Result<Duration, ApiError> {
    let valid = (1.0..=most).contains(&given).then(|| Duration::from_secs_f64(given));
    valid.ok_or_else(|| ApiError::invalid(format!("`timeout` must be from 1 to {most} seconds")))
}
