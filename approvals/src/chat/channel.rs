//! The one interface that every chat service is reached through.

use async_trait::async_trait;
use chaperone_config::chat::{self as settings, ChannelName};
use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    error::{Refusal, Result, StartError},
    inbox::{Click, Inbox},
    notice::Notice,
    services::{Discord, Slack, Telegram, Webhook},
};

#[async_trait]
pub(super) trait Service: Send + Sync {
    /// Sends the screenshot ahead and returns its id, where a message cannot carry the file itself.
    async fn upload(&self, _png: &[u8]) -> Result<Option<String>> {
        Ok(None)
    }

    /// Posts a prompt, and returns what `update` needs to find it, even after a restart.
    async fn post(&self, notice: &Notice, screenshot: Option<&Screenshot>) -> Result<Value>;

    async fn update(&self, notice: &Notice, posted: &Value) -> Result<()>;

    /// Passes clicks to `inbox` for the life of one connection. `Ok` when the service asks for a new one.
    async fn listen(&self, _inbox: &Inbox) -> Result<()> {
        std::future::pending().await
    }

    /// Reads a click that came to the gateway's own route.
    fn receive(&self, _headers: &HeaderMap, _body: &[u8]) -> Result<Click, Refusal> {
        Err(Refusal::Forged)
    }

    async fn check(&self, deciders: &[String]) -> Result<String>;
}

pub(super) struct Screenshot {
    pub png: Vec<u8>,
    /// What [`Service::upload`] returned.
    pub upload: Option<String>,
}

pub(super) struct Channel {
    pub name: ChannelName,
    pub service_name: &'static str,
    pub deciders: Vec<String>,
    /// Equal for channels that speak through the same bot.
    pub bot: [u8; 32],
    pub service: Box<dyn Service>,
}

impl Channel {
    pub fn new(name: &ChannelName, channel: &settings::Channel) -> Result<Self, StartError> {
        let service_name = channel.service_name();
        let key = |key: &str| format!("chat.{name}.{}.{key}", service_name.to_lowercase());
        let (token, service): (_, Box<dyn Service>) = match &channel.0 {
            settings::Service::Slack(slack) => {
                let token = slack.token_env.read(&key("token_env"))?;
                let app_token = slack.app_token_env.read(&key("app_token_env"))?;
                (token.clone(), Box::new(Slack::new(slack, token, app_token)?))
            }
            settings::Service::Telegram(telegram) => {
                let token = telegram.token_env.read(&key("token_env"))?;
                (token.clone(), Box::new(Telegram::new(telegram, token)?))
            }
            settings::Service::Discord(discord) => {
                let token = discord.token_env.read(&key("token_env"))?;
                (token.clone(), Box::new(Discord::new(discord, token)?))
            }
            settings::Service::Webhook(webhook) => {
                let secret = webhook.secret_env.read(&key("secret_env"))?;
                (secret.clone(), Box::new(Webhook::new(name, webhook, &secret)?))
            }
        };
        let bot = Sha256::new_with_prefix(service_name).chain_update(token.expose_secret()).finalize().into();
        Ok(Self { name: name.clone(), service_name, deciders: channel.deciders(), bot, service })
    }
}
