//! All that SQLite and PostgreSQL are told differently. Every query elsewhere is written once, for both.

use sqlx::{Any, AnyPool, Executor, Transaction, any::AnyPoolOptions, migrate::Migrator};

use crate::AuditError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// Connects, and applies the migrations that are missing.
    pub async fn pool(self, options: AnyPoolOptions, url: &str) -> Result<AnyPool, AuditError> {
        let options = options.after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(self.settings()).await.map(drop) })
        });
        let pool = options.connect(url).await?;
        let own = match self {
            Self::Sqlite => sqlx::migrate!("migrations/sqlite"),
            Self::Postgres => sqlx::migrate!("migrations/postgres"),
        };
        let migrations = own.iter().chain(sqlx::migrate!("migrations/both").iter()).cloned().collect();
        Migrator::with_migrations(migrations).run(&pool).await?;
        Ok(pool)
    }

    pub async fn begin_alone(self, pool: &AnyPool) -> sqlx::Result<Transaction<'static, Any>> {
        match self {
            Self::Sqlite => pool.begin_with("BEGIN IMMEDIATE").await,
            Self::Postgres => {
                // Each statement must see what the lock's last holder wrote, whatever the server's default is.
                let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
                // Not a lock on the table, which would keep vacuuming out.
                transaction.execute("SELECT pg_advisory_xact_lock(hashtext('chaperone'))").await?;
                Ok(transaction)
            }
        }
    }

    /// A transaction that sees nothing of what is written while it runs.
    pub async fn begin_snapshot(self, pool: &AnyPool) -> sqlx::Result<Transaction<'static, Any>> {
        match self {
            Self::Sqlite => pool.begin().await,
            Self::Postgres => pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await,
        }
    }

    /// For a statement with thousands of parameters. SQLite takes `$1` too, but in quadratic time.
    pub fn parameter(self, number: usize) -> String {
        match self {
            Self::Sqlite => "?".into(),
            Self::Postgres => format!("${number}"),
        }
    }

    /// Left to itself, SQLite may walk an agent's whole history to find one session.
    pub fn index_hint(self, index: Option<&str>) -> String {
        index.filter(|_| self == Self::Sqlite).map(|index| format!("INDEXED BY {index}")).unwrap_or_default()
    }

    /// A commit must survive a power cut: a request is released on the strength of it.
    fn settings(self) -> &'static str {
        match self {
            // What retention removes must not linger in free pages.
            Self::Sqlite => "PRAGMA secure_delete = on; PRAGMA journal_mode = wal; PRAGMA synchronous = full",
            // A node that freezes in the middle of a transaction must not keep the chain from the others.
            Self::Postgres => {
                "SET idle_in_transaction_session_timeout = '8s';
                 SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
            }
        }
    }
}
