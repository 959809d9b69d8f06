//! Which nodes are alive. Each raises a counter, and the others time it by their own clocks.

use std::{
    collections::HashMap,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::Result;

use super::{Cluster, Peer, SILENCE};

/// What a node tells the others with each heartbeat.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// How many more sessions it would take.
    pub room: usize,
    /// The digest of the certificate that it serves.
    pub certificate: Option<String>,
    pub entrusted: Vec<String>,
}

/// Since when each peer's counter has stood still, while this node was there to see it.
#[derive(Default)]
pub(super) struct Silences {
    since: HashMap<(String, i64), Instant>,
    last_look: Option<Instant>,
}

/// After a longer gap the database itself may have been down, and every node gets its full time again.
const LONGEST_GAP: Duration = Duration::from_secs(4);

impl Cluster {
    /// The other nodes, as last read.
    pub fn peers(&self) -> Vec<Peer> {
        self.peers.borrow().clone()
    }

    pub async fn peer(&self, id: &str) -> Result<Option<Peer>> {
        let known = || self.peers.borrow().iter().find(|peer| peer.id == id).cloned();
        if known().is_none() {
            self.read_roster().await?;
        }
        Ok(known())
    }

    /// The other node with the most free seats, if one has any.
    pub async fn roomiest(&self) -> Result<Option<Peer>> {
        self.read_roster().await?;
        Ok(self.peers().into_iter().filter(|peer| peer.status.room > 0).max_by_key(|peer| peer.status.room))
    }

    /// Resolves once `peer` has left or been taken for dead.
    pub async fn gone(&self, peer: &Peer) {
        // The sender lives as long as `self`.
        let _ = self.peers.subscribe().wait_for(|peers| peers.iter().all(|other| other.id != peer.id)).await;
    }

    /// The others then free what this node still claims.
    pub async fn leave(&self) -> Result<()> {
        self.directory.tidy().await?;
        sqlx::query("DELETE FROM nodes WHERE id = $1").bind(&self.id).execute(&self.database.pool).await.map(drop)
    }

    pub(super) async fn renew(&self, status: &Status) -> Result<()> {
        let (sent, update) =
            (Instant::now(), sqlx::query("UPDATE nodes SET beat = beat + 1, status = $2 WHERE id = $1"));
        match update.bind(&self.id).bind(json!(status).to_string()).execute(&self.database.pool).await?.rows_affected()
        {
            0 => self.expelled.cancel(),
            _ => *self.renewed.lock() = sent,
        }
        Ok(())
    }

    /// Reads who else is there, and removes those that have been silent for too long.
    pub async fn read_roster(&self) -> Result<()> {
        let (mut silences, pool) = (self.silences.lock().await, &self.database.pool);
        // Taken out, so that a failure starts every count again.
        let Silences { since: earlier, last_look } = std::mem::take(&mut *silences);
        let select = sqlx::query_as("SELECT id, url, beat, status FROM nodes WHERE id <> $1").bind(&self.id);
        let rows: Vec<(String, String, i64, String)> = select.fetch_all(pool).await?;
        let (now, mut peers) = (Instant::now(), Vec::new());
        let has_watched = last_look.is_some_and(|last| now - last < LONGEST_GAP);
        for (id, url, beat, status) in rows {
            let since = earlier.get(&(id.clone(), beat)).filter(|_| has_watched).copied().unwrap_or(now);
            let remove = sqlx::query("DELETE FROM nodes WHERE id = $1 AND beat = $2").bind(&id).bind(beat);
            if now - since >= SILENCE && remove.execute(pool).await?.rows_affected() > 0 {
                tracing::warn!(node = id, url, "a node has gone silent; its holds lapse and its sessions are over");
                continue;
            }
            silences.since.insert((id.clone(), beat), since);
            let status = serde_json::from_str(&status).map_err(sqlx::Error::decode)?;
            peers.push(Peer { id, url: url.parse().map_err(sqlx::Error::decode)?, status });
        }
        silences.last_look = Some(now);
        let has_lost = self.peers.borrow().iter().any(|old| peers.iter().all(|peer| peer.id != old.id));
        self.has_lost_peer.fetch_or(has_lost, Ordering::SeqCst);
        self.peers.send_replace(peers);
        Ok(())
    }
}
