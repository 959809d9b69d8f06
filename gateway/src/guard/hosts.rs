//! The domain lists, applied to each request before anything connects.

use std::sync::Arc;

use chaperone_approvals::{Prompt, Subject};
use chaperone_audit::{Kind as Recorded, Outcome};
use chaperone_browser::{PausedRequest, Requests};
use chaperone_policy::{Admission, Blocked, Host, Kind, Network, OnOutside, Purpose, Request, attribution::Cause};
use serde_json::json;
use url::Url;

use super::{Grantable, holds::Hold, release::Released};
use crate::{
    failure::{Failure, Result},
    reply::ChangeKind,
    session::Session,
};

impl Session {
    pub async fn screen_requests(self: Arc<Self>, mut requests: Requests) {
        while let Some(paused) = requests.recv().await {
            if let (Kind::Page, Some(tab)) = (paused.request.kind, &paused.tab) {
                let mut state = self.guard.state.lock();
                let route = state.routes_taken.entry(tab.clone()).or_default();
                if !paused.is_redirect {
                    route.clear();
                }
                route.push(paused.request.url.clone());
            }
            self.screen(paused);
        }
    }

    /// Checks the agent's own `open`, which is refused without ending the session.
    pub fn admit_opening(&self, url: &Url) -> Result<()> {
        let Some(request) = Request::new("GET", url.clone(), Kind::Page).filter(|_| url.scheme().starts_with("http"))
        else {
            return Err(Failure::refused("scheme_refused", "scheme", "only http and https URLs can be opened"));
        };
        {
            let mut state = self.guard.state.lock();
            if !state.has_connected && state.holds.is_empty() {
                state.scope.unbind();
            }
            state.scope.opened(&request.host);
        }
        match self.admission(&request.host, Purpose::Visit) {
            Admission::Blocked(blocked) => {
                self.record_blocked(&blocked, Some(url));
                Err(blocked.into())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn admission(&self, host: &Host, purpose: Purpose) -> Admission {
        let scope = &mut self.guard.state.lock().scope;
        scope.is_entrusted = self.agent.is_entrusted();
        self.agent.settings().policy.admit(scope, host, purpose)
    }

    pub(super) fn record_blocked(&self, blocked: &Blocked, url: Option<&Url>) {
        if let Blocked::Unlisted { host, .. } = blocked {
            self.guard.offer_grant(Grantable::Host(host.clone()));
        }
        let url = url.filter(|_| !self.custody.owner_drives());
        let detail = json!({ "host": blocked.host(), "url": url, "rule": blocked.rule() });
        self.record(Recorded::Connection, Outcome::Refused, detail);
    }

    /// Tells of a host that some part of a page was refused: once, however often the page tries.
    pub(super) fn note_blocked(&self, blocked: Blocked, url: Option<&Url>) {
        if self.guard.is_first_time(blocked.to_string()) {
            self.record_blocked(&blocked, url);
            self.guard.tell_refusal(ChangeKind::BlockedHost, blocked.into(), false);
        }
    }

    pub(super) fn screen(self: &Arc<Self>, paused: PausedRequest) {
        let Request { host, kind, .. } = &paused.request;
        match self.admission(host, paused.request.purpose()) {
            Admission::Allowed { .. } => self.gate(paused),
            Admission::FirstVisit { site } => self.ask_for_host(Subject::Visit, site, paused),
            Admission::Blocked(blocked) if *kind == Kind::Page => self.leave(blocked, paused),
            Admission::Blocked(blocked) => self.note_blocked(blocked, Some(&paused.request.url)),
        }
    }

    /// A tab is about to leave the allowed hosts.
    fn leave(self: &Arc<Self>, blocked: Blocked, paused: PausedRequest) {
        let tab = paused.tab.clone().unwrap_or_default();
        let on_outside =
            if self.custody.owner_drives() { OnOutside::Stay } else { self.agent.settings().policy.on_outside };
        let may_ask = matches!(blocked, Blocked::Unlisted { .. }) && !paused.request.is_write();
        if on_outside == OnOutside::Ask && may_ask {
            return self.ask_for_host(Subject::Host, blocked.host().clone(), paused);
        }
        self.record_blocked(&blocked, Some(&paused.request.url));
        if on_outside != OnOutside::Close || self.browser.is_popup(&tab) {
            let is_clicked =
                paused.certain_cause().and_then(Cause::into_activation).is_some_and(|it| !it.control.is_navigation());
            self.guard.tell_refusal(
                ChangeKind::BlockedHost,
                blocked.into(),
                is_clicked || !self.browser.is_popup(&tab),
            );
            return self.browser.close_if_blank(&tab);
        }
        let route = self.guard.state.lock().routes_taken.remove(&tab).unwrap_or_default();
        let last_page = Some(self.browser.url_of(&tab)).filter(|url| url.starts_with("http"));
        let steps: Vec<&str> = last_page.iter().map(String::as_str).chain(route.iter().map(Url::as_str)).collect();
        let message = format!(
            "the session has ended because the page left the allowed hosts: {blocked}. Attempted route: {} . \
             Fallback: a person can go on from {}",
            steps.join(" -> "),
            steps.first().unwrap_or(&"the start")
        );
        self.end(Failure::refused("left_allowed_hosts", blocked.rule(), message));
    }

    /// Holds a request until the owner grants its host or site. Others for the same one wait with it.
    fn ask_for_host(self: &Arc<Self>, subject: Subject, host: Host, paused: PausedRequest) {
        let identity = format!("host {host}");
        if self.guard.state.lock().denied.contains(&identity) {
            let refusal =
                Failure::refused("denied", "the owner", format!("the owner has denied {host} for this session"));
            return self.guard.tell_refusal(ChangeKind::BlockedHost, refusal, paused.request.kind == Kind::Page);
        }
        let Some(paused) = self.guard.join_hold(paused, |hold| hold.identity == identity) else { return };
        let hold = Hold::of_request(subject, identity, &paused);
        self.spawn_hold(hold, |session, key| async move {
            let (tab, url) = (paused.tab.clone().unwrap_or_default(), paused.request.url.to_string());
            let rule = match (subject, session.agent.settings().policy.network) {
                (Subject::Host, _) => "on_outside: ask",
                (_, Network::Prompt) => "network: prompt",
                _ => "a new site for an agent that has been signed in, and has no `allow_domains`",
            };
            let page_url = session.browser.url_of(&tab);
            let prompt = Prompt {
                subject,
                provider: host.to_string(),
                action: format!("Visit {url}"),
                page_url,
                rule: rule.into(),
                ..Prompt::default()
            };
            let permit = session.ask_owner(key, prompt, None, paused.abandoned()).await?;
            let waiting = session.guard.update(|state| {
                if subject == Subject::Visit {
                    state.scope.approve_site(host)
                } else {
                    state.scope.grant(host)
                }
                state.take_followers(key)
            });
            let released = Released::now(permit, &tab);
            [paused].into_iter().chain(waiting).for_each(|paused| session.screen(paused));
            Ok(session.confirm_visit(released).await)
        });
    }
}
