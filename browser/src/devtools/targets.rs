//! Prepares each tab, cross-site frame and worker before any of its scripts run.

use std::time::Instant;

use chromiumoxide_cdp::cdp::{
    browser_protocol::{emulation, fetch, network, page, target},
    js_protocol::runtime,
};

use super::{
    connection::BROWSER,
    events::{TargetEvent, TargetInfo},
    state::{State, Tab},
};
use crate::{
    Browser, Error, Happening,
    page::{BINDING, SCRIPT, WORLD},
};

impl Browser {
    pub const MOST_TABS: usize = 32;

    pub(crate) fn auto_attach(types: &[&str]) -> target::SetAutoAttachParams {
        let filter = types.iter().map(|kind| target::FilterEntry { r#type: Some((*kind).into()), exclude: None });
        target::SetAutoAttachParams {
            flatten: Some(true),
            filter: Some(target::TargetFilter::new(filter.collect::<Vec<_>>())),
            ..target::SetAutoAttachParams::new(true, true)
        }
    }

    pub(super) fn on_attached(&self, state: &mut State, parent_session: &str, event: TargetEvent) {
        let (session, TargetInfo { target_id: id, r#type: kind, opener_id, parent_frame_id, browser_context_id, .. }) =
            (event.session_id, event.target_info);
        if kind == "browser" {
            return;
        }
        if let Some(own) = self.devtools.context() {
            if parent_session == BROWSER && browser_context_id.as_ref() != Some(own) {
                self.devtools.send(&session, runtime::RunIfWaitingForDebuggerParams::default());
                return self
                    .devtools
                    .send(BROWSER, target::DetachFromTargetParams { session_id: Some(session.into()) });
            }
            // Target by target, so that other contexts are left alone. What this misses has no way out.
            self.devtools.send(&session, fetch::EnableParams::default());
        }
        // A guest can make contexts of its own.
        if kind == "page" && self.guests.lock().are_present() {
            self.devtools.send(BROWSER, self.download_setting(browser_context_id));
        }
        let tab = if kind == "page" { Some(id.clone()) } else { state.tab_of_session(parent_session) };
        state.sessions.insert(session.clone(), tab.clone());
        // Only the start and end of requests are wanted, not their bodies.
        let network = network::EnableParams::builder().max_total_buffer_size(0).max_post_data_size(1).build();
        self.devtools.send(&session, network);
        self.devtools.send(&session, Self::auto_attach(&["iframe", "worker"]));
        if let (Some(tab), "page" | "iframe") = (tab, kind.as_str()) {
            let frame = state.frame_in(&tab, &id);
            frame.parent = frame.parent.take().or(parent_frame_id);
            self.prepare_document(&session);
        }
        self.devtools.send(&session, runtime::RunIfWaitingForDebuggerParams::default());
        if kind == "page" {
            self.add_tab(state, id, session, opener_id);
        }
    }

    pub(super) fn on_detached(&self, state: &mut State, session: &str) {
        self.devtools.abandon(session, &Error::PageChanged);
        state.sessions.remove(session);
        state.sockets.retain(|_, socket| socket.session != session);
        state.forget_contexts(|context| context.session == session);
        let Some(closed) = state.tabs.extract_if(.., |tab| tab.session == session).next() else { return };
        state.frames.retain(|_, frame| frame.tab != closed.id);
        if state.active != closed.id {
            return;
        }
        state.happen(Happening::TabClosed);
        let next = closed.opener.filter(|opener| state.tab(opener).is_some());
        match next.or_else(|| Some(state.visible_tabs().last()?.id.clone())) {
            Some(next) => state.active = next,
            None => self.devtools.send(BROWSER, target::CreateTargetParams::new("about:blank")),
        }
    }

    fn prepare_document(&self, session: &str) {
        let devtools = &self.devtools;
        devtools.send(session, page::EnableParams::default());
        devtools.send(session, page::SetLifecycleEventsEnabledParams::new(true));
        devtools.send(session, page::SetInterceptFileChooserDialogParams::new(true));
        devtools.send(session, emulation::SetFocusEmulationEnabledParams::new(true));
        // With only a loopback interface, Chromium would tell pages that they are offline. This throttles nothing.
        devtools.send(session, network::OverrideNetworkStateParams::new(false, 1, 1e7, 1e7));
        devtools.send(session, runtime::EnableParams::default());
        devtools.send(
            session,
            runtime::AddBindingParams { name: BINDING.into(), execution_context_name: Some(WORLD.into()) },
        );
        let script = page::AddScriptToEvaluateOnNewDocumentParams {
            world_name: Some(WORLD.into()),
            run_immediately: Some(true),
            ..page::AddScriptToEvaluateOnNewDocumentParams::new(SCRIPT.as_str())
        };
        devtools.send(session, script);
    }

    fn add_tab(&self, state: &mut State, id: String, session: String, opener: Option<String>) {
        let is_own = opener.is_none() && std::mem::take(&mut state.expects_hidden_tab);
        let is_extra = !is_own && state.tabs.len() >= Self::MOST_TABS;
        let is_hidden = is_own || is_extra;
        state.window_asked = None;
        if is_extra {
            state.happen(Happening::TooManyTabs);
            self.devtools.send(BROWSER, target::CloseTargetParams::new(id.clone()));
        } else if state.active_tab().is_err() {
            state.active.clone_from(&id);
        } else if opener.is_some() {
            state.happen(Happening::TabOpened(id.clone()));
        }
        state.tabs.push(Tab {
            // What a pop-up sends before its first page arrives is its opener's doing.
            is_touched: opener.as_ref().and_then(|opener| state.tab(opener)).is_some_and(|opener| opener.is_touched),
            id,
            session,
            opener,
            is_hidden,
            opened_at: Instant::now(),
            committed_at: None,
            follows_touched: false,
            is_crashed: false,
            dialog: None,
            chosen_frame: None,
        });
    }
}
