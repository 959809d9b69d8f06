//! A button's value: a verb and a random id, and nothing that a page or an agent chose.

use crate::Answer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Verb {
    Approve,
    Always,
    Deny,
}

pub(super) struct Button<'a> {
    pub verb: Verb,
    /// Names one copy in one channel. Unlike the approval's id, the agent never learns it.
    pub handle: &'a str,
}

impl<'a> Button<'a> {
    pub fn parse(value: &'a str) -> Option<Self> {
        let (verb, handle) = value.split_once(':')?;
        Some(Self { verb: verb.parse().ok()?, handle })
    }

    pub fn value(&self) -> String {
        format!("{}:{}", self.verb, self.handle)
    }

    pub fn label(&self) -> &'static str {
        match self.verb {
            Verb::Approve => "Approve",
            Verb::Always => "Always allow",
            Verb::Deny => "Deny",
        }
    }

    pub fn answer(&self, reason: Option<String>) -> Answer {
        match self.verb {
            Verb::Approve => Answer::Approve,
            Verb::Always => Answer::AlwaysAllow,
            Verb::Deny => Answer::Deny { reason },
        }
    }
}
