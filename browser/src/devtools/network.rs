//! Follows requests, sockets and downloads.

use std::{path::PathBuf, time::Instant};

use chaperone_policy::attribution::LATE;
use chromiumoxide_cdp::cdp::browser_protocol::browser::{
    CancelDownloadParams, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};

use super::{
    connection::{BROWSER, parse},
    events::{DownloadEvent, NetworkEvent},
    state::{OpenSocket, State, log},
};
use crate::{Browser, Happening, LoggedRequest, Result};

impl State {
    pub(super) fn on_network(&mut self, session: &str, event: &str, params: &str) -> Result<()> {
        match event {
            "requestWillBeSent" => self.on_request(session, parse(params)?),
            "responseReceived" => {
                let NetworkEvent { request_id, response, .. } = parse(params)?;
                self.request_mut(&request_id).into_iter().for_each(|request| request.status = Some(response.status));
            }
            "loadingFinished" | "loadingFailed" => self.on_request_over(parse(params)?),
            "webSocketCreated" => {
                let NetworkEvent { request_id, url, .. } = parse(params)?;
                self.sockets.retain(|_, socket| socket.closed_at.is_none_or(|at| at.elapsed() < LATE));
                self.sockets.insert(request_id, OpenSocket { url, session: session.into(), closed_at: None });
            }
            "webSocketClosed" => {
                let socket = self.sockets.get_mut(&parse::<NetworkEvent>(params)?.request_id);
                socket.into_iter().for_each(|socket| socket.closed_at = Some(Instant::now()));
            }
            "webSocketFrameSent" => {
                let NetworkEvent { request_id, response, .. } = parse(params)?;
                let text = if response.opcode == 1 { response.payload_data } else { "(binary)".into() };
                if let Some(socket) = self.sockets.get(&request_id) {
                    log(&mut self.socket_messages, (socket.url.clone(), text));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn on_request(&mut self, session: &str, event: NetworkEvent) {
        if !event.request.url.starts_with("http") {
            return;
        }
        // A redirect keeps its id.
        if let Some(earlier) = self.request_mut(&event.request_id) {
            (earlier.is_over, earlier.status) = (true, event.redirect_response.map(|response| response.status));
        }
        let request = LoggedRequest {
            method: event.request.method,
            url: event.request.url,
            kind: event.r#type.to_lowercase(),
            status: None,
            failure: None,
            id: event.request_id,
            tab: self.tab_of_session(session),
            frame: event.frame_id,
            loader: event.loader_id,
            started: Instant::now(),
            is_over: false,
        };
        log(&mut self.requests, request);
    }

    fn on_request_over(&mut self, event: NetworkEvent) {
        let Some(request) = self.request_mut(&event.request_id) else { return };
        let is_abandoned_page = request.kind == "document" && event.error_text == "net::ERR_ABORTED";
        request.is_over = true;
        request.failure = Some(event.error_text).filter(|text| !text.is_empty());
        let frame = request.frame.clone();
        let is_replaced =
            self.requests.iter().any(|other| other.frame == frame && other.kind == "document" && !other.is_over);
        if let Some(frame) = self.frames.get_mut(&frame).filter(|_| is_abandoned_page && !is_replaced) {
            (frame.navigation, frame.departure) = (None, None);
        }
    }
}

impl Browser {
    pub const LARGEST_DOWNLOAD: u64 = 1 << 30;

    /// Waits for a finished download that nobody has taken: its suggested name, and its file.
    pub async fn take_download(&self) -> Result<(String, PathBuf)> {
        let is_download = |happening: &Happening| matches!(happening, Happening::Downloaded { .. });
        loop {
            self.until(|state| state.happenings.iter().any(is_download).then_some(())).await?;
            if let Some(Happening::Downloaded { name, file }) =
                self.state.lock().happenings.extract_if(.., |it| is_download(it)).next()
            {
                return Ok((name, file));
            }
        }
    }

    /// Sends the downloads of a context, or of the default one, to the browser's own folder.
    pub fn download_setting(&self, context: Option<String>) -> SetDownloadBehaviorParams {
        SetDownloadBehaviorParams {
            browser_context_id: context.map(Into::into),
            download_path: Some(self.scratch().join("downloads").to_string_lossy().into()),
            events_enabled: Some(true),
            ..SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::AllowAndName)
        }
    }

    pub(super) fn on_download(&self, state: &mut State, event: &str, download: DownloadEvent) {
        let DownloadEvent { guid, frame_id, suggested_filename, state: phase, received_bytes } = download;
        if event == "downloadWillBegin" {
            state.frames.get_mut(&frame_id).into_iter().for_each(|frame| frame.navigation = None);
            state.downloads.insert(guid, suggested_filename);
            return;
        }
        let is_too_large = received_bytes > Self::LARGEST_DOWNLOAD as f64;
        if is_too_large {
            self.devtools.send(BROWSER, CancelDownloadParams::new(guid.clone()));
        }
        if (is_too_large || phase != "inProgress")
            && let Some(name) = state.downloads.remove(&guid)
        {
            state.happen(match phase.as_str() {
                "completed" if !is_too_large => {
                    Happening::Downloaded { name, file: self.scratch().join("downloads").join(guid) }
                }
                _ => Happening::DownloadFailed { name, is_too_large },
            });
        }
    }
}
