//! What the servers share: reading a request, outages, rate limits, and the socket.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::{Bytes, to_bytes},
    extract::{
        DefaultBodyLimit, FromRequest, Multipart, Request, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::any,
};
use rcgen::{CertificateParams, KeyPair};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer};
use serde_json::{Value, json};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tokio_rustls::TlsAcceptor;

use super::{Chat, Record, Service, discord, slack, telegram, webhook};
use crate::site::AUTHORITY;

pub struct Call {
    /// The method and the path.
    pub name: String,
    pub headers: HeaderMap,
    pub body: Value,
    /// The body, or the file in a multipart one.
    pub bytes: Vec<u8>,
}

const PAUSE_SECONDS: u64 = 2;
const TICK: Duration = Duration::from_millis(10);

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Whether it posts or changes a prompt.
    fn is_message(&self) -> bool {
        ["chat.postMessage", "chat.update", "sendMessage", "editMessageText", "/messages", "/events"]
            .iter()
            .any(|name| self.name.contains(name))
    }
}

pub async fn start(chat: &Chat) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let plain = listener.local_addr().unwrap();
    // The chats speak only TLS, as the real ones do.
    let is_secure = chat.service != Service::Webhook;
    let url = if is_secure { format!("https://{}", behind_tls(plain).await) } else { format!("http://{plain}") };
    chat.record().url = url;
    let router = Router::new().route("/socket/", any(upgrade)).fallback(answer).layer(DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(listener, router.with_state(chat.clone())).into_future());
}

pub fn reply(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

pub fn socket_url(record: &Record) -> String {
    format!("{}/socket/", record.url.replace("http", "ws"))
}

async fn behind_tls(plain: SocketAddr) -> SocketAddr {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([plain.ip().to_string()]).unwrap().signed_by(&key, &AUTHORITY).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
    let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let secured = tls.accept(stream);
            tokio::spawn(async move {
                copy_bidirectional(&mut secured.await?, &mut TcpStream::connect(plain).await?).await
            });
        }
    });
    address
}

async fn answer(State(chat): State<Chat>, request: Request) -> Response {
    let call = read(request).await;
    chat.record().calls.push((call.name.clone(), Instant::now()));
    if call.name.ends_with("/getUpdates") {
        let deadline = Instant::now() + Duration::from_secs(call.body["timeout"].as_u64().unwrap_or(0));
        while Instant::now() < deadline && telegram::holds_poll(&mut chat.record(), &call) {
            sleep(TICK).await;
        }
    }
    let record = &mut *chat.record();
    if record.is_down {
        return (StatusCode::SERVICE_UNAVAILABLE, format!("no upstream for {}", call.name)).into_response();
    }
    if call.is_message() && is_limited(record) {
        return match chat.service {
            Service::Telegram => reply(429, json!({ "ok": false, "parameters": { "retry_after": PAUSE_SECONDS } })),
            Service::Discord => reply(429, json!({ "retry_after": PAUSE_SECONDS as f64, "global": false })),
            _ => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", PAUSE_SECONDS.to_string())]).into_response(),
        };
    }
    let response = match chat.service {
        Service::Slack => slack::answer(record, &call),
        Service::Telegram => telegram::answer(record, &call),
        Service::Discord => discord::answer(record, &call),
        Service::Webhook => webhook::answer(record, &call),
    };
    if call.is_message() && std::mem::take(&mut record.runs_out_next) {
        record.limited_until = Some(Instant::now() + Duration::from_secs(PAUSE_SECONDS));
        let quota = [("x-ratelimit-remaining", 0), ("x-ratelimit-reset-after", PAUSE_SECONDS)];
        return (quota, response).into_response();
    }
    let is_lost = call.is_message() && std::mem::take(&mut record.loses_next_reply);
    if is_lost { StatusCode::BAD_GATEWAY.into_response() } else { response }
}

fn is_limited(record: &mut Record) -> bool {
    if std::mem::take(&mut record.limits_next) {
        record.limited_until = Some(Instant::now() + Duration::from_secs(PAUSE_SECONDS));
        return true;
    }
    !record.obeys("a rate limit is waited out", record.limited_until.is_none_or(|until| until <= Instant::now()))
}

async fn read(request: Request) -> Call {
    let (name, headers) = (format!("{} {}", request.method(), request.uri().path()), request.headers().clone());
    let mut call = Call { name, headers, body: json!({}), bytes: Vec::new() };
    if call.header("content-type").starts_with("multipart/") {
        let mut parts = Multipart::from_request(request, &()).await.unwrap();
        while let Some(part) = parts.next_field().await.unwrap() {
            match (part.name().unwrap().to_owned(), part.file_name().is_some()) {
                (_, true) => call.bytes = part.bytes().await.unwrap().into(),
                (name, _) if name == "payload_json" => call.body = part.text().await.unwrap().parse().unwrap(),
                (name, _) => call.body[name] = part.text().await.unwrap().into(),
            }
        }
        return call;
    }
    call.bytes = to_bytes(request.into_body(), usize::MAX).await.unwrap_or_else(|_| Bytes::new()).into();
    call.body = match call.header("content-type") {
        "application/x-www-form-urlencoded" => url::form_urlencoded::parse(&call.bytes).into_owned().collect(),
        _ => serde_json::from_slice(&call.bytes).unwrap_or_default(),
    };
    call
}

async fn upgrade(State(chat): State<Chat>, upgrade: WebSocketUpgrade) -> Response {
    if chat.record().is_down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    upgrade.on_upgrade(async move |socket| {
        let number = {
            let mut record = chat.record();
            record.connections += 1;
            record.is_listening = chat.service == Service::Slack;
            record.frames = vec![if record.is_listening { slack::hello() } else { discord::hello() }];
            record.connections
        };
        converse(&chat, socket, number).await;
        let mut record = chat.record();
        record.is_listening &= record.connections != number;
    })
}

async fn converse(chat: &Chat, mut socket: WebSocket, number: usize) -> Option<()> {
    let is_slack = chat.service == Service::Slack;
    loop {
        let frames = {
            let record = &mut *chat.record();
            (record.connections == number && !record.is_down).then_some(())?;
            while record.is_listening && record.clicks_sent < record.clicks.len() {
                let frame = if is_slack { slack::click } else { discord::click }(record, record.clicks_sent);
                record.frames.push(frame);
                record.clicks_sent += 1;
            }
            std::mem::take(&mut record.frames)
        };
        for frame in frames {
            (!frame.is_null()).then_some(())?;
            socket.send(Message::text(frame.to_string())).await.ok()?;
        }
        if let Ok(received) = tokio::time::timeout(TICK, socket.recv()).await
            && let Message::Text(text) = received?.ok()?
        {
            (if is_slack { slack::hear } else { discord::hear })(&mut chat.record(), &text.parse().unwrap());
        }
    }
}
