//! How this machine's browser and network are used, from the configuration.

use anyhow::Context;
use chaperone_browser::LaunchOptions;
use chaperone_config::{Config, Isolation};
use chaperone_proxy::{Dialer, Resolver, Tcp};
use sha2::{Digest, Sha256};

pub fn dialer(config: &Config) -> anyhow::Result<Dialer<Tcp>> {
    Ok(Dialer { resolver: resolver(config)?, transport: Tcp })
}

pub fn resolver(config: &Config) -> anyhow::Result<Resolver> {
    Resolver::new(&config.egress.dns_servers, config.egress.hosts.clone())
        .context("this machine's DNS settings cannot be read; set `egress.dns_servers`")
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
