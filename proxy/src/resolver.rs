//! Turns an admitted host into addresses.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use chaperone_policy::Host;
use hickory_resolver::{
    TokioResolver,
    config::{LookupIpStrategy, NameServerConfig, ResolverConfig},
    net::{DnsError, NetError, runtime::TokioRuntimeProvider},
};
use tokio::time::timeout;

pub struct Resolver {
    dns: TokioResolver,
    fixed: BTreeMap<Host, Vec<IpAddr>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unresolved {
    #[error("the name has no address; check its spelling")]
    NoSuchName,
    #[error("the DNS server would not or could not look the name up")]
    Declined,
    #[error("no DNS server answered; the owner can name one in `egress.dns_servers`")]
    Silence,
}

const RESOLVE_TIMEOUT: Duration = Duration::from_secs(10);

impl Resolver {
    /// With no `servers`, uses the machine's own.
    pub fn new(servers: &[SocketAddr], fixed: BTreeMap<Host, Vec<IpAddr>>) -> Result<Self, NetError> {
        let mut builder = if servers.is_empty() {
            TokioResolver::builder_tokio()?
        } else {
            let config = ResolverConfig::from_name_servers(servers.iter().map(name_server).collect());
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
        };
        builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        Ok(Self { dns: builder.build()?, fixed })
    }

    /// In the order in which to try them.
    pub async fn resolve(&self, host: &Host) -> Result<Vec<IpAddr>, Unresolved> {
        if let Some(known) = self.known(host) {
            return Ok(known);
        }
        // A search domain would make a dotted name into another host than the one that was admitted.
        let name = host.to_string();
        let name = if name.contains('.') { format!("{name}.") } else { name };
        match timeout(RESOLVE_TIMEOUT, self.dns.lookup_ip(name)).await {
            Ok(Ok(answers)) => Ok(alternating(answers.iter())),
            Ok(Err(NetError::Dns(DnsError::NoRecordsFound(_)))) => Err(Unresolved::NoSuchName),
            Ok(Err(NetError::Dns(DnsError::ResponseCode(_)))) => Err(Unresolved::Declined),
            _ => Err(Unresolved::Silence),
        }
    }

    /// The addresses of a host that needs no DNS.
    pub(crate) fn known(&self, host: &Host) -> Option<Vec<IpAddr>> {
        host.ip().map(|ip| vec![ip]).or_else(|| self.fixed.get(host).cloned())
    }
}

/// IPv4 and IPv6 by turns, so that a machine which has only one of them soon gets to it.
fn alternating(answers: impl Iterator<Item = IpAddr>) -> Vec<IpAddr> {
    let (v4, v6): (Vec<_>, Vec<_>) = answers.partition(IpAddr::is_ipv4);
    (0..v4.len().max(v6.len())).flat_map(|turn| [v4.get(turn), v6.get(turn)]).flatten().copied().collect()
}

fn name_server(addr: &SocketAddr) -> NameServerConfig {
    let mut server = NameServerConfig::udp_and_tcp(addr.ip());
    server.connections.iter_mut().for_each(|connection| connection.port = addr.port());
    server
}
