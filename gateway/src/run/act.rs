//! Commands that give the page input.

use std::sync::Arc;

use chaperone_approvals::Claims;
use chaperone_audit::{Kind, Outcome};
use chaperone_browser::Element;
use chaperone_policy::{attribution::Control, gate::Reading};
use serde_json::json;

use super::report::Report;
use crate::{
    command::{
        Command,
        grammar::{Dialog, Direction},
    },
    failure::{Failure, Result},
    reply::Output,
    session::Session,
};

/// How many frames an input gets to show what it caused, where the page has not plainly finished with it.
const AFTER_ACTIVATION: usize = 2;
const AFTER_GENTLE: usize = 1;

impl Session {
    pub(super) async fn act(self: &Arc<Self>, command: &Command, report: &mut Report) -> Result<Output> {
        let browser = &self.browser;
        let tab = browser.active_tab()?;
        let (said, frame, frames) = match command {
            Command::Press { key } => {
                let (frame, is_activation) = browser.press(key).await?;
                ("Pressed the key".into(), frame, if is_activation { AFTER_ACTIVATION } else { AFTER_GENTLE })
            }
            Command::Dialog(answer) => {
                let (accept, text) =
                    if let Dialog::Accept { text } = answer { (true, text.clone()) } else { (false, None) };
                let dialog = browser.answer_dialog(accept, text).await?;
                (
                    format!("{} the {} dialog", if accept { "Accepted" } else { "Dismissed" }, dialog.kind),
                    tab.clone(),
                    AFTER_ACTIVATION,
                )
            }
            Command::Scroll { direction, pixels, selector } => {
                let within = self.locate_if_given(selector.as_ref()).await?;
                (
                    self.scroll(within.as_ref(), *direction, *pixels).await?,
                    within.map_or(tab.clone(), |it| it.frame().into()),
                    AFTER_GENTLE,
                )
            }
            _ => {
                let element = browser
                    .locate(command.target().ok_or_else(|| Failure::bad_command("this is not an action"))?)
                    .await?;
                if matches!(command, Command::Click { .. } | Command::Dblclick { .. })
                    && self.must_ask_first(&element).await?
                {
                    return Err(report.held_by(self.ask_to_click(element, Claims::default()).await?));
                }
                let (said, frames) = self.act_on(&element, command).await?;
                (said, element.frame().to_owned(), frames)
            }
        };
        report.expects_reaction =
            matches!(command, Command::Click { .. } | Command::Dblclick { .. } | Command::Drag { .. });
        if frames > 0 {
            self.settle(&tab, &frame, frames, report).await?;
        }
        Ok(said.into())
    }

    /// Waits for what an input caused, unless the guard or a dialog stops it first, and notes what changed.
    pub(super) async fn settle(&self, tab: &str, frame: &str, frames: usize, report: &mut Report) -> Result<()> {
        let settled = async {
            if frame == tab
                && let Some(changes) = self.browser.changes_at_rest(tab, report.started).await
            {
                return Ok(Some(changes));
            }
            self.browser.settle(tab, report.started, frames).await?;
            let has_stayed =
                self.browser.loaded_at(tab) < Some(report.started) && self.browser.active_tab().as_deref() == Ok(tab);
            Result::<_>::Ok(if has_stayed { self.browser.changes(frame, report.started).await.ok() } else { None })
        };
        tokio::select! {
            biased;
            () = self.guard.stopped_something(report.started) => {}
            _ = self.browser.dialog_opened() => {}
            changes = settled => report.page = changes?,
        }
        // A step that the owner always allows is carried out like any approval.
        self.guard.uncovered().await;
        Ok(())
    }

    pub(super) async fn locate_if_given(&self, target: Option<&chaperone_browser::Target>) -> Result<Option<Element>> {
        Ok(match target {
            Some(target) => Some(self.browser.locate(target).await?),
            None => None,
        })
    }

    async fn act_on(&self, element: &Element, command: &Command) -> Result<(String, usize)> {
        let browser = &self.browser;
        let did = |verb: &str, control: &Control| format!("{verb} {}", self.mention(control));
        let typed = |verb, (control, shown): (Control, Option<String>)| {
            did(verb, &control)
                + &shown.map(|shown| format!("; the page reformatted it to {shown}")).unwrap_or_default()
        };
        Ok(match command {
            Command::Dblclick { .. } => (did("Double-clicked", &browser.click(element, 2).await?), AFTER_ACTIVATION),
            Command::Hover { .. } => (did("Hovering over", &browser.hover(element).await?), AFTER_GENTLE),
            Command::Focus { .. } => (did("Focused", &browser.focus(element).await?), AFTER_GENTLE),
            Command::Scrollintoview { .. } => {
                (did("Scrolled to", &browser.scroll_into_view(element).await?), AFTER_GENTLE)
            }
            Command::Fill { value, .. } => (typed("Filled", browser.fill(element, value).await?), 0),
            Command::Type { value, .. } => {
                (typed("Typed into", browser.type_text(element, value).await?), AFTER_GENTLE)
            }
            Command::Check { .. } | Command::Uncheck { .. } => {
                let wanted = matches!(command, Command::Check { .. });
                match (browser.set_checked(element, wanted).await?, wanted) {
                    ((control, true), _) => (did(if wanted { "Checked" } else { "Unchecked" }, &control), AFTER_GENTLE),
                    ((control, false), true) => (did("Already checked:", &control), 0),
                    ((control, false), false) => (did("Already unchecked:", &control), 0),
                }
            }
            Command::Select { value, .. } => {
                let (control, labels) = browser.select(element, value).await?;
                (did(&format!("Selected {:?} in", labels.join(", ")), &control), AFTER_GENTLE)
            }
            Command::Drag { to, .. } => {
                (did("Dragged", &browser.drag(element, &browser.locate(to).await?).await?), AFTER_ACTIVATION)
            }
            Command::Upload { file, .. } => {
                (did(&format!("Gave {} to", file.join(", ")), &self.upload(element, file).await?), AFTER_ACTIVATION)
            }
            _ => (did("Clicked", &browser.click(element, 1).await?), AFTER_ACTIVATION),
        })
    }

    /// A socket's message cannot be taken back once the page has queued it, so what reads as final asks first.
    async fn must_ask_first(&self, element: &Element) -> Result<bool> {
        Ok(self.browser.has_open_socket() && self.browser.control(element).await?.reading() == Reading::Final)
    }

    async fn scroll(&self, within: Option<&Element>, direction: Direction, pixels: i32) -> Result<String> {
        let (left, top) = match direction {
            Direction::Up => (0, -pixels),
            Direction::Down => (0, pixels),
            Direction::Left => (-pixels, 0),
            Direction::Right => (pixels, 0),
        };
        let (from, to, end) = self.browser.scroll(within, left, top).await?;
        Ok(if from == to {
            format!("Did not move: already at {to} of {end} pixels")
        } else {
            format!("Scrolled to {to} of {end} pixels")
        })
    }

    async fn upload(&self, element: &Element, paths: &[String]) -> Result<Control> {
        let stage = || {
            paths
                .iter()
                .map(|path| self.agent.workspace.stage(path, self.browser.scratch()))
                .collect::<Result<Vec<_>>>()
        };
        let control = self.browser.upload(element, &tokio::task::block_in_place(stage)?).await?;
        self.record(Kind::File, Outcome::Done, json!({ "action": "upload", "path": paths.join(", ") }));
        Ok(control)
    }

    fn mention(&self, control: &Control) -> String {
        let role: String = control.role.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(40).collect();
        let name = self.browser.redactor().line(control.shown_name(), 80);
        if name.is_empty() { role } else { format!("{role} {name:?}") }
    }
}

impl Command {
    fn target(&self) -> Option<&chaperone_browser::Target> {
        use Command::*;
        match self {
            Click { target }
            | Dblclick { target }
            | Hover { target }
            | Focus { target }
            | Check { target }
            | Uncheck { target } => Some(target),
            Scrollintoview { target } | Fill { target, .. } | Type { target, .. } | Select { target, .. } => {
                Some(target)
            }
            Upload { target, .. } | Drag { from: target, .. } => Some(target),
            _ => None,
        }
    }
}
