//! The gateway's configuration: strict, typed YAML. A file that is not understood stops start-up.

pub mod chat;
pub mod mcp;
pub mod serving;

mod agent;
mod load;
mod settings;
mod yaml;

pub use agent::{Agent, AgentName, TOOLS};
pub use load::token_from_env;
pub use settings::{Browser, Config, Egress, Isolation};
pub use yaml::ConfigError;
