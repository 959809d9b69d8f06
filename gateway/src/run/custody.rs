//! An agent's command in a session that may be the owner's for now, or may run on the owner's login.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::State;

use crate::{
    command::{Command, grammar::Wait},
    failure::{Failure, Result},
    reply::{ApprovalRef, Draft},
    session::{Session, SessionOptions},
};

impl Session {
    pub(super) async fn execute_for_agent(
        self: &Arc<Self>,
        command: &Command,
        deadline: Instant,
        wants_images: bool,
    ) -> Result<Draft> {
        if self.has_ended() {
            return Ok(self.execute(command, deadline, wants_images).await);
        }
        self.check_started_with(&command.session_options())?;
        let awaiting;
        let command = match command {
            Command::Handoff { reason } if !self.custody.owner_drives() || self.custody.handoff().is_some() => {
                let approval = Some(self.ask_for_handoff(&reason.join(" ")).await?);
                awaiting = Command::Wait(Wait { approval, ..Wait::default() });
                &awaiting
            }
            _ => command,
        };
        if let Some(id) = command.awaited_approval()
            && tokio::time::timeout_at(deadline.into(), self.custody.returned()).await.is_err()
        {
            let state = if self.custody.owner_drives() { State::Approved } else { State::Pending };
            return Ok(Draft {
                failure: Some(Failure { message: self.custody.taken().await.message, ..Failure::held(id) }),
                approval: Some(ApprovalRef { id: id.into(), state }),
                ..Draft::default()
            });
        }
        let run = async {
            self.refresh_kept().await;
            let draft = self.execute(command, deadline, wants_images).await;
            self.refresh_kept().await;
            draft
        };
        let mut draft = tokio::select! {
            biased;
            refusal = self.custody.taken() => return Err(refusal),
            draft = run => draft,
        };
        draft.changes.splice(..0, std::mem::take(&mut *self.owner_changes.lock()));
        Ok(draft)
    }

    fn check_started_with(&self, wanted: &SessionOptions) -> Result<()> {
        let has = &self.options;
        let differs = |wanted: &Option<String>, has| wanted.is_some() && wanted != has;
        if differs(&wanted.login, &has.login)
            || differs(&wanted.profile, &has.profile)
            || (wanted.headed && !has.headed)
        {
            return Err(Failure::bad_command(
                "a login, a profile or a window comes only with a new session; `close` this one first",
            ));
        }
        Ok(())
    }
}
