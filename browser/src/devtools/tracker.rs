//! Applies events to the state. It runs before any later reply is delivered, so commands never see stale state.

use std::{sync::Arc, time::Instant};

use serde::Deserialize;

use super::{
    connection::{BROWSER, parse},
    events::*,
    state::{Context, FileChooser, Frame, Navigation, Progress, State, log},
};
use crate::{Browser, Dialog, Error, Happening, Result, look::Departure, page::WORLD};

/// Longer console messages are left out whole: cutting one could leave half a secret that redaction would miss.
const LONGEST_MESSAGE: usize = 16 << 10;

impl Browser {
    pub(crate) fn on_event(self: &Arc<Self>, session: &str, method: &str, params: &str) -> Result<()> {
        let state = &mut *self.state.lock();
        // The last events of a guest that has left.
        if session != BROWSER && !state.sessions.contains_key(session) {
            return Ok(());
        }
        match method.split_once('.').unwrap_or_default() {
            ("Fetch", "requestPaused") => self.on_request_paused(state, session, parse(params)?),
            ("Fetch", "authRequired") => self.on_auth_required(parse(params)?),
            ("Network", event) => state.on_network(session, event, params)?,
            ("Browser", event) => self.on_download(state, event, parse(params)?),
            ("Target", "attachedToTarget") => self.on_attached(state, session, parse(params)?),
            ("Target", "detachedFromTarget") => self.on_detached(state, &parse::<TargetEvent>(params)?.session_id),
            ("Inspector", "targetCrashed") => {
                state.tabs.iter_mut().filter(|tab| tab.session == session).for_each(|tab| tab.is_crashed = true);
                state.forget_contexts(|context| context.session == session);
                self.devtools.abandon(session, &Error::TabCrashed);
            }
            ("Runtime", "bindingCalled") => self.on_told(state, session, &parse(params)?)?,
            ("Runtime", event) => state.on_runtime(session, event, params)?,
            ("Input", "dragIntercepted") => state.drag = Some(parse::<DragIntercepted>(params)?.data),
            ("Page", "screencastFrame") => state.screencast = Some(parse(params)?),
            ("Page", event) => state.on_page(session, event, params)?,
            _ => return Ok(()),
        }
        self.changed.send_replace(());
        Ok(())
    }

    fn on_told(&self, state: &mut State, session: &str, call: &BindingCalled) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Told {
            secrets: Vec<String>,
            departure: Option<Departure>,
            #[serde(default)]
            has_landed: bool,
        }
        let told: Told = parse(&call.payload)?;
        self.learn(&told.secrets);
        let is_caller = |world: &Context| world.session == session && world.id == call.execution_context_id;
        let frame = state.frames.values_mut().find(|frame| frame.world.as_ref().is_some_and(is_caller));
        if let Some(frame) = frame {
            frame.departure = told.departure.map(Arc::new).or(frame.departure.take());
            frame.has_input_landed |= told.has_landed;
        }
        Ok(())
    }
}

impl State {
    fn on_page(&mut self, session: &str, event: &str, params: &str) -> Result<()> {
        let Some(tab) = self.tab_of_session(session) else { return Ok(()) };
        match event {
            "javascriptDialogOpening" => {
                let DialogOpening { r#type, message, default_prompt } = parse(params)?;
                self.set_dialog(
                    &tab,
                    Some(Dialog { kind: r#type, message, default_text: default_prompt, opened_at: Instant::now() }),
                );
            }
            "javascriptDialogClosed" => self.set_dialog(&tab, None),
            "windowOpen" => self.window_asked = Some(Instant::now()),
            "fileChooserOpened" => {
                let FileChooserOpened { backend_node_id, mode } = parse(params)?;
                let is_multiple = mode == "selectMultiple";
                self.file_chooser =
                    backend_node_id.map(|node| FileChooser { session: session.into(), node, is_multiple });
                self.happen(Happening::FileChooser);
            }
            "frameNavigated" => self.on_committed(&tab, parse::<FrameEvent>(params)?.frame),
            _ => self.on_frame(&tab, event, parse(params)?),
        }
        Ok(())
    }

    fn on_frame(&mut self, tab: &str, event: &str, params: FrameEvent) {
        let FrameEvent { frame_id: id, .. } = &params;
        if event == "frameAttached" {
            self.frame_in(tab, id).parent = Some(params.parent_frame_id.clone());
            return;
        }
        // A frame that moves to another process is detached from this one, and lives on.
        if event == "frameDetached" && params.reason != "swap" {
            self.frames.remove(id);
        }
        let awaited = self.awaited_document(id).map(|request| request.is_over);
        let Some(frame) = self.frames.get_mut(id) else { return };
        match (event, params.name.as_str()) {
            ("frameRequestedNavigation", _) if params.disposition == "currentTab" => {
                frame.navigation.get_or_insert(Navigation::Asked(Instant::now()));
            }
            ("frameStartedNavigating", _) if !params.navigation_type.to_lowercase().contains("samedocument") => {
                frame.navigation = Some(Navigation::Started);
            }
            ("frameStoppedLoading", _) => {
                frame.progress = Progress::Loaded;
                // The last page's end can be told after the next one's start.
                frame.navigation = match (frame.navigation, awaited) {
                    (Some(Navigation::Started), None) => None,
                    (Some(Navigation::Started), Some(true)) => Some(Navigation::Asked(Instant::now())),
                    (other, _) => other,
                };
            }
            ("lifecycleEvent", "DOMContentLoaded") => frame.progress = frame.progress.max(Progress::Parsed),
            ("lifecycleEvent", "load") => frame.progress = Progress::Loaded,
            ("navigatedWithinDocument", _) => {
                frame.navigation.take_if(|navigation| matches!(navigation, Navigation::Asked(_)));
                if std::mem::replace(&mut frame.url, params.url.clone()) != params.url && id == tab {
                    self.happen(Happening::Navigated { tab: tab.into(), failed: false });
                }
            }
            _ => {}
        }
    }

    fn on_committed(&mut self, tab_id: &str, info: FrameInfo) {
        let failed = info.unreachable_url.is_some();
        let url = info.unreachable_url.unwrap_or(info.url + &info.url_fragment);
        self.origins.extend(
            url::Url::parse(&url)
                .ok()
                .filter(|it| it.has_host() && !failed)
                .map(|it| it.origin().ascii_serialization()),
        );
        self.remove_frames_below(&info.id);
        // A document that has gone reports the end of none of its requests.
        let left = self.requests.iter_mut().filter(|it| it.frame == info.id && it.loader != info.loader_id);
        left.for_each(|request| request.is_over = true);
        let frame = self.frame_in(tab_id, &info.id);
        frame.parent = info.parent_id.or(frame.parent.take());
        (frame.url, frame.loader, frame.stray_slots) = (url.clone(), info.loader_id, 0);
        (frame.progress, frame.navigation, frame.departure) = (Progress::Parsing, None, None);
        let Some(tab) = self.tab_mut(&info.id) else { return };
        tab.follows_touched = std::mem::take(&mut tab.is_touched) && tab.committed_at.is_some();
        (tab.committed_at, tab.chosen_frame, tab.is_crashed, tab.dialog) = (Some(Instant::now()), None, false, None);
        if !tab.is_hidden {
            self.happen(Happening::Navigated { tab: info.id, failed });
        }
    }

    fn on_runtime(&mut self, session: &str, event: &str, params: &str) -> Result<()> {
        match event {
            "executionContextCreated" => {
                let ContextInfo { id, unique_id, name, aux_data } = parse::<ContextEvent>(params)?.context;
                let Some(tab) = self.tab_of_session(session) else { return Ok(()) };
                let context = Some(Context { session: session.into(), id, unique_id });
                if name == WORLD {
                    self.frame_in(&tab, &aux_data.frame_id).world = context;
                } else if aux_data.is_default {
                    self.frame_in(&tab, &aux_data.frame_id).main_world = context;
                }
            }
            "executionContextDestroyed" => {
                let gone = parse::<ContextEvent>(params)?.execution_context_unique_id;
                self.forget_contexts(|context| context.unique_id == gone);
            }
            "executionContextsCleared" => self.forget_contexts(|context| context.session == session),
            "consoleAPICalled" | "exceptionThrown" => {
                let ConsoleEvent { r#type, args, exception_details } = parse(params)?;
                let line = match exception_details {
                    Some(exception) => format!("[uncaught] {}", exception.message()),
                    None => format!("[{type}] {}", args.iter().map(RemoteObject::text).collect::<Vec<_>>().join(" ")),
                };
                log(
                    &mut self.console,
                    if line.len() > LONGEST_MESSAGE { "[a message over 16 kB]".into() } else { line },
                );
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn frame_in(&mut self, tab: &str, id: &str) -> &mut Frame {
        self.frames.entry(id.to_owned()).or_insert_with(|| Frame { tab: tab.to_owned(), ..Frame::default() })
    }

    pub(super) fn forget_contexts(&mut self, is_gone: impl Fn(&Context) -> bool) {
        for frame in self.frames.values_mut() {
            frame.world.take_if(|context| is_gone(context));
            frame.main_world.take_if(|context| is_gone(context));
        }
    }

    fn remove_frames_below(&mut self, parent: &str) {
        let children: Vec<_> = self.frames.extract_if(|_, frame| frame.parent.as_deref() == Some(parent)).collect();
        children.iter().for_each(|(id, _)| self.remove_frames_below(id));
    }

    fn set_dialog(&mut self, tab: &str, dialog: Option<Dialog>) {
        if let Some(tab) = self.tab_mut(tab) {
            tab.dialog = dialog;
        }
    }
}
