//! How the gateway itself is reached and watched.

use std::path::PathBuf;

use chaperone_policy::keywords;
use schemars::JsonSchema;
use serde::Deserialize;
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
    /// Where the other nodes reach this one.
    pub url: Option<Url>,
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
