//! What the owner is shown.

use chaperone_policy::secrets::Redact;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Everything but `claims` was read by the gateway itself. All of it may hold hostile text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Prompt {
    pub subject: Subject,
    /// The host that would receive the action.
    pub provider: String,
    pub action: String,
    /// The page's total, as it is written there.
    pub total: Option<String>,
    /// Why there is no total, or which other totals the page shows.
    pub total_note: Option<String>,
    pub page_url: String,
    pub page_title: String,
    /// The form's values, by their labels.
    pub fields: Vec<Field>,
    /// Files that the form or the request carries.
    pub files: Vec<String>,
    pub request: Option<HeldRequest>,
    pub claims: Claims,
    /// Why this waits for the owner.
    pub rule: String,
    pub is_final: bool,
    /// A digest that identifies an ordinary step. Present only where "always allow" may be offered.
    pub step: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A click that the gateway makes once approved.
    Submit,
    /// A request that is paused on the wire.
    #[default]
    Request,
    /// A WebSocket message that is paused on the wire.
    Socket,
    /// The first visit to an allowed site, under `network: prompt`.
    Visit,
    /// A host outside the policy, under `on_outside: ask`.
    Host,
    /// The agent asks the owner to take its tab over.
    Handoff,
    /// A login has expired.
    Renewal,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Field {
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HeldRequest {
    pub method: String,
    pub url: String,
    pub fields: Vec<Field>,
}

/// What the agent says that it is doing. Only the total is checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Claims {
    pub action: Option<String>,
    pub item: Option<String>,
    pub when: Option<String>,
    pub terms: Option<String>,
    pub total: Option<String>,
}

impl Prompt {
    /// The labelled facts that the gateway read, most important first.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let request = self.request.as_ref().map(|request| format!("{} {}", request.method, request.url));
        present([
            ("Provider", Some(self.provider.clone())),
            ("Action", Some(self.action.clone())),
            ("Total", self.total.clone()),
            ("Note", self.total_note.clone()),
            ("Files", Some(self.files.join(", "))),
            ("Page", Some(format!("{} {}", self.page_title, self.page_url))),
            ("Request", request),
            ("Held as", Some(self.rule.clone())),
        ])
    }
}

impl Claims {
    pub fn labelled(&self) -> Vec<(&'static str, String)> {
        let Self { action, item, when, terms, total } = self.clone();
        present([("Action", action), ("Item", item), ("When", when), ("Terms", terms), ("Total", total)])
    }
}

impl Redact for Prompt {
    fn each_text(&mut self, visit: &mut dyn FnMut(&mut String)) {
        let Claims { action, item, when, terms, total } = &mut self.claims;
        let optional = [&mut self.total, &mut self.total_note, action, item, when, terms, total].into_iter().flatten();
        let (url, sent) = self.request.as_mut().map(|request| (&mut request.url, &mut request.fields)).unzip();
        let fields = self.fields.iter_mut().chain(sent.into_iter().flatten());
        [&mut self.provider, &mut self.action, &mut self.page_url, &mut self.page_title, &mut self.rule]
            .into_iter()
            .chain(optional)
            .chain(&mut self.files)
            .chain(url)
            .chain(fields.flat_map(|field| [&mut field.name, &mut field.value]))
            .for_each(visit);
    }
}

fn present<const N: usize>(rows: [(&'static str, Option<String>); N]) -> Vec<(&'static str, String)> {
    rows.into_iter().filter_map(|(label, value)| Some((label, value.filter(|it| !it.trim().is_empty())?))).collect()
}
