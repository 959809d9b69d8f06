//! Whether a session may reach a host at all.

use std::{collections::BTreeSet, fmt};

use crate::{Host, Network, Policy};

/// What a host is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A page, a frame, a write or a socket.
    Visit,
    /// A script, style, font, image or other read.
    Resource,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admission {
    Allowed {
        rule: String,
    },
    /// The owner must approve this site first.
    FirstVisit {
        site: Host,
    },
    Blocked(Blocked),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Blocked {
    Denied { host: Host, entry: String },
    NetworkDenied { host: Host },
    Unlisted { host: Host, purpose: Purpose },
}

/// What one session has added to its policy.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    first_site: Option<Host>,
    granted: BTreeSet<Host>,
    approved_sites: BTreeSet<Host>,
    /// The agent has seen something behind the owner's sign-in, which it must not carry to a site of its own choosing.
    pub is_entrusted: bool,
    /// The sites that it was entrusted with in this session.
    pub entrusted_sites: BTreeSet<Host>,
}

impl Scope {
    /// Notes a URL that the agent opened. The first one binds a session whose policy has no `allow_domains`.
    pub fn opened(&mut self, host: &Host) {
        self.first_site.get_or_insert_with(|| host.site());
    }

    /// The first URL led nowhere, so the next one binds the session instead.
    pub fn unbind(&mut self) {
        self.first_site = None;
    }

    /// The owner allowed this very host for the session.
    pub fn grant(&mut self, host: Host) {
        self.approved_sites.insert(host.site());
        self.granted.insert(host);
    }

    /// The owner approved the first visit to a site.
    pub fn approve_site(&mut self, site: Host) {
        self.approved_sites.insert(site);
    }
}

impl Policy {
    pub fn admit(&self, scope: &Scope, host: &Host, purpose: Purpose) -> Admission {
        let is_new_site = !scope.approved_sites.contains(&host.site());
        let needs_say = scope.is_entrusted && !self.names_its_sites() && !scope.entrusted_sites.contains(&host.site());
        match (self.enabled, is_new_site && needs_say) {
            (false, false) => return Admission::Allowed { rule: "enabled: false".into() },
            (false, true) => return Admission::FirstVisit { site: host.site() },
            (true, _) => {}
        }
        if let Some(entry) = self.deny_domains.covering(host) {
            return Admission::Blocked(Blocked::Denied { host: host.clone(), entry });
        }
        if self.network == Network::Deny {
            return Admission::Blocked(Blocked::NetworkDenied { host: host.clone() });
        }
        let visit = self.visit_rule(scope, host);
        let resource = self.resource_domains.covering(host).filter(|_| purpose == Purpose::Resource);
        let unapproved = is_new_site && (self.network == Network::Prompt || needs_say);
        match (visit, resource) {
            (Some(rule), _) if !unapproved => Admission::Allowed { rule },
            (_, Some(entry)) => Admission::Allowed { rule: format!("resource_domains: {entry}") },
            (Some(_), None) => Admission::FirstVisit { site: host.site() },
            (None, None) => Admission::Blocked(Blocked::Unlisted { host: host.clone(), purpose }),
        }
    }

    fn visit_rule(&self, scope: &Scope, host: &Host) -> Option<String> {
        let listed = match &self.allow_domains {
            Some(list) => list.covering(host).map(|entry| format!("allow_domains: {entry}")),
            None => scope.first_site.as_ref().filter(|site| **site == host.site()).map(|s| format!("first site: {s}")),
        };
        listed.or_else(|| scope.granted.contains(host).then(|| "granted by the owner".into()))
    }
}

impl Blocked {
    pub fn host(&self) -> &Host {
        let (Self::Denied { host, .. } | Self::NetworkDenied { host } | Self::Unlisted { host, .. }) = self;
        host
    }

    pub fn rule(&self) -> String {
        match self {
            Self::Denied { entry, .. } => format!("deny_domains: {entry}"),
            Self::NetworkDenied { .. } => "network: deny".into(),
            Self::Unlisted { purpose: Purpose::Visit, .. } => "allow_domains".into(),
            Self::Unlisted { purpose: Purpose::Resource, .. } => "resource_domains".into(),
        }
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (host, rule) = (self.host(), self.rule());
        match self {
            Self::Unlisted { .. } if host.ip().is_some_and(|ip| ip.is_ipv6()) => {
                write!(f, "{host} is not an allowed host; the owner can allow it with `{rule}: [\"{host}\"]`")
            }
            Self::Unlisted { .. } => {
                write!(f, "{host} is not an allowed host; the owner can allow it with `{rule}: [{host}]`")
            }
            _ => write!(f, "{host} is refused by `{rule}`"),
        }
    }
}
