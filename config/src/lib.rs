//! The gateway's configuration: strict, typed YAML. A file that is not understood stops start-up.

pub mod chat;
pub mod egress;
pub mod mcp;
pub mod serving;

mod agent;
mod check;
mod load;
mod locate;
mod settings;
mod shaped;
mod yaml;

pub use agent::{Agent, AgentName, TOOLS};
pub use settings::{Browser, Config, Isolation};
pub use shaped::Variable;
pub use yaml::ConfigError;

/// A commented configuration to start from. It expects [`schema`] beside it, as [`SCHEMA_FILE`].
pub const STARTER: &str = include_str!("../starter.yaml");
pub const SCHEMA_FILE: &str = "chaperone.schema.json";

/// The main file's JSON Schema, in the draft that editors know best.
pub fn schema() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Config>().to_value()
}
