//! The write gate on the wire: a request to an admitted host passes, is refused, or stays paused for the owner.

use std::sync::Arc;

use chaperone_approvals::Subject;
use chaperone_audit::{Kind as Recorded, Outcome};
use chaperone_browser::PausedRequest;
use chaperone_policy::{
    Admission, Kind, Request,
    attribution::{Activation, Cause},
    gate::{Context, Decision, Reading, Reason, Signals},
};
use serde_json::{Value, json};

use super::{
    Grantable,
    holds::{Ended, Hold, retry_key},
    prompt::Case,
    release::Released,
};
use crate::{failure::Failure, reply::ChangeKind, session::Session};

impl Session {
    pub(super) fn gate(self: &Arc<Self>, paused: PausedRequest) {
        let Some(paused) = self.guard.apply_routes(paused) else { return };
        if let Some(cause) = paused.certain_cause() {
            return self.apply_gate(paused, cause);
        }
        let session = self.clone();
        self.tasks.spawn(async move {
            let _deciding = session.guard.deciding();
            let cause = paused.cause().await;
            session.apply_gate(paused, cause);
        });
    }

    pub(super) fn decide(&self, request: &Request, cause: &Cause) -> Decision {
        let state = self.guard.state.lock();
        let is_retry = || !state.unanswered.is_empty() && state.unanswered.contains(&retry_key(request));
        match self.agent.settings().policy.decide(request, &Context { cause, denied: &state.denied }) {
            refusal @ Decision::Refuse(Reason::Rule(_)) => refusal,
            _ if self.custody.owner_drives() && !state.denied.contains(&Signals::of(request).identity) => {
                Decision::Pass(Reason::ByOwner)
            }
            Decision::Refuse(Reason::Uncaused | Reason::Analytics)
                if state.granted_writes.contains(&Signals::of(request).identity) =>
            {
                Decision::Pass(Reason::Granted)
            }
            Decision::Pass(Reason::Loading | Reason::OrdinaryControl) if is_retry() => {
                Decision::Hold(Reason::Unanswered)
            }
            // A socket's uncaused messages would pass.
            Decision::Refuse(Reason::Uncaused) if request.method == "WS" && is_retry() => {
                Decision::Hold(Reason::Unanswered)
            }
            decision => decision,
        }
    }

    /// Lets a request go. Nothing is sent while the trace cannot be written.
    pub(super) fn send(&self, paused: PausedRequest) {
        if !self.guard.state.lock().requested.contains(&paused.request.host) {
            self.guard.update(|state| state.requested.insert(paused.request.host.clone()));
        }
        if self.audit.check().is_ok() {
            paused.release();
        }
    }

    /// `is_direct`: the agent's action has just set it off.
    pub(super) fn refuse_write(&self, request: &Request, reason: &Reason, is_direct: bool) {
        let endpoint = Signals::of(request).identity;
        // Most are only a click's by-product, but one may be its whole point, so the agent hears of it once.
        let is_analytics = *reason == Reason::Analytics;
        let is_result = is_direct && !is_analytics;
        if !self.guard.is_first_time(format!("{endpoint} {reason} {}", is_analytics && is_direct)) && !is_result {
            return;
        }
        self.record(Recorded::Request, Outcome::Refused, describe(request, reason));
        if is_analytics && !is_direct {
            return;
        }
        if is_analytics || *reason == Reason::Uncaused {
            self.guard.offer_grant(Grantable::Write(endpoint.clone()));
        }
        let message = match reason {
            Reason::Rule(_) => format!("{endpoint} was refused by the {reason}"),
            // A rule cannot see the body, so it would allow every operation that shares the endpoint.
            _ if endpoint != request.endpoint() => {
                format!("{endpoint} was refused: {reason}; the owner can allow it for this session in the console")
            }
            _ => format!(
                "{endpoint} was refused: {reason}; the owner can allow it with `rules: [{{match: {endpoint:?}, then: allow}}]`"
            ),
        };
        self.guard.tell_refusal(
            ChangeKind::RefusedWrite,
            Failure::refused("write_refused", reason, message),
            is_result,
        );
    }

    fn apply_gate(self: &Arc<Self>, paused: PausedRequest, cause: Cause) {
        let request = &paused.request;
        let decision = self.decide(request, &cause);
        let activation = cause.into_activation();
        if let Some(activation) = activation.as_ref().filter(|_| {
            request.kind == Kind::Page || !matches!(decision, Decision::Pass(Reason::Read | Reason::Upkeep))
        }) {
            self.browser.explain_activation(activation.id);
        }
        let Some(paused) = self.send_under_cover(paused, &decision) else { return };
        let request = &paused.request;
        match decision {
            Decision::Pass(reason) => {
                if request.is_write() || request.is_navigation() {
                    self.record(Recorded::Request, Outcome::Allowed, describe(request, &reason));
                }
                if request.is_write() && !matches!(reason, Reason::Upkeep | Reason::ByOwner) {
                    self.guard.note_write(&request.host, paused.tab.clone().filter(|_| reason == Reason::Loading));
                }
                self.send(paused);
            }
            Decision::Refuse(reason) => {
                let is_direct = activation.is_some_and(|it| it.is_direct) && request.is_write();
                self.refuse_write(request, &reason, is_direct || request.kind == Kind::Page);
            }
            Decision::Hold(reason) => self.hold_request(paused, activation, reason),
        }
    }

    fn hold_request(self: &Arc<Self>, paused: PausedRequest, activation: Option<Activation>, reason: Reason) {
        let request = &paused.request;
        let signals = Signals::of(request);
        // A second navigation replaces the first, where a second `fetch` would be sent beside it.
        if !request.is_navigation() && self.guard.merge_duplicate(request) {
            return self.record(
                Recorded::Request,
                Outcome::Refused,
                describe(request, "a duplicate of a held request"),
            );
        }
        self.record(Recorded::Request, Outcome::Held, describe(request, &reason));
        let activation_id = activation.as_ref().map(|it| it.id);
        let may_follow = |hold: &Hold| {
            activation_id.is_some()
                && hold.activation == activation_id
                && hold.identity != signals.identity
                && (hold.is_final || !signals.is_final)
        };
        let stands_alone = matches!(reason, Reason::Forgeable | Reason::Rule(_) | Reason::DeniedEarlier);
        let Some(paused) = self.guard.join_hold(paused, |hold| !stands_alone && may_follow(hold)) else { return };

        let control = activation.map(|it| it.control).filter(|control| !control.is_navigation());
        let is_final = signals.is_final || control.as_ref().is_some_and(|control| control.reading() == Reading::Final);
        let hold = Hold {
            activation: activation_id,
            is_final,
            ..Hold::of_request(Subject::Request, signals.identity.clone(), &paused)
        };
        let activations = self.browser.activation_count();
        self.spawn_hold(hold, |session, key| async move {
            let tab = paused.tab.clone().map_or_else(|| session.browser.active_tab(), Ok).map_err(Failure::from)?;
            let source = session.browser.source_tab(&tab);
            let evidence = session
                .browser
                .evidence_of_frame(if source == tab && paused.tab.is_some() { &paused.frame } else { &source })
                .await;
            let case = Case::of_request(&session, &source, evidence, control, &paused.request, &reason, is_final)?;
            let permit = match session.remembered_permit(key, &case).await {
                Some(permit) => permit,
                None => session.ask_about(key, &case, paused.abandoned()).await?,
            };
            let _one_at_a_time = session.guard.releasing.lock().await;
            let released = Released::now(permit, &tab);
            if let Err(why) = session.still_stands(&case, &paused.request) {
                return Err(Ended::not_sent(released, why));
            }
            session.open_cover(key, &released, &case, Some(activations));
            session.send_approved(paused, &signals);
            let followers = session.guard.update(|state| state.take_followers(key));
            session.send_followers(followers);
            Ok(session.confirm(released, &case).await)
        });
    }

    /// The world may have moved while the owner thought.
    pub(super) fn still_stands(&self, case: &Case, request: &Request) -> Result<(), String> {
        if let Admission::Blocked(blocked) = self.admission(&request.host, request.purpose()) {
            return Err(blocked.to_string());
        }
        if let Decision::Refuse(reason @ Reason::Rule(_)) = self.decide(request, &Cause::Timer) {
            return Err(format!("it is now refused by the {reason}"));
        }
        case.totals.recheck(&self.guard)
    }
}

pub(super) fn describe(request: &Request, rule: impl ToString) -> Value {
    json!({ "method": request.method, "url": request.url, "rule": rule.to_string() })
}
