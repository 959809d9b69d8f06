//! Discord's HTTP API. Clicks come over its gateway.

use async_trait::async_trait;
use chaperone_config::chat as settings;
use parking_lot::Mutex;
use reqwest::{
    Method, RequestBuilder,
    header::{AUTHORIZATION, USER_AGENT},
    multipart::Form,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::discord_gateway::{Connection, Session};
use crate::chat::{
    ChatError, StartError,
    api::{Api, SCREENSHOT_NAME, pause, png_part, required, text_at},
    button::Verb,
    channel::{Screenshot, Service},
    error::Result,
    inbox::{Click, Inbox},
    layout::Layout,
    notice::Notice,
};

pub(in crate::chat) struct Discord {
    api: Api,
    settings: settings::Discord,
    pub(super) token: SecretString,
    pub(super) session: Mutex<Option<Session>>,
    /// Discord says when a request has used up its quota, and when that is refilled.
    refilled: Mutex<Instant>,
}

const LONGEST_TEXT: usize = 2000;
const AGENT: &str = concat!("DiscordBot (chaperone, ", env!("CARGO_PKG_VERSION"), ")");
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const EPHEMERAL: u32 = 1 << 6;
const DEFERRED_UPDATE: u8 = 6;

impl Discord {
    pub fn new(settings: &settings::Discord, token: SecretString) -> Result<Self, StartError> {
        let (api, refilled) = (Api::new(&settings.api_url, &[&token])?, Mutex::new(Instant::now()));
        Ok(Self { api, settings: settings.clone(), token, session: Mutex::default(), refilled })
    }

    pub(super) fn bad_token(&self, said: String) -> ChatError {
        let remedy = "reset the token on the application's Bot page";
        ChatError::Token { variable: self.settings.token_env.clone(), said, remedy }
    }

    /// Where to start a new session. Discord revokes the token of a bot that starts too many.
    pub(super) async fn gateway_url(&self) -> Result<String> {
        let gateway = self.call(self.route(Method::GET, &["gateway", "bot"])).await?;
        let limit = |name| gateway.get("session_start_limit")?.get(name)?.as_f64();
        if limit("remaining") == Some(0.0) {
            return Err(ChatError::RateLimited(pause(limit("reset_after").unwrap_or_default() / 1000.0)));
        }
        required(&gateway, "/url")
    }

    pub(super) fn take_click(&self, interaction: &Value, inbox: &Inbox) -> Option<()> {
        let at = |pointer| text_at(interaction, pointer);
        let (id, application, token) = (at("/id")?, at("/application_id")?, at("/token")?);
        let user = interaction.pointer("/member/user").or(interaction.get("user"))?;
        let (user, user_name) = (text_at(user, "/id")?, text_at(user, "/username"));
        let refusal = inbox.submit(Click { user, user_name, button: at("/data/custom_id")?, reason: None });
        let acknowledge = self.route(Method::POST, &["interactions", &id, &token, "callback"]);
        let follow_up = self.route(Method::POST, &["webhooks", &application, &token]);
        tokio::spawn(async move {
            // Discord allows three seconds, so this does not wait for the verdict. The click counts even if it fails.
            let _ = acknowledge.json(&json!({ "type": DEFERRED_UPDATE })).send().await;
            if let Some(text) = refusal.await {
                let _ = follow_up.json(&json!({ "content": text, "flags": EPHEMERAL })).send().await;
            }
        });
        Some(())
    }

    fn route(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self.api.request(method, path).header(USER_AGENT, AGENT);
        request.header(AUTHORIZATION, format!("Bot {}", self.token.expose_secret()))
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        let refilled = *self.refilled.lock();
        sleep_until(refilled).await;
        let reply = self.api.send(request).await?;
        if reply.header("x-ratelimit-remaining") == Some("0")
            && let Some(seconds) = reply.header("x-ratelimit-reset-after").and_then(|it| it.parse().ok())
        {
            *self.refilled.lock() = Instant::now() + pause(seconds);
        }
        let said = self.api.said(&reply, "/message");
        let remedy = match (reply.status.as_u16(), reply.body.get("code").and_then(Value::as_u64)) {
            (200..300, _) => return Ok(reply.body),
            (401, _) => return Err(self.bad_token(said)),
            (403, _) => "add the bot to the server, with View Channel, Send Messages and Attach Files in the channel",
            (_, Some(10003)) => "check `channel`",
            _ => return Err(ChatError::Rejected(said)),
        };
        Err(ChatError::Setup { said: format!("Discord says {said}"), remedy })
    }
}

#[async_trait]
impl Service for Discord {
    async fn post(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<Value> {
        let (channel, mut message) = (&*self.settings.channel, message(notice));
        if let Some(message) = message.as_object_mut() {
            // With these, a retry after a lost reply returns the first message. A nonce has at most 25 characters.
            message.insert("nonce".into(), json!(notice.handle.get(..24)));
            message.insert("enforce_nonce".into(), true.into());
            let attachments = screenshot.map(|_| json!({ "id": 0, "filename": SCREENSHOT_NAME }));
            message.insert("attachments".into(), attachments.into_iter().collect());
        }
        let request = self.route(Method::POST, &["channels", channel, "messages"]);
        let request = match screenshot {
            Some(Screenshot { png, .. }) => {
                request.multipart(Form::new().text("payload_json", message.to_string()).part("files[0]", png_part(png)))
            }
            None => request.json(&message),
        };
        Ok(json!({ "channel": channel, "message": required(&self.call(request).await?, "/id")? }))
    }

    async fn update(&self, notice: &Notice, posted: &Value) -> Result<()> {
        let path = ["channels", &required(posted, "/channel")?, "messages", &required(posted, "/message")?];
        self.call(self.route(Method::PATCH, &path).json(&message(notice))).await.map(drop)
    }

    async fn listen(&self, inbox: &Inbox) -> Result<()> {
        Connection::open(self).await?.run(inbox).await
    }

    async fn check(&self, _deciders: &[String]) -> Result<String> {
        let (application, channel) =
            (self.call(self.route(Method::GET, &["applications", "@me"])).await?, &*self.settings.channel);
        if text_at(&application, "/interactions_endpoint_url").is_some_and(|url| !url.is_empty()) {
            let remedy = "clear the application's Interactions Endpoint URL";
            return Err(ChatError::Setup { said: "the bot's clicks go to another address".into(), remedy });
        }
        self.gateway_url().await?;
        self.call(self.route(Method::POST, &["channels", channel, "typing"]).body("")).await?;
        Ok(format!("the Discord bot {} can write to {channel}", self.api.quote(&required(&application, "/name")?)))
    }
}

/// Plain content rather than an embed, which a missing permission or a reader's setting would hide under live buttons.
fn message(notice: &Notice) -> Value {
    let Layout { headline, sections, footer, link } = Layout::of(notice, LONGEST_TEXT);
    let mut content = format!("**{headline}**\n");
    for section in &sections {
        // Nothing escapes a backtick inside a code block, so a look-alike stands in.
        content += &format!("{}\n```\n{}\n```\n", section.heading, section.lines.join("\n").replace('`', "\u{2cb}"));
    }
    content += &footer;
    content.extend(link.map(|link| format!("\n<{link}>")));
    let buttons = notice.buttons().into_iter().map(|button| {
        let style = match button.verb {
            Verb::Always => 2,
            Verb::Approve => 3,
            Verb::Deny => 4,
        };
        json!({ "type": 2, "style": style, "label": button.label(), "custom_id": button.value() })
    });
    let buttons: Vec<_> = buttons.collect();
    let row = (!buttons.is_empty()).then(|| json!({ "type": 1, "components": buttons }));
    json!({
        "content": content,
        "components": row.as_slice(),
        "allowed_mentions": { "parse": [] },
        "flags": SUPPRESS_EMBEDS,
    })
}
