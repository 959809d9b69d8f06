//! What pages have sent on their WebSockets. A tunnel is opaque, so the words come from the pages' own reports.

use std::time::{Duration, Instant};

use chaperone_policy::{Host, Kind, Request, attribution::Cause};
use chromiumoxide_cdp::cdp::js_protocol::runtime::GetIsolateIdParams;
use futures_util::future::join_all;
use url::Url;

use crate::{Browser, TabId, devtools::state::OpenSocket};

/// What lies behind the bytes that wait at the valve of a host's socket.
pub struct SocketTraffic {
    pub cause: Cause,
    /// The host's sockets, as requests without a body.
    pub sockets: Vec<Request>,
    pub messages: Vec<Request>,
    /// Whether every message is surely listed. Then bytes with no message are a handshake, a pong or a goodbye.
    pub is_complete: bool,
    pub tab: Option<TabId>,
}

const REPORT_TIME: Duration = Duration::from_secs(1);

impl Browser {
    pub fn has_open_socket(&self) -> bool {
        let state = self.state.lock();
        let is_here = |socket: &OpenSocket| state.tab_of_session(&socket.session).is_none_or(|tab| tab == state.active);
        state.sockets.values().any(|socket| socket.closed_at.is_none() && is_here(socket))
    }

    pub async fn socket_traffic(&self, host: &Host) -> SocketTraffic {
        let as_request =
            |url: &str| Request::new("WS", Url::parse(url).ok()?, Kind::Script).filter(|it| it.host == *host);
        let cause = self.state.lock().history.cause_on_page(Instant::now());
        // A busy page may not yet have reported even the socket.
        self.within(REPORT_TIME, |state| state.sockets.values().any(|socket| as_request(&socket.url).is_some())).await;
        let known = |socket: &OpenSocket| Some((as_request(&socket.url)?, socket.session.clone()));
        let (sockets, sessions): (Vec<_>, Vec<_>) = self.state.lock().sockets.values().filter_map(known).unzip();
        let is_complete = !sessions.is_empty()
            && join_all(sessions.iter().map(|it| self.drain_reports(it))).await.iter().all(|done| *done);

        let mut state = self.state.lock();
        let mut messages = Vec::new();
        state.socket_messages.retain(|(url, text)| {
            as_request(url).map(|request| messages.push(request.with_body(text.as_bytes(), |_| None))).is_none()
        });
        let tabs: Vec<_> = sessions.iter().map(|session| state.tab_of_session(session)).collect();
        let is_touched = state
            .tabs
            .iter()
            .any(|tab| tab.is_touched && tabs.iter().any(|it| it.as_ref().is_none_or(|id| *id == tab.id)));
        let cause = if is_touched || tabs.is_empty() { cause } else { Cause::Untouched };
        let tab = tabs.into_iter().flatten().max_by_key(|tab| *tab == state.active);
        SocketTraffic { cause, sockets, messages, is_complete, tab }
    }

    /// Events come in order, so a reply proves that the earlier ones are in. So does a navigation or a dialog.
    async fn drain_reports(&self, session: &str) -> bool {
        let reply = self.devtools.call(session, GetIsolateIdParams::default());
        let has_stopped = self.within(REPORT_TIME, |state| {
            let tab = state.tabs.iter().find(|tab| tab.session == session);
            tab.is_some_and(|tab| tab.dialog.is_some() || state.is_navigating(&tab.id))
        });
        tokio::select! {
            _ = reply => true,
            has_stopped = has_stopped => has_stopped,
        }
    }
}
