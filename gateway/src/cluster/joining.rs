//! What a gateway must have to be a node, and must have in common with the others.

use std::{
    collections::{BTreeMap, HashMap},
    net::SocketAddr,
    time::Instant,
};

use anyhow::{Context, bail, ensure};
use chaperone_audit::Database;
use chaperone_config::Config;
use serde_json::json;
use url::Url;

use super::{BEAT, Cluster, Directory, SILENCE, peer::Passwords, roster::Status};
use crate::{credentials::Credentials, logins::key_source};

/// A node that has yet to join.
pub struct Application {
    url: Url,
    fingerprints: Fingerprints,
    passwords: Passwords,
}

/// A digest of each shared secret, under the words for it.
type Fingerprints = BTreeMap<String, String>;

impl Application {
    /// `None` for a gateway on its own.
    pub fn of(config: &Config, address: SocketAddr) -> anyhow::Result<Option<Self>> {
        if config.database_url.is_none() {
            let is_set = config.node.url.is_some() || config.node.url_env.is_some();
            ensure!(!is_set, "`node.url` is for nodes that share a database; set `database_url`, or remove it");
            return Ok(None);
        }
        if let Some((name, _)) = config.agents.iter().find(|(_, agent)| agent.token_env.is_none()) {
            bail!(
                "with `database_url`, every node must have the same token for `{name}`; set `agents.{name}.token_env`"
            );
        }
        let variable = config.login_key_env.as_ref().context(
            "with `database_url`, every node must have the same key for saved logins; \
             set `login_key_env` to a variable that holds one, as from `openssl rand -hex 32`",
        )?;
        let mut fingerprints = Credentials::fingerprints(config)?;
        fingerprints.insert("the key in `login_key_env`".into(), key_source(config)?.id()?);
        let passwords = Passwords::from_key(&variable.read("login_key_env")?);
        Ok(Some(Self { url: own_url(config, address)?, fingerprints, passwords }))
    }

    /// Fails beside a live node that has other secrets, or the same address. Waits out one that is dead.
    pub async fn join(self, database: &Database) -> anyhow::Result<Cluster> {
        let (id, began, mut first_beats) = (crate::random_hex(8), Instant::now(), HashMap::new());
        loop {
            let mut transaction = database.begin_alone().await?;
            let select = sqlx::query_as("SELECT id, url, beat, fingerprints FROM nodes");
            let others: Vec<(String, String, i64, String)> = select.fetch_all(&mut *transaction).await?;
            let mut must_wait = false;
            for (other, url, beat, fingerprints) in others {
                let Some(conflict) = self.conflict(&url, &serde_json::from_str(&fingerprints)?) else { continue };
                let (first_beat, since) = *first_beats.entry(other.clone()).or_insert_with(|| {
                    tracing::warn!("{conflict}; waiting to see whether that node still runs");
                    (beat, Instant::now())
                });
                ensure!(beat == first_beat, "{conflict}");
                if since.elapsed() < SILENCE {
                    must_wait = true;
                    continue;
                }
                let delete = sqlx::query("DELETE FROM nodes WHERE id = $1 AND beat = $2").bind(&other).bind(beat);
                must_wait |= delete.execute(&mut *transaction).await?.rows_affected() == 0;
            }
            if !must_wait {
                let insert =
                    sqlx::query("INSERT INTO nodes VALUES ($1, $2, 0, $3, $4)").bind(&id).bind(self.url.as_str());
                let insert =
                    insert.bind(json!(self.fingerprints).to_string()).bind(json!(Status::default()).to_string());
                insert.execute(&mut *transaction).await?;
                transaction.commit().await?;
                break;
            }
            transaction.rollback().await?;
            tokio::time::sleep(BEAT).await;
        }
        tracing::info!(node = id, url = %self.url, "joined the nodes on {database}");
        Ok(Cluster {
            directory: Directory::new(database.pool.clone(), id.clone()),
            id,
            expelled: Default::default(),
            database: database.clone(),
            passwords: self.passwords,
            clients: Default::default(),
            peers: Default::default(),
            silences: Default::default(),
            renewed: began.into(),
            caught_up: began.into(),
            has_lost_peer: true.into(),
        })
    }

    /// An agent that only one of the two has is no conflict, so that one can be added node by node.
    fn conflict(&self, url: &str, theirs: &Fingerprints) -> Option<String> {
        let differing = self.fingerprints.iter().find(|(what, own)| theirs.get(*what).is_some_and(|it| it != *own));
        match differing {
            Some((what, _)) => {
                Some(format!("{what} is not the same as on the node at {url}; give every node the same"))
            }
            None => {
                (url == self.url.as_str()).then(|| format!("another node is at {url}; give each its own `node.url`"))
            }
        }
    }
}

fn own_url(config: &Config, address: SocketAddr) -> anyhow::Result<Url> {
    let scheme = if config.tls.is_some() { "https" } else { "http" };
    let written = match (&config.node.url, &config.node.url_env) {
        (Some(_), Some(_)) => bail!("`node.url` and `node.url_env` are both set; keep one"),
        (Some(url), None) => url.to_string(),
        (None, Some(variable)) => std::env::var(variable)
            .with_context(|| format!("`node.url_env` names the variable {variable}, which is not set; export it"))?,
        (None, None) if address.ip().is_unspecified() => {
            bail!("the other nodes cannot reach this one at {address}; set `node.url` or `node.url_env`")
        }
        (None, None) => format!("{scheme}://{address}"),
    };
    let is_bare = |url: &Url| url.scheme() == scheme && url.as_str() == url.origin().ascii_serialization() + "/";
    written.parse().ok().filter(is_bare).with_context(|| {
        format!(
            "`node.url` must be this node's own address, like {scheme}://HOST:{}; it is https only with `tls`",
            address.port()
        )
    })
}
