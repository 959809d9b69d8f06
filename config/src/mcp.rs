//! Other MCP servers, which the gateway runs and whose tools it offers beside its own.

use std::{collections::BTreeMap, fmt, path::PathBuf, str::FromStr};

use chaperone_policy::{Invalid, keywords, text_settings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TOOLS;

/// In `args` or `env`, this stands for the DevTools address of a guarded session.
pub const CDP_URL: &str = "{cdp_url}";

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    pub servers: BTreeMap<ServerName, Server>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    #[serde(default)]
    pub transport: Transport,
    /// A path, or a name on PATH.
    pub command: PathBuf,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Whether what a call starts, such as a browser, may outlive the call.
    #[serde(default)]
    pub keeps_processes: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum Transport {
    #[default]
    Stdio,
}

/// In lower case, and never with the `__` that ends it in a tool's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServerName(String);

/// Written `mcp__SERVER__TOOL`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolName {
    pub server: ServerName,
    pub tool: String,
}

impl Server {
    pub fn uses_guarded_browser(&self) -> bool {
        self.args.iter().chain(self.env.values()).any(|text| text.contains(CDP_URL))
    }
}

impl ServerName {
    /// The gateway's own tools.
    pub fn built_in() -> Self {
        Self("browser".into())
    }
}

impl FromStr for ServerName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        (text.len() <= 32 && text.split(['-', '_']).all(is_word)).then(|| Self(text.to_lowercase())).ok_or_else(|| {
            Invalid(format!(
                "`{text}` cannot name a server; use at most 32 letters and digits, with single `-` or `_` between"
            ))
        })
    }
}

impl FromStr for ToolName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unknown = || {
            let names = TOOLS.map(|tool| format!("`mcp__browser__{tool}`")).join(", ");
            Invalid(format!("unknown tool `{text}`, expected one of {names}"))
        };
        let parts = text.split_once("__").filter(|(prefix, _)| prefix.eq_ignore_ascii_case("mcp"));
        let (server, tool) =
            parts.and_then(|(_, rest)| rest.split_once("__")).filter(|it| !it.1.is_empty()).ok_or_else(unknown)?;
        let server: ServerName = server.parse()?;
        let tool = if server == ServerName::built_in() {
            TOOLS.into_iter().find(|known| known.eq_ignore_ascii_case(tool)).ok_or_else(unknown)?
        } else {
            tool
        };
        Ok(Self { server, tool: tool.into() })
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "mcp__{}__{}", self.server, self.tool)
    }
}

keywords!(Transport);
text_settings!(ServerName, ToolName);
