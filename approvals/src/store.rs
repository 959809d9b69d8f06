//! The SQL behind the desk.

use std::{error::Error, str::FromStr};

use serde::de::DeserializeOwned;
use serde_json::json;
use sqlx::{AnyPool, FromRow, Result, Row, any::AnyRow};

use crate::{Approval, Outcome, State, ledger::GATEWAY_STOPPED};

#[derive(Clone)]
pub(crate) struct Store(pub AnyPool);

/// Every column but the picture.
macro_rules! with_columns {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            " id, agent, session, node, state, created_at, expires_at, decided_by, reason, prompt, outcome,",
            " CAST(screenshot IS NOT NULL AS INTEGER) AS has_screenshot ",
            $after
        )
    };
}

impl Store {
    pub async fn insert(&self, approval: &Approval, screenshot: Option<Vec<u8>>) -> Result<()> {
        let Approval { id, agent, session, node, state, created_at, expires_at, prompt, .. } = approval;
        let insert = sqlx::query(
            "INSERT INTO approvals (id, agent, session, node, state, created_at, expires_at, prompt, screenshot)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        );
        let insert = insert.bind(id).bind(agent).bind(session).bind(node).bind(state.to_string());
        let insert = insert.bind(created_at).bind(expires_at);
        insert.bind(json!(prompt).to_string()).bind(screenshot).execute(&self.0).await.map(drop)
    }

    pub async fn get(&self, id: &str) -> Result<Option<Approval>> {
        sqlx::query_as(with_columns!("SELECT", "FROM approvals WHERE id = $1")).bind(id).fetch_optional(&self.0).await
    }

    /// The newest thousand, oldest first.
    pub async fn list(&self, state: Option<State>) -> Result<Vec<Approval>> {
        let select = match state {
            Some(state) => sqlx::query_as(with_columns!(
                "SELECT",
                "FROM approvals WHERE state = $1 ORDER BY created_at DESC LIMIT 1000"
            ))
            .bind(state.to_string()),
            None => sqlx::query_as(with_columns!("SELECT", "FROM approvals ORDER BY created_at DESC LIMIT 1000")),
        };
        let mut newest: Vec<Approval> = select.fetch_all(&self.0).await?;
        newest.reverse();
        Ok(newest)
    }

    pub async fn last_settled(&self, count: i64) -> Result<Vec<Approval>> {
        let sql = with_columns!("SELECT", "FROM approvals WHERE state <> 'pending' ORDER BY created_at DESC LIMIT $1");
        sqlx::query_as(sql).bind(count).fetch_all(&self.0).await
    }

    /// What gateways that are gone have left unfinished.
    pub async fn orphaned(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM approvals WHERE state IN ('pending', 'approved') AND outcome IS NULL
                   AND node NOT IN (SELECT id FROM nodes)";
        sqlx::query_scalar(sql).fetch_all(&self.0).await
    }

    /// The id and state of each unfinished approval of other nodes than `node`.
    pub async fn unfinished_elsewhere(&self, node: &str) -> Result<Vec<(String, String)>> {
        let sql =
            "SELECT id, state FROM approvals WHERE state IN ('pending', 'approved') AND outcome IS NULL AND node <> $1";
        sqlx::query_as(sql).bind(node).fetch_all(&self.0).await
    }

    /// How many of an agent's holds wait on other nodes than `node`, and how many it has let lapse `since`.
    pub async fn tally(&self, agent: &str, node: &str, since: &str) -> Result<(i64, i64)> {
        let sql = "SELECT (SELECT count(*) FROM approvals WHERE state = 'pending' AND agent = $1 AND node <> $2),
                   (SELECT count(*) FROM approvals WHERE state = 'lapsed' AND created_at > $3 AND agent = $1 AND reason <> $4)";
        sqlx::query_as(sql).bind(agent).bind(node).bind(since).bind(GATEWAY_STOPPED).fetch_one(&self.0).await
    }

    pub async fn screenshot(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let select = sqlx::query_scalar("SELECT screenshot FROM approvals WHERE id = $1");
        Ok(select.bind(id).fetch_optional(&self.0).await?.flatten())
    }

    /// The one step out of `pending`. Of several racing calls, one gets the row.
    pub async fn settle(
        &self,
        id: &str,
        state: State,
        by: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Option<Approval>> {
        let sql = with_columns!(
            "UPDATE approvals SET state = $2, decided_by = $3, reason = $4 WHERE id = $1 AND state = 'pending' RETURNING",
            ""
        );
        // Reading to the end is what commits the statement.
        Ok(sqlx::query_as(sql).bind(id).bind(state.to_string()).bind(by).bind(reason).fetch_all(&self.0).await?.pop())
    }

    pub async fn conclude(&self, id: &str, outcome: &Outcome) -> Result<Option<Approval>> {
        let sql = with_columns!(
            "UPDATE approvals SET outcome = $2 WHERE id = $1 AND state = 'approved' AND outcome IS NULL RETURNING",
            ""
        );
        Ok(sqlx::query_as(sql).bind(id).bind(json!(outcome).to_string()).fetch_all(&self.0).await?.pop())
    }

    pub async fn remember(&self, approval: &Approval) -> Result<()> {
        let insert = sqlx::query("INSERT INTO remembered_steps VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        insert.bind(&approval.agent).bind(&approval.prompt.step).bind(&approval.id).execute(&self.0).await.map(drop)
    }

    pub async fn remembering(&self, agent: &str, step: &str) -> Result<Option<String>> {
        let select = sqlx::query_scalar("SELECT approval FROM remembered_steps WHERE agent = $1 AND step = $2");
        select.bind(agent).bind(step).fetch_optional(&self.0).await
    }

    pub async fn remembered(&self) -> Result<Vec<Approval>> {
        let sql = with_columns!(
            "SELECT",
            "FROM approvals WHERE id IN (SELECT approval FROM remembered_steps) ORDER BY created_at"
        );
        sqlx::query_as(sql).fetch_all(&self.0).await
    }

    pub async fn forget(&self, approval: &str) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM remembered_steps WHERE approval = $1");
        Ok(delete.bind(approval).execute(&self.0).await?.rows_affected() > 0)
    }
}

impl FromRow<'_, AnyRow> for Approval {
    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            agent: row.try_get("agent")?,
            session: row.try_get("session")?,
            node: row.try_get("node")?,
            state: keyword(row, "state")?,
            created_at: row.try_get("created_at")?,
            expires_at: row.try_get("expires_at")?,
            decided_by: row.try_get("decided_by")?,
            reason: row.try_get("reason")?,
            prompt: json_column(row, "prompt")?,
            outcome: json_column(row, "outcome")?,
            has_screenshot: row.try_get::<i32, _>("has_screenshot")? != 0,
        })
    }
}

pub(crate) fn keyword<T: FromStr<Err: Error + Send + Sync + 'static>>(row: &AnyRow, column: &str) -> Result<T> {
    row.try_get::<&str, _>(column)?.parse().map_err(sqlx::Error::decode)
}

/// SQL's null reads as JSON's.
pub(crate) fn json_column<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    serde_json::from_str(row.try_get::<Option<&str>, _>(column)?.unwrap_or("null")).map_err(sqlx::Error::decode)
}
