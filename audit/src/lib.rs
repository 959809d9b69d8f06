//! The hash-chained record of everything that happens, and the database that holds it.

mod chain;
mod database;
mod dialect;
mod event;
mod query;
mod retention;
mod verify;
mod writer;

pub use chain::Head;
pub use database::{Database, timestamp};
pub use event::{Entry, Event, Kind, Outcome};
pub use query::{Filter, SessionSummary};
pub use verify::{Expected, Fault};
pub use writer::Audit;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database does not answer")]
    Silent,
    #[error("the database cannot be brought up to date: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the trace's head file failed: {0}")]
    Head(#[from] std::io::Error),
    #[error("the trace cannot be written; check the database, and the disk that holds the data folder")]
    Unwritable,
    #[error("the trace does not verify: {0}")]
    Tampered(#[from] Fault),
}
