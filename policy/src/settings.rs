//! One agent's policy, as written in YAML.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{DomainList, Rule, Then, address::PrivateDestination, keywords, money::Limits, present};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// `false` lifts the domain lists and `network`, and nothing else.
    pub enabled: bool,
    /// `prompt`: the first visit to each allowed site in a session needs approval.
    pub network: Network,
    /// Hosts to visit and write to, with their subdomains. Absent: a session is bound to the first site that it opens.
    #[serde(deserialize_with = "present")]
    pub allow_domains: Option<DomainList>,
    /// Wins over every list, rule and approval.
    pub deny_domains: DomainList,
    /// Hosts that a page may only read from. `common-cdns` is a built-in list of library and font hosts.
    pub resource_domains: DomainList,
    /// Non-public destinations: an address, a host name or a CIDR range, with an optional port.
    pub allow_private: Vec<PrivateDestination>,
    /// What happens when a page leads its tab to a host that is not allowed.
    pub on_outside: OnOutside,
    pub capabilities: Vec<Capability>,
    /// The most that one approval may cost, by currency, such as `{USD: 200}`.
    #[serde(deserialize_with = "present")]
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub max_total: Option<Limits>,
    /// Of several that match a request, `deny` beats `hold` beats `allow`.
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum Network {
    Allow,
    Prompt,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum OnOutside {
    Close,
    Stay,
    Ask,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum Capability {
    Script,
    Storage,
    Routes,
    Cdp,
    FillSecrets,
}

keywords!(Network, OnOutside, Capability);
