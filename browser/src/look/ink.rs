//! Where on a page the secrets are drawn.

use std::borrow::Cow;

use chaperone_policy::secrets::Redactor;
use serde::Deserialize;
use serde_json::{Value, json};

use super::geometry::{Point, Rect};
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
    pub(super) async fn covers(&self, frame: &str) -> Result<(Ink, Vec<Rect>)> {
        tokio::try_join!(self.adopt_child_frames(frame), self.find_closed_roots(frame))?;
        let (texts, ink): (Vec<String>, Ink) =
            tokio::try_join!(self.ask(frame, "inkTexts", Value::Null), self.ask(frame, "inkAlways", Value::Null))?;
        let indexes = secret_pieces(&texts, &self.redactor());
        let boxes = match indexes.is_empty() {
            true => Vec::new(),
            false => self.ask::<Vec<Vec<Rect>>>(frame, "inkBoxes", json!({ "indexes": indexes })).await?,
        };
        let mut covers = [boxes.concat(), ink.fields.clone()].concat();
        for ChildFrame { id, r#box: bounds, origin } in &ink.frames {
            match tokio::time::timeout(FRAME_PATIENCE, Box::pin(self.covers(id))).await {
                Ok(Ok((_, inner))) => covers
                    .extend(inner.iter().filter_map(|it| it.placed(origin.point, origin.scale).clipped_to(*bounds))),
                _ => covers.push(*bounds),
            }
        }
        Ok((ink, covers))
    }

    /// Hides a frame's secrets in the page itself, until `unveil`.
    pub(super) async fn veil(&self, frame: &str) -> Result<()> {
        self.find_closed_roots(frame).await?;
        let mut texts: Vec<String> = self.ask(frame, "inkTexts", Value::Null).await?;
        texts.extend(self.ask::<Vec<String>>(frame, "inkLinks", Value::Null).await?);
        let indexes = secret_pieces(&texts, &self.redactor());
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
