//! Small text helpers shared by the decisions.

use std::{fmt, marker::PhantomData, str::FromStr};

use regex::Regex;
use serde::{Deserialize, Deserializer, de};

/// A setting that cannot be understood: one line that quotes it and gives the right spelling.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Foreign text as one line, without control or direction-changing characters, so it cannot forge other output.
pub fn one_line(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control();
    let is_bidi = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut line = String::with_capacity(text.len());
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.extend(word.chars().filter(|c| !is_bidi(*c)));
    }
    line
}

/// At most `limit` characters, with an ellipsis where some were dropped.
pub fn shorten(text: &str, limit: usize) -> String {
    let mut chars = text.chars();
    let mut kept: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        kept.pop();
        kept.push('…');
    }
    kept
}

/// The lower-case words of an identifier or path: `placeOrder`, `place_order` and `/place/order` read alike.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(text.len() + 8);
    let mut after_lower = false;
    for c in text.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase() || c.is_numeric();
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Compiles a pattern written in this crate.
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("built-in patterns are valid")
}

/// Parses a setting inside the deserializer's visit, so that an error carries the setting's own line.
#[doc(hidden)]
pub fn deserialize_parsed<'de, T: FromStr<Err = Invalid>, D: Deserializer<'de>>(de: D) -> Result<T, D::Error> {
    struct Parsed<T>(PhantomData<T>);
    impl<T: FromStr<Err = Invalid>> de::Visitor<'_> for Parsed<T> {
        type Value = T;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("text")
        }
        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    de.deserialize_str(Parsed(PhantomData))
}

/// For a key that, written but left empty, must not read as an absent one, which would allow more.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(de: D) -> Result<Option<T>, D::Error> {
    T::deserialize(de).map(Some)
}

/// Implements `Deserialize` through `FromStr`.
#[macro_export]
macro_rules! deserialize_from_str {
    ($($type:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(de: D) -> Result<Self, D::Error> {
                $crate::deserialize_parsed(de)
            }
        }
    )*};
}

/// Settings that are read through `FromStr`, and are text in the schema unless another type is given.
#[macro_export]
macro_rules! text_settings {
    ($($type:ty),*) => { $crate::text_settings!($($type),* => "string"); };
    ($($type:ty),* => $kind:tt) => {$(
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": $kind })
            }
        }
        $crate::deserialize_from_str!($type);
    )*};
}

/// Reads a `strum` enum's variants as settings, in any letter case.
#[macro_export]
macro_rules! keywords {
    ($($type:ty),*) => {$(
        impl std::str::FromStr for $type {
            type Err = $crate::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let all = <Self as strum::VariantArray>::VARIANTS;
                all.iter().copied().find(|it| it.to_string().eq_ignore_ascii_case(text)).ok_or_else(|| {
                    let names: Vec<_> = all.iter().map(|it| format!("`{it}`")).collect();
                    $crate::Invalid(format!("unknown value `{text}`, expected one of {}", names.join(", ")))
                })
            }
        }
        $crate::deserialize_from_str!($type);
    )*};
}
