//! Gathers what happened around a command into its reply.

use std::time::{Duration, Instant};

use chaperone_approvals::State;
use chaperone_browser::{Browser, Changes, Happening};
use futures_util::FutureExt;
use tokio::time::timeout;

use super::execute::describe_dialog;
use crate::{
    failure::{Exit, Failure, Result},
    reply::{ApprovalRef, Change, ChangeKind, Draft, Output},
    session::Session,
};

pub(super) struct Report {
    pub started: Instant,
    /// The command has had its turn at the page.
    pub has_begun: bool,
    pub is_action: bool,
    /// The approval whose outcome the command waits for.
    pub awaited: Option<String>,
    pub approval: Option<ApprovalRef>,
    pub page: Option<Changes>,
    /// The output already says where the tab is.
    pub names_page: bool,
    /// The output is data, so the changes go to `stderr` although this is an action.
    pub keeps_stdout: bool,
    /// Nothing can be read back after this input, so the reply says if the page seemed to ignore it.
    pub expects_reaction: bool,
}

/// A hold that is still gathering its evidence gets this long to appear in the reply that caused it.
const DECISION_PATIENCE: Duration = Duration::from_secs(8);
const LONGEST_ADDRESS: usize = 500;

impl Report {
    pub fn new(is_action: bool) -> Self {
        Self {
            started: Instant::now(),
            has_begun: false,
            is_action,
            awaited: None,
            approval: None,
            page: None,
            names_page: false,
            keeps_stdout: false,
            expects_reaction: false,
        }
    }

    pub fn held_by(&mut self, id: String) -> Failure {
        Failure::held(&self.approval.insert(ApprovalRef { id, state: State::Pending }).id)
    }
}

impl Session {
    pub(super) async fn finish_report(&self, mut report: Report, result: Result<Output>) -> Draft {
        let (output, mut failure) =
            result.map_or_else(|failure| (Output::default(), Some(failure)), |output| (output, None));
        let _ = timeout(DECISION_PATIENCE, self.guard.decided()).await;
        let (mut changes, failed_load) = self.tell_happenings(&report).await;
        if let Some(message) = failed_load.filter(|_| failure.is_none()) {
            let is_own =
                self.browser.active_tab().is_ok_and(|tab| self.browser.loaded_at(&tab) >= Some(report.started));
            if is_own && report.is_action && report.awaited.is_none() {
                failure = Some(Failure::failed("navigation_failed", message));
            } else {
                changes.insert(0, Change::new(ChangeKind::Navigation, message));
            }
        }
        for notice in self.guard.take_notices() {
            let is_awaited = notice.approval.is_some() && notice.approval == report.awaited;
            if is_awaited {
                continue;
            }
            let is_own = report.is_action && notice.at >= report.started;
            let gives_way = |failure: &Failure| {
                matches!(failure.code, "navigation_failed" | "not_asked" | "page_changed" | "mismatch" | "timeout")
            };
            if let Some(id) = notice.approval.filter(|_| notice.failure.is_some()) {
                report.approval = Some(ApprovalRef { id, state: State::Pending });
            }
            match notice.failure {
                Some(stopped) if is_own && failure.as_ref().is_none_or(gives_way) => {
                    changes.extend((stopped.exit == Exit::Held).then_some(notice.change));
                    failure = Some(stopped);
                }
                _ => changes.push(notice.change),
            }
        }
        if let Some(page) = report.page.take() {
            if let Some(why) = page.invalid.as_ref().filter(|_| failure.is_none()) {
                failure = Some(Failure::failed("form_invalid", format!("the form was not sent: {why}")));
            }
            let is_only_news = report.expects_reaction && changes.is_empty() && failure.is_none();
            changes.extend(page_change(page, is_only_news));
        }
        if let Some(dialog) =
            self.browser.dialog().filter(|_| failure.as_ref().is_none_or(|it| it.code != "dialog_open"))
        {
            changes
                .push(Change::new(ChangeKind::Dialog, self.browser.redactor().line(&describe_dialog(&dialog), 2000)));
        }
        if let Some(id) = report.awaited.filter(|_| report.approval.is_none()) {
            report.approval = Some(ApprovalRef { id, state: State::Pending });
        }
        Draft {
            output,
            failure,
            changes,
            approval: report.approval,
            is_action: report.is_action && !report.keeps_stdout,
        }
    }

    /// The active page's title and address.
    pub(super) async fn whereabouts(&self) -> String {
        let tab = self.browser.active_tab().unwrap_or_default();
        let location = if self.browser.is_stuck() {
            None
        } else {
            timeout(Duration::from_secs(1), self.browser.location()).await.ok().and_then(Result::ok)
        };
        let clean = |text: &str, limit| self.browser.redactor().line(text, limit);
        let status = self
            .browser
            .status_of(&tab)
            .filter(|status| *status >= 400)
            .map(|status| format!(" (HTTP {status})"))
            .unwrap_or_default();
        match location.filter(|location| !location.title.is_empty()) {
            Some(location) => {
                format!("{:?} at {}{status}", clean(&location.title, 200), clean(&location.url, LONGEST_ADDRESS))
            }
            None => format!("{}{status}", self.address_of(&tab)),
        }
    }

    /// A page can make its own address as long as it likes.
    pub(super) fn address_of(&self, tab: &str) -> String {
        self.browser.redactor().line(&self.browser.url_of(tab), LONGEST_ADDRESS)
    }

    /// Returns the changes, and what to say if the active tab ended on a page that did not load.
    async fn tell_happenings(&self, report: &Report) -> (Vec<Change>, Option<String>) {
        let active = self.browser.active_tab().unwrap_or_default();
        let (mut changes, mut navigation) = (Vec::new(), None);
        for happening in self.browser.take_happenings() {
            changes.push(match happening {
                Happening::Navigated { tab, failed, .. } => {
                    navigation = if tab == active { Some(failed) } else { navigation };
                    continue;
                }
                Happening::TabOpened(tab) => {
                    let Some(number) = self.browser.tab_number(&tab) else { continue };
                    Change::new(
                        ChangeKind::Tab,
                        format!("A new tab opened at {}; `tab {number}` switches to it.", self.address_of(&tab)),
                    )
                }
                Happening::TabClosed if report.names_page => continue,
                Happening::TabClosed => {
                    Change::new(ChangeKind::Tab, format!("The tab closed. Now on {}", self.whereabouts().await))
                }
                Happening::TooManyTabs => {
                    Change::new(ChangeKind::Tab, format!("A new tab was closed: {} is the limit.", Browser::MOST_TABS))
                }
                Happening::FileChooser => {
                    Change::new(ChangeKind::Dialog, "The page asks for a file; use `upload` on the same control.")
                }
                Happening::Downloaded { name, file } => {
                    Change::new(ChangeKind::Download, self.keep_download(name, file).await)
                }
                Happening::DownloadFailed { name, is_too_large } => {
                    let why = if is_too_large { ": it is over the limit of 1 GiB" } else { "" };
                    Change::new(ChangeKind::Download, format!("The download of {name:?} failed{why}."))
                }
            });
        }
        changes.dedup();
        let unfinished = self.browser.downloads_under_way().into_iter().filter(|_| report.is_action);
        changes.extend(unfinished.map(|name| {
            let name = self.browser.redactor().line(&name, 200);
            Change::new(
                ChangeKind::Download,
                format!("{name:?} is still downloading; a later reply says when it is there."),
            )
        }));
        if navigation == Some(false) && !report.names_page && self.blocking_hold().now_or_never().is_none() {
            changes.insert(0, Change::new(ChangeKind::Navigation, format!("Now on {}", self.whereabouts().await)));
        }
        (changes, (navigation == Some(true)).then(|| format!("{} did not load", self.address_of(&active))))
    }
}

fn page_change(Changes { lines, removed, has_reacted, .. }: Changes, is_only_news: bool) -> Option<Change> {
    let text = if !lines.is_empty() {
        "New or changed on the page:"
    } else if removed > 0 {
        "Something was removed from the page."
    } else if is_only_news && !has_reacted {
        "No change was seen on the page so far."
    } else {
        return None;
    };
    Some(Change { lines, ..Change::new(ChangeKind::Page, text) })
}
