//! The secret addresses. Each follows its session from one browser to the next, until it is revoked.

use std::sync::Arc;

use chaperone_audit::Outcome;
use chaperone_policy::Capability;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{
    agent::Agent,
    cluster::{Claim, Key},
    failure::{Failure, Result},
    gateway::Gateway,
    session::{Session, SessionOptions},
};

#[derive(Default)]
pub struct Addresses(Mutex<Vec<Arc<Address>>>);

pub struct Address {
    secret: String,
    session: watch::Sender<Arc<Session>>,
    pub(super) revoked: CancellationToken,
    _claim: Claim,
}

impl Gateway {
    /// The session's address, made if it has none.
    pub async fn address_of(self: &Arc<Self>, session: &Arc<Session>) -> Result<Arc<Address>> {
        self.audit.check()?;
        self.admit(&session.agent)?;
        if let Some(address) = Addresses::of(&self.addresses.0.lock(), session) {
            return check_capability(&session.agent).map(|()| address);
        }
        let secret = crate::random_hex(32);
        let claim = self.claim_new(Key::Address(&secret)).await?;
        {
            // Held over the check, so that a reload which withdraws the capability finds the address.
            let mut all = self.addresses.0.lock();
            check_capability(&session.agent)?;
            if session.browser.is_remote() {
                let message = "this session is in a remote browser, which has no DevTools address; start a new one";
                return Err(Failure::refused("remote_session", "browser.remote", message));
            }
            if let Some(address) = Addresses::of(&all, session) {
                return Ok(address);
            }
            // Ends it, if the owner's secrets are in it.
            session.policy_changed();
            if !session.has_ended() {
                let (current, revoked) = (watch::Sender::new(session.clone()), CancellationToken::new());
                let address = Arc::new(Address { secret, session: current, revoked, _claim: claim });
                address.move_to(session.clone());
                session.record_devtools("address issued", Outcome::Done, None);
                all.push(address.clone());
                tokio::spawn(self.clone().follow(address.clone()));
                return Ok(address);
            }
        }
        Err(session.ended().await)
    }

    /// The address of the agent's session of this name, which is started if there is none.
    pub async fn address_of_named(self: &Arc<Self>, agent: &Arc<Agent>, name: &str) -> Result<Arc<Address>> {
        check_capability(agent)?;
        if let Some(ended) = self.sessions.of_agent(agent, name).filter(|it| it.has_ended()) {
            self.sessions.forget(&ended);
        }
        self.address_of(&self.named_session(agent, name, SessionOptions::default()).await?).await
    }

    async fn follow(self: Arc<Self>, address: Arc<Address>) {
        loop {
            let session = address.session.borrow().clone();
            address.revoked.run_until_cancelled(session.keep_downloads()).await;
            if address.is_revoked() {
                return;
            }
            match self.revive(&session).await {
                Ok(next) => address.move_to(next),
                Err(_) => return self.addresses.revoke(|other| other.id == session.id),
            }
        }
    }
}

impl Addresses {
    pub fn by_secret(&self, secret: &str) -> Option<Arc<Address>> {
        self.0.lock().iter().find(|address| address.secret.as_bytes().ct_eq(secret.as_bytes()).into()).cloned()
    }

    /// Cuts the clients of each session that `is_meant`.
    pub fn revoke(&self, is_meant: impl Fn(&Session) -> bool) {
        for address in self.0.lock().extract_if(.., |address| is_meant(&address.session.borrow())) {
            address.revoked.cancel();
            let session = address.session.borrow();
            if !session.has_ended() {
                session.record_devtools("address revoked", Outcome::Done, None);
            }
        }
    }

    fn of(all: &[Arc<Address>], session: &Session) -> Option<Arc<Address>> {
        all.iter().find(|address| address.session.borrow().id == session.id).cloned()
    }
}

impl Address {
    /// `gateway` is the HTTP address by which the client reaches the gateway.
    pub fn url(&self, gateway: &Url) -> String {
        format!("{}/cdp/{}", gateway.as_str().trim_end_matches('/').replacen("http", "ws", 1), self.secret)
    }

    pub fn is_revoked(&self) -> bool {
        self.revoked.is_cancelled()
    }

    /// The session, once it has a browser. `None` if it never will again.
    pub async fn live_session(&self) -> Option<Arc<Session>> {
        let mut sessions = self.session.subscribe();
        let live = sessions.wait_for(|session| !session.has_ended() && session.browser.is_running());
        Some(self.revoked.run_until_cancelled(live).await?.ok()?.clone())
    }

    fn move_to(&self, session: Arc<Session>) {
        session.browser.learn(std::slice::from_ref(&self.secret));
        self.session.send_replace(session);
    }
}

fn check_capability(agent: &Agent) -> Result<()> {
    let message = "a DevTools address needs a capability; the owner can grant it with `capabilities: [cdp]`";
    let is_granted = agent.settings().policy.grants(Capability::Cdp);
    is_granted.then_some(()).ok_or_else(|| Failure::refused("capability_missing", "capabilities", message))
}
