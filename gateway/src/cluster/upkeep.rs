//! What a node does every second: it says that it is alive, and puts in force what was decided elsewhere.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use chaperone_audit::{Entry, Kind, Outcome};
use chaperone_policy::secrets::Redactor;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{BEAT, Claim, Cluster, Holder, Key, LEASE, roster::Status};
use crate::{
    failure::{Failure, Result},
    gateway::{Gateway, record_own},
};

/// For whatever a node left behind after it had been taken for dead.
const ROUNDS_BETWEEN_SWEEPS: u64 = 60;

impl Gateway {
    /// Catches up once, and from then on by itself.
    pub async fn start_upkeep(self: &Arc<Self>) -> Result<()> {
        let Some(cluster) = self.cluster.clone() else { return Ok(()) };
        cluster.renew(&self.status()).await?;
        self.catch_up().await?;
        // Apart, so that no other work delays a heartbeat.
        tokio::spawn(self.clone().keep_beating(cluster.clone()));
        tokio::spawn(self.clone().keep_up(cluster));
        Ok(())
    }

    /// Has every other node put a stored change in force now. One that does not answer finds it within a second, or
    /// else has lost the database too, and stops running commands.
    pub async fn spread(&self) -> sqlx::Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        cluster.renew(&self.status()).await?;
        cluster.call_all::<()>("/node/catch-up").await.map(drop)
    }

    /// Reads the stop switch, the logins in use, and which agents have been entrusted with the owner's secrets.
    pub async fn catch_up(&self) -> Result<()> {
        let (Some(cluster), began) = (&self.cluster, Instant::now()) else { return Ok(()) };
        self.follow_stop_switch().await?;
        self.end_sessions_with_withdrawn_logins().await?;
        cluster.read_roster().await?;
        let entrusted: Vec<_> = cluster.peers().into_iter().flat_map(|peer| peer.status.entrusted).collect();
        self.entrust(&entrusted);
        *cluster.caught_up.lock() = began;
        Ok(())
    }

    /// Claims `key` for this node. `None` if another has it.
    pub async fn claim(&self, key: Key<'_>) -> Result<Option<Claim>> {
        let Some(cluster) = &self.cluster else { return Ok(Some(Claim::default())) };
        Ok(match cluster.directory.claim(key).await? {
            Holder::Here(claim) => Some(claim),
            Holder::Elsewhere(_) => None,
        })
    }

    /// For a key that is made of a random id.
    pub async fn claim_new(&self, key: Key<'_>) -> Result<Claim> {
        self.claim(key).await?.ok_or_else(|| Failure::failed("internal", "another node has this id; try again"))
    }

    fn status(&self) -> Status {
        let entrusted = self.agents.values().filter(|agent| agent.is_entrusted()).map(|agent| agent.name.to_string());
        Status {
            room: self.room(),
            certificate: self.tls.as_ref().map(|tls| tls.digest()),
            entrusted: entrusted.collect(),
        }
    }

    async fn keep_beating(self: Arc<Self>, cluster: Arc<Cluster>) {
        loop {
            sleep(BEAT).await;
            // `keep_up` reports a database that fails.
            let _ = timeout(LEASE / 2, cluster.renew(&self.status())).await;
        }
    }

    async fn keep_up(self: Arc<Self>, cluster: Arc<Cluster>) {
        let mut was_failing = false;
        for round in 1.. {
            let work = timeout(LEASE, self.do_round(&cluster, round % ROUNDS_BETWEEN_SWEEPS == 0)).await;
            let fault =
                work.map_or(Some("the database does not answer".into()), |done| done.err().map(|it| it.message));
            match (&fault, was_failing) {
                (Some(fault), false) => {
                    tracing::error!("this node has lost touch with the others: {fault}");
                    // Failing to write this also stops what pages would send by themselves.
                    record_own(
                        &self.audit,
                        Outcome::Failed,
                        json!({ "action": "a node lost the database", "node": cluster.id }),
                    );
                }
                (None, true) => tracing::info!("this node is in touch with the others again"),
                _ => {}
            }
            was_failing = fault.is_some();
            sleep(BEAT).await;
        }
    }

    async fn do_round(&self, cluster: &Cluster, must_sweep: bool) -> Result<()> {
        self.catch_up().await?;
        if cluster.has_lost_peer.swap(false, Ordering::SeqCst) || must_sweep {
            self.sweep(cluster).await.inspect_err(|_| cluster.has_lost_peer.store(true, Ordering::SeqCst))?;
        }
        self.desk.follow_others().await?;
        Ok(cluster.directory.tidy().await?)
    }

    /// Closes on the record what dead nodes have left. Of several nodes that try, one closes each thing.
    async fn sweep(&self, cluster: &Cluster) -> Result<()> {
        self.desk.close_orphans().await?;
        for (agent, session) in cluster.directory.remove_orphans().await? {
            let detail = json!({ "code": "node_gone", "reason": "the session has ended: its node stopped" });
            self.audit.record(Entry {
                agent: Some(agent),
                session: Some(session),
                approval: None,
                kind: Kind::Session,
                outcome: Outcome::Ended,
                detail: Redactor::default().all(detail),
            });
        }
        Ok(())
    }
}
