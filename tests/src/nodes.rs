//! Gateways that share a PostgreSQL.

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    Gateway, Setup,
    postgres::{PASSWORD, Postgres},
};

pub const LOGIN_KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

/// Started all at once, on a database that has no tables yet.
pub async fn start<const N: usize>(overlay: Value) -> (Postgres, [Gateway; N]) {
    let (postgres, mut nodes) = unstarted(overlay).await;
    join_all(nodes.iter_mut().map(Gateway::restart)).await;
    (postgres, nodes)
}

pub async fn unstarted<const N: usize>(overlay: Value) -> (Postgres, [Gateway; N]) {
    let postgres = Postgres::start().await;
    let mut nodes = join_all([(); N].map(|()| Setup::USUAL.unstarted(overlay.clone()))).await;
    nodes.iter_mut().for_each(|node| node.share(&postgres));
    (postgres, nodes.try_into().ok().unwrap())
}

impl Gateway {
    /// Makes it a node, from its next start.
    pub fn share(&mut self, postgres: &Postgres) {
        self.configure(json!({ "database_url": postgres.url(), "login_key_env": "LOGIN_KEY" }));
        self.environment.extend([("PGPASSWORD", PASSWORD.into()), ("LOGIN_KEY", LOGIN_KEY.into())]);
    }

    /// As if its machine had been paused, until the result is dropped.
    pub fn freeze(&self) -> Frozen {
        self.signal(Signal::STOP);
        Frozen(Pid::from_raw(self.pid().try_into().unwrap()).unwrap())
    }
}

pub struct Frozen(Pid);

impl Drop for Frozen {
    fn drop(&mut self) {
        kill_process(self.0, Signal::CONT).unwrap();
    }
}
