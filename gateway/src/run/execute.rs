//! One command in one session: its turn, its deadline, and whatever may cut it short.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::State;
use chaperone_browser::Dialog;
use chaperone_policy::Capability;
use futures_util::FutureExt;

use super::report::Report;
use crate::{
    command::{
        Command,
        grammar::{Get, Tab},
    },
    failure::{Exit, Failure, Result},
    reply::{Draft, Output},
    session::Session,
};

/// What a command asks of the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Need {
    /// It works while the page is held or shows a dialog.
    Nothing,
    /// It replaces the page, and so gives up a held navigation.
    Leave,
    Read,
    Input,
}

/// What cuts a command short.
enum Stop {
    Dialog,
    /// By the approval's id.
    Hold(String),
}

impl Session {
    pub(super) async fn execute(self: &Arc<Self>, command: &Command, deadline: Instant, wants_images: bool) -> Draft {
        self.browser.let_type_passwords(self.agent.settings().policy.grants(Capability::FillSecrets));
        let is_action = matches!(need(command), Need::Leave | Need::Input) || is_tab_or_dialog_action(command);
        let mut report = Report::new(is_action);
        let result = tokio::select! {
            biased;
            why = self.ended() => Err(why),
            result = self.run_in_turn(command, &mut report, wants_images) => result,
            () = tokio::time::sleep_until(deadline.into()) => Err(Failure::new(Exit::TimedOut, "timeout", timeout_message(command))),
        };
        if self.has_ended() || !self.browser.is_running() {
            return self.ended_draft(report.awaited.as_deref().or(command.awaited_approval())).await;
        }
        let result = match result {
            Err(failure) if failure.exit == Exit::TimedOut => {
                Err(self.time_out(command, &report).await.unwrap_or(failure))
            }
            result => result,
        };
        self.finish_report(report, result).await
    }

    /// Frees a page that has kept the command waiting, or says how the approval that it waited for stands.
    async fn time_out(&self, command: &Command, report: &Report) -> Option<Failure> {
        if let Some(id) = &report.awaited {
            let is_approved = report.approval.as_ref().is_some_and(|it| it.state == State::Approved);
            return Some(if is_approved { Failure::under_way(id) } else { Failure::held(id) });
        }
        // What `wait` gives up on may still come, and a command that had no turn was waiting for another's work.
        let is_patient = matches!(command, Command::Wait(_)) && self.browser.navigating_tab().is_some();
        let is_stopped = self.browser.dialog().is_some() || self.blocking_hold().now_or_never().is_some();
        if report.has_begun && !is_patient && !is_stopped {
            self.browser.interrupt().await;
        }
        None
    }

    async fn run_in_turn(
        self: &Arc<Self>,
        command: &Command,
        report: &mut Report,
        wants_images: bool,
    ) -> Result<Output> {
        // Waiting takes no turn, so that an approved `submit` can have it.
        let turn = if matches!(command, Command::Wait(_)) { None } else { Some(self.turn.lock().await) };
        if let Some(id) = command.awaited_approval() {
            return self.await_approval(id, report).await;
        }
        let need = need(command);
        if need != Need::Nothing || report.is_action {
            self.guard.uncovered().await;
        }
        if let Some(approval) =
            self.guard.socket_hold().filter(|_| need == Need::Input || matches!(command, Command::Dialog(_)))
        {
            return Err(report.held_by(approval));
        }
        (report.started, report.has_begun) = (Instant::now(), true);
        let activations = self.browser.activation_count();
        let had_dialog = self.browser.dialog().is_some();
        let outcome = tokio::select! {
            biased;
            stop = self.stopped(need) => Err(stop),
            result = self.dispatch(command, report, wants_images) => Ok(result),
        };
        let result = match outcome {
            Ok(result) => result,
            Err(Stop::Hold(approval)) => self.held_screenshot(command, wants_images, report.held_by(approval)).await,
            Err(Stop::Dialog) => {
                let is_script = matches!(command, Command::Eval { .. }) && !had_dialog;
                self.stopped_by_dialog(need, is_script || self.browser.activation_count() > activations)
            }
        };
        drop(turn);
        match (command, report.awaited.clone()) {
            (Command::Submit(_), Some(id)) if result.is_ok() => self.await_approval(&id, report).await,
            _ => result,
        }
    }

    async fn stopped(&self, need: Need) -> Stop {
        tokio::select! {
            _ = self.browser.dialog_opened(), if need != Need::Nothing => Stop::Dialog,
            approval = self.blocking_hold(), if matches!(need, Need::Read | Need::Input) => Stop::Hold(approval),
            else => std::future::pending().await,
        }
    }

    /// A dialog that an action caused is its result, and the report tells of it. One that keeps a page from being left
    /// means that the command has not done its work.
    fn stopped_by_dialog(&self, need: Need, has_acted: bool) -> Result<Output> {
        let dialog = self.browser.dialog();
        let has_stayed = need == Need::Leave && dialog.as_ref().is_some_and(|it| it.kind == "beforeunload");
        if has_acted && !has_stayed {
            return Ok(Output::default());
        }
        Err(Failure::failed("dialog_open", dialog.as_ref().map(describe_dialog).unwrap_or_default()))
    }

    /// Resolves to the approval that keeps the active tab's page from answering.
    pub(super) async fn blocking_hold(&self) -> String {
        self.guard.blocking(&self.browser.active_tab().unwrap_or_default()).await
    }

    async fn dispatch(self: &Arc<Self>, command: &Command, report: &mut Report, wants_images: bool) -> Result<Output> {
        match command {
            Command::Open { .. } | Command::Back | Command::Forward | Command::Reload => {
                self.navigate(command, report).await
            }
            Command::Tab { number, action } => self.tab(*number, action.as_ref(), report).await,
            Command::Frame { selector } => self.frame(selector).await,
            Command::Snapshot(options) => self.snapshot(options).await,
            Command::Get(get) => self.get(get).await,
            Command::Is { quality, target } => self.is(*quality, target).await,
            Command::Wait(wait) => self.wait(wait).await,
            Command::Screenshot { full, target, path } => {
                self.screenshot(*full, target.as_deref(), path.as_deref(), wants_images).await
            }
            Command::Pdf { path } => self.pdf(path).await,
            Command::Console => Ok(self.console().await),
            Command::Network(network) => Ok(self.network(network).await),
            Command::Cookies { action } => self.cookies(action.as_ref()).await,
            Command::Storage { area, key, action } => self.storage(*area, key.as_deref(), action.as_ref()).await,
            Command::State { action, path } => self.state_file(*action, path).await,
            Command::Eval { js } => self.eval(&js.join(" "), report).await,
            Command::Submit(submit) => self.submit(submit, report).await,
            action => self.act(action, report).await,
        }
    }
}

pub(super) fn describe_dialog(dialog: &Dialog) -> String {
    format!(
        "A dialog is open ({}): {:?}. Answer it with `dialog accept` or `dialog dismiss`.",
        dialog.kind, dialog.message
    )
}

fn need(command: &Command) -> Need {
    use Command::*;
    match command {
        Open { .. } | Back | Forward | Reload => Need::Leave,
        Tab { .. } | Dialog(_) | Console | Cookies { .. } | Network(_) | Get(self::Get::Url) => Need::Nothing,
        Snapshot(_)
        | Get(_)
        | Is { .. }
        | Wait(_)
        | Screenshot { .. }
        | Pdf { .. }
        | Frame { .. }
        | Storage { .. }
        | State { .. } => Need::Read,
        _ => Need::Input,
    }
}

fn is_tab_or_dialog_action(command: &Command) -> bool {
    matches!(
        command,
        Command::Dialog(_)
            | Command::Tab { action: Some(Tab::New { .. } | Tab::Close { .. }), .. }
            | Command::Tab { number: Some(_), .. }
    )
}

fn timeout_message(command: &Command) -> &'static str {
    match command {
        Command::Wait(_) => "timed out: what was waited for did not come; take a snapshot, or give a longer timeout",
        _ => "timed out, and may have taken effect in part; take a snapshot before trying again",
    }
}
