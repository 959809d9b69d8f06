//! Puts changed agent settings in force without a restart.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use chaperone_audit::Outcome;
use chaperone_config::Config;
use chaperone_policy::{Capability, one_line, secrets::Redactor};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    agent::Agent,
    failure::Failure,
    gateway::{Gateway, record_own},
};

const INTERVAL: Duration = Duration::from_millis(500);

pub async fn watch(gateway: Arc<Gateway>) {
    let Some(file) = gateway.config.path.clone() else { return };
    let (mut seen, mut handled) = (None, None);
    loop {
        tokio::time::sleep(INTERVAL).await;
        tokio::task::block_in_place(|| {
            let now = Some(fingerprint(&file));
            // Half a file can be valid and allow more than the whole, so it must stand still before and while it is read.
            if now == seen && now != handled {
                let loaded = Config::load(Some(&file));
                if Some(fingerprint(&file)) == now {
                    let notice = match loaded {
                        Ok(config) => gateway.reconfigure(config),
                        Err(error) => Some(format!("the old policy stays in force: {error}")),
                    };
                    gateway.set_config_notice(notice);
                    handled = now;
                }
            }
            seen = now;
        });
    }
}

impl Gateway {
    /// Returns a notice if part of `config` cannot be put in force.
    fn reconfigure(&self, config: Config) -> Option<String> {
        let mut waiting = Vec::new();
        for (name, agent) in &self.agents {
            let settings = config.agents.get(name);
            self.reconfigure_agent(agent, settings);
            let at_start = self.config.agents.get(name).zip(settings);
            if at_start.is_some_and(|(old, new)| old.token_env != new.token_env || old.workspace != new.workspace) {
                waiting.push(format!("the token or workspace of `{name}`"));
            }
        }
        let added = config.agents.keys().filter(|name| !self.agents.contains_key(name));
        waiting.extend(added.map(|name| format!("the new agent `{name}`")));
        let all_but_agents = |config| format!("{:?}", Config { agents: BTreeMap::new(), ..config });
        if all_but_agents(self.config.clone()) != all_but_agents(config) {
            waiting.push("the settings outside `agents`".into());
        }
        (!waiting.is_empty()).then(|| format!("restart the gateway to apply {}", waiting.join(" and ")))
    }

    fn reconfigure_agent(&self, agent: &Agent, settings: Option<&chaperone_config::Agent>) {
        let old = agent.settings();
        if settings == Some(&*old).filter(|_| !agent.is_removed()) {
            return;
        }
        let action = if settings.is_some() { "reloaded" } else { "removed" };
        let action = format!("the agent `{}` was {action}", agent.name);
        tracing::info!("{action}");
        if let Some(settings) = settings {
            settings.policy.warnings().iter().for_each(|warning| tracing::warn!(agent = %agent.name, "{warning}"));
            agent.replace_settings(settings.clone());
        }
        agent.set_removed(settings.is_none());
        let loses_exec = |new: &chaperone_config::Agent| old.may_use("browser_exec") && !new.may_use("browser_exec");
        if settings.is_none_or(|new| !new.policy.grants(Capability::Cdp) || loses_exec(new)) {
            self.addresses.revoke(|session| session.agent.name == agent.name);
        }
        // The gate would start to trust pages that the agent has already scripted.
        let must_end =
            settings.is_none_or(|new| old.policy.lets_agent_forge_pages() && !new.policy.lets_agent_forge_pages());
        for session in self.sessions.live().iter().filter(|session| session.agent.name == agent.name) {
            if must_end {
                let message = "the session has ended: the owner has withdrawn permissions that it started with";
                session.end(Failure::refused("policy_changed", "agents", message));
            } else {
                session.policy_changed();
            }
        }
        record_own(&self.audit, Outcome::Done, json!({ "action": action }));
    }

    fn set_config_notice(&self, notice: Option<String>) {
        let notice = notice.map(|notice| one_line(&Redactor::default().text(&notice)));
        if let Some(reason) = &notice {
            tracing::error!("the configuration has changed, but {reason}");
            record_own(&self.audit, Outcome::Failed, json!({ "action": "reload", "reason": reason }));
        }
        *self.config_notice.lock() = notice;
    }
}

/// A digest of the main file and of those in the `agents` folder beside it.
fn fingerprint(file: &Path) -> [u8; 32] {
    let agents = file.with_file_name("agents").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = agents.map(|entry| entry.path()).chain([file.to_owned()]).collect();
    files.sort();
    let mut digest = Sha256::new();
    for file in files.iter().filter(|file| file.is_file()) {
        digest.update(file.as_os_str().as_encoded_bytes());
        digest.update(std::fs::read(file).unwrap_or_default());
    }
    digest.finalize().into()
}
