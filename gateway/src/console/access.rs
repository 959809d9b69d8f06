//! Signing in and out, and the check before every page and action. Host and Origin have been checked by then.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{
        HeaderMap, StatusCode,
        header::{COOKIE, ORIGIN, SEC_WEBSOCKET_PROTOCOL, SET_COOKIE},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    page::{Page, Problem, render},
    passes::{PASS_LIFETIME, Passes},
};
use crate::{
    gateway::Gateway,
    http::{ApiError, Body},
};

/// The gateway, for a browser that is signed in. Pages have no other way to it.
pub struct Viewer(pub Arc<Gateway>);

/// The gateway, for a request that the console's own script has made in a browser that is signed in.
pub struct Actor(pub Arc<Gateway>);

#[derive(Deserialize)]
pub struct SignIn {
    secret: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    has_link: bool,
}

const KEY_HEADER: &str = "x-console-key";

/// Uses nothing up: that takes a press of the page's button.
pub async fn sign_in_page() -> Page {
    render(&SignInPage { has_link: true })
}

pub async fn sign_in(
    State(gateway): State<Arc<Gateway>>,
    headers: HeaderMap,
    Body(link): Body<SignIn>,
) -> Result<impl IntoResponse, ApiError> {
    let pass = Passes::of(&gateway).await?.redeem(&link.secret).await?.ok_or_else(|| {
        let detail = "this link has been used or has expired; `chaperone owner link` makes a new one";
        ApiError::new(StatusCode::UNAUTHORIZED, "bad_link", detail)
    })?;
    let cookie = set_cookie(&gateway, &headers, &pass.cookie, PASS_LIFETIME.as_secs());
    Ok(([(SET_COOKIE, cookie)], Json(json!({ "key": pass.key }))))
}

pub async fn sign_out(Actor(gateway): Actor, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    Passes::of(&gateway).await?.revoke(cookie(&gateway, &headers)).await?;
    Ok([(SET_COOKIE, set_cookie(&gateway, &headers, "", 0))])
}

impl FromRequestParts<Arc<Gateway>> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        match check(gateway, &parts.headers).await {
            Ok(Some(_)) => Ok(Self(gateway.clone())),
            Ok(None) => Err((StatusCode::UNAUTHORIZED, render(&SignInPage { has_link: false })).into_response()),
            Err(error) => Err(Problem::from(error).into_response()),
        }
    }
}

impl FromRequestParts<Arc<Gateway>> for Actor {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, ApiError> {
        let detail = "this browser is not signed in; `chaperone owner link` makes a link";
        match check(gateway, &parts.headers).await? {
            Some(true) if parts.headers.contains_key(ORIGIN) => Ok(Self(gateway.clone())),
            Some(_) => Err(ApiError::new(StatusCode::FORBIDDEN, "forged_request", detail)),
            None => Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)),
        }
    }
}

async fn check(gateway: &Gateway, headers: &HeaderMap) -> sqlx::Result<Option<bool>> {
    // A script cannot give a WebSocket a header, so there the key is the last protocol that it offers.
    let key = headers
        .get(KEY_HEADER)
        .or(headers.get(SEC_WEBSOCKET_PROTOCOL))
        .and_then(|key| key.to_str().ok()?.rsplit(' ').next());
    let key = key.unwrap_or_default();
    Passes::of(gateway).await?.check(cookie(gateway, headers), key).await
}

fn cookie<'a>(gateway: &Gateway, headers: &'a HeaderMap) -> &'a str {
    let prefix = cookie_prefix(gateway);
    let pairs = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok())
        .find_map(|pair| pair.trim().strip_prefix(&prefix))
        .unwrap_or_default()
}

/// `Lax`, so that a link in a chat opens signed in. No GET changes anything.
fn set_cookie(gateway: &Gateway, request: &HeaderMap, value: &str, seconds: u64) -> String {
    let is_secure = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    format!("{}{value}; Path=/console; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", cookie_prefix(gateway))
}

/// Two gateways on one host must not sign each other out, unless they are nodes of one.
fn cookie_prefix(gateway: &Gateway) -> String {
    if gateway.cluster.is_some() { "chaperone_nodes=".into() } else { format!("chaperone_{}=", gateway.address.port()) }
}
