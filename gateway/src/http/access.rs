//! Who may call: the Host and Origin checks, and the two kinds of token.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, HOST, ORIGIN},
        request::Parts,
    },
    middleware::Next,
    response::Response,
};
use parking_lot::Mutex;
use url::Url;

use super::ApiError;
use crate::{agent::Agent, credentials::Bearer, gateway::Gateway};

/// Any valid token.
pub struct Anyone(pub Option<Arc<Agent>>);

#[derive(Clone)]
pub struct AsAgent(pub Arc<Agent>);

pub struct AsOwner;

/// When the gateway was last called.
#[derive(Clone)]
pub struct Activity(Arc<Mutex<Instant>>);

impl Activity {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }

    pub fn idle_time(&self) -> Duration {
        self.0.lock().elapsed()
    }
}

/// Stands before every route, so that a web page cannot reach the gateway by rebinding a name or from its own origin.
pub async fn refuse_foreign(
    State((gateway, activity)): State<(Arc<Gateway>, Activity)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if !is_own(&gateway, request.headers()) {
        let detail = "the request's Host or Origin is not this gateway's; if it has another address, set `public_url`";
        return Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_origin", detail));
    }
    *activity.0.lock() = Instant::now();
    Ok(next.run(request).await)
}

fn is_own(gateway: &Gateway, headers: &HeaderMap) -> bool {
    let url_in = |name, prefix: &str| Url::parse(&format!("{prefix}{}", headers.get(name)?.to_str().ok()?)).ok();
    let Some(addressed) = url_in(HOST, "http://").filter(|url| url.username().is_empty() && url.path() == "/") else {
        return false;
    };
    let (public, listening) = (gateway.config.public_url.as_ref(), gateway.address.ip());
    let is_own_address = |ip: std::net::IpAddr| ip.is_loopback() || ip == listening || listening.is_unspecified();
    let is_own_host = public.is_some_and(|public| public.host() == addressed.host())
        || chaperone_policy::Host::of(&addressed)
            .is_some_and(|host| host.name() == Some("localhost") || host.ip().is_some_and(is_own_address));
    let is_own_origin = |origin: Url| {
        origin.origin() == addressed.origin() || public.is_some_and(|public| public.origin() == origin.origin())
    };
    is_own_host && (!headers.contains_key(ORIGIN) || url_in(ORIGIN, "").is_some_and(is_own_origin))
}

impl FromRequestParts<Arc<Gateway>> for Anyone {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        let unknown = || {
            ApiError::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "the token is missing or wrong; send `Authorization: Bearer TOKEN`",
            )
        };
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?;
        match gateway.credentials.identify(&token.trim().into()).await.ok_or_else(unknown)? {
            Bearer::Owner => Ok(Self(None)),
            Bearer::Agent(name) => Ok(Self(Some(
                gateway.agents.get(&name).filter(|agent| !agent.is_removed()).ok_or_else(unknown)?.clone(),
            ))),
        }
    }
}

impl FromRequestParts<Arc<Gateway>> for AsAgent {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        let agent = Self(Anyone::from_request_parts(parts, gateway).await?.0.ok_or_else(|| wrong_kind("an agent's"))?);
        // The MCP service reads it from there.
        parts.extensions.insert(agent.clone());
        Ok(agent)
    }
}

impl FromRequestParts<Arc<Gateway>> for AsOwner {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        Anyone::from_request_parts(parts, gateway).await?.0.map_or(Ok(Self), |_| Err(wrong_kind("the owner's")))
    }
}

fn wrong_kind(needed: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, "wrong_token_kind", format!("this route needs {needed} token"))
}
