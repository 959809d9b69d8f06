//! Carries out an approval: its request, the follow-ups that it covers, and the confirmation.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_approvals::{Delivery, Outcome, Permit};
use chaperone_audit::{Kind as Recorded, Outcome as RecordedOutcome};
use chaperone_browser::{PausedRequest, TabId};
use chaperone_policy::{
    Request,
    gate::{Cover, Decision, Reason, Signals},
};
use futures_util::future::{BoxFuture, FutureExt, join_all};
use tokio::time::timeout;

use super::{Guard, holds::Concluded, prompt::Case, totals::Totals, writes::describe};
use crate::session::Session;

/// An approval that is being carried out. Only a [`Permit`] makes one.
pub(super) struct Released {
    approval: String,
    tab: TabId,
    at: Instant,
}

/// While this is open, the approved activation's follow-ups go out, and the agent's input waits.
pub(super) struct ActiveCover {
    key: u64,
    approval: String,
    tabs: [TabId; 2],
    cover: Cover,
    totals: Totals,
    /// The count of activations when the request was held. After a later one, a request could be that one's.
    activations: Option<u64>,
    /// With whether each request looks final.
    answers: Vec<(BoxFuture<'static, Option<u16>>, bool)>,
    sent: usize,
}

/// Real applications send their follow-ups within 100 ms.
const FOLLOW_UP_TIME: Duration = Duration::from_millis(150);
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);

impl Released {
    pub fn now(permit: Permit, tab: &str) -> Self {
        Self { approval: permit.into_approval_id(), tab: tab.to_owned(), at: Instant::now() }
    }

    pub fn concluded(self, delivery: Delivery, summary: String) -> Concluded {
        Concluded { approval: self.approval, outcome: Outcome { delivery, summary, confirmation: None } }
    }
}

impl Guard {
    /// Resolves once no approval is being carried out.
    pub async fn uncovered(&self) {
        self.until(|state| state.cover.is_none().then_some(())).await;
    }

    /// Whether no request has gone out under the open cover.
    pub(super) fn cover_is_unused(&self) -> bool {
        self.state.lock().cover.as_ref().is_none_or(|active| active.sent == 0)
    }

    pub(super) fn close_cover(&self) {
        self.update(|state| state.cover = None);
    }
}

impl Session {
    pub(super) fn open_cover(&self, key: u64, released: &Released, case: &Case, activations: Option<u64>) {
        let cover = ActiveCover {
            key,
            approval: released.approval.clone(),
            tabs: [released.tab.clone(), case.tab.clone()],
            cover: Cover::new(case.prompt.is_final),
            totals: case.totals.clone(),
            activations,
            answers: Vec::new(),
            sent: 0,
        };
        self.guard.update(|state| state.cover = Some(cover));
    }

    /// Sends the very request that the owner approved.
    pub(super) fn send_approved(&self, paused: PausedRequest, signals: &Signals) {
        self.note_covered(&paused.request, signals, Some(paused.answered().boxed()), "approved");
        self.send(paused);
    }

    /// The requests that the same activation made while the first one waited.
    pub(super) fn send_followers(self: &Arc<Self>, followers: Vec<PausedRequest>) {
        for paused in followers {
            let signals = Signals::of(&paused.request);
            if self.claim(&signals, &Decision::Hold(Reason::CausedByAgent)) {
                self.send_approved(paused, &signals);
            } else {
                self.screen(paused);
            }
        }
    }

    /// Sends a request as a follow-up of the approval that is being carried out, or hands it back.
    pub(super) fn send_under_cover(&self, paused: PausedRequest, decision: &Decision) -> Option<PausedRequest> {
        if !self.is_covered(&paused.request, paused.tab.as_deref(), decision, Some(&paused)) {
            return Some(paused);
        }
        self.send(paused);
        None
    }

    /// Whether the open cover takes this request. If so, it is on record as released.
    pub(super) fn is_covered(
        &self,
        request: &Request,
        tab: Option<&str>,
        decision: &Decision,
        paused: Option<&PausedRequest>,
    ) -> bool {
        let Some((tabs, activations)) =
            self.guard.state.lock().cover.as_ref().map(|it| (it.tabs.clone(), it.activations))
        else {
            return false;
        };
        let is_here = tab.is_none_or(|tab| tabs.contains(&self.browser.source_tab(tab)));
        if !is_here || activations.is_some_and(|count| count != self.browser.activation_count()) {
            return false;
        }
        let signals = Signals::of(request);
        let passes_anyway =
            request.is_write() && matches!(decision, Decision::Pass(Reason::OrdinaryControl | Reason::Rule(_)));
        let is_covered = passes_anyway || self.claim(&signals, decision);
        if is_covered {
            self.note_covered(
                request,
                &signals,
                paused.map(|paused| paused.answered().boxed()),
                "covered by the approval",
            );
        }
        is_covered
    }

    pub(super) fn note_covered(
        &self,
        request: &Request,
        signals: &Signals,
        answer: Option<BoxFuture<'static, Option<u16>>>,
        rule: &str,
    ) {
        let approval = self.guard.update(|state| {
            let active = state.cover.as_mut()?;
            active.cover.released(signals);
            active.answers.extend(answer.map(|answer| (answer, signals.is_final)));
            active.sent += 1;
            Some(active.approval.clone())
        });
        self.guard.note_write(&request.host, None);
        self.record_under(approval.as_deref(), Recorded::Request, RecordedOutcome::Released, describe(request, rule));
    }

    /// Waits for the site's answers and the follow-ups, closes the cover, and reads what the page then says.
    pub(super) async fn confirm(&self, released: Released, case: &Case) -> Concluded {
        // Each request's status, once it has one, and whether it looks final.
        let mut statuses: Vec<(Option<u16>, bool)> = Vec::new();
        let follow = async {
            for round in 0.. {
                let (answers, sent) = self
                    .guard
                    .update(|state| state.cover.as_mut().map(|it| (std::mem::take(&mut it.answers), it.sent)))
                    .unwrap_or_default();
                let (answers, finals): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
                let first = statuses.len();
                statuses.extend(finals.into_iter().map(|is_final| (None, is_final)));
                join_all(
                    statuses
                        .iter_mut()
                        .skip(first)
                        .zip(answers)
                        .map(async |((status, _), answer)| *status = answer.await),
                )
                .await;
                self.await_page(&released).await;
                tokio::time::sleep(FOLLOW_UP_TIME).await;
                if round >= 8 || self.guard.state.lock().cover.as_ref().is_none_or(|active| active.sent == sent) {
                    break;
                }
            }
        };
        tokio::select! {
            _ = timeout(ANSWER_PATIENCE, follow) => {}
            _ = self.ended() => {}
        }
        let unheard = self.guard.update(|state| state.cover.as_mut().map(|it| std::mem::take(&mut it.answers)));
        statuses.extend(unheard.into_iter().flatten().map(|(_, is_final)| (None, is_final)));
        let has_sent = !self.guard.cover_is_unused();
        let is_undisturbed = self
            .guard
            .state
            .lock()
            .cover
            .as_ref()
            .and_then(|it| it.activations)
            .is_none_or(|count| count == self.browser.activation_count());
        if let Some(control) = case.control.clone().filter(|_| is_undisturbed) {
            self.browser.renew_activation(control);
        }
        self.guard.close_cover();
        let confirmation = self.confirmation(&released.tab, &case.evidence.text).await;
        // A follow-up that leaves with its page is never answered, which says nothing about the action itself.
        let is_unanswered = statuses.iter().any(|(status, is_final)| *is_final && status.is_none());
        let has_moved = self.browser.loaded_at(&released.tab) > Some(released.at);
        let (delivery, result) =
            match statuses.iter().filter_map(|(status, _)| *status).max().filter(|_| !is_unanswered) {
                // Whatever stands before the site says so when it has lost the answer, and the site may have acted.
                Some(status @ (502 | 504)) => (
                    Delivery::Unknown,
                    format!("it was sent, and the answer was lost ({status}); check with the site before trying again"),
                ),
                Some(status) => (Delivery::Done, format!("it was sent, and the site answered {status}")),
                None if !statuses.is_empty() => (
                    Delivery::Unknown,
                    "it was sent, and no answer was seen; check with the site before trying again".into(),
                ),
                None if has_sent => (Delivery::Done, "it was sent".into()),
                None if has_moved => (Delivery::Done, "it was clicked, and led to another page without a write".into()),
                None => {
                    (Delivery::NotSent, "the click made the page send nothing; take a snapshot to see why".to_owned())
                }
            };
        let mut concluded = released.concluded(delivery, result);
        concluded.outcome.confirmation = confirmation;
        concluded
    }

    pub(super) async fn confirm_visit(&self, released: Released) -> Concluded {
        let _ = timeout(ANSWER_PATIENCE, self.await_page(&released)).await;
        released.concluded(Delivery::Done, "it is allowed for this session".into())
    }

    /// Waits for the page to settle, or to be stopped again by a dialog or another hold.
    async fn await_page(&self, released: &Released) {
        let own = self.guard.state.lock().cover.as_ref().map(|active| active.key);
        let newest = self.guard.state.lock().hold_count;
        let is_held_again = self.guard.until(|state| {
            let is_other = |hold: &&super::Hold| Some(hold.key) != own && hold.pending_id().is_some();
            state
                .holds
                .iter()
                .filter(is_other)
                .any(|hold| hold.key > newest || hold.blocks.as_ref() == Some(&released.tab))
                .then_some(())
        });
        tokio::select! {
            _ = self.browser.settle(&released.tab, released.at, 1) => {}
            _ = self.browser.dialog_opened() => {}
            () = is_held_again => {}
        }
    }

    /// Where the tab now is, and the first of its text that was not there before.
    async fn confirmation(&self, tab: &str, earlier_text: &str) -> Option<String> {
        let read = async { tokio::try_join!(self.browser.location_of(tab), self.browser.tab_text(tab)) };
        let (location, text) = timeout(Duration::from_secs(1), read).await.ok()?.ok()?;
        let earlier: HashSet<&str> = earlier_text.lines().collect();
        let redactor = self.browser.redactor();
        let text = redactor.text(&text);
        let new: Vec<&str> =
            text.lines().filter(|line| !line.trim().is_empty() && !earlier.contains(line)).take(40).collect();
        let says = if new.is_empty() { String::new() } else { format!(": {}", redactor.line(&new.join(" · "), 400)) };
        Some(format!("{:?} at {}{says}", redactor.line(&location.title, 120), redactor.line(&location.url, 300)))
    }

    /// A purchase that only shows itself on the wire must still meet `max_total`, by the total that the owner saw.
    fn claim(&self, signals: &Signals, decision: &Decision) -> bool {
        let policy = &self.agent.settings().policy;
        let mut state = self.guard.state.lock();
        state.cover.as_mut().is_some_and(|it| {
            it.totals.check_limit(policy, signals.is_purchase).is_ok() && it.cover.claim(signals, decision)
        })
    }
}
