//! Reads one YAML file, and words its faults as file, line and likely fix.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use serde::de::DeserializeOwned;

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

pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> Result<T, ConfigError> {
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
    let parsed = serde_yaml::from_str::<serde_yaml::Value>(&text).and_then(|_| serde_yaml::from_str(&text));
    parsed.map_err(|error| explain(&error, &text, file))
}

fn explain(error: &serde_yaml::Error, text: &str, file: &Path) -> ConfigError {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" at line \d+ column \d+").expect("valid"));
    let mut message = PLACE.replace(&error.to_string(), "").replace("unknown field", "unknown key");
    let mut line = error.location().map(|location| location.line());
    if let Some((_, key)) = message.split_once("duplicate entry with key ") {
        let key = key.trim_matches('"');
        line = line.map(|start| line_of_repeat(text, start, key).unwrap_or(start));
        message = format!("duplicate key `{key}`; merge the two or remove one");
    } else if let Some(nearest) = nearest_expected(&message) {
        message = format!("{message}; did you mean `{nearest}`?");
    } else if message.contains("expected a sequence") {
        message.push_str("; put the value in square brackets");
    } else if message.contains("expected map with a single key") {
        message.push_str("; give a channel one service, and indent its settings under that");
    } else if message.contains("while scanning an alias") {
        message.push_str("; put quotes around a value that starts with `*`");
    }
    ConfigError { file: Some(file.to_owned()), line, message }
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
    let unknown = quoted.next()?.to_lowercase();
    let likeness = |name: &str| if name.ends_with(&unknown) { 1.0 } else { strsim::jaro_winkler(&unknown, name) };
    quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.75).map(str::to_owned)
}
