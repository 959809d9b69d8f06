//! The keys of the main file.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use chaperone_policy::{keywords, present};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::{
    Agent, AgentName, Variable,
    chat::{Channel, ChannelName},
    egress::Egress,
    mcp::Mcp,
    serving::{LogFormat, Node, Tls},
};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// An address and a port.
    pub listen: SocketAddr,
    /// The address by which others reach the gateway, where that is not `listen`.
    pub public_url: Option<Url>,
    #[serde(deserialize_with = "present")]
    pub tls: Option<Tls>,
    /// The database, the agents' tokens and their workspaces.
    pub data_dir: PathBuf,
    /// A PostgreSQL database that several gateways share. Absent: SQLite in the data folder.
    #[serde(deserialize_with = "crate::serving::database_url")]
    pub database_url: Option<Url>,
    pub node: Node,
    pub log_format: LogFormat,
    /// The variable that holds the owner's token. Absent: one is made at first start, and shown once.
    pub owner_token_env: Option<Variable>,
    /// The variable that holds the key for saved logins. Absent: a key file in the data folder.
    pub login_key_env: Option<Variable>,
    /// How long a hold waits for the owner.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub approval_timeout: Duration,
    /// How long the trace and its pictures are kept. Absent: for good.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub trace_retention: Option<Duration>,
    pub browser: Browser,
    pub egress: Egress,
    pub mcp: Mcp,
    pub chat: BTreeMap<ChannelName, Channel>,
    pub agents: BTreeMap<AgentName, Agent>,
    /// The file that this was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8115).into(),
            public_url: None,
            tls: None,
            data_dir: "data".into(),
            database_url: None,
            node: Node::default(),
            log_format: LogFormat::default(),
            owner_token_env: None,
            login_key_env: None,
            approval_timeout: Duration::from_secs(10 * 60),
            trace_retention: None,
            browser: Browser::default(),
            egress: Egress::default(),
            mcp: Mcp::default(),
            chat: BTreeMap::new(),
            agents: BTreeMap::new(),
            path: None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Browser {
    /// Absent: the headless shell if it is installed, then any Chromium or Chrome.
    pub executable: Option<PathBuf>,
    /// The DevTools address of a browser elsewhere, in which sessions then run.
    pub remote: Option<Url>,
    pub max_sessions: usize,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub session_lifetime: Duration,
    /// How many unused browsers wait for the next session.
    pub warm: usize,
    pub isolation: Isolation,
    /// PEM files of certificate authorities to trust beside the public ones.
    pub trusted_authorities: Vec<PathBuf>,
}

impl Default for Browser {
    fn default() -> Self {
        Self {
            executable: None,
            remote: None,
            max_sessions: 8,
            session_lifetime: Duration::from_secs(20 * 60),
            warm: 1,
            isolation: Isolation::Auto,
            trusted_authorities: Vec::new(),
        }
    }
}

/// What keeps the browser behind its proxy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum Isolation {
    /// A namespace where the machine allows one, otherwise flags.
    Auto,
    Namespace,
    Flags,
}

keywords!(Isolation);
