//! Finds the line of a setting. The parser tells a place only with an error, so one is raised there.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

/// The line of the last of `keys`, each of which is inside the one before.
pub(crate) fn line_of(text: &str, keys: &[String]) -> Option<usize> {
    let error = Inside(keys).deserialize(serde_yaml::Deserializer::from_str(text)).err()?;
    error.location().map(|location| location.line())
}

/// A map, in which to look for these keys.
struct Inside<'a>(&'a [String]);

/// A key of that map. Yields the keys that are left to find, if it is the first of them.
struct Key<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Inside<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, de: D) -> Result<(), D::Error> {
        de.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Inside<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(rest) = map.next_key_seed(Key(self.0))? {
            match rest {
                Some(rest) => map.next_value_seed(Inside(rest))?,
                None => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}

impl<'de, 'a> DeserializeSeed<'de> for Key<'a> {
    type Value = Option<&'a [String]>;

    fn deserialize<D: Deserializer<'de>>(self, de: D) -> Result<Self::Value, D::Error> {
        de.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Key<'a> {
    type Value = Option<&'a [String]>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        match self.0 {
            [last] if last == key => Err(E::custom("here")),
            [first, rest @ ..] if first == key => Ok(Some(rest)),
            _ => Ok(None),
        }
    }
}
