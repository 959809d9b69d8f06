//! Reading the trace.

use serde::{Deserialize, Serialize};
use sqlx::QueryBuilder;

use crate::{AuditError, Database, Event, event::Row};

/// Which events to read. Absent or empty fields match everything.
#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Filter {
    pub agent: Option<String>,
    pub session: Option<String>,
    /// Only events with a greater `seq`.
    #[param(required = false)]
    pub after: i64,
    /// From 1 to 10000; 1000 if absent.
    pub limit: Option<u32>,
}

impl Filter {
    pub fn page_size(&self) -> u32 {
        self.limit.unwrap_or(1000).clamp(1, 10_000)
    }
}

impl Database {
    /// One page of events, oldest first.
    pub async fn events(&self, filter: &Filter) -> Result<Vec<Event>, AuditError> {
        let mut query = QueryBuilder::new("SELECT * FROM events WHERE seq > ");
        query.push_bind(filter.after);
        for (condition, value) in [(" AND agent = ", &filter.agent), (" AND session = ", &filter.session)] {
            if let Some(value) = value.as_ref().filter(|value| !value.is_empty()) {
                query.push(condition).push_bind(value);
            }
        }
        query.push(" ORDER BY seq LIMIT ").push_bind(filter.page_size());
        Ok(query.build_query_as::<Row>().fetch_all(&self.pool).await?.into_iter().map(Event::from).collect())
    }
}
