//! One line of a snapshot. Page text is always quoted or follows a colon, and never holds a line break.

use std::fmt::{self, Write};

use chaperone_policy::{
    gate::{Reading, reading_of},
    secrets::Redactor,
    shorten,
};
use serde::{Deserialize, Serialize};

/// As the page script sends it, in this order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Item {
    pub role: String,
    pub name: String,
    /// 0 where there is none.
    #[serde(rename = "ref", serialize_with = "as_ref_name", skip_serializing_if = "is_zero")]
    pub number: u64,
    /// In a dialog, in the viewport, below it, above it: the order in which lines deserve room.
    #[serde(skip_serializing)]
    pub place: u8,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    #[serde(skip_deserializing, skip_serializing_if = "is_zero")]
    pub depth: u64,
}

/// The page script's marks for a gap between two words, and for a raised number, where the markup has no space.
pub(crate) const SEAMS: [char; 2] = ['\u{1f}', '\u{1e}'];
pub(super) const IN_DIALOG: u8 = 0;
const LONGEST_NAME: usize = 200;
const LONGEST_VALUE: usize = 400;
const MOST_CHANGES: usize = 12;

impl Item {
    pub(super) fn cleaned(mut self, redactor: &Redactor) -> Self {
        let clean = |text: &str, limit| if text.is_empty() { String::new() } else { redactor.line(text, limit) };
        if self.name.contains(SEAMS) {
            // A secret is known only in one piece.
            let (joined, [gap, raised]) = (self.name.replace(SEAMS, ""), SEAMS);
            self.name = if redactor.finds_secret_in(&joined) {
                joined
            } else {
                self.name.replace(gap, " ").replace(raised, "^")
            };
        }
        self.name = clean(&self.name, if self.role == "text" { usize::MAX } else { LONGEST_NAME });
        self.value = clean(&self.value, LONGEST_VALUE);
        // A page chooses its own roles and levels.
        self.role.retain(|c| c.is_ascii_alphabetic());
        self.states.iter_mut().for_each(|state| state.retain(|c| c.is_ascii_alphanumeric() || "=-".contains(c)));
        // What only opens a panel is not final, whatever it says; `submit` on it would cost the owner a prompt.
        let opens_something = self.states.iter().any(|state| state.starts_with("expanded"));
        if matches!(self.role.as_str(), "button" | "link" | "menuitem" | "generic")
            && !opens_something
            && reading_of(&self.name) == Reading::Final
        {
            self.states.insert(0, "final".into());
        }
        self
    }

    pub(super) fn is_listed_option(&self) -> bool {
        self.role == "option" && self.number == 0
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (0..self.depth + u64::from(self.is_listed_option())).try_for_each(|_| f.write_str("  "))?;
        write!(f, "- {}", self.role)?;
        if !self.name.is_empty() {
            f.write_str(" \"")?;
            self.name
                .chars()
                .try_for_each(|c| if matches!(c, '"' | '\\') { write!(f, "\\{c}") } else { f.write_char(c) })?;
            f.write_char('"')?;
        }
        let reference = (self.number > 0).then(|| format!("ref=e{}", self.number));
        let marks: Vec<&str> = self.states.iter().chain(&reference).map(String::as_str).collect();
        if !marks.is_empty() {
            write!(f, " [{}]", marks.join(", "))?;
        }
        if self.value.is_empty() { Ok(()) } else { write!(f, ": {}", self.value) }
    }
}

/// The first few of the things that appeared.
pub(crate) fn print_changes(mut items: Vec<Item>, redactor: &Redactor) -> Vec<String> {
    items.retain(|item| !item.is_listed_option() && item.role != "iframe");
    items.sort_by_key(|item| item.place != IN_DIALOG);
    let has_more = items.len() > MOST_CHANGES;
    let print = |item: Item| {
        let item = item.cleaned(redactor);
        Item { name: shorten(&item.name, LONGEST_NAME), ..item }.to_string()
    };
    items
        .into_iter()
        .take(MOST_CHANGES)
        .map(print)
        .chain(has_more.then(|| "- … and more: take a snapshot".into()))
        .collect()
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

fn as_ref_name<S: serde::Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("e{number}"))
}
