//! Commands that only read.

use chaperone_browser::{SnapshotOptions, Target, cut_to_budget};

use crate::{
    command::grammar::{Get, Long, Network, Quality, Snapshot},
    failure::{Failure, Result},
    guard::Route,
    reply::Output,
    session::Session,
};

impl Session {
    pub(super) async fn snapshot(&self, snapshot: &Snapshot) -> Result<Output> {
        let options = SnapshotOptions {
            interactive: snapshot.interactive,
            scope: self.locate_if_given(snapshot.selector.as_ref().or(snapshot.target.as_ref())).await?,
            with_urls: snapshot.urls,
            all: snapshot.all,
            find: snapshot.find.clone(),
            page: snapshot.page.unwrap_or(1).into(),
            delta: snapshot.delta,
            json: snapshot.json,
        };
        Ok(self.browser.snapshot(&options).await?.into())
    }

    pub(super) async fn get(&self, get: &Get) -> Result<Output> {
        let browser = &self.browser;
        let read = async |target: &Target, what| {
            Result::<_>::Ok(browser.read_text(&browser.locate(target).await?, what).await?)
        };
        let (text, all) = match get {
            Get::Count { selector } => return Ok(browser.count(selector).await?.to_string().into()),
            Get::Box { target } => {
                return Ok(browser.bounding_box(&browser.locate(target).await?).await?.to_string().into());
            }
            Get::Text(Long { target, all }) => (read(target, "text").await?, *all),
            Get::Html(Long { target, all }) => (read(target, "html").await?, *all),
            Get::Value(Long { target, all }) => (read(target, "value").await?, *all),
            Get::Styles { target } => (read(target, "styles").await?, true),
            Get::Attr { of: Long { target, all }, name } => {
                let value = browser.attribute(&browser.locate(target).await?, name).await?;
                let absent = || Failure::failed("not_found", format!("{target} has no attribute {name:?}"));
                (value.ok_or_else(absent)?, *all)
            }
            Get::Title => (browser.location().await?.title, false),
            Get::Url => (browser.url_of(&browser.active_tab()?), true),
        };
        Ok(if all { Output::page_text(text) } else { self.within_budget(&text, "add `--all`, or read a smaller part") })
    }

    pub(super) async fn is(&self, quality: Quality, target: &Target) -> Result<Output> {
        let browser = &self.browser;
        let answer = match quality {
            Quality::Visible => browser.is_visible(target).await?,
            Quality::Enabled => browser.is_enabled(&browser.locate(target).await?).await?,
            Quality::Checked => browser.is_checked(&browser.locate(target).await?).await?,
        };
        Ok(answer.to_string().into())
    }

    pub(super) async fn console(&self) -> Output {
        self.newest_lines(self.browser.console().await.into_iter())
    }

    pub(super) async fn network(&self, network: &Network) -> Output {
        match network {
            Network::Requests { filter } => {
                let lines = self.browser.requests().await.into_iter().map(|request| {
                    let result = request
                        .status
                        .map(|status| status.to_string())
                        .or(request.failure)
                        .unwrap_or_else(|| "pending".into());
                    self.browser
                        .redactor()
                        .text(&format!("{} {} {result} {}", request.method, request.url, request.kind))
                        .into_inner()
                });
                // Filtered after redaction, so that a filter cannot guess a token.
                self.newest_lines(lines.filter(|line| filter.as_ref().is_none_or(|filter| line.contains(filter))))
            }
            Network::Route { url, abort: false, body: None } => {
                format!("Requests to {url} go on as before; add `--abort` or `--body`").into()
            }
            Network::Route { url, body, .. } => {
                self.guard.add_route(Route { pattern: url.clone(), body: body.clone() });
                format!("Routing {url}").into()
            }
            Network::Unroute { url } => format!("Removed {} routes", self.guard.remove_routes(url.as_deref())).into(),
        }
    }

    /// Redacted first: a cut could leave part of a secret that redaction would no longer know.
    pub(super) fn within_budget(&self, text: &str, remedy: &str) -> Output {
        let text = self.browser.redactor().text(text);
        Output::page_text(match cut_to_budget(&text) {
            (all, 0) => all.to_owned(),
            (start, left_out) => format!("{start}\n({left_out} more characters were left out; {remedy}.)"),
        })
    }

    /// The end of a log, as much as fits the budget.
    fn newest_lines(&self, lines: impl DoubleEndedIterator<Item = String>) -> Output {
        let newest_first: Vec<_> =
            lines.rev().map(|line| chaperone_policy::one_line(&self.browser.redactor().text(&line))).collect();
        let joined = newest_first.join("\n");
        let mut kept: Vec<&str> = cut_to_budget(&joined).0.lines().collect();
        let left_out = format!("({} earlier lines were left out.)", newest_first.len() - kept.len());
        if kept.len() < newest_first.len() {
            kept.push(&left_out);
        }
        kept.reverse();
        Output::page_text(kept.join("\n"))
    }
}
