//! Who drives a session, and what of the owner's it holds.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::SignIn;
use crate::failure::Failure;

#[derive(Default)]
pub struct Custody {
    pub(super) driver: watch::Sender<Driver>,
    /// Set for good once a login or the owner's typing has been in the browser.
    holds_owners_secrets: AtomicBool,
    /// Present in a session that exists only for the owner to sign in.
    pub sign_in: std::sync::OnceLock<SignIn>,
    /// Ends the live view that is open.
    viewer: Mutex<CancellationToken>,
    viewing: tokio::sync::Mutex<()>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Driver {
    /// The approval of the handoff that the agent asked for, until it is over.
    pub handoff: Option<String>,
    pub is_owner: bool,
}

impl Custody {
    /// While this holds, nothing of the page is captured, and its writes are the owner's own.
    pub fn owner_drives(&self) -> bool {
        self.driver.borrow().is_owner
    }

    pub fn handoff(&self) -> Option<String> {
        self.driver.borrow().handoff.clone()
    }

    pub async fn returned(&self) {
        self.until(|driver| *driver == Driver::default()).await;
    }

    /// Resolves to the refusal that the agent's commands get, once the session is not the agent's.
    pub async fn taken(&self) -> Failure {
        self.until(|driver| *driver != Driver::default()).await;
        let remedy = self
            .handoff()
            .map_or("try again later".into(), |id| format!("`wait --approval {id}` returns when it is handed back"));
        Failure::refused(
            "owner_in_control",
            "the owner",
            format!(
                "the owner {} this session; {remedy}",
                if self.owner_drives() { "has" } else { "has been asked to take over" }
            ),
        )
    }

    pub fn holds_owners_secrets(&self) -> bool {
        self.holds_owners_secrets.load(Ordering::SeqCst)
    }

    /// The one live view: a new one ends the last. The token is cancelled when yet another comes.
    pub async fn view(&self) -> (CancellationToken, tokio::sync::MutexGuard<'_, ()>) {
        let token = CancellationToken::new();
        std::mem::replace(&mut *self.viewer.lock(), token.clone()).cancel();
        (token, self.viewing.lock().await)
    }

    pub async fn owner_left(&self) {
        self.until(|driver| !driver.is_owner).await;
    }

    pub(super) fn note_owners_secrets(&self) {
        self.holds_owners_secrets.store(true, Ordering::SeqCst);
    }

    pub(super) async fn until(&self, check: impl FnMut(&Driver) -> bool) {
        // The sender lives as long as `self`.
        let _ = self.driver.subscribe().wait_for(check).await;
    }
}
