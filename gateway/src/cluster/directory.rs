//! Which node has what. A claim lasts as long as its value does, and at most as long as its node.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use chaperone_config::AgentName;
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};
use sqlx::{AnyPool, Result};
use tokio::sync::RwLock;

pub struct Directory {
    pool: AnyPool,
    node: String,
    /// Each key that may have a row of this node's. `tidy` removes those whose claims have been dropped.
    held: Mutex<HashMap<String, Weak<()>>>,
    /// Keeps a row from being removed while it is claimed anew.
    tidying: RwLock<()>,
}

#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Key<'a> {
    /// A session by its id, until its agent has been told that it ended.
    Session(&'a str),
    /// A session while it runs.
    Seat(&'a AgentName, &'a str),
    Name(&'a AgentName, &'a str),
    Profile(&'a AgentName, &'a str),
    /// A DevTools address, by its secret.
    Address(&'a str),
    Chat,
}

/// The default one claims nothing, which is all that a gateway on its own needs.
#[derive(Clone, Default)]
pub struct Claim {
    _held: Option<Arc<()>>,
}

pub enum Holder {
    Here(Claim),
    /// By its node's id.
    Elsewhere(String),
}

impl Directory {
    pub(super) fn new(pool: AnyPool, node: String) -> Self {
        Self { pool, node, held: Mutex::default(), tidying: RwLock::default() }
    }

    /// This node's claim, if it has one. Asks nobody.
    pub fn held(&self, key: Key) -> Option<Claim> {
        self.held.lock().get(&key.digest())?.upgrade().map(|held| Claim { _held: Some(held) })
    }

    /// The other node that has `key`, if any.
    pub async fn find(&self, key: Key<'_>) -> Result<Option<String>> {
        Ok(self.holder_of(&key.digest()).await?.filter(|node| *node != self.node))
    }

    /// Of several nodes that ask at once, one gets it.
    pub async fn claim(&self, key: Key<'_>) -> Result<Holder> {
        if let Some(claim) = self.held(key) {
            return Ok(Holder::Here(claim));
        }
        let (_untidied, digest) = (self.tidying.read().await, key.digest());
        // Noted first, so that the row is removed even if its answer never comes.
        self.held.lock().entry(digest.clone()).or_default();
        let (agent, session) =
            if let Key::Seat(agent, id) = key { (Some(agent.as_str()), Some(id)) } else { (None, None) };
        loop {
            let insert = sqlx::query("INSERT INTO claims VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING");
            let insert = insert.bind(&digest).bind(<&str>::from(key)).bind(&self.node).bind(agent).bind(session);
            if insert.execute(&self.pool).await?.rows_affected() > 0 {
                break;
            }
            match self.holder_of(&digest).await? {
                Some(node) if node == self.node => break,
                Some(node) => return Ok(Holder::Elsewhere(node)),
                // Its holder has just let go.
                None => {}
            }
        }
        let mut all = self.held.lock();
        let held = all.get(&digest).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(digest, Arc::downgrade(&held));
        Ok(Holder::Here(Claim { _held: Some(held) }))
    }

    /// How many sessions the agent has running on other nodes.
    pub async fn seats_elsewhere(&self, agent: &AgentName) -> Result<usize> {
        let select =
            sqlx::query_scalar("SELECT count(*) FROM claims WHERE agent = $1 AND kind = 'seat' AND node <> $2");
        let count: i64 = select.bind(agent.as_str()).bind(&self.node).fetch_one(&self.pool).await?;
        Ok(count.try_into().unwrap_or(usize::MAX))
    }

    /// Gives up the claims that have been dropped.
    pub async fn tidy(&self) -> Result<()> {
        let _tidying = self.tidying.write().await;
        let dropped: Vec<_> =
            self.held.lock().iter().filter(|(_, held)| held.strong_count() == 0).map(|(key, _)| key.clone()).collect();
        if !dropped.is_empty() {
            let delete = sqlx::query("DELETE FROM claims WHERE node = $1 AND key = ANY (string_to_array($2, ' '))");
            delete.bind(&self.node).bind(dropped.join(" ")).execute(&self.pool).await?;
            self.held.lock().retain(|key, _| !dropped.contains(key));
        }
        Ok(())
    }

    /// Removes the claims of nodes that are gone. Returns the agent and id of each session that ran on one.
    pub(super) async fn remove_orphans(&self) -> Result<Vec<(String, String)>> {
        let delete = "DELETE FROM claims WHERE node NOT IN (SELECT id FROM nodes) RETURNING agent, session";
        let removed: Vec<(Option<String>, Option<String>)> = sqlx::query_as(delete).fetch_all(&self.pool).await?;
        Ok(removed.into_iter().filter_map(|(agent, session)| agent.zip(session)).collect())
    }

    async fn holder_of(&self, digest: &str) -> Result<Option<String>> {
        sqlx::query_scalar("SELECT node FROM claims WHERE key = $1").bind(digest).fetch_optional(&self.pool).await
    }
}

impl Key<'_> {
    fn digest(self) -> String {
        let (agent, name) = match self {
            Self::Seat(agent, name) | Self::Name(agent, name) | Self::Profile(agent, name) => (agent.as_str(), name),
            Self::Session(name) | Self::Address(name) => ("", name),
            Self::Chat => ("", ""),
        };
        hex::encode(Sha256::digest(json!([<&str>::from(self), agent, name]).to_string()))
    }
}
