//! The desk among others. Every node shows every hold, and only the one that has the request settles it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Answer, Approval, Desk, DeskError, State};

/// The way to the other nodes' desks.
pub trait Nodes: Send + Sync {
    fn own_id(&self) -> &str;

    /// Has `node` take the decision. The error says why it did not, or may not have.
    fn pass_on<'a>(&'a self, node: &'a str, decision: &'a Decision) -> BoxFuture<'a, Result<Approval, String>>;
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    pub answer: Answer,
    /// Who decided, and where.
    pub by: String,
}

pub(crate) struct Others {
    pub nodes: Arc<dyn Nodes>,
    /// The state in which each of their unfinished approvals was last seen here.
    pub seen: Mutex<HashMap<String, String>>,
}

impl Desk {
    /// Tells this desk's subscribers what has changed on other nodes since the last call.
    pub async fn follow_others(&self) -> Result<(), DeskError> {
        let Some(others) = &self.others else { return Ok(()) };
        if self.ledger.changes.receiver_count() == 0 && others.seen.lock().is_empty() {
            return Ok(());
        }
        let before = others.seen.lock().clone();
        let now: HashMap<_, _> = self.ledger.store.unfinished_elsewhere(self.node()).await?.into_iter().collect();
        let changed: HashSet<_> =
            before.keys().chain(now.keys()).filter(|id| before.get(*id) != now.get(*id)).collect();
        let is_followed = self.ledger.changes.receiver_count() > 0;
        for id in changed.into_iter().filter(|id| is_followed || before.contains_key(*id)) {
            let approval = self.ledger.store.get(id).await?;
            match approval.as_ref().filter(|approval| approval.is_unfinished()) {
                Some(approval) => others.seen.lock().insert(id.clone(), approval.state.to_string()),
                None => others.seen.lock().remove(id),
            };
            if let Some(approval) = approval {
                // Nobody may be listening any more.
                let _ = self.ledger.changes.send(approval);
            }
        }
        Ok(())
    }

    /// Lapses the holds of nodes that are gone, and marks their releases as unknown.
    pub async fn close_orphans(&self) -> Result<(), DeskError> {
        Ok(self.ledger.close_orphans().await?)
    }

    pub(crate) fn node(&self) -> &str {
        self.others.as_ref().map_or("", |others| others.nodes.own_id())
    }

    /// The other nodes, if one of them has this approval.
    pub(crate) fn others_with(&self, approval: &Approval) -> Option<&Others> {
        self.others.as_ref().filter(|_| approval.node != self.node())
    }

    /// A subscriber that has read an approval must hear of its end, even if that comes before the next look.
    pub(crate) fn note_read(&self, approval: &Approval) {
        if let Some(others) = self.others_with(approval).filter(|_| approval.is_unfinished()) {
            others.seen.lock().entry(approval.id.clone()).or_insert_with(|| approval.state.to_string());
        }
    }

    pub(crate) async fn pass_on(
        &self,
        others: &Others,
        node: &str,
        decision: &Decision,
    ) -> Result<Approval, DeskError> {
        match others.nodes.pass_on(node, decision).await {
            Ok(approval) => Ok(approval),
            Err(why) => match self.get(&decision.id).await? {
                approval if approval.state == State::Pending => Err(DeskError::Elsewhere(why)),
                approval => Err(DeskError::Settled(Box::new(approval))),
            },
        }
    }
}
