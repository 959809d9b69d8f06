//! Puts the main file, the agents' files and the defaults together, and checks the whole.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use chaperone_policy::DomainList;

use crate::{Agent, AgentName, Config, ConfigError, check::Fault, yaml::Document};

impl Config {
    /// Reads `file` and the `agents` folder beside it. Relative paths start at the file's folder.
    pub fn load(file: Option<&Path>) -> Result<Self, ConfigError> {
        let Some(file) = file else {
            let base =
                dirs::data_dir().ok_or_else(|| ConfigError::new(None, "there is no home folder; pass --config"))?;
            return Ok(Self { data_dir: "chaperone".into(), ..Self::default() }.completed(&base));
        };
        let main = Document::read(file)?;
        let path = std::path::absolute(file).map_err(|error| main.error(&[], error))?;
        let base = path.parent().map(Path::to_owned).unwrap_or_default();
        let mut config = Self { path: Some(path), ..main.parse()? };
        let own_files = config.read_agent_files(&base.join("agents"))?;
        // The default agent may open any site, which a file that was cut short or commented out must not bring about.
        if config.agents.is_empty() && main.is_empty() {
            return Err(main.error(&[], "is empty; remove it and run `chaperone init`, or do without --config"));
        }
        if config.agents.is_empty() && main.has("agents") {
            let message = "`agents` names no agent; add one, or remove the key to have the default agent";
            return Err(main.error(&["agents".into()], message));
        }
        let config = config.completed(&base);
        let Err(Fault { keys, message }) = config.check() else { return Ok(config) };
        if let [agents, name, keys @ ..] = &keys[..]
            && let Some(own_file) = own_files.get(name).filter(|_| agents == "agents")
        {
            return Err(own_file.error(keys, message));
        }
        Err(main.error(&keys, message))
    }

    /// Returns the files, by their agents' names.
    fn read_agent_files(&mut self, folder: &Path) -> Result<BTreeMap<String, Document>, ConfigError> {
        let unreadable = |error| ConfigError::new(Some(folder), format!("cannot be read: {error}"));
        let mut documents = BTreeMap::new();
        if !folder.is_dir() {
            return Ok(documents);
        }
        for entry in folder.read_dir().map_err(unreadable)? {
            let file = entry.map_err(unreadable)?.path();
            let is_yaml =
                file.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            if !is_yaml || stem.starts_with('.') {
                continue;
            }
            let document = Document::read(&file)?;
            if document.is_empty() {
                return Err(document.error(&[], "is empty; write the agent's policy, or `{}` for the default one"));
            }
            let name: AgentName = stem.parse().map_err(|error| document.error(&[], error))?;
            if self.agents.insert(name, document.parse()?).is_some() {
                return Err(document.error(&[], format!("the agent `{stem}` is defined twice; keep one")));
            }
            documents.insert(stem.into_owned(), document);
        }
        Ok(documents)
    }

    fn completed(mut self, base: &Path) -> Self {
        if self.agents.is_empty() {
            let mut agent = Agent::default();
            agent.policy.resource_domains = DomainList::common_cdns();
            self.agents.insert(AgentName::default(), agent);
        }
        self.anchor_paths(base);
        self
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
}

/// Resolves links and `..` in a path whose last parts may not exist yet.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real.canonicalize().unwrap_or(real)
    })
}
