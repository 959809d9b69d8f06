//! Finds secrets in text and masks them.

use std::{
    collections::BTreeSet,
    ops::{Deref, Range},
    sync::{LazyLock, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::{
    cards,
    encodings::spellings,
    is_secret_field, is_token,
    names::{is_secret_parameter, is_secret_value},
};
use crate::{Request, one_line, shorten, text::pattern};

pub const MASK: &str = "[redacted]";

/// A value that went through a [`Redactor`]. Replies, approvals and the trace accept nothing else.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A record that holds foreign text.
pub trait Redact {
    fn each_text(&mut self, visit: &mut dyn FnMut(&mut String));
}

impl Redact for Value {
    fn each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        match self {
            Value::String(text) => visit(text),
            Value::Array(items) => items.iter_mut().for_each(|item| item.each_text(visit)),
            Value::Object(map) => map.values_mut().for_each(|item| item.each_text(visit)),
            _ => {}
        }
    }
}

/// One session's known secrets. An empty one still masks card numbers and credentials in URLs.
#[derive(Clone, Default)]
pub struct Redactor {
    known: BTreeSet<String>,
    matcher: OnceLock<Option<AhoCorasick>>,
}

impl Redactor {
    /// Shorter values would match ordinary text. They are still masked in their own field.
    const SHORTEST: usize = 3;
    /// Shorter values match only as whole words.
    const DISTINCTIVE: usize = 7;

    /// A page that signs every request would otherwise grow the matcher without end. Those stay masked in their URLs.
    const MOST_FROM_REQUESTS: usize = 500;

    pub fn learn(&mut self, secret: &str) {
        let is_placeholder = secret.chars().all(|c| matches!(c, '*' | '•' | '●' | ' '));
        if secret.chars().count() >= Self::SHORTEST && !is_placeholder && self.known.insert(secret.to_owned()) {
            self.matcher.take();
        }
    }

    /// Grows with each new secret.
    pub fn known_count(&self) -> usize {
        self.known.len()
    }

    /// Learns the secrets that a request carries, so that a page cannot echo them.
    pub fn learn_from(&mut self, request: &Request) {
        for (name, value) in request.parameters() {
            let has_room = self.known.len() < Self::MOST_FROM_REQUESTS;
            let is_credential = has_room && is_secret_parameter(&name, &value) && is_token("", &value);
            if is_credential || (request.is_write() && is_secret_field(&name) && value.len() >= Self::DISTINCTIVE) {
                self.learn(&value);
            }
        }
    }

    pub fn text(&self, text: &str) -> Redacted<String> {
        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for span in self.spans(text) {
            masked.push_str(text.get(done..span.start).unwrap_or_default());
            masked.push_str(MASK);
            done = span.end;
        }
        masked.push_str(text.get(done..).unwrap_or_default());
        Redacted(masked)
    }

    /// Foreign text as one short line. The cut comes last, or it could leave part of a secret that is no longer known.
    pub fn line(&self, text: &str, limit: usize) -> String {
        shorten(&one_line(&self.text(text)), limit)
    }

    /// The value of a named field: masked whole if the name says that it is secret.
    pub fn field(&self, name: &str, value: &str) -> Redacted<String> {
        if !value.is_empty() && is_secret_value(name, value) { Redacted(MASK.into()) } else { self.text(value) }
    }

    /// Masks every text inside `value`.
    pub fn all<T: Redact>(&self, mut value: T) -> Redacted<T> {
        value.each_text(&mut |text| *text = self.text(text).0);
        Redacted(value)
    }

    pub fn finds_secret_in(&self, text: &str) -> bool {
        !self.spans(text).is_empty()
    }

    /// As [`Self::finds_secret_in`], leaving aside the credentials in URLs, which an agent may write itself.
    pub fn knows_secret_in(&self, text: &str) -> bool {
        !self.known_spans(text).is_empty() || !cards::find(text).is_empty()
    }

    /// Where the secrets are: byte ranges, in order and apart.
    pub fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = cards::find(text);
        spans.extend(credentials(text));
        spans.extend(self.known_spans(text));
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        spans
    }

    fn known_spans(&self, text: &str) -> Vec<Range<usize>> {
        let Some(matcher) = self.matcher.get_or_init(|| self.build_matcher()) else { return Vec::new() };
        let is_word_char =
            |index: Option<usize>| index.and_then(|i| text.as_bytes().get(i)).is_some_and(u8::is_ascii_alphanumeric);
        let stands_alone =
            |span: &Range<usize>| !is_word_char(span.start.checked_sub(1)) && !is_word_char(Some(span.end));
        let found = matcher.find_overlapping_iter(text).map(|found| found.range());
        found.filter(|span| span.len() >= Self::DISTINCTIVE || stands_alone(span)).collect()
    }

    fn build_matcher(&self) -> Option<AhoCorasick> {
        let all: BTreeSet<String> = self.known.iter().flat_map(|secret| spellings(secret)).collect();
        let mut builder = AhoCorasick::builder();
        // The default, a DFA, takes quadratic time to build for a secret that repeats itself.
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA));
        let build = || builder.build(all.iter().filter(|it| !it.is_empty()));
        (!all.is_empty()).then(|| build().expect("secrets are far smaller than the automaton's limit"))
    }
}

/// Credentials known by their place or shape: URL parameters (also inside an encoded URL), user-info, bearer tokens, JWTs.
fn credentials(text: &str) -> Vec<Range<usize>> {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:[?&#;]|%3[Ff]|%26)([A-Za-z0-9_.\[\]-]{1,64})(?:=|%3[Dd])"));
    static SHAPED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"://[^/:@ \n]{1,256}:([^/@ \n]+)@|Bearer ([A-Za-z0-9._~+/=-]{16,})|(?-u)(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|\b((?:[sr]k_live_|sk-|gh[opsu]_|xox[abps]-|AKIA)[\w-]{16,})",
        )
    });
    let mut spans = Vec::new();
    for found in PARAMETER.captures_iter(text) {
        let (start, name) = (found.get_match().end(), found.extract::<1>().1[0]);
        let rest = text.get(start..).unwrap_or_default();
        // Each of a long run of parameters would otherwise be read to the run's end.
        if spans.last().is_some_and(|last: &Range<usize>| start < last.end) || !is_secret_parameter(name, rest) {
            continue;
        }
        let ends = |(index, c): &(usize, char)| *index > 8192 || c.is_whitespace() || "&#\"'<>\\`".contains(*c);
        let length = rest.char_indices().find(ends).map_or(rest.len(), |(index, _)| index);
        let value = rest.get(..length).unwrap_or_default();
        if !value.is_empty() && !value.starts_with(MASK) && is_secret_parameter(name, value) {
            spans.push(start..start + length);
        }
    }
    spans.extend(SHAPED.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range())));
    spans
}
