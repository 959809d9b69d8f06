//! Carries one client's messages to the browser and back, and screens each command on the way.

use std::{collections::HashSet, sync::Arc};

use axum::extract::ws::{Message, WebSocket};
use chaperone_audit::{Kind, Outcome};
use chaperone_browser::Guest;
use chaperone_policy::{
    devtools::{Screening, screen},
    shorten,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::Address;
use crate::{
    failure::{Failure, Result},
    reply::{Change, ChangeKind},
    session::Session,
};

struct Client {
    session: Arc<Session>,
    guest: Guest,
    /// Methods whose refusal is on record. Clients repeat theirs for every page.
    refused: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Command {
    id: i64,
    method: String,
    params: Option<Map<String, Value>>,
    session_id: Option<String>,
}

enum Step {
    Forward,
    /// The gateway replies, and the browser hears nothing.
    Answer,
    CloseBrowser,
}

const SERVER_ERROR: i32 = -32000;
const NO_SUCH_SESSION: i32 = -32001;
const INVALID_REQUEST: i32 = -32600;
const MOST_REFUSALS_RECORDED: usize = 100;

impl Address {
    pub async fn serve(&self, mut socket: WebSocket) {
        let Some(session) = self.live_session().await else { return };
        let Ok(guest) = session.browser.admit_guest().await else { return };
        session.record_devtools("client connected", Outcome::Done, None);
        let mut client = Client { session: session.clone(), guest, refused: HashSet::new() };
        let last_reply = tokio::select! {
            biased;
            () = self.revoked.cancelled() => None,
            _ = session.ended() => None,
            last_reply = client.relay(&mut socket) => last_reply,
        };
        if let Some(reply) = last_reply {
            session.record_devtools("Browser.close", Outcome::Done, None);
            session.lose_browser();
            // Answered once the next browser is there, so that the client's next step finds it.
            self.live_session().await;
            let _ = socket.send(reply.to_string().into()).await;
        }
        drop(client);
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), socket.send(Message::Close(None))).await;
    }
}

impl Client {
    /// Runs until either side leaves. If the client closes the browser, returns the reply that it is owed.
    async fn relay(&mut self, socket: &mut WebSocket) -> Option<Value> {
        loop {
            let answer = tokio::select! {
                message = self.guest.receive() => message?,
                message = socket.recv() => match message?.ok()? {
                    Message::Text(text) => match self.take(&text).await {
                        (Step::Forward, _) => continue,
                        (Step::Answer, reply) => reply.to_string(),
                        (Step::CloseBrowser, reply) => return Some(reply),
                    },
                    Message::Ping(_) | Message::Pong(_) => continue,
                    Message::Binary(_) | Message::Close(_) => return None,
                },
            };
            socket.send(answer.into()).await.ok()?;
        }
    }

    /// Returns what became of a command, and the gateway's own reply to it.
    async fn take(&mut self, text: &str) -> (Step, Value) {
        let Some(command) = serde_json::from_str::<Command>(text).ok().filter(|it| Guest::IDS.contains(&it.id)) else {
            let message = "a command is a JSON object with a `method`, and an integer `id` below 2^30";
            return (Step::Answer, json!({ "error": { "code": INVALID_REQUEST, "message": message } }));
        };
        let Command { id, method, params, session_id } = command;
        let session_id = session_id.filter(|session| !session.is_empty());
        let mut params = params.unwrap_or_default();
        let step = match self.guest.is_for_browser(session_id.as_deref()) {
            Some(is_for_browser) => self
                .admit(&method, &mut params, is_for_browser)
                .await
                .map_err(|refusal| (SERVER_ERROR, refusal.message)),
            None => Err((NO_SUCH_SESSION, "Session with given id not found.".into())),
        };
        let mut message = Map::from_iter([("id".into(), id.into())]);
        message.extend(session_id.map(|session| ("sessionId".into(), session.into())));
        match step {
            Ok(Step::Forward) => {
                message.extend([("method".into(), method.into()), ("params".into(), params.into())]);
                self.guest.send(message);
                (Step::Forward, Value::Null)
            }
            Ok(step) => {
                message.insert("result".into(), json!({}));
                (step, message.into())
            }
            Err((code, why)) => {
                message.insert("error".into(), json!({ "code": code, "message": why }));
                (Step::Answer, message.into())
            }
        }
    }

    /// Puts a command to the policy, and replaces whatever in it names a place.
    async fn admit(&mut self, method: &str, params: &mut Map<String, Value>, is_for_browser: bool) -> Result<Step> {
        let session = &self.session;
        session.audit.check()?;
        match screen(method, params, is_for_browser) {
            Screening::Allowed => {}
            Screening::ClosesBrowser => return Ok(Step::CloseBrowser),
            Screening::Navigates(url) => {
                let admitted = admitted(session, &url)
                    .inspect_err(|why| session.record_devtools(method, Outcome::Refused, Some(why)));
                params.insert("url".into(), admitted?.as_str().into());
                if !is_for_browser {
                    self.guest.let_tabs_settle().await;
                }
            }
            Screening::ReadsFiles => {
                let files = params.entry("files").or_insert(json!([]));
                let staged = tokio::task::block_in_place(|| stage(session, files));
                *files = staged.inspect_err(|why| session.record_devtools(method, Outcome::Refused, Some(why)))?;
            }
            Screening::SetsDownloads if !is_for_browser => return Ok(Step::Answer),
            Screening::SetsDownloads => {
                let context = params.get("browserContextId").and_then(Value::as_str).map(str::to_owned);
                *params = json!(session.browser.download_setting(context)).as_object().cloned().unwrap_or_default();
            }
            Screening::Refused(why) => {
                let method = shorten(method, 100);
                let refusal = Failure::refused("method_refused", "cdp", format!("Chaperone refused {method}: {why}"));
                if self.refused.len() < MOST_REFUSALS_RECORDED && self.refused.insert(method.clone()) {
                    session.record_devtools(&method, Outcome::Refused, Some(&refusal));
                }
                return Err(refusal);
            }
        }
        Ok(Step::Forward)
    }
}

fn admitted(session: &Session, written: &str) -> Result<Url> {
    let url = Url::parse(written)
        .map_err(|error| Failure::bad_command(format!("Cannot navigate to invalid URL: {error}")))?;
    // These hold only what the client could put in a page by script.
    if !matches!((url.scheme(), url.path()), ("about", "blank") | ("data", _)) {
        session.admit_opening(&url)?;
    }
    Ok(url)
}

fn stage(session: &Session, files: &Value) -> Result<Value> {
    let paths =
        Vec::<String>::deserialize(files).map_err(|_| Failure::bad_command("`files` must be a list of paths"))?;
    let stage = |path: &String| {
        let copy = session.agent.workspace.stage(path, session.browser.scratch())?;
        session.record(Kind::File, Outcome::Done, json!({ "action": "upload", "path": path }));
        Ok(Value::from(copy.to_string_lossy()))
    };
    paths.iter().map(stage).collect()
}

impl Session {
    pub(super) fn record_devtools(&self, what: &str, outcome: Outcome, refusal: Option<&Failure>) {
        let (exit_code, output) = refusal.map_or((0, ""), |refusal| (refusal.exit as i32, &refusal.message));
        self.record(
            Kind::Command,
            outcome,
            json!({ "cmd": format!("DevTools: {what}"), "exit_code": exit_code, "output": shorten(output, 1000) }),
        );
    }

    /// Moves downloads to the workspace until the browser stops, since a client gives no command that would.
    pub(super) async fn keep_downloads(&self) {
        while let Ok((name, file)) = self.browser.take_download().await {
            let told = self.keep_download(name, file).await;
            self.owner_changes.lock().push(Change::new(ChangeKind::Download, told));
        }
    }
}
