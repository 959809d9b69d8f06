//! Where holds wait for the owner.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_audit::{self as audit, Audit, AuditError, Database, Entry, timestamp};
use chaperone_policy::{
    one_line,
    secrets::{Redacted, Redactor},
    shorten,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

use crate::{Approval, Delivery, Outcome, Permit, Prompt, State, Ticket, Verdict, store::Store};

pub struct Desk {
    store: Store,
    audit: Audit,
    waiting: Mutex<HashMap<String, Waiter>>,
    changes: broadcast::Sender<Approval>,
}

struct Waiter {
    agent: String,
    verdict: oneshot::Sender<Verdict>,
}

pub struct Question {
    pub agent: String,
    pub session: String,
    pub prompt: Redacted<Prompt>,
    /// A PNG with its secrets covered.
    pub screenshot: Option<Vec<u8>>,
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    Approve,
    /// Approves, and lets the same ordinary step pass for this agent from now on.
    AlwaysAllow,
    Deny {
        reason: Option<String>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum DeskError {
    #[error("there is no such approval")]
    NotFound,
    #[error("this approval is already {}", .0.state)]
    Settled(Box<Approval>),
    #[error("this step may be final, so it cannot be always allowed; approve it once instead")]
    NotRememberable,
    #[error("{} approvals already wait for the owner; wait for one of them first", Desk::MOST_PENDING)]
    TooMany,
    #[error(transparent)]
    Storage(#[from] AuditError),
}

impl From<sqlx::Error> for DeskError {
    fn from(error: sqlx::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl Desk {
    /// For each agent, so that none can flood the owner.
    pub const MOST_PENDING: usize = 20;

    /// Opens the desk, and closes what an earlier gateway left open.
    pub async fn open(database: &Database, audit: Audit) -> Result<Arc<Self>, DeskError> {
        let store = Store(database.pool.clone());
        let desk = Self { store, audit, waiting: Mutex::default(), changes: broadcast::channel(256).0 };
        for left in desk.store.unfinished().await? {
            if left.state == State::Pending {
                desk.withdraw(&left.id, State::Lapsed, Some("the gateway stopped".into())).await;
            } else {
                let summary = "the gateway stopped before the site answered; check with the site".into();
                desk.conclude(
                    &left.id,
                    Redactor::default().all(Outcome { delivery: Delivery::Unknown, summary, confirmation: None }),
                )
                .await;
            }
        }
        Ok(Arc::new(desk))
    }

    pub async fn ask(self: &Arc<Self>, question: Question) -> Result<Ticket, DeskError> {
        let Question { agent, session, prompt, screenshot, timeout } = question;
        let id = hex::encode(rand::random::<[u8; 12]>());
        let (sender, verdict) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            if waiting.values().filter(|waiter| waiter.agent == agent).count() >= Self::MOST_PENDING {
                return Err(DeskError::TooMany);
            }
            waiting.insert(id.clone(), Waiter { agent: agent.clone(), verdict: sender });
        }
        let (now, expires) = (SystemTime::now(), tokio::time::Instant::now() + timeout);
        let approval = Approval {
            id: id.clone(),
            agent,
            session,
            state: State::Pending,
            created_at: timestamp(now),
            expires_at: timestamp(now + timeout),
            decided_by: None,
            reason: None,
            prompt: prompt.into_inner(),
            outcome: None,
            has_screenshot: screenshot.is_some(),
        };
        self.store.insert(&approval, screenshot).await.inspect_err(|_| drop(self.waiting.lock().remove(&id)))?;
        self.announce(&approval, audit::Outcome::Held, json!(approval.prompt));
        Ok(Ticket { id, desk: self.clone(), expires, verdict })
    }

    /// Settles a pending approval as the owner says. `by` names who decided and where.
    pub async fn decide(self: &Arc<Self>, id: &str, answer: Answer, by: &str) -> Result<Approval, DeskError> {
        // On its own task: a caller that hangs up must not leave a decision stored but untold.
        let (desk, id, by) = (self.clone(), id.to_owned(), by.to_owned());
        tokio::spawn(async move { desk.apply(&id, answer, &by).await }).await.map_err(|_| AuditError::Unwritable)?
    }

    /// Records what came of an approval.
    pub async fn conclude(&self, id: &str, outcome: Redacted<Outcome>) {
        let recorded = match outcome.delivery {
            Delivery::Done => audit::Outcome::Done,
            Delivery::NotSent => audit::Outcome::Failed,
            Delivery::Unknown => audit::Outcome::Unknown,
        };
        match self.store.conclude(id, &outcome).await {
            Ok(approval) => approval.iter().for_each(|approval| self.announce(approval, recorded, json!(*outcome))),
            Err(error) => tracing::error!(approval = id, "the outcome could not be stored: {error}"),
        }
    }

    pub async fn get(&self, id: &str) -> Result<Approval, DeskError> {
        self.store.get(id).await?.ok_or(DeskError::NotFound)
    }

    pub async fn list(&self, state: Option<State>) -> Result<Vec<Approval>, DeskError> {
        Ok(self.store.list(state).await?)
    }

    pub async fn screenshot(&self, id: &str) -> Result<Vec<u8>, DeskError> {
        self.store.screenshot(id).await?.ok_or(DeskError::NotFound)
    }

    /// Every approval as it is asked, settled and concluded.
    pub fn subscribe(&self) -> broadcast::Receiver<Approval> {
        self.changes.subscribe()
    }

    /// A permit under the approval by which the owner always allows this step, if there is one.
    pub async fn remembering(&self, agent: &str, step: &str) -> Result<Option<Permit>, DeskError> {
        Ok(self.store.remembering(agent, step).await?.map(Permit))
    }

    /// The approvals whose steps are always allowed.
    pub async fn remembered(&self) -> Result<Vec<Approval>, DeskError> {
        Ok(self.store.remembered().await?)
    }

    /// Makes a remembered step ask again.
    pub async fn forget(&self, id: &str, by: &str) -> Result<(), DeskError> {
        if !self.store.forget(id).await? {
            return Err(DeskError::NotFound);
        }
        self.announce(&self.get(id).await?, audit::Outcome::Ended, json!({ "by": by, "always": false }));
        Ok(())
    }

    /// Ends a hold that the owner has not decided.
    pub(crate) async fn withdraw(&self, id: &str, state: State, reason: Option<String>) {
        match self.store.settle(id, state, None, reason.as_deref()).await {
            Ok(None) => return,
            Ok(Some(approval)) => {
                let outcome = if state == State::Expired { audit::Outcome::Expired } else { audit::Outcome::Lapsed };
                self.announce(&approval, outcome, json!({ "reason": reason }));
            }
            Err(error) => tracing::error!(approval = id, "the end of a hold could not be stored: {error}"),
        }
        self.tell(id, reason.map_or(Verdict::Expired, |reason| Verdict::Lapsed { reason }));
    }

    async fn apply(&self, id: &str, answer: Answer, by: &str) -> Result<Approval, DeskError> {
        let asked = self.get(id).await?;
        let always = answer == Answer::AlwaysAllow;
        if asked.expires_at <= timestamp(SystemTime::now()) {
            self.withdraw(id, State::Expired, None).await;
        } else if always && asked.state == State::Pending && asked.prompt.step.is_none() {
            return Err(DeskError::NotRememberable);
        }
        let (state, outcome, reason) = match answer {
            Answer::Deny { reason } => {
                (State::Denied, audit::Outcome::Denied, reason.filter(|it| !it.trim().is_empty()))
            }
            _ => (State::Approved, audit::Outcome::Approved, None),
        };
        let reason = reason.map(|reason| shorten(&one_line(&Redactor::default().text(&reason)), 500));
        let Some(approval) = self.store.settle(id, state, Some(by), reason.as_deref()).await? else {
            return Err(DeskError::Settled(Box::new(self.get(id).await?)));
        };
        self.announce(&approval, outcome, json!({ "by": by, "reason": reason, "always": always }));
        let stored = async {
            if always {
                self.store.remember(&approval).await?;
            }
            self.audit.flush().await
        };
        if let Err(error) = stored.await {
            self.waiting.lock().remove(id);
            return Err(error.into());
        }
        self.tell(
            id,
            if state == State::Denied { Verdict::Denied { reason } } else { Verdict::Approved(Permit(id.into())) },
        );
        Ok(approval)
    }

    fn tell(&self, id: &str, verdict: Verdict) {
        if let Some(waiter) = self.waiting.lock().remove(id) {
            // An asker that has gone releases nothing.
            let _ = waiter.verdict.send(verdict);
        }
    }

    fn announce(&self, approval: &Approval, outcome: audit::Outcome, detail: Value) {
        self.audit.record(Entry {
            agent: Some(approval.agent.clone()),
            session: Some(approval.session.clone()),
            approval: Some(approval.id.clone()),
            kind: audit::Kind::Approval,
            outcome,
            detail: Redactor::default().all(detail),
        });
        // Nobody may be listening.
        let _ = self.changes.send(approval.clone());
    }
}
