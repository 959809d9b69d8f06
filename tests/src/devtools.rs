//! A plain client of the guarded DevTools address.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::{Gateway, Session, eventually, gateway::AGENT_TOKEN};

pub struct Client {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    calls: u64,
    /// Where commands go. Absent: to the browser as a whole.
    pub session: Option<String>,
    /// Every event so far.
    pub events: Vec<Value>,
}

impl Gateway {
    pub async fn cdp_url(&self, session: &Session) -> String {
        let (status, reply) = self.post(&format!("/v1/sessions/{}/cdp", session.id), AGENT_TOKEN, json!({})).await;
        assert_eq!(status, 200, "{reply}");
        reply["cdp_url"].as_str().unwrap().to_owned()
    }
}

impl Client {
    pub async fn connect(url: &str) -> Option<Self> {
        Some(Self { socket: connect_async(url).await.ok()?.0, calls: 0, session: None, events: Vec::new() })
    }

    /// Connected, and attached to the session's first tab.
    pub async fn on_first_tab(url: &str) -> Self {
        let mut client = Self::connect(url).await.unwrap();
        let targets = client.ok("Target.getTargets", json!({})).await;
        client.attach(targets["targetInfos"].as_array().unwrap().iter().find(|it| it["type"] == "page").unwrap()).await;
        client
    }

    pub async fn attach(&mut self, target: &Value) {
        let attached =
            self.ok("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true })).await;
        self.session = attached["sessionId"].as_str().map(Into::into);
    }

    /// The whole reply, or `None` if the client has been cut off.
    pub async fn call(&mut self, method: &str, params: Value) -> Option<Value> {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = json!(session));
        self.socket.send(message.to_string().into()).await.ok()?;
        loop {
            let next = timeout(Duration::from_secs(45), self.socket.next())
                .await
                .unwrap_or_else(|_| panic!("no reply to {method} {params}"));
            let message: Value = serde_json::from_slice(&next?.ok()?.into_data()).ok()?;
            if message["id"] == self.calls {
                return Some(message);
            }
            self.events.push(message);
        }
    }

    pub async fn ok(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.call(method, params).await.unwrap();
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    /// Sends a command that must fail, and say `why`.
    pub async fn refused(&mut self, method: &str, params: Value, why: &str) {
        let reply = self.call(method, params.clone()).await.unwrap();
        assert!(reply["error"]["message"].as_str().is_some_and(|it| it.contains(why)), "{method} {params}: {reply}");
    }

    pub async fn eval(&mut self, expression: &str) -> Value {
        self.ok("Runtime.evaluate", json!({ "expression": expression, "userGesture": true })).await["result"].take()
    }

    pub async fn open(&mut self, url: &str) {
        self.ok("Page.navigate", json!({ "url": url })).await;
        let is_loaded = format!("location.href === {url:?} && document.readyState === 'complete'");
        eventually("the page loads", async || {
            let reply = self.call("Runtime.evaluate", json!({ "expression": is_loaded })).await?;
            (reply["result"]["result"]["value"] == true).then_some(())
        })
        .await;
    }

    /// Waits for an event, and takes its parameters.
    pub async fn event(&mut self, method: &str) -> Value {
        eventually(method, async || {
            self.call("Browser.getVersion", json!({})).await;
            Some(self.events.extract_if(.., |event| event["method"] == method).next()?["params"].take())
        })
        .await
    }
}
