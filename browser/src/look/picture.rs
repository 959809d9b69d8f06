//! Screenshots and PDFs, with their secrets covered.

use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::page::{CaptureScreenshotParams, PrintToPdfParams, Viewport};
use futures_util::future::try_join_all;
use image::{ImageFormat, ImageResult, Rgb};
use serde_json::Value;

use super::{
    geometry::{Point, Rect},
    revision::Revision,
};
use crate::{Browser, Element, Error, Result};

pub enum Area {
    Viewport,
    FullPage,
    Element(Element),
}

#[derive(Debug, Clone)]
pub struct Picture {
    pub bytes: Vec<u8>,
    pub is_jpeg: bool,
    /// The height that was asked for, where the picture stops short of it.
    pub cut_from: Option<u32>,
}

impl Picture {
    /// Model APIs take images of up to 8,000 pixels a side and 5 MB in base64.
    pub const LONGEST_SIDE: u32 = 7680;
    const MOST_BYTES: usize = 3_500_000;

    pub fn media_type(&self) -> &'static str {
        if self.is_jpeg { "image/jpeg" } else { "image/png" }
    }

    /// Paints over `covers`, which are in the picture's own pixels.
    fn finish(png: Vec<u8>, covers: &[Rect], wants_jpeg: bool) -> ImageResult<Self> {
        let is_jpeg = wants_jpeg || png.len() > Self::MOST_BYTES;
        if covers.is_empty() && !is_jpeg {
            return Ok(Self { bytes: png, is_jpeg, cut_from: None });
        }
        let mut image = image::load_from_memory_with_format(&png, ImageFormat::Png)?.into_rgb8();
        for cover in covers {
            // Glyphs overhang their boxes.
            let span =
                |start: f64, length: f64, limit: u32| (start - 2.0) as u32..((start + length + 3.0) as u32).min(limit);
            for y in span(cover.y, cover.height, image.height()) {
                span(cover.x, cover.width, image.width()).for_each(|x| image.put_pixel(x, y, Rgb([32, 32, 32])));
            }
        }
        loop {
            let mut bytes = Vec::new();
            image.write_to(&mut Cursor::new(&mut bytes), if is_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png })?;
            if bytes.len() <= Self::MOST_BYTES {
                return Ok(Self { bytes, is_jpeg, cut_from: None });
            }
            image = image::imageops::thumbnail(&image, image.width() * 2 / 3, image.height() * 2 / 3);
        }
    }
}

impl Browser {
    pub async fn screenshot(&self, tab: &str, area: &Area, wants_jpeg: bool) -> Result<Picture> {
        if let Area::Element(element) = area {
            self.scroll_into_view(element).await?;
        }
        let covers_at = async |now: Option<Revision>| {
            self.readings.covers.at(now.clone(), (), self.covers(tab, now.as_ref())).await
        };
        let mut revision = self.revision(tab).await;
        // A large page that stands still can be searched for secrets while its picture is made.
        if revision.is_some() && matches!(area, Area::Viewport) {
            let search = async {
                // Drawing needs the page's thread too, and only for a moment, so it goes first.
                self.ask::<bool>(tab, "drawn", Value::Null).await?;
                self.covers(tab, revision.as_ref()).await
            };
            let covers = self.readings.covers.at(revision.clone(), (), search);
            let (png, (_, covers)) = tokio::try_join!(self.capture(tab, None), covers)?;
            let earlier = std::mem::replace(&mut revision, self.revision(tab).await);
            if earlier == revision {
                return finish(png, covers, wants_jpeg).await;
            }
        }
        let in_page = |viewport: Rect, it: Rect| it.placed(Point { x: viewport.x, y: viewport.y }, 1.0);
        let has_revision = revision.is_some();
        let (ink, before) = covers_at(revision).await?;
        let wanted = match area {
            Area::Viewport => ink.viewport,
            Area::FullPage => Rect {
                height: ink.page.height.max(ink.viewport.height),
                width: ink.page.width.max(ink.viewport.width),
                ..ink.page
            },
            Area::Element(element) => in_page(ink.viewport, self.box_in_tab(element).await?),
        };
        let longest = f64::from(Picture::LONGEST_SIDE);
        let region =
            Rect { width: wanted.width.clamp(1.0, longest), height: wanted.height.clamp(1.0, longest), ..wanted };
        let png = self.capture(tab, (region != ink.viewport).then_some((region, ink.viewport))).await?;
        // The page may have moved, or shown a secret, while the picture was taken.
        let (later, after) = covers_at(if has_revision { self.revision(tab).await } else { None }).await?;
        let covers = before
            .into_iter()
            .map(|it| in_page(ink.viewport, it))
            .chain(after.into_iter().map(|it| in_page(later.viewport, it)));
        let covers = covers
            .filter_map(|it| it.clipped_to(region))
            .map(|it| it.placed(Point { x: -region.x, y: -region.y }, 1.0));
        let picture = finish(png, covers.collect(), wants_jpeg).await?;
        Ok(Picture { cut_from: (wanted.height > longest).then_some(wanted.height as u32), ..picture })
    }

    /// A picture of a tab whose navigation is held, covered by what its page said as it left. None if it said nothing.
    pub(super) async fn departure_screenshot(&self, tab: &str) -> Option<Picture> {
        let departure = self.state.lock().departure(tab)?;
        let covers = departure.ink.covers(&self.redactor());
        finish(self.capture(tab, None).await.ok()?, covers, false).await.ok()
    }

    pub async fn pdf(&self) -> Result<Vec<u8>> {
        let tab = self.active_tab()?;
        let frames = [vec![tab.clone()], self.child_frames_of_tab(&tab)].concat();
        let print = async {
            try_join_all(frames.iter().map(|frame| self.veil(frame))).await?;
            let print = PrintToPdfParams::builder().print_background(true).generate_tagged_pdf(false).build();
            decode(self.devtools.call(&self.world(&tab).await?.session, print).await?.data.as_ref())
        };
        let printed = print.await;
        frames.iter().for_each(|frame| self.tell(frame, "unveil"));
        printed
    }

    /// `part` is a region of the page, and where the viewport is. Absent: the viewport.
    async fn capture(&self, tab: &str, part: Option<(Rect, Rect)>) -> Result<Vec<u8>> {
        let session = self.state.lock().tab(tab).ok_or(Error::PageChanged)?.session.clone();
        let capture = CaptureScreenshotParams {
            capture_beyond_viewport: part.map(|(region, viewport)| region.clipped_to(viewport) != Some(region)),
            clip: part.map(|(Rect { x, y, width, height }, _)| Viewport { x, y, width, height, scale: 1.0 }),
            optimize_for_speed: Some(true),
            ..CaptureScreenshotParams::default()
        };
        decode(self.devtools.call(&session, capture).await?.data.as_ref())
    }
}

async fn finish(png: Vec<u8>, covers: Vec<Rect>, wants_jpeg: bool) -> Result<Picture> {
    let finished = tokio::task::spawn_blocking(move || Picture::finish(png, &covers, wants_jpeg)).await;
    finished.ok().and_then(ImageResult::ok).ok_or_else(|| Error::Protocol("its picture could not be read".into()))
}

fn decode(data: &str) -> Result<Vec<u8>> {
    STANDARD.decode(data).map_err(|error| Error::Protocol(error.to_string()))
}
