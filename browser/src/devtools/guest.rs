//! Another program's DevTools connection, carried over ours. It gets a browser session of its own, so nothing that it
//! enables or disables touches the gateway's interception.

use std::{collections::HashMap, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::{
    browser::GetVersionParams,
    target::{AttachToBrowserTargetParams, DetachFromTargetParams, SessionId},
};
use secrecy::ExposeSecret;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{
    connection::{BROWSER, FIRST_OWN_ID, parse},
    events::TargetEvent,
    state::State,
};
use crate::{Browser, Result, intercept::PROXY_USER};

pub use chromiumoxide_cdp::cdp::browser_protocol::browser::GetVersionReturns as Version;

pub struct Guest {
    browser: Arc<Browser>,
    root: String,
    inbox: mpsc::Receiver<String>,
    /// As it appears in a request's headers. With it, a guest could use the proxy with no browser, and so with no gate.
    proxy_credentials: Option<String>,
}

/// The DevTools sessions that belong to guests.
#[derive(Default)]
pub(crate) struct Guests(HashMap<String, Lent>);

#[derive(Clone)]
struct Lent {
    root: String,
    is_browser: bool,
    inbox: mpsc::Sender<String>,
}

/// A guest that falls this far behind is cut off.
const INBOX_SIZE: usize = 20_000;
const SETTLING_TIME: Duration = Duration::from_secs(10);

impl Browser {
    pub async fn admit_guest(self: &Arc<Self>) -> Result<Guest> {
        let root =
            self.devtools.call(BROWSER, AttachToBrowserTargetParams::default()).await?.session_id.inner().clone();
        let (sender, inbox) = mpsc::channel(INBOX_SIZE);
        self.guests.lock().0.insert(root.clone(), Lent { root: root.clone(), is_browser: true, inbox: sender });
        let proxy_credentials = self
            .proxy_password
            .get()
            .map(|password| STANDARD.encode(format!("{PROXY_USER}:{}", password.expose_secret())));
        Ok(Guest { browser: self.clone(), root, inbox, proxy_credentials })
    }

    pub async fn version(&self) -> Result<Version> {
        self.devtools.call(BROWSER, GetVersionParams::default()).await
    }

    /// Passes a message on if it is for a guest. Returns whether it was.
    pub(crate) fn deliver_to_guest(&self, session: &str, event: Option<(&str, &str)>, message: &str) -> bool {
        let guests = &mut self.guests.lock().0;
        let Some(lent) = guests.get(session).cloned() else { return false };
        match event
            .filter(|(method, _)| method.starts_with("Target."))
            .and_then(|(method, params)| Some((method, parse::<TargetEvent>(params).ok()?)))
        {
            // The browser's own pages have powers that no web page has.
            Some((_, event)) if is_internal(&event) => {
                if !event.session_id.is_empty() {
                    self.devtools.send(session, detach(&event.session_id));
                }
                return true;
            }
            Some(("Target.attachedToTarget", event)) => {
                guests.insert(
                    event.session_id,
                    Lent { is_browser: event.target_info.r#type == "browser", ..lent.clone() },
                );
            }
            Some(("Target.detachedFromTarget", event)) => drop(guests.remove(&event.session_id)),
            _ => {}
        }
        // To the guest, its own browser session is the one without an id.
        let message = if session == lent.root {
            message.replace(&format!(r#","sessionId":"{session}""#), "")
        } else {
            message.to_owned()
        };
        if lent.inbox.try_send(message).is_err() {
            guests.retain(|_, other| other.root != lent.root);
        }
        true
    }
}

impl Guests {
    pub fn are_present(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Guest {
    /// The ids that a guest's commands may have.
    pub const IDS: std::ops::Range<i64> = -FIRST_OWN_ID..FIRST_OWN_ID;

    /// The browser's next message for this guest.
    pub async fn receive(&mut self) -> Option<String> {
        let message = self.inbox.recv().await?;
        Some(match &self.proxy_credentials {
            Some(credentials) => message.replace(credentials, ""),
            None => message,
        })
    }

    /// Whether a session, or with `None` the guest's first, speaks to the browser as a whole. `None` if it is not this guest's.
    pub fn is_for_browser(&self, session: Option<&str>) -> Option<bool> {
        let guests = self.browser.guests.lock();
        guests.0.get(session.unwrap_or(&self.root)).filter(|lent| lent.root == self.root).map(|lent| lent.is_browser)
    }

    /// Waits for new tabs to get their first document. Chromium never answers again on one that is navigated sooner.
    pub async fn let_tabs_settle(&self) {
        let is_settled = |state: &State| {
            let mut new = state.tabs.iter().filter(|tab| {
                tab.committed_at.is_none() && tab.opener.is_none() && tab.opened_at.elapsed() < SETTLING_TIME
            });
            new.all(|tab| state.frames.get(&tab.id).is_some_and(|frame| frame.world.is_some()))
        };
        self.browser.within(SETTLING_TIME, is_settled).await;
    }

    /// Sends a command that has been screened. It is written anew, so the browser reads just what the screening read.
    pub fn send(&self, mut command: Map<String, Value>) {
        let session = command.get("sessionId").and_then(Value::as_str).unwrap_or(&self.root).to_owned();
        let has_own_id = command.get("id").and_then(Value::as_i64).is_some_and(|id| Self::IDS.contains(&id));
        if has_own_id && self.is_for_browser(Some(&session)).is_some() {
            command.insert("sessionId".into(), session.into());
            self.browser.devtools.send_for_guest(Value::Object(command).to_string());
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.browser.guests.lock().0.retain(|_, lent| lent.root != self.root);
        self.browser.devtools.send(BROWSER, detach(&self.root));
        // Chromium undoes a session's download setting when that session goes.
        self.browser.devtools.send(BROWSER, self.browser.download_setting(None));
    }
}

fn is_internal(event: &TargetEvent) -> bool {
    let info = &event.target_info;
    let is_web_kind = matches!(
        info.r#type.as_str(),
        "" | "browser" | "tab" | "page" | "iframe" | "worker" | "shared_worker" | "service_worker"
    );
    !is_web_kind
        || ["chrome:", "chrome-extension:", "chrome-untrusted:", "devtools:", "file:"]
            .iter()
            .any(|scheme| info.url.starts_with(scheme))
}

fn detach(session: &str) -> DetachFromTargetParams {
    DetachFromTargetParams { session_id: Some(SessionId::new(session)) }
}
