//! Any other service, through a receiver of the owner's own.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use chaperone_config::chat::{self as settings, ChannelName};
use reqwest::{
    Method,
    header::{CONTENT_TYPE, HeaderMap},
};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::chat::{
    ChatError, Refusal, StartError,
    api::Api,
    channel::{Screenshot, Service},
    copies::Stage,
    error::Result,
    inbox::Click,
    notice::Notice,
    signature::Signer,
};

pub(in crate::chat) struct Webhook {
    api: Api,
    signer: Signer,
    name: ChannelName,
}

/// No event has this shape, so the gateway's own signed events cannot be sent back as decisions.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    button: String,
    user: String,
    reason: Option<String>,
}

impl Webhook {
    pub fn new(name: &ChannelName, settings: &settings::Webhook, secret: &SecretString) -> Result<Self, StartError> {
        let signer = Signer::new(secret).ok_or_else(|| StartError::WeakSecret(settings.secret_env.clone()))?;
        Ok(Self { api: Api::new(&settings.url, &[secret])?, signer, name: name.clone() })
    }

    async fn tell(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<()> {
        let stage = Stage::of(&notice.approval);
        let buttons = notice.buttons().into_iter().map(|it| json!({ "label": it.label(), "value": it.value() }));
        let event = json!({
            "type": format!("approval.{stage}"),
            "channel": *self.name,
            "headline": notice.headline(),
            "approval": notice.approval,
            "buttons": buttons.collect::<Value>(),
            "console_url": notice.console_url,
            "screenshot": screenshot.map(|screenshot| BASE64_STANDARD.encode(&screenshot.png)),
        });
        // The same at each retry, so that the receiver can drop repeats.
        self.send(&format!("{}-{}-{stage}", self.name, notice.approval.id), event).await
    }

    async fn send(&self, id: &str, event: Value) -> Result<()> {
        let request = self.api.request(Method::POST, &[]).header(CONTENT_TYPE, "application/json");
        let status = self.api.send(self.signer.sign(request, id, event.to_string())).await?.status;
        let remedy = match status.as_u16() {
            200..=299 => return Ok(()),
            300..=399 => "redirects are not followed, so set `url` to the final address",
            401 | 403 => "give the receiver the same secret",
            413 => "let the receiver take bodies of 5 MB",
            _ => "check `url`, and have the receiver answer 2xx to every signed event",
        };
        Err(ChatError::Setup { said: format!("the receiver answered {status}"), remedy })
    }
}

#[async_trait]
impl Service for Webhook {
    async fn post(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<Value> {
        self.tell(notice, screenshot).await.map(|()| json!({}))
    }

    async fn update(&self, notice: &Notice, _posted: &Value) -> Result<()> {
        self.tell(notice, None).await
    }

    fn receive(&self, headers: &HeaderMap, body: &[u8]) -> Result<Click, Refusal> {
        self.signer.verify(headers, body)?;
        let Decision { button, user, reason } = serde_json::from_slice(body).map_err(Refusal::Malformed)?;
        Ok(Click { user, user_name: None, button, reason })
    }

    async fn check(&self, _deciders: &[String]) -> Result<String> {
        self.send(&hex::encode(rand::random::<[u8; 12]>()), json!({ "type": "ping", "channel": *self.name })).await?;
        Ok("the receiver accepts a signed ping".into())
    }
}
