//! Tokens. The gateway keeps only their hashes; an agent's token and the owner's are never the same.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, OpenOptions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use anyhow::{Context, bail};
use chaperone_audit::Database;
use chaperone_config::{AgentName, Config};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bearer {
    Agent(AgentName),
    Owner,
}

pub struct Credentials {
    known: Vec<(String, Bearer)>,
    /// Where the owner's hash is, unless a variable holds the token. It is read each time, so a reset counts at once.
    database: Option<Database>,
}

impl Credentials {
    pub fn load(config: &Config, database: &Database) -> anyhow::Result<Self> {
        Ok(Self { known: known_tokens(config)?, database: config.owner_token_env.is_none().then(|| database.clone()) })
    }

    /// A digest of each token that must be the same on every node, under the words for it.
    pub fn fingerprints(config: &Config) -> anyhow::Result<BTreeMap<String, String>> {
        let owner = config.owner_token_env.as_ref().map(|variable| variable.read("owner_token_env"));
        let owner = owner.transpose()?.map_or("in the database".into(), |token| hash(&token));
        let agents =
            config.agents.keys().map(|name| Ok((format!("the token of `{name}`"), hash(&agent_token(config, name)?))));
        agents.chain([Ok(("the owner's token".into(), owner))]).collect()
    }

    pub async fn identify(&self, token: &SecretString) -> sqlx::Result<Option<Bearer>> {
        let given = hash(token);
        let is_given = |known: &str| bool::from(known.as_bytes().ct_eq(given.as_bytes()));
        match self.known.iter().find(|(known, _)| is_given(known)) {
            Some((_, bearer)) => Ok(Some(bearer.clone())),
            None => Ok(self.owner_hash().await?.is_some_and(|owner| is_given(&owner)).then_some(Bearer::Owner)),
        }
    }

    /// Changes whenever the owner's token does. None while there is no token.
    pub async fn owner_hash(&self) -> sqlx::Result<Option<String>> {
        match &self.database {
            Some(database) => stored_owner_hash(database).await,
            None => Ok(self.known.iter().find(|(_, bearer)| *bearer == Bearer::Owner).map(|(hash, _)| hash.clone())),
        }
    }
}

/// The hash of each token that the configuration names, with its bearer.
pub fn known_tokens(config: &Config) -> anyhow::Result<Vec<(String, Bearer)>> {
    let mut known = Vec::new();
    if let Some(variable) = &config.owner_token_env {
        known.push((hash(&variable.read("owner_token_env")?), Bearer::Owner));
    }
    for name in config.agents.keys() {
        let token = hash(&agent_token(config, name)?);
        if known.iter().any(|(other, _)| *other == token) {
            bail!("the agent `{name}` has the same token as the owner or another agent; give each its own");
        }
        known.push((token, Bearer::Agent(name.clone())));
    }
    Ok(known)
}

/// The agent's token: from its variable, or else from the data folder, where it is made on first use.
pub fn agent_token(config: &Config, name: &AgentName) -> anyhow::Result<SecretString> {
    if let Some(variable) = config.agents.get(name).and_then(|agent| agent.token_env.as_ref()) {
        return Ok(variable.read("token_env")?);
    }
    let file = agent_token_file(config, name);
    let read = || fs::read_to_string(&file).map(|token| token.trim().to_owned());
    let token = match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => create_token_file(&file).and_then(|()| read()),
        found => found,
    };
    match token.with_context(|| format!("cannot keep the agent's token in {}", file.display()))? {
        token if token.is_empty() => bail!("{} is empty; remove it to have a new token made", file.display()),
        token => Ok(token.into()),
    }
}

pub fn agent_token_file(config: &Config, name: &AgentName) -> std::path::PathBuf {
    config.data_dir.join("tokens").join(name.as_str())
}

pub async fn stored_owner_hash(database: &Database) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT value FROM settings WHERE name = 'owner_token_hash'")
        .fetch_optional(&database.pool)
        .await
}

/// Replaces the owner's token, and returns the new one, which is stored nowhere.
pub async fn reset_owner_token(database: &Database) -> sqlx::Result<SecretString> {
    let token = SecretString::from(format!("cho_{}", crate::random_hex(24)));
    let upsert = "INSERT INTO settings VALUES ('owner_token_hash', $1) ON CONFLICT (name) DO UPDATE SET value = $1";
    sqlx::query(upsert).bind(hash(&token)).execute(&database.pool).await?;
    Ok(token)
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Linked into place whole, so that of two processes that start at once, both read the same token.
fn create_token_file(file: &Path) -> io::Result<()> {
    create_private_folder(file.parent().unwrap_or(file))?;
    let draft = file.with_extension(crate::random_hex(8));
    writeln!(
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?,
        "cha_{}",
        crate::random_hex(24)
    )?;
    let linked = fs::hard_link(&draft, file);
    fs::remove_file(draft)?;
    if file.exists() { Ok(()) } else { linked }
}

fn hash(token: &SecretString) -> String {
    hex::encode(Sha256::digest(token.expose_secret()))
}
