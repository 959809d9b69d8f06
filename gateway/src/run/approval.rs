//! `submit`, and waiting for an approval's outcome.

use std::sync::Arc;

use chaperone_approvals::{Approval, Claims, Delivery, DeskError, State};
use chaperone_browser::SnapshotOptions;
use tokio::sync::broadcast::error::RecvError;

use super::report::Report;
use crate::{
    command::grammar::Submit,
    failure::{Failure, Result},
    reply::{ApprovalRef, Change, ChangeKind, Draft, Output},
    session::Session,
};

impl Session {
    /// Asks the owner. The caller then gives up its turn and waits for the outcome.
    pub(super) async fn submit(self: &Arc<Self>, submit: &Submit, report: &mut Report) -> Result<Output> {
        let Submit { target, action, item, when, terms, total } = submit.clone();
        if action.trim().is_empty() {
            return Err(Failure::bad_command("`--action` is empty; tell the owner what the click does"));
        }
        let element = self.browser.locate(&target).await?;
        report.awaited =
            Some(self.ask_to_click(element, Claims { action: Some(action), item, when, terms, total }).await?);
        Ok(Output::default())
    }

    pub(super) async fn await_approval(&self, id: &str, report: &mut Report) -> Result<Output> {
        let mut changes = self.desk.subscribe();
        let mut approval = self.own_approval(id).await?;
        (report.awaited, report.is_action) = (Some(id.to_owned()), true);
        while approval.is_unfinished() {
            report.approval = Some(ApprovalRef::to(&approval));
            match changes.recv().await {
                Ok(changed) if changed.id == id => approval = changed,
                Ok(_) => {}
                Err(RecvError::Lagged(_) | RecvError::Closed) => approval = self.own_approval(id).await?,
            }
        }
        report.approval = Some(ApprovalRef::to(&approval));
        self.guard.finished_with(id).await;
        let said = outcome(&approval)?;
        if approval.session != self.id || self.browser.dialog().is_some() {
            return Ok(said.into());
        }
        // The confirmation is the resulting page, unless a further step has been held meanwhile.
        let _turn = self.turn.lock().await;
        let options = SnapshotOptions::default();
        tokio::select! {
            biased;
            next = self.blocking_hold() => {
                let held = report.held_by(next);
                Err(Failure { message: format!("{said} A further step is {}", held.message), ..held })
            }
            _ = self.browser.dialog_opened() => Ok(said.into()),
            page = self.browser.snapshot(&options) => {
                report.names_page = page.is_ok();
                Ok(format!("{said}\n{}", page.unwrap_or_default()).into())
            }
        }
    }

    /// An order may end its session by leading off the site. The agent must still hear that it was placed.
    pub(super) async fn ended_draft(&self, awaited: Option<&str>) -> Draft {
        let mut draft = Draft { failure: Some(self.ended().await), ..Draft::default() };
        let Some(id) = awaited else { return draft };
        self.gone().await;
        if let Some(approval) = self.own_approval(id).await.ok().filter(|it| !it.is_unfinished()) {
            let said = outcome(&approval).unwrap_or_else(|failure| failure.message);
            draft.changes.push(Change::new(ChangeKind::Approval, format!("The outcome of approval {id}: {said}")));
            draft.approval = Some(ApprovalRef::to(&approval));
        }
        draft
    }

    async fn own_approval(&self, id: &str) -> Result<Approval> {
        Ok(Some(self.desk.get(id).await?)
            .filter(|approval| approval.agent == self.agent.name.as_str())
            .ok_or(DeskError::NotFound)?)
    }
}

fn outcome(approval: &Approval) -> Result<String> {
    let reason = approval.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    match (approval.state, &approval.outcome) {
        (State::Approved, Some(outcome)) => {
            let said = format!("Approved: {}.", outcome.summary);
            match outcome.delivery {
                Delivery::Done => Ok(said),
                Delivery::NotSent => Err(Failure::failed("not_sent", format!("approved, but {}", outcome.summary))),
                Delivery::Unknown => Err(Failure::failed("outcome_unknown", said)),
            }
        }
        (State::Denied, _) => Err(Failure::refused(
            "denied",
            "the owner",
            format!("the owner denied it{reason}; nothing was sent. Do not try it again"),
        )),
        (State::Expired, _) => {
            Err(Failure::refused("expired", "approval_timeout", "the approval expired unanswered; nothing was sent"))
        }
        _ => Err(Failure::failed("lapsed", format!("the hold lapsed{reason}; nothing was sent"))),
    }
}
