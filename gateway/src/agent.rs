//! A configured agent.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use chaperone_config::{AgentName, TOOLS};
use parking_lot::{Mutex, RwLock};

use crate::{cluster::Claim, workspace::Workspace};

pub struct Agent {
    pub name: AgentName,
    pub workspace: Workspace,
    settings: RwLock<Arc<chaperone_config::Agent>>,
    is_removed: AtomicBool,
    is_entrusted: AtomicBool,
    home: Mutex<Claim>,
    /// Held while one of its named sessions starts, so that two first commands share one.
    pub starting: tokio::sync::Mutex<()>,
}

impl Agent {
    pub fn new(name: AgentName, settings: chaperone_config::Agent) -> std::io::Result<Self> {
        Ok(Self {
            name,
            workspace: Workspace::open(&settings.workspace)?,
            settings: RwLock::new(settings.into()),
            is_removed: AtomicBool::new(false),
            is_entrusted: AtomicBool::new(false),
            home: Mutex::default(),
            starting: Default::default(),
        })
    }

    pub fn allowed_tools(&self) -> Vec<String> {
        TOOLS.into_iter().filter(|tool| self.settings().may_use(tool)).map(str::to_owned).collect()
    }

    pub fn settings(&self) -> Arc<chaperone_config::Agent> {
        self.settings.read().clone()
    }

    pub fn replace_settings(&self, settings: chaperone_config::Agent) {
        *self.settings.write() = settings.into();
    }

    /// Whether it has been taken out of the configuration since the gateway started.
    pub fn is_removed(&self) -> bool {
        self.is_removed.load(Ordering::SeqCst)
    }

    /// Whether it has a login, or has had a handoff since the gateway started.
    pub fn is_entrusted(&self) -> bool {
        self.is_entrusted.load(Ordering::SeqCst)
    }

    pub fn entrust(&self) {
        self.is_entrusted.store(true, Ordering::SeqCst);
    }

    /// Keeps the name of its default session on this node until that stops, since its sidecars have their state here.
    pub fn settle_here(&self, name: Claim) {
        *self.home.lock() = name;
    }

    pub fn set_removed(&self, is_removed: bool) {
        self.is_removed.store(is_removed, Ordering::SeqCst);
    }
}
