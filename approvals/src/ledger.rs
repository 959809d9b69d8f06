//! Stores how an approval ends, puts that on record and announces it, however long the database takes to come back.

use std::time::Duration;

use chaperone_audit::{self as audit, Audit, Entry};
use chaperone_policy::secrets::Redactor;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use crate::{Approval, Delivery, Outcome, State, store::Store};

#[derive(Clone)]
pub(crate) struct Ledger {
    pub store: Store,
    pub audit: Audit,
    pub changes: broadcast::Sender<Approval>,
}

/// What is to become of an approval, by the state in which it is found. Storing it twice changes nothing.
pub(crate) struct Ending {
    pub id: String,
    /// With its reason.
    pub if_pending: Option<(State, Option<String>)>,
    pub if_approved: Option<Outcome>,
}

/// The one reason for a lapse that is never the agent's doing.
pub(crate) const GATEWAY_STOPPED: &str = "the gateway stopped";
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Ledger {
    /// Returns whether that ended a pending approval.
    pub async fn store(&self, Ending { id, if_pending, if_approved }: &Ending) -> sqlx::Result<bool> {
        if let Some((state, reason)) = if_pending
            && let Some(approval) = self.store.settle(id, *state, None, reason.as_deref()).await?
        {
            let outcome = if *state == State::Expired { audit::Outcome::Expired } else { audit::Outcome::Lapsed };
            self.announce(&approval, outcome, json!({ "reason": reason }));
            return Ok(true);
        }
        if let Some(outcome) = if_approved
            && let Some(approval) = self.store.conclude(id, outcome).await?
        {
            let recorded = match outcome.delivery {
                Delivery::Done => audit::Outcome::Done,
                Delivery::NotSent => audit::Outcome::Failed,
                Delivery::Unknown => audit::Outcome::Unknown,
            };
            self.announce(&approval, recorded, json!(outcome));
        }
        Ok(false)
    }

    pub fn store_later(&self, ending: Ending) {
        let ledger = self.clone();
        tokio::spawn(async move {
            while ledger.store(&ending).await.is_err() {
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
        });
    }

    /// Closes what gateways that are gone have left open.
    pub async fn close_orphans(&self) -> sqlx::Result<()> {
        for id in self.store.orphaned().await? {
            let summary = "the gateway stopped before the site answered; check with the site".into();
            let if_approved = Some(Outcome { delivery: Delivery::Unknown, summary, confirmation: None });
            let if_pending = Some((State::Lapsed, Some(GATEWAY_STOPPED.into())));
            self.store(&Ending { id, if_pending, if_approved }).await?;
        }
        Ok(())
    }

    pub fn announce(&self, approval: &Approval, outcome: audit::Outcome, detail: Value) {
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
