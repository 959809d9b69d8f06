//! Puts the URLs among a call's arguments to the policy, before the server hears of them.

use chaperone_policy::{
    Admission, Kind, Purpose, Request, Scope,
    address::AddressGuard,
    attribution::Cause,
    gate::{Context, Decision},
};
use rmcp::model::JsonObject;
use serde_json::Value;
use url::Url;

use crate::{
    agent::Agent,
    failure::{Failure, Result},
    gateway::Gateway,
    run::complete_url,
    session::Session,
};

/// At any depth: each text whose name says that it is a URL, or that is one as a whole.
pub fn among(arguments: &JsonObject) -> Vec<&str> {
    arguments.iter().flat_map(|(name, value)| within(name, value)).collect()
}

impl Gateway {
    pub(super) async fn admit_argument(
        &self,
        agent: &Agent,
        session: Option<&Session>,
        scope: &mut Scope,
        written: &str,
    ) -> Result<()> {
        let url = complete_url(written).map_err(|error| {
            Failure::refused(
                "bad_url",
                "scheme",
                format!("an argument is not a URL ({error}); write it like https://example.com/"),
            )
        })?;
        match session {
            _ if url.as_str() == "about:blank" => Ok(()),
            Some(session) => session.admit_opening(&url),
            None => self.admit_unguarded(agent, scope, url).await,
        }
    }

    /// No proxy and no gate stand behind this check, so it does what it can of theirs, and refuses what they would hold.
    async fn admit_unguarded(&self, agent: &Agent, scope: &mut Scope, url: Url) -> Result<()> {
        let port = url.port_or_known_default().filter(|_| matches!(url.scheme(), "http" | "https"));
        let (port, request) = port
            .zip(Request::new("GET", url, Kind::Page))
            .ok_or_else(|| Failure::refused("scheme_refused", "scheme", "only http and https URLs can be opened"))?;
        let (policy, host, mut widened) = (&agent.settings().policy, &request.host, scope.clone());
        widened.is_entrusted = agent.is_entrusted();
        widened.opened(host);
        let needs_owner = |rule: String| {
            let message =
                format!("this URL needs the owner's approval ({rule}), which only a server on `{{cdp_url}}` can get");
            Err(Failure::refused("needs_approval", rule, message))
        };
        match policy.admit(&widened, host, Purpose::Visit) {
            Admission::Allowed { .. } => {}
            Admission::FirstVisit { .. } => return needs_owner("a first visit".into()),
            Admission::Blocked(blocked) => return Err(blocked.into()),
        }
        match policy.decide(&request, &Context { cause: &Cause::Untouched, denied: &Default::default() }) {
            Decision::Pass(_) => {}
            Decision::Hold(reason) => return needs_owner(reason.to_string()),
            Decision::Refuse(reason) => {
                return Err(Failure::refused("write_refused", &reason, format!("this URL is refused by the {reason}")));
            }
        }
        let answers = self.dialer.resolver.resolve(host).await;
        let answers = answers
            .map_err(|_| Failure::failed("unreachable", format!("{host} has no address; check its spelling")))?;
        let guard = AddressGuard { allow_private: &policy.allow_private, own_ports: &[self.address.port()] };
        guard
            .pin(host, port, &answers)
            .map_err(|refused| Failure::refused("address_refused", "allow_private", refused))?;
        *scope = widened;
        Ok(())
    }
}

fn within<'a>(name: &str, value: &'a Value) -> Vec<&'a str> {
    match value {
        Value::String(text) if !text.is_empty() && (names_url(name) || is_url(text)) => vec![text],
        Value::Array(items) => items.iter().flat_map(|item| within(name, item)).collect(),
        Value::Object(fields) => among(fields),
        _ => Vec::new(),
    }
}

fn names_url(name: &str) -> bool {
    let name = name.to_lowercase();
    ["url", "uri", "href"].iter().any(|ending| name.trim_end_matches('s').ends_with(ending))
}

/// `a:hover` and `note: this` parse as URLs too.
fn is_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.has_host() || matches!(url.scheme(), "file" | "view-source"))
}
