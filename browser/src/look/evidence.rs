//! What the gateway reads from a page for the owner.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::ink::Ink;
use crate::{Area, Browser, Element, Picture, Result, devtools::state::State, page::FRAME_PATIENCE};

/// Not yet redacted.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub url: String,
    pub title: String,
    pub text: String,
    pub fields: Vec<FormField>,
    /// The page came from `back` or `forward`, so it may be older than it looks.
    pub is_from_history: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct FormField {
    pub name: String,
    pub label: String,
    pub value: String,
    pub kind: FieldKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Shown,
    Hidden,
    Secret,
    File,
}

/// What a page says of itself as it begins a navigation. While that is held, the page answers nothing.
#[derive(Debug, Deserialize)]
pub(crate) struct Departure {
    evidence: Evidence,
    pub(super) ink: Ink,
    #[serde(skip, default = "Instant::now")]
    at: Instant,
}

/// A page's last word can arrive just after its request.
const DEPARTURE_PATIENCE: Duration = Duration::from_millis(250);

impl State {
    /// The page's word on the navigation that is under way. One left from an earlier attempt describes an older page.
    pub(super) fn departure(&self, frame: &str) -> Option<Arc<Departure>> {
        let current = self.requests.iter().rev().find(|it| it.frame == frame && it.kind == "document")?;
        let is_current = |it: &Arc<Departure>| self.is_navigating(frame) && it.at + FRAME_PATIENCE > current.started;
        self.frames.get(frame)?.departure.clone().filter(is_current)
    }
}

impl Browser {
    /// The page around a control, and its form.
    pub async fn evidence(&self, element: &Element) -> Result<Evidence> {
        let evidence = self.ask_about(element, "evidence", json!({})).await?;
        Ok(self.with_outer_page(&element.frame, evidence).await)
    }

    /// The page from which a paused request came, as far as it can still be read.
    pub async fn evidence_of_frame(&self, frame: &str) -> Evidence {
        if self.state.lock().is_navigating(frame) {
            self.within(DEPARTURE_PATIENCE, |state| state.departure(frame).is_some()).await;
        }
        let (departure, is_stuck) = {
            let state = self.state.lock();
            let known = state.frames.get(frame);
            (state.departure(frame), known.is_none_or(|it| state.is_navigating(&it.tab)))
        };
        let evidence = match departure {
            Some(departure) => Some(departure.evidence.clone()),
            None if is_stuck => None,
            None => timeout(FRAME_PATIENCE, self.ask(frame, "evidence", json!({ "ref": null })))
                .await
                .ok()
                .and_then(Result::ok),
        };
        self.with_outer_page(
            frame,
            evidence.unwrap_or_else(|| Evidence { url: self.url_of(frame), ..Evidence::default() }),
        )
        .await
    }

    /// A picture for the owner. None where it cannot be shown to be free of secrets.
    pub async fn evidence_screenshot(&self, tab: &str) -> Option<Picture> {
        let is_held = self.state.lock().is_navigating(tab);
        let picture = async {
            if is_held {
                self.departure_screenshot(tab).await
            } else {
                self.screenshot(tab, &Area::Viewport, false).await.ok()
            }
        };
        timeout(FRAME_PATIENCE * 2, picture).await.ok().flatten()
    }

    /// The tab in which a pop-up's first request was set off, or else the tab itself.
    pub fn source_tab(&self, tab: &str) -> String {
        let state = self.state.lock();
        state
            .tab(tab)
            .filter(|tab| tab.committed_at.is_none())
            .and_then(|tab| tab.opener.clone())
            .unwrap_or_else(|| tab.to_owned())
    }

    /// A payment frame has the button, and the page around it has the total.
    async fn with_outer_page(&self, frame: &str, mut evidence: Evidence) -> Evidence {
        let tab = {
            let state = self.state.lock();
            state.frames.get(frame).map(|it| it.tab.clone()).filter(|tab| tab != frame && !state.is_navigating(tab))
        };
        if let Some(tab) = tab
            && let Ok(Ok(outer)) =
                timeout(FRAME_PATIENCE, self.ask::<Evidence>(&tab, "evidence", json!({ "ref": null }))).await
        {
            evidence.text.extend(["\n", &outer.text]);
            evidence =
                Evidence { url: outer.url, title: outer.title, is_from_history: outer.is_from_history, ..evidence };
        }
        evidence
    }
}
