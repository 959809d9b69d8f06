//! The session as its proxy's gatekeeper: the last check before a connection leaves, whatever asked for it.

use std::{net::IpAddr, time::Duration};

use chaperone_audit::{Kind, Outcome};
use chaperone_policy::{
    Admission, Host, Purpose,
    address::{AddressGuard, PinnedAddr, RefusedAddress},
};
use chaperone_proxy::{Destination, DialError, Gatekeeper, Route, Socket};
use serde_json::json;

use crate::{failure::Failure, reply::ChangeKind, session::Session};

/// A page may connect ahead of its request. Refusing at once could fail that request too.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);

impl Gatekeeper for Session {
    async fn admit(&self, to: &Destination) -> Option<String> {
        self.audit.check().ok()?;
        let is_requested = self.guard.until(|state| state.requested.contains(&to.host).then_some(()));
        let is_for_page = to.is_socket || tokio::time::timeout(REQUEST_PATIENCE, is_requested).await.is_ok();
        let rule = match self.admission(&to.host, if to.is_socket { Purpose::Visit } else { Purpose::Resource }) {
            Admission::Allowed { rule } if is_for_page => return Some(rule),
            Admission::Blocked(blocked) if is_for_page => {
                self.note_blocked(blocked, None);
                return None;
            }
            Admission::FirstVisit { .. } => "network: prompt",
            _ => "no page asked for it",
        };
        if self.guard.is_first_time(format!("{} {rule}", to.host)) {
            self.record(Kind::Connection, Outcome::Refused, json!({ "host": to.host, "port": to.port, "rule": rule }));
        }
        None
    }

    fn pin(&self, to: &Destination, answers: &[IpAddr]) -> Result<Vec<PinnedAddr>, RefusedAddress> {
        let allow_private = &self.agent.settings().policy.allow_private;
        AddressGuard { allow_private, own_ports: &[self.guard.own_port] }.pin(&to.host, to.port, answers)
    }

    fn dialled(&self, to: &Destination, rule: &str, result: Result<Route, &DialError>) {
        let Destination { host, port, .. } = to;
        let (outcome, failure) = match result {
            Ok(route) => {
                self.guard.state.lock().has_connected = true;
                let detail = match route {
                    Route::Direct(addr) => json!({ "host": host, "port": port, "address": addr.get(), "rule": rule }),
                    Route::Proxied(addr) => {
                        json!({ "host": host, "port": port, "address": addr.get(), "via": "proxy", "rule": rule })
                    }
                    Route::ByName(_) => json!({ "host": host, "port": port, "via": "proxy, by name", "rule": rule }),
                };
                return self.record(Kind::Connection, Outcome::Allowed, detail);
            }
            Err(DialError::Refused(refused)) => {
                (Outcome::Refused, Failure::refused("address_refused", "allow_private", refused))
            }
            Err(error) => (Outcome::Failed, Failure::failed("unreachable", format!("{host}:{port}: {error}"))),
        };
        let is_for_tab = self.is_loading_from(host, *port);
        if self.guard.is_first_time(failure.message.clone()) || is_for_tab {
            let rule = failure.rule.as_deref().unwrap_or(rule);
            self.record(
                Kind::Connection,
                outcome,
                json!({ "host": host, "port": port, "rule": rule, "reason": failure.message }),
            );
            self.guard.tell_refusal(ChangeKind::BlockedHost, failure, is_for_tab);
        }
    }

    async fn may_send(&self, socket: &Socket) -> bool {
        self.judge_socket(socket).await
    }
}

impl Session {
    /// Whether the active tab's latest page is from there, or is to be.
    fn is_loading_from(&self, host: &Host, port: u16) -> bool {
        let Ok(tab) = self.browser.active_tab() else { return false };
        let state = self.guard.state.lock();
        let wanted = state.routes_taken.get(&tab).and_then(|route| route.last());
        wanted.is_some_and(|url| Host::of(url).as_ref() == Some(host) && url.port_or_known_default() == Some(port))
    }
}
