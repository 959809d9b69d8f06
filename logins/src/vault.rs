//! The sealed records, and who may use them. Nothing that fails to open is ever changed.

use std::{path::PathBuf, time::SystemTime};

use chaperone_audit::{Database, timestamp};
use chaperone_policy::Host;
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;
use url::Url;
use utoipa::ToSchema;

use crate::{KeySource, StorageState, key::Key};

pub struct Vault {
    pool: AnyPool,
    key: KeySource,
}

#[derive(Debug, Clone, Copy)]
pub enum Holder<'a> {
    /// A login.
    Owner,
    /// A profile.
    Agent(&'a str),
}

/// A login or a profile, without its content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, sqlx::FromRow)]
pub struct Entry {
    pub name: String,
    /// A profile's agent. Empty for a login.
    pub holder: String,
    /// Where the owner signs in. Empty for a profile.
    pub url: String,
    pub saved_at: String,
    pub expires_at: Option<String>,
    /// The agents that a login is granted to.
    #[sqlx(skip)]
    pub agents: Vec<String>,
    /// New each time it is saved afresh, so that an older session cannot save over a renewal.
    #[serde(skip)]
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error("there is no login or profile named {0:?}")]
    NotFound(String),
    #[error("a name is 1 to 100 letters, digits, dots, `-` and `_`")]
    BadName,
    #[error("nothing was found that belongs to {0}, so there is no sign-in to keep")]
    NothingToKeep(Host),
    #[error("the key for saved logins, {0}, cannot be read ({1}); put it back. Nothing was changed")]
    KeyUnreadable(PathBuf, std::io::Error),
    #[error("the key for saved logins must be 64 hex digits, as from `openssl rand -hex 32`")]
    KeyMalformed,
    #[error(
        "{0:?} was saved under another key; put that key back, or remove the record and save it again. Nothing was changed"
    )]
    WrongKey(String),
    #[error("the record of {0:?} is damaged; restore it from a backup, or save it again. Nothing was changed")]
    Damaged(String),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
}

type Result<T> = std::result::Result<T, VaultError>;

impl Vault {
    pub fn new(database: &Database, key: KeySource) -> Self {
        Self { pool: database.pool.clone(), key }
    }

    /// Logins first, then profiles.
    pub async fn list(&self) -> Result<Vec<Entry>> {
        let entries =
            sqlx::query_as("SELECT holder, name, url, version, saved_at, expires_at FROM vault ORDER BY holder, name");
        let mut entries: Vec<Entry> = entries.fetch_all(&self.pool).await?;
        let grants: Vec<(String, String)> =
            sqlx::query_as("SELECT login, agent FROM login_grants ORDER BY agent").fetch_all(&self.pool).await?;
        for entry in entries.iter_mut().filter(|entry| entry.is_login()) {
            entry.agents =
                grants.iter().filter(|(login, _)| *login == entry.name).map(|(_, agent)| agent.clone()).collect();
        }
        Ok(entries)
    }

    pub async fn entry(&self, holder: Holder<'_>, name: &str) -> Result<Entry> {
        let found = self.list().await?.into_iter().find(|entry| entry.is(holder, name));
        found.ok_or_else(|| VaultError::NotFound(name.to_owned()))
    }

    pub async fn open(&self, entry: &Entry) -> Result<StorageState> {
        let select = sqlx::query_as("SELECT key_id, sealed FROM vault WHERE holder = $1 AND name = $2");
        let row = select.bind(&entry.holder).bind(&entry.name).fetch_optional(&self.pool).await?;
        let (key_id, sealed): (String, Vec<u8>) = row.ok_or_else(|| VaultError::NotFound(entry.name.clone()))?;
        unseal(&self.key.load(false)?, entry, &key_id, &sealed)
    }

    /// Saves or renews a login, keeping only what belongs to the site of `url`. Its grants stay, unless the site differs.
    pub async fn save_login(
        &self,
        name: &str,
        url: &Url,
        expires: Option<SystemTime>,
        state: StorageState,
    ) -> Result<Entry> {
        let site = Host::of(url).ok_or(VaultError::BadName)?.site();
        let state = state.of_site(&site);
        if state.is_empty() {
            return Err(VaultError::NothingToKeep(site));
        }
        let has_moved = self.entry(Holder::Owner, name).await.is_ok_and(|earlier| earlier.site() != Some(site));
        // A sign-in URL's query may itself be a credential.
        let url = format!("{}{}", url.origin().ascii_serialization(), url.path());
        self.insert(Holder::Owner, name, url, expires.map(timestamp), &state, has_moved).await
    }

    pub async fn create_profile(&self, agent: &str, name: &str) -> Result<Entry> {
        self.insert(Holder::Agent(agent), name, String::new(), None, &StorageState::default(), false).await
    }

    /// Saves what one session has changed, unless the record was removed or renewed meanwhile. What other sessions have
    /// saved stays.
    pub async fn save_back(&self, entry: &Entry, before: &StorageState, after: &StorageState) -> Result<()> {
        let key = self.key.load(false)?;
        loop {
            let select =
                sqlx::query_as("SELECT key_id, sealed FROM vault WHERE holder = $1 AND name = $2 AND version = $3");
            let row =
                select.bind(&entry.holder).bind(&entry.name).bind(&entry.version).fetch_optional(&self.pool).await?;
            let Some((key_id, sealed)): Option<(String, Vec<u8>)> = row else { return Ok(()) };
            let merged = unseal(&key, entry, &key_id, &sealed)?.with_changes(before, after);
            let update = sqlx::query("UPDATE vault SET sealed = $1 WHERE holder = $2 AND name = $3 AND sealed = $4");
            let update = update.bind(seal(&key, entry, &merged)?).bind(&entry.holder).bind(&entry.name).bind(sealed);
            if update.execute(&self.pool).await?.rows_affected() > 0 {
                return Ok(());
            }
        }
    }

    pub async fn grant(&self, login: &str, agent: &str) -> Result<()> {
        self.entry(Holder::Owner, login).await?;
        let insert = sqlx::query("INSERT INTO login_grants VALUES ($1, $2) ON CONFLICT DO NOTHING");
        Ok(insert.bind(login).bind(agent).execute(&self.pool).await.map(drop)?)
    }

    pub async fn withdraw(&self, login: &str, agent: &str) -> Result<()> {
        self.entry(Holder::Owner, login).await?;
        let delete = sqlx::query("DELETE FROM login_grants WHERE login = $1 AND agent = $2");
        Ok(delete.bind(login).bind(agent).execute(&self.pool).await.map(drop)?)
    }

    /// Needs no key.
    pub async fn remove(&self, holder: Holder<'_>, name: &str) -> Result<()> {
        let entry = self.entry(holder, name).await?;
        let mut transaction = self.pool.begin().await?;
        sqlx::query("DELETE FROM vault WHERE holder = $1 AND name = $2")
            .bind(&entry.holder)
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        if entry.is_login() {
            sqlx::query("DELETE FROM login_grants WHERE login = $1").bind(name).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub fn check_name(name: &str) -> Result<()> {
        let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b".-_".contains(&b));
        if is_plain && (1..=100).contains(&name.len()) && !name.starts_with('.') {
            Ok(())
        } else {
            Err(VaultError::BadName)
        }
    }

    async fn insert(
        &self,
        holder: Holder<'_>,
        name: &str,
        url: String,
        expires_at: Option<String>,
        state: &StorageState,
        drops_grants: bool,
    ) -> Result<Entry> {
        Self::check_name(name)?;
        let other: Option<(String, String)> =
            sqlx::query_as("SELECT name, key_id FROM vault LIMIT 1").fetch_optional(&self.pool).await?;
        let key = self.key.load(other.is_none())?;
        if let Some((other, _)) = other.filter(|(_, key_id)| *key_id != key.id) {
            return Err(VaultError::WrongKey(other));
        }
        let (version, saved_at) = (hex::encode(rand::random::<[u8; 8]>()), timestamp(SystemTime::now()));
        let entry = Entry {
            name: name.into(),
            holder: holder.column().into(),
            url,
            saved_at,
            expires_at,
            agents: Vec::new(),
            version,
        };
        let mut transaction = self.pool.begin().await?;
        let upsert = sqlx::query(
            "INSERT INTO vault VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (holder, name)
             DO UPDATE SET url = $3, version = $4, saved_at = $5, expires_at = $6, key_id = $7, sealed = $8",
        );
        let upsert = upsert.bind(&entry.holder).bind(name).bind(&entry.url).bind(&entry.version).bind(&entry.saved_at);
        upsert
            .bind(&entry.expires_at)
            .bind(&key.id)
            .bind(seal(&key, &entry, state)?)
            .execute(&mut *transaction)
            .await?;
        if drops_grants {
            sqlx::query("DELETE FROM login_grants WHERE login = $1").bind(name).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.entry(holder, name).await
    }
}

impl Entry {
    pub fn is(&self, holder: Holder, name: &str) -> bool {
        self.holder == holder.column() && self.name == name
    }

    pub fn is_login(&self) -> bool {
        self.holder.is_empty()
    }

    pub fn site(&self) -> Option<Host> {
        Some(Host::of(&self.url.parse().ok()?)?.site())
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.as_ref().is_some_and(|at| *at <= timestamp(SystemTime::now()))
    }

    /// How long it was saved for, as `expires_in` takes it. Empty if it does not expire.
    pub fn lifetime(&self) -> String {
        let time = |text: &str| humantime::parse_rfc3339(text).ok();
        let span = self.expires_at.as_deref().and_then(time).zip(time(&self.saved_at));
        let lifetime = span.map(|(until, since)| until.duration_since(since).unwrap_or_default());
        lifetime.map(|lifetime| format!("{}s", lifetime.as_secs() + 1)).unwrap_or_default()
    }

    fn context(&self) -> String {
        serde_json::json!([self.holder, self.name, self.url, self.expires_at]).to_string()
    }
}

impl<'a> Holder<'a> {
    fn column(self) -> &'a str {
        if let Self::Agent(name) = self { name } else { "" }
    }
}

fn seal(key: &Key, entry: &Entry, state: &StorageState) -> Result<Vec<u8>> {
    let sealed = serde_json::to_vec(state).ok().and_then(|plain| key.seal(&plain, &entry.context()));
    sealed.ok_or_else(|| VaultError::Damaged(entry.name.clone()))
}

fn unseal(key: &Key, entry: &Entry, key_id: &str, sealed: &[u8]) -> Result<StorageState> {
    let state = key.open(sealed, &entry.context()).and_then(|plain| serde_json::from_slice(&plain).ok());
    let fault = if key_id == key.id { VaultError::Damaged } else { VaultError::WrongKey };
    state.ok_or_else(|| fault(entry.name.clone()))
}
