//! How this machine's browser and network are used, from the configuration.

use anyhow::Context;
use chaperone_browser::LaunchOptions;
use chaperone_config::{Config, Isolation, egress::Proxy};
use chaperone_proxy::{Dialer, Resolver, Tcp, Upstream};
use sha2::{Digest, Sha256};

pub fn dialer(config: &Config) -> anyhow::Result<Dialer<Tcp>> {
    let upstream = config.egress.proxy.as_ref().map(upstream).transpose()?;
    Ok(Dialer { resolver: resolver(config)?, transport: Tcp, upstream })
}

pub fn resolver(config: &Config) -> anyhow::Result<Resolver> {
    let servers: Vec<_> = config.egress.dns_servers.iter().map(|server| server.0).collect();
    let hosts = config.egress.hosts.iter().map(|(host, addresses)| (host.clone(), addresses.0.clone()));
    Resolver::new(&servers, hosts.collect())
        .context("this machine's DNS settings cannot be read; set `egress.dns_servers`")
}

pub fn upstream(proxy: &Proxy) -> anyhow::Result<Upstream> {
    Ok(Upstream {
        host: proxy.url.host.clone(),
        port: proxy.url.port,
        credentials: proxy.credentials()?,
        bypass: proxy.bypass.clone(),
        by_name: proxy.by_name.clone(),
    })
}

pub fn launch_options(config: &Config) -> LaunchOptions {
    let digest = Sha256::digest(config.data_dir.as_os_str().as_encoded_bytes());
    LaunchOptions {
        executable: config.browser.executable.clone(),
        namespace: (config.browser.isolation != Isolation::Auto)
            .then_some(config.browser.isolation == Isolation::Namespace),
        trusted_authorities: config.browser.trusted_authorities.clone(),
        scratch_prefix: format!("chaperone-{:.8}-", hex::encode(digest)),
    }
}
