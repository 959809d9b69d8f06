//! A webhook receiver: it checks each event's signature, and signs its decisions.

use std::time::SystemTime;

use axum::response::Response;
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{
    Chat, Flaw, Message, Record, list,
    server::{Call, reply},
    text,
};
use crate::{gateway::send, http_client};

pub const SECRET: &str = "whsec_bG9jYWwtd2ViaG9vay1zZWNyZXQtZm9yLXRlc3Rz";

/// A request to the gateway's reply route, which a test can spoil.
#[derive(Clone)]
pub struct Decision {
    pub url: String,
    pub time: u64,
    pub body: String,
    pub signature: String,
}

impl Chat {
    pub fn decision(&self, user: &str, button: &str) -> Decision {
        Decision {
            url: format!("http://127.0.0.1:{}/v1/chat/webhook/decision", self.gateway_port),
            time: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs(),
            body: json!({ "button": button, "user": user }).to_string(),
            signature: String::new(),
        }
        .signed(SECRET)
    }
}

impl Decision {
    pub fn signed(self, secret: &str) -> Self {
        Self { signature: signature(secret, "decision", &self.time.to_string(), &self.body), ..self }
    }

    pub async fn send(&self) -> (u16, Value) {
        let request = http_client().post(&self.url).header("webhook-id", "decision").body(self.body.clone());
        send(request.header("webhook-timestamp", self.time).header("webhook-signature", &self.signature)).await
    }
}

pub(super) fn answer(record: &mut Record, call: &Call) -> Response {
    let (event, id) = (&call.body, call.header("webhook-id"));
    let expected = signature(SECRET, id, call.header("webhook-timestamp"), str::from_utf8(&call.bytes).unwrap());
    let is_signed = record.obeys("an event is signed", call.header("webhook-signature") == expected);
    match record.flaw {
        _ if !is_signed => return status(401),
        Some(Flaw::RevokedToken) => return status(401),
        Some(Flaw::NotInChannel) => return status(404),
        Some(Flaw::ClicksDiverted) => return status(308),
        Some(Flaw::NoUploads) if event["screenshot"].is_string() => return status(413),
        _ if event["type"] == "ping" || record.nonces.contains(&id.into()) => return status(200),
        _ => record.nonces.push(id.into()),
    }
    let message = Message {
        place: text(&event["approval"]["id"]),
        text: format!("{}\n{}", text(&event["headline"]), event["approval"]),
        buttons: list(&event["buttons"]).iter().map(|it| (text(&it["label"]), text(&it["value"]))).collect(),
        screenshot: event["screenshot"].as_str().map(|png| BASE64_STANDARD.decode(png).unwrap()),
        ..Message::default()
    };
    match record.messages.iter_mut().find(|old| old.place == message.place) {
        Some(old) => *old = Message { screenshot: old.screenshot.take(), ..message },
        None => record.messages.push(message),
    }
    status(200)
}

fn status(status: u16) -> Response {
    reply(status, json!({}))
}

fn signature(secret: &str, id: &str, time: &str, body: &str) -> String {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).unwrap();
    let mac = Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(format!("{id}.{time}.{body}"));
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}
