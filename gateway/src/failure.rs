//! Why a command did not succeed.

use chaperone_approvals::DeskError;
use chaperone_audit::AuditError;
use chaperone_browser::{Error as BrowserError, LaunchError};
use chaperone_policy::Blocked;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    /// Stable, for programs.
    pub code: &'static str,
    /// Says what to do next.
    pub message: String,
    /// The line of policy that decided.
    pub rule: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    TimedOut = -1,
    Done = 0,
    Failed = 1,
    BadCommand = 2,
    Refused = 3,
    Held = 4,
}

impl Failure {
    pub fn new(exit: Exit, code: &'static str, message: impl ToString) -> Self {
        Self { exit, code, message: message.to_string(), rule: None }
    }

    pub fn failed(code: &'static str, message: impl ToString) -> Self {
        Self::new(Exit::Failed, code, message)
    }

    pub fn bad_command(message: impl ToString) -> Self {
        Self::new(Exit::BadCommand, "bad_command", message)
    }

    pub fn refused(code: &'static str, rule: impl ToString, message: impl ToString) -> Self {
        Self { rule: Some(rule.to_string()), ..Self::new(Exit::Refused, code, message) }
    }

    pub fn held(approval: &str) -> Self {
        let message = format!("held until the owner approves; `wait --approval {approval}` gives the outcome");
        Self::new(Exit::Held, "held", message)
    }

    pub fn under_way(approval: &str) -> Self {
        let message =
            format!("approved and under way, so do not repeat it; `wait --approval {approval}` gives the outcome");
        Self::new(Exit::Held, "under_way", message)
    }

    pub fn internal() -> Self {
        Self::failed("internal", "the gateway failed on this call; please report it")
    }
}

impl From<BrowserError> for Failure {
    fn from(error: BrowserError) -> Self {
        let code = <&str>::from(&error);
        match error {
            BrowserError::PasswordField | BrowserError::PaymentField | BrowserError::SecretSelection => {
                Self::refused(code, "secrets", error)
            }
            BrowserError::BadArgument(_) => Self::bad_command(error),
            _ => Self::failed(code, error),
        }
    }
}

impl From<Blocked> for Failure {
    fn from(blocked: Blocked) -> Self {
        Self::refused("host_blocked", blocked.rule(), blocked)
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        let code = if matches!(error, LaunchError::NoWindow) { "no_display" } else { "browser_unavailable" };
        Self::failed(code, error)
    }
}

impl From<AuditError> for Failure {
    fn from(error: AuditError) -> Self {
        Self::failed("storage_failed", error)
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        AuditError::from(error).into()
    }
}

impl From<DeskError> for Failure {
    fn from(error: DeskError) -> Self {
        match error {
            DeskError::TooMany | DeskError::TooManyLapsed => {
                Self::refused("too_many_approvals", "pending approvals", error)
            }
            DeskError::NotFound => Self::failed("not_found", error),
            DeskError::Closed => Self::failed("draining", error),
            DeskError::Elsewhere(_) => Self::failed("node_unreachable", error),
            _ => Self::failed("storage_failed", error),
        }
    }
}
