//! What waits for the owner in a session. Dropping a hold aborts all that waits on it.

use std::time::Instant;

use chaperone_approvals::{Delivery, Outcome, Subject};
use chaperone_browser::{PausedRequest, TabId};
use chaperone_policy::{Kind, Request, gate::Signals};

use super::{Guard, State, release::Released};
use crate::failure::Failure;

pub(super) struct Hold {
    pub key: u64,
    pub subject: Subject,
    /// The endpoint, host or control that is asked about.
    pub identity: String,
    pub request: Option<Request>,
    pub activation: Option<u64>,
    pub is_final: bool,
    /// The tab whose own navigation is held. Its page answers nothing meanwhile.
    pub blocks: Option<TabId>,
    pub followers: Vec<PausedRequest>,
    /// The socket messages that wait in the same bytes.
    pub messages: Vec<Request>,
    pub phase: Phase,
    pub began: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Phase {
    Gathering,
    Asked(String),
    /// Approved, and being carried out.
    Releasing(String),
    /// Being carried out as a step that the owner always allows.
    Remembered,
}

/// Why a hold ended with nothing sent.
pub(super) enum Ended {
    /// Before anyone was asked.
    Refused(Failure),
    /// Denied, expired or lapsed, which the desk has on record.
    Settled,
    /// Approved, but no longer what was approved.
    NotSent(Concluded),
}

/// What came of an approval.
pub(super) struct Concluded {
    pub approval: String,
    pub outcome: Outcome,
}

const MOST_FOLLOWERS: usize = 256;

impl Hold {
    pub fn new(subject: Subject, identity: String) -> Self {
        Self {
            key: 0,
            subject,
            identity,
            request: None,
            activation: None,
            is_final: false,
            blocks: None,
            followers: Vec::new(),
            messages: Vec::new(),
            phase: Phase::Gathering,
            began: Instant::now(),
        }
    }

    pub fn of_request(subject: Subject, identity: String, paused: &PausedRequest) -> Self {
        let blocks = paused.tab.clone().filter(|_| paused.request.kind == Kind::Page);
        Self { request: Some(paused.request.clone()), blocks, ..Self::new(subject, identity) }
    }

    pub fn is_asked(&self) -> bool {
        self.phase != Phase::Gathering
    }

    pub fn pending_id(&self) -> Option<&str> {
        if let Phase::Asked(id) = &self.phase { Some(id) } else { None }
    }

    pub fn approval_id(&self) -> Option<&str> {
        if let Phase::Asked(id) | Phase::Releasing(id) = &self.phase { Some(id) } else { None }
    }

    fn requests(&self) -> impl Iterator<Item = &Request> {
        self.request.iter().chain(self.followers.iter().map(|it| &it.request)).chain(&self.messages)
    }

    fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Gathering | Phase::Asked(_))
    }
}

impl Ended {
    pub fn not_sent(released: Released, why: impl std::fmt::Display) -> Self {
        Self::NotSent(released.concluded(Delivery::NotSent, format!("nothing was sent: {why}")))
    }
}

impl From<Failure> for Ended {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl Guard {
    /// Resolves to the approval that keeps a tab's page from answering.
    pub async fn blocking(&self, tab: &str) -> String {
        self.until(|state| {
            state.holds.iter().find(|hold| hold.blocks.as_deref() == Some(tab))?.pending_id().map(str::to_owned)
        })
        .await
    }

    /// As [`Self::blocking`], for a hold that began after `since`.
    pub async fn blocking_since(&self, tab: TabId, since: Instant) -> String {
        let is_it = |hold: &&Hold| hold.blocks.as_ref() == Some(&tab) && hold.began >= since;
        self.until(|state| state.holds.iter().find(is_it)?.pending_id().map(str::to_owned)).await
    }

    /// Resolves once the session has finished with an approval.
    pub async fn finished_with(&self, approval: &str) {
        let is_it = |hold: &Hold| hold.approval_id() == Some(approval);
        self.until(|state| (!state.holds.iter().any(is_it)).then_some(())).await;
    }

    /// Makes a request wait with a hold that `fits`, or hands it back.
    pub(super) fn join_hold(&self, paused: PausedRequest, fits: impl Fn(&Hold) -> bool) -> Option<PausedRequest> {
        let mut state = self.state.lock();
        let Some(hold) = state.holds.iter_mut().find(|hold| hold.is_waiting() && fits(hold)) else {
            return Some(paused);
        };
        if paused.request.kind == Kind::Page {
            // A new navigation has replaced the one that the hold is about.
            if hold.blocks.is_some() {
                return Some(paused);
            }
            hold.blocks.clone_from(&paused.tab);
        }
        hold.followers.extend((hold.followers.len() < MOST_FOLLOWERS).then_some(paused));
        None
    }

    /// Whether the very same request already waits. If so, the agent is pointed to that one.
    pub(super) fn merge_duplicate(&self, request: &Request) -> bool {
        let state = self.state.lock();
        let Some(hold) = state
            .holds
            .iter()
            .find(|hold| hold.is_waiting() && hold.request.as_ref().is_some_and(|held| is_same(held, request)))
        else {
            return false;
        };
        let asked = hold.pending_id().map(str::to_owned);
        drop(state);
        asked.inspect(|id| self.tell_held(id, &request.endpoint()));
        true
    }

    /// Keeps all that a hold waited with from passing later, whatever sends it.
    pub(super) fn note_denied(&self, key: u64) {
        let State { holds, denied, .. } = &mut *self.state.lock();
        for hold in holds.iter().filter(|hold| hold.key == key) {
            denied.extend(hold.requests().map(|it| Signals::of(it).identity).chain([hold.identity.clone()]));
        }
    }

    /// Pages send a failed `fetch` or message again by themselves, as they load or reconnect.
    pub(super) fn note_unanswered(&self, key: u64) {
        let State { holds, unanswered, .. } = &mut *self.state.lock();
        let requests = holds.iter().filter(|hold| hold.key == key).flat_map(Hold::requests);
        unanswered.extend(requests.filter(|it| it.is_write() && !it.is_navigation()).map(retry_key));
    }

    pub(super) fn set_phase(&self, key: u64, phase: Phase) {
        self.update(|state| {
            state.holds.iter_mut().filter(|hold| hold.key == key).for_each(|hold| hold.phase = phase.clone())
        });
    }

    pub(super) fn add_hold(&self, hold: Hold) -> u64 {
        self.update(|state| {
            state.hold_count += 1;
            state.holds.push(Hold { key: state.hold_count, ..hold });
            state.hold_count
        })
    }
}

impl State {
    pub(super) fn take_followers(&mut self, key: u64) -> Vec<PausedRequest> {
        self.holds
            .iter_mut()
            .filter(|hold| hold.key == key)
            .flat_map(|hold| std::mem::take(&mut hold.followers))
            .collect()
    }
}

pub(super) fn is_same(one: &Request, other: &Request) -> bool {
    (&one.method, &one.url, &one.fields, &one.text, &one.files)
        == (&other.method, &other.url, &other.fields, &other.text, &other.files)
}

/// What a write shares with its retries. A socket's every message may have one identity, so there the words count.
pub(super) fn retry_key(request: &Request) -> String {
    let words = (request.method == "WS").then_some((&request.fields, &request.text));
    format!("{} {words:?}", Signals::of(request).identity)
}
