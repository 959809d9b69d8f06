//! Single values. The page masks secret fields; the caller redacts the rest.

use chaperone_policy::attribution::Control;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::geometry::{Point, Rect};
use crate::{Browser, Element, Error, Result, Target, page::FRAME_PATIENCE};

impl Browser {
    /// `what` is `text`, `html`, `value` or `styles`.
    pub async fn read_text(&self, element: &Element, what: &str) -> Result<String> {
        self.read(element, what, "").await
    }

    pub async fn attribute(&self, element: &Element, name: &str) -> Result<Option<String>> {
        self.read(element, "attr", name).await
    }

    /// The element's box in the tab's viewport.
    pub async fn bounding_box(&self, element: &Element) -> Result<Value> {
        Ok(json!(self.box_in_tab(element).await?))
    }

    /// What is not there is not visible.
    pub async fn is_visible(&self, target: &Target) -> Result<bool> {
        let answer = async { self.read(&self.locate(target).await?, "visible", "").await };
        match answer.await {
            Err(Error::NotFound(_)) => Ok(false),
            answer => answer,
        }
    }

    pub async fn is_enabled(&self, element: &Element) -> Result<bool> {
        self.read(element, "enabled", "").await
    }

    pub async fn is_checked(&self, element: &Element) -> Result<bool> {
        let found: Value = self.ask_about(element, "checkable", json!({})).await?;
        Ok(found.get("isChecked") == Some(&Value::Bool(true)))
    }

    /// The control that a click on the element would reach.
    pub async fn control(&self, element: &Element) -> Result<Control> {
        self.read(element, "control", "").await
    }

    /// The rendered text of a tab, frames included.
    pub async fn tab_text(&self, tab: &str) -> Result<String> {
        let mut text: String = self.ask(tab, "pageText", Value::Null).await?;
        for frame in self.child_frames_of_tab(tab) {
            if let Ok(Ok(more)) =
                tokio::time::timeout(FRAME_PATIENCE, self.ask::<String>(&frame, "pageText", Value::Null)).await
            {
                text.extend(["\n", &more]);
            }
        }
        Ok(text)
    }

    pub(super) fn child_frames_of_tab(&self, tab: &str) -> Vec<String> {
        let state = self.state.lock();
        state
            .frames
            .iter()
            .filter(|(id, frame)| frame.tab == tab && *id != tab && frame.world.is_some())
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub(super) async fn box_in_tab(&self, element: &Element) -> Result<Rect> {
        let local: Rect = self.read(element, "box", "").await?;
        let Point { x, y } = self.point_in_tab(&element.frame, Point { x: local.x, y: local.y }, false).await?;
        Ok(Rect { x, y, ..local })
    }

    async fn read<T: DeserializeOwned>(&self, element: &Element, what: &str, name: &str) -> Result<T> {
        self.ask_about(element, "read", json!({ "what": what, "name": name })).await
    }
}
