//! This gateway as one of several that share a database. A session lives on one node, and any node finds it.

mod directory;
mod joining;
mod peer;
mod roster;
mod upkeep;

use std::{
    collections::HashMap,
    sync::atomic::AtomicBool,
    time::{Duration, Instant},
};

use chaperone_audit::Database;
pub use directory::{Claim, Directory, Holder, Key};
pub use joining::Application;
use parking_lot::Mutex;
pub use peer::{Arrival, Peer};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::failure::{Failure, Result};

pub struct Cluster {
    pub id: String,
    pub directory: Directory,
    /// The other nodes have taken this one for dead, and closed its holds and sessions on the record.
    pub expelled: CancellationToken,
    database: Database,
    passwords: peer::Passwords,
    /// One for each certificate that a peer has shown.
    clients: Mutex<HashMap<Option<String>, reqwest::Client>>,
    peers: watch::Sender<Vec<Peer>>,
    silences: tokio::sync::Mutex<roster::Silences>,
    /// When the last heartbeat that arrived was sent.
    renewed: Mutex<Instant>,
    /// When the owner's switches were last read.
    caught_up: Mutex<Instant>,
    has_lost_peer: AtomicBool,
}

const BEAT: Duration = Duration::from_secs(1);
/// A node with no heartbeat for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(15);
/// A node that is cut off stops acting after this long, which is before the others take its place.
const LEASE: Duration = Duration::from_secs(10);

impl Cluster {
    /// Whether no other node can have taken this one for dead.
    pub fn is_member(&self) -> bool {
        self.renewed.lock().elapsed() < LEASE && !self.expelled.is_cancelled()
    }

    /// Fails while this node may have missed the stop switch or a revoked login.
    pub fn check(&self) -> Result<()> {
        let is_current = self.is_member() && self.caught_up.lock().elapsed() < LEASE;
        let message = "this node cannot reach the database, so nothing runs; try again shortly";
        is_current.then_some(()).ok_or_else(|| Failure::failed("storage_failed", message))
    }
}
