//! Every request is paused here, and stays paused until it is told otherwise.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use chaperone_policy::{
    Kind, Request,
    attribution::{Cause, LATE},
};
use chromiumoxide_cdp::cdp::browser_protocol::{fetch, network::ErrorReason, page};
use chromiumoxide_types::Command;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::mpsc;

use crate::{
    Browser, Errand, Error, Result, TabId,
    devtools::{
        connection::BROWSER,
        events::{AuthRequired, RequestInfo, RequestPaused},
        state::State,
    },
    remote::PROBES,
};

pub type Requests = mpsc::UnboundedReceiver<PausedRequest>;

/// A request that has not left the browser. Dropping it aborts it.
pub struct PausedRequest {
    pub request: Request,
    pub tab: Option<TabId>,
    pub frame: String,
    pub is_redirect: bool,
    cause: Cause,
    /// The cause if the request turns out to come from the page that the tab has just left.
    cause_if_leaving: Option<Cause>,
    network_id: Option<String>,
    ticket: Ticket,
    /// From a remote browser, which cannot send it: the request as it is to be made.
    original: Option<RequestInfo>,
}

pub(crate) struct Ticket {
    session: String,
    id: Option<String>,
    browser: Weak<Browser>,
}

pub const PROXY_USER: &str = "browser";

/// How long a page may take to say that a paused request is its own.
const CLAIM_TIME: Duration = Duration::from_millis(300);

impl PausedRequest {
    pub fn release(mut self) {
        let Some(original) = &self.original else { return self.ticket.answer(fetch::ContinueRequestParams::new) };
        if let Some(remote) = self.ticket.browser.upgrade().as_deref().and_then(Browser::remote) {
            let _ = remote.errands.send(Errand::new(self.ticket, original));
        }
    }

    /// Resolves to the site's status code, or to `None` if no answer was seen, as when the page has gone.
    pub fn answered(&self) -> impl Future<Output = Option<u16>> + use<> {
        let (browser, id) = (self.ticket.browser.upgrade(), self.network_id.clone());
        async move {
            let status = |state: &State| match state.request(id.as_deref()) {
                Some(logged) => (logged.status.is_some() || logged.is_over).then_some(logged.status),
                None => Some(None),
            };
            let browser = browser?;
            browser.within(CLAIM_TIME, |state| state.request(id.as_deref()).is_some()).await;
            browser.until(status).await.ok()?
        }
    }

    /// Answers in the site's place; nothing is sent.
    pub fn fulfil(mut self, content_type: &str, body: &str) {
        let headers = [("Content-Type", content_type), ("Access-Control-Allow-Origin", "*")];
        self.ticket.answer(|id| fetch::FulfillRequestParams {
            response_headers: Some(headers.map(|(name, value)| fetch::HeaderEntry::new(name, value)).into()),
            body: Some(STANDARD.encode(body).into()),
            ..fetch::FulfillRequestParams::new(id, 200)
        });
    }

    /// The cause, where it is known at once.
    pub fn certain_cause(&self) -> Option<Cause> {
        self.cause_if_leaving.is_none().then(|| self.cause.clone())
    }

    /// The cause for certain. Just after a navigation, only the new page's own word makes a request the new page's.
    pub async fn cause(&self) -> Cause {
        let (Some(if_leaving), Some(browser)) = (&self.cause_if_leaving, self.ticket.browser.upgrade()) else {
            return self.cause.clone();
        };
        let is_from_new_page = browser.until(|state| {
            let logged = state.request(self.network_id.as_deref())?;
            // A shared or service worker outlives the page, and may be doing what it was told there.
            if logged.tab.is_none() {
                return Some(!state.history.awaits_effect(Instant::now()));
            }
            // A page's own worker has no loader.
            Some(
                logged.loader.is_empty()
                    || state.frames.get(&logged.frame).is_some_and(|frame| frame.loader == logged.loader),
            )
        });
        match tokio::time::timeout(CLAIM_TIME, is_from_new_page).await {
            Ok(Ok(true)) => self.cause.clone(),
            _ => if_leaving.clone(),
        }
    }

    /// Resolves if the page gives the request up. Beacons outlive their page, so for them it never does.
    pub fn abandoned(&self) -> impl Future<Output = ()> + use<> {
        let (browser, id) = (self.ticket.browser.upgrade(), self.network_id.clone());
        async move {
            let Some(browser) = browser else { return };
            let is_given_up = |state: &State| {
                let logged = state.request(id.as_deref())?;
                let is_tab_gone = logged.tab.as_ref().is_some_and(|tab| state.tab(tab).is_none());
                let dies_with_page =
                    matches!(logged.kind.as_str(), "document" | "xhr") && (logged.is_over || is_tab_gone);
                (dies_with_page || (logged.failure.is_some() && logged.kind != "ping")).then_some(())
            };
            let _ = browser.until(is_given_up).await;
        }
    }
}

impl Ticket {
    pub(crate) fn answer<C: Command>(&mut self, command: impl FnOnce(String) -> C) {
        if let (Some(id), Some(browser)) = (self.id.take(), self.browser.upgrade()) {
            browser.devtools.send(&self.session, command(id));
        }
    }
}

impl Drop for Ticket {
    /// `Aborted` leaves the page and its form as they are, where other reasons show an error page.
    fn drop(&mut self) {
        self.answer(|id| fetch::FailRequestParams::new(id, ErrorReason::Aborted));
    }
}

impl Browser {
    /// Gives the browser its proxy's password, on both listeners, by asking each for `hello_host`. Sockets and workers
    /// cannot be asked for a password, but use one that is known.
    pub async fn present_proxy_password(&self, password: SecretString, hello_host: &str) -> Result<()> {
        self.proxy_password.set(password).map_err(|_| Error::Protocol("its proxy is already set".into()))?;
        self.with_hidden_tab(async |session, _| {
            for scheme in ["http", "https"] {
                self.devtools.call(session, page::NavigateParams::new(format!("{scheme}://{hello_host}/"))).await?;
            }
            Ok(())
        })
        .await
    }

    pub(crate) fn on_auth_required(&self, event: AuthRequired) {
        use fetch::{AuthChallengeResponse, AuthChallengeResponseResponse::*};
        let response = match self.proxy_password.get().filter(|_| event.auth_challenge.source == "Proxy") {
            Some(password) => AuthChallengeResponse {
                response: ProvideCredentials,
                username: Some(PROXY_USER.into()),
                password: Some(password.expose_secret().into()),
            },
            None => AuthChallengeResponse::new(CancelAuth),
        };
        self.devtools.send(BROWSER, fetch::ContinueWithAuthParams::new(event.request_id, response));
    }

    pub(crate) fn on_request_paused(self: &Arc<Self>, state: &State, session: &str, event: RequestPaused) {
        let ticket =
            Ticket { session: session.into(), id: Some(event.request_id.clone()), browser: Arc::downgrade(self) };
        let tab = state.frames.get(&event.frame_id).and_then(|frame| state.tab(&frame.tab));
        let kind = match event.resource_type.as_str() {
            "Document" if tab.is_some_and(|tab| tab.id == event.frame_id) => Kind::Page,
            "Document" => Kind::Frame,
            "Image" | "Stylesheet" | "Font" | "Media" | "Script" => Kind::Asset,
            _ => Kind::Script,
        };
        // What is not a web URL, such as `file:`, is aborted with its ticket.
        let Some(request) = read_request(&event, kind) else { return };
        if kind != Kind::Asset {
            self.redactor.write().learn_from(&request);
        }
        let candidates = || state.tabs.iter().filter(|candidate| tab.is_none_or(|tab| tab.id == candidate.id));
        let touched = || state.history.cause(Instant::now());
        let has_just_left =
            candidates().any(|it| it.follows_touched && it.committed_at.is_some_and(|at| at.elapsed() < LATE));
        let is_touched = candidates().any(|candidate| candidate.is_touched);
        let paused = PausedRequest {
            cause: if is_touched { touched() } else { Cause::Untouched },
            cause_if_leaving: (!is_touched && has_just_left && kind == Kind::Script && request.is_write())
                .then(touched),
            tab: tab.map(|tab| tab.id.clone()),
            is_redirect: event.redirected_request_id.is_some(),
            frame: event.frame_id,
            network_id: event.network_id,
            original: self.is_remote().then_some(event.request),
            request,
            ticket,
        };
        match tab {
            Some(tab) if tab.is_hidden => self.answer_hidden_tab(paused),
            // With nobody listening it is dropped, and so aborted.
            _ => drop(self.paused.send(paused)),
        }
    }

    /// A hidden tab only says hello to the proxy, or stands on an origin to reach its storage.
    fn answer_hidden_tab(&self, mut paused: PausedRequest) {
        let is_probe = self.is_remote() && PROBES.contains(&paused.request.url.as_str());
        if is_probe || paused.request.host.name().is_some_and(|name| name.ends_with(".invalid")) {
            paused.ticket.answer(fetch::ContinueRequestParams::new);
        } else if paused.request.kind == Kind::Page {
            paused.fulfil("text/html", "");
        }
    }
}

fn read_request(event: &RequestPaused, kind: Kind) -> Option<Request> {
    let info = &event.request;
    let body: Vec<u8> =
        info.post_data_entries.iter().flat_map(|entry| STANDARD.decode(&entry.bytes).unwrap_or_default()).collect();
    let header = |wanted: &str| {
        info.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.as_str())
    };
    let request = Request::new(&info.method, info.url.parse().ok()?, kind)?;
    Some(if info.method == "GET" { request } else { request.with_body(&body, header) })
}
