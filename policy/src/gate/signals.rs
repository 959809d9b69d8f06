//! What a request's own path, operation and fields say that it does.

use super::{Reading, vocabulary::*};
use crate::{
    Request,
    attribution::Control,
    request::{GraphQl, decode},
    secrets::{is_password_field, is_secret_parameter, is_token},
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
    pub(super) is_edit_lock: bool,
    /// A socket's choice of what to listen to.
    pub(super) tunes_in: bool,
    pub(super) is_autosave: bool,
    pub(super) is_sign_in: bool,
    pub(super) is_analytics: bool,
    acting_words: Vec<String>,
    has_token: bool,
    /// A parameter that is named as a credential, which a link carries only in order to act.
    has_credential: bool,
}

/// A pattern that matches every URL which could be held as a link that acts.
pub fn acting_words() -> String {
    [DESTRUCTIVE, COMMITTING, &["csrf", "nonce", "token"]].concat().join("|").replace("|del|", r"|\bdel\b|")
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
        let is_final = || control.is_some_and(|control| control.reading() == Reading::Final);
        let says_the_same = || is_final() || control.is_some_and(|control| names_destruction(&control.name));
        self.has_token || (self.destroys() && says_the_same())
    }

    /// Whether this is where a control that reads as final leads, with a credential that only an action needs.
    pub(super) fn is_final_link(&self, request: &Request, control: &Control) -> bool {
        self.has_credential
            && control.destination.as_deref() == Some(request.url.as_str())
            && control.reading() == Reading::Final
    }

    fn of_read(request: &Request, identity: String, mut said: Vec<String>) -> Self {
        let extension = request.url.path().rsplit_once('.').map(|(_, extension)| extension);
        if !request.is_navigation() && extension.is_some_and(|extension| STATIC_FILES.contains(&extension)) {
            said = operations(request).iter().flat_map(|operation| words(operation)).collect();
        }
        said.extend(request.url.query_pairs().flat_map(|(name, _)| words(&name)));
        // `deletepost` is an act, where `deleted` is not.
        let runs_on = |word: &String| word.strip_prefix("delete").is_some_and(|rest| rest.len() > 2);
        said.extend(said.iter().any(runs_on).then(|| "delete".into()));
        let has_credential =
            request.url.query_pairs().any(|(name, value)| value.len() >= 6 && is_secret_parameter(&name, &value));
        said.retain(|word| DESTRUCTIVE.contains(&word.as_str()) || COMMITTING.contains(&word.as_str()));
        let has_token = !said.is_empty()
            && (request.url.path().split('/').any(|segment| is_token("", segment))
                || request.url.query_pairs().any(|(name, value)| is_token(&name, &value)));
        Self { identity, is_final: !said.is_empty(), acting_words: said, has_token, has_credential, ..Self::default() }
    }

    fn of_write(request: &Request, identity: String, mut said: Vec<String>) -> Self {
        let tunes_in = only_chooses_channel(request);
        said.retain(|word| !(tunes_in && LISTENING.contains(&word.as_str())));
        let mut named = Vec::new();
        let last = said
            .iter()
            .rfind(|word| word.chars().all(char::is_alphabetic) && !EXTENSIONS.contains(&word.as_str()))
            .cloned();
        let ends_with = |vocabulary| has(last.as_slice(), vocabulary);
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
        let finishes = ends_with(FINISHING)
            && !joined.contains("autocomplete")
            && !has(&said, &["search"])
            && !has(&said, ORDINARY);
        let is_tentative = !finishes && (has(&said, TENTATIVE) || only_searches(request));
        let is_purchase = says(PAYING) && !only_names_a_book(&said, &named)
            || has(&named, CARD_FIELDS)
            || (says(PAID_THINGS) && !is_tentative);
        // An editor takes and drops its lock on a document as it opens and closes.
        let lets_go = ends_with(&["lock"]) || (ends_with(&["release"]) && has(&said, &["session", "sessions"]));
        let is_edit_lock = lets_go && has(&said, EDITED_THINGS);
        let destroys = !is_edit_lock && (request.intended_method() == "DELETE" || says(DESTRUCTIVE));
        let is_final = is_purchase
            || destroys
            || finishes
            || says(COMMITTING)
            || says(SENDING)
            || (has(&said, SENT_THINGS) && !is_tentative);
        let is_heartbeat = HEARTBEAT.iter().any(|word| joined.contains(word))
            || (request.method == "WS" && (has(&said, &["ping", "pong"]) || is_bare_number(request)));
        let is_autosave = only_prefers || joined.contains("autosave") || ends_with(&["draft", "drafts"]);
        Self {
            identity,
            is_final,
            is_purchase: is_purchase && !destroys && !says(&["refund"]),
            is_ordinary: is_tentative || has(&said, ORDINARY),
            is_upkeep: is_heartbeat
                || is_edit_lock
                || tunes_in
                || is_autosave
                || ends_with(UPKEEP)
                || has(&said, &["ping"]),
            is_autosave,
            is_sign_in: (ends_with(SIGNING_IN) || joined.ends_with("signin") || joined.ends_with("login"))
                && request.fields.iter().any(|(name, _)| is_password_field(name)),
            is_heartbeat,
            is_edit_lock,
            tunes_in,
            is_analytics: has(&said, ANALYTICS),
            ..Self::default()
        }
    }
}

fn has(said: &[String], vocabulary: Vocabulary) -> bool {
    said.iter().any(|word| vocabulary.contains(&word.as_str()))
}

/// Between two words, "del" is Spanish or Italian.
fn names_destruction(name: &str) -> bool {
    let plain = [" del ", " Del ", " DEL "].iter().fold(name.to_owned(), |name, del| name.replace(del, " "));
    has(&words(&plain), DESTRUCTIVE)
}

/// Whether the body is a search box's and nothing else's.
fn only_searches(request: &Request) -> bool {
    let names: Vec<String> = request
        .fields
        .iter()
        .filter(|(name, value)| !is_secret_parameter(name, value))
        .map(|(name, _)| words(name).concat())
        .collect();
    has(&names, SEARCH_FIELDS)
        && names.iter().all(|name| [SEARCH_FIELDS, PAGING_FIELDS].iter().any(|known| known.contains(&name.as_str())))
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

/// A socket "subscribes" to a channel in order to hear from it, and then has nothing else to say.
fn only_chooses_channel(request: &Request) -> bool {
    let names =
        || request.fields.iter().filter_map(|(name, _)| words(name).into_iter().rfind(|it| it.parse::<u8>().is_err()));
    let is_known =
        |name: String| [CHANNEL_FIELDS, ENVELOPE_FIELDS, OPERATION_NAMES].iter().any(|it| it.contains(&&*name));
    request.method == "WS"
        && operations(request).iter().any(|operation| has(&words(operation), LISTENING))
        && has(&names().collect::<Vec<_>>(), CHANNEL_FIELDS)
        && names().all(is_known)
}

/// The path's words, without those of a title: an article's in a read, and a product's in a form that adds it to the cart.
fn path_words(request: &Request) -> Vec<String> {
    let longest = if request.is_write() { usize::MAX } else { 3 };
    let mut segments: Vec<_> = request.url.path().split('/').map(|segment| words(&decode(segment))).collect();
    let adds = |(name, value): &(String, String)| is_set(value) && ADDING_FIELDS.contains(&&*words(name).concat());
    if let Some(catalogue) = segments.iter().position(|words| has(words, &["product", "products"]))
        && request.fields.iter().any(adds)
    {
        segments.iter_mut().skip(catalogue + 1).take(1).for_each(Vec::clear);
    }
    segments.into_iter().filter(|words| words.len() <= longest).flatten().collect()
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
