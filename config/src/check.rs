//! What can be wrong with settings that are each well formed.

use std::path::Path;

use crate::{Agent, Config, load::real_path, mcp::ServerName};

pub(crate) struct Fault {
    /// The keys that lead to the setting at fault.
    pub keys: Vec<String>,
    pub message: String,
}

type Checked = Result<(), Fault>;

/// `place` has dots between its keys.
fn fault(place: &str, message: impl Into<String>) -> Checked {
    Err(Fault { keys: place.split('.').map(str::to_owned).collect(), message: message.into() })
}

impl Config {
    pub(crate) fn check(&self) -> Checked {
        self.check_bounds()?;
        self.check_workspaces()?;
        self.check_chat()?;
        self.check_servers()
    }

    fn check_bounds(&self) -> Checked {
        let browser = &self.browser;
        for (key, duration) in
            [("browser.session_lifetime", browser.session_lifetime), ("approval_timeout", self.approval_timeout)]
        {
            if duration.is_zero() || duration.as_secs() > 30 * 86_400 {
                return fault(key, format!("`{key}` must be more than zero and at most 30 days"));
            }
        }
        for (key, count, range) in
            [("browser.max_sessions", browser.max_sessions, 1..=10_000), ("browser.warm", browser.warm, 0..=64)]
        {
            if !range.contains(&count) {
                return fault(key, format!("`{key}` must be from {} to {}", range.start(), range.end()));
            }
        }
        if browser.remote.as_ref().is_some_and(|url| !["ws", "wss", "http", "https"].contains(&url.scheme())) {
            let message = "`browser.remote` must be a DevTools URL that starts with ws, wss, http or https";
            return fault("browser.remote", message);
        }
        Ok(())
    }

    fn check_workspaces(&self) -> Checked {
        let config_folder = self.path.as_deref().and_then(Path::parent).map(real_path);
        for (name, Agent { workspace, .. }) in &self.agents {
            let in_data =
                workspace.starts_with(&self.data_dir) && !workspace.starts_with(self.data_dir.join("workspaces"));
            let holds_config =
                config_folder.as_ref().is_some_and(|folder| folder.join("agents").starts_with(workspace));
            if in_data || holds_config || self.data_dir.starts_with(workspace) {
                let message = format!(
                    "the workspace of `{name}` would expose the configuration or the data folder; give it a folder of its own"
                );
                return fault(&format!("agents.{name}.workspace"), message);
            }
        }
        Ok(())
    }

    fn check_servers(&self) -> Checked {
        let (built_in, servers) = (ServerName::built_in(), &self.mcp.servers);
        if servers.contains_key(&built_in) {
            let key = format!("mcp.servers.{built_in}");
            return fault(&key, format!("`{built_in}` names the built-in tools; give `{key}` another name"));
        }
        for (name, agent) in &self.agents {
            if let Some(unknown) = agent.servers().find(|server| **server != built_in && !servers.contains_key(server))
            {
                let known: String =
                    servers.keys().chain([&built_in]).map(|known| format!(", or use `{known}`")).collect();
                let key = if agent.lists_whole(unknown) { "mcp_servers" } else { "mcp_tools" };
                let message =
                    format!("`{name}` lists the unknown server `{unknown}`; define it under `mcp.servers`{known}");
                return fault(&format!("agents.{name}.{key}"), message);
            }
        }
        Ok(())
    }

    fn check_chat(&self) -> Checked {
        if let Some((name, _)) = self.chat.iter().find(|(_, channel)| channel.deciders().is_empty()) {
            let message = format!("the channel `{name}` has no `deciders`; list the ids of the users who may decide");
            return fault(&format!("chat.{name}"), message);
        }
        for (name, agent) in &self.agents {
            if let Some(unknown) = agent.chat.iter().find(|channel| !self.chat.contains_key(*channel)) {
                let known: String = self.chat.keys().map(|known| format!(", or use `{known}`")).collect();
                let message = format!("`{name}` lists the unknown channel `{unknown}`; define it under `chat`{known}");
                return fault(&format!("agents.{name}.chat"), message);
            }
        }
        Ok(())
    }
}
