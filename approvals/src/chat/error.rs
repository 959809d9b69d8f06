//! What can go wrong with a channel. No variant holds a URL or a token.

use std::time::Duration;

use chaperone_config::{ConfigError, Variable};

use crate::DeskError;

pub(super) type Result<T, E = ChatError> = std::result::Result<T, E>;

/// A channel that cannot be used as it is set up.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Settings(#[from] ConfigError),
    #[error(
        "${0} must hold `whsec_` and at least 24 bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one"
    )]
    WeakSecret(Variable),
    #[error("HTTPS cannot be set up; install this machine's CA certificates")]
    Tls(#[source] reqwest::Error),
    #[error(transparent)]
    Service(#[from] ChatError),
}

/// A failed exchange with a service.
#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    #[error("the service cannot be reached ({0}); check the network and the channel's address")]
    Unreachable(String),
    #[error("the service is failing ({0}); try again later")]
    Unavailable(String),
    #[error("the service asks for a pause of {} s", .0.as_secs_f64().ceil())]
    RateLimited(Duration),
    #[error("the service does not accept the token in ${variable} ({said}); {remedy}")]
    Token { variable: Variable, said: String, remedy: &'static str },
    #[error("{said}; {remedy}")]
    Setup { said: String, remedy: &'static str },
    #[error("the service rejected the request ({0})")]
    Rejected(String),
    #[error("the reply has no usable `{0}`; check that `api_url` is this service's API")]
    Unexpected(&'static str),
    #[error(transparent)]
    Desk(#[from] DeskError),
}

/// Why a click decided nothing.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the signature is missing or wrong, or there is no such webhook channel")]
    Forged,
    #[error("the signature's time is more than five minutes off; sign it again, and check both clocks")]
    Stale,
    #[error("the body must be JSON with `button`, `user` and optionally `reason`: {0}")]
    Malformed(serde_json::Error),
    #[error("this button is not one that the gateway sent here")]
    UnknownButton,
    #[error("this user is not among the channel's `deciders`")]
    Stranger,
    #[error("this agent's holds are no longer decided in this channel")]
    NotRouted,
    #[error(transparent)]
    Desk(#[from] DeskError),
}

/// Services ban clients that keep trying a bad token, and a new one takes a restart anyway.
const AFTER_BAD_TOKEN: Duration = Duration::from_secs(10 * 60);

impl ChatError {
    /// How long the service must be left alone.
    pub(super) fn demanded_wait(&self) -> Option<Duration> {
        match self {
            Self::RateLimited(wait) => Some(*wait),
            Self::Token { .. } => Some(AFTER_BAD_TOKEN),
            _ => None,
        }
    }

    /// Whether the service understood the request and will refuse it again.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Setup { .. } | Self::Rejected(_))
    }
}

impl From<sqlx::Error> for ChatError {
    fn from(error: sqlx::Error) -> Self {
        Self::Desk(error.into())
    }
}
