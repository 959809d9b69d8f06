//! Tabs, frames and dialogs.

use std::time::Instant;

use chaperone_policy::{
    attribution::{Control, Input},
    gate::{Reading, reading_of},
};
use chromiumoxide_cdp::cdp::browser_protocol::{network, page, target};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Browser, Dialog, Element, Error, Result, TabId,
    devtools::{connection::BROWSER, events::TargetInfo},
};

#[derive(Debug, Clone)]
pub struct TabSummary {
    pub id: TabId,
    pub url: String,
    pub title: String,
    pub is_active: bool,
}

impl Browser {
    pub fn active_tab(&self) -> Result<TabId> {
        Ok(self.state.lock().active_tab()?.id.clone())
    }

    /// The active tab, if it is waiting for a page.
    pub fn navigating_tab(&self) -> Option<TabId> {
        let state = self.state.lock();
        state.is_navigating(&state.active).then(|| state.active.clone())
    }

    /// A tab's number, from 0, as `tab N` takes it.
    pub fn tab_number(&self, id: &str) -> Option<usize> {
        self.state.lock().visible_tabs().position(|tab| tab.id == id)
    }

    pub fn is_popup(&self, id: &str) -> bool {
        self.state.lock().tab(id).is_some_and(|tab| tab.opener.is_some())
    }

    /// When the tab's current document arrived.
    pub fn loaded_at(&self, id: &str) -> Option<Instant> {
        self.state.lock().tab(id)?.committed_at
    }

    pub async fn tabs(&self) -> Result<Vec<TabSummary>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Targets {
            target_infos: Vec<TargetInfo>,
        }
        let Targets { target_infos } = self.devtools.call_as(BROWSER, target::GetTargetsParams::default()).await?;
        let state = self.state.lock();
        let summary = |id: &TabId| {
            let info = target_infos.iter().find(|info| info.target_id == *id)?;
            Some(TabSummary {
                id: id.clone(),
                url: info.url.clone(),
                title: info.title.clone(),
                is_active: *id == state.active,
            })
        };
        Ok(state.visible_tabs().filter_map(|tab| summary(&tab.id)).collect())
    }

    pub async fn new_tab(&self) -> Result<()> {
        if self.state.lock().tabs.len() >= Self::MOST_TABS {
            return Err(Error::NotActionable(format!(
                "{} tabs are open, which is the limit; close one",
                Self::MOST_TABS
            )));
        }
        let (id, _) = self.create_tab().await?;
        self.state.lock().active = id;
        Ok(())
    }

    pub async fn switch_tab(&self, number: usize) -> Result<()> {
        let id = self.tab_by_number(number)?;
        self.state.lock().active.clone_from(&id);
        self.devtools.call(BROWSER, target::ActivateTargetParams::new(id)).await.map(drop)
    }

    /// Closes a tab, or the active one.
    pub async fn close_tab(&self, number: Option<usize>) -> Result<()> {
        let id = number.map_or_else(|| self.active_tab(), |number| self.tab_by_number(number))?;
        if self.state.lock().visible_tabs().count() == 1 {
            return Err(Error::NotActionable("this is the last tab; `close` ends the session".into()));
        }
        self.state.lock().record_input(&id, Input::Navigation);
        self.devtools.call(BROWSER, target::CloseTargetParams::new(id.clone())).await?;
        self.until(|state| state.tab(&id).is_none().then_some(())).await
    }

    /// Closes a pop-up whose first page was refused.
    pub fn close_if_blank(&self, id: &str) {
        if self.is_popup(id) && self.url_of(id) == "about:blank" {
            self.state.lock().tab_mut(id).into_iter().for_each(|tab| tab.is_hidden = true);
            self.devtools.send(BROWSER, target::CloseTargetParams::new(id.to_owned()));
        }
    }

    /// Makes selectors and scripts address the frame that `owner` holds, or the main frame again.
    pub async fn choose_frame(&self, owner: Option<&Element>) -> Result<()> {
        let mut frame = None;
        if let Some(owner) = owner {
            self.adopt_child_frames(&owner.frame).await?;
            frame = self.ask_about(owner, "read", json!({ "what": "frame" })).await?;
        }
        let tab = self.active_tab()?;
        self.state.lock().tab_mut(&tab).ok_or(Error::PageChanged)?.chosen_frame = frame;
        Ok(())
    }

    /// The dialog that keeps the active tab from answering.
    pub fn dialog(&self) -> Option<Dialog> {
        self.state.lock().tab_with_dialog()?.dialog.clone()
    }

    /// Whether a dialog or a navigation may keep the page from answering.
    pub fn is_stuck(&self) -> bool {
        self.dialog().is_some() || self.navigating_tab().is_some()
    }

    pub async fn dialog_opened(&self) -> Result<()> {
        self.until(|state| state.tab_with_dialog().map(drop)).await
    }

    /// Accepting goes on with what the last click began, so it counts as that control's activation.
    pub async fn answer_dialog(&self, accept: bool, text: Option<String>) -> Result<Dialog> {
        let dialog = self.dialog().ok_or_else(|| Error::NotFound("no dialog is open".into()))?;
        let (tab, session) = {
            let mut state = self.state.lock();
            let (tab, session) =
                state.tab_with_dialog().map(|tab| (tab.id.clone(), tab.session.clone())).ok_or(Error::PageChanged)?;
            // An icon says nothing, but its "Delete it?" does.
            let asks_final = reading_of(&dialog.message) == Reading::Final;
            let opener = state
                .history
                .last_control()
                .filter(|it| !it.is_navigation() && (it.reading() == Reading::Final || !asks_final))
                .cloned();
            let control = opener.unwrap_or_else(|| Control {
                role: "dialog".into(),
                name: dialog.message.clone(),
                ..Control::default()
            });
            state.record_input(&tab, if accept { Input::Activation(control) } else { Input::Gentle });
            (tab, session)
        };
        let prompt_text = text.or_else(|| Some(dialog.default_text.clone()));
        self.devtools.call(&session, page::HandleJavaScriptDialogParams { accept, prompt_text }).await?;
        self.until(|state| (state.tab(&tab).and_then(|tab| tab.dialog.as_ref()) != Some(&dialog)).then_some(()))
            .await?;
        Ok(dialog)
    }

    /// Does some work in a tab that the agent never sees and whose requests never leave. It gets the session and frame.
    pub(crate) async fn with_hidden_tab<T>(&self, work: impl AsyncFnOnce(&str, &str) -> Result<T>) -> Result<T> {
        struct Closing<'a>(&'a Browser, TabId);
        impl Drop for Closing<'_> {
            fn drop(&mut self) {
                self.0.devtools.send(BROWSER, target::CloseTargetParams::new(self.1.clone()));
            }
        }
        self.state.lock().expects_hidden_tab = true;
        let (id, session) = self.create_tab().await?;
        let tab = Closing(self, id);
        self.devtools.send(&session, network::SetBypassServiceWorkerParams::new(true));
        work(&session, &tab.1).await
    }

    async fn create_tab(&self) -> Result<(TabId, String)> {
        let id = self
            .devtools
            .call(BROWSER, target::CreateTargetParams::new("about:blank"))
            .await?
            .target_id
            .inner()
            .clone();
        let session = self.until(|state| Some(state.tab(&id)?.session.clone())).await?;
        self.world(&id).await?;
        Ok((id, session))
    }

    fn tab_by_number(&self, number: usize) -> Result<TabId> {
        let state = self.state.lock();
        let tab = state.visible_tabs().nth(number);
        tab.map(|tab| tab.id.clone())
            .ok_or_else(|| Error::NotFound(format!("there is no tab {number}; `tab` lists them")))
    }
}
