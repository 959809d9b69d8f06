//! `chaperone approvals`: the owner's side at a terminal.

use std::{collections::HashSet, io::IsTerminal, time::Duration};

use chaperone_approvals::{Approval, Delivery, Field, Outcome, State};
use chaperone_config::Config;
use chaperone_policy::{one_line, shorten};
use clap::Subcommand;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use super::{
    client::{Client, segment},
    say,
};
use crate::http::ApprovalList;

#[derive(Subcommand)]
pub enum Action {
    /// Show what waits
    List {
        /// Settled ones too
        #[arg(long)]
        all: bool,
        #[arg(long)]
        json: bool,
    },
    /// Show each hold as it comes and, at a terminal, ask about it
    Watch,
    /// Let it happen, once
    Approve {
        id: String,
        /// Also let this ordinary step pass from now on
        #[arg(long)]
        always: bool,
    },
    /// Refuse it
    Deny {
        id: String,
        /// Shown to the agent
        #[arg(long)]
        reason: Option<String>,
    },
}

const POLL: Duration = Duration::from_millis(300);

impl Action {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let client = Client::for_owner(config)?;
        match self {
            Self::List { all, json } => {
                let list: ApprovalList =
                    client.get(if all { "/v1/approvals" } else { "/v1/approvals?state=pending" }).await?;
                match list.approvals.as_slice() {
                    _ if json => say(json!(list)),
                    [] => say("Nothing waits for you."),
                    approvals => approvals.iter().map(describe).for_each(say),
                }
            }
            Self::Watch => watch(&client).await?,
            Self::Approve { id, always } => decide(&client, &id, "approve", json!({ "always": always })).await?,
            Self::Deny { id, reason } => decide(&client, &id, "deny", json!({ "reason": reason })).await?,
        }
        Ok(())
    }
}

async fn watch(client: &Client) -> anyhow::Result<()> {
    let mut answers = std::io::stdin().is_terminal().then(|| BufReader::new(tokio::io::stdin()).lines());
    let mut seen = HashSet::new();
    client.get::<Value>("/v1/approvals?state=pending").await?;
    say("Watching for approvals. Ctrl-C stops.\n");
    loop {
        let pending: ApprovalList = client.get("/v1/approvals?state=pending").await?;
        let Some(approval) = pending.approvals.into_iter().find(|approval| seen.insert(approval.id.clone())) else {
            tokio::time::sleep(POLL).await;
            continue;
        };
        say(describe(&approval));
        if let Some(answers) = &mut answers
            && let Err(error) = ask(client, &approval, answers).await
        {
            say(format!("{error:#}\n"));
        }
    }
}

async fn ask(client: &Client, approval: &Approval, answers: &mut Lines<BufReader<Stdin>>) -> anyhow::Result<()> {
    // A "y" that was typed before the prompt was shown is no answer to it.
    rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    let always = if approval.prompt.step.is_some() { ", `a` always allows this step" } else { "" };
    loop {
        say(format!("`y` approves{always}, `n [reason]` denies, `s` skips:"));
        let line = answers.next_line().await?.unwrap_or_else(|| "s".into());
        let (word, reason) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        return match word.to_lowercase().as_str() {
            "y" | "yes" => decide(client, &approval.id, "approve", json!({})).await,
            "a" | "always" => decide(client, &approval.id, "approve", json!({ "always": true })).await,
            "n" | "no" => decide(client, &approval.id, "deny", json!({ "reason": reason })).await,
            "s" | "skip" => Ok(()),
            _ => continue,
        };
    }
}

/// Decides, and after an approval waits a little for the confirmation.
async fn decide(client: &Client, id: &str, verb: &str, body: Value) -> anyhow::Result<()> {
    let path = format!("/v1/approvals/{}", segment(id));
    let mut approval: Approval = client.post(&format!("{path}/{verb}"), &body).await?;
    for _ in 0..50 {
        if approval.state != State::Approved || approval.outcome.is_some() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
        approval = client.get(&path).await?;
    }
    say(format!("{}\n", status(&approval)));
    Ok(())
}

/// Every value is put on one line without control characters, so a page cannot redraw the owner's terminal.
fn describe(approval: &Approval) -> String {
    let prompt = &approval.prompt;
    let labelled =
        |rows: Vec<(&str, String)>| rows.into_iter().map(|(name, value)| Field { name: name.into(), value }).collect();
    let sent = prompt.request.iter().flat_map(|request| request.fields.clone()).collect();
    let sections: [(&str, Vec<Field>); 4] = [
        ("Read by the gateway", labelled(prompt.facts())),
        ("Claimed by the agent, unchecked but for the total", labelled(prompt.claims.labelled())),
        ("In the form", prompt.fields.clone()),
        ("In the request", sent),
    ];
    let mut text = format!("{}\n", status(approval));
    for (heading, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
        text += &format!("  {heading}\n");
        text.extend(rows.iter().map(|row| {
            format!(
                "    {:<12} {}\n",
                format!("{}:", one_line(&row.name).trim_end_matches(':')),
                shorten(&one_line(&row.value), 400)
            )
        }));
    }
    text
}

fn status(approval: &Approval) -> String {
    let detail = match (&approval.outcome, &approval.reason) {
        (Some(outcome), _) if outcome.delivery == Delivery::NotSent => format!(", but {}", outcome.summary),
        (Some(Outcome { summary, confirmation: Some(page), .. }), _) => format!(": {summary}. The page is now {page}"),
        (Some(outcome), _) => format!(": {}", outcome.summary),
        (None, Some(reason)) => format!(": {reason}"),
        (None, None) if approval.state == State::Pending => format!(" until {}", approval.expires_at),
        (None, None) => String::new(),
    };
    one_line(&format!("Approval {} for {} is {}{detail}", approval.id, approval.agent, approval.state))
}
