//! The smallest policy that would have let a session run.

use std::{collections::BTreeMap, fmt, net::SocketAddr};

use chaperone_audit::{Event, Kind, Outcome};
use chaperone_config::Agent;
use chaperone_policy::{Capability, Host, address::classify, gate::Reason};
use url::Url;

use crate::command::Command;

/// Each entry says whether the sessions were only ever refused it. Prints as YAML.
#[derive(Default)]
pub struct Suggestion {
    visited: BTreeMap<Host, bool>,
    loaded: BTreeMap<Host, bool>,
    private: BTreeMap<String, bool>,
    capabilities: BTreeMap<String, bool>,
    writes: BTreeMap<String, bool>,
}

impl Suggestion {
    pub fn learn(&mut self, event: &Event) {
        let was_refused = event.ended(Outcome::Refused);
        if event.is(Kind::Connection) {
            self.learn_connection(event, was_refused);
        } else if event.is(Kind::Request) {
            self.learn_request(event, was_refused);
        } else if let Some(capability) = event.text("cmd").and_then(capability_for) {
            note(&mut self.capabilities, capability.to_string(), was_refused);
        }
    }

    fn learn_connection(&mut self, event: &Event, was_refused: bool) -> Option<()> {
        let host: Host = event.text("host")?.parse().ok()?;
        let place = event.detail.get("port").map(|port| format!("{host}:{port}")).unwrap_or_default();
        match (was_refused, event.text("rule")?) {
            (true, "allow_domains") => note(&mut self.visited, host, true),
            (true, "resource_domains") => note(&mut self.loaded, host, true),
            // The guard names the entry only where one could help, which is never for a metadata address.
            (true, "allow_private") if event.text("reason")?.contains(&format!("[\"{place}\"]")) => {
                note(&mut self.private, place, true);
                note(&mut self.loaded, host, true);
            }
            // What the owner has denied stays denied, and Chromium's own traffic is not needed.
            (true, _) => {}
            (false, _) => {
                let address = event.text("address").and_then(|address| address.parse::<SocketAddr>().ok());
                if address.is_some_and(|address| classify(address.ip()).is_some()) {
                    note(&mut self.private, place, false);
                }
                note(&mut self.loaded, host, false);
            }
        }
        Some(())
    }

    fn learn_request(&mut self, event: &Event, was_refused: bool) -> Option<()> {
        let (url, rule) = (Url::parse(event.text("url")?).ok()?, event.text("rule")?);
        let host = Host::of(&url)?;
        let needs_rule = if was_refused {
            rule == Reason::Uncaused.to_string()
        } else {
            rule.ends_with("then: allow}") || rule == Reason::Granted.to_string()
        };
        // The page chose the path, and must not get a wildcard into the policy.
        let is_plain = url.path().chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c));
        let method = event.text("method").filter(|it| ["GET", "POST", "PUT", "PATCH", "DELETE", "WS"].contains(it));
        if let Some(method) = method.filter(|_| needs_rule && is_plain) {
            note(&mut self.writes, format!("{method} {host}{}", url.path()), was_refused);
        }
        if !was_refused || needs_rule {
            note(&mut self.visited, host, false);
        }
        Some(())
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted =
            |entries: &BTreeMap<String, bool>| entries.iter().map(|(it, was)| (format!("{it:?}"), *was)).collect();
        let rules = self.writes.iter().map(|(write, was)| (format!("{{match: {write:?}, then: allow}}"), *was));
        let lists: [(&str, Vec<(String, bool)>); 5] = [
            ("allow_domains", fewest(&self.visited, &BTreeMap::new())),
            ("resource_domains", fewest(&self.loaded, &self.visited)),
            ("allow_private", quoted(&self.private)),
            ("capabilities", quoted(&self.capabilities)),
            ("rules", rules.collect()),
        ];
        writeln!(f, "# Read it before you use it: the agent and its pages chose what was tried.\npolicy:")?;
        for (key, entries) in lists {
            match entries.is_empty() {
                // Left out, it would allow whichever site is opened first.
                true if key == "allow_domains" => writeln!(f, "  {key}: []")?,
                true => {}
                false => writeln!(f, "  {key}:")?,
            }
            for (entry, was_refused) in entries {
                writeln!(f, "    - {entry}{}", if was_refused { "  # was refused" } else { "" })?;
            }
        }
        Ok(())
    }
}

fn note<T: Ord>(entries: &mut BTreeMap<T, bool>, entry: T, was_refused: bool) {
    *entries.entry(entry).or_insert(true) &= was_refused;
}

/// The entries for `hosts`, less those that another covers. A refused one covers none, as the owner may strike it out.
fn fewest(hosts: &BTreeMap<Host, bool>, listed: &BTreeMap<Host, bool>) -> Vec<(String, bool)> {
    let is_covered = |host: &Host, was_refused: bool| {
        let mut others = hosts.iter().filter(|(other, _)| *other != host).chain(listed);
        others.any(|(other, refused)| host.is_within(other) && !other.is_public_suffix() && (was_refused || !refused))
    };
    // That word in a list stands for many hosts.
    let is_entry = |host: &Host| {
        !host.is_public_suffix() && host.name().is_none_or(|name| name != "common-cdns" && !name.contains('*'))
    };
    let needed = hosts.iter().filter(|(host, was_refused)| is_entry(host) && !is_covered(host, **was_refused));
    needed.map(|(host, was_refused)| (format!("{:?}", host.to_string()), *was_refused)).collect()
}

fn capability_for(line: &str) -> Option<Capability> {
    if line.starts_with("DevTools: ") {
        return Some(Capability::Cdp);
    }
    let command = Command::parse_line(line).ok()?;
    let runs_with = |capability: Option<Capability>| {
        let mut agent = Agent::default();
        agent.policy.capabilities.extend(capability);
        command.permit(&agent).is_ok()
    };
    let choices = [None, Some(Capability::Script), Some(Capability::Storage), Some(Capability::Routes)];
    choices.into_iter().find(|capability| runs_with(*capability))?
}
