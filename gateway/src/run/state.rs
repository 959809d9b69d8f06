//! Cookies, storage, state files and scripts.

use chaperone_browser::StorageArea as Area;
use chaperone_logins::StorageState;

use super::report::Report;
use crate::{
    command::grammar::{Cookies, StateAction, Storage, StorageArea},
    failure::{Failure, Result},
    reply::Output,
    session::Session,
};

const WHOLE_STATE: &str = "`state save PATH` writes the cookies and local storage whole";

impl Session {
    pub(super) async fn cookies(&self, action: Option<&Cookies>) -> Result<Output> {
        match action {
            Some(Cookies::Set { name, value }) => self.browser.set_cookie(name, value).await?,
            Some(Cookies::Clear) => self.browser.clear_cookies().await?,
            None | Some(Cookies::Get) => {
                let cookies = self.browser.cookies().await?;
                return Ok(self.pairs(cookies.into_iter().map(|cookie| (cookie.name, cookie.value))));
            }
        }
        Ok("Done".into())
    }

    pub(super) async fn storage(
        &self,
        area: StorageArea,
        key: Option<&str>,
        action: Option<&Storage>,
    ) -> Result<Output> {
        let area = if matches!(area, StorageArea::Local) { Area::Local } else { Area::Session };
        let set = if let Some(Storage::Set { key, value }) = action {
            vec![(key.clone(), value.clone())]
        } else {
            Vec::new()
        };
        let items = self.browser.use_storage(area, matches!(action, Some(Storage::Clear)), &set).await?;
        match (action, key) {
            (Some(_), _) => Ok("Done".into()),
            (None, None) => Ok(self.pairs(items.into_iter())),
            (None, Some(key)) => {
                let value = items
                    .into_iter()
                    .find(|(name, _)| name == key)
                    .map(|(_, value)| self.within_budget(&value, WHOLE_STATE));
                value.ok_or_else(|| Failure::failed("not_found", format!("nothing is stored under {key:?}")))
            }
        }
    }

    pub(super) async fn state_file(&self, action: StateAction, path: &str) -> Result<Output> {
        let invalid = |error: serde_json::Error| {
            Failure::failed(
                "bad_state_file",
                format!("{path:?} is not a Playwright storage state: line {}, column {}", error.line(), error.column()),
            )
        };
        if let StateAction::Load = action {
            let bytes = self.agent.workspace.read(path)?;
            let state: StorageState = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(invalid)?;
            self.browser.import_state(&state).await?;
            return Ok(format!(
                "Loaded {} cookies and the storage of {} origins",
                state.cookies.len(),
                state.origins.len()
            )
            .into());
        }
        let mut state = self.browser.export_state().await?;
        // The agent can read the file, so what redaction hides from it stays out.
        let holds_secret = |value: &str| self.browser.redactor().knows_secret_in(value);
        let left_out = state.cookies.extract_if(.., |cookie| holds_secret(&cookie.value)).count()
            + state
                .origins
                .iter_mut()
                .map(|origin| {
                    origin.local_storage.extract_if(.., |item| holds_secret(&item.value)).count()
                        + origin.indexed_db.extract_if(.., |database| holds_secret(&database.to_string())).count()
                })
                .sum::<usize>();
        let saved = self.save(path, &serde_json::to_vec_pretty(&state).map_err(invalid)?)?;
        let note = if left_out > 0 { format!(", without {left_out} values that hold a secret") } else { String::new() };
        Ok(format!("Saved {}{note}", saved.display()).into())
    }

    pub(super) async fn eval(&self, script: &str, report: &mut Report) -> Result<Output> {
        let tab = self.browser.active_tab()?;
        let mut value = None;
        let run = async {
            value = self.browser.evaluate(script).await?;
            self.browser.settle(&tab, report.started, 0).await
        };
        tokio::select! {
            done = run => done?,
            // A script that awaits its own held request would never return.
            () = self.guard.stopped_something(report.started) => {}
        }
        // The result is data, so what happened goes beside it and not into it.
        report.keeps_stdout = true;
        Ok(self.within_budget(&value.map(|value| value.to_string()).unwrap_or_default(), "return less"))
    }

    fn pairs(&self, pairs: impl Iterator<Item = (String, String)>) -> Output {
        let lines: Vec<_> = pairs.map(|(name, value)| format!("{name}={value}")).collect();
        self.within_budget(&lines.join("\n"), WHOLE_STATE)
    }
}
