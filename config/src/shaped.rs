//! Settings in which a token is easily pasted by mistake.

use secrecy::SecretString;

use crate::ConfigError;

/// Defines text settings of a fixed shape. The error does not quote the value, which may be a misplaced token.
macro_rules! shaped {
    ($($(#[$doc:meta])* $name:ident, $shape:literal, $remedy:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(String);

        impl std::str::FromStr for $name {
            type Err = chaperone_policy::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                // Each call of the command line reads the file, so this must be quick to compile.
                let fits = regex_lite::Regex::new(concat!("^(?:", $shape, ")$")).expect("valid").is_match(text);
                fits.then(|| Self(text.to_owned())).ok_or_else(|| chaperone_policy::Invalid($remedy.into()))
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }

        chaperone_policy::text_settings!($name => ["string", "integer"]);
    )*};
}
pub(crate) use shaped;

shaped! {
    /// The name of an environment variable that holds a token.
    Variable, "[A-Z_][A-Z0-9_]*", "give the name of an environment variable, in capitals, and put the token in that";
}

impl Variable {
    /// The token in this variable, which the setting `key` names.
    pub fn read(&self, key: &str) -> Result<SecretString, ConfigError> {
        match std::env::var(&**self) {
            Ok(token) if !token.trim().is_empty() => Ok(token.trim().into()),
            _ => Err(ConfigError::new(None, format!("`{key}` names the variable {self}, which is not set; export it"))),
        }
    }
}
