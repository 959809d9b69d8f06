//! A context in someone else's Chromium. When a DevTools connection drops, Chromium sends what was paused, and it may
//! notice before we do. So the context's proxy leads nowhere, and the gateway makes each request in its place.

use std::{path::Path, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::{
    browser::{SetDownloadBehaviorBehavior, SetDownloadBehaviorParams},
    fetch,
    network::ErrorReason,
    page, target,
};
use tempfile::TempDir;
use tokio::{sync::mpsc, task::JoinHandle};
use url::Url;

use crate::{
    Browser, Error, LaunchError, Launcher, Requests, Result,
    browser::Home,
    devtools::{connection::BROWSER, events::RequestInfo, socket},
    intercept::Ticket,
};

/// A context on a blank page, which is known to have no way out.
pub struct Joined {
    pub browser: Arc<Browser>,
    pub requests: Requests,
    pub errands: Errands,
}

pub type Errands = mpsc::UnboundedReceiver<Errand>;

/// A released request, which the gateway is to make. Dropping it aborts it.
pub struct Errand {
    /// `None` if Chromium did not show all of the body, as with a file.
    pub request: Option<hyper::Request<Vec<u8>>>,
    ticket: Ticket,
}

pub(crate) struct Remote {
    pub errands: mpsc::UnboundedSender<Errand>,
    connection: JoinHandle<()>,
    folder: TempDir,
}

/// Nothing can listen on port 0.
const NOWHERE: &str = "http://127.0.0.1:0";
/// Names that lead to no site, even if the proxy is ignored. Loopback has a way round proxies of its own.
pub(crate) const PROBES: [&str; 3] =
    ["http://chaperone.invalid/", "https://chaperone.invalid/", "http://chaperone.localhost/"];
const PAUSES: [u64; 5] = [250, 500, 1000, 2000, 4000];
const SETUP_TIMEOUT: Duration = Duration::from_secs(60);

impl Launcher {
    pub async fn join(&self, address: &Url) -> Result<Joined, LaunchError> {
        let mut pauses = PAUSES.into_iter().map(Duration::from_millis);
        let (link, connection) = loop {
            match socket::open(address).await {
                Ok(opened) => break opened,
                Err(why) => tokio::time::sleep(pauses.next().ok_or(LaunchError::RemoteUnreachable(why))?).await,
            }
        };
        let (sender, errands) = mpsc::unbounded_channel();
        let remote = Remote { errands: sender, connection, folder: self.scratch_folder()? };
        match tokio::time::timeout(SETUP_TIMEOUT, Browser::start(link, Home::Remote(remote))).await {
            Ok(Ok((browser, requests))) => Ok(Joined { browser, requests, errands }),
            Ok(Err(Error::Protocol(why))) => Err(LaunchError::RemoteUnconfined(why)),
            _ => Err(LaunchError::RemoteUnconfined("it stopped answering".into())),
        }
    }
}

impl Browser {
    pub fn is_remote(&self) -> bool {
        self.remote().is_some()
    }

    pub(crate) async fn set_up_context(&self) -> Result<()> {
        let context = target::CreateBrowserContextParams {
            dispose_on_detach: Some(true),
            proxy_server: Some(NOWHERE.into()),
            proxy_bypass_list: Some("<-loopback>".into()),
            ..Default::default()
        };
        let context = self.devtools.call(BROWSER, context).await?.browser_context_id;
        self.devtools.confine_to(context.inner().clone());
        // They would land on the other machine's disk.
        let downloads = SetDownloadBehaviorParams {
            browser_context_id: Some(context),
            ..SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny)
        };
        self.devtools.call(BROWSER, downloads).await?;
        self.devtools.call(BROWSER, Self::auto_attach(&["page", "shared_worker", "service_worker"])).await?;
        self.devtools.call(BROWSER, target::CreateTargetParams::new("about:blank")).await?;
        self.until(|state| state.frames.get(&state.active)?.world.as_ref().map(drop)).await?;
        for probe in PROBES {
            self.with_hidden_tab(async |session, _| {
                match self.devtools.call(session, page::NavigateParams::new(probe)).await?.error_text.as_deref() {
                    Some("net::ERR_PROXY_CONNECTION_FAILED") => Ok(()),
                    other => Err(Error::Protocol(format!(
                        "it ignores a context's proxy: {probe} gave {}",
                        other.unwrap_or("a page")
                    ))),
                }
            })
            .await?;
        }
        self.until(|state| (state.tabs.len() == 1).then_some(())).await
    }
}

impl Errand {
    pub(crate) fn new(ticket: Ticket, info: &RequestInfo) -> Self {
        let read = || {
            let parts = info
                .post_data_entries
                .iter()
                .map(|entry| STANDARD.decode(&entry.bytes).ok().filter(|part| !part.is_empty()));
            let body = parts.collect::<Option<Vec<_>>>()?.concat();
            if info.has_post_data && body.is_empty() {
                return None;
            }
            let request = hyper::Request::builder().method(info.method.as_str()).uri(&info.url);
            info.headers.iter().fold(request, |request, (name, value)| request.header(name, value)).body(body).ok()
        };
        Self { request: read(), ticket }
    }

    pub fn answer(mut self, response: &hyper::Response<impl AsRef<[u8]>>) {
        let headers = response
            .headers()
            .iter()
            .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\0"]);
        self.ticket.answer(|id| fetch::FulfillRequestParams {
            binary_response_headers: Some(STANDARD.encode(headers.collect::<Vec<_>>().concat()).into()),
            response_phrase: Some(response.status().canonical_reason().unwrap_or("Unknown").into()),
            body: Some(STANDARD.encode(response.body()).into()),
            ..fetch::FulfillRequestParams::new(id, response.status().as_u16())
        });
    }

    pub fn fail(mut self) {
        self.ticket.answer(|id| fetch::FailRequestParams::new(id, ErrorReason::ConnectionFailed));
    }
}

impl Remote {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Chromium then disposes of the context.
    pub fn leave(&self) {
        self.connection.abort();
        let _ = std::fs::remove_dir_all(self.folder.path());
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.leave();
    }
}
