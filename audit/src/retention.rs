//! Removes the oldest events, and puts that on the chain: the record keeps the last removed link, where checks then start.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::AnyConnection;

use crate::{AuditError, Database, Kind, Outcome, chain::Link, event::Row, timestamp, verify::Walk};

#[derive(Serialize, Deserialize)]
struct Removal {
    removed: usize,
    last: Link,
}

impl Database {
    /// Removes one batch of what is older than `cutoff`, and returns how many events that was.
    pub(crate) async fn expire_oldest(&self, cutoff: SystemTime) -> Result<usize, AuditError> {
        let cutoff = timestamp(cutoff);
        let mut transaction = self.begin_alone().await?;
        let (mut walk, mut removed) = (Walk::start(&mut transaction).await?, 0);
        let rows = walk.next_rows(&mut transaction).await?;
        let expired: Vec<_> = rows.into_iter().take_while(|row| row.at < cutoff).collect();
        // Replacing one retention record with another would never end.
        if expired.iter().all(|row| row.kind == Kind::Retention.to_string()) {
            return Ok(0);
        }
        // Checked first, or the evidence of tampering would expire with them.
        for row in &expired {
            walk.step(&mut transaction, row).await?;
            removed += 1;
        }
        let Some(last) = walk.link else { return Ok(0) };
        let record = Row::new(Kind::Retention, Outcome::Expired, &json!(Removal { removed, last }));
        let head = self.extend_chain(&mut transaction, &mut [record]).await?;
        for delete in ["DELETE FROM events WHERE seq <= $1", "DELETE FROM pictures WHERE last_seq <= $1"] {
            sqlx::query(delete).bind(walk.head.seq).execute(&mut *transaction).await?;
        }
        for statement in [
            "DELETE FROM approvals WHERE state != 'pending' AND created_at < $1
             AND id NOT IN (SELECT approval FROM remembered_steps)",
            "UPDATE approvals SET screenshot = NULL WHERE state = 'approved' AND created_at < $1",
        ] {
            sqlx::query(statement).bind(&cutoff).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        head.write(&self.head_file).await?;
        Ok(removed)
    }
}

/// The link of the newest event that retention has removed.
pub(crate) async fn last_expired(connection: &mut AnyConnection) -> sqlx::Result<Option<Link>> {
    let select = "SELECT detail FROM events WHERE outcome = 'expired' AND kind = 'retention' ORDER BY seq DESC LIMIT 1";
    let detail: Option<String> = sqlx::query_scalar(select).fetch_optional(connection).await?;
    Ok(detail.and_then(|detail| serde_json::from_str::<Removal>(&detail).ok()).map(|removal| removal.last))
}
