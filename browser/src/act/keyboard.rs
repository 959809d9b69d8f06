//! Typing and keys.

use std::time::Duration;

use chaperone_policy::{
    attribution::{Control, Input},
    one_line, shorten,
};
use chromiumoxide_cdp::cdp::browser_protocol::input::InsertTextParams;
use futures_util::{FutureExt, future::try_join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Chord;
use crate::{Browser, Element, Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    r#ref: u64,
    control: Control,
    before: String,
    is_picked: bool,
    is_rich: bool,
    /// A code editor, whose text is not in the field that takes the keys.
    is_editor: bool,
    is_secret: bool,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct KeyTarget {
    frame: Option<String>,
    control: Control,
    is_editing: bool,
    /// The field's value and the selected text.
    holds: String,
}

impl Browser {
    /// Replaces a field's text. Returns the field, and what it now shows if it reformatted the text.
    pub async fn fill(&self, element: &Element, text: &str) -> Result<(Control, Option<String>)> {
        let (field, session) = self.begin_typing(element, text, true).await?;
        if field.is_rich {
            // An editor learns of the new selection from an event, and would otherwise type at its old one.
            self.ask::<Value>(&element.frame, "drawn", Value::Null).await?;
        }
        if field.is_editor {
            self.strike(&session, &"Control+a".parse().map_err(Error::BadArgument)?).await?;
        }
        if field.is_editor || field.is_rich && !field.before.is_empty() || text.is_empty() && !field.is_picked {
            self.strike(&session, &"Backspace".parse().map_err(Error::BadArgument)?).await?;
        }
        self.expect_landing(&element.frame);
        if !field.is_picked && !text.is_empty() {
            self.devtools.call(&session, InsertTextParams::new(text)).await?;
        }
        // An editor shows line numbers between the lines.
        let fits = |held: &str, wanted: &str| {
            if field.is_editor { wanted.split(' ').all(|word| held.contains(word)) } else { held == wanted }
        };
        let confirmed = self.until(|state| state.frames.get(&element.frame)?.has_input_landed.then_some(()));
        let shown = tokio::select! {
            biased;
            Ok(()) = confirmed, if !field.is_editor => None,
            shown = self.read_back(element, &field, text, fits) => shown?,
        };
        Ok((field.control, shown))
    }

    /// Adds to a field's text, key by key.
    pub async fn type_text(&self, element: &Element, text: &str) -> Result<(Control, Option<String>)> {
        let (field, session) = self.begin_typing(element, text, false).await?;
        // As keys, a tab would leave the field and a line break could send it.
        let events = text.chars().filter(|_| !field.is_picked).flat_map(|character| match character {
            ' '..='~' => Chord::of_character(character)
                .events()
                .map(|it| self.devtools.call(&session, it).map(|done| done.map(drop)).left_future())
                .into(),
            _ => vec![
                self.devtools
                    .call(&session, InsertTextParams::new(character))
                    .map(|done| done.map(drop))
                    .right_future(),
            ],
        });
        try_join_all(events.collect::<Vec<_>>()).await?;
        // The text may have been there already, so the field must also have changed.
        let before = (!field.is_picked && !text.trim().is_empty()).then(|| one_line(&field.before));
        let has_changed = |held: &str| before.as_deref().is_none_or(|before| held != before && held != essence(before));
        let shown =
            self.read_back(element, &field, text, |held, wanted| held.contains(wanted) && has_changed(held)).await?;
        Ok((field.control, shown))
    }

    pub async fn focus(&self, element: &Element) -> Result<Control> {
        self.begin_gentle_input(element).await?;
        self.ask_about(element, "focusOn", json!({})).await
    }

    /// Presses a key wherever the focus is. Returns the frame that took it, and whether it may have set something off.
    pub async fn press(&self, chord: &Chord) -> Result<(String, bool)> {
        let mut frame = self.active_tab()?;
        let target = loop {
            self.adopt_child_frames(&frame).await?;
            match self.ask(&frame, "keyTarget", json!({ "key": chord.key })).await? {
                KeyTarget { frame: Some(inner), .. } => frame = inner,
                target => break target,
            }
        };
        // Copying or editing a secret would let the agent reshape it until redaction no longer knows it.
        if !matches!(chord.key.as_str(), "Tab" | "Enter" | "Escape") && self.redactor().knows_secret_in(&target.holds) {
            return Err(Error::SecretSelection);
        }
        let is_gentle = chord.is_gentle(target.is_editing);
        let input = match target.control {
            _ if is_gentle => Input::Gentle,
            control if chord.presses_control() => Input::Activation(control),
            // The focused control must not vouch for a shortcut that has nothing to do with it.
            _ => Input::Activation(Control { role: "key".into(), name: chord.to_string(), ..Control::default() }),
        };
        let session = self.begin_input(input)?;
        let striking = self.strike(&session, chord);
        match if is_gentle { striking.await } else { self.deliver(striking).await } {
            Ok(()) | Err(Error::PageChanged) => Ok((frame, !is_gentle)),
            Err(error) => Err(error),
        }
    }

    async fn strike(&self, session: &str, chord: &Chord) -> Result<()> {
        try_join_all(chord.events().map(|event| self.devtools.call(session, event))).await.map(drop)
    }

    async fn begin_typing(&self, element: &Element, text: &str, replace: bool) -> Result<(Field, String)> {
        let session = self.begin_gentle_input(element).await?;
        let field: Field = self.ask_about(element, "beginTyping", json!({ "text": text, "replace": replace })).await?;
        if field.is_secret {
            self.learn(&[text.to_owned()]);
        } else if !replace && self.redactor().knows_secret_in(&field.before) {
            return Err(Error::SecretSelection);
        }
        Ok((field, session))
    }

    /// A mask may add spaces and signs, or change case. Anything else is a mismatch, unless the page catches up.
    async fn read_back(
        &self,
        element: &Element,
        field: &Field,
        text: &str,
        fits: impl Fn(&str, &str) -> bool,
    ) -> Result<Option<String>> {
        let mut held = String::new();
        for pause in [0, 20, 50, 150] {
            if pause > 0 {
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            if self.state.lock().is_navigating(&element.frame) {
                return Ok(None);
            }
            held = self.ask(&element.frame, "typedValue", json!({ "ref": field.r#ref })).await?;
            if fits(&one_line(&held), &one_line(text)) {
                return Ok(None);
            }
        }
        let shown = if field.is_secret {
            "something else".into()
        } else {
            format!("{:?}", shorten(&self.redactor().text(&held), 200))
        };
        // To a number, a lost point or sign is no mere formatting.
        let is_number = text.parse::<f64>().is_ok() && text.contains(['.', '-']);
        if !is_number && !essence(text).is_empty() && fits(&essence(&held), &essence(text)) {
            return Ok(Some(shown));
        }
        Err(Error::Mismatch(format!("the field did not take the text: it holds {shown}")))
    }
}

/// What no formatting changes.
fn essence(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
