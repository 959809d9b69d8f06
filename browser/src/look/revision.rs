//! Proof that a tab shows what it showed before, so that a large page need not be read twice.

use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::performance::{EnableParams, GetMetricsParams};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    geometry::Rect,
    ink::Ink,
    snapshot::{Outline, Question},
};
use crate::{Browser, Result};

/// Equal only if no frame, and nothing that is known to be secret, has changed in between.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Revision {
    frames: Vec<FrameRevision>,
    known_secrets: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct FrameRevision {
    world: String,
    document: Document,
    /// How often style and layout have been worked out. These see what no observer does, such as `:hover`.
    passes: Vec<f64>,
}

/// The page script's own word.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Document {
    pub elements: u64,
    pub disturbances: u64,
    marks: String,
}

/// What was last read from a page, each with the revision at which it was read and the question that it answers.
#[derive(Default)]
pub(crate) struct Readings {
    pub(super) covers: Reading<(), (Ink, Vec<Rect>)>,
    pub(super) outline: Reading<Question, Outline>,
    /// The search for closed roots, by frame.
    pub(super) roots: Reading<String, bool>,
}

pub(super) struct Reading<Q, A>(Mutex<Option<(Revision, Q, A)>>);

const CHILD_PATIENCE: Duration = Duration::from_millis(100);

impl Browser {
    /// None where the page is small, moving or slow to answer.
    pub(super) async fn revision(&self, tab: &str) -> Option<Revision> {
        let mut frames = self.child_frames_of_tab(tab);
        frames.sort();
        let main = self.frame_revision(tab, true).await?;
        let children = join_all(frames.iter().map(|frame| self.frame_revision(frame, false)));
        let children = tokio::time::timeout(CHILD_PATIENCE, children).await.ok()?;
        let frames = [Some(main)].into_iter().chain(children).collect::<Option<_>>()?;
        Some(Revision { frames, known_secrets: self.redactor().known_count() })
    }

    async fn frame_revision(&self, frame: &str, is_main: bool) -> Option<FrameRevision> {
        let world = self.world(frame).await.ok()?;
        // Chromium counts only once this is on.
        self.devtools.send(&world.session, EnableParams::default());
        let document: Option<Document> = self.ask(frame, "revision", json!({ "isMain": is_main })).await.ok()?;
        let document = document?;
        // Sent any earlier, this would overtake the others.
        let metrics = self.devtools.call(&world.session, GetMetricsParams::default()).await.ok()?.metrics;
        let passes: Vec<f64> = metrics
            .into_iter()
            .filter(|metric| matches!(metric.name.as_str(), "RecalcStyleCount" | "LayoutCount"))
            .map(|metric| metric.value)
            .collect();
        (passes.len() == 2).then_some(FrameRevision { world: world.unique_id, document, passes })
    }
}

impl Revision {
    pub(super) fn main_document(&self) -> Option<&Document> {
        self.frames.first().map(|frame| &frame.document)
    }

    /// How the page script knows it.
    pub(super) fn name(&self) -> String {
        json!(self).to_string()
    }
}

impl<Q: PartialEq, A: Clone> Reading<Q, A> {
    pub fn holds_at(&self, now: &Revision) -> bool {
        self.0.lock().as_ref().is_some_and(|(then, ..)| then == now)
    }

    /// The last answer if it still holds, or else that of `read`. As `now` comes first, a change during `read` shows next time.
    pub async fn at(&self, now: Option<Revision>, question: Q, read: impl Future<Output = Result<A>>) -> Result<A> {
        let known = self.0.lock().take().filter(|(then, asked, _)| Some(then) == now.as_ref() && *asked == question);
        let answer = match known {
            Some((.., answer)) => answer,
            None => read.await?,
        };
        *self.0.lock() = now.map(|now| (now, question, answer.clone()));
        Ok(answer)
    }
}

impl<Q, A> Default for Reading<Q, A> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
