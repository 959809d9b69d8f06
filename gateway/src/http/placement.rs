//! Says which node a request is for. A session that is on this node is found without the database.

use std::sync::Arc;

use axum::{extract::Request, http::Method};
use chaperone_config::mcp::{ServerName, ToolName};
use serde_json::Value;

use super::{ApiError, DEFAULT_SESSION, access::Anyone, error::read_body};
use crate::{
    agent::Agent,
    cluster::{Claim, Cluster, Holder, Key, Peer},
    gateway::Gateway,
    session::Session,
};

pub enum Place {
    Here(Claim),
    At(Peer),
}

/// What an agent's request is about, where its path does not name a session.
enum Wanted {
    Session(Option<String>),
    /// They run beside the agent's default session.
    Sidecars,
}

/// A name can move while a request follows it, but not for ever.
const MOST_HOPS: u8 = 3;

pub async fn place(gateway: &Gateway, cluster: &Cluster, request: &mut Request, hops: u8) -> Result<Place, ApiError> {
    let (path, is_post) = (request.uri().path().to_owned(), request.method() == Method::POST);
    let finder = Finder { gateway, cluster };
    let wanted: fn(&Value) -> Option<Wanted> = match path.split('/').skip(1).collect::<Vec<_>>().as_slice() {
        _ if hops >= MOST_HOPS => return Ok(Place::here()),
        ["v1" | "console", "sessions", id, ..] | ["v1", "sign-ins", id, ..] => {
            return finder.existing(Key::Session(id)).await;
        }
        ["cdp", secret, ..] => return finder.existing(Key::Address(secret)).await,
        ["v1", "sessions" | "sign-ins"] | ["console", "logins"] if is_post => return finder.room().await,
        ["exec" | "exec_batch"] => |body| Some(Wanted::Session(text(body, "/sandbox_id"))),
        ["mcp", ..] => of_mcp,
        ["json", "version", ..] => |_| Some(Wanted::Session(None)),
        ["v1", "tools", ..] => |_| Some(Wanted::Sidecars),
        _ => return Ok(Place::here()),
    };
    // The route itself says what is wrong with a token or a body.
    let Ok(Anyone(Some(agent))) = Anyone::of(gateway, &request.headers().clone()).await else {
        return Ok(Place::here());
    };
    let (parts, body) = std::mem::take(request).into_parts();
    let body = read_body(Request::from_parts(parts.clone(), body)).await?;
    let wanted = wanted(&serde_json::from_slice(&body).unwrap_or_default());
    *request = Request::from_parts(parts, body.into());
    match wanted {
        Some(Wanted::Session(name)) => finder.named(&agent, name.as_deref().unwrap_or(DEFAULT_SESSION)).await,
        Some(Wanted::Sidecars) => finder.sidecars(&agent).await,
        None => Ok(Place::here()),
    }
}

fn of_mcp(message: &Value) -> Option<Wanted> {
    let is_sidecars = |name: String| name.parse::<ToolName>().is_ok_and(|name| name.server != ServerName::built_in());
    match text(message, "/method")?.as_str() {
        "tools/list" => Some(Wanted::Sidecars),
        "tools/call" if text(message, "/params/name").is_some_and(is_sidecars) => Some(Wanted::Sidecars),
        "tools/call" => Some(Wanted::Session(text(message, "/params/arguments/session"))),
        _ => None,
    }
}

fn text(json: &Value, pointer: &str) -> Option<String> {
    json.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

struct Finder<'a> {
    gateway: &'a Gateway,
    cluster: &'a Cluster,
}

impl Finder<'_> {
    /// What no node has is refused here.
    async fn existing(&self, key: Key<'_>) -> Result<Place, ApiError> {
        Ok(self.holder(key).await?.unwrap_or_else(Place::here))
    }

    /// Where a new session goes: here, unless this node is full or stopping and another is neither.
    async fn room(&self) -> Result<Place, ApiError> {
        let elsewhere = if self.gateway.room() == 0 { self.cluster.roomiest().await? } else { None };
        Ok(elsewhere.map_or_else(Place::here, Place::At))
    }

    /// A name that no node has becomes this one's, so that two first commands on two nodes share one session.
    async fn named(&self, agent: &Agent, name: &str) -> Result<Place, ApiError> {
        let (directory, key) = (&self.cluster.directory, Key::Name(&agent.name, name));
        if self.gateway.sessions.of_agent(agent, name).is_some() {
            return Ok(Place::Here(directory.held(key).unwrap_or_default()));
        }
        if Session::could_be_id(name)
            && let Some(node) = directory.find(Key::Seat(&agent.name, name)).await?
        {
            return self.at(&node).await;
        }
        if let Some(place) = self.holder(key).await? {
            return Ok(place);
        }
        if let elsewhere @ Place::At(_) = self.room().await? {
            // Or the name's last session here would bring the request back.
            directory.tidy().await?;
            return Ok(elsewhere);
        }
        match directory.claim(key).await? {
            Holder::Here(claim) => Ok(Place::Here(claim)),
            Holder::Elsewhere(node) => self.at(&node).await,
        }
    }

    async fn sidecars(&self, agent: &Arc<Agent>) -> Result<Place, ApiError> {
        if agent.settings().servers().all(|server| *server == ServerName::built_in()) {
            return Ok(Place::here());
        }
        let place = self.named(agent, DEFAULT_SESSION).await?;
        if let Place::Here(claim) = &place
            && self.gateway.check_not_draining().is_ok()
        {
            agent.settle_here(claim.clone());
        }
        Ok(place)
    }

    async fn holder(&self, key: Key<'_>) -> Result<Option<Place>, ApiError> {
        if let Some(claim) = self.cluster.directory.held(key) {
            return Ok(Some(Place::Here(claim)));
        }
        let Some(node) = self.cluster.directory.find(key).await? else { return Ok(None) };
        self.at(&node).await.map(Some)
    }

    async fn at(&self, node: &str) -> Result<Place, ApiError> {
        self.cluster.peer(node).await?.map(Place::At).ok_or_else(Peer::missing)
    }
}

impl Place {
    fn here() -> Self {
        Self::Here(Claim::default())
    }
}
