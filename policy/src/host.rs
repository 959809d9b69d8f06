//! Host names and IP literals, parsed as a browser parses them.

use std::{fmt, net::IpAddr, str::FromStr};

use url::Url;

use crate::{Invalid, text_settings};

/// A host in its one canonical spelling: lower case, punycode, no trailing dot, IPv4 in dotted decimal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Host(url::Host);

impl Host {
    pub fn of(url: &Url) -> Option<Self> {
        url.host_str()?.parse().ok()
    }

    pub fn ip(&self) -> Option<IpAddr> {
        match self.0 {
            url::Host::Domain(_) => None,
            url::Host::Ipv4(ip) => Some(ip.into()),
            url::Host::Ipv6(ip) => Some(ip.into()),
        }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            url::Host::Domain(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is `parent` or one of its subdomains.
    pub fn is_within(&self, parent: &Host) -> bool {
        match (self.name(), parent.name()) {
            (Some(name), Some(parent)) => {
                name.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }
            _ => self == parent,
        }
    }

    /// The registrable domain, or the host itself where there is none.
    pub fn site(&self) -> Host {
        match self.name().and_then(psl::domain_str) {
            Some(site) => Host(url::Host::Domain(site.to_owned())),
            None => self.clone(),
        }
    }

    /// Whether this is a name below a public suffix, unlike `wiki` or `metadata.google.internal`.
    pub fn is_in_public_dns(&self) -> bool {
        self.name().and_then(|name| psl::domain(name.as_bytes())).is_some_and(|site| site.suffix().is_known())
    }

    /// Whether unrelated parties can register names below this one, as with `com` or `github.io`.
    pub fn is_public_suffix(&self) -> bool {
        self.name().is_some_and(|name| psl::suffix(name.as_bytes()).is_some_and(|s| s.is_known() && s == name))
    }
}

impl FromStr for Host {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || Invalid(format!("`{text}` is not a host name or an IP address"));
        if let Ok(ip) = text.parse() {
            return Ok(Host(url::Host::Ipv6(ip)));
        }
        match url::Host::parse(text).map_err(|_| invalid())? {
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let is_label = |label: &str| {
                    !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
                };
                name.split('.').all(is_label).then(|| Host(url::Host::Domain(name.to_owned()))).ok_or_else(invalid)
            }
            ip => Ok(Host(ip)),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl serde::Serialize for Host {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

text_settings!(Host);

/// Splits `host:port`, leaving a bare IPv6 address whole.
pub(crate) fn split_port(text: &str) -> Result<(&str, Option<u16>), Invalid> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            let port = port.parse().map_err(|_| Invalid(format!("`{port}` in `{text}` is not a port number")))?;
            Ok((host, Some(port)))
        }
        _ => Ok((text, None)),
    }
}

/// Drops the scheme from a setting that was pasted as a URL.
pub(crate) fn without_scheme(text: &str) -> &str {
    let is_web = |scheme: &str| ["http", "https", "ws", "wss"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    text.split_once("://").filter(|(scheme, _)| is_web(scheme)).map_or(text, |(_, rest)| rest)
}
