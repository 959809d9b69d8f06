//! What counts as a secret, and the one redaction step that stands before every output.

mod cards;
mod encodings;
mod names;
mod redactor;

pub use names::{
    PASSWORD_FIELD, PAYMENT_FIELD, is_one_off, is_password_field, is_secret_field, is_secret_parameter, is_token,
};
pub use redactor::{MASK, Redact, Redacted, Redactor};
