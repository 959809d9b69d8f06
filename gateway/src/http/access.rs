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
use chaperone_policy::Host;
use parking_lot::Mutex;
use url::Url;

use super::ApiError;
use crate::{agent::Agent, cluster::Arrival, credentials::Bearer, gateway::Gateway, tls::OverTls};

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
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let forwarded = gateway.cluster.as_ref().and_then(|cluster| cluster.arrival(request.headers()));
    let arrival = forwarded.or_else(|| Some(Arrival { addressed: own_address(&gateway, &request)?, hops: 0 }));
    request.extensions_mut().insert(arrival.ok_or_else(|| {
        let detail = "the request's Host or Origin is not this gateway's; if it has another address, set `public_url`";
        ApiError::new(StatusCode::FORBIDDEN, "foreign_origin", detail)
    })?);
    // PostgreSQL has no text that holds one, and would answer as if it had failed.
    if request.uri().path_and_query().is_some_and(|target| target.as_str().contains("%00")) {
        return Err(ApiError::invalid("a URL cannot hold a NUL character"));
    }
    *activity.0.lock() = Instant::now();
    Ok(next.run(request).await)
}

/// The gateway's address as this caller knows it, if the request's Host and Origin are the gateway's own.
fn own_address(gateway: &Gateway, request: &Request) -> Option<Url> {
    let headers = request.headers();
    let url_in = |name, prefix: &str| Url::parse(&format!("{prefix}{}", headers.get(name)?.to_str().ok()?)).ok();
    let scheme = if request.extensions().get::<OverTls>().is_some() { "https://" } else { "http://" };
    let addressed = url_in(HOST, scheme).filter(|url| url.username().is_empty() && url.path() == "/")?;
    let (public, listening) = (gateway.config.public_url.as_ref(), gateway.address.ip());
    let is_own_address = |ip: std::net::IpAddr| ip.is_loopback() || ip == listening || listening.is_unspecified();
    let is_local = |url: &&Url| {
        Host::of(url).is_some_and(|host| host.name() == Some("localhost") || host.ip().is_some_and(is_own_address))
    };
    // Under the public name only the public origin counts: a page on its plain HTTP port could be anyone's.
    let local = Some(&addressed).filter(is_local);
    let is_own_origin = |origin: Url| public.into_iter().chain(local).any(|own| own.origin() == origin.origin());
    let has_own_origin = !headers.contains_key(ORIGIN) || url_in(ORIGIN, "").is_some_and(is_own_origin);
    public.filter(|public| public.host() == addressed.host()).or(local).filter(|_| has_own_origin).cloned()
}

impl Anyone {
    pub async fn of(gateway: &Gateway, headers: &HeaderMap) -> Result<Self, ApiError> {
        let unknown = || {
            ApiError::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "the token is missing or wrong; send `Authorization: Bearer TOKEN`",
            )
        };
        let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?;
        match gateway.credentials.identify(&token.trim().into()).await?.ok_or_else(unknown)? {
            Bearer::Owner => Ok(Self(None)),
            Bearer::Agent(name) => Ok(Self(Some(
                gateway.agents.get(&name).filter(|agent| !agent.is_removed()).ok_or_else(unknown)?.clone(),
            ))),
        }
    }
}

impl FromRequestParts<Arc<Gateway>> for Anyone {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        Self::of(gateway, &parts.headers).await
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
