//! The owner's own view of a tab, and their mouse and keyboard. Nothing here is redacted, recorded or kept.

use chromiumoxide_cdp::cdp::browser_protocol::{
    emulation::{ClearDeviceMetricsOverrideParams, SetDeviceMetricsOverrideParams},
    input::{
        DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType,
        InsertTextParams, MouseButton,
    },
    page::{ScreencastFrameAckParams, StartScreencastFormat, StartScreencastParams, StopScreencastParams},
};
use serde::{Deserialize, Serialize};

use crate::{Browser, Result, devtools::state::State};

/// As a browser's own events give it. Positions are in the picture's CSS pixels.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum OwnerInput {
    Mouse {
        phase: Phase,
        x: f64,
        y: f64,
        buttons: i64,
        clicks: i64,
        modifiers: i64,
    },
    Wheel {
        x: f64,
        y: f64,
        delta_x: f64,
        delta_y: f64,
    },
    Key {
        phase: Phase,
        key: String,
        code: String,
        key_code: i64,
        modifiers: i64,
    },
    /// Pasted, or composed with an input method.
    Text {
        text: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Down,
    Move,
    Up,
}

/// What the owner sees.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct View {
    /// A JPEG in base64. Absent where only the rest has changed.
    pub picture: Option<String>,
    pub width: f64,
    pub url: String,
    pub dialog: Option<String>,
}

/// Follows the active tab, and the pop-ups that a sign-in opens.
pub struct LiveView<'a> {
    browser: &'a Browser,
    session: String,
    size: Option<(u16, u16)>,
    shown: View,
    opened: std::time::Instant,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ScreencastFrame {
    data: String,
    session_id: i64,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    device_width: f64,
}

const CONTROL_OR_META: i64 = 2 | 4;

impl Browser {
    /// With a `size`, pages are laid out for so small a window while the view lasts.
    pub fn live_view(&self, size: Option<(u16, u16)>) -> LiveView<'_> {
        LiveView {
            browser: self,
            session: String::new(),
            size,
            shown: View::default(),
            opened: std::time::Instant::now(),
        }
    }

    /// Lets a person type into secret fields, or ends that. Either way, what pages logged and fetched is forgotten.
    /// Returns whether redaction has learned all that the pages' secret fields hold.
    pub async fn let_owner_type(&self, allowed: bool) -> bool {
        self.state.lock().is_owner_typing = allowed;
        let has_learned = self.collect_secrets().await;
        let mut state = self.state.lock();
        state.console.clear();
        state.requests.retain(|request| !request.is_over);
        state.last_snapshots.clear();
        has_learned
    }

    pub fn give(&self, input: OwnerInput) -> Result<()> {
        let session = self.state.lock().active_tab()?.session.clone();
        match input {
            OwnerInput::Text { text } => self.devtools.send(&session, InsertTextParams::new(text)),
            OwnerInput::Wheel { x, y, delta_x, delta_y } => {
                let wheel = DispatchMouseEventParams::new(DispatchMouseEventType::MouseWheel, x, y);
                self.devtools.send(
                    &session,
                    DispatchMouseEventParams { delta_x: Some(delta_x), delta_y: Some(delta_y), ..wheel },
                );
            }
            OwnerInput::Mouse { phase, x, y, buttons, clicks, modifiers } => {
                let kind = match phase {
                    Phase::Down => DispatchMouseEventType::MousePressed,
                    Phase::Move => DispatchMouseEventType::MouseMoved,
                    Phase::Up => DispatchMouseEventType::MouseReleased,
                };
                let button = (phase != Phase::Move || buttons > 0).then_some(MouseButton::Left);
                let (buttons, click_count, modifiers) = (Some(buttons), Some(clicks), Some(modifiers));
                self.devtools.send(
                    &session,
                    DispatchMouseEventParams {
                        button,
                        buttons,
                        click_count,
                        modifiers,
                        ..DispatchMouseEventParams::new(kind, x, y)
                    },
                );
            }
            OwnerInput::Key { phase, key, code, key_code, modifiers } => {
                let text = if key == "Enter" {
                    Some("\r".into())
                } else {
                    Some(key.clone()).filter(|key| key.chars().count() == 1)
                };
                let text = text.filter(|_| phase == Phase::Down && modifiers & CONTROL_OR_META == 0);
                let kind = if phase == Phase::Up { DispatchKeyEventType::KeyUp } else { DispatchKeyEventType::KeyDown };
                let (key, code, windows_virtual_key_code, modifiers) =
                    (Some(key), Some(code), Some(key_code), Some(modifiers));
                self.devtools.send(
                    &session,
                    DispatchKeyEventParams {
                        key,
                        code,
                        windows_virtual_key_code,
                        modifiers,
                        text,
                        ..DispatchKeyEventParams::new(kind)
                    },
                );
            }
        }
        Ok(())
    }
}

impl LiveView<'_> {
    /// Waits until there is something new to see. The browser draws no further frame until then, so none pile up.
    pub async fn next(&mut self) -> Result<View> {
        let browser = self.browser;
        loop {
            self.follow();
            let is_new = |state: &State| {
                let tab = state.active_tab().ok()?;
                let has_moved = tab.session != self.session || self.popup(state).is_some();
                (has_moved || state.screencast.is_some() || self.without_picture(state) != self.shown)
                    .then_some(has_moved)
            };
            if browser.until(is_new).await? {
                continue;
            }
            let mut state = browser.state.lock();
            let frame = state.screencast.take();
            self.shown = self.without_picture(&state);
            let Some(frame) = frame else { return Ok(self.shown.clone()) };
            browser.devtools.send(&self.session, ScreencastFrameAckParams::new(frame.session_id));
            self.shown.width = frame.metadata.device_width;
            return Ok(View { picture: Some(frame.data), ..self.shown.clone() });
        }
    }

    fn without_picture(&self, state: &State) -> View {
        let url = state.frames.get(&state.active).map(|frame| frame.url.clone()).unwrap_or_default();
        let dialog = state.active_tab().ok().and_then(|tab| Some(tab.dialog.as_ref()?.message.clone()));
        View { picture: None, width: self.shown.width, url, dialog }
    }

    fn popup(&self, state: &State) -> Option<String> {
        let popup =
            state.visible_tabs().find(|tab| tab.opener.as_ref() == Some(&state.active) && tab.opened_at > self.opened);
        popup.map(|tab| tab.id.clone())
    }

    fn follow(&mut self) {
        let mut state = self.browser.state.lock();
        if let Some(popup) = self.popup(&state) {
            state.active = popup;
        }
        let Some(session) = state.active_tab().ok().map(|tab| tab.session.clone()).filter(|it| *it != self.session)
        else {
            return;
        };
        self.stop();
        state.screencast = None;
        if let Some((width, height)) = self.size {
            self.browser.devtools.send(&session, SetDeviceMetricsOverrideParams::new(width, height, 2, false));
        }
        let start = StartScreencastParams::builder().format(StartScreencastFormat::Jpeg).quality(80).build();
        self.browser.devtools.send(&session, start);
        self.session = session;
    }

    fn stop(&self) {
        if !self.session.is_empty() {
            self.browser.devtools.send(&self.session, StopScreencastParams::default());
            self.browser.devtools.send(&self.session, ClearDeviceMetricsOverrideParams::default());
        }
    }
}

impl Drop for LiveView<'_> {
    fn drop(&mut self) {
        self.stop();
        self.browser.state.lock().screencast = None;
    }
}
