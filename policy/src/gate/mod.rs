//! The write gate: whether a request to an admitted host passes, waits for the owner, or is refused.

mod controls;
mod cover;
mod signals;
mod vocabulary;

use std::collections::HashSet;

pub use controls::{Reading, reading_of};
pub use cover::Cover;
pub use signals::{Signals, acting_words};

use crate::{
    Policy, Request, Then,
    attribution::{Activation, Cause},
};

/// Each decision names what made it. There is deliberately no default.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    Pass(Reason),
    Hold(Reason),
    Refuse(Reason),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("rule {0}")]
    Rule(String),
    #[error("the owner denied this endpoint earlier")]
    DeniedEarlier,
    #[error("a write that was held earlier, and never answered")]
    Unanswered,
    #[error("a link that acts when followed")]
    DestructiveLink,
    #[error("granted by the owner")]
    Granted,
    #[error("the owner's own")]
    ByOwner,
    #[error("a read")]
    Read,
    #[error("a write in a session whose agent can script the page")]
    Forgeable,
    #[error("a socket needs a rule in a session whose agent can script the page")]
    ForgeableSocket,
    #[error("a write that looks final")]
    LooksFinal,
    #[error("a write from an ordinary control")]
    OrdinaryControl,
    #[error("upkeep")]
    Upkeep,
    #[error("it looks like analytics")]
    Analytics,
    #[error("a write caused by the agent")]
    CausedByAgent,
    #[error("a form that submitted itself")]
    SelfSubmitted,
    #[error("the page loading its data")]
    Loading,
    #[error("a write that no input caused")]
    Uncaused,
}

/// What the session knows beyond the request itself.
pub struct Context<'a> {
    pub cause: &'a Cause,
    /// Endpoints that the owner has denied in this session.
    pub denied: &'a HashSet<String>,
}

impl Policy {
    pub fn decide(&self, request: &Request, context: &Context) -> Decision {
        use {Decision::*, Reason::*};

        let signals = Signals::of(request);
        let denied_earlier = context.denied.contains(&signals.identity);
        if let Some(rule) = self.rules.iter().filter(|rule| rule.matches(request)).max_by_key(|rule| rule.then) {
            let reason = Rule(rule.to_string());
            return match rule.then {
                Then::Allow => Pass(reason),
                Then::Hold => Hold(reason),
                Then::Deny => Refuse(reason),
            };
        }
        let activation = match context.cause {
            Cause::Activation(activation) => Some(activation),
            _ => None,
        };
        if !request.is_write() {
            let control = activation.map(|it| &it.control);
            return if signals.acts_when_followed(control)
                || control.is_some_and(|it| signals.is_final_link(request, it))
            {
                Hold(DestructiveLink)
            } else if denied_earlier && signals.destroys() {
                Hold(DeniedEarlier)
            } else {
                Pass(Read)
            };
        }
        if self.lets_agent_forge_pages() {
            return if request.method == "WS" { Refuse(ForgeableSocket) } else { Hold(Forgeable) };
        }
        if signals.is_final {
            return Hold(LooksFinal);
        }
        if denied_earlier {
            return Hold(DeniedEarlier);
        }
        let is_form = request.is_navigation();
        if signals.is_upkeep && !is_form && activation.is_none_or(|it| allows_upkeep(it, &signals)) {
            return Pass(Upkeep);
        }
        if activation.is_some_and(|it| is_plainly_ordinary(it, request, &signals)) {
            return Pass(OrdinaryControl);
        }
        match context.cause {
            Cause::Untouched if is_form => Hold(SelfSubmitted),
            Cause::Untouched => Pass(Loading),
            _ if signals.is_analytics && !is_form => Refuse(Analytics),
            Cause::Activation(_) | Cause::Gentle => Hold(CausedByAgent),
            Cause::Timer => Refuse(Uncaused),
        }
    }
}

/// What a click sets off is the click's write, whatever it is called, unless the click merely ended some typing.
fn allows_upkeep(activation: &Activation, signals: &Signals) -> bool {
    let Activation { control, is_direct, has_sent, follows_typing, .. } = activation;
    let is_final = control.reading() == Reading::Final;
    let changes_view = control.is_navigation() || matches!(control.role.as_str(), "link" | "tab" | "treeitem");
    signals.is_heartbeat
        || (signals.is_edit_lock && (*has_sent || !is_final))
        || (signals.tunes_in && changes_view && !is_final)
        || match is_direct {
            true => signals.is_autosave && *follows_typing && !is_final && control.role != "textbox",
            false => !signals.tunes_in && (*has_sent || !is_final),
        }
}

/// Clicking "Search" must not vouch for what an earlier click sends late, so in doubt the request has to agree.
fn is_plainly_ordinary(activation: &Activation, request: &Request, signals: &Signals) -> bool {
    let control = &activation.control;
    let is_its_own = control.destination.as_deref().is_some_and(|url| url == request.url.as_str());
    match control.reading() {
        Reading::Ordinary => (activation.is_direct && !activation.is_contested) || is_its_own || signals.is_ordinary,
        Reading::Unclear => signals.is_sign_in,
        Reading::Final => false,
    }
}
