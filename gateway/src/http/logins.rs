//! The owner's routes for logins and profiles. None returns a cookie or a stored value.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use chaperone_logins::Entry;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, Body, access::AsOwner, owner::BY};
use crate::{
    failure::Failure,
    gateway::Gateway,
    logins::{Import, NewSignIn},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoginList {
    pub logins: Vec<Entry>,
    pub profiles: Vec<Entry>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignInStarted {
    /// Its session, whose live view is at `/console/sessions/{id}/live`.
    pub id: String,
    pub name: String,
    pub has_window: bool,
}

#[derive(Deserialize, ToSchema)]
pub struct Grant {
    pub agent: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Revoke {
    /// Absent: the login itself is deleted.
    pub agent: Option<String>,
}

impl LoginList {
    pub async fn of(gateway: &Gateway) -> Result<Self, Failure> {
        let (logins, profiles) = gateway.vault.list().await?.into_iter().partition(Entry::is_login);
        Ok(Self { logins, profiles })
    }
}

/// List the logins and the agents' profiles
#[utoipa::path(get, path = "/v1/logins", responses((status = 200, description = "All of them", body = LoginList)))]
pub async fn list_logins(State(gateway): State<Arc<Gateway>>, _: AsOwner) -> Answer<LoginList> {
    Ok(Json(LoginList::of(&gateway).await?))
}

/// Open a browser in which the owner signs in
#[utoipa::path(post, path = "/v1/sign-ins", request_body = NewSignIn, responses((status = 200, description = "It is open", body = SignInStarted)))]
pub async fn begin_sign_in(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Body(wanted): Body<NewSignIn>,
) -> Answer<SignInStarted> {
    let session = gateway.begin_sign_in(wanted, BY).await?;
    let (name, has_window) =
        session.custody.sign_in.get().map(|it| (it.name.clone(), it.has_window)).unwrap_or_default();
    Ok(Json(SignInStarted { id: session.id.clone(), name, has_window }))
}

/// Whether a sign-in is still open; 404 once it is saved or closed
#[utoipa::path(get, path = "/v1/sign-ins/{id}", params(("id" = String, Path)), responses((status = 200, description = "It is open", body = bool, content_type = "application/json")))]
pub async fn sign_in_is_open(State(gateway): State<Arc<Gateway>>, _: AsOwner, Path(id): Path<String>) -> Answer<bool> {
    gateway.live_session(&id).map(|_| Json(true))
}

/// Save a sign-in as a login
#[utoipa::path(post, path = "/v1/sign-ins/{id}/save", params(("id" = String, Path)), responses((status = 200, description = "The login", body = Entry)))]
pub async fn finish_sign_in(State(gateway): State<Arc<Gateway>>, _: AsOwner, Path(id): Path<String>) -> Answer<Entry> {
    Ok(Json(gateway.finish_sign_in(&*gateway.live_session(&id)?, BY).await?))
}

/// Save a login from a file's text
#[utoipa::path(post, path = "/v1/logins/{name}/import", params(("name" = String, Path)), request_body = Import, responses((status = 200, description = "The login", body = Entry)))]
pub async fn import_login(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(name): Path<String>,
    Body(import): Body<Import>,
) -> Answer<Entry> {
    Ok(Json(gateway.import_login(&name, import, BY).await?))
}

/// Let an agent use a login
#[utoipa::path(post, path = "/v1/logins/{name}/grant", params(("name" = String, Path)), request_body = Grant, responses((status = 200, description = "The login", body = Entry)))]
pub async fn grant_login(
    State(gateway): State<Arc<Gateway>>,
    _: AsOwner,
    Path(name): Path<String>,
    Body(grant): Body<Grant>,
) -> Answer<Entry> {
    Ok(Json(gateway.grant_login(&name, &grant.agent, BY).await?))
}

/// Take a login from an agent, or delete it; the sessions that use it end
#[utoipa::path(post, path = "/v1/logins/{name}/revoke", params(("name" = String, Path)), request_body = Option<Revoke>, responses((status = 200, description = "What is left", body = LoginList)))]
pub async fn revoke_login(
    State(gateway): State<Arc<Gateway>>,
    owner: AsOwner,
    Path(name): Path<String>,
    Body(revoke): Body<Revoke>,
) -> Answer<LoginList> {
    gateway.revoke_login(&name, revoke.agent.as_deref(), BY).await?;
    list_logins(State(gateway), owner).await
}

/// Delete an agent's profile; the session that uses it ends
#[utoipa::path(post, path = "/v1/profiles/{agent}/{name}/delete", params(("agent" = String, Path), ("name" = String, Path)), responses((status = 200, description = "What is left", body = LoginList)))]
pub async fn delete_profile(
    State(gateway): State<Arc<Gateway>>,
    owner: AsOwner,
    Path((agent, name)): Path<(String, String)>,
) -> Answer<LoginList> {
    gateway.delete_profile(&agent, &name, BY).await?;
    list_logins(State(gateway), owner).await
}
