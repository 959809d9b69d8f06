//! Screenshots and PDFs.

use std::path::PathBuf;

use chaperone_audit::{Kind, Outcome};
use chaperone_browser::{Area, Picture, Target};
use serde_json::json;

use crate::{
    command::Command,
    failure::{Failure, Result},
    reply::Output,
    session::Session,
};

impl Session {
    pub(super) async fn screenshot(
        &self,
        full: bool,
        first: Option<&str>,
        second: Option<&str>,
        wants_images: bool,
    ) -> Result<Output> {
        let (target, path) = target_and_path(first, second);
        let area = match self.locate_if_given(target.as_ref()).await? {
            Some(element) => Area::Element(element),
            None if full => Area::FullPage,
            None => Area::Viewport,
        };
        let picture = self.browser.screenshot(&self.browser.active_tab()?, &area, path.is_some_and(is_jpeg)).await?;
        self.deliver(picture, path, wants_images)
    }

    /// A held page cannot be asked where its secrets are, so a plain screenshot is the one that the owner has. Any
    /// other command is just `held`.
    pub(super) async fn held_screenshot(&self, command: &Command, wants_images: bool, held: Failure) -> Result<Output> {
        let Command::Screenshot { full: false, target, path } = command else { return Err(held) };
        let (target, path) = target_and_path(target.as_deref(), path.as_deref());
        if target.is_some() || path.is_some_and(is_jpeg) {
            return Err(held);
        }
        let bytes = self.desk.screenshot(&self.blocking_hold().await).await.map_err(|_| held)?;
        self.deliver(Picture { bytes, is_jpeg: false, cut_from: None }, path, wants_images)
    }

    pub(super) async fn pdf(&self, path: &str) -> Result<Output> {
        Ok(format!("Saved {}", self.save(path, &self.browser.pdf().await?)?.display()).into())
    }

    pub(super) fn save(&self, path: &str, bytes: &[u8]) -> Result<PathBuf> {
        let saved = self.agent.workspace.write(path, bytes)?;
        self.record(Kind::File, Outcome::Done, json!({ "action": "save", "path": path, "bytes": bytes.len() }));
        Ok(saved)
    }

    fn deliver(&self, picture: Picture, path: Option<&str>, wants_images: bool) -> Result<Output> {
        let unnamed =
            || format!("screenshots/{}.{}", crate::random_hex(4), if picture.is_jpeg { "jpg" } else { "png" });
        let mut text = match path.map(str::to_owned).or_else(|| (!wants_images).then(unnamed)) {
            Some(path) => format!("Saved {}", self.save(&path, &picture.bytes)?.display()),
            None => String::new(),
        };
        if let Some(height) = picture.cut_from {
            text += &format!(
                "\nThe picture is cut at {} of {height} pixels; `scroll` and picture the viewport for the rest.",
                Picture::LONGEST_SIDE
            );
        }
        Ok(Output { picture: wants_images.then_some(picture), ..text.trim_start().into() })
    }
}

fn target_and_path<'a>(first: Option<&'a str>, second: Option<&'a str>) -> (Option<Target>, Option<&'a str>) {
    let is_path =
        |word: &str| has_extension(word, &["png", "jpg", "jpeg"]) || (word.contains('/') && !word.contains('['));
    match first {
        Some(only) if second.is_none() && is_path(only) => (None, Some(only)),
        _ => (first.and_then(|target| target.parse().ok()), second),
    }
}

fn is_jpeg(path: &str) -> bool {
    has_extension(path, &["jpg", "jpeg"])
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension.to_lowercase().as_str()))
}
