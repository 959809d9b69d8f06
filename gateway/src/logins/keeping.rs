//! Replays a login or a profile into a fresh browser, and saves back what the site has rotated.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_logins::{Entry, Holder, StorageState, Vault, VaultError};
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
    session::{Session, SessionOptions},
};

/// The login or profile that a session runs on.
pub struct Kept {
    pub entry: Entry,
    vault: Arc<Vault>,
    unplayed: Mutex<StorageState>,
    /// As last seen. `None` while nothing may be saved, as before the browser has been filled.
    state: Mutex<Option<StorageState>>,
    saved: tokio::sync::Mutex<StorageState>,
}

/// A session must be gone within two seconds of being closed.
const EXPORT_PATIENCE: Duration = Duration::from_millis(1200);
const WRITE_PATIENCE: Duration = Duration::from_millis(400);
const LOOK_PATIENCE: Duration = Duration::from_millis(500);

impl Gateway {
    /// Opens what a new session asks for, or says why it cannot have it.
    pub async fn open_kept(&self, agent: &Agent, options: &SessionOptions) -> Result<Option<Kept>> {
        let entry = match (&options.login, &options.profile) {
            (None, None) => return Ok(None),
            (Some(login), None) => self.granted_login(agent, login).await?,
            (None, Some(profile)) => self.profile(agent, profile).await?,
            (Some(_), Some(_)) => return Err(Failure::bad_command("a session has a login or a profile, not both")),
        };
        let state = self.vault.open(&entry).await?;
        if entry.is_login() && (entry.has_expired() || state.has_run_out(SystemTime::now())) {
            self.ask_to_renew(agent, &entry).await?;
            return Err(expired(&entry));
        }
        Ok(Some(Kept {
            entry,
            vault: self.vault.clone(),
            unplayed: Mutex::new(state),
            state: Mutex::default(),
            saved: Default::default(),
        }))
    }

    pub async fn check_still_kept(&self, session: &Session) -> Result<()> {
        match &session.options.login {
            Some(login) => self.granted_login(&session.agent, login).await.map(drop),
            None => Ok(()),
        }
    }

    /// What `logins` tells an agent.
    pub async fn describe_kept(&self, agent: &Agent) -> Result<String> {
        let describe = |entry: Entry| match entry.is_login() {
            true if entry.agents.contains(&agent.name.to_string()) => Some(format!(
                "open {} --login {}{}",
                entry.url,
                entry.name,
                if entry.has_expired() { " (expired)" } else { "" }
            )),
            _ => (entry.holder == agent.name.as_str()).then(|| format!("open URL --keep {}", entry.name)),
        };
        let lines: Vec<_> = self.vault.list().await?.into_iter().filter_map(describe).collect();
        Ok(if lines.is_empty() {
            "The owner has granted no login. `handoff REASON` asks them to sign in.".into()
        } else {
            lines.join("\n")
        })
    }

    /// A login that is not granted is as good as absent.
    async fn granted_login(&self, agent: &Agent, name: &str) -> Result<Entry> {
        match self.vault.entry(Holder::Owner, name).await {
            Ok(entry) if entry.agents.contains(&agent.name.to_string()) => Ok(entry),
            Ok(_) | Err(VaultError::NotFound(_)) => {
                let message = format!(
                    "no such login is granted; `logins` lists them, and the owner can run `chaperone login grant NAME {}`",
                    agent.name
                );
                Err(Failure::refused("login_not_granted", "login grants", message))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn profile(&self, agent: &Agent, name: &str) -> Result<Entry> {
        const MOST_PROFILES: usize = 100;
        if !agent.settings().profiles {
            return Err(Failure::refused(
                "profiles_off",
                "profiles",
                "this agent keeps no profiles; the owner can allow it with `profiles: true`",
            ));
        }
        let own: Vec<_> =
            self.vault.list().await?.into_iter().filter(|entry| entry.holder == agent.name.as_str()).collect();
        match own.iter().find(|entry| entry.name == name) {
            Some(entry) => Ok(entry.clone()),
            None if own.len() >= MOST_PROFILES => {
                Err(Failure::refused("profiles_off", "profiles", "this agent has 100 profiles, which is the limit"))
            }
            None => Ok(self.vault.create_profile(agent.name.as_str(), name).await?),
        }
    }
}

impl Session {
    pub async fn replay_kept(&self) -> Result<()> {
        let Some(kept) = &self.kept else { return Ok(()) };
        let state = std::mem::take(&mut *kept.unplayed.lock());
        if kept.entry.is_login() {
            self.check_trustworthy()?;
            self.custody.note_owners_secrets();
            self.guard.entrust(kept.entry.site());
            self.browser.learn(&state.secrets());
        }
        self.browser.import_state(&state).await?;
        // As the browser has them, or its rounding would count as a change.
        let state = StorageState { cookies: self.browser.cookies().await?, ..state };
        kept.saved.lock().await.clone_from(&state);
        *kept.state.lock() = Some(state);
        Ok(())
    }

    /// Resolves when the session's login expires.
    pub async fn login_expired(&self) -> Failure {
        let Some((entry, at)) = self
            .kept
            .as_ref()
            .and_then(|kept| Some((&kept.entry, humantime::parse_rfc3339(kept.entry.expires_at.as_ref()?).ok()?)))
        else {
            return std::future::pending().await;
        };
        tokio::time::sleep(at.duration_since(SystemTime::now()).unwrap_or_default()).await;
        Failure::refused(
            "login_expired",
            "login expiry",
            format!("the session has ended: the login {} has expired", entry.name),
        )
    }

    /// Around each command: the cookies, and the local storage of the page that is open. A rotated token is learned
    /// before a page can show it, and saved before a crash can lose it.
    pub async fn refresh_kept(&self) {
        let seen = self.kept.as_ref().and_then(|kept| kept.state.lock().clone());
        let Some(mut state) = seen.or_else(|| self.custody.holds_owners_secrets().then(Default::default)) else {
            return;
        };
        let (cookies, storage) = tokio::join!(
            timeout(LOOK_PATIENCE, self.browser.cookies()),
            timeout(LOOK_PATIENCE, self.browser.open_origin_storage())
        );
        let Ok(Ok(cookies)) = cookies else { return };
        state.cookies = cookies;
        if let Ok(Some(open)) = storage {
            match state.origins.iter_mut().find(|origin| origin.origin == open.origin) {
                Some(origin) => origin.local_storage = open.local_storage,
                None => state.origins.extend((!open.is_empty()).then_some(open)),
            }
        }
        if self.custody.holds_owners_secrets() {
            self.browser.learn(&state.secrets());
        }
        self.save_kept(state).await;
    }

    /// As the session ends: every origin, IndexedDB included.
    pub async fn save_all_kept(&self) {
        let Some(kept) = &self.kept else { return };
        match timeout(EXPORT_PATIENCE, self.browser.export_state()).await {
            Ok(Ok(state)) => self.save_kept(state).await,
            _ => tracing::warn!(
                name = kept.entry.name,
                "the browser did not give its storage in time, so IndexedDB is as last saved"
            ),
        }
    }

    /// What the owner signs in to by hand must not end up in the agent's own profile.
    pub(super) fn stop_keeping_profile(&self) {
        self.kept.iter().filter(|kept| !kept.entry.is_login()).for_each(|kept| *kept.state.lock() = None);
    }

    /// A slow database holds no command up. Only the session's end waits for the write.
    async fn save_kept(&self, state: StorageState) {
        let Some(kept) = self.kept.clone() else { return };
        let state = kept.entry.site().iter().fold(state, StorageState::of_site);
        if let Some(seen) = &mut *kept.state.lock() {
            *seen = state;
        }
        let _ = timeout(WRITE_PATIENCE, self.tasks.spawn(async move { kept.save().await })).await;
    }
}

impl Kept {
    /// What fails to be written still counts as changed the next time.
    async fn save(&self) {
        let mut saved = self.saved.lock().await;
        let Some(now) = self.state.lock().as_ref().filter(|now| **now != *saved).cloned() else { return };
        match self.vault.save_back(&self.entry, &saved, &now).await {
            Ok(()) => *saved = now,
            Err(error) => {
                tracing::error!(name = self.entry.name, "what a site has rotated could not be saved: {error}")
            }
        }
    }
}

fn expired(entry: &Entry) -> Failure {
    Failure::refused(
        "login_expired",
        "login expiry",
        format!("the login {} has expired, and the owner has been asked to renew it", entry.name),
    )
}
