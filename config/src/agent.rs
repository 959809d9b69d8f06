//! One agent's settings.

use std::{fmt, path::PathBuf, str::FromStr};

use chaperone_policy::{Invalid, Policy, present, text_settings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Variable,
    chat::ChannelName,
    mcp::{ServerName, ToolName},
};

/// The built-in MCP tools.
pub const TOOLS: [&str; 7] = [
    "browser_navigate",
    "browser_snapshot",
    "browser_click",
    "browser_fill",
    "browser_submit",
    "browser_screenshot",
    "browser_exec",
];

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// Absent: a token is made at first start and kept in the data folder.
    pub token_env: Option<Variable>,
    /// The only folder that the agent's commands read and write. Absent: one in the data folder.
    pub workspace: PathBuf,
    /// This agent's share of `browser.max_sessions`.
    pub max_sessions: Option<usize>,
    /// The channels in which its holds are shown, and may be decided.
    pub chat: Vec<ChannelName>,
    /// Whether it may keep its own cookies and storage from session to session.
    pub profiles: bool,
    /// Servers whose every tool it may use. With neither this nor `mcp_tools`, it has the built-in `browser`.
    #[serde(deserialize_with = "present")]
    mcp_servers: Option<Vec<ServerName>>,
    /// Single tools that it may use, such as `mcp__browser__browser_snapshot`.
    #[serde(deserialize_with = "present")]
    mcp_tools: Option<Vec<ToolName>>,
    pub policy: Policy,
}

impl Agent {
    /// Whether the agent may use one of [`TOOLS`].
    pub fn may_use(&self, tool: &str) -> bool {
        (self.mcp_servers.is_none() && self.mcp_tools.is_none())
            || self.may_call(&ToolName { server: ServerName::built_in(), tool: tool.into() })
    }

    /// Whether the agent's lists name this tool or its server.
    pub fn may_call(&self, tool: &ToolName) -> bool {
        self.lists_whole(&tool.server) || self.mcp_tools.iter().flatten().any(|listed| listed == tool)
    }

    pub(crate) fn lists_whole(&self, server: &ServerName) -> bool {
        self.mcp_servers.iter().flatten().any(|listed| listed == server)
    }

    /// The servers that the agent's lists name, whole or by a tool.
    pub fn servers(&self) -> impl Iterator<Item = &ServerName> {
        self.mcp_servers.iter().flatten().chain(self.mcp_tools.iter().flatten().map(|tool| &tool.server))
    }
}

/// Safe in a file name, a URL and a log line.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentName(String);

impl AgentName {
    /// For the owner's own sign-in sessions. No configured agent can have it.
    pub fn owner() -> Self {
        Self("(owner)".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for AgentName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for AgentName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_plain =
            (1..=64).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        is_plain
            .then(|| Self(text.to_owned()))
            .ok_or_else(|| Invalid(format!("`{text}` cannot name an agent; use letters, digits, `-` and `_`")))
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_settings!(AgentName);
