//! Copies cookies, local storage and IndexedDB out of the browser and into it, without a request to any site.

use chaperone_logins::{Cookie, OriginState, StorageState, StoredItem};
use chromiumoxide_cdp::cdp::browser_protocol::{network, page};
use serde_json::{Value, json};
use url::Url;

use crate::{Browser, Error, Result};

impl Browser {
    pub async fn export_state(&self) -> Result<StorageState> {
        let visited: Vec<String> = self.state.lock().origins.iter().cloned().collect();
        let read = async |session: &str, frame: &str| {
            let mut origins = Vec::new();
            for origin in visited {
                self.stand_on(&origin, session, frame).await?;
                let (local_storage, indexed_db) =
                    tokio::try_join!(self.local_storage(frame), self.ask(frame, "exportDatabases", Value::Null))?;
                origins.extend(Some(OriginState { origin, local_storage, indexed_db }).filter(|it| !it.is_empty()));
            }
            Ok(origins)
        };
        Ok(StorageState { origins: self.with_hidden_tab(read).await?, cookies: self.cookies().await? })
    }

    pub async fn import_state(&self, state: &StorageState) -> Result<()> {
        if !state.cookies.is_empty() {
            self.set_cookies(state.cookies.iter().map(as_parameter).collect()).await?;
        }
        if state.origins.is_empty() {
            return Ok(());
        }
        self.with_hidden_tab(async |session, frame| {
            for OriginState { origin, local_storage, indexed_db } in &state.origins {
                self.stand_on(origin, session, frame).await?;
                let set: Vec<_> = local_storage.iter().map(|item| (&item.name, &item.value)).collect();
                self.ask::<Value>(frame, "useStorage", json!({ "area": "local", "set": set })).await?;
                self.ask::<()>(frame, "importDatabases", json!({ "databases": indexed_db })).await?;
            }
            Ok(())
        })
        .await
    }

    /// The local storage of the active page, if it can be asked just now.
    pub async fn open_origin_storage(&self) -> Option<OriginState> {
        let tab = self.active_tab().ok().filter(|_| !self.is_stuck())?;
        let origin = || Url::parse(&self.url_of(&tab)).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let (before, local_storage) = (origin()?, self.local_storage(&tab).await.ok()?);
        (origin()? == before).then(|| OriginState {
            origin: before.ascii_serialization(),
            local_storage,
            indexed_db: Vec::new(),
        })
    }

    async fn local_storage(&self, frame: &str) -> Result<Vec<StoredItem>> {
        let mut items: Vec<(String, String)> =
            self.ask(frame, "useStorage", json!({ "area": "local", "set": [] })).await?;
        items.sort();
        Ok(items.into_iter().map(|(name, value)| StoredItem { name, value }).collect())
    }

    /// Puts a hidden tab on an empty page of `origin`.
    async fn stand_on(&self, origin: &str, session: &str, frame: &str) -> Result<()> {
        let url = Url::parse(origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::BadArgument(format!("{origin:?} is not a web origin")))?;
        let loader = self.devtools.call(session, page::NavigateParams::new(url)).await?.loader_id;
        self.until(|state| {
            (Some(&state.frames.get(frame)?.loader) == loader.as_ref().map(|id| id.inner())).then_some(())
        })
        .await
    }
}

fn as_parameter(cookie: &Cookie) -> network::CookieParam {
    network::CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site: cookie.same_site.parse().ok(),
        expires: (cookie.expires > 0.0).then(|| network::TimeSinceEpoch::new(cookie.expires)),
        ..network::CookieParam::new(&cookie.name, &cookie.value)
    }
}
