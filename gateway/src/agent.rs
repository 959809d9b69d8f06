//! A configured agent.

use std::sync::Arc;

use chaperone_config::{AgentName, TOOLS};

use crate::workspace::Workspace;

pub struct Agent {
    pub name: AgentName,
    pub workspace: Workspace,
    settings: Arc<chaperone_config::Agent>,
    /// Held while one of its named sessions starts, so that two first commands share one.
    pub starting: tokio::sync::Mutex<()>,
}

impl Agent {
    pub fn new(name: AgentName, settings: chaperone_config::Agent) -> std::io::Result<Self> {
        Ok(Self {
            name,
            workspace: Workspace::open(&settings.workspace)?,
            settings: settings.into(),
            starting: Default::default(),
        })
    }

    pub fn allowed_tools(&self) -> Vec<String> {
        TOOLS.into_iter().filter(|tool| self.settings.may_use(tool)).map(str::to_owned).collect()
    }

    pub fn settings(&self) -> Arc<chaperone_config::Agent> {
        self.settings.clone()
    }
}
