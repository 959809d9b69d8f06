//! Builds what the owner is shown from what the gateway read.

use std::collections::BTreeSet;

use chaperone_approvals::{Claims, Field, HeldRequest, Permit, Prompt, Subject};
use chaperone_browser::{Evidence, FieldKind, TabId};
use chaperone_policy::{
    Host, Kind, Request,
    attribution::Control,
    gate::{Reading, Reason, Signals},
    money::Money,
    one_line,
    secrets::{MASK, Redactor, is_one_off},
    shorten,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    holds::{Ended, Phase},
    totals::Totals,
};
use crate::{
    failure::{Failure, Result},
    session::Session,
};

/// One thing to be approved, with the evidence for it.
pub(super) struct Case {
    pub tab: TabId,
    pub evidence: Evidence,
    pub control: Option<Control>,
    pub totals: Totals,
    pub prompt: Prompt,
}

const MOST_FIELDS: usize = 60;

impl Case {
    /// Fails where `max_total` refuses it.
    pub fn of_request(
        session: &Session,
        tab: &str,
        evidence: Evidence,
        control: Option<Control>,
        request: &Request,
        reason: &Reason,
        is_final: bool,
    ) -> Result<Self> {
        let signals = Signals::of(request);
        let mut case = Self::new(session, tab, evidence, control, Some(&request.host), signals.is_purchase)?;
        let may_be_remembered =
            !is_final && *reason == Reason::CausedByAgent && request.files.is_empty() && request.method != "WS";
        let redactor = session.browser.redactor();
        let is_secret =
            |name: &str| case.evidence.fields.iter().any(|field| field.kind == FieldKind::Secret && field.name == name);
        let sent =
            request.fields.iter().map(|(name, value)| (name.as_str(), if is_secret(name) { MASK } else { value }));
        let fields = shown_fields(&redactor, sent.chain(request.text.as_deref().map(|text| ("body", text))));
        let sent_to = redactor.line(&signals.identity, 300);
        case.prompt = Prompt {
            subject: if request.method == "WS" { Subject::Socket } else { Subject::Request },
            action: match &case.control {
                Some(_) => format!("{}, which sends {}", case.prompt.action, sent_to),
                None => sent_to,
            },
            files: if request.files.is_empty() {
                case.prompt.files.clone()
            } else {
                request.files.iter().map(|it| redactor.line(it, 200)).collect()
            },
            request: Some(HeldRequest {
                method: request.method.clone(),
                url: redactor.line(request.url.as_str(), 2000),
                fields,
            }),
            rule: reason.to_string(),
            is_final,
            step: case
                .control
                .as_ref()
                .filter(|_| may_be_remembered)
                .map(|control| step_digest(control, request, &signals, &case.evidence)),
            ..case.prompt
        };
        Ok(case)
    }

    /// Fails where the claimed total is not the page's, or `max_total` refuses it.
    pub fn of_submit(
        session: &Session,
        tab: &str,
        evidence: Evidence,
        control: Control,
        claims: Claims,
    ) -> Result<Self> {
        let claimed_total: Option<Money> =
            claims.total.as_deref().map(str::parse).transpose().map_err(Failure::bad_command)?;
        let claimed = Control { name: claims.action.clone().unwrap_or_default(), ..Control::default() };
        let destination =
            control.destination.as_ref().and_then(|url| Request::new("POST", url.parse().ok()?, Kind::Page));
        let signals = destination.as_ref().map(Signals::of).unwrap_or_default();
        let is_purchase = signals.is_purchase || claimed.reads_as_purchase();
        let says_final = [&control, &claimed].iter().any(|it| it.reading() == Reading::Final);
        let mut case =
            Self::new(session, tab, evidence, Some(control), destination.as_ref().map(|it| &it.host), is_purchase)?;
        if let Some(claimed) = &claimed_total {
            case.totals.check_claim(claimed)?;
            case.totals.check_limit(&session.agent.settings().policy, true)?;
        }
        let clean = |claim: Option<String>| claim.map(|text| session.browser.redactor().line(&text, 500));
        let can_forge = session.agent.settings().policy.lets_agent_forge_pages();
        let Claims { action, item, when, terms, total } = claims;
        case.prompt = Prompt {
            subject: Subject::Submit,
            claims: Claims {
                action: clean(action),
                item: clean(item),
                when: clean(when),
                terms: clean(terms),
                total: clean(total),
            },
            rule: if can_forge {
                "the agent asks first, and can script this page, so nothing on it is proof"
            } else {
                "the agent asks first"
            }
            .into(),
            is_final: says_final || signals.is_final || claimed_total.is_some(),
            ..case.prompt
        };
        Ok(case)
    }

    fn new(
        session: &Session,
        tab: &str,
        evidence: Evidence,
        control: Option<Control>,
        destination: Option<&Host>,
        is_purchase: bool,
    ) -> Result<Self> {
        let name = control.as_ref().map(|control| control.name.as_str()).unwrap_or_default();
        let totals = Totals::read(session, tab, &evidence, name, destination);
        let is_purchase = is_purchase || control.as_ref().is_some_and(Control::reads_as_purchase);
        totals.check_limit(&session.agent.settings().policy, is_purchase)?;
        let redactor = session.browser.redactor();
        let of_kind = |kind| evidence.fields.iter().filter(move |field| field.kind == kind);
        let shown = of_kind(FieldKind::Shown).map(|it| (it.label.as_str(), it.value.as_str()));
        let page_host = evidence.url.parse().ok().and_then(|url| Host::of(&url));
        let prompt = Prompt {
            provider: destination.or(page_host.as_ref()).map(Host::to_string).unwrap_or_default(),
            action: control
                .as_ref()
                .map(|it| format!("Use the {} {:?}", redactor.line(&it.role, 20), redactor.line(it.shown_name(), 120)))
                .unwrap_or_default(),
            total: totals.trusted().map(Money::to_string),
            total_note: totals.note(is_purchase),
            page_url: redactor.line(&evidence.url, 2000),
            page_title: redactor.line(&evidence.title, 200),
            fields: shown_fields(
                &redactor,
                shown.chain(of_kind(FieldKind::Secret).map(|it| (it.label.as_str(), MASK))),
            ),
            files: of_kind(FieldKind::File).map(|it| redactor.line(&it.value, 500)).collect(),
            ..Prompt::default()
        };
        Ok(Self { tab: tab.to_owned(), evidence, control, totals, prompt })
    }
}

impl Session {
    /// A permit for a step that the owner always allows.
    pub(super) async fn remembered_permit(&self, key: u64, case: &Case) -> Option<Permit> {
        let permit = self.desk.remembering(self.agent.name.as_str(), case.prompt.step.as_ref()?).await.ok()??;
        self.guard.set_phase(key, Phase::Remembered);
        Some(permit)
    }

    pub(super) async fn ask_about(
        &self,
        key: u64,
        case: &Case,
        abandoned: impl Future<Output = ()>,
    ) -> Result<Permit, Ended> {
        let screenshot = self.browser.evidence_screenshot(&case.tab).await.filter(|picture| !picture.is_jpeg);
        self.ask_owner(key, case.prompt.clone(), screenshot.map(|picture| picture.bytes), abandoned).await
    }
}

fn shown_fields<'a>(redactor: &Redactor, fields: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Field> {
    let mut filled = fields.filter(|(_, value)| !value.is_empty());
    let show = |(name, value): (&str, &str)| Field {
        name: redactor.line(name, 100),
        value: shorten(&one_line(&redactor.field(name, value)), 2000),
    };
    let mut shown: Vec<_> = filled.by_ref().take(MOST_FIELDS).map(show).collect();
    let left_out = filled.count();
    shown.extend((left_out > 0).then(|| Field { name: "…".into(), value: format!("{left_out} more fields") }));
    shown
}

/// "Save draft" and "Update" can send identical requests, and a wizard can say "Continue" to the end. So a step is its
/// control, its endpoint, its fields' names, and the values that the page chose rather than the agent.
fn step_digest(control: &Control, request: &Request, signals: &Signals, evidence: &Evidence) -> String {
    let names: BTreeSet<_> = request.parameters().map(|(name, _)| name).collect();
    let is_typed = |name: &str, value: &str| {
        evidence
            .fields
            .iter()
            .any(|field| field.kind != FieldKind::Hidden && (field.name == name || field.value == value))
    };
    let is_step_value =
        |(name, value): &(String, String)| !value.is_empty() && !is_typed(name, value) && !is_one_off(name, value);
    let values: BTreeSet<_> = request.parameters().filter(is_step_value).collect();
    hex::encode(Sha256::digest(json!([control.role, control.name, signals.identity, names, values]).to_string()))
}
