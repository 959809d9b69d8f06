//! Website Access: the owner's logins, and the agents' profiles.

use askama::Template;
use axum::{Json, extract::Path};
use serde_json::{Value, json};

use super::{
    BY,
    access::{Actor, Viewer},
    page::{Page, Shell, render},
};
use crate::{
    http::{ApiError, Body, Grant, LoginList, Revoke},
    logins::NewSignIn,
};

#[derive(Template)]
#[template(path = "logins.html")]
struct List {
    shell: Shell,
    saved: LoginList,
    agents: Vec<String>,
}

pub async fn list(Viewer(gateway): Viewer) -> Page {
    let agents = gateway.agents.keys().map(ToString::to_string).collect();
    render(&List { shell: Shell::new(&gateway, "logins").await?, saved: LoginList::of(&gateway).await?, agents })
}

pub async fn add(Actor(gateway): Actor, Body(wanted): Body<NewSignIn>) -> Result<Json<Value>, ApiError> {
    let session = gateway.begin_sign_in(wanted, BY).await?;
    Ok(Json(json!({ "next": format!("/console/sessions/{}/live", session.id) })))
}

pub async fn save(Actor(gateway): Actor, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    gateway.finish_sign_in(&*gateway.live_session(&id)?, BY).await?;
    Ok(Json(json!({ "next": "/console/logins" })))
}

pub async fn grant(Actor(gateway): Actor, Path(name): Path<String>, Body(grant): Body<Grant>) -> Result<(), ApiError> {
    Ok(gateway.grant_login(&name, &grant.agent, BY).await.map(drop)?)
}

pub async fn revoke(
    Actor(gateway): Actor,
    Path(name): Path<String>,
    Body(revoke): Body<Revoke>,
) -> Result<(), ApiError> {
    Ok(gateway.revoke_login(&name, revoke.agent.as_deref(), BY).await?)
}

pub async fn delete_profile(
    Actor(gateway): Actor,
    Path((agent, name)): Path<(String, String)>,
) -> Result<(), ApiError> {
    Ok(gateway.delete_profile(&agent, &name, BY).await?)
}
