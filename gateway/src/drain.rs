//! How a gateway stops: first it takes no new session, then no new call, and what is under way gets its time.

use std::{net::SocketAddr, sync::atomic::Ordering, time::Duration};

use axum_server::Handle;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::{
    cluster::Claim,
    failure::{Failure, Result},
    gateway::Gateway,
};

/// For the commands and releases that are running when the port closes.
const FINISHING_TIME: Duration = Duration::from_secs(20);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

impl Gateway {
    /// Fails once this node should be sent nothing new.
    pub fn check_ready(&self) -> Result<()> {
        self.check_not_draining()?;
        self.audit.check()?;
        self.cluster.as_ref().map_or(Ok(()), |cluster| cluster.check())
    }

    pub fn check_not_draining(&self) -> Result<()> {
        let message = "the gateway is stopping and starts no session; try again shortly";
        if self.is_draining.load(Ordering::SeqCst) { Err(Failure::failed("draining", message)) } else { Ok(()) }
    }

    /// Returns when nothing is under way, or its time is up. Sessions that are left are for `stop` to end.
    pub async fn drain(&self, server: &Handle<SocketAddr>) {
        self.is_draining.store(true, Ordering::SeqCst);
        self.agents.values().for_each(|agent| agent.settle_here(Claim::default()));
        tracing::info!(sessions = self.sessions.live().len(), "stopping: no new session is taken");
        let _ = timeout(self.config.node.drain_time, until(|| self.sessions.live().is_empty())).await;
        server.graceful_shutdown(None);
        let finishing = async {
            // First, since a `submit` runs until its hold is settled.
            self.desk.close().await;
            until(|| server.connection_count() == 0 && self.desk.is_idle()).await;
            join_all(self.sessions.live().iter().map(|session| session.guard.uncovered())).await;
        };
        if timeout(FINISHING_TIME, finishing).await.is_err() {
            tracing::warn!("what was still running after {} seconds is cut short", FINISHING_TIME.as_secs());
        }
    }
}

async fn until(mut is_so: impl FnMut() -> bool) {
    while !is_so() {
        sleep(LOOK_INTERVAL).await;
    }
}
