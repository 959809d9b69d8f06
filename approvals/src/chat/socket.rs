//! A WebSocket of JSON frames that notices when its peer has gone silent.

use std::time::Duration;

use chaperone_config::chat::ServiceUrl;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::{
    net::TcpStream,
    time::{Instant, timeout, timeout_at},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Error, Message},
};

use super::{ChatError, api::CONNECT_TIME, error::Result};

pub(super) struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    quiet_since: Instant,
    is_pinged: bool,
}

pub(super) enum Frame {
    Json(Value),
    Closed(Option<u16>),
}

/// Silence for this long is met with a ping, and for as long again ends the connection.
const QUIET_TIME: Duration = Duration::from_secs(45);

impl Socket {
    pub async fn connect(url: &str) -> Result<Self> {
        let url = ServiceUrl::checked(url, "wss", "ws").ok_or(ChatError::Unexpected("wss:// address"))?;
        let connected = timeout(CONNECT_TIME, connect_async(url.as_str())).await.map_err(|_| silent())?;
        Ok(Self { stream: connected.map_err(broken)?.0, quiet_since: Instant::now(), is_pinged: false })
    }

    pub async fn send(&mut self, frame: Value) -> Result<()> {
        self.write(Message::text(frame.to_string())).await
    }

    /// Loses no frame if it is cancelled.
    pub async fn next(&mut self) -> Result<Frame> {
        loop {
            let Ok(message) = timeout_at(self.quiet_since + QUIET_TIME, self.stream.next()).await else {
                if std::mem::replace(&mut self.is_pinged, true) {
                    return Err(silent());
                }
                self.quiet_since = Instant::now();
                self.write(Message::Ping(Default::default())).await?;
                continue;
            };
            (self.quiet_since, self.is_pinged) = (Instant::now(), false);
            match message.transpose().map_err(broken)? {
                Some(Message::Text(text)) => return Ok(Frame::Json(serde_json::from_str(&text).unwrap_or_default())),
                Some(Message::Close(close)) => return Ok(Frame::Closed(close.map(|close| close.code.into()))),
                None => return Ok(Frame::Closed(None)),
                Some(_) => {}
            }
        }
    }

    async fn write(&mut self, message: Message) -> Result<()> {
        timeout(CONNECT_TIME, self.stream.send(message)).await.map_err(|_| silent())?.map_err(broken)
    }
}

pub(super) fn silent() -> ChatError {
    ChatError::Unreachable("the connection is silent".into())
}

pub(super) fn closed(code: Option<u16>) -> ChatError {
    let code = code.map(|code| format!(" with code {code}")).unwrap_or_default();
    ChatError::Unavailable(format!("it closed the connection{code}"))
}

fn broken(error: Error) -> ChatError {
    ChatError::Unreachable(match error {
        // It would quote the address, which holds a ticket.
        Error::Url(_) => "its socket's address cannot be used".into(),
        error => error.to_string(),
    })
}
