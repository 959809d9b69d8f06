//! `chaperone trace`: the record of what agents did.

use std::{io::Write, time::Duration};

use anyhow::{bail, ensure};
use chaperone_audit::{Database, Event, Expected, Fault, Filter, Head, SessionSummary};
use chaperone_config::Config;
use chaperone_policy::{one_line, shorten};
use clap::Subcommand;
use serde_json::json;
use url::form_urlencoded::Serializer;

use super::{
    Options,
    client::{Client, segment},
    say,
};
use crate::{
    gateway::open_database,
    http::{EventPage, SessionList},
    retention,
    trace::{Line, Step, steps},
};

#[derive(Subcommand)]
pub enum Action {
    /// List the latest sessions, newest first; --agent narrows it
    List {
        #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=10_000))]
        limit: u32,
        #[arg(long)]
        json: bool,
    },
    /// Show a session step by step
    Show { session: String },
    /// Check that nothing was edited, removed or cut off. The gateway need not run
    Verify {
        /// A head that an earlier check printed, which must still be part of the chain
        #[arg(long, value_name = "SEQ:HASH")]
        head: Option<Head>,
        /// The `trace_retention` that was in force, if it has since been raised or removed
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        retention: Option<Duration>,
    },
    /// Print events as JSON Lines: a session's, an --agent's, or all
    Export {
        session: Option<String>,
        /// Print the session as one HTML file instead, pictures included
        #[arg(long, requires = "session")]
        html: bool,
    },
}

impl Action {
    pub async fn run(self, options: &Options) -> anyhow::Result<()> {
        let (config, agent) = (options.config()?, options.agent.as_ref().map(ToString::to_string));
        let client = || Client::for_owner(&config);
        match self {
            Self::Verify { head, retention } => {
                let expired_before = retention.or(config.trace_retention).map(retention::cutoff);
                verify(&config, &Expected { expired_before, head }).await?;
            }
            Self::List { limit, json } => {
                let query = query(&Filter { agent, limit: Some(limit), ..Filter::default() });
                let list: SessionList = client()?.get(&format!("/v1/audit/sessions?{query}")).await?;
                match list.sessions.as_slice() {
                    _ if json => say(json!(list)),
                    [] => say("No session is on record."),
                    sessions => sessions.iter().map(summarise).for_each(say),
                }
            }
            Self::Show { session } => steps(&session_events(&client()?, session).await?).iter().for_each(show),
            Self::Export { session: Some(session), html: true } => {
                let id = segment(&session);
                std::io::stdout().write_all(&client()?.get_bytes(&format!("/v1/audit/sessions/{id}/report")).await?)?;
            }
            Self::Export { session, .. } => {
                let filter = Filter { agent: agent.filter(|_| session.is_none()), session, ..Filter::default() };
                // A full disk must not pass for a whole export.
                each_event(&client()?, filter, |event| Ok(writeln!(std::io::stdout(), "{}", json_line(&event))?))
                    .await?;
            }
        }
        Ok(())
    }
}

pub async fn session_events(client: &Client, session: String) -> anyhow::Result<Vec<Event>> {
    let (filter, mut events) = (Filter { session: Some(session), ..Filter::default() }, Vec::new());
    let keep = |event| {
        events.push(event);
        Ok(())
    };
    each_event(client, filter, keep).await?;
    Ok(events)
}

async fn each_event(
    client: &Client,
    mut filter: Filter,
    mut visit: impl FnMut(Event) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    loop {
        let page: EventPage = client.get(&format!("/v1/audit?{}", query(&filter))).await?;
        if let Some(session) = filter.session.as_ref().filter(|_| filter.after == 0) {
            let is_known = !session.is_empty() && !page.events.is_empty();
            ensure!(is_known, "no session `{session}` is on record; `chaperone trace list` shows their ids");
        }
        page.events.into_iter().try_for_each(&mut visit)?;
        let Some(next) = page.next else { return Ok(()) };
        filter.after = next;
    }
}

async fn verify(config: &Config, expected: &Expected) -> anyhow::Result<()> {
    // Opening would make an empty database, which verifies.
    let exists = config.database_url.is_some() || Database::file(&config.data_dir).is_file();
    ensure!(exists, "there is no trace in {}", config.data_dir.display());
    let database = open_database(config).await?;
    let head = match database.verify(expected).await? {
        Ok(head) => head,
        Err(fault @ Fault::RemovedEarly { .. }) => {
            bail!("{}; if you had set it shorter then, pass that as --retention", one_line(&fault.to_string()))
        }
        Err(fault) => bail!("{fault}"),
    };
    let Some(first) = database.events(&Filter { limit: Some(1), ..Filter::default() }).await?.pop() else {
        say("The trace is empty.");
        return Ok(());
    };
    let expired = if first.seq > 1 { "; earlier ones have expired" } else { "" };
    say(format!("Events {} to {} are intact{expired}.", first.seq, head.seq));
    say(format!("Keep this head elsewhere, and pass it as --head next time:\n  {head}"));
    Ok(())
}

fn query(filter: &Filter) -> String {
    let mut query = Serializer::new(String::new());
    query.append_pair("after", &filter.after.to_string()).append_pair("limit", &filter.page_size().to_string());
    let names = [("agent", &filter.agent), ("session", &filter.session)];
    query.extend_pairs(names.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))).finish()
}

/// JSON may hold the C1 controls as they are, and some terminals obey them.
fn json_line(event: &Event) -> String {
    let mut line = String::new();
    for c in json!(event).to_string().chars() {
        if c.is_control() { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    line
}

fn summarise(session: &SessionSummary) -> String {
    let SessionSummary { id, agent, started_at, commands, failed, refused, .. } = session;
    let first = shorten(&one_line(session.first_command.as_deref().unwrap_or_default()), 60);
    format!("{id}  {started_at}  {agent}  {commands:>3} steps  {failed:>2} failed  {refused:>2} refused  {first}")
}

/// A page's words stand behind a bar, so that they cannot pass for a line of the trace.
fn show(step: &Step) {
    if let Some(Line { at, outcome, what, why, .. }) = &step.command {
        let outcome = if step.has_failed() { outcome.to_uppercase() } else { outcome.clone() };
        let duration = step.duration_ms.map(|ms| format!("{ms} ms")).unwrap_or_default();
        say(format!("{at}  {outcome:<7}  {duration:>8}  {what}  {why}").trim_end());
    }
    step.output.iter().for_each(|line| say(format!("    | {line}")));
    for Line { kind, outcome, what, why, times, .. } in &step.events {
        let why = if why.is_empty() { String::new() } else { format!("({why})") };
        let times = if *times > 1 { format!("×{times}") } else { String::new() };
        say(format!("    {}", one_line(&format!("{kind} {outcome} {times} {what} {why}"))));
    }
    if !step.url.is_empty() {
        say(format!("    on {}", step.url));
    }
}
