//! Runs commands. HTTP, MCP and the command line all come through here.

mod act;
mod approval;
mod capture;
mod custody;
mod execute;
mod navigate;
mod read;
mod report;
mod state;
mod wait;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_audit::{Entry, Kind, Outcome};
use chaperone_policy::{
    secrets::{Redacted, Redactor},
    shorten,
};
pub use navigate::complete_url;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::{
    agent::Agent,
    command::{Command, reference},
    failure::{Exit, Failure, Result},
    gateway::Gateway,
    reply::{Change, ChangeKind, Draft, Reply},
    session::Session,
};

/// Who runs commands, and where.
#[derive(Clone)]
pub struct Caller {
    pub agent: Arc<Agent>,
    pub session: SessionChoice,
    /// A screenshot comes back in the reply, and is saved only if it has a path.
    pub wants_images: bool,
}

#[derive(Clone)]
pub enum SessionChoice {
    /// Started on first use, and again after it has ended.
    Named(String),
    Fixed(Arc<Session>),
}

#[derive(Debug, Serialize, ToSchema)]
pub struct BatchReply {
    pub results: Vec<Step>,
    pub total_steps: usize,
    /// A failed step counts.
    pub completed_steps: usize,
    /// Whether all ran and exited 0.
    pub success: bool,
    pub duration_ms: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Step {
    pub cmd: String,
    #[serde(flatten)]
    #[schema(value_type = Reply)]
    pub reply: Redacted<Reply>,
    pub step_index: usize,
    pub duration_ms: u64,
}

/// A command that has had its turn.
struct Ran<'a> {
    agent: &'a Agent,
    session: Option<Arc<Session>>,
    line: &'a str,
    command: Result<Command>,
    started: Instant,
    /// Who gave it, if not the agent.
    by: Option<&'a str>,
}

const OWNER_TIMEOUT: Duration = Duration::from_secs(30);

impl Gateway {
    /// Runs on a task of its own: a caller that hangs up must not leave input given but unrecorded.
    pub async fn exec(self: &Arc<Self>, caller: &Caller, line: &str, timeout: Duration) -> Redacted<Reply> {
        let (gateway, caller, line) = (self.clone(), caller.clone(), line.to_owned());
        let run = tokio::spawn(async move { gateway.run_line(&caller, &line, timeout).await });
        run.await.unwrap_or_else(|_| Failure::internal().into_reply())
    }

    pub async fn exec_batch(
        self: &Arc<Self>,
        caller: &Caller,
        lines: Vec<String>,
        timeout: Duration,
        stop_on_error: bool,
    ) -> BatchReply {
        let (started, total_steps, mut results) = (Instant::now(), lines.len(), Vec::new());
        for (step_index, cmd) in lines.into_iter().enumerate() {
            let Some(left) = timeout.checked_sub(started.elapsed()) else { break };
            let step_started = Instant::now();
            let reply = self.exec(caller, &cmd, left).await;
            let has_failed = reply.exit_code != 0;
            results.push(Step { cmd, reply, step_index, duration_ms: milliseconds(step_started) });
            if has_failed && stop_on_error {
                break;
            }
        }
        let success = results.len() == total_steps && results.iter().all(|step| step.reply.exit_code == 0);
        BatchReply { completed_steps: results.len(), results, total_steps, success, duration_ms: milliseconds(started) }
    }

    /// Steers an agent's session by the owner's hand. The agent's policy still decides where it may go.
    pub async fn exec_as_owner(
        self: &Arc<Self>,
        session: Arc<Session>,
        line: String,
        command: Command,
        by: &'static str,
    ) -> Result<Redacted<Reply>> {
        self.audit.check()?;
        // This is on record, and the agent hears of it.
        if session.custody.owner_drives() {
            return Err(Failure::bad_command("you have taken this session over; steer it in the live view"));
        }
        let (gateway, started) = (self.clone(), Instant::now());
        let run = tokio::spawn(async move {
            let draft = {
                let _busy = session.schedule.busy();
                session.execute(&command, started + OWNER_TIMEOUT, false).await
            };
            // The agent's refs may be stale now, and this reply has taken notices that were meant for it.
            let told = Change::new(ChangeKind::Navigation, format!("The owner ran `{line}`; take a new snapshot."));
            session.owner_changes.lock().extend([told].into_iter().chain(draft.changes.clone()));
            let (agent, command) = (&session.agent.clone(), Ok(command));
            gateway.record(Ran { agent, session: Some(session), line: &line, command, started, by: Some(by) }, draft)
        });
        run.await.map_err(|_| Failure::internal())
    }

    async fn run_line(&self, caller: &Caller, line: &str, timeout: Duration) -> Redacted<Reply> {
        let started = Instant::now();
        let command = Command::parse_line(line);
        let mut session = match &caller.session {
            SessionChoice::Named(name) => self.sessions.of_agent(&caller.agent, name),
            SessionChoice::Fixed(session) => Some(session.clone()),
        };
        let draft = match &command {
            Ok(command) => self.run(caller, &mut session, command, started + timeout).await,
            Err(failure) => Err(failure.clone()),
        };
        let draft = draft.unwrap_or_else(|failure| Draft { failure: Some(failure), ..Draft::default() });
        self.record(Ran { agent: &caller.agent, session, line, command, started, by: None }, draft)
    }

    /// Redacts a command's reply, and puts both on record.
    fn record(&self, Ran { agent, session, line, command, started, by }: Ran, draft: Draft) -> Redacted<Reply> {
        let outcome = match draft.failure.as_ref().map(|failure| failure.exit) {
            None => Outcome::Done,
            Some(Exit::Refused) => Outcome::Refused,
            Some(Exit::Held) => Outcome::Held,
            Some(_) => Outcome::Failed,
        };
        let url = session
            .as_ref()
            .filter(|it| !it.custody.owner_drives())
            .and_then(|it| Some(it.address_of(&it.browser.active_tab().ok()?)));
        let (own, blank) = (session.as_ref().map(|session| session.browser.redactor()), Redactor::default());
        let redactor = own.as_deref().unwrap_or(&blank);
        let reply = draft.finish(redactor);
        // A line that was not understood may hold anything, and its error quotes it.
        let (cmd, output) = match &command {
            Ok(command @ (Command::Cookies { .. } | Command::Storage { .. })) => {
                (command.for_trace(line, false), reply.stderr.clone())
            }
            Ok(command) => (
                command.for_trace(line, reply.exit_code == 0),
                format!("{}\n{}", reply.stderr, shorten(&reply.stdout, 600)),
            ),
            Err(_) => (line.split_whitespace().next().unwrap_or_default().to_owned(), String::new()),
        };
        let mut detail = json!({
            "cmd": shorten(&redactor.text(&cmd), 2000),
            "exit_code": reply.exit_code,
            "error": reply.error,
            "duration_ms": milliseconds(started),
            "url": url,
            "output": shorten(output.trim(), 1000),
        });
        if let (Some(by), Some(detail)) = (by, detail.as_object_mut()) {
            detail.insert("by".into(), by.into());
        }
        self.audit.record(Entry {
            agent: Some(agent.name.to_string()),
            session: session.as_ref().map(|session| session.id.clone()),
            approval: reply.approval.as_ref().map(|approval| approval.id.clone()),
            kind: Kind::Command,
            outcome,
            detail: redactor.all(detail),
        });
        reply
    }

    async fn run(
        &self,
        caller: &Caller,
        session: &mut Option<Arc<Session>>,
        command: &Command,
        deadline: Instant,
    ) -> Result<Draft> {
        command.permit(&caller.agent.settings())?;
        let said = |text: &str| Ok(Draft { output: text.into(), ..Draft::default() });
        match (command, &*session) {
            (Command::Help, _) => return said(&reference::plain()),
            (Command::Logins, _) => return said(&self.describe_kept(&caller.agent).await?),
            (Command::Close, Some(open)) if open.custody.owner_drives() && !open.has_ended() => {
                return Err(open.custody.taken().await);
            }
            (Command::Close, None) => return said("No session is open"),
            (Command::Close, Some(open)) => {
                open.close("it was closed").await;
                self.sessions.forget(open);
                return said("Closed the session");
            }
            _ => self.audit.check()?,
        }
        self.admit(&caller.agent)?;
        if let SessionChoice::Named(name) = &caller.session {
            // An `open` means to start afresh, so it need not hear that the last session timed out.
            if let Some(ended) =
                session.take_if(|it| it.has_ended() && it.name.is_some() && matches!(command, Command::Open { .. }))
            {
                self.sessions.forget(&ended);
            }
            if session.is_none() {
                *session = Some(self.named_session(&caller.agent, name, command.session_options()).await?);
            }
        }
        let session = session.as_ref().ok_or(chaperone_browser::Error::BrowserGone)?;
        let _busy = session.schedule.busy();
        let draft = session.execute_for_agent(command, deadline, caller.wants_images).await?;
        if session.has_ended() && draft.failure == Some(session.ended().await) {
            session.gone().await;
            self.sessions.forget(session);
        }
        Ok(draft)
    }
}

fn milliseconds(since: Instant) -> u64 {
    since.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}
