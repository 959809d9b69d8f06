//! An event in a few words.

use chaperone_audit::Event;
use chaperone_policy::{one_line, shorten};
use serde_json::Value;

/// Each text is one line without control characters, but may still be a page's or an agent's.
pub struct Line {
    pub seq: i64,
    pub at: String,
    pub agent: String,
    pub session: Option<String>,
    pub approval: Option<String>,
    pub kind: String,
    pub outcome: String,
    pub what: String,
    /// The deciding rule, the reason, or who decided.
    pub why: String,
    /// How many like events in a row this stands for.
    pub times: usize,
}

impl Line {
    /// Counts `next` in, if it says the same.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let is_same = (&self.kind, &self.outcome, &self.what, &self.why, &self.approval)
            == (&next.kind, &next.outcome, &next.what, &next.why, &next.approval);
        self.times += usize::from(is_same);
        is_same
    }
}

impl From<&Event> for Line {
    fn from(event: &Event) -> Self {
        let value = |name: &&str| match event.detail.get(name)? {
            Value::Null | Value::Bool(false) => None,
            Value::Bool(true) => Some((*name).to_owned()),
            Value::String(text) if *name == "by" => Some(format!("by {text}")),
            Value::String(text) => Some(text.clone()),
            Value::Number(number) if ["bytes", "removed"].contains(name) => Some(format!("{number} {name}")),
            other => Some(
                other
                    .get("rule")
                    .or(other.get("code"))
                    .and_then(Value::as_str)
                    .map_or_else(|| other.to_string(), Into::into),
            ),
        };
        let joined = |names: &[&str], gap| {
            names.iter().filter_map(value).filter(|text| *text != event.outcome).collect::<Vec<_>>().join(gap)
        };
        let what = match event.kind.as_str() {
            "command" => joined(&["cmd"], ""),
            "connection" => joined(&["host", "port", "granted"], ":"),
            "request" => joined(&["method", "url", "granted"], " "),
            "picture" => String::new(),
            _ => joined(
                &["channel", "job", "action", "path", "bytes", "total", "summary", "name", "version", "removed"],
                " · ",
            ),
        };
        let clean = |text: &str| shorten(&one_line(text), 2000);
        Self {
            times: 1,
            seq: event.seq,
            at: clean(&event.at),
            agent: event.agent.as_deref().map(clean).unwrap_or_default(),
            session: event.session.as_deref().map(clean),
            approval: event.approval.as_deref().map(clean),
            kind: clean(&event.kind),
            outcome: clean(&event.outcome),
            what: clean(&what),
            why: clean(&joined(&["rule", "error", "address", "reason", "by", "always", "confirmation"], " · ")),
        }
    }
}
