//! What a command returns, on every interface.

use base64::{Engine, engine::general_purpose::STANDARD};
use chaperone_approvals::{Approval, State};
use chaperone_browser::Picture;
use chaperone_policy::{
    one_line,
    secrets::{Redact, Redacted, Redactor},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::failure::{Exit, Failure};

/// Starts each of the gateway's own lines. Page text can never hold it.
pub const OWN_LINE: &str = "[chaperone]";

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    /// 0 done, 1 failed, 2 bad command, 3 refused by policy, 4 held for approval, -1 timed out.
    pub exit_code: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorDetail>,
    /// The approval that this reply is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalRef>,
    /// What has happened since the last reply. Each is also a line of `stdout` after an action, or of `stderr`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// `stdout` is a page's own text, with no heading to say so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untrusted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    pub code: String,
    /// The line of policy that decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ApprovalRef {
    pub id: String,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub kind: ChangeKind,
    pub text: String,
    /// For `page`: what appeared, as snapshot lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Navigation,
    Tab,
    Dialog,
    Download,
    Approval,
    BlockedHost,
    RefusedWrite,
    Page,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Image {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

/// What a command produced, before redaction.
#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    pub is_page_text: bool,
    pub picture: Option<Picture>,
}

/// A reply in the making.
#[derive(Debug, Default)]
pub struct Draft {
    pub output: Output,
    pub failure: Option<Failure>,
    pub changes: Vec<Change>,
    pub approval: Option<ApprovalRef>,
    /// The changes are the result, so they go to `stdout`.
    pub is_action: bool,
}

impl Draft {
    pub fn finish(self, redactor: &Redactor) -> Redacted<Reply> {
        let Self { output, failure, changes, approval, is_action } = self;
        let mut stdout = inert(&output.text);
        let mut stderr: Vec<_> = failure.iter().map(|failure| own_line(&failure.message)).collect();
        for change in &changes {
            let lines = [own_line(&change.text)].into_iter().chain(change.lines.iter().map(|line| inert(line)));
            if is_action {
                lines.for_each(|line| stdout.extend([if stdout.is_empty() { "" } else { "\n" }, &line]));
            } else {
                stderr.extend(lines);
            }
        }
        redactor.all(Reply {
            stdout,
            stderr: stderr.join("\n"),
            exit_code: failure.as_ref().map_or(Exit::Done, |failure| failure.exit) as i32,
            error: failure.map(|failure| ErrorDetail { code: failure.code.into(), rule: failure.rule }),
            approval,
            changes,
            untrusted: output.is_page_text,
            image: output
                .picture
                .map(|it| Image { media_type: it.media_type().into(), data: STANDARD.encode(it.bytes) }),
        })
    }
}

impl Failure {
    /// The reply to a command that reached no session.
    pub fn into_reply(self) -> Redacted<Reply> {
        Draft { failure: Some(self), ..Draft::default() }.finish(&Redactor::default())
    }
}

impl Output {
    pub fn page_text(text: String) -> Self {
        Self { text, is_page_text: true, picture: None }
    }
}

impl<T: Into<String>> From<T> for Output {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl ApprovalRef {
    pub fn to(approval: &Approval) -> Self {
        Self { id: approval.id.clone(), state: approval.state }
    }
}

impl Change {
    pub fn new(kind: ChangeKind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string(), lines: Vec::new() }
    }
}

impl Redact for Reply {
    fn each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        let changes = self.changes.iter_mut().flat_map(|change| change.lines.iter_mut().chain([&mut change.text]));
        let rule = self.error.as_mut().and_then(|error| error.rule.as_mut());
        [&mut self.stdout, &mut self.stderr].into_iter().chain(changes).chain(rule).for_each(visit);
    }
}

pub fn own_line(text: &str) -> String {
    format!("{OWN_LINE} {}", one_line(&inert(text)))
}

/// Text that can neither steer a terminal nor pass for the gateway's own line.
pub fn inert(text: &str) -> String {
    static FORGERY: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"(?i-u)\[(chaperone)\]").expect("valid"));
    let is_unseen = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{ad}' | '\u{200b}' | '\u{feff}' | '\u{2060}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    FORGERY.replace_all(&text.replace(is_unseen, ""), "($1)").into_owned()
}
