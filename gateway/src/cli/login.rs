//! `chaperone login`: Website Access at a terminal.

use std::{io::Read, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use chaperone_config::Config;
use chaperone_logins::{Entry, Vault};
use clap::Subcommand;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{client::Client, say};
use crate::{
    http::{LoginList, SignInStarted},
    logins::{Import, NewSignIn},
};

#[derive(Subcommand)]
pub enum Action {
    /// Sign in to a site yourself, and keep the login. Run it again to renew one
    Add {
        url: String,
        /// The site's domain, if left out
        #[arg(long)]
        name: Option<String>,
        /// Such as 12h or 30d
        #[arg(long, value_name = "DURATION")]
        expires: Option<String>,
        /// Use the console's live view even where there is a display
        #[arg(long)]
        live: bool,
    },
    /// Keep a login from a Playwright storage state or a cookies.txt
    Import {
        name: String,
        file: PathBuf,
        /// Which site to keep, where the file has several
        #[arg(long)]
        url: Option<String>,
        /// Such as 12h or 30d
        #[arg(long, value_name = "DURATION")]
        expires: Option<String>,
    },
    /// Show the logins, and the agents' own profiles
    List,
    /// Let an agent use a login
    Grant {
        name: String,
        #[arg(id = "grantee", value_name = "AGENT")]
        agent: String,
    },
    /// Delete a login, or take it from one agent. The sessions that use it end
    Revoke {
        name: String,
        #[arg(id = "grantee", value_name = "AGENT")]
        agent: Option<String>,
    },
    /// Delete one of an agent's own profiles
    DeleteProfile {
        #[arg(id = "holder", value_name = "AGENT")]
        agent: String,
        name: String,
    },
}

const LARGEST_FILE: u64 = 3 << 20;

impl Action {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let client = Client::for_owner(config)?;
        let path = |name: &str, verb: &str| Vault::check_name(name).map(|()| format!("/v1/logins/{name}/{verb}"));
        match self {
            Self::Add { url, name, expires, live } => {
                add(&client, NewSignIn { url, name, expires_in: expires, window: !live }).await?
            }
            Self::Import { name, file, url, expires } => {
                let import = Import {
                    text: read(&file).with_context(|| format!("cannot read {}", file.display()))?,
                    url,
                    expires_in: expires,
                };
                say(describe(&client.post(&path(&name, "import")?, &import).await?));
            }
            Self::List => list(&client.get("/v1/logins").await?),
            Self::Grant { name, agent } => {
                say(describe(&client.post(&path(&name, "grant")?, &json!({ "agent": agent })).await?))
            }
            Self::Revoke { name, agent } => {
                list(&client.post(&path(&name, "revoke")?, &json!({ "agent": agent })).await?)
            }
            Self::DeleteProfile { agent, name } => {
                Vault::check_name(&agent).and(Vault::check_name(&name))?;
                list(&client.post(&format!("/v1/profiles/{agent}/{name}/delete"), &json!({})).await?);
            }
        }
        Ok(())
    }
}

async fn add(client: &Client, wanted: NewSignIn) -> anyhow::Result<()> {
    let saved = async |name: &str| {
        anyhow::Ok(client.get::<LoginList>("/v1/logins").await?.logins.into_iter().find(|login| login.name == name))
    };
    let SignInStarted { id, name, has_window } = client.post("/v1/sign-ins", &wanted).await?;
    let before = saved(&name).await?.map(|login| login.saved_at);
    if has_window {
        say("Sign in, in the window that has opened. Leave it open, and press Enter here to save.");
    } else {
        let link =
            super::owner::console_link(client).await?.replacen('#', &format!("?next=/console/sessions/{id}/live#"), 1);
        say(format!(
            "Sign in through the live view; this link works once:\n  {link}\nThen save there, or press Enter here."
        ));
    }
    let path = format!("/v1/sign-ins/{id}");
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let save_on_enter = async {
        while let Ok(Some(_)) = lines.next_line().await {
            client.post::<Value>(&format!("{path}/save"), &json!({})).await.err().into_iter().for_each(say);
        }
        std::future::pending().await
    };
    let ended = async {
        while client.get::<bool>(&path).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    };
    tokio::select! {
        () = save_on_enter => {}
        () = ended => {}
    }
    let login = saved(&name)
        .await?
        .filter(|login| Some(&login.saved_at) != before.as_ref())
        .context("the sign-in ended with nothing saved")?;
    say(describe(&login));
    Ok(())
}

fn read(file: &PathBuf) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "it is over the limit of 3 MiB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn list(LoginList { logins, profiles }: &LoginList) {
    if logins.is_empty() {
        say("No login is saved.");
    }
    logins
        .iter()
        .map(describe)
        .chain(profiles.iter().map(|it| format!("{}: a profile of {}", it.name, it.holder)))
        .for_each(say);
}

fn describe(login: &Entry) -> String {
    let Entry { name, url, agents, expires_at, .. } = login;
    let until = expires_at
        .as_ref()
        .map(|at| format!(", {} {at}", if login.has_expired() { "expired" } else { "until" }))
        .unwrap_or_default();
    let agents = if agents.is_empty() {
        format!("no agent yet (`chaperone login grant {name} AGENT`)")
    } else {
        agents.join(", ")
    };
    format!("{name}: {url}{until}, granted to {agents}")
}
