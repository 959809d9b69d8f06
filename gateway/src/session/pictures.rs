//! The trace's pictures. One is taken only once the session has been quiet for a moment, so no command waits for it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_browser::Picture;
use image::codecs::jpeg::JpegEncoder;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::spawn_blocking,
};

use super::Session;

/// Longer than a script's pause between commands, and shorter than a model's.
const QUIET_TIME: Duration = Duration::from_millis(600);
const JPEG_QUALITY: u8 = 45;

/// However many sessions there are, pictures take at most one core from them.
static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);

impl Session {
    /// The active tab, with its secrets covered. None where that cannot be made sure of.
    pub async fn picture(&self) -> Option<Picture> {
        let tab = self.browser.active_tab().ok().filter(|_| self.browser.dialog().is_none())?;
        let is_private = || self.custody.owner_drives();
        if is_private() { None } else { self.browser.evidence_screenshot(&tab).await.filter(|_| !is_private()) }
    }

    pub(super) async fn take_pictures(self: Arc<Self>) {
        let mut lulls = self.schedule.lulls();
        // The previous picture as taken and as stored: a page that has not changed is not compressed again.
        let mut last: Option<(Vec<u8>, Vec<u8>)> = None;
        while let Some(taken) = lulls.next(|| self.picture_when_quiet()).await {
            let Some((picture, _turn)) = taken else { continue };
            let taken_at = SystemTime::now();
            if last.as_ref().is_none_or(|(before, _)| *before != picture.bytes) {
                let compressing = spawn_blocking(|| compress(&picture.bytes).map(|jpeg| (picture.bytes, jpeg)));
                last = compressing.await.ok().flatten();
            }
            if let Some((_, jpeg)) = &last {
                self.audit.record_picture(self.agent.name.to_string(), self.id.clone(), taken_at, jpeg.clone());
            }
        }
    }

    async fn picture_when_quiet(&self) -> Option<(Picture, SemaphorePermit<'static>)> {
        tokio::time::sleep(QUIET_TIME).await;
        self.browser.active_tab().ok().filter(|tab| self.browser.url_of(tab).starts_with("http"))?;
        let turn = ONE_AT_A_TIME.acquire().await.ok()?;
        Some((self.picture().await?, turn))
    }
}

fn compress(picture: &[u8]) -> Option<Vec<u8>> {
    let (pixels, mut jpeg) = (image::load_from_memory(picture).ok()?.into_rgb8(), Vec::new());
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&pixels).ok()?;
    Some(jpeg)
}
