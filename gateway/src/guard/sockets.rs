//! The write gate for WebSockets: the bytes that follow an activation wait at the proxy's valve.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::Subject;
use chaperone_audit::{Kind as Recorded, Outcome};
use chaperone_browser::SocketTraffic;
use chaperone_policy::{
    Kind, Request,
    attribution::Cause,
    gate::{Decision, Reading, Reason, Signals},
};
use chaperone_proxy::Socket;

use super::{
    Guard,
    holds::{Ended, Hold, is_same},
    prompt::Case,
    release::Released,
    writes::describe,
};
use crate::session::Session;

/// One for each host. A message cannot be tied to one of a host's tunnels, so they stand and fall together.
#[derive(Default)]
pub(super) struct Valve {
    /// Tunnels opened before this are closed unsent.
    cut_at: Option<Instant>,
}

impl Guard {
    /// The approval that a socket's bytes wait for. Further input would queue behind them, and go out with them.
    pub fn socket_hold(&self) -> Option<String> {
        let state = self.state.lock();
        state
            .holds
            .iter()
            .filter(|hold| hold.subject == Subject::Socket)
            .find_map(|hold| hold.pending_id().map(str::to_owned))
    }
}

impl Session {
    pub(super) async fn judge_socket(&self, socket: &Socket) -> bool {
        let Some(session) = self.this.upgrade() else { return false };
        let valve = self.guard.state.lock().valves.entry(socket.to.host.clone()).or_default().clone();
        let mut valve = valve.lock_owned().await;
        if valve.cut_at.is_some_and(|at| socket.opened < at) || self.audit.check().is_err() {
            return false;
        }
        // If the site hangs up, this future is dropped with `answer`, and the hold lapses.
        let (mut verdict, answer) = tokio::sync::oneshot::channel();
        let to = socket.to.clone();
        self.tasks.spawn(async move {
            if session.judge_traffic(&to, &mut verdict).await {
                // The tunnel may have closed meanwhile.
                let _ = verdict.send(());
            } else {
                valve.cut_at = Some(Instant::now());
            }
        });
        answer.await.is_ok()
    }

    /// Whether the bytes may go.
    async fn judge_traffic(self: &Arc<Self>, to: &chaperone_proxy::Destination, verdict: &mut Verdict) -> bool {
        let deciding = self.guard.deciding();
        let traffic = self.browser.socket_traffic(&to.host).await;
        let unread = || Request::new("WS", format!("ws://{}:{}/", to.host, to.port).parse().ok()?, Kind::Script);
        let socket = traffic.sockets.first().cloned().or_else(unread);
        let mut held = Vec::new();
        let judged =
            traffic.sockets.iter().map(|it| (it, false)).chain(
                traffic.messages.iter().chain(socket.iter().filter(|_| !traffic.is_complete)).map(|it| (it, true)),
            );
        for (request, is_message) in judged {
            match self.decide_message(request, &traffic, is_message) {
                Decision::Refuse(reason) => {
                    self.refuse_write(request, &reason, is_message);
                    return false;
                }
                decision @ Decision::Hold(_) if self.is_covered(request, traffic.tab.as_deref(), &decision, None) => {}
                Decision::Hold(reason) => held.push((request.clone(), reason)),
                Decision::Pass(reason @ Reason::OrdinaryControl) => {
                    self.guard.note_write(&request.host, None);
                    self.record(Recorded::Request, Outcome::Allowed, describe(request, &reason));
                }
                Decision::Pass(_) => {}
            }
        }
        let messages = held.iter().map(|(message, _)| message.clone()).collect();
        let Some((request, reason)) = merged(held) else { return true };
        self.record(Recorded::Request, Outcome::Held, describe(&request, &reason));
        let key = self.guard.add_hold(Hold { messages, ..Hold::new(Subject::Socket, Signals::of(&request).identity) });
        drop(deciding);
        let tab = traffic.tab.or_else(|| self.browser.active_tab().ok()).unwrap_or_default();
        match self.hold_message(key, &tab, traffic.cause, &request, &reason, verdict).await {
            Ok((released, case, one_at_a_time)) => {
                // The valve must be free for the follow-ups.
                let session = self.clone();
                self.tasks.spawn(async move {
                    let concluded = session.confirm(released, &case).await;
                    drop(one_at_a_time);
                    session.finish_hold(key, Ok(concluded)).await;
                });
                true
            }
            Err(ended) => {
                // The page would send it again on a new socket.
                self.browser.restart_tab(&tab);
                self.finish_hold(key, Err(ended)).await;
                false
            }
        }
    }

    /// Only what follows an activation is a write. Otherwise a socket answers just to rules, and to earlier holds.
    fn decide_message(&self, request: &Request, traffic: &SocketTraffic, is_message: bool) -> Decision {
        let follows_activation = matches!(traffic.cause, Cause::Activation(_));
        let is_denied = || self.guard.state.lock().denied.contains(&Signals::of(request).identity);
        match self.decide(request, &traffic.cause) {
            refusal @ Decision::Refuse(Reason::Rule(_) | Reason::ForgeableSocket) => refusal,
            Decision::Refuse(_) => Decision::Pass(Reason::Upkeep),
            _ if !is_message => Decision::Pass(Reason::Upkeep),
            decision @ Decision::Hold(Reason::Rule(_) | Reason::Unanswered) => decision,
            decision if follows_activation || is_denied() || self.guard.state.lock().cover.is_some() => decision,
            _ => Decision::Pass(Reason::Upkeep),
        }
    }

    async fn hold_message(
        &self,
        key: u64,
        tab: &str,
        cause: Cause,
        request: &Request,
        reason: &Reason,
        verdict: &mut Verdict,
    ) -> Result<(Released, Case, tokio::sync::OwnedMutexGuard<()>), Ended> {
        let activations = self.browser.activation_count();
        let control = cause.into_activation().map(|it| it.control);
        let signals = Signals::of(request);
        let is_final = signals.is_final || control.as_ref().is_some_and(|control| control.reading() == Reading::Final);
        let case =
            Case::of_request(self, tab, self.browser.evidence_of_frame(tab).await, control, request, reason, is_final)?;
        let abandoned = async {
            tokio::select! {
                () = verdict.closed() => {}
                () = self.browser.activated_after(activations) => {}
            }
        };
        let permit = self.ask_about(key, &case, abandoned).await?;
        let one_at_a_time = self.guard.releasing.clone().lock_owned().await;
        let released = Released::now(permit, tab);
        if let Err(why) = self.still_stands(&case, request) {
            return Err(Ended::not_sent(released, why));
        }
        // What the page sent while these bytes waited is queued right behind them.
        let queued = self.browser.socket_traffic(&request.host).await;
        if !queued.is_complete || queued.messages.iter().any(|message| self.needs_own_approval(key, message)) {
            return Err(Ended::not_sent(
                released,
                "the page sent more meanwhile; use `submit`, which asks before it clicks",
            ));
        }
        self.open_cover(key, &released, &case, Some(activations));
        self.note_covered(request, &signals, None, "approved");
        for message in queued.messages.iter().filter(|it| !matches!(self.decide(it, &Cause::Timer), Decision::Pass(_)))
        {
            self.note_covered(message, &Signals::of(message), None, "queued behind the approved message");
        }
        Ok((released, case, one_at_a_time))
    }

    /// Of a message behind the held ones: a repeat of one, or one that would be stopped whatever had caused it.
    fn needs_own_approval(&self, key: u64, message: &Request) -> bool {
        let repeats = |hold: &Hold| hold.key == key && hold.messages.iter().any(|held| is_same(held, message));
        let is_repeat = self.guard.state.lock().holds.iter().any(repeats);
        is_repeat
            || matches!(self.decide(message, &Cause::Timer), Decision::Hold(_) | Decision::Refuse(Reason::Rule(_)))
    }
}

/// Sending on it opens the valve.
type Verdict = tokio::sync::oneshot::Sender<()>;

/// Messages that wait in the same bytes are one hold, which shows them all.
fn merged(held: Vec<(Request, Reason)>) -> Option<(Request, Reason)> {
    held.into_iter().reduce(|(mut first, reason), (next, _)| {
        first.fields.extend(next.fields.into_iter().chain(next.text.map(|text| ("message".into(), text))));
        (first, reason)
    })
}
