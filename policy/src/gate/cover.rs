//! How far one approval reaches.

use std::collections::HashSet;

use super::{Decision, Reason, Signals};

/// The requests that one approved activation may still send.
#[derive(Debug)]
pub struct Cover {
    was_final: bool,
    sent: HashSet<String>,
}

impl Cover {
    /// The most requests that one approval releases.
    const MOST: usize = 16;

    /// `was_final`: the owner was told that the step is final.
    pub fn new(was_final: bool) -> Self {
        Self { was_final, sent: HashSet::new() }
    }

    /// Notes a request that the owner saw and approved.
    pub fn released(&mut self, signals: &Signals) {
        self.sent.insert(signals.identity.clone());
    }

    pub fn is_unused(&self) -> bool {
        self.sent.is_empty()
    }

    /// Whether a request that would otherwise wait goes out as part of this approval.
    pub fn claim(&mut self, signals: &Signals, decision: &Decision) -> bool {
        let may_follow = match decision {
            // The first request is the approved click's own, whichever rule would have held it.
            Decision::Hold(Reason::Forgeable | Reason::DeniedEarlier | Reason::Rule(_)) => self.is_unused(),
            Decision::Hold(_) | Decision::Refuse(Reason::Uncaused) => true,
            _ => false,
        };
        may_follow
            && (self.was_final || !signals.is_final)
            && self.sent.len() < Self::MOST
            && self.sent.insert(signals.identity.clone())
    }
}
