//! Waits for what an action caused, and no longer.

use std::time::{Duration, Instant};

use chaperone_policy::gate::Reading;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Browser, Happening, Result,
    devtools::state::{ASKING_TIME, Progress, State, Tab},
    look::{Item, print_changes},
};

/// What an action changed on a page that stayed.
#[derive(Debug, Default)]
pub struct Changes {
    /// What appeared, as snapshot lines.
    pub lines: Vec<String>,
    pub removed: usize,
    /// The field for which the browser refused to submit a form, and why.
    pub invalid: Option<String>,
    /// Whether the page changed or asked its server for anything at all.
    pub has_reacted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    items: Vec<Item>,
    removed: usize,
    invalid: Option<String>,
    has_reacted: bool,
    is_downloading: bool,
}

/// A long poll never ends.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(20);
const POPUP_PATIENCE: Duration = Duration::from_secs(5);
const MOST_ROUNDS: usize = 6;

impl Browser {
    /// Waits for `frames` frames, and for the navigation, requests, tab or download that began after `since`.
    pub async fn settle(&self, tab: &str, since: Instant, frames: usize) -> Result<()> {
        let started = Instant::now();
        let has_left = |state: &State| state.has_left(tab, since);
        for round in 0..MOST_ROUNDS {
            let frames = if round == 0 { frames } else { 1 };
            let method = if frames > 0 { "drawn" } else { "lookForSecrets" };
            let asking = self.ask(tab, method, json!({ "frames": frames }));
            let Some(answer) = self.unless_left(tab, since, asking).await else { break };
            let is_changing = answer.unwrap_or(false);
            let is_fetching = self.state.lock().is_fetching(tab, since);
            let has_fetched = is_fetching
                && self
                    .within(REQUEST_PATIENCE.saturating_sub(started.elapsed()), |state| {
                        has_left(state) || !state.is_fetching(tab, since)
                    })
                    .await;
            if !is_changing && !has_fetched {
                break;
            }
        }
        if has_left(&self.state.lock()) {
            self.await_departure(tab, since).await?;
        }
        self.await_popups(since).await;
        let is_expected = self.state.lock().has_attachment(since);
        self.await_downloads(is_expected).await;
        Ok(())
    }

    /// What an input has changed, if the page has plainly finished with it. Otherwise it must be left to [`Self::settle`].
    pub async fn changes_at_rest(&self, tab: &str, since: Instant) -> Option<Changes> {
        let is_activation = {
            let state = self.state.lock();
            let activated = state.history.activated_since(since);
            // What is final gets its time, and so does a page that may have passed the work on.
            let has_helpers = state.sessions.values().any(Option::is_none)
                || state.sessions.values().filter(|it| it.as_deref() == Some(tab)).count() > 1
                || state.frames.values().filter(|frame| frame.tab == tab).count() > 1
                || state.sockets.values().any(|socket| socket.closed_at.is_none());
            if activated.is_some_and(|control| has_helpers || control.reading() == Reading::Final) {
                return None;
            }
            activated.is_some()
        };
        let report: Option<Report> = tokio::select! {
            biased;
            _ = self.until(|state| state.has_stirred(tab, since).then_some(())) => return None,
            report = self.ask_naming(tab, "changesAtRest", json!({ "needsReaction": is_activation })) => report.ok()?,
        };
        let report = report.filter(|_| !self.state.lock().has_stirred(tab, since))?;
        self.tell(tab, "forgetChanges");
        Some(self.print(report, since))
    }

    /// Lets a frame run what an input has put off for a moment. A navigation ends the wait.
    pub async fn let_react(&self, frame: &str, since: Instant) {
        let tab = self.active_tab().unwrap_or_default();
        self.unless_left(&tab, since, self.ask::<bool>(frame, "drawn", json!({ "frames": 2 }))).await;
    }

    /// What has changed in a frame since an action began there.
    pub async fn changes(&self, frame: &str, since: Instant) -> Result<Changes> {
        let report: Report = self.ask_naming(frame, "reportChanges", Value::Null).await?;
        self.await_downloads(report.is_downloading).await;
        Ok(self.print(report, since))
    }

    fn print(&self, Report { items, removed, invalid, has_reacted, .. }: Report, since: Instant) -> Changes {
        let has_reacted = has_reacted || self.state.lock().has_requested(since);
        Changes { lines: print_changes(items, &self.redactor()), removed, invalid, has_reacted }
    }

    /// Their names.
    pub fn downloads_under_way(&self) -> Vec<String> {
        self.state.lock().downloads.values().cloned().collect()
    }

    /// The browser announces a download a moment after the page or the server has asked for it, hence `is_expected`.
    pub(crate) async fn await_downloads(&self, is_expected: bool) {
        let is_download =
            |it: &Happening| matches!(it, Happening::Downloaded { .. } | Happening::DownloadFailed { .. });
        let has_begun = |state: &State| !state.downloads.is_empty() || state.happenings.iter().any(is_download);
        if is_expected {
            self.within(REQUEST_PATIENCE, has_begun).await;
        }
        self.within(DOWNLOAD_PATIENCE, |state| state.downloads.is_empty()).await;
    }

    /// A page that has asked to leave and has not may have thought better of it, or be too busy. Its answer tells which.
    async fn await_departure(&self, tab: &str, since: Instant) -> Result<()> {
        self.await_usable(tab).await?;
        self.unless_left(tab, since, self.ask::<bool>(tab, "drawn", Value::Null)).await;
        if self.state.lock().is_navigating(tab) { self.await_usable(tab).await } else { Ok(()) }
    }

    /// A page that is on its way out may never answer.
    async fn unless_left<T>(&self, tab: &str, since: Instant, asking: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.until(|state| state.has_left(tab, since).then_some(())) => None,
            answer = asking => Some(answer),
        }
    }

    async fn await_popups(&self, since: Instant) {
        let is_pending = |state: &State| {
            let is_opening = |tab: &Tab| match tab.committed_at {
                None => state.is_navigating(&tab.id) || tab.opened_at.elapsed() < ASKING_TIME,
                Some(_) => !state.has_reached(&tab.id, Progress::Parsed) && tab.dialog.is_none(),
            };
            state.window_asked.is_some_and(|at| at.elapsed() < ASKING_TIME)
                || state.visible_tabs().any(|tab| tab.opened_at > since && is_opening(tab))
        };
        self.within(POPUP_PATIENCE, |state| !is_pending(state)).await;
    }
}

impl State {
    fn has_left(&self, tab: &str, since: Instant) -> bool {
        self.is_navigating(tab) || self.tab(tab).is_none_or(|tab| tab.committed_at > Some(since))
    }

    fn has_requested(&self, since: Instant) -> bool {
        self.requests.back().is_some_and(|last| last.started >= since)
    }

    /// Whether anything has begun that reaches beyond the page.
    fn has_stirred(&self, tab: &str, since: Instant) -> bool {
        self.has_left(tab, since)
            || self.has_requested(since)
            || self.window_asked > Some(since)
            || self.tabs.iter().any(|tab| tab.opened_at > since)
            || !self.downloads.is_empty()
    }

    /// Whether a navigation since `since` was answered, and yet brought its frame no document.
    fn has_attachment(&self, since: Instant) -> bool {
        self.requests.iter().rev().take_while(|it| it.started >= since).any(|request| {
            let frame = self.frames.get(&request.frame);
            let is_shown = frame.is_some_and(|it| it.loader == request.loader) || self.is_navigating(&request.frame);
            let was_read = request.is_over && request.failure.is_none();
            request.kind == "document" && request.status == Some(200) && !is_shown && !was_read
        })
    }
}
