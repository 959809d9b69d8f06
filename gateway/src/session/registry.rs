//! The sessions of a gateway: bounded in number, and each visible only to its agent.

use std::sync::{Arc, atomic::Ordering};

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::{BROWSER_GONE, Session, seats::Seats};
use crate::{
    agent::Agent,
    cluster::{Claim, Key},
    failure::{Failure, Result},
    gateway::Gateway,
};

/// What a session is started with.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionOptions {
    /// One of the owner's logins that is granted to this agent.
    pub login: Option<String>,
    /// One of the agent's own profiles, made on first use.
    pub profile: Option<String>,
    /// With a window.
    pub headed: bool,
}

#[derive(Default)]
pub struct Sessions {
    /// An ended session stays until its agent has been told why it ended.
    all: Mutex<Vec<Listed>>,
    pub(super) seats: Seats,
}

struct Listed {
    session: Arc<Session>,
    /// Its id and its name, by which other nodes find it.
    _claims: [Claim; 2],
}

const MOST_ENDED_KEPT: usize = 32;
const ID_BYTES: usize = 8;

impl Session {
    pub fn could_be_id(text: &str) -> bool {
        hex::decode_to_slice(text, &mut [0; ID_BYTES]).is_ok()
    }

    fn new_id() -> String {
        crate::random_hex(ID_BYTES)
    }
}

impl Gateway {
    pub async fn start_session(
        &self,
        agent: &Arc<Agent>,
        name: Option<&str>,
        options: SessionOptions,
    ) -> Result<Arc<Session>> {
        self.start_session_after(None, agent, name, options).await
    }

    /// Waits for a session to end. If it only lost its browser, starts a new one under the same id and expiry.
    pub async fn revive(&self, old: &Session) -> Result<Arc<Session>> {
        old.cleaned.cancelled().await;
        let why = old.ended().await;
        if why.code != BROWSER_GONE || old.is_dismissed.load(Ordering::SeqCst) {
            return Err(why);
        }
        let _starting = old.agent.starting.lock().await;
        let is_free = |name: &&str| self.sessions.of_agent(&old.agent, name).is_none_or(|holder| holder.id == old.id);
        let name = old.name.as_deref().filter(is_free);
        let new = self.start_session_after(Some(old), &old.agent, name, old.options.clone()).await?;
        if old.is_dismissed.load(Ordering::SeqCst) {
            new.close("it was closed").await;
        }
        Ok(new)
    }

    async fn start_session_after(
        &self,
        predecessor: Option<&Session>,
        agent: &Arc<Agent>,
        name: Option<&str>,
        options: SessionOptions,
    ) -> Result<Arc<Session>> {
        self.audit.check()?;
        self.admit(agent)?;
        self.check_not_draining()?;
        let id = predecessor.map_or_else(Session::new_id, |it| it.id.clone());
        let taken = || Failure::failed("session_elsewhere", "another node has just started this session; try again");
        let name_claim = match name {
            Some(name) => self.claim(Key::Name(&agent.name, name)).await?.ok_or_else(taken)?,
            None => Claim::default(),
        };
        let seat = self.take_seat(agent, id, options.profile.clone()).await?;
        let claims = [self.claim_new(Key::Session(&seat.session)).await?, name_claim];
        let session = Session::start(self, agent.clone(), name.map(str::to_owned), options, seat, predecessor).await?;
        self.sessions.add(Listed { session: session.clone(), _claims: claims });
        // The owner may have thrown the switch or revoked the login while this session was not yet listed.
        self.check_still_kept(&session)
            .await
            .and_then(|()| self.admit(agent))
            .inspect_err(|why| session.end(why.clone()))?;
        Ok(session)
    }

    /// The agent's session of this name or id, started if there is none.
    pub async fn named_session(&self, agent: &Arc<Agent>, name: &str, options: SessionOptions) -> Result<Arc<Session>> {
        if let Some(session) = self.sessions.of_agent(agent, name) {
            return Ok(session);
        }
        let _starting = agent.starting.lock().await;
        match self.sessions.of_agent(agent, name) {
            Some(session) => Ok(session),
            None => self.start_session(agent, Some(name), options).await,
        }
    }
}

impl Sessions {
    pub fn by_id(&self, id: &str) -> Option<Arc<Session>> {
        self.those(|session| session.id == id).pop()
    }

    pub fn of_agent(&self, agent: &Agent, name_or_id: &str) -> Option<Arc<Session>> {
        let is_called = |session: &Session| session.id == name_or_id || session.name.as_deref() == Some(name_or_id);
        self.those(|session| session.agent.name == agent.name && is_called(session)).into_iter().next()
    }

    pub fn live(&self) -> Vec<Arc<Session>> {
        self.those(|session| !session.has_ended())
    }

    pub fn forget(&self, session: &Session) {
        self.all.lock().retain(|other| !std::ptr::eq(&*other.session, session));
    }

    pub async fn end_all(&self, why: &str) {
        join_all(self.those(|_| true).iter().map(|session| session.close(why))).await;
    }

    fn those(&self, is_meant: impl Fn(&Session) -> bool) -> Vec<Arc<Session>> {
        self.all.lock().iter().map(|listed| &listed.session).filter(|session| is_meant(session)).cloned().collect()
    }

    fn add(&self, new: Listed) {
        let mut all = self.all.lock();
        all.retain(|predecessor| predecessor.session.id != new.session.id);
        let surplus = all.iter().filter(|it| it.session.has_ended()).count().saturating_sub(MOST_ENDED_KEPT);
        all.extract_if(.., |it| it.session.has_ended()).take(surplus).for_each(drop);
        all.push(new);
    }
}
