//! What is recorded.

use chaperone_policy::secrets::Redacted;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// Something to record.
#[derive(Debug)]
pub struct Entry {
    pub agent: Option<String>,
    pub session: Option<String>,
    pub approval: Option<String>,
    pub kind: Kind,
    pub outcome: Outcome,
    pub detail: Redacted<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// The gateway's own life, and the owner's credential.
    Gateway,
    Session,
    Command,
    /// A decision about a host or an address.
    Connection,
    /// A decision of the write gate, or a tab's navigation.
    Request,
    Approval,
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Started,
    Ended,
    Done,
    Failed,
    Allowed,
    Refused,
    Held,
    Approved,
    Denied,
    Expired,
    Lapsed,
    Released,
    Unknown,
}

/// A recorded entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub seq: i64,
    pub at: String,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub approval: Option<String>,
    pub kind: String,
    pub outcome: String,
    pub detail: Value,
    pub hash: String,
}

/// An event as it is stored and hashed, with its detail still text.
#[derive(Debug, sqlx::FromRow)]
pub(crate) struct Row {
    pub seq: i64,
    pub at: String,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub approval: Option<String>,
    pub kind: String,
    pub outcome: String,
    pub detail: String,
    pub hash: String,
}

impl From<Row> for Event {
    fn from(Row { seq, at, agent, session, approval, kind, outcome, detail, hash }: Row) -> Self {
        let detail = serde_json::from_str(&detail).unwrap_or(Value::String(detail));
        Self { seq, at, agent, session, approval, kind, outcome, detail, hash }
    }
}
