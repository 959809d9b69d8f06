//! The sessions of a gateway: bounded in number, and each visible only to its agent.

use std::{collections::HashMap, sync::Arc};

use chaperone_config::AgentName;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::Session;
use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
};

#[derive(Default)]
pub struct Sessions {
    /// An ended session stays until its agent has been told why it ended.
    all: Mutex<Vec<Arc<Session>>>,
    seats: Arc<Mutex<HashMap<AgentName, usize>>>,
}

/// A place in the pool, given back when dropped.
pub(super) struct Seat {
    agent: AgentName,
    seats: Arc<Mutex<HashMap<AgentName, usize>>>,
}

const MOST_ENDED_KEPT: usize = 32;

impl Gateway {
    pub async fn start_session(&self, agent: &Arc<Agent>, name: Option<&str>) -> Result<Arc<Session>> {
        self.audit.check()?;
        self.admit(agent)?;
        let seat = self.sessions.take_seat(agent, self.config.browser.max_sessions)?;
        let session = Session::start(self, agent.clone(), name.map(str::to_owned), seat).await?;
        let mut all = self.sessions.all.lock();
        let mut surplus = all.iter().filter(|it| it.has_ended()).count().saturating_sub(MOST_ENDED_KEPT);
        all.retain(|it| !it.has_ended() || surplus.checked_sub(1).inspect(|left| surplus = *left).is_none());
        all.push(session.clone());
        // The switch may have been thrown while the browser started, when this session was not yet listed.
        self.admit(agent).inspect_err(|why| session.end(why.clone()))?;
        Ok(session)
    }

    /// The agent's session of this name or id, started if there is none.
    pub async fn named_session(&self, agent: &Arc<Agent>, name: &str) -> Result<Arc<Session>> {
        if let Some(session) = self.sessions.of_agent(agent, name) {
            return Ok(session);
        }
        let _starting = agent.starting.lock().await;
        match self.sessions.of_agent(agent, name) {
            Some(session) => Ok(session),
            None => self.start_session(agent, Some(name)).await,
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
        self.all.lock().retain(|other| other.id != session.id);
    }

    pub async fn end_all(&self, why: &str) {
        let all = self.all.lock().clone();
        join_all(all.iter().map(|session| session.close(why))).await;
    }

    fn take_seat(&self, agent: &Agent, most: usize) -> Result<Seat> {
        let mut seats = self.seats.lock();
        let full = |count, key: &str| {
            let message = format!("all {count} sessions are in use; `close` one, or the owner can raise `{key}`");
            Err(Failure::failed("too_many_sessions", message))
        };
        if seats.values().sum::<usize>() >= most {
            return full(most, "browser.max_sessions");
        }
        let taken = seats.entry(agent.name.clone()).or_default();
        if agent.settings().max_sessions.is_some_and(|share| *taken >= share) {
            return full(*taken, &format!("agents.{}.max_sessions", agent.name));
        }
        *taken += 1;
        Ok(Seat { agent: agent.name.clone(), seats: self.seats.clone() })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.lock().entry(self.agent.clone()).and_modify(|taken| *taken -= 1);
    }
}
