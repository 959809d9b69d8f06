//! Holds and their life cycle: asked once, settled once, and on disk before anything is released.

pub mod chat;

mod approval;
mod desk;
mod prompt;
mod store;
mod ticket;

pub use approval::{Approval, Delivery, Outcome, State};
pub use desk::{Answer, Desk, DeskError, Question};
pub use prompt::{Claims, Field, HeldRequest, Prompt, Subject};
pub use ticket::{Permit, Ticket, Verdict};
