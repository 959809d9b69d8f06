//! What the guard has refused in a session, and the owner's live grants for it.

use chaperone_audit::{Kind, Outcome};
use chaperone_policy::Host;
use serde_json::json;

use super::{Guard, Notice};
use crate::{
    reply::{Change, ChangeKind},
    session::Session,
};

/// A refusal that the owner may lift for one session. Those by `deny_domains`, a rule or the address guard are never such.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Grantable {
    Host(Host),
    /// A write's endpoint and operation.
    Write(String),
}

const MOST_GRANTABLE: usize = 100;

impl Guard {
    /// Each with the number that [`Session::grant`] takes.
    pub fn grantable(&self) -> Vec<(usize, Grantable)> {
        self.state.lock().grantable.iter().enumerate().filter_map(|(number, it)| Some((number, it.clone()?))).collect()
    }

    pub(super) fn offer_grant(&self, refused: Grantable) {
        let (offers, refused) = (&mut self.state.lock().grantable, Some(refused));
        if offers.len() < MOST_GRANTABLE && !offers.contains(&refused) {
            offers.push(refused);
        }
    }
}

impl Session {
    /// Lifts a refusal for the rest of this session. Returns whether there was such a one.
    pub fn grant(&self, number: usize, by: &str) -> bool {
        let granted = self.guard.update(|state| {
            Some(match state.grantable.get_mut(number)?.take()? {
                Grantable::Host(host) => {
                    state.scope.grant(host.clone());
                    (Kind::Connection, ChangeKind::BlockedHost, host.to_string())
                }
                Grantable::Write(identity) => {
                    state.granted_writes.insert(identity.clone());
                    (Kind::Request, ChangeKind::RefusedWrite, identity)
                }
            })
        });
        let Some((kind, change, what)) = granted else { return false };
        self.record(kind, Outcome::Approved, json!({ "granted": what, "by": by }));
        let change = Change::new(change, format!("The owner has allowed {what} for this session."));
        self.guard.tell(Notice { change, at: std::time::Instant::now(), failure: None, approval: None });
        true
    }
}
