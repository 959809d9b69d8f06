//! The one place where a connection leaves for a site.

use std::{io, net::SocketAddr, time::Duration};

use chaperone_policy::address::{PinnedAddr, RefusedAddress};
use tokio::{net::TcpStream, time::timeout};

use crate::{Destination, Gatekeeper, Resolver};

pub struct Dialer<T = Tcp> {
    pub resolver: Resolver,
    pub transport: T,
}

/// Opens a connection. Tests record the attempts instead.
pub trait Transport: Send + Sync + 'static {
    fn connect(&self, addr: PinnedAddr) -> impl Future<Output = io::Result<TcpStream>> + Send;
}

pub struct Tcp;

impl Transport for Tcp {
    async fn connect(&self, addr: PinnedAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(addr.get()).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error("the host is not admitted")]
    NotAdmitted,
    #[error("the name has no address; check its spelling")]
    NoSuchName,
    #[error("DNS gave no answer")]
    DnsFailed,
    #[error(transparent)]
    Refused(#[from] RefusedAddress),
    #[error("the connection failed: {0}")]
    Unreachable(io::Error),
}

const RESOLVE_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_ATTEMPTS: usize = 4;

impl<T: Transport> Dialer<T> {
    pub fn new(resolver: Resolver, transport: T) -> Self {
        Self { resolver, transport }
    }

    pub async fn dial(&self, gatekeeper: &impl Gatekeeper, to: &Destination) -> Result<TcpStream, DialError> {
        let rule = gatekeeper.admit(to).await.ok_or(DialError::NotAdmitted)?;
        let result = self.reach(gatekeeper, to).await;
        gatekeeper.dialled(to, &rule, result.as_ref().map(|(_, addr)| *addr));
        result.map(|(stream, _)| stream)
    }

    async fn reach(
        &self,
        gatekeeper: &impl Gatekeeper,
        to: &Destination,
    ) -> Result<(TcpStream, SocketAddr), DialError> {
        let answers = match timeout(RESOLVE_TIMEOUT, self.resolver.resolve(&to.host)).await {
            Ok(Ok(answers)) => answers,
            Ok(Err(error)) if error.is_no_records_found() => return Err(DialError::NoSuchName),
            _ => return Err(DialError::DnsFailed),
        };
        let mut failure = DialError::NoSuchName;
        for addr in gatekeeper.pin(to, &answers)?.into_iter().take(MOST_ATTEMPTS) {
            match timeout(CONNECT_TIMEOUT, self.transport.connect(addr)).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(stream) => return Ok((stream, addr.get())),
                Err(error) => failure = DialError::Unreachable(error),
            }
        }
        Err(failure)
    }
}
