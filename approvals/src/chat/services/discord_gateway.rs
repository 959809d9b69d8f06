//! One connection to Discord's gateway: heartbeats, and resuming, which replays the clicks that were missed.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::Discord;
use crate::chat::{
    ChatError,
    api::required,
    error::Result,
    inbox::Inbox,
    socket::{Frame, Socket, closed, silent},
};

pub(super) struct Connection<'a> {
    discord: &'a Discord,
    socket: Socket,
    /// None until Discord has said how often it wants one.
    heartbeat: Option<Heartbeat>,
}

#[derive(Clone)]
pub(super) struct Session {
    id: String,
    resume_url: String,
    sequence: u64,
}

#[derive(Clone, Copy)]
struct Heartbeat {
    period: Duration,
    due: Instant,
    is_answered: bool,
}

#[derive(Deserialize)]
struct Payload {
    op: u8,
    #[serde(default)]
    d: Value,
    s: Option<u64>,
    t: Option<String>,
}

const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;
const HEARTBEAT_ACK: u8 = 11;

impl<'a> Connection<'a> {
    pub async fn open(discord: &'a Discord) -> Result<Self> {
        // Taken, so that a resume address that has stopped answering is tried only once.
        let session = discord.session.lock().take();
        let url = match &session {
            Some(session) => session.resume_url.clone(),
            None => discord.gateway_url().await?,
        };
        let socket = Socket::connect(&format!("{}/?v=10&encoding=json", url.trim_end_matches('/'))).await?;
        *discord.session.lock() = session;
        Ok(Self { discord, socket, heartbeat: None })
    }

    /// It ends without a close frame, since a normal one would end the session too.
    pub async fn run(mut self, inbox: &Inbox) -> Result<()> {
        loop {
            let due = self.heartbeat.map(|heartbeat| heartbeat.due);
            let frame = tokio::select! {
                biased;
                frame = self.socket.next() => frame?,
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    self.beat_on_time().await?;
                    continue;
                }
            };
            let payload = match frame {
                Frame::Json(frame) => Payload::deserialize(frame).map_err(|_| ChatError::Unexpected("op"))?,
                Frame::Closed(code) => return Err(self.closed(code)),
            };
            match payload.op {
                HELLO => self.greet(&payload.d).await?,
                DISPATCH => self.dispatch(&payload, inbox)?,
                HEARTBEAT => self.beat().await?,
                HEARTBEAT_ACK => self.heartbeat.iter_mut().for_each(|heartbeat| heartbeat.is_answered = true),
                RECONNECT => return Ok(()),
                INVALID_SESSION => {
                    self.discord.session.lock().take_if(|_| payload.d != true);
                    return Ok(());
                }
                _ => {}
            }
        }
    }

    async fn greet(&mut self, hello: &Value) -> Result<()> {
        let period = hello.get("heartbeat_interval").and_then(Value::as_u64);
        let period =
            Duration::from_millis(period.ok_or(ChatError::Unexpected("heartbeat_interval"))?.clamp(100, 600_000));
        let due = Instant::now() + period.mul_f64(rand::random());
        self.heartbeat = Some(Heartbeat { period, due, is_answered: true });
        let (token, session) = (self.discord.token.expose_secret(), self.discord.session.lock().clone());
        let properties = json!({ "os": std::env::consts::OS, "browser": "chaperone", "device": "chaperone" });
        let greeting = match session {
            Some(it) => json!({ "op": RESUME, "d": { "token": token, "session_id": it.id, "seq": it.sequence } }),
            // Clicks need no intent, so the bot reads no messages.
            None => json!({ "op": IDENTIFY, "d": { "token": token, "intents": 0, "properties": properties } }),
        };
        self.socket.send(greeting).await
    }

    fn dispatch(&self, Payload { d: data, s: sequence, t: event, .. }: &Payload, inbox: &Inbox) -> Result<()> {
        inbox.health.works();
        let mut session = self.discord.session.lock();
        match event.as_deref() {
            Some("READY") => {
                let (id, resume_url) = (required(data, "/session_id")?, required(data, "/resume_gateway_url")?);
                *session = Some(Session { id, resume_url, sequence: 0 });
            }
            Some("INTERACTION_CREATE") => self.discord.take_click(data, inbox).unwrap_or_default(),
            _ => {}
        }
        if let (Some(session), Some(sequence)) = (session.as_mut(), sequence) {
            session.sequence = *sequence;
        }
        Ok(())
    }

    async fn beat_on_time(&mut self) -> Result<()> {
        let heartbeat = self.heartbeat.as_mut().filter(|heartbeat| heartbeat.is_answered).ok_or_else(silent)?;
        (heartbeat.due, heartbeat.is_answered) = (Instant::now() + heartbeat.period, false);
        self.beat().await
    }

    async fn beat(&mut self) -> Result<()> {
        let sequence = self.discord.session.lock().as_ref().map(|session| session.sequence);
        self.socket.send(json!({ "op": HEARTBEAT, "d": sequence })).await
    }

    fn closed(&self, code: Option<u16>) -> ChatError {
        // These codes rule out resuming.
        self.discord.session.lock().take_if(|_| matches!(code, Some(4003 | 4004 | 4007 | 4009..=4014)));
        if code == Some(4004) { self.discord.bad_token("authentication failed".into()) } else { closed(code) }
    }
}
