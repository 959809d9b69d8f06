//! Points and boxes, in CSS pixels.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Point {
    pub fn towards(self, end: Point, share: f64) -> Point {
        Point { x: self.x + (end.x - self.x) * share, y: self.y + (end.y - self.y) * share }
    }

    /// `end`, and up to `extra` further along each axis.
    pub fn past(self, end: Point, extra: f64) -> Point {
        let further = |from: f64, to: f64| to + (to - from).clamp(-extra, extra);
        Point { x: further(self.x, end.x), y: further(self.y, end.y) }
    }
}

impl Rect {
    /// This box of a frame, as seen from where that frame starts at `origin` and is drawn at `scale`.
    pub fn placed(self, origin: Point, scale: f64) -> Rect {
        Rect {
            x: origin.x + self.x * scale,
            y: origin.y + self.y * scale,
            width: self.width * scale,
            height: self.height * scale,
        }
    }

    pub fn clipped_to(self, bounds: Rect) -> Option<Rect> {
        let (x, y) = (self.x.max(bounds.x), self.y.max(bounds.y));
        let width = (self.x + self.width).min(bounds.x + bounds.width) - x;
        let height = (self.y + self.height).min(bounds.y + bounds.height) - y;
        (width > 0.0 && height > 0.0).then_some(Rect { x, y, width, height })
    }
}
