//! Commands that change which page, tab or frame is in view.

use chaperone_browser::Target;
use url::Url;

use super::report::Report;
use crate::{
    command::{Command, grammar::Tab},
    failure::{Failure, Result},
    reply::Output,
    session::Session,
};

impl Session {
    pub(super) async fn navigate(&self, command: &Command, report: &mut Report) -> Result<Output> {
        let browser = &self.browser;
        let going = async {
            match command {
                Command::Open { url, .. } => browser.open(&self.admitted(url)?).await?,
                Command::Back => browser.go(-1).await?,
                Command::Forward => browser.go(1).await?,
                _ => browser.reload().await?,
            }
            Ok(())
        };
        self.arrive(going, report).await
    }

    pub(super) async fn tab(&self, number: Option<usize>, action: Option<&Tab>, report: &mut Report) -> Result<Output> {
        match (number, action) {
            (Some(number), _) => self.browser.switch_tab(number).await?,
            (_, Some(Tab::Close { number })) => self.browser.close_tab(*number).await?,
            (_, Some(Tab::New { url })) => {
                let url = url.as_deref().map(|url| self.admitted(url)).transpose()?;
                self.browser.new_tab().await?;
                if let Some(url) = url {
                    return self.arrive(async { Ok(self.browser.open(&url).await?) }, report).await;
                }
            }
            (None, None | Some(Tab::List)) => return self.list_tabs().await,
        }
        report.names_page = true;
        let number = self.browser.tab_number(&self.browser.active_tab()?).unwrap_or_default();
        let place =
            if matches!(action, Some(Tab::New { .. })) { "about:blank".into() } else { self.whereabouts().await };
        Ok(format!("Now on tab {number}: {place}").into())
    }

    pub(super) async fn frame(&self, selector: &Target) -> Result<Output> {
        let owner = self.locate_if_given(Some(selector).filter(|it| **it != Target::Css("main".into()))).await?;
        self.browser.choose_frame(owner.as_ref()).await?;
        Ok(if owner.is_some() { "Selectors now address that frame" } else { "Selectors now address the main frame" }
            .into())
    }

    /// Waits for a navigation, unless it is held or a dialog stops it, and says where it led.
    async fn arrive(&self, going: impl Future<Output = Result<()>>, report: &mut Report) -> Result<Output> {
        tokio::select! {
            biased;
            gone = going => gone?,
            approval = self.guard.blocking_since(self.browser.active_tab()?, report.started) => return Err(report.held_by(approval)),
            _ = self.browser.dialog_opened() => {}
        }
        report.names_page = true;
        Ok(format!("Now on {}", self.whereabouts().await).into())
    }

    async fn list_tabs(&self) -> Result<Output> {
        let tabs = self.browser.tabs().await?;
        let clean = |text: &str| self.browser.redactor().line(text, 200);
        let lines = tabs.iter().enumerate().map(|(number, tab)| {
            format!(
                "{number}: {:?} at {}{}",
                clean(&tab.title),
                clean(&tab.url),
                if tab.is_active { " (active)" } else { "" }
            )
        });
        Ok(Output::page_text(lines.collect::<Vec<_>>().join("\n")))
    }

    fn admitted(&self, written: &str) -> Result<Url> {
        let url = complete_url(written).map_err(|error| {
            Failure::bad_command(format!("that is not a URL ({error}); write it like https://example.com/"))
        })?;
        if url.as_str() != "about:blank" {
            self.admit_opening(&url)?;
        }
        Ok(url)
    }
}

/// Adds the scheme that people leave out: `http` for this machine and bare addresses, otherwise `https`.
pub fn complete_url(written: &str) -> Result<Url, url::ParseError> {
    let written = written.trim();
    match Url::parse(written) {
        // `localhost:3000` and `example.com:8443` parse as schemes.
        Ok(url) if !url.scheme().contains('.') && url.scheme() != "localhost" => return Ok(url),
        Err(error) if error != url::ParseError::RelativeUrlWithoutBase || written.starts_with(['/', '.']) => {
            return Err(error);
        }
        _ => {}
    }
    let secure = Url::parse(&format!("https://{written}"))?;
    let is_local = secure.domain().is_none_or(|name| name == "localhost" || name.ends_with(".localhost"));
    if is_local { Url::parse(&format!("http://{written}")) } else { Ok(secure) }
}
