//! Where holds wait for the owner.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_audit::{self as audit, Audit, Database, timestamp};
use chaperone_policy::secrets::Redacted;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{broadcast, oneshot};

use crate::{
    Approval, DeskError, Nodes, Permit, Prompt, State, Ticket, Verdict, ledger::Ledger, nodes::Others, store::Store,
};

pub struct Desk {
    pub(crate) ledger: Ledger,
    pub(crate) open: Mutex<Open>,
    pub(crate) others: Option<Others>,
}

/// This node's own unfinished business.
#[derive(Default)]
pub(crate) struct Open {
    pub waiting: HashMap<String, Waiter>,
    pub releasing: HashSet<String>,
    pub is_closed: bool,
}

pub(crate) struct Waiter {
    agent: String,
    pub verdict: oneshot::Sender<Verdict>,
}

pub struct Question {
    pub agent: String,
    pub session: String,
    pub prompt: Redacted<Prompt>,
    /// A PNG with its secrets covered.
    pub screenshot: Option<Vec<u8>>,
    pub timeout: Duration,
}

impl Desk {
    /// For each agent, so that none can flood the owner.
    pub const MOST_PENDING: usize = 20;
    /// Nor by asking, walking away and asking again.
    pub const MOST_LAPSED: usize = 60;
    const LAPSE_WINDOW: Duration = Duration::from_secs(10 * 60);

    /// Opens the desk, and closes what a gateway that is gone has left open.
    pub async fn open(
        database: &Database,
        audit: Audit,
        nodes: Option<Arc<dyn Nodes>>,
    ) -> Result<Arc<Self>, DeskError> {
        let ledger = Ledger { store: Store(database.pool.clone()), audit, changes: broadcast::channel(256).0 };
        ledger.close_orphans().await?;
        let others = nodes.map(|nodes| Others { nodes, seen: Mutex::default() });
        Ok(Arc::new(Self { ledger, open: Mutex::default(), others }))
    }

    pub async fn ask(self: &Arc<Self>, question: Question) -> Result<Ticket, DeskError> {
        let Question { agent, session, prompt, screenshot, timeout } = question;
        let id = hex::encode(rand::random::<[u8; 12]>());
        let verdict = self.add_waiter(&id, &agent).await?;
        let (now, expires) = (SystemTime::now(), tokio::time::Instant::now() + timeout);
        let approval = Approval {
            id: id.clone(),
            agent,
            session,
            node: self.node().into(),
            state: State::Pending,
            created_at: timestamp(now),
            expires_at: timestamp(now + timeout),
            decided_by: None,
            reason: None,
            prompt: prompt.into_inner(),
            outcome: None,
            has_screenshot: screenshot.is_some(),
        };
        if let Err(error) = self.ledger.store.insert(&approval, screenshot).await {
            self.abandon(&id, State::Lapsed, Some("it could not be recorded".into()));
            return Err(error.into());
        }
        self.ledger.announce(&approval, audit::Outcome::Held, json!(approval.prompt));
        if self.open.lock().is_closed {
            self.close().await;
        }
        Ok(Ticket { id, desk: self.clone(), expires, verdict })
    }

    pub async fn get(&self, id: &str) -> Result<Approval, DeskError> {
        self.ledger.store.get(id).await?.inspect(|approval| self.note_read(approval)).ok_or(DeskError::NotFound)
    }

    pub async fn list(&self, state: Option<State>) -> Result<Vec<Approval>, DeskError> {
        Ok(self.ledger.store.list(state).await?)
    }

    /// Newest first.
    pub async fn last_settled(&self, count: i64) -> Result<Vec<Approval>, DeskError> {
        Ok(self.ledger.store.last_settled(count).await?)
    }

    pub async fn screenshot(&self, id: &str) -> Result<Vec<u8>, DeskError> {
        self.ledger.store.screenshot(id).await?.ok_or(DeskError::NotFound)
    }

    /// Every approval as it is asked, settled and concluded.
    pub fn subscribe(&self) -> broadcast::Receiver<Approval> {
        self.ledger.changes.subscribe()
    }

    /// A permit under the approval by which the owner always allows this step, if there is one.
    pub async fn remembering(&self, agent: &str, step: &str) -> Result<Option<Permit>, DeskError> {
        Ok(self.ledger.store.remembering(agent, step).await?.map(Permit))
    }

    /// The approvals whose steps are always allowed.
    pub async fn remembered(&self) -> Result<Vec<Approval>, DeskError> {
        Ok(self.ledger.store.remembered().await?)
    }

    /// Makes a remembered step ask again.
    pub async fn forget(&self, id: &str, by: &str) -> Result<(), DeskError> {
        if !self.ledger.store.forget(id).await? {
            return Err(DeskError::NotFound);
        }
        self.ledger.announce(&self.get(id).await?, audit::Outcome::Ended, json!({ "by": by, "always": false }));
        Ok(())
    }

    /// How many holds wait on this node.
    pub fn waiting(&self) -> usize {
        self.open.lock().waiting.len()
    }

    async fn add_waiter(&self, id: &str, agent: &str) -> Result<oneshot::Receiver<Verdict>, DeskError> {
        let since = timestamp(SystemTime::now() - Self::LAPSE_WINDOW);
        let (elsewhere, lapsed) = self.ledger.store.tally(agent, self.node(), &since).await?;
        if lapsed as usize >= Self::MOST_LAPSED {
            return Err(DeskError::TooManyLapsed);
        }
        let (mut open, (sender, verdict)) = (self.open.lock(), oneshot::channel());
        if open.is_closed {
            return Err(DeskError::Closed);
        }
        if open.waiting.values().filter(|waiter| waiter.agent == agent).count() + elsewhere as usize
            >= Self::MOST_PENDING
        {
            return Err(DeskError::TooMany);
        }
        open.waiting.insert(id.into(), Waiter { agent: agent.into(), verdict: sender });
        Ok(verdict)
    }
}
