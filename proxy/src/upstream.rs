//! The company's proxy. Everything goes through it as a tunnel, plain HTTP too, so that nothing it says reaches the
//! browser: a proxy's error page can quote the request, password included.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use chaperone_policy::{Bypass, DomainList, Host};
use http_body_util::Empty;
use hyper::{
    Request, StatusCode,
    body::Bytes,
    client::conn::http1,
    header::{HOST, PROXY_AUTHORIZATION},
    upgrade,
};
use hyper_util::rt::TokioIo;
use secrecy::{ExposeSecret, SecretString};
use tokio::{net::TcpStream, time::timeout};

use crate::{
    HELLO_HOST, Resolver, Unresolved,
    dialer::connect,
    fallback::first_to_connect,
    server::{Hangup, basic_authorization},
};

pub struct Upstream {
    pub host: Host,
    pub port: u16,
    /// `USER:PASSWORD`.
    pub credentials: Option<SecretString>,
    pub bypass: Vec<Bypass>,
    /// The hosts that the proxy is trusted to resolve.
    pub by_name: DomainList,
}

#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("the address of the company's proxy is unknown ({0}); check `egress.proxy.url`")]
    Unresolved(#[from] Unresolved),
    #[error("the company's proxy cannot be reached ({0}); check `egress.proxy.url`")]
    Unreachable(#[from] io::Error),
    #[error("the company's proxy did not answer as an HTTP proxy does ({0}); check `egress.proxy.url`")]
    Garbled(Hangup),
    #[error(
        "the company's proxy wants other credentials; `egress.proxy.credentials_env` names the variable with USER:PASSWORD"
    )]
    Credentials,
    #[error(
        "the company's proxy refused a tunnel ({0}); it must allow CONNECT to this port, and if it admits only names, \
         the owner can list the host in `egress.proxy.by_name`"
    )]
    Refused(StatusCode),
    #[error("the company's proxy could not reach it ({0})")]
    SiteUnreachable(StatusCode),
}

/// The proxy has a name to resolve and a connection to make before it answers.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

impl Upstream {
    /// Whether the proxy is there and takes the credentials. It is asked for a name that leads nowhere.
    pub async fn check(&self, resolver: &Resolver) -> Result<(), UpstreamError> {
        match self.tunnel(resolver, format!("{HELLO_HOST}:443")).await {
            Ok(_) | Err(UpstreamError::Refused(_) | UpstreamError::SiteUnreachable(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Whether `host` is left for the proxy to resolve. `"*"` stops short of names such as `metadata.google.internal`.
    pub fn takes_name(&self, host: &Host) -> bool {
        self.by_name.names(host) || (self.by_name.covering(host).is_some() && host.is_in_public_dns())
    }

    pub(crate) fn is_bypassed(&self, host: &Host, ip: Option<IpAddr>) -> bool {
        // Another machine's loopback is not the one that `allow_private` meant.
        let is_elsewhere = !self.host.ip().map_or(self.host.name() == Some("localhost"), |ip| ip.is_loopback());
        (is_elsewhere && ip.is_some_and(|ip| ip.is_loopback())) || self.bypass.iter().any(|it| it.covers(host, ip))
    }

    pub(crate) async fn tunnel(&self, resolver: &Resolver, target: String) -> Result<TcpStream, UpstreamError> {
        let addresses = resolver.resolve(&self.host).await?;
        let attempts: Vec<_> = addresses.into_iter().map(|ip| connect(SocketAddr::new(ip, self.port))).collect();
        let stream = first_to_connect(attempts).await.ok_or(Unresolved::NoSuchName)??;
        let answer = timeout(ANSWER_TIMEOUT, self.ask(stream, target)).await.unwrap_or_else(|late| Err(late.into()));
        answer.map_err(UpstreamError::Garbled)?.map_err(|status| match status {
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => UpstreamError::Credentials,
            _ if status.is_server_error() => UpstreamError::SiteUnreachable(status),
            _ => UpstreamError::Refused(status),
        })
    }

    async fn ask(&self, stream: TcpStream, target: String) -> Result<Result<TcpStream, StatusCode>, Hangup> {
        let mut request = Request::connect(&target).header(HOST, &target);
        if let Some(credentials) = &self.credentials {
            request = request.header(PROXY_AUTHORIZATION, basic_authorization(credentials.expose_secret()));
        }
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
        if !response.status().is_success() {
            return Ok(Err(response.status()));
        }
        // The browser speaks first in every protocol that it has, so no byte of the site's has been read.
        let tunnel = upgrade::on(response).await?.downcast::<TokioIo<TcpStream>>().map_err(|_| "no tunnel")?;
        Ok(Ok(tunnel.io.into_inner()))
    }
}
