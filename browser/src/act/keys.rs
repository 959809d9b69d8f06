//! Key names, on a US layout.

use std::{fmt, str::FromStr};

use chromiumoxide_cdp::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType};

/// A key with its modifiers, such as `Control+a`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chord {
    pub(super) key: String,
    code: String,
    number: i64,
    modifiers: i64,
}

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;

/// Names, the first of which is the key's own, and Windows key codes.
#[rustfmt::skip]
const NAMED: &[(&str, i64)] = &[
    ("Backspace", 8), ("Tab", 9), ("Enter Return", 13), ("Shift", 16), ("Control Ctrl", 17), ("Alt", 18),
    ("Escape Esc", 27), ("PageUp", 33), ("PageDown", 34), ("End", 35), ("Home", 36), ("ArrowLeft Left", 37),
    ("ArrowUp Up", 38), ("ArrowRight Right", 39), ("ArrowDown Down", 40), ("Insert", 45), ("Delete Del", 46),
    ("Meta", 91), ("F1", 112), ("F2", 113), ("F3", 114), ("F4", 115), ("F5", 116), ("F6", 117), ("F7", 118),
    ("F8", 119), ("F9", 120), ("F10", 121), ("F11", 122), ("F12", 123),
];

/// Characters that share a key, its code and its Windows key code.
#[rustfmt::skip]
const PUNCTUATION: &[(&str, &str, i64)] = &[
    (" ", "Space", 32), (";:", "Semicolon", 186), ("=+", "Equal", 187), (",<", "Comma", 188), ("-_", "Minus", 189),
    (".>", "Period", 190), ("/?", "Slash", 191), ("`~", "Backquote", 192), ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220), ("]}", "BracketRight", 221), ("'\"", "Quote", 222),
];

impl Chord {
    pub(super) fn of_character(character: char) -> Self {
        let upper = character.to_ascii_uppercase();
        let (code, number) = match PUNCTUATION.iter().find(|(characters, ..)| characters.contains(character)) {
            Some((_, code, number)) => ((*code).to_owned(), *number),
            None if upper.is_ascii_alphabetic() => (format!("Key{upper}"), upper as i64),
            None if upper.is_ascii_digit() => (format!("Digit{upper}"), upper as i64),
            None => (String::new(), 0),
        };
        Self { key: character.into(), code, number, modifiers: 0 }
    }

    /// Whether the key puts a character on the page, and so could spell out a secret.
    pub fn types_text(&self) -> bool {
        self.key.chars().count() == 1 && self.modifiers & !SHIFT == 0
    }

    /// In a field, these only edit it or move in it. Anything else may set something off.
    pub(super) fn is_gentle(&self, is_editing: bool) -> bool {
        let moves = ["Tab", "Escape", "Shift", "Control", "Alt", "Meta", "PageUp", "PageDown", "Home", "End"];
        let edits = self.modifiers & !SHIFT == 0 || self.key.starts_with("Arrow") || "acvxyz".contains(&self.key);
        moves.contains(&self.key.as_str()) || (is_editing && edits && self.key != "Enter")
    }

    /// Whether this presses the focused control, rather than being some shortcut of the page's.
    pub(super) fn presses_control(&self) -> bool {
        self.modifiers == 0 && matches!(self.key.as_str(), "Enter" | " ")
    }

    pub(super) fn events(&self) -> [DispatchKeyEventParams; 2] {
        let text = match self.key.as_str() {
            "Enter" if self.modifiers & !SHIFT == 0 => Some("\r".to_owned()),
            key => self.types_text().then(|| key.to_owned()),
        };
        let event = |kind, text| DispatchKeyEventParams {
            key: Some(self.key.clone()),
            code: Some(self.code.clone()),
            windows_virtual_key_code: Some(self.number),
            modifiers: Some(self.modifiers),
            text,
            ..DispatchKeyEventParams::new(kind)
        };
        let down = if text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown };
        [event(down, text), event(DispatchKeyEventType::KeyUp, None)]
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = [(CONTROL, "Control"), (ALT, "Alt"), (META, "Meta"), (SHIFT, "Shift")];
        names.iter().filter(|(bit, _)| self.modifiers & bit != 0).try_for_each(|(_, name)| write!(f, "{name}+"))?;
        f.write_str(&self.key)
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || "unknown key; write it like `Enter`, `Tab`, `ArrowDown`, `a` or `Control+a`".to_owned();
        let (held, name) = match text.strip_suffix('+') {
            Some(held) => (held, "+"),
            None => text.rsplit_once('+').unwrap_or(("", text)),
        };
        let modifier = |name: &str| match name.to_lowercase().as_str() {
            "alt" | "option" => Ok(ALT),
            "control" | "ctrl" | "controlormeta" => Ok(CONTROL),
            "meta" | "cmd" | "command" => Ok(META),
            "shift" => Ok(SHIFT),
            _ => Err(unknown()),
        };
        let modifiers = held.split_terminator('+').try_fold(0, |all, name| modifier(name).map(|one| all | one))?;
        let named = NAMED.iter().find(|(names, _)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)));
        let chord = match (named, name.parse::<char>()) {
            (Some((names, number)), _) => {
                let key = names.split(' ').next().unwrap_or(names);
                Self { key: key.into(), code: key.into(), number: *number, modifiers }
            }
            (_, Ok(character)) if character.is_control() => return Err(unknown()),
            (_, Ok(character)) if modifiers == 0 => Self::of_character(character),
            (_, Ok(character)) if modifiers == SHIFT => Self::of_character(character.to_ascii_uppercase()),
            (_, Ok(character)) => Self::of_character(character.to_ascii_lowercase()),
            _ if name.eq_ignore_ascii_case("space") => Self::of_character(' '),
            _ => return Err(unknown()),
        };
        Ok(Self { modifiers, ..chord })
    }
}
