//! Slack's Web API, with clicks over Socket Mode.

use std::time::Duration;

use async_trait::async_trait;
use chaperone_config::chat::{self as settings, ServiceUrl};
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::chat::{
    ChatError, StartError,
    api::{Api, Reply, SCREENSHOT_NAME, required, text_at},
    button::{Button, Verb},
    channel::{Screenshot, Service},
    error::Result,
    inbox::{Click, Inbox},
    layout::Layout,
    notice::Notice,
    socket::{Frame, Socket, closed},
};

pub(in crate::chat) struct Slack {
    api: Api,
    settings: settings::Slack,
    token: SecretString,
    app_token: SecretString,
}

/// Slack's limit for one text object. The whole message stays within it.
const LONGEST_TEXT: usize = 3000;
/// Slack calls an image block invalid until it has processed the upload.
const UPLOAD_WAITS_MS: [u64; 4] = [250, 500, 1000, 2000];
const BAD_TOKEN: [&str; 6] =
    ["invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type"];
const PASSING_FAULTS: [&str; 5] =
    ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"];
const ADD_SCOPES: &str =
    "give the bot `chat:write` and `files:write` and the app token `connections:write`, then reinstall the app";

impl Slack {
    pub fn new(settings: &settings::Slack, token: SecretString, app_token: SecretString) -> Result<Self, StartError> {
        let api = Api::new(&settings.api_url, &[&token, &app_token])?;
        Ok(Self { api, settings: settings.clone(), token, app_token })
    }

    fn method(&self, name: &str) -> RequestBuilder {
        self.api.request(Method::POST, &[name]).bearer_auth(self.token.expose_secret())
    }

    /// Slack reports a failure with status 200.
    async fn call(&self, request: RequestBuilder) -> Result<Reply> {
        let reply = self.api.send(request).await?;
        if reply.body.get("ok").ok_or(ChatError::Unexpected("ok"))? == true {
            return Ok(reply);
        }
        let said = self.api.said(&reply, "/error");
        let remedy = match said.as_str() {
            code if BAD_TOKEN.contains(&code) => {
                let remedy = "use the app's Bot User OAuth Token, which starts with `xoxb-`";
                return Err(ChatError::Token { variable: self.settings.token_env.clone(), said, remedy });
            }
            code if PASSING_FAULTS.contains(&code) => return Err(ChatError::Unavailable(said)),
            "channel_not_found" | "not_in_channel" => "check `channel`, and invite the app there with /invite",
            "is_archived" => "unarchive the channel, or choose another",
            "user_not_in_channel" | "user_not_found" => "check `deciders`, and add each of them to the channel",
            "missing_scope" => ADD_SCOPES,
            _ => return Err(ChatError::Rejected(said)),
        };
        Err(ChatError::Setup { said: format!("Slack says {said}"), remedy })
    }

    async fn socket_url(&self) -> Result<String> {
        let request = self.api.request(Method::POST, &["apps.connections.open"]);
        match self.call(request.bearer_auth(self.app_token.expose_secret())).await {
            Err(ChatError::Token { said, .. }) => {
                let remedy = "turn on Socket Mode, and use an app-level token, which starts with `xapp-`";
                Err(ChatError::Token { variable: self.settings.app_token_env.clone(), said, remedy })
            }
            reply => required(&reply?.body, "/url"),
        }
    }

    fn take_click(&self, payload: &Value, inbox: &Inbox) -> Option<()> {
        let (user, channel) = (text_at(payload, "/user/id")?, text_at(payload, "/channel/id"));
        let (user_name, button) = (text_at(payload, "/user/username"), text_at(payload, "/actions/0/value")?);
        let refusal = inbox.submit(Click { user: user.clone(), user_name, button, reason: None });
        let request = self.method("chat.postEphemeral");
        tokio::spawn(async move {
            if let Some(text) = refusal.await {
                // A courtesy: the refusal is on record either way.
                let _ = request.json(&json!({ "channel": channel, "user": user, "text": text })).send().await;
            }
        });
        Some(())
    }
}

#[async_trait]
impl Service for Slack {
    async fn upload(&self, png: &[u8]) -> Result<Option<String>> {
        let file = [("filename", SCREENSHOT_NAME), ("length", &png.len().to_string())];
        let slot = self.call(self.method("files.getUploadURLExternal").form(&file)).await?.body;
        let url: ServiceUrl =
            required(&slot, "/upload_url")?.parse().map_err(|_| ChatError::Unexpected("upload_url"))?;
        let status = self.api.send(self.api.client.post(url.as_str()).body(png.to_vec())).await?.status;
        if !status.is_success() {
            return Err(ChatError::Rejected(status.to_string()));
        }
        let id = required(&slot, "/file_id")?;
        self.call(self.method("files.completeUploadExternal").json(&json!({ "files": [{ "id": id }] }))).await?;
        Ok(Some(id))
    }

    async fn post(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<Value> {
        let file = screenshot.and_then(|screenshot| screenshot.upload.as_deref());
        let message = json!({
            "channel": *self.settings.channel,
            "text": notice.headline(),
            "blocks": blocks(notice, file),
            "unfurl_links": false,
            "unfurl_media": false,
        });
        let mut waits = UPLOAD_WAITS_MS.into_iter().filter(|_| file.is_some());
        let sent = loop {
            match (self.call(self.method("chat.postMessage").json(&message)).await, waits.next()) {
                (Err(ChatError::Rejected(said)), Some(wait)) if said == "invalid_blocks" => {
                    tokio::time::sleep(Duration::from_millis(wait)).await;
                }
                (sent, _) => break sent?.body,
            }
        };
        Ok(json!({ "channel": required(&sent, "/channel")?, "ts": required(&sent, "/ts")?, "file": file }))
    }

    async fn update(&self, notice: &Notice, posted: &Value) -> Result<()> {
        let message = json!({
            "channel": posted.get("channel"),
            "ts": posted.get("ts"),
            "text": notice.headline(),
            "blocks": blocks(notice, text_at(posted, "/file").as_deref()),
        });
        match self.call(self.method("chat.update").json(&message)).await {
            // The picture may have been deleted since.
            Err(ChatError::Rejected(said)) if said == "invalid_blocks" && text_at(posted, "/file").is_some() => {
                self.update(notice, &json!({ "channel": posted.get("channel"), "ts": posted.get("ts") })).await
            }
            updated => updated.map(drop),
        }
    }

    async fn listen(&self, inbox: &Inbox) -> Result<()> {
        let mut socket = Socket::connect(&self.socket_url().await?).await?;
        loop {
            let frame = match socket.next().await? {
                Frame::Json(frame) => frame,
                Frame::Closed(code) => return Err(closed(code)),
            };
            let payload = frame.get("payload").filter(|it| it.get("type").is_some_and(|it| it == "block_actions"));
            payload.and_then(|payload| self.take_click(payload, inbox));
            // Slack allows three seconds, so this does not wait for the verdict.
            if let Some(id) = frame.get("envelope_id") {
                socket.send(json!({ "envelope_id": id })).await?;
            }
            match text_at(&frame, "/type").as_deref() {
                Some("hello") => inbox.health.works(),
                Some("disconnect") if text_at(&frame, "/reason").is_some_and(|it| it == "link_disabled") => {
                    return Err(ChatError::Setup {
                        said: "Socket Mode is off".into(),
                        remedy: "turn it on for the app",
                    });
                }
                Some("disconnect") => return Ok(()),
                _ => {}
            }
        }
    }

    async fn check(&self, deciders: &[String]) -> Result<String> {
        let (bot, channel) = (self.call(self.method("auth.test")).await?, &*self.settings.channel);
        let lacks =
            |scope: &&str| bot.header("x-oauth-scopes").is_some_and(|all| all.split(',').all(|it| it.trim() != *scope));
        if let Some(scope) = ["chat:write", "files:write"].into_iter().find(lacks) {
            return Err(ChatError::Setup { said: format!("the bot lacks the scope {scope}"), remedy: ADD_SCOPES });
        }
        self.socket_url().await?;
        for user in deciders {
            let note = json!({ "channel": channel, "user": user, "text": "Chaperone can ask you for approvals here." });
            self.call(self.method("chat.postEphemeral").json(&note)).await?;
        }
        Ok(format!("the Slack bot {} reaches every decider in {channel}", self.api.said(&bot, "/user")))
    }
}

/// In rich text a mention or a link is an element of its own, so no text can make one.
fn blocks(notice: &Notice, file: Option<&str>) -> Vec<Value> {
    let Layout { headline, sections, footer, link } = Layout::of(notice, LONGEST_TEXT);
    let mut blocks = vec![json!({ "type": "header", "text": plain(&headline) })];
    blocks.extend(sections.iter().map(|section| {
        let heading = json!({ "type": "text", "text": section.heading, "style": { "bold": true } });
        let lines = json!({ "type": "text", "text": section.lines.join("\n") });
        json!({ "type": "rich_text", "elements": [
            { "type": "rich_text_section", "elements": [heading] },
            { "type": "rich_text_preformatted", "elements": [lines] },
        ] })
    }));
    blocks.extend(file.map(|id| json!({ "type": "image", "slack_file": { "id": id }, "alt_text": "The page" })));
    let buttons: Vec<_> = notice.buttons().iter().map(button).collect();
    blocks.extend((!buttons.is_empty()).then(|| json!({ "type": "actions", "elements": buttons })));
    let link = link.map(|url| json!({ "type": "mrkdwn", "text": format!("<{url}|Open in the console>") }));
    let small_print: Value = [plain(&footer)].into_iter().chain(link).collect();
    blocks.push(json!({ "type": "context", "elements": small_print }));
    blocks
}

fn button(button: &Button) -> Value {
    let (text, id, value) = (plain(button.label()), button.verb.to_string(), button.value());
    let style = match button.verb {
        Verb::Approve => "primary",
        Verb::Deny => "danger",
        Verb::Always => return json!({ "type": "button", "text": text, "action_id": id, "value": value }),
    };
    json!({ "type": "button", "text": text, "action_id": id, "value": value, "style": style })
}

fn plain(text: &str) -> Value {
    json!({ "type": "plain_text", "text": text, "emoji": false })
}
