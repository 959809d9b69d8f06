//! What is known of the browser: its tabs and frames, and what has happened in them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_policy::attribution::{History, Input};
use serde_json::Value;

use crate::{Error, Result, look::Departure};

/// A tab's id, which is also that of its main frame.
pub type TabId = String;

#[derive(Default)]
pub(crate) struct State {
    pub tabs: Vec<Tab>,
    pub active: TabId,
    pub frames: HashMap<String, Frame>,
    /// The tab of each DevTools session. Shared and service workers have none.
    pub sessions: HashMap<String, Option<TabId>>,
    pub history: History,
    pub refs: Refs,
    pub happenings: Vec<Happening>,
    pub requests: VecDeque<LoggedRequest>,
    pub console: VecDeque<String>,
    pub sockets: HashMap<String, OpenSocket>,
    /// Messages that the socket valve has not yet asked about: URL and text.
    pub socket_messages: VecDeque<(String, String)>,
    /// File names of the downloads under way.
    pub downloads: HashMap<String, String>,
    pub origins: BTreeSet<String>,
    /// The lines of the last whole snapshot, by whether it was of controls only.
    pub last_snapshots: HashMap<bool, Vec<String>>,
    /// When a window was last asked for that has not appeared yet.
    pub window_asked: Option<Instant>,
    pub file_chooser: Option<FileChooser>,
    pub drag: Option<Value>,
    /// The next tab is the gateway's own, and is kept out of sight.
    pub expects_hidden_tab: bool,
    pub may_type_passwords: bool,
    pub is_owner_typing: bool,
    /// The live view's newest frame, until it is taken.
    pub screencast: Option<crate::live::ScreencastFrame>,
    pub is_closed: bool,
}

#[derive(Debug)]
pub(crate) struct Tab {
    pub id: TabId,
    pub session: String,
    pub opener: Option<TabId>,
    pub is_hidden: bool,
    pub opened_at: Instant,
    /// When the current document arrived.
    pub committed_at: Option<Instant>,
    /// Whether the agent has given input to the current document.
    pub is_touched: bool,
    /// Whether this document replaced one that might still be sending its last requests.
    pub follows_touched: bool,
    pub is_crashed: bool,
    pub dialog: Option<Dialog>,
    /// The frame that selectors and scripts address, if not the main one.
    pub chosen_frame: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub tab: TabId,
    pub parent: Option<String>,
    pub url: String,
    pub loader: String,
    /// The isolated world, where the page script runs.
    pub world: Option<Context>,
    pub main_world: Option<Context>,
    /// The parent's world that knows which of its elements holds this frame.
    pub adopted_by: Option<String>,
    /// The slots that the last search for closed shadow roots left unexplained, such as those of other frames.
    pub stray_slots: i64,
    /// The page has said that the latest press or text reached what it was aimed at.
    pub has_input_landed: bool,
    pub progress: Progress,
    pub navigation: Option<Navigation>,
    /// What the page said of itself as it began a navigation that may be held.
    pub departure: Option<Arc<Departure>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    Parsing,
    Parsed,
    #[default]
    Loaded,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Navigation {
    /// The page asked; the browser may yet decline, as it does for `mailto:`.
    Asked(Instant),
    Started,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Context {
    pub session: String,
    pub id: i64,
    pub unique_id: String,
}

/// Which document each ref belongs to. A number is never used twice.
#[derive(Debug, Default)]
pub(crate) struct Refs {
    /// By the last ref of each run: the frame and its world.
    runs: BTreeMap<u64, (String, String)>,
    highest_by_world: HashMap<String, u64>,
}

/// Something that the agent should hear of.
#[derive(Debug, Clone, PartialEq)]
pub enum Happening {
    Navigated { tab: TabId, failed: bool },
    TabOpened(TabId),
    TabClosed,
    TooManyTabs,
    Downloaded { name: String, file: PathBuf },
    DownloadFailed { name: String, is_too_large: bool },
    FileChooser,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    pub kind: String,
    pub message: String,
    pub(crate) default_text: String,
    /// Tells it from the next one, which may say the same.
    pub(crate) opened_at: Instant,
}

#[derive(Debug, Clone)]
pub struct LoggedRequest {
    pub method: String,
    pub url: String,
    pub kind: String,
    pub status: Option<u16>,
    pub failure: Option<String>,
    pub(crate) id: String,
    pub(crate) tab: Option<TabId>,
    pub(crate) frame: String,
    pub(crate) loader: String,
    pub(crate) started: Instant,
    pub(crate) is_over: bool,
}

#[derive(Debug)]
pub(crate) struct OpenSocket {
    pub url: String,
    pub session: String,
    pub closed_at: Option<Instant>,
}

#[derive(Debug, Clone)]
pub(crate) struct FileChooser {
    pub session: String,
    pub node: i64,
    pub is_multiple: bool,
}

/// How long the browser may take to start a navigation or open a window that a page asked for.
pub(crate) const ASKING_TIME: Duration = Duration::from_millis(500);

impl State {
    pub fn tab(&self, id: &str) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == id)
    }

    pub fn tab_mut(&mut self, id: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub fn tab_of_session(&self, session: &str) -> Option<TabId> {
        self.sessions.get(session).cloned().flatten()
    }

    pub fn active_tab(&self) -> Result<&Tab> {
        self.tab(&self.active).ok_or(if self.is_closed { Error::BrowserGone } else { Error::PageChanged })
    }

    /// A pop-up may share its opener's thread, so a dialog in either stops both.
    pub fn tab_with_dialog(&self) -> Option<&Tab> {
        let active = self.active_tab().ok()?;
        let family = |tab: &Tab| [Some(tab.id.clone()), tab.opener.clone()].into_iter().flatten();
        let is_related = |tab: &Tab| family(tab).any(|id| family(active).any(|other| other == id));
        [active].into_iter().chain(&self.tabs).find(|tab| tab.dialog.is_some() && is_related(tab))
    }

    pub fn visible_tabs(&self) -> impl Iterator<Item = &Tab> {
        self.tabs.iter().filter(|tab| !tab.is_hidden)
    }

    pub fn is_navigating(&self, frame: &str) -> bool {
        match self.frames.get(frame).and_then(|frame| frame.navigation) {
            Some(Navigation::Asked(at)) => at.elapsed() < ASKING_TIME,
            other => other.is_some(),
        }
    }

    /// Notes an input that is about to reach a tab.
    pub fn record_input(&mut self, tab: &str, input: Input) {
        self.history.record(input, Instant::now());
        self.tab_mut(tab).into_iter().for_each(|tab| tab.is_touched = true);
    }

    /// The kinds of secret field that take input, as the page script names them.
    pub fn typable_secrets(&self) -> &'static [&'static str] {
        match (self.is_owner_typing, self.may_type_passwords) {
            (true, _) => &["password", "payment"],
            (false, true) => &["password"],
            (false, false) => &[],
        }
    }

    pub fn happen(&mut self, happening: Happening) {
        // A page can navigate in a loop while the agent is away.
        if self.happenings.len() >= 256 {
            self.happenings.retain(|earlier| matches!(earlier, Happening::Downloaded { .. }));
        }
        self.happenings.push(happening);
    }

    /// The request for a frame's next document, unless it has been given up.
    pub fn awaited_document(&self, frame: &str) -> Option<&LoggedRequest> {
        let request = self.requests.iter().rev().find(|it| it.frame == frame && it.kind == "document")?;
        let is_shown = self.frames.get(frame)?.loader == request.loader;
        (!is_shown && request.failure.as_deref() != Some("net::ERR_ABORTED")).then_some(request)
    }

    /// The latest hop of a request.
    pub fn request(&self, id: Option<&str>) -> Option<&LoggedRequest> {
        self.requests.iter().rev().find(|request| Some(request.id.as_str()) == id)
    }

    pub fn request_mut(&mut self, id: &str) -> Option<&mut LoggedRequest> {
        self.requests.iter_mut().rev().find(|request| request.id == id)
    }
}

impl Refs {
    /// The next free number, and the highest that is recorded for `world`.
    pub fn numbering(&self, world: &str) -> (u64, u64) {
        let next = self.runs.last_key_value().map_or(1, |(last, _)| last + 1);
        (next, self.highest_by_world.get(world).copied().unwrap_or_default())
    }

    pub fn record(&mut self, frame: &str, world: &str, highest: u64) {
        if highest >= self.numbering(world).0 {
            self.runs.insert(highest, (frame.to_owned(), world.to_owned()));
            self.highest_by_world.insert(world.to_owned(), highest);
        }
    }

    /// The frame and world of a ref that was handed out.
    pub fn owner(&self, number: u64) -> Option<&(String, String)> {
        self.runs.range(number..).next().filter(|_| number > 0).map(|(_, owner)| owner)
    }
}

/// Appends to a log that keeps only its newest entries.
pub(crate) fn log<T>(entries: &mut VecDeque<T>, entry: T) {
    if entries.len() >= 1000 {
        entries.pop_front();
    }
    entries.push_back(entry);
}
