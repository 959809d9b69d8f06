//! A bare Chromium with no gateway before it, to play the owner's browser or to ask Chromium itself. It reaches only loopback.

use std::process::{Command, Stdio};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config, tungstenite::protocol::WebSocketConfig,
};

use crate::{eventually, process::Running};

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
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromium");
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
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = json!(session));
        self.socket.send(message.to_string().into()).await.unwrap();
        loop {
            let mut reply: Value =
                serde_json::from_slice(&self.socket.next().await.unwrap().unwrap().into_data()).unwrap_or_default();
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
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
}
