//! Checkboxes and lists of options, native or ARIA.

use std::time::Duration;

use chaperone_policy::attribution::{Control, Input};
use serde::Deserialize;
use serde_json::json;

use crate::{Browser, Element, Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checkable {
    r#ref: u64,
    control: Control,
    is_checked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    r#ref: u64,
    control: Control,
    is_native: bool,
    is_multiple: bool,
    takes_text: bool,
    options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    r#ref: u64,
    label: String,
    value: Option<String>,
    disabled: bool,
    /// Already one of several choices, so a click would take it back.
    #[serde(default)]
    is_held: bool,
}

const MOST_REDRAWS: usize = 8;
const POLL: Duration = Duration::from_millis(25);

impl Browser {
    /// Returns the control, and whether it had to be clicked.
    pub async fn set_checked(&self, element: &Element, wanted: bool) -> Result<(Control, bool)> {
        let found: Checkable = self.ask_about(element, "checkable", json!({})).await?;
        if found.is_checked == wanted {
            return Ok((found.control, false));
        }
        if found.control.role == "radio" && !wanted {
            return Err(Error::NotActionable(
                "a radio button cannot be unchecked; check another one of its group".into(),
            ));
        }
        let element = element.sibling(found.r#ref);
        self.click(&element, 1).await?;
        for _ in 0..20 {
            match self.ask_about::<Checkable>(&element, "checkable", json!({})).await {
                Ok(now) if now.is_checked != wanted => tokio::time::sleep(POLL).await,
                // A page may answer by drawing the list anew.
                Ok(_) | Err(Error::StaleRef(_) | Error::PageChanged) => return Ok((found.control, true)),
                Err(error) => return Err(error),
            }
        }
        Err(Error::Mismatch(format!("it was clicked, and is still {}", if wanted { "unchecked" } else { "checked" })))
    }

    /// Chooses options by label or value. Returns the control and the chosen labels.
    pub async fn select(&self, element: &Element, wanted: &[String]) -> Result<(Control, Vec<String>)> {
        let list = self.options(element).await?;
        let element = element.sibling(list.r#ref);
        if wanted.len() > 1 && !list.is_multiple {
            return Err(Error::BadArgument("this list takes one option; put quotes around a label with spaces".into()));
        }
        let mut labels = Vec::new();
        if !list.is_native {
            for wanted in wanted {
                let mut picked = self.pick_from_widget(&element, wanted).await;
                // A list that filters draws its options anew for each key, and the last may come late.
                for _ in 0..MOST_REDRAWS {
                    if matches!(picked, Err(Error::StaleRef(_))) {
                        picked = self.pick_from_widget(&element, wanted).await;
                    }
                }
                labels.push(picked?);
            }
            return Ok((list.control, labels));
        }
        let (indexes, chosen): (Vec<_>, Vec<_>) =
            wanted.iter().map(|it| self.choose(&list, it)).collect::<Result<_>>()?;
        labels.extend(chosen.into_iter().map(|choice: &Choice| choice.label.clone()));
        self.begin_input(Input::Activation(list.control.clone()))?;
        if !self.deliver(self.ask_about(&element, "chooseOptions", json!({ "indexes": indexes }))).await? {
            return Err(Error::Mismatch("the page changed the choice back".into()));
        }
        Ok((list.control, labels))
    }

    /// Opens the widget if it is closed, types into it if it filters, and clicks the option.
    async fn pick_from_widget(&self, element: &Element, wanted: &str) -> Result<String> {
        let mut list = self.options(element).await?;
        if list.options.is_empty() {
            self.unfold(element).await?;
            list = self.await_option(element, wanted, if list.takes_text { 8 } else { 60 }).await?;
        }
        if list.takes_text && matches!(self.choose(&list, wanted), Err(Error::NotFound(_))) {
            self.fill(element, "").await?;
            self.type_text(element, wanted).await?;
            list = self.await_option(element, wanted, 120).await?;
        }
        let (_, choice) = self.choose(&list, wanted)?;
        if !choice.is_held {
            self.click(&element.sibling(choice.r#ref), 1).await?;
            self.await_taken(element, choice).await?;
        }
        Ok(choice.label.clone())
    }

    /// A combobox may lie under the chips of its own choices. It then opens by the key that ARIA prescribes.
    async fn unfold(&self, element: &Element) -> Result<()> {
        match self.click(element, 1).await {
            Err(covered @ Error::Covered(_)) => {
                self.focus(element).await.map_err(|_| covered)?;
                self.press(&"ArrowDown".parse().map_err(Error::BadArgument)?).await.map(drop)
            }
            clicked => clicked.map(drop),
        }
    }

    async fn await_taken(&self, element: &Element, choice: &Choice) -> Result<()> {
        for _ in 0..40 {
            match self.ask_about(element, "optionTaken", json!({ "option": choice.r#ref })).await {
                Ok(false) => tokio::time::sleep(POLL).await,
                Ok(true) | Err(Error::StaleRef(_) | Error::PageChanged) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        Err(Error::Mismatch(format!("{:?} was clicked, and the list did not take it", choice.label)))
    }

    async fn await_option(&self, element: &Element, wanted: &str, polls: u32) -> Result<List> {
        for _ in 0..polls {
            let list = self.options(element).await?;
            if !matches!(self.choose(&list, wanted), Err(Error::NotFound(_))) {
                return Ok(list);
            }
            tokio::time::sleep(POLL).await;
        }
        self.options(element).await
    }

    async fn options(&self, element: &Element) -> Result<List> {
        let mut list: List = self.ask_about(element, "optionsOf", json!({})).await?;
        let redactor = self.redactor();
        for choice in &mut list.options {
            choice.label = redactor.text(&choice.label).into_inner();
            choice.value.take_if(|value| redactor.finds_secret_in(value));
        }
        Ok(list)
    }

    fn choose<'a>(&self, list: &'a List, wanted: &str) -> Result<(usize, &'a Choice)> {
        let matching = |is_same: &dyn Fn(&str) -> bool| -> Vec<_> {
            list.options
                .iter()
                .enumerate()
                .filter(|(_, it)| is_same(&it.label) || it.value.as_deref().is_some_and(is_same))
                .collect()
        };
        let mut found = matching(&|text| text == wanted);
        if found.is_empty() {
            found = matching(&|text| text.to_lowercase() == wanted.trim().to_lowercase());
        }
        // A country may head the list and appear again in its place.
        found.dedup_by(|(_, later), (_, first)| {
            later.value.is_some() && (&later.value, &later.label) == (&first.value, &first.label)
        });
        let describe = |choice: &Choice| match choice.value.as_ref().filter(|value| **value != choice.label) {
            Some(value) => format!("{:?} (value {value:?})", choice.label),
            None => format!("{:?}", choice.label),
        };
        match found.as_slice() {
            [(_, choice)] if choice.disabled => {
                Err(Error::NotActionable(format!("the option {} is disabled", describe(choice))))
            }
            [only] => Ok(*only),
            [] => {
                let mut options: Vec<_> = list.options.iter().collect();
                options.sort_by_key(|choice| !choice.label.to_lowercase().contains(&wanted.to_lowercase()));
                let some: Vec<_> = options.iter().take(20).map(|choice| describe(choice)).collect();
                Err(Error::NotFound(format!(
                    "none of the {} options is {wanted:?}: {}",
                    options.len(),
                    some.join(", ")
                )))
            }
            several => {
                let all: Vec<_> = several.iter().take(20).map(|(_, choice)| describe(choice)).collect();
                Err(Error::Ambiguous(format!(
                    "{wanted:?} is ambiguous: {}; use a label or value that only one has",
                    all.join(", ")
                )))
            }
        }
    }
}
