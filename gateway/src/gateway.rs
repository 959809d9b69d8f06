//! Everything that a running gateway holds.

use std::{
    collections::BTreeMap,
    fs::File,
    net::SocketAddr,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Context, anyhow};
use chaperone_approvals::{Desk, Nodes};
use chaperone_audit::{Audit, Database, Entry, Kind, Outcome};
use chaperone_browser::Launcher;
use chaperone_config::{AgentName, Config};
use chaperone_logins::Vault;
use chaperone_policy::secrets::Redactor;
use chaperone_proxy::{Dialer, Fetcher};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    agent::Agent,
    cluster::{Application, Cluster},
    credentials::{Credentials, create_private_folder},
    devtools::Addresses,
    logins::key_source,
    machine::{dialer, launch_options},
    metrics::Metrics,
    session::{Sessions, WarmPool},
    sidecar::Sidecars,
    stop_switch::StopSwitch,
    tls::Tls,
};

pub struct Gateway {
    /// As it was at the start. An agent's current settings are in `agents`.
    pub config: Config,
    pub address: SocketAddr,
    pub tls: Option<Arc<Tls>>,
    /// Present with `database_url`.
    pub cluster: Option<Arc<Cluster>>,
    pub agents: BTreeMap<AgentName, Arc<Agent>>,
    pub credentials: Credentials,
    pub database: Database,
    pub audit: Audit,
    pub desk: Arc<Desk>,
    pub vault: Arc<Vault>,
    pub dialer: Arc<Dialer>,
    pub browsers: WarmPool,
    /// `browser.remote`, and what makes its requests.
    pub remote: Option<(url::Url, Arc<Fetcher>)>,
    pub sessions: Sessions,
    pub addresses: Addresses,
    pub sidecars: Sidecars,
    pub stop_switch: StopSwitch,
    pub is_draining: AtomicBool,
    pub metrics: Arc<Metrics>,
    /// Why the configuration on disk is not wholly in force.
    pub config_notice: Mutex<Option<String>>,
    /// Held for as long as the gateway runs: a second one would lapse its holds and sweep its profiles.
    _lock: File,
}

impl Gateway {
    pub async fn start(config: Config, address: SocketAddr) -> anyhow::Result<Arc<Self>> {
        let tls = config.tls.as_ref().map(Tls::load).transpose()?.map(Arc::new);
        let application = Application::of(&config, address)?;
        let database = open_database(&config).await?;
        let lock = File::create(config.data_dir.join("gateway.lock"))?;
        lock.try_lock().map_err(|_| {
            anyhow!("another gateway uses {}; stop it, or choose another `data_dir`", config.data_dir.display())
        })?;
        let credentials = Credentials::load(&config, &database)?;
        let options = launch_options(&config);
        Launcher::sweep(&options.scratch_prefix).context("cannot read the temporary folder")?;
        let launcher = Launcher::new(options)?;
        let mut agents = BTreeMap::new();
        for (name, settings) in &config.agents {
            let agent = Agent::new(name.clone(), settings.clone());
            agents.insert(
                name.clone(),
                Arc::new(agent.with_context(|| format!("cannot open {}", settings.workspace.display()))?),
            );
        }
        let vault = Arc::new(Vault::new(&database, key_source(&config)?));
        let granted: Vec<String> = vault.list().await?.into_iter().flat_map(|login| login.agents).collect();
        let dialer = Arc::new(dialer(&config)?);
        let fetcher = || {
            Fetcher::new(dialer.clone(), &config.browser.trusted_authorities)
                .map_err(|error| anyhow!("`browser.trusted_authorities`: {error}"))
        };
        let remote = config
            .browser
            .remote
            .clone()
            .map(|address| fetcher().map(|fetcher| (address, fetcher.into())))
            .transpose()?;
        let cluster = match application {
            Some(application) => Some(Arc::new(application.join(&database).await?)),
            None => None,
        };
        let (audit, nodes) = (Audit::start(database.clone()), cluster.clone().map(|it| it as Arc<dyn Nodes>));
        let gateway = Arc::new(Self {
            metrics: Metrics::watching(&audit),
            desk: Desk::open(&database, audit.clone(), nodes).await?,
            browsers: WarmPool::new(launcher, if remote.is_some() { 0 } else { config.browser.warm }),
            dialer,
            remote,
            sessions: Sessions::default(),
            addresses: Addresses::default(),
            sidecars: Sidecars::default(),
            stop_switch: StopSwitch::load(&database).await?,
            config_notice: Mutex::default(),
            is_draining: false.into(),
            tls,
            cluster,
            config,
            address,
            agents,
            credentials,
            vault,
            database,
            audit,
            _lock: lock,
        });
        gateway.entrust(&granted);
        Ok(gateway)
    }

    /// Notes that these agents may have seen what the owner's logins show.
    pub fn entrust(&self, names: &[String]) {
        let is_named = |agent: &&Arc<Agent>| names.iter().any(|name| name == agent.name.as_str());
        self.agents.values().filter(is_named).for_each(|agent| agent.entrust());
    }

    /// The address to give to people and agents.
    pub fn public_url(&self) -> String {
        let (address, scheme) = (dialable(self.address), if self.tls.is_some() { "https" } else { "http" });
        let configured = self.config.public_url.as_ref().map(|url| url.origin().ascii_serialization());
        configured.unwrap_or_else(|| format!("{scheme}://{address}"))
    }

    /// Ends every session, and leaves nothing behind.
    pub async fn stop(&self) {
        self.sidecars.stop_all();
        // Side by side: a session's last records may wait for the database, and no process should outlast that.
        tokio::join!(self.sessions.end_all("the gateway stopped"), self.browsers.drain(), self.desk.close());
        record_own(&self.audit, Outcome::Ended, self.cluster.as_ref().map(|it| json!({ "node": it.id })).into());
        if let Err(error) = self.audit.flush().await {
            tracing::error!("{error}");
        }
    }
}

/// Records something that is no agent's doing.
pub fn record_own(audit: &Audit, outcome: Outcome, detail: Value) {
    let detail = Redactor::default().all(detail);
    audit.record(Entry { agent: None, session: None, approval: None, kind: Kind::Gateway, outcome, detail });
}

pub async fn open_database(config: &Config) -> anyhow::Result<Database> {
    let unusable = || format!("cannot use the data folder {}", config.data_dir.display());
    create_private_folder(&config.data_dir).with_context(unusable)?;
    // These errors name their own causes, which a chain would repeat.
    match &config.database_url {
        Some(url) => Database::connect(url, &config.data_dir)
            .await
            .map_err(|error| anyhow!("cannot use {}, from `database_url`: {error}", Database::describe(url))),
        None => Database::open(&config.data_dir).await.map_err(|error| anyhow!("{}: {error}", unusable())),
    }
}

/// Where a client on this machine finds what listens at `address`.
pub fn dialable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (std::net::Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}
