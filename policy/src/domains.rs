//! The domain lists of a policy.

use std::{fmt, str::FromStr, sync::LazyLock};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    host::{Host, split_port, without_scheme},
    text::Invalid,
    text_settings,
};

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct DomainList(Vec<Entry>);

impl DomainList {
    pub fn common_cdns() -> Self {
        Self(vec![Entry::CommonCdns])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn covers_everything(&self) -> bool {
        self.0.contains(&Entry::Any)
    }

    /// Whether an entry other than `"*"` covers `host`.
    pub fn names(&self, host: &Host) -> bool {
        self.0.iter().any(|entry| *entry != Entry::Any && entry.covers(host))
    }

    /// The first entry that covers `host`, as it would be written.
    pub fn covering(&self, host: &Host) -> Option<String> {
        self.0.iter().find(|entry| entry.covers(host)).map(Entry::to_string)
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Entry {
    Any,
    CommonCdns,
    Domain(Host),
}

static COMMON_CDNS: LazyLock<Vec<Host>> = LazyLock::new(|| {
    let names = "ajax.aspnetcdn.com ajax.googleapis.com cdn.jsdelivr.net cdn.tailwindcss.com cdnjs.cloudflare.com \
                 code.jquery.com esm.sh fonts.bunny.net fonts.googleapis.com fonts.gstatic.com \
                 maxcdn.bootstrapcdn.com p.typekit.net stackpath.bootstrapcdn.com unpkg.com use.fontawesome.com \
                 use.typekit.net";
    names.split(' ').filter_map(|name| name.parse().ok()).collect()
});

impl Entry {
    fn covers(&self, host: &Host) -> bool {
        match self {
            Entry::Any => true,
            Entry::CommonCdns => COMMON_CDNS.contains(host),
            Entry::Domain(domain) => host.is_within(domain),
        }
    }
}

impl FromStr for Entry {
    type Err = Invalid;

    /// Spellings that mean the same are understood. Those that an entry would widen are refused.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bare = without_scheme(text.trim());
        if bare == "*" {
            return Ok(Entry::Any);
        }
        if bare.eq_ignore_ascii_case("common-cdns") {
            return Ok(Entry::CommonCdns);
        }
        let (authority, path) = bare.split_once('/').unwrap_or((bare, ""));
        let (name, port) = split_port(authority)?;
        let apex = name.trim_start_matches("*.").trim_start_matches('.');
        let host: Host = apex.parse()?;
        let widened = if host.is_public_suffix() {
            return Err(Invalid(format!(
                "`{text}` is a public suffix, shared by unrelated sites; name a site, such as `example.{host}`"
            )));
        } else if apex != name {
            "an entry covers itself and its subdomains"
        } else if port.is_some() {
            "an entry covers every port"
        } else if !path.is_empty() {
            "an entry covers every path (`rules` match paths)"
        } else {
            return Ok(Entry::Domain(host));
        };
        Err(Invalid(format!("`{text}`: {widened}; write `{host}`")))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Entry::Any => f.write_str("\"*\""),
            Entry::CommonCdns => f.write_str("common-cdns"),
            Entry::Domain(host) => host.fmt(f),
        }
    }
}

text_settings!(Entry);
