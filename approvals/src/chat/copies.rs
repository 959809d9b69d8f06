//! The SQL that remembers each message, so that a later gateway can finish it.

use serde_json::Value;
use sqlx::{AnyPool, FromRow, Result, Row, any::AnyRow};

use crate::{
    Approval, State,
    store::{json_column, keyword},
};

pub(super) struct Copies<'a>(pub &'a AnyPool);

/// One approval in one channel.
pub(super) struct MessageCopy {
    pub handle: String,
    pub approval: String,
    pub channel: String,
    pub upload: Option<String>,
    pub posted: Option<Value>,
    pub stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Stage {
    Unsent,
    Asked,
    /// The confirmation is still to come.
    Approved,
    Closed,
}

impl Stage {
    pub fn of(approval: &Approval) -> Self {
        match approval.state {
            State::Pending => Self::Asked,
            State::Approved if approval.outcome.is_none() => Self::Approved,
            _ => Self::Closed,
        }
    }
}

impl FromRow<'_, AnyRow> for MessageCopy {
    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            handle: row.try_get("handle")?,
            approval: row.try_get("approval")?,
            channel: row.try_get("channel")?,
            upload: row.try_get("upload")?,
            posted: json_column(row, "posted")?,
            stage: keyword(row, "stage")?,
        })
    }
}

impl Copies<'_> {
    /// Made before the message is posted, so that its buttons work even if the service's reply is lost.
    pub async fn add(&self, approval: &str, channel: &str) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO chat_copies (handle, approval, channel, stage) VALUES ($1, $2, $3, 'unsent')
             ON CONFLICT DO NOTHING",
        );
        let handle = hex::encode(rand::random::<[u8; 16]>());
        insert.bind(handle).bind(approval).bind(channel).execute(self.0).await.map(drop)
    }

    pub async fn get(&self, handle: &str) -> Result<Option<MessageCopy>> {
        sqlx::query_as("SELECT * FROM chat_copies WHERE handle = $1").bind(handle).fetch_optional(self.0).await
    }

    /// Prompts that the owner has yet to see come first.
    pub async fn open(&self, channel: &str) -> Result<Vec<MessageCopy>> {
        let sql = "SELECT * FROM chat_copies WHERE channel = $1 AND stage <> 'closed'
                   ORDER BY stage <> 'unsent', (SELECT created_at FROM approvals WHERE id = approval)";
        sqlx::query_as(sql).bind(channel).fetch_all(self.0).await
    }

    pub async fn save(&self, copy: &MessageCopy) -> Result<()> {
        let update = sqlx::query("UPDATE chat_copies SET upload = $2, posted = $3, stage = $4 WHERE handle = $1");
        let update = update.bind(&copy.handle).bind(&copy.upload).bind(copy.posted.as_ref().map(Value::to_string));
        update.bind(copy.stage.to_string()).execute(self.0).await.map(drop)
    }
}
