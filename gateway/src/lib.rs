//! The gateway: sessions behind their guard, and the HTTP, MCP and command-line interfaces to them.

pub mod cli;

mod agent;
mod chat;
mod cluster;
mod command;
mod console;
mod credentials;
mod devtools;
mod drain;
mod failure;
mod gateway;
mod guard;
mod http;
mod logins;
mod machine;
mod mcp;
mod metrics;
mod reload;
mod reply;
mod retention;
mod run;
mod session;
mod sidecar;
mod stop_switch;
mod tls;
mod trace;
mod workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What an agent needs to know. Printed by `chaperone guide`, and sent as MCP instructions.
const GUIDE: &str = include_str!("../guide.md");

/// `bytes` random bytes, in hex.
fn random_hex(bytes: usize) -> String {
    hex::encode((0..bytes).map(|_| rand::random()).collect::<Vec<u8>>())
}
