//! Matches DevTools replies to their commands, over any transport.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use chromiumoxide_types::Command;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use crate::{Error, Result};

/// A transport: whole messages out and in.
pub(crate) struct Link {
    pub outgoing: mpsc::UnboundedSender<String>,
    pub incoming: BoxStream<'static, String>,
}

pub(crate) struct Connection {
    outgoing: mpsc::UnboundedSender<String>,
    calls: Mutex<Calls>,
    /// In a shared browser, the one context that is ours.
    context: OnceLock<String>,
}

#[derive(Default)]
struct Calls {
    count: i64,
    waiting: HashMap<i64, Waiting>,
    is_closed: bool,
}

struct Waiting {
    session: String,
    reply: oneshot::Sender<Result<Box<RawValue>>>,
}

/// The session of commands to the browser as a whole.
pub(crate) const BROWSER: &str = "";

/// Guests number their commands below this. Chromium leaves the session out of some errors, so only the id tells whose they are.
pub(crate) const FIRST_OWN_ID: i64 = 1 << 30;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<i64>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Failure>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    session_id: Option<&'a str>,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

impl Connection {
    pub fn new(outgoing: mpsc::UnboundedSender<String>) -> Self {
        Self { outgoing, calls: Mutex::default(), context: OnceLock::new() }
    }

    /// From now on, commands that would address the default context address this one.
    pub fn confine_to(&self, context: String) {
        let _ = self.context.set(context);
    }

    pub fn context(&self) -> Option<&String> {
        self.context.get()
    }

    /// Sends a command at once, so that several can be on their way before the first is awaited.
    pub fn call<C: Command>(&self, session: &str, command: C) -> impl Future<Output = Result<C::Response>> + use<C> {
        self.call_as(session, command)
    }

    /// As [`Self::call`], reading the reply into a struct that tolerates what newer versions of Chromium add.
    pub fn call_as<T: DeserializeOwned, C: Command>(
        &self,
        session: &str,
        command: C,
    ) -> impl Future<Output = Result<T>> + use<T, C> {
        let (reply, result) = oneshot::channel();
        self.write(session, &command, Some(reply));
        async { parse(result.await.map_err(|_| Error::BrowserGone)??.get()) }
    }

    /// Sends a command whose reply does not matter.
    pub fn send(&self, session: &str, command: impl Command) {
        self.write(session, &command, None);
    }

    pub fn send_for_guest(&self, message: String) {
        if !self.calls.lock().is_closed {
            let _ = self.outgoing.send(message);
        }
    }

    /// Takes one message, unless `divert` does. A reply goes to its caller; an event goes to `on_event` as session,
    /// method and parameters.
    pub fn receive(
        &self,
        message: &str,
        divert: impl FnOnce(&str, Option<(&str, &str)>) -> bool,
        on_event: impl FnOnce(&str, &str, &str),
    ) {
        let Ok(incoming) = serde_json::from_str::<Incoming>(message) else { return };
        let (session, event) =
            (incoming.session_id.unwrap_or(BROWSER), incoming.method.zip(incoming.params.map(RawValue::get)));
        if divert(session, event) {
            return;
        }
        if let Some((method, params)) = event {
            on_event(session, method, params);
        } else if let Some(waiting) = incoming.id.and_then(|id| self.calls.lock().waiting.remove(&id)) {
            let failure = || classify(incoming.error.map(|failure| failure.message).unwrap_or_default());
            let _ = waiting.reply.send(incoming.result.map(RawValue::to_owned).ok_or_else(failure));
        }
    }

    /// Fails the calls to a session that will never answer.
    pub fn abandon(&self, session: &str, error: &Error) {
        for (_, waiting) in self.calls.lock().waiting.extract_if(|_, waiting| waiting.session == session) {
            let _ = waiting.reply.send(Err(error.clone()));
        }
    }

    pub fn close(&self) {
        *self.calls.lock() = Calls { is_closed: true, ..Calls::default() };
    }

    fn write<C: Command>(&self, session: &str, params: &C, reply: Option<oneshot::Sender<Result<Box<RawValue>>>>) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Outgoing<'a, C> {
            id: i64,
            method: &'a str,
            params: Scoped<'a, C>,
            #[serde(skip_serializing_if = "str::is_empty")]
            session_id: &'a str,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Scoped<'a, C> {
            #[serde(flatten)]
            params: &'a C,
            #[serde(skip_serializing_if = "Option::is_none")]
            browser_context_id: Option<&'a String>,
        }
        let method = params.identifier();
        let takes_context = session == BROWSER && (method == "Target.createTarget" || method.starts_with("Storage."));
        let params = Scoped { params, browser_context_id: self.context().filter(|_| takes_context) };
        let mut calls = self.calls.lock();
        calls.count += 1;
        let id = FIRST_OWN_ID + calls.count;
        let message = serde_json::to_string(&Outgoing { id, method: &method, params, session_id: session });
        if !calls.is_closed && message.is_ok_and(|message| self.outgoing.send(message).is_ok()) {
            calls.waiting.extend(reply.map(|reply| (id, Waiting { session: session.to_owned(), reply })));
        }
    }
}

/// Reads JSON from the browser, where a string may hold half of a surrogate pair.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(json)))
        .map_err(|error| Error::Protocol(format!("its reply was not understood ({:?})", error.classify())))
}

fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)").expect("valid"));
    ESCAPE.replace_all(json, |escape: &Captures| {
        escape.get(1).map_or(escape.get_match().as_str(), |_| r"\ufffd").to_owned()
    })
}

fn classify(message: String) -> Error {
    let page_went = ["context", "Context", "navigated or closed", "Session with given id", "active page"];
    if page_went.iter().any(|sign| message.contains(sign)) {
        Error::PageChanged
    } else if message.contains("crashed") {
        Error::TabCrashed
    } else {
        Error::Protocol(message)
    }
}
