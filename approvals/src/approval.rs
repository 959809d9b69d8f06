//! An approval as it is stored and shown.

use chaperone_policy::secrets::Redact;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Prompt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    /// Random and unguessable.
    pub id: String,
    pub agent: String,
    pub session: String,
    /// The node that holds the request.
    #[serde(skip)]
    pub node: String,
    pub state: State,
    pub created_at: String,
    pub expires_at: String,
    pub decided_by: Option<String>,
    /// The owner's reason for a denial, or why the hold lapsed.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub prompt: Prompt,
    /// What came of it, once approved.
    pub outcome: Option<Outcome>,
    pub has_screenshot: bool,
}

impl Approval {
    /// Whether it may still change: it waits for the owner, or for its outcome.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.state, State::Pending | State::Approved) && self.outcome.is_none()
    }
}

/// `Pending` is left exactly once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Pending,
    Approved,
    Denied,
    Expired,
    /// The page, the session or the gateway went away first.
    Lapsed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub delivery: Delivery,
    /// Whether it was sent and how the site answered, or why it was not.
    pub summary: String,
    /// The page that followed, and what it newly said.
    pub confirmation: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Done,
    NotSent,
    /// It may or may not have reached the site.
    Unknown,
}

impl Redact for Outcome {
    fn each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        self.confirmation.iter_mut().chain([&mut self.summary]).for_each(visit);
    }
}
