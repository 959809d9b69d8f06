//! One agent's policy, as written in YAML.

use serde::Deserialize;

use crate::{DomainList, Rule, Then, address::PrivateDestination, keywords, money::Limits};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// `false` lifts the domain lists and `network`, and nothing else.
    pub enabled: bool,
    pub network: Network,
    /// Absent: a session is bound to the site of the first URL it opens.
    #[serde(deserialize_with = "present")]
    pub allow_domains: Option<DomainList>,
    pub deny_domains: DomainList,
    pub resource_domains: DomainList,
    pub allow_private: Vec<PrivateDestination>,
    pub on_outside: OnOutside,
    pub capabilities: Vec<Capability>,
    #[serde(deserialize_with = "present")]
    pub max_total: Option<Limits>,
    pub rules: Vec<Rule>,
}

impl Policy {
    pub fn grants(&self, wanted: Capability) -> bool {
        self.capabilities.contains(&wanted)
            || (wanted != Capability::FillSecrets && self.capabilities.contains(&Capability::Cdp))
    }

    /// Whether the agent can make a page say or do anything, so that what a page shows proves nothing.
    pub fn lets_agent_forge_pages(&self) -> bool {
        self.grants(Capability::Script) || self.grants(Capability::Routes)
    }

    /// A capability with which the agent could read what redaction hides.
    pub fn revealing_capability(&self) -> Option<Capability> {
        self.capabilities.iter().copied().find(|capability| *capability != Capability::FillSecrets)
    }

    /// Whether the owner has a say in every site that the agent can reach.
    pub(crate) fn names_its_sites(&self) -> bool {
        self.enabled && self.allow_domains.as_ref().is_some_and(|list| !list.covers_everything())
    }

    /// Settings that are valid but can have no effect.
    pub fn warnings(&self) -> Vec<String> {
        let Some(allowed) = self.allow_domains.as_ref().filter(|_| self.enabled) else { return Vec::new() };
        self.rules
            .iter()
            .filter(|rule| rule.then == Then::Allow)
            .filter_map(|rule| Some((rule, rule.host().filter(|host| allowed.covering(host).is_none())?)))
            .map(|(rule, host)| format!("the rule `{rule}` names {host}, which allow_domains does not cover"))
            .collect()
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            enabled: true,
            network: Network::Allow,
            allow_domains: None,
            deny_domains: DomainList::default(),
            resource_domains: DomainList::default(),
            allow_private: Vec::new(),
            on_outside: OnOutside::Close,
            capabilities: Vec::new(),
            max_total: None,
            rules: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Network {
    Allow,
    Prompt,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OnOutside {
    Close,
    Stay,
    Ask,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Capability {
    Script,
    Storage,
    Routes,
    Cdp,
    FillSecrets,
}

keywords!(Network, OnOutside, Capability);

/// A key that is written but left empty must not read as an absent one, which would allow more.
fn present<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(de: D) -> Result<Option<T>, D::Error> {
    T::deserialize(de).map(Some)
}
