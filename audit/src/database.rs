//! The embedded database.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use crate::AuditError;

#[derive(Debug, Clone)]
pub struct Database {
    pub pool: SqlitePool,
    pub(crate) head_file: PathBuf,
}

impl Database {
    /// Opens the database in `folder`, creating it or bringing it up to date.
    pub async fn open(folder: &Path) -> Result<Self, AuditError> {
        let options = SqliteConnectOptions::new()
            .filename(Self::file(folder))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // What retention removes must not linger in free pages.
            .pragma("secure_delete", "on")
            // A commit must survive a power cut: a request is released on the strength of it.
            .synchronous(SqliteSynchronous::Full);
        let pool = SqlitePoolOptions::new().max_connections(4).connect_with(options).await?;
        sqlx::migrate!().run(&pool).await?;
        Ok(Self { pool, head_file: folder.join("trace.head") })
    }

    pub fn file(folder: &Path) -> PathBuf {
        folder.join("chaperone.db")
    }
}

/// A time as it is stored and shown: RFC 3339 in UTC with milliseconds, which sorts as text.
pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}
