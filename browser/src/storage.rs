//! Cookies, web storage and scripts: what the `storage` and `script` capabilities grant.

use std::collections::BTreeSet;

use chaperone_policy::attribution::Input;
use chromiumoxide_cdp::cdp::{
    browser_protocol::{network, page, storage},
    js_protocol::runtime::EvaluateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Browser, Error, Result,
    devtools::{connection::BROWSER, events::Evaluated},
};

/// Playwright's storage-state format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    #[serde(default)]
    pub origins: Vec<OriginState>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    /// Seconds since 1970; -1 for a session cookie.
    #[serde(default)]
    pub expires: f64,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default = "lax")]
    pub same_site: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginState {
    pub origin: String,
    pub local_storage: Vec<StoredItem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredItem {
    pub name: String,
    pub value: String,
}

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

    pub async fn export_state(&self) -> Result<StorageState> {
        let visited: BTreeSet<String> = self.state.lock().origins.clone();
        let blank =
            visited.into_iter().map(|origin| OriginState { origin, local_storage: Vec::new() }).collect::<Vec<_>>();
        let mut origins = self.merge_origins(&blank).await?;
        origins.retain(|origin| !origin.local_storage.is_empty());
        Ok(StorageState { cookies: self.cookies().await?, origins })
    }

    pub async fn import_state(&self, state: &StorageState) -> Result<()> {
        self.set_cookies(state.cookies.iter().map(Cookie::as_parameter).collect()).await?;
        self.merge_origins(&state.origins).await.map(drop)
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
            // A function would come back as an empty object, which is true.
            None if evaluated.result.r#type == "function" => Box::pin(self.evaluate(&format!("({script})()"))).await,
            None if evaluated.result.r#type == "undefined" => Ok(None),
            None => {
                Ok(Some(evaluated.result.value.or(evaluated.result.description.map(Value::String)).unwrap_or_default()))
            }
        }
    }

    async fn set_cookies(&self, cookies: Vec<network::CookieParam>) -> Result<()> {
        self.devtools.call(BROWSER, storage::SetCookiesParams::new(cookies)).await.map(drop)
    }

    /// Adds to each origin's local storage, and returns what each then holds.
    async fn merge_origins(&self, origins: &[OriginState]) -> Result<Vec<OriginState>> {
        self.with_hidden_tab(async |session, frame| {
            let mut merged = Vec::new();
            for OriginState { origin, local_storage } in origins {
                let url = Url::parse(origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
                let url = url.ok_or_else(|| Error::BadArgument(format!("{origin:?} is not a web origin")))?;
                let loader = self.devtools.call(session, page::NavigateParams::new(url)).await?.loader_id;
                self.until(|state| {
                    (Some(&state.frames.get(frame)?.loader) == loader.as_ref().map(|id| id.inner())).then_some(())
                })
                .await?;
                let set: Vec<_> = local_storage.iter().map(|item| (&item.name, &item.value)).collect();
                let items: Vec<(String, String)> =
                    self.ask(frame, "useStorage", json!({ "area": "local", "set": set })).await?;
                let local_storage = items.into_iter().map(|(name, value)| StoredItem { name, value }).collect();
                merged.push(OriginState { origin: origin.clone(), local_storage });
            }
            Ok(merged)
        })
        .await
    }
}

impl Cookie {
    fn as_parameter(&self) -> network::CookieParam {
        network::CookieParam {
            domain: Some(self.domain.clone()),
            path: Some(self.path.clone()),
            secure: Some(self.secure),
            http_only: Some(self.http_only),
            same_site: self.same_site.parse().ok(),
            expires: (self.expires > 0.0).then(|| network::TimeSinceEpoch::new(self.expires)),
            ..network::CookieParam::new(&self.name, &self.value)
        }
    }
}

fn lax() -> String {
    "Lax".into()
}
