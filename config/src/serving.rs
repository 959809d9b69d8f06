//! How the gateway itself is reached and watched.

use std::{path::PathBuf, time::Duration};

use chaperone_policy::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

/// The certificate with which the gateway serves HTTPS.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// A PEM file with the certificate and its chain.
    pub certificate: PathBuf,
    /// A PEM file with its private key.
    pub key: PathBuf,
}

/// This gateway among the others that share `database_url`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// Where the other nodes reach this one. Absent: at `listen`.
    pub url: Option<Url>,
    /// The variable that holds `url`, for nodes that share one file.
    pub url_env: Option<String>,
    /// How long its sessions may go on once it is asked to stop.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub drain_time: Duration,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

keywords!(LogFormat);

/// Reads `database_url`. No message quotes it, since it may hold a password.
pub fn database_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    // An unescaped `/`, `?` or `#` in a password ends the host early, and the rest would pass for something to show.
    let is_sound = |url: &Url| {
        matches!(url.scheme(), "postgres" | "postgresql")
            && url.has_authority()
            && url.fragment().is_none()
            && !url.path().contains('@')
            && !(url.path().is_empty() && url.query().is_some_and(|query| query.contains('@')))
    };
    let wrong = "`database_url` must be like postgres://USER@HOST:5432/DATABASE; put the password in PGPASSWORD, or percent-encode it";
    let read = |text: String| Url::parse(&text).ok().filter(is_sound).ok_or_else(|| D::Error::custom(wrong));
    read(String::deserialize(deserializer)?).map(Some)
}
