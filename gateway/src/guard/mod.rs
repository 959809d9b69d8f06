//! A session's guard: it puts each connection, request and socket message to the policy, and carries out the answer.

mod asking;
mod egress;
mod errands;
mod grants;
mod holds;
mod hosts;
mod prompt;
mod release;
mod routes;
mod sockets;
mod submit;
mod totals;
mod writes;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_browser::TabId;
use chaperone_policy::{Host, Scope};
pub use grants::Grantable;
use parking_lot::Mutex;
pub use routes::Route;
use tokio::sync::watch;

use self::{holds::Hold, release::ActiveCover, sockets::Valve};
use crate::{
    failure::Failure,
    reply::{Change, ChangeKind},
};

pub struct Guard {
    state: Mutex<State>,
    changed: watch::Sender<()>,
    /// One approval is carried out at a time.
    releasing: Arc<tokio::sync::Mutex<()>>,
    own_port: u16,
    pub approval_timeout: Duration,
}

#[derive(Default)]
struct State {
    scope: Scope,
    /// Hosts that a page has asked for. The proxy dials no other, which keeps Chromium's own traffic in.
    requested: HashSet<Host>,
    has_connected: bool,
    /// The URLs that each tab's latest navigation has passed through.
    routes_taken: HashMap<TabId, Vec<url::Url>>,
    /// Endpoints that the owner has denied.
    denied: HashSet<String>,
    /// The `retry_key` of each write whose hold expired or lapsed.
    unanswered: HashSet<String>,
    /// The latest write to each site. One that was part of a page's loading is filed under its tab.
    writes: HashMap<(Host, Option<TabId>), Instant>,
    /// Emptied in place once granted, so that the numbers stay.
    grantable: Vec<Option<Grantable>>,
    granted_writes: HashSet<String>,
    holds: Vec<Hold>,
    hold_count: u64,
    cover: Option<ActiveCover>,
    valves: HashMap<Host, Arc<tokio::sync::Mutex<Valve>>>,
    /// Decisions that are under way, and may yet become holds.
    undecided: usize,
    stubs: Vec<Route>,
    notices: Vec<Notice>,
    /// What has been said once and need not be said again.
    said: HashSet<String>,
}

/// Something for the next reply.
#[derive(Debug)]
pub struct Notice {
    pub change: Change,
    pub at: Instant,
    /// Becomes the result of the action that was running.
    pub failure: Option<Failure>,
    pub approval: Option<String>,
}

const MOST_NOTICES: usize = 12;
const MOST_SAID: usize = 10_000;

impl Guard {
    pub fn new(own_port: u16, approval_timeout: Duration) -> Self {
        Self {
            state: Mutex::default(),
            changed: watch::Sender::new(()),
            releasing: Default::default(),
            own_port,
            approval_timeout,
        }
    }

    /// Notes a site on which the session has the owner's sign-in.
    pub fn entrust(&self, site: Option<Host>) {
        self.state.lock().scope.entrusted_sites.extend(site);
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.state.lock().notices)
    }

    /// Resolves when each request so far has been sent, refused or put to the owner.
    pub async fn decided(&self) {
        self.until(|state| (state.undecided == 0 && state.holds.iter().all(Hold::is_asked)).then_some(())).await;
    }

    /// Resolves when something has been held or refused since `since`.
    pub async fn stopped_something(&self, since: Instant) {
        self.until(|state| state.notices.iter().any(|it| it.at >= since && it.failure.is_some()).then_some(())).await;
    }

    /// Changes the state, and wakes whoever waits on it.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.send_replace(());
        result
    }

    async fn until<T>(&self, mut check: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.changed.subscribe();
        loop {
            if let Some(found) = check(&self.state.lock()) {
                return found;
            }
            // The sender lives as long as `self`.
            let _ = changes.changed().await;
        }
    }

    /// Marks a decision as under way, until the result is dropped.
    fn deciding(&self) -> Deciding<'_> {
        self.update(|state| state.undecided += 1);
        Deciding(self)
    }

    fn is_first_time(&self, what: String) -> bool {
        let said = &mut self.state.lock().said;
        if said.len() >= MOST_SAID {
            said.clear();
        }
        said.insert(what)
    }

    fn tell(&self, notice: Notice) {
        self.update(|state| {
            let is_minor = notice.failure.is_none() && notice.approval.is_none();
            state.notices.retain(|earlier| earlier.change != notice.change);
            if state.notices.len() < MOST_NOTICES * if is_minor { 1 } else { 4 } {
                state.notices.push(notice);
            }
        });
    }

    /// Tells of a refusal. If it `is_result`, the action that caused it fails with it.
    fn tell_refusal(&self, kind: ChangeKind, refusal: Failure, is_result: bool) {
        let change = Change::new(kind, &refusal.message);
        self.tell(Notice { change, at: Instant::now(), failure: is_result.then_some(refusal), approval: None });
    }
}

struct Deciding<'a>(&'a Guard);

impl Drop for Deciding<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.undecided -= 1);
    }
}
