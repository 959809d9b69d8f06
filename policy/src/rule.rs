//! The owner's own rules: `{match: "POST example.com/drafts/*", then: allow}`.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatchPattern;

use crate::{
    Host, Request,
    host::{split_port, without_scheme},
    request::decode,
    text::Invalid,
    text_settings,
};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// An optional method, then a host and path, such as `POST example.com/drafts/*`.
    #[serde(rename = "match")]
    pattern: Pattern,
    pub then: Then,
}

/// Ordered by precedence: of several matching rules, the greatest decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray, JsonSchema)]
#[strum(serialize_all = "snake_case")]
#[schemars(rename_all = "snake_case")]
pub enum Then {
    Allow,
    Hold,
    Deny,
}

impl Rule {
    pub fn host(&self) -> Option<&Host> {
        self.pattern.host.as_ref()
    }

    /// Servers differ in how they fold paths, so an `allow` matches narrowly and the others broadly.
    pub(crate) fn matches(&self, request: &Request) -> bool {
        let Pattern { method, host, port, path, .. } = &self.pattern;
        let mut target = decode(request.url.path());
        if let Some(query) = request.url.query().filter(|_| path.contains('?')) {
            target = format!("{target}?{}", decode(query));
        }
        let method_matches = |asked: &str| method.as_ref().is_none_or(|method| method == asked);
        let rest_matches = if self.then == Then::Allow {
            method_matches(request.intended_method()) && !target.contains("/..") && Glob::new(path).matches(&target)
        } else {
            let glob = Glob::new_case_insensitive(path);
            let folded: String =
                target.split('/').filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect();
            (method_matches(&request.method) || method_matches(request.intended_method()))
                && (glob.matches(&target) || glob.matches(&folded) || glob.matches(&format!("{folded}/")))
        };
        rest_matches
            && host.as_ref().is_none_or(|host| request.host.is_within(host))
            && port.is_none_or(|port| request.url.port_or_known_default() == Some(port))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{{match: {:?}, then: {}}}", self.pattern.text, self.then)
    }
}

/// `*` is the only wildcard: `?` starts a query.
type Glob = WildMatchPattern<'*', '\0'>;

#[derive(Debug, Clone, PartialEq)]
struct Pattern {
    text: String,
    method: Option<String>,
    host: Option<Host>,
    port: Option<u16>,
    path: String,
}

const METHODS: [&str; 8] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "WS"];

impl FromStr for Pattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| Invalid(format!("`{text}`: {why}; write it like `POST example.com/drafts/*`"));
        let (method, place) = match *text.split_whitespace().collect::<Vec<_>>() {
            [place] | ["*", place] => (None, place),
            [method, place] => (Some(method.to_ascii_uppercase()), place),
            _ => return Err(invalid("a match is an optional method, then a host and path")),
        };
        if method.as_deref().is_some_and(|method| !METHODS.contains(&method)) {
            return Err(invalid(&format!("the method must be `*` or one of {}", METHODS.join(", "))));
        }
        let place = without_scheme(place);
        let (authority, path) = place.split_once('/').unwrap_or((place, "*"));
        let (name, port) = split_port(authority)?;
        let host = match name {
            "" => return Err(invalid("the host is missing (`*` is any host)")),
            "*" => None,
            _ if METHODS.contains(&name) => return Err(invalid("the host is missing (`*` is any host)")),
            _ if name.starts_with("*.") => return Err(invalid("a host already covers its subdomains, so drop `*.`")),
            _ => Some(name.parse::<Host>().map_err(|error| invalid(&error.0))?),
        };
        if host.as_ref().is_some_and(Host::is_public_suffix) {
            return Err(invalid("the host is a public suffix"));
        }
        Ok(Self { text: text.to_owned(), method, host, port, path: format!("/{}", decode(path)) })
    }
}

text_settings!(Pattern);
crate::keywords!(Then);
