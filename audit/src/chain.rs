//! The chain: each event's hash covers the one before, and a file outside the database names the last.

use std::{fmt, io, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{AuditError, Database, event::Row};

/// The last event of a chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

/// All that an event's hash is made of. It proves the event's place and time without telling its content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Link {
    previous: String,
    pub seq: i64,
    pub at: String,
    content: String,
}

const ROWS_PER_INSERT: usize = 1000;
const COLUMNS: usize = 9;

impl Head {
    pub(crate) fn read(file: &Path) -> Option<Self> {
        std::fs::read_to_string(file).ok()?.parse().ok()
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

impl FromStr for Head {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim().split_once(':').and_then(|(seq, hash)| Some((seq.parse().ok()?, hash.to_owned())));
        let (seq, hash) =
            parts.filter(|(seq, _)| *seq > 0).ok_or("a head is an event's number, a colon and its hash")?;
        Ok(Self { seq, hash })
    }
}

impl Link {
    pub fn new(previous: &Head, row: &Row) -> Self {
        let Row { seq, at, agent, session, approval, kind, outcome, detail, hash: _, jpeg: _ } = row;
        let content = digest(json!([agent, session, approval, kind, outcome, detail]).to_string());
        Self { previous: previous.hash.clone(), seq: *seq, at: at.clone(), content }
    }

    pub fn head(&self) -> Head {
        let Self { previous, seq, at, content } = self;
        Head { seq: *seq, hash: digest(json!([previous, seq, at, content]).to_string()) }
    }
}

impl Database {
    /// Numbers, links and inserts `rows`. The caller commits, and then writes the head that this returns.
    pub(crate) async fn extend_chain(
        &self,
        transaction: &mut AnyConnection,
        rows: &mut [Row],
    ) -> Result<Head, AuditError> {
        let last = sqlx::query_as("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1");
        let stored: Head = last.fetch_optional(&mut *transaction).await?.unwrap_or_default();
        // Going on from the head file keeps a cut or rewritten end visible for good.
        let mut head = Head::read(&self.head_file).filter(|anchor| anchor.seq >= stored.seq).unwrap_or(stored);
        for row in rows.iter_mut() {
            row.seq = head.seq + 1;
            head = Link::new(&head, row).head();
            row.hash.clone_from(&head.hash);
        }
        for chunk in rows.chunks(ROWS_PER_INSERT) {
            let parameters: Vec<_> = (1..=chunk.len() * COLUMNS).map(|it| self.dialect.parameter(it)).collect();
            let values: Vec<_> = parameters.chunks(COLUMNS).map(|row| row.join(",")).collect();
            let mut insert = sqlx::query(AssertSqlSafe(format!("INSERT INTO events VALUES ({})", values.join("),("))));
            for row in chunk {
                insert = insert.bind(row.seq).bind(&row.at).bind(&row.agent).bind(&row.session).bind(&row.approval);
                insert = insert.bind(&row.kind).bind(&row.outcome).bind(&row.detail).bind(&row.hash);
            }
            insert.persistent(false).execute(&mut *transaction).await?;
        }
        for row in rows.iter().filter(|row| row.jpeg.is_some()) {
            let upsert = "INSERT INTO pictures VALUES ($1, $2, $3) ON CONFLICT (sha256) DO UPDATE SET last_seq = $2";
            sqlx::query(upsert)
                .bind(row.picture())
                .bind(row.seq)
                .bind(row.jpeg.clone())
                .execute(&mut *transaction)
                .await?;
        }
        Ok(head)
    }
}

/// How many of `rows` an earlier attempt has stored. A commit can succeed and its answer be lost.
pub(crate) async fn already_stored(transaction: &mut AnyConnection, rows: &[Row]) -> sqlx::Result<usize> {
    let Some((index, last)) = rows.iter().enumerate().rfind(|(_, row)| !row.hash.is_empty()) else { return Ok(0) };
    let select = sqlx::query("SELECT seq FROM events WHERE seq = $1 AND hash = $2").bind(last.seq).bind(&last.hash);
    Ok(select.fetch_optional(transaction).await?.map_or(0, |_| index + 1))
}

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
