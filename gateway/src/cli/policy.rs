//! `chaperone policy`: the same decisions as a session makes, with nothing resolved or sent.

use std::{collections::HashSet, time::Instant};

use anyhow::Context as _;
use chaperone_config::Config;
use chaperone_policy::{
    Admission, Kind, Policy, Request, Scope,
    address::AddressGuard,
    attribution::{Control, History, Input},
    gate::{Context, Decision},
};
use clap::{Args, Subcommand};

use super::{Options, client::Client, say, trace::session_events};
use crate::trace::Suggestion;

#[derive(Subcommand)]
pub enum Action {
    /// Check the configuration, and every agent's policy
    Check,
    /// Say which rule decides a request
    Explain(Explain),
    /// Print the smallest policy that would have let these sessions run
    Suggest {
        /// Their ids, as `trace list` shows them
        #[arg(required = true)]
        sessions: Vec<String>,
    },
}

#[derive(Args)]
pub struct Explain {
    /// A URL, with a method before it unless it is GET
    #[arg(required = true, num_args = 1..=2, value_names = ["METHOD", "URL"])]
    request: Vec<String>,
    /// The request's body, as a form or JSON
    #[arg(long, default_value = "")]
    body: String,
    /// The name of the control whose click sends it
    #[arg(long, value_name = "NAME", default_value = "")]
    control: String,
    /// It loads a script, style, font or image, not a page
    #[arg(long)]
    resource: bool,
}

impl Action {
    pub fn run(self, options: &Options) -> anyhow::Result<()> {
        let config = options.config()?;
        match self {
            Self::Check => {
                for (name, agent) in &config.agents {
                    say(format!("{name}: the policy is valid"));
                    agent.policy.warnings().iter().for_each(|warning| say(format!("{name}: warning: {warning}")));
                }
            }
            Self::Explain(explain) => {
                let agent = config.agents.get(&options.agent(&config)?).context("there is no such agent")?;
                explain.steps(&agent.policy, &config)?.into_iter().for_each(say);
            }
            Self::Suggest { sessions } => super::run_briefly(async {
                let (client, mut suggestion) = (Client::for_owner(&config)?, Suggestion::default());
                for session in sessions {
                    session_events(&client, session).await?.iter().for_each(|event| suggestion.learn(event));
                }
                say(suggestion.to_string().trim_end());
                Ok(())
            })?,
        }
        Ok(())
    }
}

impl Explain {
    fn steps(&self, policy: &Policy, config: &Config) -> anyhow::Result<Vec<String>> {
        let line = self.request.join(" ");
        let (method, url) = line.split_once(' ').unwrap_or(("GET", &line));
        let url = crate::run::complete_url(url).with_context(|| format!("`{url}` is not a URL"))?;
        let Some(request) = Request::new(method, url, if self.resource { Kind::Asset } else { Kind::Page }) else {
            return Ok(vec!["refused: only http and https URLs can be opened".into()]);
        };
        let (request, mut scope) = (request.with_body(self.body.as_bytes(), |_| None), Scope::default());
        if !self.resource {
            scope.opened(&request.host);
        }
        let host = match policy.admit(&scope, &request.host, request.purpose()) {
            Admission::Blocked(blocked) => return Ok(vec![format!("refused: {blocked}")]),
            Admission::Allowed { rule } => format!("  host: {rule}"),
            Admission::FirstVisit { site } => {
                format!("  host: the first visit to {site} waits for the owner (network: prompt)")
            }
        };
        let guard = AddressGuard { allow_private: &policy.allow_private, own_ports: &[config.listen.port()] };
        let fixed = config.egress.hosts.get(&request.host).map(|addresses| addresses.0.clone());
        let known = request.host.ip().map(|ip| vec![ip]).or(fixed);
        let port = request.url.port_or_known_default().unwrap_or(80);
        let address = match known.map(|answers| guard.pin(&request.host, port, &answers)) {
            Some(Err(refused)) => return Ok(vec![format!("refused: {refused}")]),
            Some(Ok(_)) => "  address: allowed",
            None => "  address: checked when the name is resolved",
        };
        let (mut history, now) = (History::default(), Instant::now());
        history.record(
            Input::Activation(Control { role: "button".into(), name: self.control.clone(), ..Control::default() }),
            now,
        );
        let verdict = match policy.decide(&request, &Context { cause: &history.cause(now), denied: &HashSet::new() }) {
            Decision::Pass(reason) => format!("allowed: {reason}"),
            Decision::Hold(reason) => format!("held for the owner: {reason}"),
            Decision::Refuse(reason) => format!("refused: {reason}"),
        };
        Ok(vec![verdict, host, address.into()])
    }
}
