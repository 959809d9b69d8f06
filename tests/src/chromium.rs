//! A bare Chromium with no gateway before it, to play the owner's browser or to ask Chromium itself. It reaches only loopback.

use std::process::{Command, Stdio};

use base64::{Engine, engine::general_purpose::STANDARD};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config, tungstenite::protocol::WebSocketConfig,
};

use crate::{Gateway, eventually, process::Running};

pub struct Chromium {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    session: Option<String>,
    calls: u64,
    /// The browser's own DevTools address.
    pub address: String,
    _process: Running,
    _profile: TempDir,
}

impl Chromium {
    pub async fn start() -> Self {
        Self::start_program("chromium").await
    }

    pub async fn start_program(program: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new(program);
        command.args([
            "--headless",
            "--remote-debugging-port=0",
            "--disable-background-networking",
            "--disable-component-update",
        ]);
        command.args(["--no-first-run", "--disable-gpu", "--disable-quic", "--disable-sync", "--window-size=1280,720"]);
        command.arg("--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display())).env("TMPDIR", profile.path());
        let process = Running::spawn(command.arg("about:blank").stdout(Stdio::null()).stderr(Stdio::null()));
        let address = eventually("Chromium starts", async || {
            let file = std::fs::read_to_string(profile.path().join("DevToolsActivePort")).ok()?;
            file.split_once('\n').map(|(port, path)| format!("ws://127.0.0.1:{port}{}", path.trim()))
        })
        .await;
        let unlimited = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let (socket, _) = connect_async_with_config(&address, Some(unlimited), true).await.unwrap();
        let mut this = Self { socket, session: None, calls: 0, address, _process: process, _profile: profile };
        let tab = this.call("Target.createTarget", json!({ "url": "about:blank" })).await;
        let attached =
            this.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true })).await;
        this.session = attached["sessionId"].as_str().map(Into::into);
        this
    }

    /// Sends a DevTools command to the tab, and returns its result.
    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.exchange(method, params).await;
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    pub async fn eval(&mut self, expression: &str) -> Value {
        let mut reply = self
            .call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }))
            .await;
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    pub async fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url })).await;
        eventually("the page loads", async || (self.eval("document.readyState").await == "complete").then_some(()))
            .await;
    }

    /// Waits for an expression to be true, across page loads.
    pub async fn until(&mut self, expression: &str) {
        let evaluate = json!({ "expression": format!("Boolean({expression})") });
        eventually(expression, async || {
            (self.exchange("Runtime.evaluate", evaluate.clone()).await["result"]["result"]["value"] == true)
                .then_some(())
        })
        .await;
    }

    pub async fn until_text(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({text:?})")).await;
    }

    /// Clicks an element with the mouse, once it is there and enabled.
    pub async fn click(&mut self, selector: &str) {
        let element = format!("document.querySelector({selector:?})");
        self.until(&format!(
            "document.readyState === 'complete' && {element}.checkVisibility() && !{element}.disabled"
        ))
        .await;
        self.eval(&format!("{element}.scrollIntoView({{block: 'center'}})")).await;
        let place = self.place_of(selector).await;
        self.click_at(place).await;
    }

    /// The middle of an element, in the window.
    pub async fn place_of(&mut self, selector: &str) -> [f64; 2] {
        let area = self.eval(&format!("document.querySelector({selector:?}).getBoundingClientRect().toJSON()")).await;
        [["x", "width"], ["y", "height"]]
            .map(|[start, size]| area[start].as_f64().unwrap() + area[size].as_f64().unwrap() / 2.0)
    }

    pub async fn click_at(&mut self, [x, y]: [f64; 2]) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event).await;
        }
    }

    pub async fn type_into(&mut self, selector: &str, text: &str) {
        self.click(selector).await;
        self.call("Input.insertText", json!({ "text": text })).await;
    }

    /// `key` is a letter, `Tab` or `Enter`.
    pub async fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            letter => (letter.to_uppercase().as_bytes()[0], letter),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event).await;
        }
    }

    pub async fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics).await;
    }

    /// The window, as a PNG.
    pub async fn screenshot(&mut self) -> Vec<u8> {
        STANDARD.decode(self.call("Page.captureScreenshot", json!({})).await["data"].as_str().unwrap()).unwrap()
    }

    /// The owner's browser, signed in to the console with a link from `chaperone owner link`.
    pub async fn in_console(gateway: &Gateway) -> Self {
        let (mut browser, (_, link)) = tokio::join!(Self::start(), gateway.cli(&["owner", "link"]));
        browser.open(link.trim()).await;
        browser.click("#sign-in button").await;
        browser.until_text("Waiting for you").await;
        browser
    }

    async fn exchange(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = json!(session));
        self.socket.send(message.to_string().into()).await.unwrap();
        loop {
            let reply: Value =
                serde_json::from_slice(&self.socket.next().await.unwrap().unwrap().into_data()).unwrap_or_default();
            if reply["id"] == self.calls {
                return reply;
            }
        }
    }
}
