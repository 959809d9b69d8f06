//! Chat services on loopback. Each enforces its service's documented limits, answers with its errors, and keeps what a
//! reader would see.

mod discord;
mod server;
mod slack;
mod telegram;
pub mod webhook;

use std::{collections::HashSet, sync::Arc, time::Instant};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::{Gateway, Setup, eventually};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Slack,
    Telegram,
    Discord,
    Webhook,
}

#[derive(Clone)]
pub struct Chat {
    pub service: Service,
    gateway_port: u16,
    record: Arc<Mutex<Record>>,
}

/// What the server has received, and how it is to behave.
#[derive(Default)]
pub struct Record {
    pub messages: Vec<Message>,
    /// Every request's name and time, answered or not.
    pub calls: Vec<(String, Instant)>,
    /// Each way in which a request broke the service's rules.
    pub violations: Vec<String>,
    /// What was said to one user alone.
    pub notes: Vec<String>,
    /// The clicks that were acknowledged, by number.
    pub acknowledged: HashSet<usize>,
    pub is_down: bool,
    pub flaw: Option<Flaw>,
    /// Answers the next message with a rate limit of two seconds.
    pub limits_next: bool,
    /// Takes the next message, and says in Discord's headers that the quota is used up for two seconds.
    pub runs_out_next: bool,
    /// Takes the next message, but answers with a server error.
    pub loses_next_reply: bool,
    /// To be sent on the socket.
    pub frames: Vec<Value>,
    pub is_listening: bool,
    pub connections: usize,
    pub resumes: usize,
    pub heartbeats: usize,
    pub ignores_heartbeats: bool,
    url: String,
    limited_until: Option<Instant>,
    files: Vec<Vec<u8>>,
    /// The user and the button's value.
    clicks: Vec<(String, String)>,
    clicks_sent: usize,
    /// What makes a repeat of each message harmless.
    nonces: Vec<Value>,
    is_file_ready: bool,
}

/// A mistake in the owner's set-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    RevokedToken,
    NotInChannel,
    /// Clicks do not go to the bot's connection.
    ClicksDiverted,
    NoUploads,
}

#[derive(Debug, Clone, Default)]
pub struct Message {
    pub place: String,
    pub text: String,
    /// The part of the text in which the service would find mentions, links and formatting.
    pub live_text: String,
    /// Label and value.
    pub buttons: Vec<(String, String)>,
    pub screenshot: Option<Vec<u8>>,
    pub has_previews: bool,
    pub is_deleted: bool,
}

impl Service {
    pub const CHATS: [Self; 3] = [Self::Slack, Self::Telegram, Self::Discord];
    pub const ALL: [Self; 4] = [Self::Slack, Self::Telegram, Self::Discord, Self::Webhook];

    /// Also the name of its channel.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn owner(self) -> &'static str {
        ["U0OWNER", "1001", "100000000000000001", "owner"][self as usize]
    }

    pub fn stranger(self) -> &'static str {
        ["U0STRANGER", "2002", "200000000000000002", "stranger"][self as usize]
    }
}

/// Each variable that the channels' settings name, with its value.
pub const TOKENS: [(&str, &str); 5] = [
    ("SLACK_TOKEN", slack::TOKEN),
    ("SLACK_APP_TOKEN", slack::APP_TOKEN),
    ("TELEGRAM_TOKEN", telegram::TOKEN),
    ("DISCORD_TOKEN", discord::TOKEN),
    ("WEBHOOK_SECRET", webhook::SECRET),
];

/// A gateway, not yet started, whose agent `agent` is routed to a server for each service.
pub async fn unstarted<const N: usize>(services: [Service; N], overlay: Value) -> (Gateway, [Chat; N]) {
    let mut gateway = Setup::USUAL.unstarted(overlay).await;
    let chats = services.map(|service| Chat { service, gateway_port: gateway.port, record: Arc::default() });
    for chat in &chats {
        server::start(chat).await;
        gateway.configure(json!({ "chat": { chat.service.name(): chat.settings() } }));
    }
    gateway.configure(json!({ "agents": { "agent": { "chat": services.map(Service::name).as_slice() } } }));
    gateway.environment.extend(TOKENS.map(|(name, token)| (name, token.to_owned())));
    gateway.environment.push(("SSL_CERT_FILE", gateway.path("authority.pem").display().to_string()));
    (gateway, chats)
}

pub async fn start<const N: usize>(services: [Service; N], overlay: Value) -> (Gateway, [Chat; N]) {
    let (mut gateway, chats) = unstarted(services, overlay).await;
    gateway.restart().await;
    (gateway, chats)
}

impl Chat {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock()
    }

    pub fn settings(&self) -> Value {
        let url = self.record().url.clone();
        let mut settings = match self.service {
            Service::Slack => json!({
                "token_env": "SLACK_TOKEN", "app_token_env": "SLACK_APP_TOKEN", "channel": "C0APPROVALS", "api_url": url,
            }),
            Service::Telegram => json!({ "token_env": "TELEGRAM_TOKEN", "chat": -1000, "api_url": url }),
            Service::Discord => {
                json!({ "token_env": "DISCORD_TOKEN", "channel": "300000000000000003", "api_url": url })
            }
            Service::Webhook => json!({ "secret_env": "WEBHOOK_SECRET", "url": url + "/events" }),
        };
        settings["deciders"] = json!([self.service.owner()]);
        json!({ self.service.name(): settings })
    }

    /// Waits for something to be true of the server. A broken rule of the service fails the test.
    pub async fn until<T>(&self, what: &str, check: impl Fn(&Record) -> Option<T>) -> T {
        eventually(&format!("{:?}: {what}", self.service), async || {
            let record = self.record();
            assert!(record.violations.is_empty(), "{:?}: {:?}", self.service, record.violations);
            check(&record)
        })
        .await
    }

    /// Waits for the message with this number, from 0, to say `text`.
    pub async fn shows(&self, number: usize, text: &str) -> Message {
        let what = format!("message {number} says {text:?}");
        self.until(&what, |record| record.messages.get(number).filter(|it| it.text.contains(text)).cloned()).await
    }

    /// Waits for the prompt with this number, and presses one of its buttons as the owner.
    pub async fn press(&self, number: usize, label: &str) -> Message {
        let message = self.shows(number, "Approve this").await;
        self.click(self.service.owner(), &message.button(label)).await;
        message
    }

    /// Clicks once the gateway listens, and waits for the acknowledgement.
    pub async fn click(&self, user: &str, button: &str) {
        if self.service == Service::Webhook {
            let (status, reply) = self.decision(user, button).send().await;
            return self.record().notes.extend((status != 200).then(|| reply["detail"].to_string()));
        }
        self.until("the gateway listens", |record| record.is_listening.then_some(())).await;
        let number = self.record().add_click(user, button);
        self.until("the click is acknowledged", |record| record.acknowledged.get(&number).copied()).await;
    }

    /// Waits for a private note that says `text`.
    pub async fn notes(&self, text: &str) {
        self.until(text, |record| record.notes.iter().any(|note| note.contains(text)).then_some(())).await;
    }
}

impl Record {
    pub fn add_click(&mut self, user: &str, button: &str) -> usize {
        self.clicks.push((user.into(), button.into()));
        self.clicks.len() - 1
    }

    /// Cuts the socket without a word.
    pub fn drop_connection(&mut self) {
        self.is_listening = false;
        self.frames.push(Value::Null);
    }

    /// When each request with this in its name came.
    pub fn times(&self, name: &str) -> Vec<Instant> {
        self.calls.iter().filter(|(called, _)| called.contains(name)).map(|(_, at)| *at).collect()
    }

    /// Whether a rule holds. If not, that is noted.
    fn obeys(&mut self, rule: &str, holds: bool) -> bool {
        self.violations.extend((!holds).then(|| rule.to_owned()));
        holds
    }
}

impl Message {
    pub fn button(&self, label: &str) -> String {
        self.buttons
            .iter()
            .find(|button| button.0 == label)
            .unwrap_or_else(|| panic!("no {label} in {self:?}"))
            .1
            .clone()
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
