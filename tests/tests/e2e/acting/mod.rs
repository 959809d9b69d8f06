//! The browser language, used as an agent uses it and judged by the page's own state.

mod choosing;
mod clicking;
mod dialogs;
mod files;
mod frameworks;
mod loading;
mod prose;
mod reading;
mod refs;
mod rereading;
mod scrolling;
mod settling;
mod shapes;
mod snapshots;
mod state;
mod tabs;
mod typing;
mod unseen;

use std::ops::Deref;

use chaperone_tests::{Gateway, Session, Site};
use serde_json::{Value, json};

/// A session on one page of `site.test`.
struct Visit {
    site: Site,
    gateway: Gateway,
    session: Session,
}

impl Visit {
    async fn to(html: &str) -> Self {
        Self::under(json!({}), html).await
    }

    async fn under(policy: Value, html: &str) -> Self {
        Self::on(Site::http("site.test").await, policy, html).await
    }

    async fn on(site: Site, policy: Value, html: &str) -> Self {
        let gateway = Gateway::start(policy).await;
        let session = gateway.open(&site.page("/", html)).await;
        Self { site, gateway, session }
    }

    /// Runs `verb` on the first control whose snapshot line holds `text`.
    async fn act(&self, verb: &str, text: &str, rest: &str) -> String {
        self.ok(&format!("{verb} {} {rest}", self.find(text).await)).await
    }

    /// Runs a command that must print exactly `expected`.
    async fn prints(&self, cmd: &str, expected: &str) {
        assert_eq!(self.ok(cmd).await, expected, "{cmd}");
    }

    async fn says(&self, cmd: &str, text: &str) -> String {
        self.expect(cmd, 0, text).await.stdout
    }

    /// Runs a command that must fail with the error `code` and say `text`.
    async fn fails(&self, cmd: &str, code: &str, text: &str) {
        assert_eq!(self.expect(cmd, 1, text).await.json["error"]["code"], code, "{cmd}");
    }
}

impl Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

#[track_caller]
fn assert_holds(text: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
    absent.iter().for_each(|part| assert!(!text.contains(part), "{part:?} should not be in:\n{text}"));
}
