//! The owner takes over a session's tab, asked or not, and hands it back.

use std::{sync::Arc, time::Duration};

use chaperone_approvals::{Answer, Claims, Delivery, Outcome, Prompt, Question, Subject, Verdict};
use chaperone_audit::{Kind, Outcome as Recorded};
use chaperone_policy::{Host, attribution::Control};
use serde_json::json;
use tokio::time::timeout;

use super::custody::Driver;
use crate::{
    failure::{Failure, Result},
    reply::{Change, ChangeKind},
    session::Session,
};

const STORAGE_PATIENCE: Duration = Duration::from_secs(20);

impl Session {
    /// Asks for the owner, and returns the approval's id. From now on the agent's commands are refused.
    pub async fn ask_for_handoff(self: &Arc<Self>, reason: &str) -> Result<String> {
        let _turn = self.turn.lock().await;
        if let Some(asked) = self.custody.handoff() {
            return Ok(asked);
        }
        self.check_trustworthy()?;
        let page_url = self.browser.url_of(&self.browser.active_tab()?);
        let host =
            self.page_host().ok_or_else(|| Failure::failed("no_page", "`open` the page that needs the owner first"))?;
        let prompt = Prompt {
            subject: Subject::Handoff,
            provider: host.to_string(),
            action: "Take over this page in the console's live view, then hand it back".into(),
            claims: Claims { action: Some(self.browser.redactor().line(reason, 500)), ..Claims::default() },
            page_url,
            rule: "the agent asks for a person".into(),
            ..Prompt::default()
        };
        let screenshot = self.picture().await.filter(|picture| !picture.is_jpeg).map(|picture| picture.bytes);
        let (agent, prompt) = (self.agent.name.to_string(), self.browser.redactor().all(prompt));
        let ticket = self
            .desk
            .ask(Question { agent, session: self.id.clone(), prompt, screenshot, timeout: self.guard.approval_timeout })
            .await?;
        let (session, id) = (self.clone(), ticket.id().to_owned());
        self.custody.driver.send_modify(|driver| driver.handoff = Some(id.clone()));
        self.tasks.spawn(async move {
            if let Verdict::Approved(permit) = ticket.verdict(async { session.ended().await.message }).await {
                let outcome = session.lend().await;
                let outcome = session.browser.redactor().all(outcome);
                session.desk.conclude(&permit.into_approval_id(), outcome).await;
            }
            session.custody.driver.send_modify(|driver| driver.handoff = None);
        });
        Ok(id)
    }

    /// Gives the session to the owner, which also answers a handoff that waits.
    pub async fn take_over(self: Arc<Self>, by: &'static str) -> Result<()> {
        // On its own task: a caller that hangs up must not leave it half done.
        let taking = tokio::spawn(async move {
            self.give_to_owner(by).await?;
            if let Some(id) = self.custody.handoff() {
                // It may have been approved in a chat already.
                let _ = self.desk.decide(&id, Answer::Approve, by).await;
            }
            Ok(())
        });
        taking.await.map_err(|_| Failure::internal())?
    }

    pub async fn hand_back(&self, by: &str) -> Result<()> {
        let _turn = self.turn.lock().await;
        if !self.custody.owner_drives() || self.custody.sign_in.get().is_some() {
            return Err(Failure::bad_command("this session is not one to hand back"));
        }
        // What was typed, and what the site gave for it, must be known to redaction before the agent may look.
        if !self.browser.let_owner_type(false).await || !self.learn_stored_secrets().await {
            self.browser.let_owner_type(true).await;
            return Err(Failure::bad_command(
                "the page or its storage cannot be read yet; answer its dialog or let it load, then hand it back",
            ));
        }
        self.browser.take_happenings();
        self.record(Kind::Session, Recorded::Done, json!({ "action": "the owner handed the session back", "by": by }));
        self.owner_changes
            .lock()
            .push(Change::new(ChangeKind::Navigation, "The owner has used this session; take a new snapshot."));
        self.custody.driver.send_modify(|driver| driver.is_owner = false);
        Ok(())
    }

    /// The owner's logins and typing never enter a browser whose agent could read them back.
    pub(super) fn check_trustworthy(&self) -> Result<()> {
        match self.agent.settings().policy.revealing_capability().or(self.revealing_capability_at_start) {
            None => Ok(()),
            Some(capability) => {
                let message = format!(
                    "an agent with the capability `{capability}` could read the owner's secrets, so it gets no login and no handoff"
                );
                Err(Failure::refused("capability_conflict", "capabilities", message))
            }
        }
    }

    pub(super) async fn give_to_owner(&self, by: &str) -> Result<()> {
        self.check_trustworthy()?;
        self.custody.note_owners_secrets();
        // This cuts short the command that is running, so its turn comes at once.
        if self.custody.driver.send_if_modified(|driver| !std::mem::replace(&mut driver.is_owner, true)) {
            let _turn = self.turn.lock().await;
            self.guard.entrust(self.page_host().map(|host| host.site()));
            if self.custody.sign_in.get().is_none() {
                self.agent.entrust();
            }
            self.stop_keeping_profile();
            // A `submit` that waits must not click under the owner's hands.
            self.browser.renew_activation(Control::default());
            self.browser.let_owner_type(true).await;
            self.record(
                Kind::Session,
                Recorded::Done,
                json!({ "action": "the owner took the session over", "by": by }),
            );
        }
        Ok(())
    }

    async fn learn_stored_secrets(&self) -> bool {
        let state = timeout(STORAGE_PATIENCE, self.browser.export_state()).await.ok().and_then(Result::ok);
        state.inspect(|state| self.browser.learn(&state.secrets())).is_some()
    }

    async fn lend(&self) -> Outcome {
        let returned = async {
            self.give_to_owner("the owner").await?;
            self.custody.until(|Driver { is_owner, .. }| !is_owner).await;
            Ok(())
        };
        let result = tokio::select! {
            result = returned => result,
            why = self.ended() => Err(why),
        };
        let (delivery, summary) = result.map_or_else(
            |why| (Delivery::NotSent, why.message),
            |()| (Delivery::Done, "the owner has handed the session back".into()),
        );
        Outcome { delivery, summary, confirmation: None }
    }

    fn page_host(&self) -> Option<Host> {
        Host::of(&self.browser.url_of(&self.browser.active_tab().ok()?).parse().ok()?)
    }
}
