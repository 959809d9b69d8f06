//! `submit`: ask first, then click. No request waits meanwhile, so a slow owner cannot trip the page's own timeout.

use std::{sync::Arc, time::Instant};

use chaperone_approvals::{Claims, Subject};
use chaperone_audit::{Kind, Outcome};
use chaperone_browser::{Element, Evidence, FieldKind, FormField};
use chaperone_policy::{attribution::Control, secrets::is_secret_parameter, total::read_totals};
use serde_json::json;
use tokio::time::{Duration, timeout};

use super::{
    holds::{Ended, Hold},
    prompt::Case,
    release::Released,
};
use crate::{
    failure::{Failure, Result},
    session::Session,
};

const CLICK_TIMEOUT: Duration = Duration::from_secs(15);

impl Session {
    /// Puts a click to the owner, and returns the approval's id. The click follows by itself once approved.
    pub async fn ask_to_click(self: &Arc<Self>, element: Element, claims: Claims) -> Result<String> {
        let tab = self.browser.active_tab()?;
        let control = self.browser.check_clickable(&element).await?;
        let evidence = self.browser.evidence(&element).await?;
        let case = Case::of_submit(self, &tab, evidence, control, claims)?;
        let activations = self.browser.activation_count();
        let identity = json!([element.number(), activations, case.prompt]).to_string();
        let asked_before = self
            .guard
            .state
            .lock()
            .holds
            .iter()
            .find(|hold| hold.identity == identity && hold.pending_id().is_some())
            .map(|hold| hold.key);
        let key = asked_before.unwrap_or_else(|| {
            self.spawn_hold(Hold::new(Subject::Submit, identity), |session, key| async move {
                let is_replaced = session.guard.until(|state| {
                    state.holds.iter().any(|it| it.subject == Subject::Submit && it.key > key).then_some(())
                });
                let abandoned = async {
                    tokio::select! {
                        () = session.browser.activated_after(activations) => {}
                        () = is_replaced => {}
                    }
                };
                let permit = session.ask_about(key, &case, abandoned).await?;
                let (_turn, _one_at_a_time) = (session.turn.lock().await, session.guard.releasing.lock().await);
                let released = Released::now(permit, &tab);
                let clicked = timeout(CLICK_TIMEOUT, async {
                    session.check_unchanged(&element, &case, activations).await?;
                    session.open_cover(key, &released, &case, None);
                    session.click_through_confirm(&element).await.map_err(|failure| failure.message)
                });
                match clicked.await.unwrap_or_else(|_| Err("the page does not answer".into())) {
                    Err(why) if session.guard.cover_is_unused() => {
                        session.guard.close_cover();
                        Err(Ended::not_sent(released, why))
                    }
                    _ => Ok(session.confirm(released, &case).await),
                }
            })
        });
        let asked = self.guard.until(|state| match state.holds.iter().find(|hold| hold.key == key) {
            Some(hold) => hold.approval_id().map(|id| Some(id.to_owned())),
            None => Some(None),
        });
        asked.await.ok_or_else(|| Failure::failed("not_asked", "the owner could not be asked"))
    }

    async fn check_unchanged(&self, element: &Element, case: &Case, activations: u64) -> Result<(), String> {
        let changed =
            |what: &str| Err(format!("{what} changed after the owner was asked; check the page and submit again"));
        if self.browser.activation_count() != activations || self.browser.active_tab().as_ref() != Ok(&case.tab) {
            return changed("the page");
        }
        let Ok((control, now)) = tokio::try_join!(self.browser.control(element), self.browser.evidence(element)) else {
            return changed("the page");
        };
        if case.control.as_ref().map(essence) != Some(essence(&control)) || now.url != case.evidence.url {
            return changed("the control");
        }
        // It would be taken for the click's own question.
        if self.browser.dialog().is_some() {
            return changed("the page");
        }
        if !lasting_fields(&now).eq(lasting_fields(&case.evidence)) {
            return changed("the form's values");
        }
        if read_totals(&control.name, &now.text) != case.totals.shown {
            return changed("the total");
        }
        case.totals.recheck(&self.guard)
    }

    /// "Are you sure?" is the question that the owner has just answered.
    async fn click_through_confirm(&self, element: &Element) -> Result<()> {
        let click = async {
            let started = Instant::now();
            self.browser.click(element, 1).await?;
            // A page may ask from a timer.
            self.browser.let_react(element.frame(), started).await;
            Ok(())
        };
        tokio::select! {
            clicked = click => return clicked,
            opened = self.browser.dialog_opened() => opened?,
        }
        if self.browser.dialog().is_some_and(|dialog| dialog.kind == "confirm") {
            let dialog = self.browser.answer_dialog(true, None).await?;
            self.record(
                Kind::Command,
                Outcome::Done,
                json!({ "cmd": "dialog accept", "output": dialog.message, "by": "submit" }),
            );
        }
        Ok(())
    }
}

fn essence(control: &Control) -> (&str, &str, Option<&str>) {
    (&control.role, &control.name, control.destination.as_deref())
}

/// Pages renew their hidden tokens by themselves. An id that merely looks random is no token.
fn lasting_fields(evidence: &Evidence) -> impl Iterator<Item = &FormField> {
    evidence
        .fields
        .iter()
        .filter(|field| field.kind != FieldKind::Hidden || !is_secret_parameter(&field.name, &field.value))
}
