//! HTTP to a chat service. Every error leaves here without its URL, since Telegram's holds the bot's token.

use std::{error::Error, time::Duration};

use chaperone_config::chat::ServiceUrl;
use chaperone_policy::secrets::Redactor;
use reqwest::{
    Client, Method, RequestBuilder, StatusCode,
    header::{HeaderMap, RETRY_AFTER},
    multipart::Part,
    redirect,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{ChatError, StartError, error::Result};

pub(super) struct Api {
    pub client: Client,
    base: ServiceUrl,
    redactor: Redactor,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null where it is not JSON.
    pub body: Value,
}

pub(super) const SCREENSHOT_NAME: &str = "screenshot.png";
pub(super) const CONNECT_TIME: Duration = Duration::from_secs(10);
const REPLY_TIME: Duration = Duration::from_secs(30);
const LARGEST_REPLY: usize = 8 << 20;
const UNSTATED_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(86_400);

impl Api {
    pub fn new(base: &ServiceUrl, tokens: &[&SecretString]) -> Result<Self, StartError> {
        let mut builder = Client::builder()
            .user_agent(concat!("Chaperone/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .timeout(REPLY_TIME);
        if base.is_loopback() {
            builder = builder.no_proxy();
        }
        if base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let mut redactor = Redactor::default();
        tokens.iter().for_each(|token| redactor.learn(token.expose_secret()));
        Ok(Self { client: builder.build().map_err(StartError::Tls)?, base: base.clone(), redactor })
    }

    /// A request to `path` below the base. Each part is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = (*self.base).clone();
        if !path.is_empty()
            && let Ok(mut parts) = url.path_segments_mut()
        {
            parts.pop_if_empty().extend(path);
        }
        self.client.request(method, url)
    }

    /// Fails on what means the same everywhere: no answer, a rate limit or a server error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let mut response = request.send().await.map_err(|error| self.unreachable(error))?;
        let mut bytes = Vec::new();
        while bytes.len() <= LARGEST_REPLY
            && let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))?
        {
            bytes.extend(chunk);
        }
        let (status, headers) = (response.status(), response.headers().clone());
        let reply = Reply { status, headers, body: serde_json::from_slice(&bytes).unwrap_or_default() };
        match status {
            StatusCode::TOO_MANY_REQUESTS => Err(ChatError::RateLimited(reply.retry_after())),
            _ if status.is_server_error() => Err(ChatError::Unavailable(status.to_string())),
            _ => Ok(reply),
        }
    }

    /// The service's own words, made fit for a log: it may repeat the token.
    pub fn quote(&self, text: &str) -> String {
        self.redactor.line(text, 200)
    }

    /// What the service said at `pointer` in its reply, or else the status.
    pub fn said(&self, reply: &Reply, pointer: &str) -> String {
        text_at(&reply.body, pointer).map_or_else(|| reply.status.to_string(), |said| self.quote(&said))
    }

    fn unreachable(&self, error: reqwest::Error) -> ChatError {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        ChatError::Unreachable(self.quote(&causes.last().map(ToString::to_string).unwrap_or_default()))
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Slack says it in the header, Discord more exactly in the body, and Telegram under `parameters`.
    fn retry_after(&self) -> Duration {
        let stated = ["/retry_after", "/parameters/retry_after"].iter().find_map(|at| self.body.pointer(at)?.as_f64());
        stated.or_else(|| self.header(RETRY_AFTER.as_str())?.parse().ok()).map_or(UNSTATED_PAUSE, pause)
    }
}

/// A pause that a service asked for, in seconds.
pub(super) fn pause(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(UNSTATED_PAUSE).min(LONGEST_PAUSE)
}

/// The string or number at `pointer`, as text.
pub(super) fn text_at(value: &Value, pointer: &str) -> Option<String> {
    match value.pointer(pointer)? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(super) fn required(value: &Value, pointer: &'static str) -> Result<String> {
    text_at(value, pointer).ok_or(ChatError::Unexpected(pointer))
}

pub(super) fn png_part(png: &[u8]) -> Part {
    Part::bytes(png.to_vec()).file_name(SCREENSHOT_NAME).mime_str("image/png").expect("a valid type")
}
