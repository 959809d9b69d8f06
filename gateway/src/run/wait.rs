//! `wait`. What it matches is redacted first, so that it cannot be used to guess a secret.

use std::time::Duration;

use chaperone_browser::{Error, Target};
use chaperone_policy::one_line;
use serde_json::{Value, json};

use crate::{
    command::grammar::{Stage, Wait},
    failure::Result,
    guard::Route,
    reply::Output,
    session::Session,
};

impl Session {
    pub(super) async fn wait(&self, wait: &Wait) -> Result<Output> {
        if let Some(milliseconds) = wait.target.as_ref().and_then(|target| target.parse().ok()) {
            tokio::time::sleep(Duration::from_millis(milliseconds)).await;
            return Ok("Done waiting".into());
        }
        match wait.load {
            Some(Stage::Networkidle) => self.browser.await_network_idle().await?,
            Some(stage) => self.browser.await_load(stage == Stage::Load).await?,
            None => {
                let mut pause = Duration::from_millis(10);
                while !self
                    .has_come(wait)
                    .await
                    .or_else(|error| if is_passing(&error) { Ok(false) } else { Err(error) })?
                {
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(Duration::from_millis(100));
                }
            }
        }
        Ok("Done waiting".into())
    }

    async fn has_come(&self, wait: &Wait) -> Result<bool, Error> {
        self.guard.uncovered().await;
        let (_turn, browser) = (self.turn.lock().await, &self.browser);
        let tab = browser.active_tab()?;
        if let Some(glob) = &wait.url {
            return Ok(Route::glob_matches(glob, &browser.redactor().text(&browser.url_of(&tab))));
        }
        if let Some(wanted) = &wait.text {
            let text = browser.tab_text(&tab).await?;
            let (text, wanted) = (one_line(&browser.redactor().text(&text)), one_line(wanted));
            // A style may put into capitals what a snapshot shows as it was written.
            return Ok(text.contains(&wanted) || text.contains(&wanted.to_uppercase()));
        }
        if let Some(script) = &wait.function {
            let is_false = |value: &Value| [json!(null), json!(false), json!(0), json!("")].contains(value);
            return Ok(browser.evaluate(script).await?.is_some_and(|value| !is_false(&value)));
        }
        let Ok(target) = wait.target.as_deref().unwrap_or_default().parse::<Target>();
        browser.is_visible(&target).await
    }
}

fn is_passing(error: &Error) -> bool {
    matches!(error, Error::NotFound(_) | Error::PageChanged)
}
