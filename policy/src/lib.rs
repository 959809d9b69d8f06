//! Every decision Chaperone makes, as pure functions: no I/O, no clock, no defaults that allow.

pub mod address;
pub mod attribution;
pub mod devtools;
pub mod gate;
pub mod money;
pub mod secrets;
pub mod total;

mod admission;
mod bypass;
mod domains;
mod host;
mod request;
mod rule;
mod settings;
mod text;

pub use admission::{Admission, Blocked, Purpose, Scope};
pub use bypass::Bypass;
pub use domains::DomainList;
pub use host::Host;
pub use request::{Kind, Request};
pub use rule::{Rule, Then};
pub use settings::{Capability, Network, OnOutside, Policy};
pub use text::{Invalid, deserialize_parsed, one_line, present, shorten};
