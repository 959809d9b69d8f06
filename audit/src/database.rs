//! The database: SQLite in the data folder, or a PostgreSQL that several gateways share.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use sqlx::{
    Any, AnyConnection, AnyPool, Connection, Transaction,
    any::{AnyPoolOptions, install_default_drivers},
};
use url::Url;

use crate::{AuditError, dialect::Dialect};

#[derive(Clone)]
pub struct Database {
    pub pool: AnyPool,
    pub(crate) dialect: Dialect,
    pub(crate) head_file: PathBuf,
    place: String,
}

/// How long a query waits for a server that does not answer.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

impl Database {
    /// Opens the SQLite database in `folder`, creating it or bringing it up to date.
    pub async fn open(folder: &Path) -> Result<Self, AuditError> {
        install_default_drivers();
        let file = Url::from_file_path(std::path::absolute(Self::file(folder))?);
        let file = file.map_err(|()| sqlx::Error::InvalidArgument("the folder's path cannot be used".into()))?;
        let url = format!("sqlite://{}?mode=rwc", file.path());
        let pool = Dialect::Sqlite.pool(AnyPoolOptions::new().max_connections(4), &url).await?;
        let place = format!("SQLite in {}", folder.display());
        Ok(Self { pool, dialect: Dialect::Sqlite, head_file: folder.join("trace.head"), place })
    }

    /// Connects to PostgreSQL and brings its tables up to date. The trace's head is kept in `folder`.
    pub async fn connect(url: &Url, folder: &Path) -> Result<Self, AuditError> {
        install_default_drivers();
        // A pool would try again until its time is up, and then not say what went wrong.
        let first = tokio::time::timeout(CONNECT_PATIENCE * 2, AnyConnection::connect(url.as_str())).await;
        first.map_err(|_| AuditError::Silent)??.close().await?;
        let options = AnyPoolOptions::new().max_connections(8).acquire_timeout(CONNECT_PATIENCE);
        let pool = Dialect::Postgres.pool(options, url.as_str()).await?;
        // Not the SQLite trace's head, whose events would seem to have been removed from this one.
        let head_file = folder.join("shared-trace.head");
        Ok(Self { pool, dialect: Dialect::Postgres, head_file, place: Self::describe(url) })
    }

    /// Names a PostgreSQL database, with nothing of how to sign in to it.
    pub fn describe(url: &Url) -> String {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("PostgreSQL at {}{port}{}", url.host_str().unwrap_or("localhost"), url.path())
    }

    pub fn file(folder: &Path) -> PathBuf {
        folder.join("chaperone.db")
    }

    /// A transaction beside which no other of this kind runs, in any process.
    pub async fn begin_alone(&self) -> sqlx::Result<Transaction<'static, Any>> {
        self.dialect.begin_alone(&self.pool).await
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.place)
    }
}

/// A time as it is stored and shown: RFC 3339 in UTC with milliseconds, which sorts as text.
pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}
