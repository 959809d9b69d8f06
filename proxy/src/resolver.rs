//! Turns an admitted host into addresses.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
};

use chaperone_policy::Host;
use hickory_resolver::{
    TokioResolver,
    config::{LookupIpStrategy, NameServerConfig, ResolverConfig},
    net::{NetError, runtime::TokioRuntimeProvider},
};

pub struct Resolver {
    dns: TokioResolver,
    fixed: BTreeMap<Host, IpAddr>,
}

impl Resolver {
    /// With no `servers`, uses the machine's own.
    pub fn new(servers: &[SocketAddr], fixed: BTreeMap<Host, IpAddr>) -> Result<Self, NetError> {
        let mut builder = if servers.is_empty() {
            TokioResolver::builder_tokio()?
        } else {
            let config = ResolverConfig::from_name_servers(servers.iter().map(name_server).collect());
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
        };
        builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        Ok(Self { dns: builder.build()?, fixed })
    }

    pub async fn resolve(&self, host: &Host) -> Result<Vec<IpAddr>, NetError> {
        if let Some(ip) = host.ip().or_else(|| self.fixed.get(host).copied()) {
            return Ok(vec![ip]);
        }
        // A search domain would make a dotted name into another host than the one that was admitted.
        let name = host.to_string();
        let name = if name.contains('.') { format!("{name}.") } else { name };
        let mut answers: Vec<IpAddr> = self.dns.lookup_ip(name).await?.iter().collect();
        answers.sort_by_key(IpAddr::is_ipv6);
        Ok(answers)
    }
}

fn name_server(addr: &SocketAddr) -> NameServerConfig {
    let mut server = NameServerConfig::udp_and_tcp(addr.ip());
    server.connections.iter_mut().for_each(|connection| connection.port = addr.port());
    server
}
