//! Plain HTTP, forwarded over connections that the dialer made.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http_body_util::Either;
use hyper::{HeaderMap, Request, StatusCode, Uri, body::Incoming, header::CONNECTION};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use tokio::net::TcpStream;

use crate::{
    Dialer, Gatekeeper, Transport,
    server::{Hangup, Reply, destination, empty},
};

pub(crate) struct Forwarder<G, T>(Client<Connector<G, T>, Incoming>);

impl<G: Gatekeeper, T: Transport> Forwarder<G, T> {
    pub(crate) fn new(gatekeeper: Arc<G>, dialer: Arc<Dialer<T>>) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .http1_preserve_header_case(true)
            .pool_timer(TokioTimer::new())
            // Shorter than servers' usual five seconds, so that a write never meets a closing connection.
            .pool_idle_timeout(Duration::from_secs(2))
            .build(Connector(Arc::new((gatekeeper, dialer))));
        Self(client)
    }

    pub(crate) async fn forward(&self, mut request: Request<Incoming>) -> Result<Reply, Hangup> {
        if request.uri().scheme_str() != Some("http") {
            return Err("only http is forwarded".into());
        }
        let is_safe = request.method().is_safe();
        strip_hop_by_hop(request.headers_mut());
        match self.0.request(request).await {
            // A site must not make the browser think that the proxy asks for its password.
            Ok(response) if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                Ok(empty(StatusCode::BAD_GATEWAY))
            }
            Ok(mut response) => {
                strip_hop_by_hop(response.headers_mut());
                Ok(response.map(Either::Left))
            }
            Err(error) if is_safe => Err(error.into()),
            // After a hang-up Chromium sends the request again, which a write must never be.
            Err(_) => Ok(empty(StatusCode::BAD_GATEWAY)),
        }
    }
}

pub(crate) fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.remove(CONNECTION);
    let named = named.iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(',')).map(str::trim);
    for name in named.chain(["keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"]) {
        headers.remove(name);
    }
}

struct Connector<G, T>(Arc<(Arc<G>, Arc<Dialer<T>>)>);

impl<G, T> Clone for Connector<G, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<G: Gatekeeper, T: Transport> tower_service::Service<Uri> for Connector<G, T> {
    type Response = TokioIo<TcpStream>;
    type Error = Hangup;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Hangup>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Hangup>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let parts = self.0.clone();
        Box::pin(async move {
            let (gatekeeper, dialer) = &*parts;
            Ok(TokioIo::new(dialer.dial(&**gatekeeper, &destination(&uri, false)?).await?.0))
        })
    }
}
