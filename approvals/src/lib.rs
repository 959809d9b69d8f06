//! Holds and their life cycle: asked once, settled once, and on disk before anything is released.

pub mod chat;

mod approval;
mod desk;
mod error;
mod ledger;
mod nodes;
mod prompt;
mod settling;
mod store;
mod ticket;

pub use approval::{Approval, Delivery, Outcome, State};
pub use desk::{Desk, Question};
pub use error::DeskError;
pub use nodes::{Decision, Nodes};
pub use prompt::{Claims, Field, HeldRequest, Prompt, Subject};
pub use settling::Answer;
pub use ticket::{Permit, Ticket, Verdict};
