//! The asker's side of a hold.

use std::sync::Arc;

use tokio::{sync::oneshot, time::Instant};

use crate::{Desk, State};

pub struct Ticket {
    pub(crate) id: String,
    pub(crate) desk: Arc<Desk>,
    pub(crate) expires: Instant,
    pub(crate) verdict: oneshot::Receiver<Verdict>,
}

#[derive(Debug)]
pub enum Verdict {
    Approved(Permit),
    Denied { reason: Option<String> },
    Expired,
    Lapsed { reason: String },
}

/// Proof that the owner approved and that the approval is on disk. Releasing consumes it, and it cannot be copied.
#[derive(Debug)]
pub struct Permit(pub(crate) String);

impl Permit {
    pub fn into_approval_id(self) -> String {
        self.0
    }
}

impl Ticket {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Waits for the owner. If `moot` finishes first, the hold lapses for the reason that it gives.
    pub async fn verdict(mut self, moot: impl Future<Output = String>) -> Verdict {
        let unrecorded = || Verdict::Lapsed { reason: "the decision could not be recorded".into() };
        let (state, reason) = tokio::select! {
            verdict = &mut self.verdict => return verdict.unwrap_or_else(|_| unrecorded()),
            () = tokio::time::sleep_until(self.expires) => (State::Expired, None),
            reason = moot => (State::Lapsed, Some(reason)),
        };
        // The owner may have been quicker; whoever settled it sends the verdict.
        self.desk.withdraw(&self.id, state, reason).await;
        self.verdict.await.unwrap_or_else(|_| unrecorded())
    }
}
