//! Why a page command failed. Each message says what to do next.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A variant's name, in snake case, is the stable code that replies carry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Error {
    #[error("{0}; take a new snapshot and use a ref from it")]
    StaleRef(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    BadArgument(String),
    #[error("{0}")]
    NotActionable(String),
    #[error("{0}")]
    Covered(String),
    #[error("{0}")]
    Ambiguous(String),
    /// The input was given, and the page did not take it.
    #[error("{0}")]
    Mismatch(String),
    #[error(
        "this is a password field, which an agent may not use; ask the owner with `handoff REASON`, or they can allow \
         it with `capabilities: [fill_secrets]`"
    )]
    PasswordField,
    #[error("this is a payment field, which an agent may never use; ask the owner to fill it, with `handoff REASON`")]
    PaymentField,
    #[error("the field or selection holds a secret, so only Tab, Enter and Escape may be pressed there")]
    SecretSelection,
    #[error(
        "the page is over the limit of {0}; read a part of it, as with `snapshot -s SELECTOR` or `get text SELECTOR`"
    )]
    TooLarge(String),
    #[error("the page did not load: {0}")]
    NavigationFailed(String),
    #[error("{0}")]
    Script(String),
    #[error("the page changed while the command ran; take a new snapshot")]
    PageChanged,
    #[error("the tab crashed; `reload` it")]
    TabCrashed,
    #[error("the browser has stopped; the next command starts a new session")]
    BrowserGone,
    #[error("the browser refused: {0}")]
    Protocol(String),
}
