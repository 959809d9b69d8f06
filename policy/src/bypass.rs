//! What is reached directly, and not through the company's proxy.

use std::{net::IpAddr, str::FromStr};

use ipnet::IpNet;

use crate::{Host, Invalid, host::without_scheme, text_settings};

/// One entry of `egress.proxy.bypass`.
#[derive(Debug, Clone, PartialEq)]
pub enum Bypass {
    /// With its subdomains.
    Domain(Host),
    Net(IpNet),
}

impl Bypass {
    /// `ip` is what `host` resolved to, if anything.
    pub fn covers(&self, host: &Host, ip: Option<IpAddr>) -> bool {
        match self {
            Self::Domain(domain) => host.is_within(domain),
            Self::Net(net) => ip.is_some_and(|ip| net.contains(&ip)),
        }
    }
}

impl FromStr for Bypass {
    type Err = Invalid;

    /// Entries come from `NO_PROXY`, where `.corp.example` and `*.corp.example` are usual.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bare = without_scheme(text.trim()).trim_end_matches('/');
        match (bare.parse(), bare.trim_start_matches("*.").trim_start_matches('.').parse::<Host>()) {
            (Ok(net), _) => Ok(Self::Net(net)),
            (_, Ok(host)) => Ok(host.ip().map_or(Self::Domain(host), |ip| Self::Net(ip.into()))),
            _ => Err(Invalid(format!(
                "`{text}` is not one domain, address or CIDR range; write a list like `[corp.example, 10.0.0.0/8]`"
            ))),
        }
    }
}

text_settings!(Bypass);
