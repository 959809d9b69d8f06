//! The `chaperone` program.

mod approvals;
mod browse;
mod client;
mod completions;
mod doctor;
mod init;
mod login;
mod owner;
mod policy;
mod serve;
mod stdio;
mod trace;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use chaperone_config::{AgentName, Config};
use clap::{Args, Parser, Subcommand, ValueHint};

use crate::{GUIDE, command::reference};

#[derive(Parser)]
#[command(name = "chaperone", version, about, after_help = AFTER_HELP, disable_help_subcommand = true)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    action: Action,
}

const AFTER_HELP: &str = "Every browser command works here too, as in `chaperone open example.com`, `chaperone snapshot -i` and \
    `chaperone click @e3`. `chaperone help` lists them; they take --json, --session NAME and --timeout SECONDS.";

#[derive(Args, Default)]
struct Options {
    /// The configuration; without one, safe defaults and one agent
    #[arg(long, global = true, value_name = "FILE", env = "CHAPERONE_CONFIG", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Which agent, if there are several
    #[arg(long, global = true, value_name = "NAME", env = "CHAPERONE_AGENT")]
    agent: Option<AgentName>,
}

#[derive(Subcommand)]
enum Action {
    /// Write a commented configuration (chaperone.yaml, or --config), and show how to connect an MCP client
    Init,
    /// Run the gateway
    Serve {
        /// Started for an agent: print no credential, and stop when idle
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Serve MCP on stdio, starting the gateway if none runs
    Mcp,
    /// See and decide what waits for the owner
    #[command(subcommand)]
    Approvals(approvals::Action),
    /// Sign in to sites for your agents
    #[command(subcommand)]
    Login(login::Action),
    /// Read, check or export the record of what agents did
    #[command(subcommand)]
    Trace(trace::Action),
    /// Check a policy, see which rule decides a request, or have one suggested
    #[command(subcommand)]
    Policy(policy::Action),
    /// Sign in to the console, or reset the owner's token
    #[command(subcommand)]
    Owner(owner::Action),
    /// Say what this machine can do, and the remedy for each thing it cannot
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the configuration's JSON Schema
    Schema,
    /// Print the guide for agents
    Guide {
        /// Print the command reference instead, in Markdown
        #[arg(long)]
        reference: bool,
    },
}

pub fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect();
    let result = match browse::Invocation::recognise(&arguments) {
        Some(invocation) => run_briefly(invocation.run()),
        None => run(Cli::parse()),
    };
    result.unwrap_or_else(|error| {
        // A reader that has had enough, as `head` does, needs no telling.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("chaperone: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(Cli { options, action }: Cli) -> anyhow::Result<ExitCode> {
    match action {
        Action::Guide { reference } => say(if reference { reference::markdown() } else { GUIDE.into() }.trim_end()),
        Action::Init => init::run(options.config.as_deref())?,
        Action::Completions { shell } => say(completions::script(shell)),
        Action::Schema => say(format!("{:#}", chaperone_config::schema())),
        Action::Serve { background } => {
            tokio::runtime::Runtime::new()?.block_on(serve::run(options.config()?, background))?
        }
        Action::Mcp => run_briefly(stdio::run(&options))?,
        Action::Approvals(action) => run_briefly(action.run(&options.config()?))?,
        Action::Login(action) => run_briefly(action.run(&options.config()?))?,
        Action::Trace(action) => run_briefly(action.run(&options))?,
        Action::Policy(action) => action.run(&options)?,
        Action::Owner(action) => run_briefly(action.run(&options.config()?))?,
        Action::Doctor => return run_briefly(doctor::run(&options.config()?)),
    }
    Ok(ExitCode::SUCCESS)
}

impl Options {
    fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref())?)
    }

    /// The named agent, the only one, or the one called `default`.
    fn agent(&self, config: &Config) -> anyhow::Result<AgentName> {
        let only = config.agents.keys().next().filter(|_| config.agents.len() == 1);
        let name = self.agent.as_ref().or(only).cloned().unwrap_or_default();
        let names: Vec<_> = config.agents.keys().map(AgentName::as_str).collect();
        anyhow::ensure!(
            config.agents.contains_key(&name),
            "there is no agent `{name}`; pass --agent with one of: {}",
            names.join(", ")
        );
        Ok(name)
    }
}

/// One thread starts faster than a pool, and is all that a client needs.
fn run_briefly<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read from stdin may still be waiting.
    runtime.shutdown_background();
    result
}

/// Prints a line. A reader that has gone, as `head` does, is no error.
fn say(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
