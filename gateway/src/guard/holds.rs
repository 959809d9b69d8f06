//! A hold's life in its session: asked, waited for, and told to the agent. Dropping a hold aborts all that waits on it.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::{Delivery, Outcome, Permit, Prompt, Question, Subject, Verdict};
use chaperone_audit::{Kind as Recorded, Outcome as RecordedOutcome};
use chaperone_browser::{PausedRequest, TabId};
use chaperone_policy::{Kind, Request, gate::Signals};
use serde_json::json;

use super::{Guard, Notice, State, release::Released};
use crate::{
    failure::{Failure, Result},
    reply::{Change, ChangeKind},
    session::Session,
};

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
        let is_same = |held: &Request| {
            (&held.method, &held.url, &held.fields, &held.text, &held.files)
                == (&request.method, &request.url, &request.fields, &request.text, &request.files)
        };
        let state = self.state.lock();
        let Some(hold) =
            state.holds.iter().find(|hold| hold.is_waiting() && hold.request.as_ref().is_some_and(is_same))
        else {
            return false;
        };
        let asked = hold.pending_id().map(str::to_owned);
        drop(state);
        asked.inspect(|id| self.tell_held(id, &request.endpoint()));
        true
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

    fn tell_held(&self, id: &str, what: &str) {
        let text = format!("Held as approval {id}: {what}");
        let change = Change::new(ChangeKind::Approval, text);
        self.tell(Notice {
            change,
            at: Instant::now(),
            failure: Some(Failure::held(id)),
            approval: Some(id.to_owned()),
        });
    }

    fn tell_settled(&self, id: &str, text: &str) {
        self.state.lock().notices.retain(|notice| notice.approval.as_deref() != Some(id));
        let change = Change::new(ChangeKind::Approval, format!("Approval {id}: {text}"));
        self.tell(Notice { change, at: Instant::now(), failure: None, approval: Some(id.to_owned()) });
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

impl Session {
    /// Runs a hold on a task of its own, since it outlives the command that caused it.
    pub(super) fn spawn_hold<F>(self: &Arc<Self>, hold: Hold, work: impl FnOnce(Arc<Self>, u64) -> F) -> u64
    where
        F: Future<Output = Result<Concluded, Ended>> + Send + 'static,
    {
        let (session, key) = (self.clone(), self.guard.add_hold(hold));
        let work = work(self.clone(), key);
        self.tasks.spawn(async move { session.finish_hold(key, work.await).await });
        key
    }

    pub(super) async fn finish_hold(&self, key: u64, result: Result<Concluded, Ended>) {
        match result {
            Ok(Concluded { approval, outcome }) | Err(Ended::NotSent(Concluded { approval, outcome })) => {
                let outcome = self.browser.redactor().all(outcome);
                // A remembered step has no approval of its own to conclude.
                if self
                    .guard
                    .state
                    .lock()
                    .holds
                    .iter()
                    .any(|hold| hold.key == key && hold.phase == Phase::Releasing(approval.clone()))
                {
                    self.guard.tell_settled(&approval, &format!("approved; {}", outcome.summary));
                    self.desk.conclude(&approval, outcome).await;
                }
            }
            Err(Ended::Refused(refusal)) => {
                self.record(
                    Recorded::Approval,
                    RecordedOutcome::Refused,
                    json!({ "rule": refusal.rule, "reason": refusal.message }),
                );
                self.guard.tell_refusal(ChangeKind::RefusedWrite, refusal, true);
            }
            Err(Ended::Settled) => {}
        }
        self.guard.update(|state| state.holds.retain(|hold| hold.key != key));
    }

    /// Asks, and waits for the answer. The hold lapses if `abandoned` resolves first.
    pub(super) async fn ask_owner(
        &self,
        key: u64,
        prompt: Prompt,
        screenshot: Option<Vec<u8>>,
        abandoned: impl Future<Output = ()>,
    ) -> Result<Permit, Ended> {
        let prompt = self.browser.redactor().all(prompt);
        let (subject, action) = (prompt.subject, prompt.action.clone());
        let question = Question {
            agent: self.agent.name.to_string(),
            session: self.id.clone(),
            prompt,
            screenshot,
            timeout: self.guard.approval_timeout,
        };
        let ticket = self.desk.ask(question).await.map_err(Failure::from)?;
        let id = ticket.id().to_owned();
        tracing::info!(agent = %self.agent.name, approval = id, "waiting for the owner: run `chaperone approvals watch`");
        self.guard.tell_held(&id, &action);
        self.guard.set_phase(key, Phase::Asked(id.clone()));
        let moot = async {
            tokio::select! {
                biased;
                _ = self.ended() => "its session ended",
                () = abandoned => match subject {
                    Subject::Submit => "the agent did something else meanwhile",
                                        Subject::Request | Subject::Socket => "the page gave up waiting; use `submit`, which asks before it clicks",
                    _ => "the page no longer asks for it",
                },
            }
            .to_owned()
        };
        let verdict = match ticket.verdict(moot).await {
            Verdict::Approved(permit) => {
                self.guard.set_phase(key, Phase::Releasing(id));
                return Ok(permit);
            }
            Verdict::Denied { reason } => {
                self.guard.update(|state| {
                    let held = state.holds.iter().filter(|hold| hold.key == key);
                    let followers =
                        held.clone().flat_map(|hold| &hold.followers).map(|it| Signals::of(&it.request).identity);
                    state.denied.extend(held.map(|hold| hold.identity.clone()).chain(followers));
                });
                format!("denied{}", reason.map(|reason| format!(" ({reason})")).unwrap_or_default())
            }
            Verdict::Expired => "expired".into(),
            Verdict::Lapsed { reason } => format!("lapsed ({reason})"),
        };
        self.guard.tell_settled(&id, &format!("{verdict}; nothing was sent"));
        Err(Ended::Settled)
    }
}
