//! Accepts the browser's connections and routes its requests.

use std::{error::Error, io, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use http_body_util::{Either, Empty};
use hyper::{
    Method, Request, Response, StatusCode, Uri,
    body::{Bytes, Incoming},
    header::{HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tokio::{
    net::TcpListener,
    sync::{Semaphore, watch},
};
use tokio_util::sync::CancellationToken;

use crate::{Destination, Dialer, Gatekeeper, Transport, forward::Forwarder, tunnel};

/// A name that the proxy answers itself, so that the browser can present its password before any page needs it.
pub const HELLO_HOST: &str = "chaperone.invalid";

/// A session has two listeners, so that a WebSocket's tunnel can be told from any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// HTTPS tunnels.
    Secure,
    /// Plain HTTP requests, and the tunnels of WebSockets.
    PlainAndSockets,
}

pub struct Proxy<G, T> {
    gatekeeper: Arc<G>,
    dialer: Arc<Dialer<T>>,
    /// Replaced, with its pooled connections, when the policy changes.
    forwarder: watch::Sender<Arc<Forwarder<G, T>>>,
    authorization: Option<SecretString>,
    connections: Arc<Semaphore>,
    stop: CancellationToken,
}

pub(crate) type Reply = Response<Either<Incoming, Empty<Bytes>>>;
/// Closes the browser's connection without an answer, which it shows as a network error and not as a page.
pub(crate) type Hangup = Box<dyn Error + Send + Sync>;

/// Of those that are not yet tunnels. Chromium itself opens at most 128 through a proxy.
const MOST_CONNECTIONS: usize = 512;

impl<G: Gatekeeper, T: Transport> Proxy<G, T> {
    /// `credentials`, as `user:password`, are for listeners that other processes can reach. `stop` ends every connection.
    pub fn new(
        gatekeeper: Arc<G>,
        dialer: Arc<Dialer<T>>,
        credentials: Option<SecretString>,
        stop: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self {
            forwarder: watch::Sender::new(Forwarder::new(gatekeeper.clone(), dialer.clone()).into()),
            authorization: credentials.map(|it| basic_authorization(it.expose_secret()).into()),
            connections: Arc::new(Semaphore::new(MOST_CONNECTIONS)),
            gatekeeper,
            dialer,
            stop,
        })
    }

    pub fn serve(self: &Arc<Self>, listener: std::net::TcpListener, lane: Lane) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        self.spawn(self.clone().accept(TcpListener::from_std(listener)?, lane));
        Ok(())
    }

    /// Checks every open connection again, and closes those that the gatekeeper now refuses.
    pub fn recheck(&self) {
        self.forwarder.send_replace(Forwarder::new(self.gatekeeper.clone(), self.dialer.clone()).into());
    }

    fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, lane: Lane) {
        while let Ok(slot) = self.connections.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let proxy = self.clone();
            self.spawn(async move {
                let _slot = slot;
                stream.set_nodelay(true)?;
                let service = service_fn(|request| proxy.route(request, lane));
                let mut server = http1::Builder::new();
                let connection = server
                    .preserve_header_case(true)
                    .auto_date_header(false)
                    .serve_connection(TokioIo::new(stream), service);
                connection.with_upgrades().await.map_err(Hangup::from)
            });
        }
    }

    async fn route(&self, request: Request<Incoming>, lane: Lane) -> Result<Reply, Hangup> {
        if !self.is_authorized(&request) {
            let mut challenge = empty(StatusCode::PROXY_AUTHENTICATION_REQUIRED);
            challenge.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"chaperone\""));
            return Ok(challenge);
        }
        let is_tunnel = request.method() == Method::CONNECT;
        let to = destination(request.uri(), is_tunnel && lane == Lane::PlainAndSockets)?;
        if to.host.name() == Some(HELLO_HOST) {
            return Ok(empty(if is_tunnel { StatusCode::OK } else { StatusCode::NO_CONTENT }));
        }
        if !is_tunnel {
            // A pooled connection skips the dialer, and the policy may have changed since it was made.
            self.gatekeeper.admit(&to).await.ok_or("not admitted")?;
            let forwarder = self.forwarder.borrow().clone();
            return forwarder.forward(request).await;
        }
        let Ok((site, route)) = self.dialer.dial(&*self.gatekeeper, &to).await else {
            return Ok(empty(StatusCode::FORBIDDEN));
        };
        let (gatekeeper, mut changes) = (self.gatekeeper.clone(), self.forwarder.subscribe());
        let address = route.checked().map(|addr| addr.get().ip());
        self.spawn(async move {
            let revoked = async {
                while changes.changed().await.is_ok()
                    && gatekeeper.admit(&to).await.is_some()
                    && gatekeeper.pin(&to, address.as_slice()).is_ok()
                {}
            };
            tokio::select! {
                _ = tunnel::run(request, site, to.clone(), gatekeeper.clone()) => {}
                () = revoked => {}
            }
        });
        Ok(empty(StatusCode::OK))
    }

    fn is_authorized(&self, request: &Request<Incoming>) -> bool {
        let given = request.headers().get(PROXY_AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
        self.authorization.as_ref().is_none_or(|expected| expected.expose_secret().as_bytes().ct_eq(given).into())
    }
}

pub(crate) fn destination(uri: &Uri, is_socket: bool) -> Result<Destination, Hangup> {
    let host = uri.host().ok_or("not a proxy request")?.parse()?;
    Ok(Destination { host, port: uri.port_u16().unwrap_or(80), is_socket })
}

pub(crate) fn basic_authorization(credentials: &str) -> String {
    format!("Basic {}", STANDARD.encode(credentials))
}

pub(crate) fn empty(status: StatusCode) -> Reply {
    let mut reply = Response::new(Either::Right(Empty::new()));
    *reply.status_mut() = status;
    reply
}
