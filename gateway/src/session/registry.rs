//! The sessions of a gateway: bounded in number, and each visible only to its agent.

use std::sync::{Arc, atomic::Ordering};

use chaperone_config::AgentName;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::{BROWSER_GONE, Session, SessionOptions};
use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
};

#[derive(Default)]
pub struct Sessions {
    /// An ended session stays until its agent has been told why it ended.
    all: Mutex<Vec<Arc<Session>>>,
    seats: Arc<Mutex<Vec<Occupant>>>,
}

/// A place in the pool, and the lock on a profile. Both are given back when it is dropped.
pub(super) struct Seat {
    occupant: Occupant,
    seats: Arc<Mutex<Vec<Occupant>>>,
}

#[derive(Clone, PartialEq)]
struct Occupant {
    agent: AgentName,
    profile: Option<String>,
}

const MOST_ENDED_KEPT: usize = 32;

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
        let seat = self.sessions.take_seat(agent, options.profile.clone(), self.config.browser.max_sessions)?;
        let session = Session::start(self, agent.clone(), name.map(str::to_owned), options, seat, predecessor).await?;
        self.sessions.add(session.clone());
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
        self.all.lock().iter().find(|session| session.id == id).cloned()
    }

    pub fn of_agent(&self, agent: &Agent, name_or_id: &str) -> Option<Arc<Session>> {
        let is_called = |session: &Session| session.id == name_or_id || session.name.as_deref() == Some(name_or_id);
        self.all.lock().iter().find(|session| session.agent.name == agent.name && is_called(session)).cloned()
    }

    pub fn live(&self) -> Vec<Arc<Session>> {
        self.all.lock().iter().filter(|session| !session.has_ended()).cloned().collect()
    }

    pub fn forget(&self, session: &Session) {
        self.all.lock().retain(|other| !std::ptr::eq(&**other, session));
    }

    pub async fn end_all(&self, why: &str) {
        let all = self.all.lock().clone();
        join_all(all.iter().map(|session| session.close(why))).await;
    }

    fn add(&self, session: Arc<Session>) {
        let mut all = self.all.lock();
        all.retain(|predecessor| predecessor.id != session.id);
        let surplus = all.iter().filter(|it| it.has_ended()).count().saturating_sub(MOST_ENDED_KEPT);
        all.extract_if(.., |it| it.has_ended()).take(surplus).for_each(drop);
        all.push(session);
    }

    fn take_seat(&self, agent: &Agent, profile: Option<String>, most: usize) -> Result<Seat> {
        let mut seats = self.seats.lock();
        let full = |count, key: &str| {
            let message = format!("all {count} sessions are in use; `close` one, or the owner can raise `{key}`");
            Err(Failure::failed("too_many_sessions", message))
        };
        if seats.len() >= most {
            return full(most, "browser.max_sessions");
        }
        let taken = seats.iter().filter(|seated| seated.agent == agent.name).count();
        if agent.settings().max_sessions.is_some_and(|share| taken >= share) {
            return full(taken, &format!("agents.{}.max_sessions", agent.name));
        }
        let occupant = Occupant { agent: agent.name.clone(), profile };
        if occupant.profile.is_some() && seats.contains(&occupant) {
            return Err(Failure::failed("profile_in_use", "another session uses this profile; `close` that one first"));
        }
        seats.push(occupant.clone());
        Ok(Seat { occupant, seats: self.seats.clone() })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.seats.lock();
        if let Some(index) = seats.iter().position(|seated| *seated == self.occupant) {
            seats.swap_remove(index);
        }
    }
}
