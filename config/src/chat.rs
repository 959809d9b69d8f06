//! The chat channels in which the owner is asked.

use std::{fmt, ops::Deref, str::FromStr};

use chaperone_policy::{Invalid, text_settings};
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use crate::{Variable, shaped::shaped};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Channel(
    #[serde(with = "serde_yaml::with::singleton_map")]
    #[schemars(with = "Service")]
    pub Service,
);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Slack(Slack),
    Telegram(Telegram),
    Discord(Discord),
    Webhook(Webhook),
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slack {
    pub token_env: Variable,
    /// The app-level token, which opens the Socket Mode connection.
    pub app_token_env: Variable,
    pub channel: SlackChannel,
    #[serde(default)]
    deciders: Vec<SlackUser>,
    #[serde(default = "ServiceUrl::slack")]
    pub api_url: ServiceUrl,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Telegram {
    pub token_env: Variable,
    pub chat: TelegramChat,
    #[serde(default)]
    deciders: Vec<TelegramUser>,
    #[serde(default = "ServiceUrl::telegram")]
    pub api_url: ServiceUrl,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Discord {
    pub token_env: Variable,
    pub channel: DiscordId,
    #[serde(default)]
    deciders: Vec<DiscordId>,
    #[serde(default = "ServiceUrl::discord")]
    pub api_url: ServiceUrl,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub secret_env: Variable,
    pub url: ServiceUrl,
    #[serde(default)]
    deciders: Vec<WebhookUser>,
}

impl Channel {
    /// The service's name, as people write it.
    pub fn service_name(&self) -> &'static str {
        (&self.0).into()
    }

    /// The ids of the users whose click counts. Never empty once loaded.
    pub fn deciders(&self) -> Vec<String> {
        fn texts(ids: &[impl ToString]) -> Vec<String> {
            ids.iter().map(ToString::to_string).collect()
        }
        match &self.0 {
            Service::Slack(slack) => texts(&slack.deciders),
            Service::Telegram(telegram) => texts(&telegram.deciders),
            Service::Discord(discord) => texts(&discord.deciders),
            Service::Webhook(webhook) => texts(&webhook.deciders),
        }
    }
}

/// An address that may be sent a token: encrypted, or on this machine.
#[derive(Clone, PartialEq)]
pub struct ServiceUrl(Url);

impl ServiceUrl {
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    /// Accepts an address under the `secure` scheme, or under the `plain` one on loopback.
    pub fn checked(text: &str, secure: &str, plain: &str) -> Option<Self> {
        let url = Self(text.parse().ok()?);
        (url.scheme() == secure || (url.scheme() == plain && url.is_loopback())).then_some(url)
    }

    fn slack() -> Self {
        "https://slack.com/api".parse().expect("valid")
    }

    fn telegram() -> Self {
        "https://api.telegram.org".parse().expect("valid")
    }

    fn discord() -> Self {
        "https://discord.com/api/v10".parse().expect("valid")
    }
}

impl FromStr for ServiceUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::checked(text, "https", "http")
            .ok_or_else(|| Invalid("the address must start with `https://`; `http://` is only for loopback".into()))
    }
}

impl Deref for ServiceUrl {
    type Target = Url;

    fn deref(&self) -> &Url {
        &self.0
    }
}

/// Only the origin, since a webhook's path is often a credential.
impl fmt::Debug for ServiceUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

text_settings!(ServiceUrl);

shaped! {
    /// Safe in a URL and a log line.
    ChannelName, "[A-Za-z0-9_-]{1,64}", "name a channel with letters, digits, `-` and `_`";
    SlackChannel, "[CGD][A-Z0-9]{2,}", "give the channel's id, such as C0123456789; Slack shows it in the channel's details";
    SlackUser, "[UW][A-Z0-9]{2,}", "give a member id, such as U0123456789; in Slack, open the profile and choose Copy member ID";
    TelegramChat, "-?[1-9][0-9]{0,18}", "give the chat's numeric id: your own user id, or a group's id with its minus sign";
    TelegramUser, "[1-9][0-9]{0,18}", "give a numeric user id; a user name can pass to someone else";
    DiscordId, "[1-9][0-9]{14,19}", "give a numeric id; in Discord, turn on Developer Mode, right-click and choose Copy ID";
    WebhookUser, "[!-~]{1,100}", "give the id that the receiver sends as `user`: up to 100 ASCII characters, without spaces";
}
