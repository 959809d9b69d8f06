//! The one place where a connection leaves for a site.

use std::{io, net::SocketAddr, time::Duration};

use chaperone_policy::{
    Host,
    address::{PinnedAddr, RefusedAddress},
};
use tokio::{net::TcpStream, time::timeout};

use crate::{Destination, Gatekeeper, Resolver, Unresolved, Upstream, UpstreamError, fallback::first_to_connect};

pub struct Dialer<T = Tcp> {
    pub resolver: Resolver,
    pub transport: T,
    pub upstream: Option<Upstream>,
}

/// Opens a connection. Tests record the attempts instead.
pub trait Transport: Send + Sync + 'static {
    fn connect(&self, addr: PinnedAddr) -> impl Future<Output = io::Result<TcpStream>> + Send;
}

pub struct Tcp;

impl Transport for Tcp {
    async fn connect(&self, addr: PinnedAddr) -> io::Result<TcpStream> {
        connect(addr.get()).await
    }
}

/// The way that a connection took.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Direct(PinnedAddr),
    /// The company's proxy was asked for this very address.
    Proxied(PinnedAddr),
    /// The company's proxy was asked for the name. The address is what our own DNS gave, if anything.
    ByName(Option<PinnedAddr>),
}

impl Route {
    pub(crate) fn checked(self) -> Option<PinnedAddr> {
        match self {
            Self::Direct(addr) | Self::Proxied(addr) => Some(addr),
            Self::ByName(addr) => addr,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error("the host is not admitted")]
    NotAdmitted,
    #[error(transparent)]
    Unresolved(#[from] Unresolved),
    #[error(
        "this network's DNS has no address for it; if only the company's proxy knows outside names, the owner can set \
         `egress.proxy.by_name: [{0}]`"
    )]
    OnlyProxyMayKnow(Host),
    #[error(transparent)]
    Refused(#[from] RefusedAddress),
    #[error("the connection failed: {0}")]
    Unreachable(#[from] io::Error),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl<T: Transport> Dialer<T> {
    /// With no company's proxy.
    pub fn new(resolver: Resolver, transport: T) -> Self {
        Self { resolver, transport, upstream: None }
    }

    pub async fn dial(&self, gatekeeper: &impl Gatekeeper, to: &Destination) -> Result<(TcpStream, Route), DialError> {
        let rule = gatekeeper.admit(to).await.ok_or(DialError::NotAdmitted)?;
        let result = self.reach(gatekeeper, to).await;
        gatekeeper.dialled(to, &rule, result.as_ref().map(|(_, route)| *route));
        result
    }

    async fn reach(&self, gatekeeper: &impl Gatekeeper, to: &Destination) -> Result<(TcpStream, Route), DialError> {
        let Destination { host, port, .. } = to;
        let upstream = self.upstream.as_ref().filter(|upstream| !upstream.is_bypassed(host, None));
        let by_name = upstream.filter(|upstream| upstream.takes_name(host) && self.resolver.known(host).is_none());
        // Our own DNS is asked even so: it is what knows that a name is on the intranet.
        let pinned = match self.resolver.resolve(host).await {
            Ok(answers) => gatekeeper.pin(to, &answers)?,
            Err(why) if why == Unresolved::Silence || upstream.is_none() => return Err(why.into()),
            Err(_) if by_name.is_none() => return Err(DialError::OnlyProxyMayKnow(host.clone())),
            Err(_) => Vec::new(),
        };
        let proxy_for = |addr: &PinnedAddr| upstream.filter(|it| !it.is_bypassed(host, Some(addr.get().ip())));
        if let Some(upstream) = by_name.filter(|_| pinned.iter().all(|addr| proxy_for(addr).is_some())) {
            let stream = upstream.tunnel(&self.resolver, format!("{host}:{port}")).await?;
            return Ok((stream, Route::ByName(pinned.first().copied())));
        }
        let attempts: Vec<_> = pinned.iter().map(|addr| self.attempt(*addr, proxy_for(addr))).collect();
        first_to_connect(attempts).await.ok_or(Unresolved::NoSuchName)?
    }

    async fn attempt(&self, addr: PinnedAddr, upstream: Option<&Upstream>) -> Result<(TcpStream, Route), DialError> {
        Ok(match upstream {
            Some(upstream) => (upstream.tunnel(&self.resolver, addr.get().to_string()).await?, Route::Proxied(addr)),
            None => (self.transport.connect(addr).await?, Route::Direct(addr)),
        })
    }
}

pub(crate) async fn connect(addr: SocketAddr) -> io::Result<TcpStream> {
    let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(addr)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}
