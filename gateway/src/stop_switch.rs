//! The owner's one switch that stops every agent, until it is switched back.

use std::sync::atomic::{AtomicBool, Ordering};

use chaperone_audit::{AuditError, Database, Outcome};
use serde_json::json;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::{Gateway, record_own},
};

pub struct StopSwitch {
    is_on: AtomicBool,
    /// Keeps what is stored and what is in force the same.
    turning: tokio::sync::Mutex<()>,
}

impl StopSwitch {
    pub async fn load(database: &Database) -> sqlx::Result<Self> {
        let stored = sqlx::query("SELECT 1 FROM settings WHERE name = 'agents_stopped'");
        Ok(Self { is_on: stored.fetch_optional(&database.pool).await?.is_some().into(), turning: Default::default() })
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::SeqCst)
    }
}

impl Gateway {
    /// Whether an agent may run anything at all.
    pub fn admit(&self, agent: &Agent) -> Result<()> {
        match (self.stop_switch.is_on(), agent.is_removed()) {
            (true, _) => Err(stopped()),
            (_, true) => Err(Failure::refused("agent_removed", "agents", "the owner has removed this agent")),
            _ => Ok(()),
        }
    }

    /// Takes effect before it is stored, so that it also works on a full disk.
    pub async fn stop_agents(&self, by: &str) -> Result<(), AuditError> {
        let _turning = self.stop_switch.turning.lock().await;
        self.stop_switch.is_on.store(true, Ordering::SeqCst);
        record_own(&self.audit, Outcome::Done, json!({ "action": "every agent was stopped", "by": by }));
        self.sessions.live().iter().for_each(|session| session.end(stopped()));
        let store = sqlx::query("INSERT INTO settings VALUES ('agents_stopped', 'true') ON CONFLICT DO NOTHING");
        store.execute(&self.database.pool).await?;
        self.audit.flush().await
    }

    /// Takes effect only once it is on record.
    pub async fn resume_agents(&self, by: &str) -> Result<(), AuditError> {
        let _turning = self.stop_switch.turning.lock().await;
        record_own(&self.audit, Outcome::Done, json!({ "action": "the agents were resumed", "by": by }));
        self.audit.flush().await?;
        sqlx::query("DELETE FROM settings WHERE name = 'agents_stopped'").execute(&self.database.pool).await?;
        self.stop_switch.is_on.store(false, Ordering::SeqCst);
        Ok(())
    }
}

fn stopped() -> Failure {
    let message = "the owner has stopped every agent and ended their sessions; once resumed, start again with `open`";
    Failure::refused("agents_stopped", "the owner", message)
}
