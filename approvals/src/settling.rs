//! How a hold ends: by the owner's answer, or without one. Whatever cannot be stored releases nothing.

use std::{sync::Arc, time::SystemTime};

use chaperone_audit::{self as audit, AuditError, timestamp};
use chaperone_policy::secrets::{Redacted, Redactor};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Approval, Decision, Delivery, Desk, DeskError, Outcome, Permit, State, Subject, Verdict,
    ledger::{Ending, GATEWAY_STOPPED},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Approve,
    /// Approves, and lets the same ordinary step pass for this agent from now on.
    AlwaysAllow,
    Deny {
        reason: Option<String>,
    },
}

impl Desk {
    /// Settles a pending approval as the owner says. `by` names who decided and where.
    pub async fn decide(self: &Arc<Self>, id: &str, answer: Answer, by: &str) -> Result<Approval, DeskError> {
        // On its own task: a caller that hangs up must not leave a decision stored but untold.
        let (desk, decision) = (self.clone(), Decision { id: id.into(), answer, by: by.into() });
        tokio::spawn(async move { desk.apply(decision).await }).await.map_err(|_| AuditError::Unwritable)?
    }

    /// Records what came of an approval.
    pub async fn conclude(&self, id: &str, outcome: Redacted<Outcome>) {
        let ending = Ending { id: id.into(), if_pending: None, if_approved: Some(outcome.into_inner()) };
        if let Err(error) = self.ledger.store(&ending).await {
            tracing::error!(approval = id, "the outcome could not be stored yet: {error}");
            self.ledger.store_later(ending);
        }
        self.open.lock().releasing.remove(id);
    }

    /// Lapses every hold of this node, and takes no more.
    pub async fn close(&self) {
        let waiting: Vec<_> = {
            let mut open = self.open.lock();
            open.is_closed = true;
            open.waiting.keys().cloned().collect()
        };
        join_all(waiting.iter().map(|id| self.withdraw(id, State::Lapsed, Some(GATEWAY_STOPPED.into())))).await;
    }

    /// Whether no hold waits on this node, and no approval is being carried out.
    pub fn is_idle(&self) -> bool {
        let open = self.open.lock();
        open.waiting.is_empty() && open.releasing.is_empty()
    }

    /// Ends a hold that the owner has not decided.
    pub(crate) async fn withdraw(&self, id: &str, state: State, reason: Option<String>) {
        let ending = Ending { id: id.into(), if_pending: Some((state, reason.clone())), if_approved: None };
        // Another node lapses it, and cannot say so, when it takes this one for dead.
        let has_ended = async {
            Ok::<_, sqlx::Error>(
                self.ledger.store(&ending).await?
                    || self.ledger.store.get(id).await?.is_some_and(|found| found.state == State::Lapsed),
            )
        };
        match has_ended.await {
            Ok(true) => drop(self.tell(id, unanswered(reason))),
            Ok(false) => {}
            Err(error) => {
                tracing::error!(approval = id, "the end of a hold could not be stored yet: {error}");
                self.abandon(id, state, reason);
            }
        }
    }

    /// Ends a hold at once, and stores that when it can. A statement that failed may still have been carried out.
    pub(crate) fn abandon(&self, id: &str, state: State, reason: Option<String>) {
        if self.tell(id, unanswered(reason.clone())) {
            let summary = "nothing was sent: the database failed before the approval was on record".into();
            let if_approved = Some(Outcome { delivery: Delivery::NotSent, summary, confirmation: None });
            self.ledger.store_later(Ending { id: id.into(), if_pending: Some((state, reason)), if_approved });
        }
    }

    async fn apply(&self, decision: Decision) -> Result<Approval, DeskError> {
        let asked = self.get(&decision.id).await?;
        if asked.state != State::Pending {
            return Err(DeskError::Settled(Box::new(asked)));
        }
        if decision.answer == Answer::AlwaysAllow && asked.prompt.step.is_none() {
            return Err(DeskError::NotRememberable);
        }
        if let Some(others) = self.others_with(&asked) {
            return self.pass_on(others, &asked.node, &decision).await;
        }
        // Storage that is known to fail costs the owner only a retry. If it fails from here on, the hold ends.
        self.ledger.audit.flush().await?;
        if asked.expires_at <= timestamp(SystemTime::now()) {
            self.withdraw(&asked.id, State::Expired, None).await;
        }
        let stored = self.store_decision(decision).await;
        let unrecorded =
            |_: &_| self.abandon(&asked.id, State::Lapsed, Some("the decision could not be recorded".into()));
        let Some(approval) = stored.inspect_err(unrecorded)? else {
            return Err(DeskError::Settled(Box::new(self.get(&asked.id).await?)));
        };
        let mut open = self.open.lock();
        let verdict = match approval.state {
            State::Approved => Verdict::Approved(Permit(approval.id.clone())),
            _ => Verdict::Denied { reason: approval.reason.clone() },
        };
        let is_told = open.waiting.remove(&approval.id).is_some_and(|waiter| waiter.verdict.send(verdict).is_ok());
        // A handoff lasts as long as the owner likes, so nothing waits for it.
        if is_told && approval.state == State::Approved && approval.prompt.subject != Subject::Handoff {
            open.releasing.insert(approval.id.clone());
        }
        Ok(approval)
    }

    /// Returns once it is on disk, in the trace too. `None` if the approval was settled already.
    async fn store_decision(&self, Decision { id, answer, by }: Decision) -> Result<Option<Approval>, AuditError> {
        let always = answer == Answer::AlwaysAllow;
        let (state, outcome, reason) = match answer {
            Answer::Deny { reason } => {
                (State::Denied, audit::Outcome::Denied, reason.filter(|it| !it.trim().is_empty()))
            }
            _ => (State::Approved, audit::Outcome::Approved, None),
        };
        let reason = reason.map(|reason| Redactor::default().line(&reason, 500));
        let Some(approval) = self.ledger.store.settle(&id, state, Some(&by), reason.as_deref()).await? else {
            return Ok(None);
        };
        self.ledger.announce(&approval, outcome, json!({ "by": by, "reason": reason, "always": always }));
        if always {
            self.ledger.store.remember(&approval).await?;
        }
        self.ledger.audit.flush().await?;
        Ok(Some(approval))
    }

    /// Returns whether the hold was still waiting.
    fn tell(&self, id: &str, verdict: Verdict) -> bool {
        // An asker that has gone releases nothing.
        self.open.lock().waiting.remove(id).map(|waiter| waiter.verdict.send(verdict)).is_some()
    }
}

fn unanswered(reason: Option<String>) -> Verdict {
    reason.map_or(Verdict::Expired, |reason| Verdict::Lapsed { reason })
}
