//! Reads one YAML file, and words its faults as file, line and likely fix.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex_lite::Regex;
use serde::de::DeserializeOwned;

use crate::locate::line_of;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    pub file: Option<PathBuf>,
    pub line: Option<usize>,
    pub message: String,
}

impl ConfigError {
    pub(crate) fn new(file: Option<&Path>, message: impl fmt::Display) -> Self {
        Self { file: file.map(Path::to_owned), line: None, message: message.to_string() }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

const LARGEST_FILE: u64 = 4 << 20;

/// One file, known to be YAML.
pub(crate) struct Document {
    file: PathBuf,
    text: String,
    value: serde_yaml::Value,
}

impl Document {
    pub fn read(file: &Path) -> Result<Self, ConfigError> {
        let unreadable = |error| ConfigError::new(Some(file), format!("cannot be read: {error}"));
        if file.metadata().map_err(unreadable)?.len() > LARGEST_FILE {
            return Err(ConfigError::new(Some(file), "is larger than the limit of 4 MiB"));
        }
        let bytes = std::fs::read(file).map_err(unreadable)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(ConfigError::new(Some(file), "is not UTF-8 text; save it as UTF-8"));
        }
        // Typed maps would keep the last of two equal keys; the untyped reading refuses them.
        let value = serde_yaml::from_str(&text).map_err(|error| explain(&error, &text, file))?;
        Ok(Self { file: file.to_owned(), text: text.into_owned(), value })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        serde_yaml::from_str(&self.text).map_err(|error| explain(&error, &self.text, &self.file))
    }

    /// Comments aside.
    pub fn is_empty(&self) -> bool {
        self.value.is_null()
    }

    pub fn has(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    /// An error on the line of the setting that `keys` lead to.
    pub fn error(&self, keys: &[String], message: impl fmt::Display) -> ConfigError {
        let line = (!keys.is_empty()).then(|| line_of(&self.text, keys)).flatten();
        ConfigError { line, ..ConfigError::new(Some(&self.file), message) }
    }
}

fn explain(error: &serde_yaml::Error, text: &str, file: &Path) -> ConfigError {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" at line \d+ column \d+").expect("valid"));
    let mut message = PLACE.replace(&error.to_string(), "").replace("unknown field", "unknown key");
    let mut line = error.location().map(|location| location.line());
    if let Some((_, key)) = message.split_once("duplicate entry with key ") {
        let key = key.trim_matches('"');
        line = line.map(|start| line_of_repeat(text, start, key).unwrap_or(start));
        message = format!("duplicate key `{key}`; merge the two or remove one");
    } else if let Some((at, fix)) = line.and_then(|line| stray_character(text, line)) {
        (line, message) = (Some(at), format!("{message}; {fix}"));
    } else if let Some(nearest) = nearest_expected(&message) {
        message = format!("{message}; did you mean `{nearest}`?");
    } else if let Some((_, fix)) = FIXES.iter().find(|(sign, _)| message.contains(sign)) {
        message = format!("{}; {fix}", message.replace("usize", "a whole number"));
    }
    ConfigError { file: Some(file.to_owned()), line, message }
}

/// The parser's words, and what to do about them.
const FIXES: [(&str, &str); 8] = [
    ("expected a sequence", "put the value in square brackets"),
    ("expected map with a single key", "give a channel one service, and indent its settings under that"),
    ("while scanning an alias", "put quotes around a value that starts with `*`"),
    ("expected usize", "write plain digits, without quotes"),
    ("expected a boolean", "write `true` or `false`, without quotes"),
    ("expected a duration", "write a number and a unit, such as `90s`, `20m` or `30d`"),
    ("invalid socket address", "write an IP address and a port, such as `127.0.0.1:8115`"),
    ("mapping values are not allowed", "check the indentation, and that a space follows each key's colon"),
];

/// What comes along when text is pasted from a web page or a chat, and is hard to see. The parser may notice a line late.
fn stray_character(text: &str, line: usize) -> Option<(usize, &'static str)> {
    [line, line.saturating_sub(1)].into_iter().find_map(|number| {
        let written = text.lines().nth(number.checked_sub(1)?)?.split('#').next()?;
        let fix = match written.trim_start_matches(' ') {
            rest if rest.starts_with('\t') => "indent with spaces, not tabs",
            rest if rest.starts_with("```") => "remove the Markdown fence",
            rest if rest.contains(['\u{a0}', '\u{200b}', '\u{3000}']) => {
                "the line has a space of a special kind; retype it"
            }
            rest if rest.contains(['“', '”', '‘', '’']) => "use straight quotes",
            _ => return None,
        };
        Some((number, fix))
    })
}

/// The parser reports where the map starts; the repeat is the key's next use at the map's own indentation.
fn line_of_repeat(text: &str, start: usize, key: &str) -> Option<usize> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let depth = indentation(text.lines().nth(start.checked_sub(1)?)?);
    let is_key = |line: &str| indentation(line) == depth && line.trim_start().split(':').next() == Some(key);
    text.lines().enumerate().skip(start - 1).filter(|(_, line)| is_key(line)).nth(1).map(|(index, _)| index + 1)
}

/// Of "unknown key `a`, expected one of `b`, `c`", the expected name most like the unknown one.
fn nearest_expected(message: &str) -> Option<String> {
    let mut quoted = message.split_once("unknown ")?.1.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|name| !name.is_empty())?.to_lowercase();
    let likeness = |name: &str| if name.ends_with(&unknown) { 1.0 } else { strsim::jaro_winkler(&unknown, name) };
    quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.75).map(str::to_owned)
}
