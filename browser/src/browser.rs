//! One running browser.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use chaperone_policy::secrets::Redactor;
use chromiumoxide_cdp::cdp::browser_protocol::fetch;
use futures_util::StreamExt;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use secrecy::SecretString;
use tokio::sync::{mpsc, watch};

use crate::{
    Error, Happening, LoggedRequest, PausedRequest, Requests, Result,
    devtools::{
        connection::{BROWSER, Connection, Link},
        guest::Guests,
        state::State,
    },
    launch::Process,
    look::Readings,
    remote::Remote,
};

pub struct Browser {
    pub(crate) devtools: Connection,
    pub(crate) state: Mutex<State>,
    pub(crate) changed: watch::Sender<()>,
    pub(crate) paused: mpsc::UnboundedSender<PausedRequest>,
    pub(crate) proxy_password: OnceLock<SecretString>,
    pub(crate) redactor: RwLock<Redactor>,
    pub(crate) guests: Mutex<Guests>,
    pub(crate) readings: Readings,
    home: Home,
}

/// Where a browser runs.
pub(crate) enum Home {
    Local(Process),
    Remote(Remote),
}

impl Browser {
    pub(crate) async fn start(Link { outgoing, mut incoming }: Link, home: Home) -> Result<(Arc<Self>, Requests)> {
        let (paused, requests) = mpsc::unbounded_channel();
        let this = Arc::new(Self {
            devtools: Connection::new(outgoing),
            state: Mutex::default(),
            changed: watch::Sender::new(()),
            paused,
            proxy_password: OnceLock::new(),
            redactor: RwLock::default(),
            guests: Mutex::default(),
            readings: Readings::default(),
            home,
        });
        let weak = Arc::downgrade(&this);
        tokio::spawn(async move {
            while let (Some(message), Some(this)) = (incoming.next().await, weak.upgrade()) {
                let divert =
                    |session: &str, event: Option<(&str, &str)>| this.deliver_to_guest(session, event, &message);
                this.devtools.receive(&message, divert, |session, method, params| {
                    // A paused request that cannot be read stays paused.
                    if let Err(error) = this.on_event(session, method, params) {
                        tracing::warn!(method, "an event was dropped: {error}");
                    }
                });
            }
            weak.upgrade().inspect(|this| this.mark_closed());
        });
        if this.is_remote() {
            this.set_up_context().await?;
            this.take_happenings();
            return Ok((this, requests));
        }
        // On before the first page, and never off: disabling it would send whatever is paused.
        let interception =
            this.devtools.call(BROWSER, fetch::EnableParams::builder().handle_auth_requests(true).build());
        let downloads = this.devtools.call(BROWSER, this.download_setting(None));
        let targets = this.devtools.call(BROWSER, Self::auto_attach(&["page", "shared_worker", "service_worker"]));
        tokio::try_join!(interception, downloads, targets)?;
        this.until(|state| state.frames.get(&state.active)?.world.as_ref().map(drop)).await?;
        this.take_happenings();
        Ok((this, requests))
    }

    /// Kills the browser and removes its files.
    pub async fn stop(&self) {
        self.mark_closed();
        match &self.home {
            Home::Local(process) => process.stop().await,
            Home::Remote(remote) => remote.leave(),
        }
    }

    pub fn is_running(&self) -> bool {
        !self.state.lock().is_closed
    }

    pub async fn stopped(&self) {
        let _ = self.until(|_| None::<()>).await;
    }

    /// Knows every secret that this browser's pages have held.
    pub fn redactor(&self) -> RwLockReadGuard<'_, Redactor> {
        self.redactor.read_recursive()
    }

    pub fn let_type_passwords(&self, allowed: bool) {
        self.state.lock().may_type_passwords = allowed;
    }

    /// A private folder that goes with the browser.
    pub fn scratch(&self) -> &Path {
        match &self.home {
            Home::Local(process) => process.folder(),
            Home::Remote(remote) => remote.folder(),
        }
    }

    pub fn take_happenings(&self) -> Vec<Happening> {
        std::mem::take(&mut self.state.lock().happenings)
    }

    /// The last thousand console messages.
    pub async fn console(&self) -> Vec<String> {
        self.collect_secrets().await;
        self.state.lock().console.iter().cloned().collect()
    }

    /// The last thousand requests.
    pub async fn requests(&self) -> Vec<LoggedRequest> {
        self.collect_secrets().await;
        self.state.lock().requests.iter().cloned().collect()
    }

    pub fn learn(&self, secrets: &[String]) {
        if !secrets.is_empty() {
            let mut redactor = self.redactor.write();
            secrets.iter().for_each(|secret| redactor.learn(secret));
        }
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        match &self.home {
            Home::Local(_) => None,
            Home::Remote(remote) => Some(remote),
        }
    }

    /// Waits until `check` finds what it looks for.
    pub(crate) async fn until<T>(&self, mut check: impl FnMut(&State) -> Option<T>) -> Result<T> {
        let mut changes = self.changed.subscribe();
        loop {
            {
                let state = self.state.lock();
                if let Some(found) = check(&state) {
                    return Ok(found);
                }
                if state.is_closed {
                    return Err(Error::BrowserGone);
                }
            }
            // Some conditions come true by time alone.
            let _ = tokio::time::timeout(Duration::from_millis(250), changes.changed()).await;
        }
    }

    /// Whether `check` comes true within `patience`.
    pub(crate) async fn within(&self, patience: Duration, mut check: impl FnMut(&State) -> bool) -> bool {
        let came_true = self.until(|state| check(state).then_some(()));
        tokio::time::timeout(patience, came_true).await.is_ok_and(|result| result.is_ok())
    }

    fn mark_closed(&self) {
        self.state.lock().is_closed = true;
        self.devtools.close();
        self.changed.send_replace(());
    }
}
