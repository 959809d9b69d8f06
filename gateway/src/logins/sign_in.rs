//! A guarded browser for the owner alone, in which they sign in to a site.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use chaperone_browser::Launcher;
use chaperone_config::AgentName;
use chaperone_logins::{Entry, Vault};
use chaperone_policy::{Host, OnOutside, Policy};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
    run::complete_url,
    session::{Session, SessionOptions},
};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewSignIn {
    pub url: String,
    /// The site's domain, if absent.
    pub name: Option<String>,
    /// Such as `30d`. Absent: for as long as the site lets it last.
    pub expires_in: Option<String>,
    /// Open a real window, if the gateway's machine has a display.
    #[serde(default)]
    pub window: bool,
}

/// What will be saved.
pub struct SignIn {
    pub name: String,
    pub url: Url,
    pub has_window: bool,
    lifetime: Option<Duration>,
}

const FIRST_PAGE_PATIENCE: Duration = Duration::from_secs(15);

impl Gateway {
    pub async fn begin_sign_in(&self, wanted: NewSignIn, by: &str) -> Result<Arc<Session>> {
        let (url, host) = web_url(&wanted.url)?;
        let name = given(wanted.name).unwrap_or_else(|| host.site().to_string());
        Vault::check_name(&name)?;
        let sign_in = SignIn {
            name,
            url: url.clone(),
            has_window: wanted.window && Launcher::has_display(),
            lifetime: lifetime(wanted.expires_in)?,
        };
        let options = SessionOptions { headed: sign_in.has_window, ..SessionOptions::default() };
        let session = self.start_session(&self.owner_as_agent()?, None, options).await?;
        session.custody.sign_in.get_or_init(|| sign_in);
        session.give_to_owner(by).await?;
        if let Ok(Err(error)) = tokio::time::timeout(FIRST_PAGE_PATIENCE, session.browser.open(&url)).await {
            let why = session
                .guard
                .take_notices()
                .into_iter()
                .find_map(|notice| notice.failure)
                .unwrap_or_else(|| error.into());
            session.close("its first page did not load").await;
            return Err(Failure::bad_command(why));
        }
        Ok(session)
    }

    /// Keeps the site's cookies and storage, and ends the session. If that fails, the session goes on.
    pub async fn finish_sign_in(&self, session: &Session, by: &str) -> Result<Entry> {
        let SignIn { name, url, lifetime, .. } =
            session.custody.sign_in.get().ok_or_else(|| Failure::bad_command("this session is no sign-in"))?;
        let state = session.browser.export_state().await?;
        let entry = self.save_login(name, url, lifetime.map(|it| SystemTime::now() + it), state, by).await?;
        session.close("the login was saved").await;
        Ok(entry)
    }

    /// Any public host, as a sign-in may pass through any identity provider, and the private ones that agents may reach.
    fn owner_as_agent(&self) -> Result<Arc<Agent>> {
        let allow_private =
            self.agents.values().flat_map(|agent| agent.settings().policy.allow_private.clone()).collect();
        let mut settings = chaperone_config::Agent::default();
        settings.policy = Policy { enabled: false, allow_private, on_outside: OnOutside::Stay, ..Policy::default() };
        settings.workspace = self.config.data_dir.join("sign-in");
        Ok(Arc::new(
            Agent::new(AgentName::owner(), settings).map_err(|error| Failure::failed("storage_failed", error))?,
        ))
    }
}

pub(super) fn web_url(written: &str) -> Result<(Url, Host)> {
    let url = complete_url(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.and_then(|url| Host::of(&url).map(|host| (url, host)))
        .ok_or_else(|| Failure::bad_command("that is not a web address; write it like https://example.com/login"))
}

pub(super) fn lifetime(written: Option<String>) -> Result<Option<Duration>> {
    const TEN_YEARS: Duration = Duration::from_secs(3653 * 86_400);
    let parse = |text: String| {
        humantime::parse_duration(&text)
            .ok()
            .filter(|it| !it.is_zero() && *it <= TEN_YEARS)
            .ok_or_else(|| Failure::bad_command("an expiry is written like `12h` or `30d`, up to ten years"))
    };
    given(written).map(parse).transpose()
}

/// A form sends a field that was left blank.
pub(super) fn given(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
