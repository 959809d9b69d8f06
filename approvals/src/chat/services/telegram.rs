//! Telegram's Bot API, with clicks by long polling.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use chaperone_config::chat as settings;
use chaperone_policy::shorten;
use reqwest::{Method, RequestBuilder, multipart::Form};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::chat::{
    ChatError, StartError,
    api::{Api, png_part, required, text_at},
    channel::{Screenshot, Service},
    error::Result,
    inbox::{Click, Inbox},
    layout::{Layout, width},
    notice::Notice,
};

pub(in crate::chat) struct Telegram {
    api: Api,
    settings: settings::Telegram,
    token: SecretString,
    /// Asking from here tells Telegram that earlier updates have been seen.
    next_update: AtomicI64,
}

const LONGEST_TEXT: usize = 4096;
const LONGEST_ANSWER: usize = 200;
/// Within the time that any reply is waited for.
const POLL_SECONDS: u64 = 20;
/// A click can be answered only once, so the answer waits this long for the verdict.
const VERDICT_TIME: Duration = Duration::from_secs(1);
const REMOVE_WEBHOOK: &str = "give the gateway a bot of its own: stop its other client, or call `deleteWebhook`";

impl Telegram {
    pub fn new(settings: &settings::Telegram, token: SecretString) -> Result<Self, StartError> {
        let api = Api::new(&settings.api_url, &[&token])?;
        Ok(Self { api, settings: settings.clone(), token, next_update: AtomicI64::new(0) })
    }

    fn method(&self, name: &str) -> RequestBuilder {
        self.api.request(Method::POST, &[&format!("bot{}", self.token.expose_secret()), name])
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        let mut reply = self.api.send(request).await?;
        let said = self.api.said(&reply, "/description");
        let remedy = match reply.status.as_u16() {
            200 => return reply.body.get_mut("result").map(Value::take).ok_or(ChatError::Unexpected("result")),
            401 | 404 => {
                let variable = self.settings.token_env.clone();
                return Err(ChatError::Token { variable, said, remedy: "copy it again from @BotFather" });
            }
            409 => REMOVE_WEBHOOK,
            400 if said.contains("upgraded to a supergroup") => "set `chat` to the group's new id",
            400 if said.contains("chat not found") => "check `chat`, and send the bot /start or add it to the group",
            403 => "send the bot /start, unblock it, or add it to the group",
            _ => return Err(ChatError::Rejected(said)),
        };
        Err(ChatError::Setup { said, remedy })
    }

    fn take_click(&self, query: &Value, inbox: &Inbox) -> Option<()> {
        let (id, user_name) = (text_at(query, "/id")?, text_at(query, "/from/username"));
        let click =
            Click { user: text_at(query, "/from/id")?, user_name, button: text_at(query, "/data")?, reason: None };
        let (refusal, request) = (inbox.submit(click), self.method("answerCallbackQuery"));
        tokio::spawn(async move {
            let refusal = timeout(VERDICT_TIME, refusal).await.ok().flatten();
            let text = shorten(refusal.as_deref().unwrap_or_default(), LONGEST_ANSWER);
            let answer = json!({ "callback_query_id": id, "text": text, "show_alert": refusal.is_some() });
            // The click counts whether or not this arrives.
            let _ = request.json(&answer).send().await;
        });
        Some(())
    }
}

#[async_trait]
impl Service for Telegram {
    /// A caption is too short for a prompt, so the picture is a message of its own, and the prompt replies to it.
    async fn upload(&self, png: &[u8]) -> Result<Option<String>> {
        let form = Form::new().text("chat_id", self.settings.chat.to_string()).text("disable_notification", "true");
        let photo = self.call(self.method("sendPhoto").multipart(form.part("photo", png_part(png)))).await?;
        required(&photo, "/message_id").map(Some)
    }

    async fn post(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<Value> {
        let mut place = json!({ "chat_id": *self.settings.chat });
        if let Some(photo) = screenshot.and_then(|it| it.upload.as_ref()?.parse::<i64>().ok())
            && let Some(place) = place.as_object_mut()
        {
            place
                .insert("reply_parameters".into(), json!({ "message_id": photo, "allow_sending_without_reply": true }));
        }
        let sent = self.call(self.method("sendMessage").json(&message(notice, &place))).await?;
        let id = sent.get("message_id").ok_or(ChatError::Unexpected("message_id"))?;
        Ok(json!({ "chat_id": *self.settings.chat, "message_id": id }))
    }

    async fn update(&self, notice: &Notice, posted: &Value) -> Result<()> {
        match self.call(self.method("editMessageText").json(&message(notice, posted))).await {
            Err(ChatError::Rejected(said)) if said.contains("message is not modified") => Ok(()),
            edited => edited.map(drop),
        }
    }

    async fn listen(&self, inbox: &Inbox) -> Result<()> {
        loop {
            let offset = self.next_update.load(Ordering::Relaxed);
            let poll = json!({ "offset": offset, "timeout": POLL_SECONDS, "allowed_updates": ["callback_query"] });
            let updates = self.call(self.method("getUpdates").json(&poll)).await?;
            inbox.health.works();
            // Once a poll has confirmed them, ids are forgotten: after a quiet week Telegram starts again at random.
            self.next_update.store(0, Ordering::Relaxed);
            for update in updates.as_array().ok_or(ChatError::Unexpected("result"))? {
                let id = update.get("update_id").and_then(Value::as_i64).ok_or(ChatError::Unexpected("update_id"))?;
                self.next_update.store(id.saturating_add(1), Ordering::Relaxed);
                update.get("callback_query").and_then(|query| self.take_click(query, inbox));
            }
        }
    }

    async fn check(&self, deciders: &[String]) -> Result<String> {
        let (bot, chat) = (self.call(self.method("getMe")).await?, self.settings.chat.to_string());
        let webhook = self.call(self.method("getWebhookInfo")).await?;
        if text_at(&webhook, "/url").is_some_and(|url| !url.is_empty()) {
            return Err(ChatError::Setup { said: "the bot's clicks go to a webhook".into(), remedy: REMOVE_WEBHOOK });
        }
        self.call(self.method("sendChatAction").json(&json!({ "chat_id": chat, "action": "typing" }))).await?;
        if !chat.starts_with('-') && !deciders.contains(&chat) {
            let said = format!("only the user {chat} can see this chat");
            return Err(ChatError::Setup { said, remedy: "add that id to `deciders`" });
        }
        Ok(format!("the Telegram bot @{} can write to {chat}", self.api.quote(&required(&bot, "/username")?)))
    }
}

/// Formats by entities, so that no text is ever parsed. Inside `code`, Telegram finds no mention, link or command.
fn message(notice: &Notice, place: &Value) -> Value {
    let Layout { headline, sections, footer, link } = Layout::of(notice, LONGEST_TEXT);
    let (mut text, mut entities) = (String::new(), Vec::new());
    let mut add = |gap: &str, part: &str, style: &str| {
        text += gap;
        entities.push(json!({ "type": style, "offset": width(&text), "length": width(part) }));
        text += part;
    };
    add("", &headline, "bold");
    for section in &sections {
        add("\n\n", section.heading, "bold");
        section.lines.iter().for_each(|line| add("\n", line, "code"));
    }
    add("\n\n", &footer, "italic");
    text.extend(link.map(|link| format!("\n{link}")));
    let buttons = notice.buttons().into_iter().map(|it| json!({ "text": it.label(), "callback_data": it.value() }));
    let rows: Vec<Vec<Value>> = Some(buttons.collect::<Vec<_>>()).into_iter().filter(|row| !row.is_empty()).collect();
    let mut message = json!({
        "text": text,
        "entities": entities,
        "link_preview_options": { "is_disabled": true },
        "reply_markup": { "inline_keyboard": rows },
    });
    message.as_object_mut().into_iter().for_each(|it| it.extend(place.as_object().cloned().unwrap_or_default()));
    message
}
