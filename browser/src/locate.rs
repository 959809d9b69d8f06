//! From what an agent wrote to an element.

use std::{convert::Infallible, fmt, str::FromStr, sync::OnceLock};

use chaperone_policy::{one_line, secrets::MASK};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Browser, Error, Result};

/// `@e3`, a CSS selector, or the result of a `find`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Ref(u64),
    Css(String),
    /// A selector's match by position, from 0; negative counts from the end.
    Nth(i64, String),
    Said {
        by: Locator,
        text: String,
        is_exact: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Locator {
    Text,
    Label,
    Placeholder,
    TestId,
    Role(String),
}

/// One node of one document. A selector is looked up by the first call about it, and stays bound to what that found.
#[derive(Debug, Clone)]
pub struct Element {
    pub(crate) frame: String,
    number: OnceLock<u64>,
    search: Value,
}

impl Element {
    pub fn frame(&self) -> &str {
        &self.frame
    }

    /// Its ref, once it has been found.
    pub fn number(&self) -> Option<u64> {
        self.number.get().copied()
    }

    pub(crate) fn sibling(&self, number: u64) -> Self {
        Self::numbered(self.frame.clone(), number)
    }

    fn numbered(frame: String, number: u64) -> Self {
        Self { frame, number: number.into(), search: Value::Null }
    }
}

impl FromStr for Target {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let bare = text.trim_start_matches('@').trim_start_matches("ref=");
        let number = bare.strip_prefix('e').and_then(|digits| digits.parse().ok());
        Ok(number.map_or_else(|| Self::Css(text.to_owned()), Self::Ref))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ref(number) => write!(f, "@e{number}"),
            Self::Css(selector) | Self::Nth(_, selector) => write!(f, "{selector:?}"),
            Self::Said { by: Locator::Role(role), text, .. } if text.is_empty() => write!(f, "the role {role}"),
            Self::Said { by: Locator::Role(role), text, .. } => write!(f, "the role {role} and the name {text:?}"),
            Self::Said { by, text, .. } => write!(f, "the {} {text:?}", <&str>::from(by)),
        }
    }
}

impl Browser {
    pub async fn locate(&self, target: &Target) -> Result<Element> {
        let (selector, index) = match target {
            Target::Ref(number) => return self.element_by_ref(*number),
            Target::Said { by, text, is_exact } => return self.locate_by_words(target, by, text, *is_exact).await,
            Target::Css(selector) => (selector, None),
            Target::Nth(index, selector) => (selector, Some(*index)),
        };
        let frame = self.chosen_frame()?;
        let search = self.selector_request(&frame, selector, index).await?;
        Ok(Element { frame, number: OnceLock::new(), search })
    }

    /// Calls a method of the page script with the element's ref added to `request`.
    pub(crate) async fn ask_about<T: DeserializeOwned>(
        &self,
        element: &Element,
        method: &str,
        mut request: Value,
    ) -> Result<T> {
        if let (Some(number), Some(fields)) = (element.number(), request.as_object_mut()) {
            fields.insert("ref".into(), number.into());
            return self.ask_naming(&element.frame, method, request).await;
        }
        let attempt = async || {
            let call = json!({ "method": method, "request": request, "search": element.search });
            let reply = self.call_page(&element.frame, call, true).await?;
            reply.found.inspect(|number| _ = element.number.set(*number));
            reply.into_value()
        };
        match attempt().await {
            Err(Error::NotFound(_)) if self.find_closed_roots(&element.frame).await? => attempt().await,
            answer => answer,
        }
    }

    pub(crate) async fn number_of(&self, element: &Element) -> Result<u64> {
        match element.number() {
            Some(number) => Ok(number),
            None => self.ask_about(element, "locate", json!({})).await,
        }
    }

    pub async fn count(&self, selector: &str) -> Result<u64> {
        let frame = self.chosen_frame()?;
        self.ask(&frame, "count", self.selector_request(&frame, selector, None).await?).await
    }

    pub(crate) fn chosen_frame(&self) -> Result<String> {
        let state = self.state.lock();
        let tab = state.active_tab()?;
        match &tab.chosen_frame {
            Some(frame) if !state.frames.contains_key(frame) => {
                Err(Error::NotFound("the chosen frame is gone; `frame main` leaves it".into()))
            }
            chosen => Ok(chosen.as_ref().unwrap_or(&tab.id).clone()),
        }
    }

    pub(crate) fn element_by_ref(&self, number: u64) -> Result<Element> {
        let state = self.state.lock();
        let stale = |why| Error::StaleRef(format!("@e{number} {why}"));
        let (id, world) = state.refs.owner(number).ok_or_else(|| stale("was never given out in this session"))?;
        let frame = state.frames.get(id).filter(|frame| frame.world.as_ref().is_some_and(|it| it.unique_id == *world));
        if frame.ok_or_else(|| stale("is from an earlier page"))?.tab != state.active {
            return Err(stale("is in another tab (see `tab`)"));
        }
        Ok(Element::numbered(id.clone(), number))
    }

    async fn selector_request(&self, frame: &str, selector: &str, index: Option<i64>) -> Result<Value> {
        let mut secret_values: Vec<String> = Vec::new();
        if selector.contains('[') {
            secret_values = self.ask(frame, "testedValues", json!({ "selector": selector })).await?;
            secret_values.retain(|value| self.redactor().finds_secret_in(value));
        }
        Ok(json!({ "selector": selector, "index": index, "secretValues": secret_values }))
    }

    /// The best match: exact before partial, a control before plain text, then the first. It sees only redacted text.
    async fn locate_by_words(&self, target: &Target, by: &Locator, text: &str, is_exact: bool) -> Result<Element> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Candidate {
            text: String,
            is_control: bool,
        }
        let frame = self.chosen_frame()?;
        let role = if let Locator::Role(role) = by { Some(role.to_lowercase()) } else { None };
        let wanted = one_line(text);
        let rank = |(index, candidate): (usize, &Candidate)| {
            let said = self.redactor().text(&candidate.text);
            let is_partial = || said.split(MASK).any(|part| part.to_lowercase().contains(&wanted.to_lowercase()));
            let is_whole = *said == wanted && candidate.text == wanted;
            (is_whole || (!is_exact && is_partial()))
                .then(|| (!is_whole, !said.eq_ignore_ascii_case(&wanted), !candidate.is_control, index))
        };
        let best = async |spans_lines: bool| {
            let request = json!({ "by": <&str>::from(by), "text": text, "role": role, "spansLines": spans_lines });
            let candidates: Vec<Candidate> =
                self.read_whole(&frame, None, || self.ask(&frame, "candidates", request.clone())).await?;
            Result::<_>::Ok(candidates.iter().enumerate().filter_map(rank).min())
        };
        // Decided here, after redaction, or the choice itself would tell that a secret had matched.
        let best = match best(false).await? {
            None if *by == Locator::Text && wanted.contains(' ') => best(true).await?,
            found => found,
        };
        let (.., index) = best
            .ok_or_else(|| Error::NotFound(format!("nothing shown has {target}; take a snapshot, or `wait` for it")))?;
        let number = self.ask_naming(&frame, "pickCandidate", json!({ "index": index })).await?;
        Ok(Element::numbered(frame, number))
    }
}
