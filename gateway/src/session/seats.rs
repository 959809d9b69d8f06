//! The places in the pool of sessions, and who may take the next.

use std::{sync::Arc, time::Duration};

use chaperone_config::AgentName;
use parking_lot::Mutex;

use crate::{
    agent::Agent,
    cluster::{Claim, Cluster, Key},
    failure::{Failure, Result},
    gateway::Gateway,
};

pub(super) type Seats = Arc<Mutex<Vec<Occupant>>>;

/// A place in the pool, and the lock on a profile. Both are given back when it is dropped.
pub(super) struct Seat {
    pub session: String,
    occupant: Occupant,
    seats: Seats,
    claims: Vec<Claim>,
    cluster: Option<Arc<Cluster>>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Occupant {
    agent: AgentName,
    profile: Option<String>,
}

/// A session must be gone within two seconds of being closed.
const TIDY_PATIENCE: Duration = Duration::from_millis(500);

impl Gateway {
    /// How many more sessions this node would take from any agent.
    pub fn room(&self) -> usize {
        let seats = self.sessions.seats.lock();
        let room = self.config.browser.max_sessions.saturating_sub(seats.len() + self.kept_back(&seats));
        if self.check_not_draining().is_ok() { room } else { 0 }
    }

    pub(super) async fn take_seat(&self, agent: &Agent, session: String, profile: Option<String>) -> Result<Seat> {
        let mut seat = self.take_own_seat(agent, session, profile)?;
        let Some(cluster) = &self.cluster else { return Ok(seat) };
        seat.claims.push(self.claim_new(Key::Seat(&agent.name, &seat.session)).await?);
        if let Some(profile) = &seat.occupant.profile {
            seat.claims.push(self.claim(Key::Profile(&agent.name, profile)).await?.ok_or_else(profile_in_use)?);
        }
        // Counted after the claim: of two nodes that race for the last seat, both may refuse, but never neither.
        if agent.settings().max_sessions.is_some() {
            let elsewhere = cluster.directory.seats_elsewhere(&agent.name).await?;
            check_share(agent, taken_by(&self.sessions.seats.lock(), &agent.name) - 1 + elsewhere)?;
        }
        Ok(seat)
    }

    fn take_own_seat(&self, agent: &Agent, session: String, profile: Option<String>) -> Result<Seat> {
        let (mut seats, most) = (self.sessions.seats.lock(), self.config.browser.max_sessions);
        if seats.len() >= most {
            return Err(full(&format!("all {most} sessions are in use"), "browser.max_sessions"));
        }
        let taken = taken_by(&seats, &agent.name);
        check_share(agent, taken)?;
        if taken > 0 && seats.len() + self.kept_back(&seats) >= most {
            return Err(full("the sessions that are left are kept for agents that have none", "browser.max_sessions"));
        }
        let occupant = Occupant { agent: agent.name.clone(), profile };
        if occupant.profile.is_some() && seats.contains(&occupant) {
            return Err(profile_in_use());
        }
        seats.push(occupant.clone());
        Ok(Seat {
            session,
            occupant,
            seats: self.sessions.seats.clone(),
            claims: Vec::new(),
            cluster: self.cluster.clone(),
        })
    }

    /// One seat for each agent that has none, so that no other can shut it out, but at most half of all.
    fn kept_back(&self, seats: &[Occupant]) -> usize {
        let unseated = self.agents.values().filter(|agent| !agent.is_removed() && taken_by(seats, &agent.name) == 0);
        unseated.count().min(self.config.browser.max_sessions / 2)
    }
}

impl Seat {
    /// As dropping it, but the other nodes know on return, and not only within a second.
    pub async fn give_back(self) {
        let cluster = self.cluster.clone();
        drop(self);
        if let Some(cluster) = cluster {
            let _ = tokio::time::timeout(TIDY_PATIENCE, cluster.directory.tidy()).await;
        }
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

fn taken_by(seats: &[Occupant], agent: &AgentName) -> usize {
    seats.iter().filter(|seated| seated.agent == *agent).count()
}

fn check_share(agent: &Agent, taken: usize) -> Result<()> {
    match agent.settings().max_sessions.filter(|share| taken >= *share) {
        Some(_) => {
            Err(full(&format!("all {taken} sessions are in use"), &format!("agents.{}.max_sessions", agent.name)))
        }
        None => Ok(()),
    }
}

fn full(why: &str, key: &str) -> Failure {
    Failure::failed("too_many_sessions", format!("{why}; `close` one, or the owner can raise `{key}`"))
}

fn profile_in_use() -> Failure {
    Failure::failed("profile_in_use", "another session uses this profile; `close` that one first")
}
