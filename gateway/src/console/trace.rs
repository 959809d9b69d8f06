//! The trace viewer.

use askama::Template;
use axum::{extract::Path, http::header::CONTENT_TYPE, response::IntoResponse};
use chaperone_audit::{Filter, Kind, Outcome, SessionSummary};
use chaperone_policy::one_line;
use serde::Deserialize;
use strum::VariantNames;

use super::{
    access::Viewer,
    page::{Page, Problem, Shell, render},
};
use crate::{
    cluster::Key,
    http::{ApiError, Params},
    trace::{Line, Step, steps},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    agent: String,
    session: String,
    /// Empty lists sessions, and [`ANY_OUTCOME`] every event.
    outcome: String,
    before: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Position {
    after: i64,
}

#[derive(Template)]
#[template(path = "trace.html")]
struct Found {
    shell: Shell,
    search: Search,
    agents: Vec<String>,
    outcomes: &'static [&'static str],
    sessions: Vec<SessionSummary>,
    events: Vec<Line>,
    /// Where the next page starts.
    older: Option<i64>,
}

#[derive(Template)]
#[template(path = "trace_session.html")]
struct Steps {
    shell: Shell,
    id: String,
    agent: String,
    is_live: bool,
    steps: Vec<Step>,
    has_earlier: bool,
    later: Option<i64>,
}

const ANY_OUTCOME: &str = "any";
const ROWS: u32 = 50;
const EVENTS_IN_STEPS: u32 = 150;

pub async fn search(Viewer(gateway): Viewer, Params(search): Params<Search>) -> Page {
    let filter = Filter {
        agent: Some(search.agent.clone()),
        session: Some(search.session.trim().to_owned()),
        outcome: Some(search.outcome.clone()).filter(|outcome| outcome != ANY_OUTCOME),
        before: search.before,
        limit: Some(ROWS),
        after: 0,
    };
    // What is already written stays readable while nothing more can be.
    let _ = gateway.audit.flush().await;
    let (sessions, events) = if search.outcome.is_empty() {
        (gateway.database.sessions(&filter).await?, Vec::new())
    } else {
        (Vec::new(), gateway.database.latest_events(&filter).await?.iter().map(Line::from).collect())
    };
    let older = sessions.iter().map(|it| it.seq).chain(events.iter().map(|it| it.seq)).nth(ROWS as usize - 1);
    let mut agents: Vec<_> = gateway.agents.keys().map(ToString::to_string).collect();
    agents.extend(Some(search.agent.clone()).filter(|name| !name.is_empty() && !agents.contains(name)));
    let shell = Shell::new(&gateway, "trace").await?;
    render(&Found { shell, search, agents, outcomes: Outcome::VARIANTS, sessions, events, older })
}

pub async fn session(
    Viewer(gateway): Viewer,
    Path(id): Path<String>,
    Params(Position { after }): Params<Position>,
) -> Page {
    let _ = gateway.audit.flush().await;
    let filter = Filter { session: Some(id.clone()), after, limit: Some(EVENTS_IN_STEPS), ..Filter::default() };
    let mut events = gateway.database.events(&filter).await?;
    let is_full = events.len() == EVENTS_IN_STEPS as usize;
    // A page ends with a whole step: its command, and its picture if it has one.
    let ends_step = |event: &chaperone_audit::Event| event.is(Kind::Picture) || event.is(Kind::Command);
    if let Some(last) = events.iter().rposition(ends_step).filter(|_| is_full) {
        events.truncate(last + 1);
    }
    let last = events.last().ok_or_else(|| ApiError::not_found("nothing of this session is on record here"))?;
    let agent = last.agent.clone().unwrap_or_default();
    let is_elsewhere = match gateway.cluster.as_ref().zip(agent.parse().ok()) {
        Some((cluster, agent)) => cluster.directory.find(Key::Seat(&agent, &id)).await?.is_some(),
        None => false,
    };
    render(&Steps {
        shell: Shell::new(&gateway, "trace").await?,
        agent,
        is_live: is_elsewhere || gateway.live_session(&id).is_ok(),
        id,
        steps: steps(&events),
        has_earlier: after > 0,
        later: is_full.then_some(last.seq),
    })
}

pub async fn download(Viewer(gateway): Viewer, Path(id): Path<String>) -> Result<impl IntoResponse, Problem> {
    Ok(super::report(&gateway, id).await?)
}

pub async fn picture(Viewer(gateway): Viewer, Path(sha256): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let jpeg = gateway.database.picture(&sha256).await?;
    Ok(([(CONTENT_TYPE, "image/jpeg")], jpeg.ok_or_else(|| ApiError::not_found("there is no such picture"))?))
}

fn picture_address(sha256: &str) -> String {
    format!("/console/pictures/{sha256}")
}
