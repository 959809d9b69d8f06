//! Why the desk did not do as asked.

use chaperone_audit::AuditError;

use crate::{Approval, Desk};

#[derive(Debug, thiserror::Error)]
pub enum DeskError {
    #[error("there is no such approval")]
    NotFound,
    #[error("this approval is already {}", .0.state)]
    Settled(Box<Approval>),
    #[error("this step may be final, so it cannot be always allowed; approve it once instead")]
    NotRememberable,
    #[error("{} approvals already wait for the owner; wait for one of them first", Desk::MOST_PENDING)]
    TooMany,
    #[error(
        "{} approvals were asked for and dropped unanswered in the last ten minutes; wait, and then let the owner answer",
        Desk::MOST_LAPSED
    )]
    TooManyLapsed,
    #[error("the gateway is stopping, so nobody was asked and nothing was sent")]
    Closed,
    #[error("the node that holds this request did not take the decision: {0}")]
    Elsewhere(String),
    #[error(transparent)]
    Storage(#[from] AuditError),
}

impl From<sqlx::Error> for DeskError {
    fn from(error: sqlx::Error) -> Self {
        Self::Storage(error.into())
    }
}
