//! Reading the trace.

use serde::{Deserialize, Serialize};
use sqlx::{QueryBuilder, Sqlite, SqliteExecutor};
use utoipa::ToSchema;

use crate::{AuditError, Database, Event, Outcome, event::Row};

/// Which events to read. Absent or empty fields match everything.
#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Filter {
    pub agent: Option<String>,
    pub session: Option<String>,
    pub outcome: Option<String>,
    /// Only events with a greater `seq`.
    #[param(required = false)]
    pub after: i64,
    /// Only events with a smaller `seq`.
    pub before: Option<i64>,
    /// From 1 to 10000; 1000 if absent.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct SessionSummary {
    pub id: String,
    pub agent: String,
    /// Of the event that started it.
    pub seq: i64,
    pub started_at: String,
    pub first_command: Option<String>,
    pub commands: i64,
    /// Events of any kind with that outcome.
    pub failed: i64,
    pub refused: i64,
}

impl Filter {
    pub fn page_size(&self) -> u32 {
        self.limit.unwrap_or(1000).clamp(1, 10_000)
    }

    /// `SELECT columns` of the matching events, open for more conditions.
    fn select(&self, columns: &'static str) -> QueryBuilder<Sqlite> {
        let [agent, session, outcome] =
            [&self.agent, &self.session, &self.outcome].map(|value| value.as_ref().filter(|value| !value.is_empty()));
        // Left to itself, SQLite may walk an agent's whole history to find one session.
        let index = match (session, agent, outcome) {
            (Some(_), _, Some(_)) => "INDEXED BY events_by_session_outcome",
            (Some(_), _, None) => "INDEXED BY events_by_session",
            (None, Some(_), Some(_)) => "INDEXED BY events_by_agent_outcome",
            (None, Some(_), None) => "INDEXED BY events_by_agent",
            (None, None, Some(_)) => "INDEXED BY events_by_outcome",
            (None, None, None) => "",
        };
        let mut query = QueryBuilder::new(format!("SELECT {columns} FROM events AS found {index} WHERE seq > "));
        query.push_bind(self.after).push(" AND seq < ").push_bind(self.before.unwrap_or(i64::MAX));
        for (condition, value) in [(" AND agent = ", agent), (" AND session = ", session), (" AND outcome = ", outcome)]
        {
            if let Some(value) = value {
                query.push(condition).push_bind(value);
            }
        }
        query
    }
}

impl Database {
    /// One page of events, oldest first.
    pub async fn events(&self, filter: &Filter) -> Result<Vec<Event>, AuditError> {
        self.page(filter, " ORDER BY seq LIMIT ").await
    }

    /// One page of events, newest first.
    pub async fn latest_events(&self, filter: &Filter) -> Result<Vec<Event>, AuditError> {
        self.page(filter, " ORDER BY seq DESC LIMIT ").await
    }

    /// One page of sessions, newest first. They are counted from the chain itself, so `verify` vouches for them.
    pub async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, AuditError> {
        let mut query = Filter { outcome: Some(Outcome::Started.to_string()), ..filter.clone() }.select(
            "session AS id, agent, seq, at AS started_at,
             (SELECT iif(json_valid(detail), detail ->> 'cmd', NULL) FROM events
              WHERE session = found.session AND kind = 'command' ORDER BY seq LIMIT 1) AS first_command,
             (SELECT count(*) FROM events WHERE session = found.session AND kind = 'command') AS commands,
             (SELECT count(*) FROM events WHERE session = found.session AND outcome = 'failed') AS failed,
             (SELECT count(*) FROM events WHERE session = found.session AND outcome = 'refused') AS refused",
        );
        query.push(" AND kind = 'session' ORDER BY seq DESC LIMIT ").push_bind(filter.page_size());
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    /// The JPEG that a `picture` event names.
    pub async fn picture(&self, sha256: &str) -> Result<Option<Vec<u8>>, AuditError> {
        Ok(picture(&self.pool, sha256).await?)
    }

    async fn page(&self, filter: &Filter, order: &'static str) -> Result<Vec<Event>, AuditError> {
        let mut query = filter.select("*");
        query.push(order).push_bind(filter.page_size());
        Ok(query.build_query_as::<Row>().fetch_all(&self.pool).await?.into_iter().map(Event::from).collect())
    }
}

pub(crate) async fn picture(database: impl SqliteExecutor<'_>, sha256: &str) -> sqlx::Result<Option<Vec<u8>>> {
    sqlx::query_scalar("SELECT jpeg FROM pictures WHERE sha256 = $1").bind(sha256).fetch_optional(database).await
}
