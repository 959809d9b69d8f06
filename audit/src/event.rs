//! What is recorded.

use std::time::SystemTime;

use chaperone_policy::secrets::Redacted;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::timestamp;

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
    /// The page after a command.
    Picture,
    /// The removal of the oldest events.
    Retention,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantNames)]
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

impl Event {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind.to_string()
    }

    pub fn ended(&self, outcome: Outcome) -> bool {
        self.outcome == outcome.to_string()
    }

    /// A text in the detail. It may have come from a page or an agent.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.detail.get(name)?.as_str().filter(|text| !text.is_empty())
    }
}

/// An event as it is stored and hashed, with its detail still text.
#[derive(Debug, Default, sqlx::FromRow)]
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
    /// The picture that the event names, on its way to the database.
    #[sqlx(skip)]
    pub jpeg: Option<Vec<u8>>,
}

impl Row {
    /// An event of this moment, not yet linked into the chain.
    pub fn new(kind: Kind, outcome: Outcome, detail: &Value) -> Self {
        let (kind, outcome, detail) = (kind.to_string(), outcome.to_string(), detail.to_string());
        Self { at: timestamp(SystemTime::now()), kind, outcome, detail, ..Self::default() }
    }

    /// The digest of the picture that this event names.
    pub fn picture(&self) -> Option<String> {
        let detail = (self.kind == "picture").then(|| serde_json::from_str::<Value>(&self.detail).ok())??;
        Some(detail.get("sha256")?.as_str()?.to_owned())
    }
}

impl From<Row> for Event {
    fn from(Row { seq, at, agent, session, approval, kind, outcome, detail, hash, .. }: Row) -> Self {
        let detail = serde_json::from_str(&detail).unwrap_or(Value::String(detail));
        Self { seq, at, agent, session, approval, kind, outcome, detail, hash }
    }
}
