//! Browser commands from a shell. The words go to the gateway as they are, so there is one grammar.

use std::{collections::HashMap, io::Write, process::ExitCode};

use anyhow::Context;

use super::{Action, Options, client::Client, say};
use crate::{
    command::{reference, words},
    failure::Exit,
    http::ExecRequest,
    reply::Reply,
};

pub struct Invocation {
    words: Vec<String>,
    settings: HashMap<&'static str, String>,
    json: bool,
}

const SETTINGS: [&str; 4] = ["config", "agent", "session", "timeout"];

impl Invocation {
    /// `None` where the arguments are for one of the program's own actions.
    pub fn recognise(arguments: &[String]) -> Option<Self> {
        let mut this = Self { words: Vec::new(), settings: HashMap::new(), json: false };
        let mut arguments = arguments.iter().cloned();
        while let Some(argument) = arguments.next() {
            let (flag, value) =
                argument.split_once('=').map_or((&*argument, None), |(flag, value)| (flag, Some(value.to_owned())));
            match SETTINGS.into_iter().find(|name| flag.strip_prefix("--") == Some(name)) {
                Some(name) => drop(this.settings.insert(name, value.or_else(|| arguments.next())?)),
                None if argument == "--json" => this.json = true,
                None if argument == "--" => this.words.extend([argument].into_iter().chain(&mut arguments)),
                None => this.words.push(argument),
            }
        }
        let first = this.words.first()?;
        (!first.starts_with('-') && !<Action as clap::Subcommand>::has_subcommand(first)).then_some(this)
    }

    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        let asks_for_help = self.words.first().is_some_and(|first| first == "help");
        let usage = self
            .words
            .first()
            .filter(|_| self.words.last().is_some_and(|last| last == "--help"))
            .and_then(|first| reference::usage_of(first));
        if let Some(help) = usage.or_else(|| asks_for_help.then(reference::plain)) {
            say(help);
            return Ok(ExitCode::SUCCESS);
        }
        if self.json && self.words.first().is_some_and(|first| first == "snapshot") {
            self.words.insert(1, "--json".into());
        }
        let mut setting = |name: &str| {
            self.settings.remove(name).or_else(|| std::env::var(format!("CHAPERONE_{}", name.to_uppercase())).ok())
        };
        let options = Options {
            config: setting("config").map(Into::into),
            agent: setting("agent").map(|name| name.parse()).transpose()?,
        };
        let timeout = setting("timeout")
            .map(|seconds| seconds.parse())
            .transpose()
            .context("--timeout takes a number of seconds")?;
        let request = ExecRequest {
            sandbox_id: setting("session"),
            cmd: words::join(&self.words),
            timeout,
            inline_images: false,
        };
        let reply: Reply = Client::for_agent(&options)?.post("/exec", &request).await?;
        if self.json {
            say(serde_json::to_string(&reply)?);
        } else {
            [&reply.stdout].into_iter().filter(|text| !text.is_empty()).for_each(say);
            if !reply.stderr.is_empty() {
                writeln!(std::io::stderr(), "{}", reply.stderr)?;
            }
        }
        Ok(if reply.exit_code == Exit::TimedOut as i32 { 124 } else { u8::try_from(reply.exit_code).unwrap_or(1) }
            .into())
    }
}
