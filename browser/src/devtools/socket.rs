//! DevTools messages over a WebSocket. No error quotes the address, which often holds a key.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt, stream};
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle, time::timeout};
use tokio_tungstenite::{
    connect_async_with_config,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};
use url::Url;

use super::connection::Link;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
const LARGEST_MESSAGE: usize = 256 << 20;

/// The connection lasts as long as the task.
pub(crate) async fn open(address: &Url) -> Result<(Link, JoinHandle<()>), String> {
    let limits =
        WebSocketConfig::default().max_frame_size(Some(LARGEST_MESSAGE)).max_message_size(Some(LARGEST_MESSAGE));
    let connecting = async {
        let address = if address.scheme().starts_with("http") { discover(address).await? } else { address.to_string() };
        connect_async_with_config(address, Some(limits), true).await.map_err(|error| match error {
            tungstenite::Error::Io(error) => error.to_string(),
            tungstenite::Error::Http(response) => format!("it answered {}", response.status()),
            _ => "it does not speak WebSocket".into(),
        })
    };
    let (mut writer, mut reader) =
        timeout(CONNECT_TIMEOUT, connecting).await.map_err(|_| "it did not answer")??.0.split();
    let ((outgoing, mut queue), (arrivals, mut arrived)) = (mpsc::unbounded_channel::<String>(), mpsc::channel(64));
    let writing = async move {
        loop {
            let message = match timeout(PING_INTERVAL, queue.recv()).await {
                Ok(text) => Message::text(text?),
                Err(_) => Message::Ping(Default::default()),
            };
            writer.send(message).await.ok()?;
        }
    };
    let reading = async move {
        loop {
            if let Message::Text(text) = timeout(LONGEST_SILENCE, reader.next()).await.ok()??.ok()? {
                arrivals.send(text.to_string()).await.ok()?;
            }
        }
    };
    let task = tokio::spawn(async {
        let _: Option<()> = tokio::select! { ended = writing => ended, ended = reading => ended };
    });
    Ok((Link { outgoing, incoming: stream::poll_fn(move |context| arrived.poll_recv(context)).boxed() }, task))
}

/// Asks an HTTP address for its WebSocket, which changes whenever the browser restarts.
async fn discover(address: &Url) -> Result<String, String> {
    let mut version = address.clone();
    version.set_path(&format!("{}/json/version", address.path().trim_end_matches('/')));
    let ask = async {
        reqwest::Client::builder()
            .no_proxy()
            .build()?
            .get(version)
            .send()
            .await?
            .error_for_status()?
            .json::<Value>()
            .await
    };
    let answer = ask.await.map_err(|error| error.without_url().to_string())?;
    Ok(answer.get("webSocketDebuggerUrl").and_then(Value::as_str).ok_or("its /json/version names no WebSocket")?.into())
}
