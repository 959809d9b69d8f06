//! What a request's own path, operation and fields say that it does.

use crate::{
    Request,
    attribution::Control,
    request::{GraphQl, decode},
    secrets::is_token,
    text::words,
};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signals {
    /// The endpoint and its operation. Two requests with one identity are the same action.
    pub identity: String,
    pub is_final: bool,
    pub is_purchase: bool,
    pub(super) is_ordinary: bool,
    pub(super) is_upkeep: bool,
    pub(super) is_heartbeat: bool,
    pub(super) is_analytics: bool,
    acting_words: Vec<String>,
    has_token: bool,
}

type Vocabulary = &'static [&'static str];

#[rustfmt::skip]
mod vocabulary {
    use super::Vocabulary;

    pub const DESTRUCTIVE: Vocabulary = &[
        "cancel", "deactivate", "del", "delete", "destroy", "erase", "purge", "remove", "revoke", "spam", "terminate",
        "trash", "unpublish", "unsubscribe", "wipe",
    ];
    /// With a token these act, but a link named so usually leads to a page that asks first.
    pub const COMMITTING: Vocabulary = &["approve", "confirm", "publish"];
    pub const PAYING: Vocabulary = &[
        "book", "buy", "capture", "charge", "donate", "pay", "placeorder", "purchase", "reserve", "subscribe",
        "transfer", "withdraw",
    ];
    pub const SENDING: Vocabulary = &["invite", "published", "refund", "reply", "send", "sendmail", "tweet"];
    pub const PAID_THINGS: Vocabulary = &[
        "booking", "bookings", "charges", "donation", "donations", "order", "orders", "payment", "payments", "payout",
        "payouts", "purchases", "reservation", "reservations", "transfers",
    ];
    pub const SENT_THINGS: Vocabulary = &["comment", "comments", "message", "messages", "outbox"];
    pub const CARD_FIELDS: Vocabulary = &["cardnumber", "cvc", "cvv", "iban"];
    pub const TENTATIVE: Vocabulary = &[
        "autocomplete", "autosave", "autosaves", "draft", "drafts", "search", "suggest", "suggestions", "typeahead",
    ];
    pub const ORDINARY: Vocabulary = &["bag", "basket", "cart", "filter", "login", "preview", "signin"];
    pub const HEARTBEAT: Vocabulary = &["heartbeat", "keepalive"];
    pub const EDITED_THINGS: Vocabulary = &["content", "document", "edit", "editor", "page", "post"];
    pub const UPKEEP: Vocabulary = &[
        "autocomplete", "autosave", "autosaves", "draft", "drafts", "poll", "presence", "search", "suggest",
        "suggestion", "suggestions", "typeahead", "typing",
    ];
    /// What an application calls its memory of panels, tours and layout.
    pub const PREFERENCES: Vocabulary = &["preferences", "prefs"];
    pub const ANALYTICS: Vocabulary = &[
        "analytics", "collect", "gtag", "matomo", "metrics", "pageview", "rum", "sentry", "telemetry", "tracking",
    ];
    /// Parameters whose value names what to do.
    pub const OPERATION_NAMES: Vocabulary = &[
        "act", "action", "action2", "cmd", "command", "commit", "do", "event", "intent", "method", "mode", "op",
        "operation", "operationname", "route", "step", "submit", "task", "type",
    ];
    /// In a write these name the new state; in a read they only choose what to list.
    pub const STATE_NAMES: Vocabulary = &["state", "status"];
    pub const SORTING: Vocabulary = &["asc", "by", "desc", "display", "menu", "sort"];
    pub const STATIC_FILES: Vocabulary = &[
        "avif", "css", "gif", "ico", "jpeg", "jpg", "js", "map", "mjs", "png", "svg", "ttf", "webp", "woff", "woff2",
    ];
}
use vocabulary::*;

/// A pattern that matches every URL which could be held as a link that acts.
pub fn acting_words() -> String {
    [DESTRUCTIVE, COMMITTING].concat().join("|").replace("|del|", r"|\bdel\b|")
}

impl Signals {
    pub fn of(request: &Request) -> Self {
        let operations = operations(request);
        let identity = [request.endpoint()].into_iter().chain(operations.iter().cloned()).collect::<Vec<_>>().join(" ");
        let mut said = path_words(request);
        said.extend(operations.iter().flat_map(|operation| words(operation)));
        if request.is_write() {
            Self::of_write(request, identity, said)
        } else {
            Self::of_read(request, identity, said)
        }
    }

    pub(super) fn destroys(&self) -> bool {
        has(&self.acting_words, DESTRUCTIVE)
    }

    pub(super) fn acts_when_followed(&self, control: Option<&Control>) -> bool {
        let control_agrees = || control.is_some_and(|control| has(&words(&control.name), DESTRUCTIVE));
        !self.acting_words.is_empty() && (self.has_token || (self.destroys() && control_agrees()))
    }

    fn of_read(request: &Request, identity: String, mut said: Vec<String>) -> Self {
        let extension = request.url.path().rsplit_once('.').map(|(_, extension)| extension);
        if extension.is_some_and(|extension| STATIC_FILES.contains(&extension)) {
            said = operations(request).iter().flat_map(|operation| words(operation)).collect();
        }
        said.extend(request.url.query_pairs().flat_map(|(name, _)| words(&name)));
        said.retain(|word| DESTRUCTIVE.contains(&word.as_str()) || COMMITTING.contains(&word.as_str()));
        let has_token = !said.is_empty()
            && (request.url.path().split('/').any(|segment| is_token("", segment))
                || request.url.query_pairs().any(|(name, value)| is_token(&name, &value)));
        Self { identity, is_final: !said.is_empty(), acting_words: said, has_token, ..Self::default() }
    }

    fn of_write(request: &Request, identity: String, mut said: Vec<String>) -> Self {
        let mut named = Vec::new();
        // A preference such as `isPublishPanelOpen` names no action.
        let only_prefers = !request.fields.is_empty() && request.fields.iter().all(|(name, _)| is_preference(name));
        for (name, value) in request.parameters().filter(|(name, _)| !(only_prefers && is_preference(name))) {
            let name_words = words(&name);
            if name_words.last().is_some_and(|last| STATE_NAMES.contains(&last.as_str())) && value.len() <= 20 {
                // A switch such as `comment_status=open` names no action; only its value can.
                said.extend(words(&value));
            } else if is_set(&value) && !has(&name_words, SORTING) && !has(&words(&value), &["asc", "desc"]) {
                named.push(name_words.concat());
                named.extend(name_words);
            }
        }
        let joined = said.concat();
        let says = |vocabulary| has(&said, vocabulary) || has(&named, vocabulary);
        let is_tentative = has(&said, TENTATIVE);
        let is_purchase = says(PAYING) && !only_names_a_book(&said, &named)
            || has(&named, CARD_FIELDS)
            || (says(PAID_THINGS) && !is_tentative);
        // An editor takes and drops its lock on a document as it opens and closes.
        let is_edit_lock = said.last().is_some_and(|last| last == "lock") && has(&said, EDITED_THINGS);
        let destroys = !is_edit_lock && (request.intended_method() == "DELETE" || says(DESTRUCTIVE));
        let is_final =
            is_purchase || destroys || says(COMMITTING) || says(SENDING) || (has(&said, SENT_THINGS) && !is_tentative);
        let is_heartbeat = is_edit_lock
            || HEARTBEAT.iter().any(|word| joined.contains(word))
            || (request.method == "WS" && (has(&said, &["ping", "pong"]) || is_bare_number(request)));
        Self {
            identity,
            is_final,
            is_purchase: is_purchase && !destroys && !says(&["refund"]),
            is_ordinary: is_tentative || has(&said, ORDINARY),
            is_upkeep: is_heartbeat || only_prefers || has(&said, UPKEEP) || joined.contains("autosave"),
            is_heartbeat,
            is_analytics: has(&said, ANALYTICS),
            ..Self::default()
        }
    }
}

fn has(said: &[String], vocabulary: Vocabulary) -> bool {
    said.iter().any(|word| vocabulary.contains(&word.as_str()))
}

/// A field nested in a store of preferences, as in `meta.preferences.sidebar`.
fn is_preference(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(parents, _)| has(&words(parents), PREFERENCES))
}

/// Forms send their unticked switches too.
fn is_set(value: &str) -> bool {
    !matches!(value, "0" | "false" | "null")
}

/// `book_id=7` in a basket is a thing, where `/book` is an act.
fn only_names_a_book(said: &[String], named: &[String]) -> bool {
    !has(said, PAYING) && named.iter().filter(|word| PAYING.contains(&word.as_str())).all(|word| word == "book")
}

/// Socket protocols keep alive with one-digit messages.
fn is_bare_number(request: &Request) -> bool {
    request.text.as_deref().is_some_and(|text| matches!(text, "2" | "3"))
}

/// The path's words. In a read, a long segment is an article's title and not an action.
fn path_words(request: &Request) -> Vec<String> {
    let longest = if request.is_write() { usize::MAX } else { 3 };
    let segments = request.url.path().split('/').map(|segment| words(&decode(segment)));
    segments.filter(|words| words.len() <= longest).flatten().collect()
}

/// What a request names as its operation, where one endpoint serves many.
fn operations(request: &Request) -> Vec<String> {
    if let Some(GraphQl::Mutations(names)) = &request.graphql {
        return names.clone();
    }
    let names_operation = |name: &str| {
        let name = words(name);
        // An array's first item is the event name in socket protocols.
        name == ["0"]
            || OPERATION_NAMES.contains(&name.concat().as_str())
            || name.last().is_some_and(|last| ["action", "route"].contains(&last.as_str()))
    };
    let values = request.parameters().filter(|(name, _)| names_operation(name)).map(|(_, value)| value);
    let short_message = request.text.iter().filter(|_| request.method == "WS").cloned();
    values.chain(short_message).filter(|value| !value.is_empty() && value.len() <= 80).collect()
}
