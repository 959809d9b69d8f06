//! Reading the trace.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{Any, AnyExecutor, AssertSqlSafe, FromRow, any::AnyRow};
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

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, FromRow)]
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
}

impl Database {
    /// One page of events, oldest first.
    pub async fn events(&self, filter: &Filter) -> Result<Vec<Event>, AuditError> {
        self.page(filter, "ORDER BY seq").await
    }

    /// One page of events, newest first.
    pub async fn latest_events(&self, filter: &Filter) -> Result<Vec<Event>, AuditError> {
        self.page(filter, "ORDER BY seq DESC").await
    }

    /// One page of sessions, newest first. They are counted from the chain itself, so `verify` vouches for them.
    pub async fn sessions(&self, filter: &Filter) -> Result<Vec<SessionSummary>, AuditError> {
        let columns = "session AS id, agent, seq, at AS started_at,
             (SELECT detail FROM events WHERE session = found.session AND kind = 'command' ORDER BY seq LIMIT 1)
              AS first_command,
             (SELECT count(*) FROM events WHERE session = found.session AND kind = 'command') AS commands,
             (SELECT count(*) FROM events WHERE session = found.session AND outcome = 'failed') AS failed,
             (SELECT count(*) FROM events WHERE session = found.session AND outcome = 'refused') AS refused";
        let filter = Filter { outcome: Some(Outcome::Started.to_string()), ..filter.clone() };
        let mut sessions: Vec<SessionSummary> =
            self.select(columns, &filter, "AND kind = 'session' ORDER BY seq DESC").await?;
        let line_of = |detail: String| Some(serde_json::from_str::<Value>(&detail).ok()?.get("cmd")?.as_str()?.into());
        sessions.iter_mut().for_each(|session| session.first_command = session.first_command.take().and_then(line_of));
        Ok(sessions)
    }

    /// The JPEG that a `picture` event names.
    pub async fn picture(&self, sha256: &str) -> Result<Option<Vec<u8>>, AuditError> {
        Ok(picture(&self.pool, sha256).await?)
    }

    async fn page(&self, filter: &Filter, order: &'static str) -> Result<Vec<Event>, AuditError> {
        Ok(self.select::<Row>("*", filter, order).await?.into_iter().map(Event::from).collect())
    }

    /// One page of `columns` of the matching events. `rest` follows the filter's own conditions.
    async fn select<T>(&self, columns: &'static str, filter: &Filter, rest: &'static str) -> sqlx::Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let [agent, session, outcome] =
            [&filter.agent, &filter.session, &filter.outcome].map(|value| value.as_ref().filter(|it| !it.is_empty()));
        let hint = self.dialect.index_hint(match (session, agent, outcome) {
            (Some(_), _, Some(_)) => Some("events_by_session_outcome"),
            (Some(_), _, None) => Some("events_by_session"),
            (None, Some(_), Some(_)) => Some("events_by_agent_outcome"),
            (None, Some(_), None) => Some("events_by_agent"),
            (None, None, Some(_)) => Some("events_by_outcome"),
            (None, None, None) => None,
        });
        let given = [("agent", agent), ("session", session), ("outcome", outcome)];
        let (names, values): (Vec<_>, Vec<_>) = given.into_iter().filter_map(|(name, it)| Some((name, it?))).unzip();
        let conditions: String = names.iter().zip(4..).map(|(name, at)| format!("AND {name} = ${at} ")).collect();
        let sql = format!(
            "SELECT {columns} FROM events AS found {hint} WHERE seq > $1 AND seq < $2 {conditions} {rest} LIMIT $3"
        );
        let query = sqlx::query_as::<Any, T>(AssertSqlSafe(sql)).bind(filter.after);
        let query = query.bind(filter.before.unwrap_or(i64::MAX)).bind(i64::from(filter.page_size()));
        values.into_iter().fold(query, |query, value| query.bind(value)).fetch_all(&self.pool).await
    }
}

pub(crate) async fn picture(database: impl AnyExecutor<'_>, sha256: &str) -> sqlx::Result<Option<Vec<u8>>> {
    sqlx::query_scalar("SELECT jpeg FROM pictures WHERE sha256 = $1").bind(sha256).fetch_optional(database).await
}
