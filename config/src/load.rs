//! Puts the main file, the agents' files and the defaults together, and checks the whole.

use std::path::{Component, Path, PathBuf};

use chaperone_policy::DomainList;
use secrecy::SecretString;

use crate::{Agent, AgentName, Config, ConfigError, mcp::ServerName, yaml};

impl Config {
    /// Reads `file` and the `agents` folder beside it. Relative paths start at the file's folder.
    pub fn load(file: Option<&Path>) -> Result<Self, ConfigError> {
        let invalid = |message: String| ConfigError::new(file, message);
        let (mut config, base) = match file {
            Some(file) => {
                let mut config: Config = yaml::read(file)?;
                let path = std::path::absolute(file).map_err(|error| invalid(error.to_string()))?;
                let base = path.parent().map(Path::to_owned).unwrap_or_default();
                config.path = Some(path);
                config.read_agent_files(&base.join("agents"))?;
                (config, base)
            }
            None => {
                let base = dirs::data_dir().ok_or_else(|| invalid("there is no home folder; pass --config".into()))?;
                (Config { data_dir: "chaperone".into(), ..Config::default() }, base)
            }
        };
        if config.agents.is_empty() {
            let mut agent = Agent::default();
            agent.policy.resource_domains = DomainList::common_cdns();
            config.agents.insert(AgentName::default(), agent);
        }
        config.anchor_paths(&base);
        config.check().and_then(|()| config.check_chat()).and_then(|()| config.check_servers()).map_err(invalid)?;
        Ok(config)
    }

    fn read_agent_files(&mut self, folder: &Path) -> Result<(), ConfigError> {
        let unreadable = |error| ConfigError::new(Some(folder), format!("cannot be read: {error}"));
        if !folder.is_dir() {
            return Ok(());
        }
        for entry in folder.read_dir().map_err(unreadable)? {
            let file = entry.map_err(unreadable)?.path();
            let is_yaml =
                file.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            if !is_yaml || stem.starts_with('.') {
                continue;
            }
            let name: AgentName = stem.parse().map_err(|error| ConfigError::new(Some(&file), error))?;
            if self.agents.insert(name, yaml::read(&file)?).is_some() {
                return Err(ConfigError::new(Some(&file), format!("the agent `{stem}` is defined twice; keep one")));
            }
        }
        Ok(())
    }

    fn anchor_paths(&mut self, base: &Path) {
        self.data_dir = real_path(&base.join(&self.data_dir));
        let certificates = self.tls.iter_mut().flat_map(|tls| [&mut tls.certificate, &mut tls.key]);
        for file in self.browser.trusted_authorities.iter_mut().chain(certificates) {
            *file = base.join(&*file);
        }
        // A bare name is looked up on PATH.
        let programs =
            self.mcp.servers.values_mut().map(|server| &mut server.command).chain(&mut self.browser.executable);
        for program in programs.filter(|path| path.components().count() > 1) {
            *program = base.join(&*program);
        }
        for (name, agent) in &mut self.agents {
            agent.workspace = if agent.workspace.as_os_str().is_empty() {
                self.data_dir.join("workspaces").join(name.as_str())
            } else {
                real_path(&base.join(&agent.workspace))
            };
        }
    }

    fn check(&self) -> Result<(), String> {
        let durations =
            [("browser.session_lifetime", self.browser.session_lifetime), ("approval_timeout", self.approval_timeout)];
        if let Some((key, _)) =
            durations.iter().find(|(_, duration)| duration.is_zero() || duration.as_secs() > 30 * 86_400)
        {
            return Err(format!("`{key}` must be more than zero and at most 30 days"));
        }
        if !(1..=10_000).contains(&self.browser.max_sessions) || self.browser.warm > 64 {
            return Err("`browser.max_sessions` must be from 1 to 10000, and `browser.warm` at most 64".into());
        }
        if self.browser.remote.as_ref().is_some_and(|url| !["ws", "wss", "http", "https"].contains(&url.scheme())) {
            return Err("`browser.remote` must be a DevTools URL that starts with ws, wss, http or https".into());
        }
        let config_folder = self.path.as_deref().and_then(Path::parent).map(real_path);
        for (name, Agent { workspace, .. }) in &self.agents {
            let in_data =
                workspace.starts_with(&self.data_dir) && !workspace.starts_with(self.data_dir.join("workspaces"));
            let holds_config =
                config_folder.as_ref().is_some_and(|folder| folder.join("agents").starts_with(workspace));
            if in_data || holds_config || self.data_dir.starts_with(workspace) {
                return Err(format!(
                    "the workspace of `{name}` would expose the configuration or the data folder; give it a folder of its own"
                ));
            }
        }
        Ok(())
    }

    fn check_servers(&self) -> Result<(), String> {
        let (built_in, servers) = (ServerName::built_in(), &self.mcp.servers);
        if servers.contains_key(&built_in) {
            return Err(format!("`{built_in}` names the built-in tools; give `mcp.servers.{built_in}` another name"));
        }
        for (name, agent) in &self.agents {
            if let Some(unknown) = agent.servers().find(|server| **server != built_in && !servers.contains_key(server))
            {
                let known: String =
                    servers.keys().chain([&built_in]).map(|known| format!(", or use `{known}`")).collect();
                return Err(format!(
                    "`{name}` lists the unknown server `{unknown}`; define it under `mcp.servers`{known}"
                ));
            }
        }
        Ok(())
    }

    fn check_chat(&self) -> Result<(), String> {
        if let Some((name, _)) = self.chat.iter().find(|(_, channel)| channel.deciders().is_empty()) {
            return Err(format!("the channel `{name}` has no `deciders`; list the ids of the users who may decide"));
        }
        for (name, agent) in &self.agents {
            if let Some(unknown) = agent.chat.iter().find(|channel| !self.chat.contains_key(*channel)) {
                let known: String = self.chat.keys().map(|known| format!(", or use `{known}`")).collect();
                return Err(format!("`{name}` lists the unknown channel `{unknown}`; define it under `chat`{known}"));
            }
        }
        Ok(())
    }
}

/// Reads a token from the variable that the setting `key` names.
pub fn token_from_env(key: &str, variable: &str) -> Result<SecretString, ConfigError> {
    match std::env::var(variable) {
        Ok(token) if !token.trim().is_empty() => Ok(token.trim().into()),
        _ => Err(ConfigError::new(None, format!("`{key}` names the variable {variable}, which is not set; export it"))),
    }
}

/// Resolves links and `..` in a path whose last parts may not exist yet.
fn real_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}
