//! The chain: each event's hash covers the one before, and a file outside the database names the last.

use std::{fmt, io, path::Path};

use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};

use crate::{AuditError, Database, event::Row};

/// The last event of a chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("event {0} was edited")]
    Edited(i64),
    #[error("events {first} to {last} were removed")]
    Removed { first: i64, last: i64 },
    #[error("the trace was cut short: it ends at event {found} and should reach {expected}")]
    Truncated { found: i64, expected: i64 },
    #[error("the trace was rewritten: event {0} is not the one that trace.head names")]
    Rewritten(i64),
    #[error("trace.head is missing or damaged, so the end of the trace cannot be checked")]
    NoHead,
}

impl Database {
    /// Walks the whole chain, and returns its head or its first fault.
    pub async fn verify(&self) -> Result<Result<Head, Fault>, AuditError> {
        let anchor = Head::read(&self.head_file);
        let mut head = Head::default();
        let mut rows = sqlx::query_as::<_, Row>("SELECT * FROM events ORDER BY seq").fetch(&self.pool);
        while let Some(row) = rows.try_next().await? {
            if row.seq > head.seq + 1 {
                return Ok(Err(Fault::Removed { first: head.seq + 1, last: row.seq - 1 }));
            }
            if row.hash != link(&head.hash, &row) {
                return Ok(Err(Fault::Edited(row.seq)));
            }
            head = Head { seq: row.seq, hash: row.hash };
            if anchor.as_ref().is_some_and(|anchor| anchor.seq == head.seq && *anchor != head) {
                return Ok(Err(Fault::Rewritten(head.seq)));
            }
        }
        Ok(match anchor {
            None if head.seq > 0 => Err(Fault::NoHead),
            Some(anchor) if anchor.seq > head.seq => Err(Fault::Truncated { found: head.seq, expected: anchor.seq }),
            _ => Ok(head),
        })
    }
}

impl Head {
    pub(crate) fn read(file: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let (seq, hash) = text.trim().split_once(':')?;
        Some(Self { seq: seq.parse().ok()?, hash: hash.to_owned() })
    }

    pub(crate) async fn write(&self, file: &Path) -> io::Result<()> {
        let draft = file.with_extension(format!("{}.tmp", std::process::id()));
        tokio::fs::write(&draft, format!("{self}\n")).await?;
        tokio::fs::rename(draft, file).await
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.seq, self.hash)
    }
}

/// SHA-256 of a JSON array: the previous hash, then every column but the hash.
pub(crate) fn link(previous: &str, row: &Row) -> String {
    let Row { seq, at, agent, session, approval, kind, outcome, detail, hash: _ } = row;
    let columns = serde_json::json!([previous, seq, at, agent, session, approval, kind, outcome, detail]);
    hex::encode(Sha256::digest(columns.to_string()))
}
