//! A person at the console's live view, played by a real browser.

use serde_json::json;

use crate::chromium::Chromium;

impl Chromium {
    /// Waits until the live view shows a page whose address holds `text`.
    pub async fn live_shows(&mut self, text: &str) {
        let is_live = "document.querySelector('#live-status').innerText.startsWith('Live')";
        self.until(&format!("{is_live} && document.querySelector('#live-url').value.includes({text:?})")).await;
    }

    /// Clicks the picture at a point of the page that it shows.
    pub async fn live_click(&mut self, x: f64, y: f64) {
        let place = "(screen => ({...screen.getBoundingClientRect().toJSON(), pixels: screen.width}))(document.querySelector('#live-screen'))";
        let area = self.eval(place).await;
        let [left, top, width, pixels] = ["x", "y", "width", "pixels"].map(|name| area[name].as_f64().unwrap());
        self.click_at([left + x * width / pixels, top + y * width / pixels]).await;
    }

    pub async fn live_type(&mut self, text: &str) {
        for character in text.chars() {
            self.press(&character.to_string()).await;
        }
    }

    /// Through the clipboard, as a password manager's user would.
    pub async fn live_paste(&mut self, text: &str) {
        self.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await;
        let copy = format!("navigator.clipboard.writeText({text:?})");
        self.call("Runtime.evaluate", json!({ "expression": copy, "userGesture": true, "awaitPromise": true })).await;
        for kind in ["rawKeyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": "v", "windowsVirtualKeyCode": 86, "modifiers": 2 }),
            )
            .await;
        }
    }
}
