//! Live sessions: watching, steering, granting and stopping.

use askama::Template;
use axum::{
    extract::Path,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use chaperone_audit::{AuditError, timestamp};
use chaperone_policy::shorten;
use serde::{Deserialize, Serialize};

use super::{
    BY,
    access::{Actor, Viewer},
    page::{Page, Shell, render},
};
use crate::{
    command::Command,
    failure::Exit,
    gateway::Gateway,
    guard::Grantable,
    http::{ApiError, Body},
    reply::OWN_LINE,
    session::Session,
};

#[derive(Deserialize)]
#[serde(tag = "go", rename_all = "snake_case")]
pub enum Navigation {
    Open { url: String },
    Back,
    Forward,
    Reload,
}

#[derive(Template)]
#[template(path = "sessions.html")]
struct List {
    shell: Shell,
    sessions: Vec<LiveSession>,
}

#[derive(Template)]
#[template(path = "session.html")]
struct Detail {
    shell: Shell,
    id: String,
    /// None once it has ended.
    session: Option<LiveSession>,
}

/// A session as it is shown, redacted.
#[derive(Serialize, Deserialize)]
pub struct LiveSession {
    id: String,
    agent: String,
    url: String,
    is_taken: bool,
    expires_at: String,
    refusals: Vec<Refusal>,
}

#[derive(Serialize, Deserialize)]
struct Refusal {
    number: usize,
    label: String,
    what: String,
}

pub async fn list(Viewer(gateway): Viewer) -> Page {
    let mut sessions = LiveSession::all_of(&gateway);
    if let Some(cluster) = &gateway.cluster {
        sessions.extend(cluster.call_all::<Vec<_>>("/node/sessions").await?.into_iter().flatten());
        // The same order, whichever node is asked.
        sessions.sort_by(|a, b| (&a.expires_at, &a.id).cmp(&(&b.expires_at, &b.id)));
    }
    render(&List { shell: Shell::new(&gateway, "sessions").await?, sessions })
}

pub async fn show(Viewer(gateway): Viewer, Path(id): Path<String>) -> Page {
    let session = gateway.live_session(&id).ok().map(|session| LiveSession::of(&session));
    render(&Detail { shell: Shell::new(&gateway, "sessions").await?, id, session })
}

pub async fn picture(Viewer(gateway): Viewer, Path(id): Path<String>) -> Result<Response, ApiError> {
    Ok(match gateway.live_session(&id)?.picture().await {
        Some(picture) => ([(CONTENT_TYPE, picture.media_type())], picture.bytes).into_response(),
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

pub async fn navigate(
    Actor(gateway): Actor,
    Path(id): Path<String>,
    Body(to): Body<Navigation>,
) -> Result<(), ApiError> {
    let (line, command) = match to {
        Navigation::Open { url } => {
            (format!("open {url}"), Command::Open { url, login: None, keep: None, headed: false })
        }
        Navigation::Back => ("back".into(), Command::Back),
        Navigation::Forward => ("forward".into(), Command::Forward),
        Navigation::Reload => ("reload".into(), Command::Reload),
    };
    let reply = gateway.exec_as_owner(gateway.live_session(&id)?, line, command, BY).await?;
    if reply.exit_code == Exit::Done as i32 {
        return Ok(());
    }
    let why = reply.stderr.lines().next().unwrap_or_default().trim_start_matches(OWN_LINE).trim();
    Err(ApiError::new(StatusCode::CONFLICT, "not_navigated", shorten(why, 300)))
}

pub async fn grant(Actor(gateway): Actor, Path((id, number)): Path<(String, usize)>) -> Result<(), ApiError> {
    gateway.audit.check()?;
    let is_granted = gateway.live_session(&id)?.grant(number, BY);
    is_granted.then_some(()).ok_or_else(|| ApiError::not_found("that has been allowed already"))
}

pub async fn close(Actor(gateway): Actor, Path(id): Path<String>) -> Result<(), ApiError> {
    gateway.live_session(&id)?.close("the owner closed it").await;
    Ok(())
}

pub async fn stop_agents(Actor(gateway): Actor) -> Result<(), ApiError> {
    to_the_end(async move { gateway.stop_agents(BY).await }).await
}

pub async fn resume_agents(Actor(gateway): Actor) -> Result<(), ApiError> {
    to_the_end(async move { gateway.resume_agents(BY).await }).await
}

/// A browser that hangs up must not leave the switch half turned.
async fn to_the_end(work: impl Future<Output = Result<(), AuditError>> + Send + 'static) -> Result<(), ApiError> {
    Ok(tokio::spawn(work).await.unwrap_or(Err(AuditError::Unwritable))?)
}

impl LiveSession {
    /// Those on this node.
    pub fn all_of(gateway: &Gateway) -> Vec<Self> {
        gateway.sessions.live().iter().map(|session| Self::of(session)).collect()
    }

    fn of(session: &Session) -> Self {
        let clean = |text: &str| session.browser.redactor().line(text, 500);
        let refusal = |(number, refused)| match refused {
            Grantable::Host(host) => Refusal { number, label: "Blocked host".into(), what: clean(&host.to_string()) },
            Grantable::Write(endpoint) => Refusal { number, label: "Refused write".into(), what: clean(&endpoint) },
        };
        Self {
            id: session.id.clone(),
            agent: session.agent.name.to_string(),
            url: session.browser.active_tab().map(|tab| clean(&session.browser.url_of(&tab))).unwrap_or_default(),
            is_taken: session.custody.owner_drives(),
            expires_at: timestamp(session.expires_at),
            refusals: session.guard.grantable().into_iter().map(refusal).collect(),
        }
    }
}
