//! A hold's life in its session: asked, waited for, and told to the agent.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::{Permit, Prompt, Question, Subject, Verdict};
use chaperone_audit::{Kind as Recorded, Outcome as RecordedOutcome};
use serde_json::json;

use super::{
    Guard, Notice,
    holds::{Concluded, Ended, Hold, Phase},
};
use crate::{
    failure::{Failure, Result},
    reply::{Change, ChangeKind},
    session::Session,
};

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
                    Subject::Request | Subject::Socket => {
                        "the page gave up waiting; use `submit`, which asks before it clicks"
                    }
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
                self.guard.note_denied(key);
                format!("denied{}", reason.map(|reason| format!(" ({reason})")).unwrap_or_default())
            }
            Verdict::Expired => "expired".into(),
            Verdict::Lapsed { reason } => format!("lapsed ({reason})"),
        };
        self.guard.note_unanswered(key);
        self.guard.tell_settled(&id, &format!("{verdict}; nothing was sent"));
        Err(Ended::Settled)
    }
}

impl Guard {
    pub(super) fn tell_held(&self, id: &str, what: &str) {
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
