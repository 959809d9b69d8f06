//! Reads a command line, and says what a command needs.

pub mod grammar;
pub mod reference;
pub mod words;

use std::cell::RefCell;

use chaperone_browser::{Locator, Target};
use chaperone_policy::{Capability, secrets::MASK, shorten};
use clap::{CommandFactory, FromArgMatches, error::ErrorKind};
pub use grammar::Command;
use grammar::*;

use crate::{
    failure::{Failure, Result},
    session::SessionOptions,
};

pub const LONGEST_LINE: usize = 1 << 20;

impl Command {
    /// `find` and `window` come back as the commands that they stand for.
    pub fn parse_line(line: &str) -> Result<Self> {
        // Building the grammar takes longer than most commands do.
        thread_local!(static GRAMMAR: RefCell<clap::Command> = RefCell::new(Command::command()));
        if line.len() > LONGEST_LINE {
            return Err(Failure::bad_command("the command is over the limit of 1 MiB"));
        }
        let words = words::split(line).map_err(Failure::bad_command)?;
        match words.first().map(String::as_str) {
            None => return Err(Failure::bad_command("the command is empty; `help` lists the commands")),
            Some(program @ ("agent-browser" | "chaperone")) => {
                return Err(Failure::bad_command(format!("drop the leading `{program}`")));
            }
            _ => {}
        }
        let parsed = GRAMMAR.with_borrow_mut(|grammar| grammar.try_get_matches_from_mut(&words));
        match parsed
            .and_then(|mut matches| Self::from_arg_matches_mut(&mut matches))
            .map_err(|error| explain(&error, &words))?
        {
            Self::Find(find) => find.into_command(),
            Self::Window(Window::New { url }) => Ok(Self::Tab { number: None, action: Some(Tab::New { url }) }),
            Self::Storage { key: Some(_), action: Some(_), .. } => {
                Err(Failure::bad_command("give a key to read it, `set KEY VALUE`, or `clear` for every key"))
            }
            command => Ok(command),
        }
    }

    /// What a session that this command starts is started with.
    pub fn session_options(&self) -> SessionOptions {
        match self {
            Self::Open { login, keep, headed, .. } => {
                SessionOptions { login: login.clone(), profile: keep.clone(), headed: *headed }
            }
            _ => SessionOptions::default(),
        }
    }

    /// The id in `wait --approval`.
    pub fn awaited_approval(&self) -> Option<&str> {
        if let Self::Wait(wait) = self { wait.approval.as_deref() } else { None }
    }

    /// Refuses a command that the agent's tools or capabilities do not cover.
    pub fn permit(&self, agent: &chaperone_config::Agent) -> Result<()> {
        if let Some(tool) = self.tools().iter().find(|tool| !agent.may_use(tool)) {
            let message = format!(
                "this agent may not use {tool}; the owner can allow it with `mcp_tools: [mcp__browser__{tool}]`"
            );
            return Err(Failure::refused("tool_not_allowed", "mcp_tools", message));
        }
        match self.capability().filter(|capability| !agent.policy.grants(*capability)) {
            Some(missing) => {
                let message =
                    format!("this command needs a capability; the owner can grant it with `capabilities: [{missing}]`");
                Err(Failure::refused("capability_missing", "capabilities", message))
            }
            None => Ok(()),
        }
    }

    /// The line as the trace may keep it. What a field refused may well be a secret.
    pub fn for_trace(&self, line: &str, succeeded: bool) -> String {
        let private: Vec<&str> = match self {
            Self::Cookies { action: Some(Cookies::Set { value, .. }) }
            | Self::Storage { action: Some(Storage::Set { value, .. }), .. } => vec![value],
            Self::Dialog(Dialog::Accept { text: Some(value) }) => vec![value],
            Self::Fill { value, .. } | Self::Type { value, .. } if !succeeded => vec![value],
            Self::Select { value, .. } if !succeeded => value.iter().map(String::as_str).collect(),
            Self::Press { key } if key.types_text() => return format!("press {MASK}"),
            _ => return line.to_owned(),
        };
        let words = words::split(line).unwrap_or_default();
        words::join(words.iter().map(|word| if private.contains(&word.as_str()) { MASK } else { word }))
    }

    fn tools(&self) -> &'static [&'static str] {
        match self {
            Self::Open { .. } => &["browser_navigate"],
            Self::Snapshot(_) => &["browser_snapshot"],
            Self::Click { .. } => &["browser_click"],
            Self::Fill { .. } => &["browser_fill"],
            Self::Submit(_) => &["browser_submit"],
            Self::Screenshot { .. } => &["browser_screenshot"],
            Self::Tab { action: Some(Tab::New { url: Some(_) }), .. } => &["browser_exec", "browser_navigate"],
            Self::Dblclick { .. } | Self::Check { .. } | Self::Uncheck { .. } => &["browser_exec", "browser_click"],
            Self::Type { .. } => &["browser_exec", "browser_fill"],
            Self::Close | Self::Help | Self::Logins | Self::Wait(Wait { approval: Some(_), .. }) => &[],
            _ => &["browser_exec"],
        }
    }

    fn capability(&self) -> Option<Capability> {
        match self {
            Self::Eval { .. } | Self::Wait(Wait { function: Some(_), .. }) => Some(Capability::Script),
            Self::Cookies { .. } | Self::Storage { .. } | Self::State { .. } => Some(Capability::Storage),
            Self::Network(Network::Route { .. } | Network::Unroute { .. }) => Some(Capability::Routes),
            _ => None,
        }
    }
}

impl Find {
    fn into_command(self) -> Result<Command> {
        let said = |by, found: &Found| Target::Said { by, text: found.value.clone(), is_exact: found.exact };
        let (target, found) = match self {
            Self::Text(found) => (said(Locator::Text, &found), found),
            Self::Label(found) => (said(Locator::Label, &found), found),
            Self::Placeholder(found) => (said(Locator::Placeholder, &found), found),
            Self::Testid(found) => {
                (Target::Said { by: Locator::TestId, text: found.value.clone(), is_exact: true }, found)
            }
            Self::Role(found) => {
                let (text, is_exact) = (found.name.clone().unwrap_or_default(), found.exact && found.name.is_some());
                (Target::Said { by: Locator::Role(found.value.clone()), text, is_exact }, found)
            }
            Self::First(found) => (Target::Nth(0, found.value.clone()), found),
            Self::Last(found) => (Target::Nth(-1, found.value.clone()), found),
            Self::Nth { n, found } => (Target::Nth(n, found.value.clone()), found),
        };
        let takes_text = matches!(found.action, FoundAction::Fill | FoundAction::Type | FoundAction::Select);
        if found.text.is_some() && !takes_text {
            return Err(Failure::bad_command(
                "this action takes no text; to pick by name, use `find role ROLE ACTION --name NAME`",
            ));
        }
        if found.name.is_some() && !matches!(target, Target::Said { by: Locator::Role(_), .. }) {
            return Err(Failure::bad_command("`--name` goes only with `find role`"));
        }
        let value = || found.text.ok_or_else(|| Failure::bad_command("this action needs a text after it"));
        Ok(match found.action {
            FoundAction::Click => Command::Click { target },
            FoundAction::Dblclick => Command::Dblclick { target },
            FoundAction::Hover => Command::Hover { target },
            FoundAction::Focus => Command::Focus { target },
            FoundAction::Check => Command::Check { target },
            FoundAction::Uncheck => Command::Uncheck { target },
            FoundAction::Fill => Command::Fill { target, value: value()? },
            FoundAction::Type => Command::Type { target, value: value()? },
            FoundAction::Select => Command::Select { target, value: vec![value()?] },
            FoundAction::Text => Command::Get(Get::Text(Long { target, all: false })),
        })
    }
}

fn explain(error: &clap::Error, words: &[String]) -> Failure {
    if let Some(flag) =
        ["--session", "--profile"].iter().find(|flag| words.iter().any(|word| word.split('=').next() == Some(flag)))
    {
        return Failure::bad_command(format!(
            "drop `{flag}`: the session is chosen outside the command, and a profile with `open URL --keep NAME`"
        ));
    }
    let first = words.first().map(String::as_str).unwrap_or_default();
    let rendered = error.render().to_string();
    let reason = rendered
        .trim_start_matches("error: ")
        .split("Usage:")
        .next()
        .unwrap_or_default()
        .split("For more information")
        .next()
        .unwrap_or_default();
    let is_help = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand);
    Failure::bad_command(match reference::usage_of(first) {
        Some(usage) if is_help => format!("usage: {usage}"),
        Some(usage) if error.kind() == ErrorKind::UnknownArgument => {
            format!(
                "{}; put quotes around text with spaces. Usage: {usage}",
                shorten(reason.lines().next().unwrap_or_default(), 200)
            )
        }
        Some(usage) => format!("{}. Usage: {usage}", shorten(reason.trim(), 300)),
        None => {
            let tip = reason
                .split_once("tip: ")
                .map(|(_, tip)| format!(" ({})", tip.trim().replace("subcommand", "command")));
            format!("unknown command {:?}{}; `help` lists the commands", shorten(first, 40), tip.unwrap_or_default())
        }
    })
}
