//! Going to pages, and knowing when they are usable.

use std::time::{Duration, Instant};

use chaperone_policy::attribution::Input;
use chromiumoxide_cdp::cdp::{browser_protocol::page, js_protocol::runtime};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::{
    Browser, Error, LoggedRequest, Result,
    devtools::state::{Progress, State},
};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Location {
    pub url: String,
    pub title: String,
}

/// How long a document may take to be parsed before it is used as it is.
const PARSE_PATIENCE: Duration = Duration::from_secs(10);
/// How long a parsed page gets for its images and first data. Some never finish.
const LOAD_PATIENCE: Duration = Duration::from_secs(1);
const NETWORK_QUIET: Duration = Duration::from_millis(500);

impl Browser {
    pub async fn open(&self, url: &Url) -> Result<()> {
        let (tab, session) = self.begin_navigation(url.as_str())?;
        let navigated = self.devtools.call(&session, page::NavigateParams::new(url.as_str())).await?;
        match navigated.error_text {
            _ if navigated.is_download == Some(true) => self.await_downloads(true).await,
            Some(reason) => return Err(Error::NavigationFailed(explain(&reason))),
            None => {
                // The reply can come before the event that says the document has arrived.
                let loader = navigated.loader_id.map(|id| id.inner().clone());
                let has_arrived = |state: &State| {
                    state.frames.get(&tab).is_none_or(|it| {
                        loader.as_ref().is_none_or(|id| *id == it.loader) || !state.is_navigating(&tab)
                    })
                };
                self.until(|state| has_arrived(state).then_some(())).await?;
            }
        }
        self.await_usable(&tab).await
    }

    /// Goes back (-1) or forward (1).
    pub async fn go(&self, step: i64) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct History {
            current_index: i64,
            entries: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            id: i64,
            url: String,
        }
        let session = self.state.lock().active_tab()?.session.clone();
        let history: History = self.devtools.call_as(&session, page::GetNavigationHistoryParams::default()).await?;
        let entry = usize::try_from(history.current_index + step).ok().and_then(|index| history.entries.get(index));
        let entry = entry.ok_or_else(|| {
            Error::NotFound(format!("there is no {} page", if step < 0 { "earlier" } else { "later" }))
        })?;
        self.navigate_with(page::NavigateToHistoryEntryParams::new(entry.id), &entry.url).await
    }

    pub async fn reload(&self) -> Result<()> {
        self.navigate_with(page::ReloadParams::default(), &self.url_of(&self.active_tab()?)).await
    }

    /// Reloads any tab, without waiting.
    pub fn restart_tab(&self, tab: &str) {
        if let Some(tab) = self.state.lock().tab(tab) {
            self.devtools.send(&tab.session, page::ReloadParams::default());
        }
    }

    pub async fn location(&self) -> Result<Location> {
        let tab = self.active_tab()?;
        self.location_of(&tab).await
    }

    pub async fn location_of(&self, tab: &str) -> Result<Location> {
        let location: Location = self.ask(tab, "location", Value::Null).await?;
        // An error page has an address of its own.
        Ok(if location.url.starts_with("chrome-error:") {
            Location { url: self.url_of(tab), ..location }
        } else {
            location
        })
    }

    /// Answers without the page's help.
    pub fn url_of(&self, tab: &str) -> String {
        let url = self.state.lock().frames.get(tab).map(|frame| frame.url.clone());
        url.filter(|url| !url.is_empty()).unwrap_or_else(|| "about:blank".into())
    }

    /// The status code that the tab's document came with.
    pub fn status_of(&self, tab: &str) -> Option<u16> {
        let state = self.state.lock();
        state.request(state.frames.get(tab).map(|frame| frame.loader.as_str()))?.status
    }

    /// Waits for `domcontentloaded`, or for `load` if `fully`.
    pub async fn await_load(&self, fully: bool) -> Result<()> {
        let wanted = if fully { Progress::Loaded } else { Progress::Parsed };
        self.until(|state| state.has_reached(&state.active, wanted).then_some(())).await
    }

    pub async fn await_network_idle(&self) -> Result<()> {
        let is_busy = |state: &State| {
            state.requests_of(&state.active).any(|request| !request.is_over && request.kind != "eventsource")
        };
        loop {
            self.until(|state| (state.has_reached(&state.active, Progress::Parsed) && !is_busy(state)).then_some(()))
                .await?;
            if !self.within(NETWORK_QUIET, is_busy).await {
                return Ok(());
            }
        }
    }

    /// Frees a tab from an endless script or a navigation that gets no answer, after a command ran out of time.
    pub async fn interrupt(&self) {
        let sessions: Vec<_> = {
            let state = self.state.lock();
            if let Some(tab) =
                state.tab(&state.active).filter(|tab| state.is_navigating(&tab.id) && !state.is_writing(&tab.id))
            {
                self.devtools.send(&tab.session, page::StopLoadingParams::default());
            }
            state
                .sessions
                .iter()
                .filter(|(_, tab)| tab.as_ref() == Some(&state.active))
                .map(|(session, _)| session.clone())
                .collect()
        };
        let free = async |session: &String| {
            let answer = self.devtools.call(session, runtime::GetIsolateIdParams::default());
            if tokio::time::timeout(Duration::from_millis(200), answer).await.is_err() {
                self.devtools.send(session, runtime::TerminateExecutionParams::default());
            }
        };
        futures_util::future::join_all(sessions.iter().map(free)).await;
    }

    /// Waits until a frame's document is parsed and has had a moment for its data, through any redirects by script.
    pub(crate) async fn await_usable(&self, frame: &str) -> Result<()> {
        for _ in 0..10 {
            self.until(|state| (!state.is_navigating(frame)).then_some(())).await?;
            let since = self.state.lock().tab(frame).and_then(|tab| tab.committed_at).unwrap_or_else(Instant::now);
            let is_loaded =
                |state: &State| state.has_reached(frame, Progress::Loaded) && !state.is_fetching(frame, since);
            if self
                .within(PARSE_PATIENCE, |state| {
                    state.is_navigating(frame) || state.has_reached(frame, Progress::Parsed)
                })
                .await
            {
                self.within(LOAD_PATIENCE, |state| state.is_navigating(frame) || is_loaded(state)).await;
            }
            if !self.state.lock().is_navigating(frame) {
                break;
            }
        }
        Ok(())
    }

    async fn navigate_with(&self, command: impl chromiumoxide_types::Command, url: &str) -> Result<()> {
        let (tab, session) = self.begin_navigation(url)?;
        let before = self.state.lock().frames.get(&tab).map(|frame| (frame.loader.clone(), frame.url.clone()));
        self.devtools.call(&session, command).await?;
        let has_begun = |state: &State| {
            state.is_navigating(&tab) || state.frames.get(&tab).map(|it| (it.loader.clone(), it.url.clone())) != before
        };
        self.within(LOAD_PATIENCE, has_begun).await;
        self.await_usable(&tab).await
    }

    fn begin_navigation(&self, url: &str) -> Result<(String, String)> {
        let mut state = self.state.lock();
        let (id, session) = state.active_tab().map(|tab| (tab.id.clone(), tab.session.clone()))?;
        // Chromium drops a navigation that repeats the one under way, even if that one is held or has just been refused.
        // Stopping also ends the page's own requests, so it is done only then.
        let is_same = |awaited: &LoggedRequest| url.split('#').next() == Some(&awaited.url);
        if state.is_navigating(&id) && state.awaited_document(&id).is_some_and(is_same) {
            self.devtools.send(&session, page::StopLoadingParams::default());
        }
        state.record_input(&id, Input::Navigation);
        Ok((id, session))
    }
}

impl State {
    pub(crate) fn has_reached(&self, frame: &str, progress: Progress) -> bool {
        !self.is_navigating(frame) && self.frames.get(frame).is_none_or(|frame| frame.progress >= progress)
    }

    /// Whether a request that brings a page its content, begun since `since`, is still under way.
    pub(crate) fn is_fetching(&self, tab: &str, since: Instant) -> bool {
        let brings_content =
            |kind: &str| matches!(kind, "fetch" | "xhr" | "script" | "document" | "ping" | "cspviolationreport");
        self.requests_of(tab).take_while(|it| it.started >= since).any(|it| !it.is_over && brings_content(&it.kind))
    }

    /// Stopping a write that has left would only hide its answer.
    fn is_writing(&self, tab: &str) -> bool {
        self.requests_of(tab).any(|request| request.kind == "document" && request.method != "GET" && !request.is_over)
    }

    /// Newest first, with those of workers that belong to no tab.
    fn requests_of(&self, tab: &str) -> impl Iterator<Item = &LoggedRequest> {
        self.requests.iter().rev().filter(move |request| request.tab.as_deref().is_none_or(|id| id == tab))
    }
}

fn explain(reason: &str) -> String {
    match reason {
        "net::ERR_CERT_AUTHORITY_INVALID" => {
            format!(
                "{reason}; if the site uses a private authority, the owner can add it to `browser.trusted_authorities`"
            )
        }
        _ => reason.to_owned(),
    }
}
