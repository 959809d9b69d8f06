//! The owner's credential.

use std::io::{IsTerminal, stdin, stdout};

use anyhow::{Context, ensure};
use chaperone_audit::{Audit, Database, Outcome};
use chaperone_config::Config;
use clap::Subcommand;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::{client::Client, say};
use crate::{
    credentials::reset_owner_token,
    gateway::{open_database, record_own},
    http::SignInLink,
};

#[derive(Subcommand)]
pub enum Action {
    /// Print a link that signs a browser in to the console, once
    Link,
    /// Make a new owner token, and show it once. The old one stops working
    Reset,
}

impl Action {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        match self {
            Self::Link => console_link(&Client::for_owner(config)?).await.map(say),
            Self::Reset => reset(config).await,
        }
    }
}

async fn reset(config: &Config) -> anyhow::Result<()> {
    ensure!(
        config.owner_token_env.is_none(),
        "the owner's token comes from `owner_token_env`; change that variable instead"
    );
    // An agent's commands have no terminal, so one cannot be handed the token by accident.
    ensure!(stdin().is_terminal() && stdout().is_terminal(), "the owner's token is set only at a terminal");
    say("This replaces the owner's token. Type `reset` to go on:");
    ensure!(stdin().lines().next().transpose()?.is_some_and(|line| line.trim() == "reset"), "nothing was changed");
    let database = open_database(config).await?;
    issue_token(&database, &Audit::start(database.clone())).await
}

pub async fn console_link(client: &Client) -> anyhow::Result<String> {
    Ok(client.post::<SignInLink>("/v1/console/links", &json!({})).await?.url)
}

/// On record before it is shown.
pub async fn issue_token(database: &Database, audit: &Audit) -> anyhow::Result<()> {
    let token = reset_owner_token(database).await?;
    record_own(audit, Outcome::Done, json!({ "action": "the owner's token was set" }));
    audit.flush().await?;
    say(format!("Your owner token, shown only this once. Keep it from your agents:\n  {}", token.expose_secret()));
    Ok(())
}

/// From the variable that `owner_token_env` names, or else from the terminal or the first line of input.
pub fn token(config: &Config) -> anyhow::Result<SecretString> {
    if let Some(token) = config.owner_token_env.as_ref().and_then(|variable| variable.read("owner_token_env").ok()) {
        return Ok(token);
    }
    let typed = if stdin().is_terminal() {
        Some(rpassword::prompt_password("Owner token: ")?)
    } else {
        stdin().lines().next().transpose()?
    };
    let token = typed.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    Ok(token.context("this needs the owner's token; if there is none yet, `chaperone owner reset` makes one")?.into())
}
