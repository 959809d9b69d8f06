//! The owner's one switch that stops every agent, until it is switched back.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use chaperone_audit::{AuditError, Database, Outcome};
use serde_json::json;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::{Gateway, record_own},
};

pub struct StopSwitch {
    is_on: AtomicBool,
    /// Keeps what is stored and what is in force the same. True while a stop has yet to be stored.
    turning: tokio::sync::Mutex<bool>,
}

impl StopSwitch {
    pub async fn load(database: &Database) -> sqlx::Result<Self> {
        Ok(Self { is_on: is_stored(database).await?.into(), turning: Default::default() })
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
            _ => self.cluster.as_ref().map_or(Ok(()), |cluster| cluster.check()),
        }
    }

    /// Takes effect before it is stored, so that it also works on a full disk.
    pub async fn stop_agents(self: &Arc<Self>, by: &str) -> Result<(), AuditError> {
        let mut is_unstored = self.stop_switch.turning.lock().await;
        record_own(&self.audit, Outcome::Done, json!({ "action": "every agent was stopped", "by": by }));
        self.turn_switch(true);
        *is_unstored = true;
        store(&self.database).await.inspect_err(|_| drop(tokio::spawn(self.clone().store_stop_later())))?;
        *is_unstored = false;
        drop(is_unstored);
        self.spread().await?;
        self.audit.flush().await
    }

    /// Takes effect only once it is on record.
    pub async fn resume_agents(&self, by: &str) -> Result<(), AuditError> {
        let mut is_unstored = self.stop_switch.turning.lock().await;
        record_own(&self.audit, Outcome::Done, json!({ "action": "the agents were resumed", "by": by }));
        self.audit.flush().await?;
        sqlx::query("DELETE FROM settings WHERE name = 'agents_stopped'").execute(&self.database.pool).await?;
        self.turn_switch(false);
        *is_unstored = false;
        drop(is_unstored);
        Ok(self.spread().await?)
    }

    /// Stores a stop that is still due, or else puts the switch where another node has put it.
    pub async fn follow_stop_switch(&self) -> sqlx::Result<()> {
        let mut is_unstored = self.stop_switch.turning.lock().await;
        if *is_unstored {
            store(&self.database).await?;
            *is_unstored = false;
        }
        self.turn_switch(is_stored(&self.database).await?);
        Ok(())
    }

    /// Or a restart would let the agents run again.
    async fn store_stop_later(self: Arc<Self>) {
        while self.follow_stop_switch().await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    fn turn_switch(&self, is_on: bool) {
        self.stop_switch.is_on.store(is_on, Ordering::SeqCst);
        if is_on {
            self.sessions.live().iter().for_each(|session| session.end(stopped()));
        }
    }
}

async fn is_stored(database: &Database) -> sqlx::Result<bool> {
    let select = sqlx::query("SELECT value FROM settings WHERE name = 'agents_stopped'");
    Ok(select.fetch_optional(&database.pool).await?.is_some())
}

async fn store(database: &Database) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT INTO settings VALUES ('agents_stopped', 'true') ON CONFLICT DO NOTHING");
    insert.execute(&database.pool).await.map(drop)
}

fn stopped() -> Failure {
    let message = "the owner has stopped every agent and ended their sessions; once resumed, start again with `open`";
    Failure::refused("agents_stopped", "the owner", message)
}
