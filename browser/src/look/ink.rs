//! Where on a page the secrets are drawn.

use std::borrow::Cow;

use chaperone_policy::secrets::Redactor;
use futures_util::future::try_join;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    geometry::{Point, Rect},
    revision::Revision,
};
use crate::{Browser, Result, page::FRAME_PATIENCE};

/// A frame's layout. Boxes are relative to its viewport.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Ink {
    /// Only a departing page sends its texts with their boxes; others are asked for just the boxes that matter.
    #[serde(default)]
    texts: Vec<String>,
    #[serde(default)]
    boxes: Vec<Vec<Rect>>,
    fields: Vec<Rect>,
    frames: Vec<ChildFrame>,
    pub viewport: Rect,
    pub page: Rect,
}

#[derive(Debug, Clone, Deserialize)]
struct ChildFrame {
    id: String,
    r#box: Rect,
    origin: Origin,
}

#[derive(Debug, Clone, Deserialize)]
struct Origin {
    #[serde(flatten)]
    point: Point,
    scale: f64,
}

impl Ink {
    /// For a page that can no longer be asked. Its frames are covered whole.
    pub fn covers(&self, redactor: &Redactor) -> Vec<Rect> {
        let texts =
            secret_pieces(&self.texts, redactor).into_iter().filter_map(|index| self.boxes.get(index)).flatten();
        texts.chain(&self.fields).chain(self.frames.iter().map(|frame| &frame.r#box)).copied().collect()
    }
}

impl Browser {
    /// A frame's layout, and the boxes to cover in it and in the frames below.
    pub(super) async fn covers(&self, frame: &str, revision: Option<&Revision>) -> Result<(Ink, Vec<Rect>)> {
        let read = || try_join(self.ask(frame, "inkTexts", Value::Null), self.ask(frame, "inkAlways", Value::Null));
        let (texts, ink): (Vec<String>, Ink) = self.read_whole(frame, revision, read).await?;
        let indexes = secret_pieces(&texts, &self.redactor());
        let boxes = match indexes.is_empty() {
            true => Vec::new(),
            false => self.ask::<Vec<Vec<Rect>>>(frame, "inkBoxes", json!({ "indexes": indexes })).await?,
        };
        let mut covers = [boxes.concat(), ink.fields.clone()].concat();
        for ChildFrame { id, r#box: bounds, origin } in &ink.frames {
            match tokio::time::timeout(FRAME_PATIENCE, Box::pin(self.covers(id, None))).await {
                Ok(Ok((_, inner))) => covers
                    .extend(inner.iter().filter_map(|it| it.placed(origin.point, origin.scale).clipped_to(*bounds))),
                _ => covers.push(*bounds),
            }
        }
        Ok((ink, covers))
    }

    /// Hides a frame's secrets in the page itself, until `unveil`.
    pub(super) async fn veil(&self, frame: &str) -> Result<()> {
        let read = || try_join(self.ask(frame, "inkTexts", Value::Null), self.ask(frame, "inkLinks", Value::Null));
        let (texts, links): (Vec<String>, Vec<String>) = self.read_whole(frame, None, read).await?;
        let indexes = secret_pieces(&[texts, links].concat(), &self.redactor());
        self.ask(frame, "veil", json!({ "indexes": indexes })).await
    }
}

/// The pieces that hold a secret or part of one. They are read joined, as a secret may run across elements, and apart,
/// as a neighbour may run into it.
fn secret_pieces(pieces: &[String], redactor: &Redactor) -> Vec<usize> {
    let is_unseen = |c| matches!(c, '\u{ad}' | '\u{200b}');
    let pieces: Vec<Cow<str>> =
        pieces.iter().map(|it| if it.is_ascii() { it.into() } else { it.replace(is_unseen, "").into() }).collect();
    let mut found = Vec::new();
    for separator in ["", "\n"] {
        let spans = redactor.spans(&pieces.join(separator));
        let mut start = 0;
        for (index, piece) in pieces.iter().enumerate() {
            let end = start + piece.len();
            let next = spans.get(spans.partition_point(|span| span.end <= start));
            found.extend(next.filter(|span| span.start < end).map(|_| index));
            start = end + separator.len();
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}
