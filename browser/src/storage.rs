//! Cookies, web storage and scripts: what the `storage` and `script` capabilities grant.

use std::sync::LazyLock;

use chaperone_logins::{Cookie, StorageState};
use chaperone_policy::attribution::Input;
use chromiumoxide_cdp::cdp::{
    browser_protocol::{network, storage},
    js_protocol::runtime::EvaluateParams,
};
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Browser, Error, Result,
    devtools::{connection::BROWSER, events::Evaluated},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StorageArea {
    Local,
    Session,
}

impl Browser {
    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        Ok(self.devtools.call_as::<StorageState, _>(BROWSER, storage::GetCookiesParams::default()).await?.cookies)
    }

    /// Sets a cookie for the active page's host.
    pub async fn set_cookie(&self, name: &str, value: &str) -> Result<()> {
        let url = self.url_of(&self.active_tab()?);
        if !url.starts_with("http") {
            return Err(Error::NotActionable("a cookie needs a site; `open` one first".into()));
        }
        self.set_cookies(vec![network::CookieParam {
            url: Some(url),
            path: Some("/".into()),
            ..network::CookieParam::new(name, value)
        }])
        .await
    }

    pub async fn clear_cookies(&self) -> Result<()> {
        self.devtools.call(BROWSER, storage::ClearCookiesParams::default()).await.map(drop)
    }

    /// Clears the area if asked, sets the items, and returns all that it then holds.
    pub async fn use_storage(
        &self,
        area: StorageArea,
        clear: bool,
        set: &[(String, String)],
    ) -> Result<Vec<(String, String)>> {
        self.ask(&self.chosen_frame()?, "useStorage", json!({ "area": area, "clear": clear, "set": set })).await
    }

    /// Runs the agent's script in the page's own world.
    pub async fn evaluate(&self, script: &str) -> Result<Option<Value>> {
        let frame = self.chosen_frame()?;
        self.collect_secrets().await;
        self.world(&frame).await?;
        let world = {
            let mut state = self.state.lock();
            let tab = state.active.clone();
            state.record_input(&tab, Input::Gentle);
            state.frames.get(&frame).and_then(|frame| frame.main_world.clone()).ok_or(Error::PageChanged)?
        };
        let evaluate = EvaluateParams {
            unique_context_id: Some(world.unique_id),
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(script)
        };
        let evaluated: Evaluated = self.devtools.call_as(&world.session, evaluate).await?;
        match evaluated.exception_details {
            Some(exception) => Err(Error::Script(exception.message())),
            None if evaluated.result.r#type == "function" && is_function_literal(script) => {
                Box::pin(self.evaluate(&format!("({})()", script.trim().trim_end_matches(';')))).await
            }
            None if evaluated.result.r#type == "function" => Ok(Some("[function]".into())),
            None if evaluated.result.r#type == "undefined" => Ok(None),
            None => {
                Ok(Some(evaluated.result.value.or(evaluated.result.description.map(Value::String)).unwrap_or_default()))
            }
        }
    }

    pub(crate) async fn set_cookies(&self, cookies: Vec<network::CookieParam>) -> Result<()> {
        self.devtools.call(BROWSER, storage::SetCookiesParams::new(cookies)).await.map(drop)
    }
}

/// Playwright's users write `() => ready` where they mean its result.
fn is_function_literal(script: &str) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[\s(]*(async\s*)?(function\b|(\([^()]*\)|\w+)\s*=>)").expect("valid"));
    START.is_match(script)
}
