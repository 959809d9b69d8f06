//! Waits for what an action caused, and no longer.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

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

/// A long poll never ends.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(20);
const POPUP_PATIENCE: Duration = Duration::from_secs(5);
const MOST_ROUNDS: usize = 6;

impl Browser {
    /// Waits for `frames` frames, and for the navigation, requests, tab or download that began after `since`.
    pub async fn settle(&self, tab: &str, since: Instant, mut frames: usize) -> Result<()> {
        let started = Instant::now();
        let has_left =
            |state: &State| state.is_navigating(tab) || state.tab(tab).is_none_or(|tab| tab.committed_at > Some(since));
        for round in 0..MOST_ROUNDS {
            let is_changing = tokio::select! {
                biased;
                _ = self.until(|state| has_left(state).then_some(())) => break,
                is_changing = self.ask(tab, if frames > 0 || round > 0 { "drawn" } else { "lookForSecrets" }, Value::Null) => is_changing.unwrap_or(false),
            };
            let is_fetching = self.state.lock().is_fetching(tab, since);
            let has_fetched = is_fetching
                && self
                    .within(REQUEST_PATIENCE.saturating_sub(started.elapsed()), |state| {
                        has_left(state) || !state.is_fetching(tab, since)
                    })
                    .await;
            frames = frames.saturating_sub(1);
            if frames == 0 && !is_changing && !has_fetched {
                break;
            }
        }
        if has_left(&self.state.lock()) {
            self.await_usable(tab).await?;
        }
        self.await_popups(since).await;
        let is_expected = self.state.lock().has_attachment(since);
        self.await_downloads(is_expected).await;
        Ok(())
    }

    /// What has changed in a frame since an action began there.
    pub async fn changes(&self, frame: &str, since: Instant) -> Result<Changes> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Report {
            items: Vec<Item>,
            removed: usize,
            invalid: Option<String>,
            has_reacted: bool,
            is_downloading: bool,
        }
        let Report { items, removed, invalid, has_reacted, is_downloading } =
            self.ask_naming(frame, "reportChanges", Value::Null).await?;
        self.await_downloads(is_downloading).await;
        let has_reacted = has_reacted || self.state.lock().requests.back().is_some_and(|last| last.started >= since);
        Ok(Changes { lines: print_changes(items, &self.redactor()), removed, invalid, has_reacted })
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
