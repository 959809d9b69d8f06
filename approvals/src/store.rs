//! The SQL behind the desk.

use sqlx::{Result, SqlitePool, types::Json};

use crate::{Approval, Outcome, State};

pub(crate) struct Store(pub SqlitePool);

/// Every column but the picture.
macro_rules! with_columns {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            " id, agent, session, state, created_at, expires_at, decided_by, reason, prompt, outcome,",
            " screenshot IS NOT NULL AS has_screenshot ",
            $after
        )
    };
}

impl Store {
    pub async fn insert(&self, approval: &Approval, screenshot: Option<Vec<u8>>) -> Result<()> {
        let Approval { id, agent, session, state, created_at, expires_at, prompt, .. } = approval;
        let insert = sqlx::query(
            "INSERT INTO approvals (id, agent, session, state, created_at, expires_at, prompt, screenshot)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        );
        let insert = insert.bind(id).bind(agent).bind(session).bind(state).bind(created_at).bind(expires_at);
        insert.bind(Json(prompt)).bind(screenshot).execute(&self.0).await.map(drop)
    }

    pub async fn get(&self, id: &str) -> Result<Option<Approval>> {
        sqlx::query_as(with_columns!("SELECT", "FROM approvals WHERE id = $1")).bind(id).fetch_optional(&self.0).await
    }

    /// The newest thousand, oldest first.
    pub async fn list(&self, state: Option<State>) -> Result<Vec<Approval>> {
        let sql = with_columns!(
            "SELECT",
            "FROM approvals WHERE $1 IS NULL OR state = $1 ORDER BY created_at DESC LIMIT 1000"
        );
        let mut newest: Vec<Approval> = sqlx::query_as(sql).bind(state).fetch_all(&self.0).await?;
        newest.reverse();
        Ok(newest)
    }

    pub async fn unfinished(&self) -> Result<Vec<Approval>> {
        let sql = with_columns!(
            "SELECT",
            "FROM approvals WHERE state = 'pending' OR (state = 'approved' AND outcome IS NULL)"
        );
        sqlx::query_as(sql).fetch_all(&self.0).await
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
        Ok(sqlx::query_as(sql).bind(id).bind(state).bind(by).bind(reason).fetch_all(&self.0).await?.pop())
    }

    pub async fn conclude(&self, id: &str, outcome: &Outcome) -> Result<Option<Approval>> {
        let sql = with_columns!("UPDATE approvals SET outcome = $2 WHERE id = $1 AND outcome IS NULL RETURNING", "");
        Ok(sqlx::query_as(sql).bind(id).bind(Json(outcome)).fetch_all(&self.0).await?.pop())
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
