//! A session's forward proxy: the browser's only way out.
//!
//! A host is checked before it is resolved, resolved once, and dialled at the very address that was checked. Tunnels
//! stay opaque, so sites see Chromium's own TLS and Chromium checks their certificates.

mod dialer;
mod fallback;
mod fetcher;
mod forward;
mod resolver;
mod server;
mod tunnel;
mod upstream;

use std::net::IpAddr;

use chaperone_policy::{
    Host,
    address::{PinnedAddr, RefusedAddress},
};
pub use dialer::{DialError, Dialer, Route, Tcp, Transport};
pub use fetcher::Fetcher;
pub use resolver::{Resolver, Unresolved};
pub use server::{HELLO_HOST, Lane, Proxy};
pub use upstream::{Upstream, UpstreamError};

/// The session's side of the proxy: it makes every decision and hears every result.
pub trait Gatekeeper: Send + Sync + 'static {
    /// Whether the destination may be resolved at all, and by which rule.
    fn admit(&self, to: &Destination) -> impl Future<Output = Option<String>> + Send;

    fn pin(&self, to: &Destination, answers: &[IpAddr]) -> Result<Vec<PinnedAddr>, RefusedAddress>;

    fn dialled(&self, _to: &Destination, _rule: &str, _result: Result<Route, &DialError>) {}

    /// Asked before each piece that the browser writes to a WebSocket. The bytes wait meanwhile; `false` closes it.
    fn may_send(&self, socket: &Socket) -> impl Future<Output = bool> + Send;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
    pub is_socket: bool,
}

/// One WebSocket's tunnel.
#[derive(Debug)]
pub struct Socket {
    pub to: Destination,
    pub opened: std::time::Instant,
}
