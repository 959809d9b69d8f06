//! What a channel is to show about one approval.

use url::Url;

use super::button::{Button, Verb};
use crate::{Approval, Delivery, State, Subject};

pub(super) struct Notice {
    pub approval: Approval,
    pub handle: String,
    pub console_url: Option<String>,
    /// The service would not take the screenshot.
    pub lacks_screenshot: bool,
}

impl Notice {
    pub fn new(approval: Approval, handle: &str, public_url: Option<&Url>) -> Self {
        let console_url =
            public_url.map(|url| format!("{}/console/approvals/{}", url.as_str().trim_end_matches('/'), approval.id));
        Self { approval, handle: handle.to_owned(), console_url, lacks_screenshot: false }
    }

    /// None once the approval is settled.
    pub fn buttons(&self) -> Vec<Button<'_>> {
        let verbs: &[Verb] = match (self.approval.state, &self.approval.prompt.step) {
            // It is settled by signing in again.
            (State::Pending, _) if self.approval.prompt.subject == Subject::Renewal => &[Verb::Deny],
            (State::Pending, Some(_)) => &[Verb::Approve, Verb::Always, Verb::Deny],
            (State::Pending, None) => &[Verb::Approve, Verb::Deny],
            _ => &[],
        };
        verbs.iter().map(|&verb| Button { verb, handle: &self.handle }).collect()
    }

    /// Holds no foreign text, so it is safe in a notification.
    pub fn headline(&self) -> String {
        let Approval { agent, state, outcome, prompt, .. } = &self.approval;
        let is_write = matches!(prompt.subject, Subject::Submit | Subject::Request | Subject::Socket);
        let status = match (state, outcome.as_ref().map(|outcome| outcome.delivery)) {
            (State::Pending, _) if prompt.subject == Subject::Handoff => "Take over in the console?",
            (State::Pending, _) if prompt.subject == Subject::Renewal => "A login needs renewing.",
            (State::Pending, _) if prompt.is_final => "Approve this final step?",
            (State::Pending, _) => "Approve this step?",
            (State::Approved, None) => "Approved, and under way.",
            // Whether the site took it is in its answer, which follows.
            (State::Approved, Some(Delivery::Done)) if is_write => "Approved and sent.",
            (State::Approved, Some(Delivery::Done)) => "Approved and done.",
            (State::Approved, Some(Delivery::NotSent)) => "Approved, but nothing was sent.",
            (State::Approved, Some(Delivery::Unknown)) => "Approved, but the result is unknown.",
            (State::Denied, _) => "Denied. Nothing was sent.",
            (State::Expired, _) => "Expired. Nothing was sent.",
            (State::Lapsed, _) => "Lapsed. Nothing was sent.",
        };
        format!("{agent}: {status}")
    }
}
