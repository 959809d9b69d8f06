//! The owner's say over logins and profiles. Each change is on record, and ends the sessions that it takes something from.

use std::{collections::BTreeSet, time::SystemTime};

use chaperone_audit::Outcome;
use chaperone_logins::{Cookie, Entry, Holder, StorageState};
use chaperone_policy::Host;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;

use super::sign_in::{given, lifetime, web_url};
use crate::{
    failure::{Failure, Result},
    gateway::{Gateway, record_own},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Import {
    /// A Playwright storage state or a cookies.txt.
    pub text: String,
    /// Which site to keep, where the file has several.
    pub url: Option<String>,
    /// Such as `30d`.
    pub expires_in: Option<String>,
}

impl Gateway {
    pub async fn import_login(&self, name: &str, import: Import, by: &str) -> Result<Entry> {
        let state = chaperone_logins::import(&import.text).map_err(Failure::bad_command)?;
        let (url, _) = web_url(&given(import.url).map_or_else(|| only_site(&state, name), Ok)?)?;
        self.save_login(name, &url, lifetime(import.expires_in)?.map(|it| SystemTime::now() + it), state, by).await
    }

    pub async fn grant_login(&self, name: &str, agent: &str, by: &str) -> Result<Entry> {
        let found = self.agents.values().find(|known| known.name.as_str() == agent);
        let found = found.ok_or_else(|| Failure::failed("not_found", format!("there is no agent {agent:?}")))?;
        if let Some(capability) = found.settings().policy.revealing_capability() {
            return Err(Failure::bad_command(format!(
                "`{agent}` has the capability `{capability}`, with which it could read the login; remove that first"
            )));
        }
        self.vault.grant(name, agent).await?;
        found.entrust();
        record_own(
            &self.audit,
            Outcome::Done,
            json!({ "action": format!("the login {name} was granted to {agent}"), "by": by }),
        );
        self.spread().await?;
        Ok(self.vault.entry(Holder::Owner, name).await?)
    }

    /// Takes a login from one agent, or else deletes it.
    pub async fn revoke_login(&self, name: &str, agent: Option<&str>, by: &str) -> Result<()> {
        match agent {
            Some(agent) => self.vault.withdraw(name, agent).await?,
            None => self.vault.remove(Holder::Owner, name).await?,
        }
        let action =
            format!("the login {name} was revoked{}", agent.map(|agent| format!(" for {agent}")).unwrap_or_default());
        self.end_sessions_on(Holder::Owner, name, agent, &action, by).await
    }

    pub async fn delete_profile(&self, agent: &str, name: &str, by: &str) -> Result<()> {
        if agent.is_empty() {
            return Err(Failure::failed("not_found", "a profile belongs to an agent; name it"));
        }
        self.vault.remove(Holder::Agent(agent), name).await?;
        self.end_sessions_on(
            Holder::Agent(agent),
            name,
            None,
            &format!("the profile {name} of {agent} was deleted"),
            by,
        )
        .await
    }

    /// Ends each session whose login or profile another node has revoked, deleted or saved anew.
    pub async fn end_sessions_with_withdrawn_logins(&self) -> Result<()> {
        // Listed first, so that no session is newer than what it is compared with.
        let mut using = self.sessions.live();
        using.retain(|session| session.kept.is_some());
        let entries = if using.is_empty() { Vec::new() } else { self.vault.list().await? };
        for (session, kept) in using.iter().filter_map(|session| Some((session, &session.kept.as_ref()?.entry))) {
            let is_granted =
                |entry: &Entry| !entry.is_login() || entry.agents.contains(&session.agent.name.to_string());
            if !entries.iter().any(|entry| entry.version == kept.version && is_granted(entry)) {
                let what = if kept.is_login() { "login" } else { "profile" };
                let why = format!("the session has ended: the {what} {} was revoked or saved anew", kept.name);
                session.end(Failure::failed("session_ended", why));
            }
        }
        Ok(())
    }

    pub(super) async fn save_login(
        &self,
        name: &str,
        url: &Url,
        expires: Option<SystemTime>,
        state: StorageState,
        by: &str,
    ) -> Result<Entry> {
        let entry = self.vault.save_login(name, url, expires, state).await?;
        // Their version is no longer the one in the vault, and may not even be granted.
        self.end_sessions_on(Holder::Owner, name, None, &format!("the login {name} was saved anew"), by).await?;
        self.settle_renewal(name, by).await?;
        Ok(entry)
    }

    async fn end_sessions_on(
        &self,
        holder: Holder<'_>,
        name: &str,
        agent: Option<&str>,
        action: &str,
        by: &str,
    ) -> Result<()> {
        record_own(&self.audit, Outcome::Done, json!({ "action": action, "by": by }));
        let mut using = self.sessions.live();
        using.retain(|session| agent.is_none_or(|agent| session.agent.name.as_str() == agent));
        using.retain(|session| session.kept.as_ref().is_some_and(|kept| kept.entry.is(holder, name)));
        join_all(using.iter().map(|session| session.close(action))).await;
        Ok(self.spread().await?)
    }
}

/// The one site in a file, or the one that the login is named after.
fn only_site(state: &StorageState, name: &str) -> Result<String> {
    let origins = state.origins.iter().filter_map(|it| Host::of(&it.origin.parse().ok()?));
    let sites: BTreeSet<_> =
        state.cookies.iter().filter_map(Cookie::host).chain(origins).map(|host| host.site().to_string()).collect();
    let chosen = sites.iter().find(|site| sites.len() == 1 || site.eq_ignore_ascii_case(name)).cloned();
    chosen.ok_or_else(|| {
        let some = sites.iter().take(8).cloned().collect::<Vec<_>>().join(", ");
        Failure::bad_command(format!("the file holds {} sites ({some}); say which to keep with --url", sites.len()))
    })
}
