//! The live view: a session's tab under the owner's own mouse and keyboard.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{
        Path, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use chaperone_browser::OwnerInput;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    BY,
    access::{Actor, Viewer},
    page::{Page, Shell, render},
};
use crate::{
    http::{ApiError, Params},
    run::complete_url,
    session::Session,
};

#[derive(Template)]
#[template(path = "live.html")]
struct Live {
    shell: Shell,
    id: String,
    agent: String,
    /// The name of the login that this sign-in will be saved as.
    login: Option<String>,
    is_taken: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Request {
    Input(OwnerInput),
    Steer(Steer),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Steer {
    Open { url: String },
    Back,
    Reload,
    Dialog { accept: bool, text: Option<String> },
}

/// The room that the owner's browser has for the picture.
#[derive(Deserialize)]
pub struct Window {
    width: Option<u16>,
    height: Option<u16>,
}

/// Below this width, a desktop's page would be too small to use.
const SMALL_WINDOW: u16 = 700;
const LARGEST_PASTE: usize = 1 << 20;

pub async fn show(Viewer(gateway): Viewer, Path(id): Path<String>) -> Page {
    let session = gateway.live_session(&id)?;
    let login = session.custody.sign_in.get().map(|sign_in| sign_in.name.clone());
    let shell = Shell::new(&gateway, if login.is_some() { "logins" } else { "sessions" }).await?;
    render(&Live { shell, id, agent: session.agent.name.to_string(), login, is_taken: session.custody.owner_drives() })
}

pub async fn take_over(Actor(gateway): Actor, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    gateway.live_session(&id)?.take_over(BY).await?;
    Ok(Json(json!({ "next": format!("/console/sessions/{id}/live") })))
}

pub async fn hand_back(Actor(gateway): Actor, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    // Every node must know that the agent is entrusted before it sees what the owner has left on the page.
    gateway.spread().await?;
    gateway.live_session(&id)?.hand_back(BY).await?;
    Ok(Json(json!({ "next": format!("/console/sessions/{id}") })))
}

pub async fn socket(
    Actor(gateway): Actor,
    Path(id): Path<String>,
    Params(window): Params<Window>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    let session = gateway.live_session(&id)?;
    let size = window
        .width
        .zip(window.height)
        .filter(|(width, height)| (200..SMALL_WINDOW).contains(width) && (200..2000).contains(height));
    Ok(upgrade
        .protocols(["live"])
        .max_message_size(LARGEST_PASTE)
        .on_upgrade(move |socket| relay(session, socket, size)))
}

/// Nothing that passes here is redacted, so it runs only while the session is the owner's.
async fn relay(session: Arc<Session>, socket: WebSocket, size: Option<(u16, u16)>) {
    let (replaced, _only_viewer) = session.custody.view().await;
    let (mut to_owner, mut from_owner) = socket.split();
    let show = async {
        let mut view = session.browser.live_view(size);
        while let Ok(seen) = view.next().await
            && to_owner.send(Message::text(json!(seen).to_string())).await.is_ok()
        {}
    };
    let obey = async {
        while let Some(Ok(message)) = from_owner.next().await {
            match serde_json::from_slice(&message.into_data()) {
                Ok(Request::Input(input)) => drop(session.browser.give(input)),
                Ok(Request::Steer(steer)) => drop(tokio::spawn(steer.apply(session.clone()))),
                Err(_) => {}
            }
        }
    };
    tokio::select! {
        biased;
        () = session.custody.owner_left() => {}
        () = replaced.cancelled() => {}
        () = show => {}
        () = obey => {}
    }
}

impl Steer {
    /// The owner sees for themselves how it went.
    async fn apply(self, session: Arc<Session>) -> Option<()> {
        let browser = &session.browser;
        match self {
            Self::Back => browser.go(-1).await.ok(),
            Self::Reload => browser.reload().await.ok(),
            Self::Dialog { accept, text } => browser.answer_dialog(accept, text).await.ok().map(drop),
            Self::Open { url } => {
                browser.open(&complete_url(&url).ok().filter(|url| session.admit_opening(url).is_ok())?).await.ok()
            }
        }
    }
}
