//! `chaperone doctor`.

use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use chaperone_browser::{LaunchError, LaunchOptions, Launcher};
use chaperone_config::{
    Config, Isolation,
    chat::{Channel, ChannelName},
    egress::Proxy,
};
use chaperone_policy::{
    Host,
    address::{AddressGuard, Range, classify},
};
use chaperone_proxy::Unresolved;

use super::say;
use crate::{
    credentials::known_tokens,
    gateway::open_database,
    logins::key_source,
    machine::{launch_options, resolver, upstream},
};

/// What a check found, short of a failure.
enum Finding {
    Fine(String),
    /// It works, but not as well as it could.
    Weak(String),
}

use Finding::{Fine, Weak};

/// A name that every network with outside DNS has an address for. It is looked up, and never connected to.
const OUTSIDE_NAME: &str = "example.com";

pub async fn run(config: &Config) -> anyhow::Result<ExitCode> {
    let mut is_well = true;
    let mut report = |what: &str, finding: anyhow::Result<Finding>| {
        is_well &= finding.is_ok();
        say(match finding {
            Ok(Fine(found)) => format!("ok      {what}: {found}"),
            Ok(Weak(found)) => format!("warning {what}: {found}"),
            Err(error) => format!("FAILED  {what}: {error:#}"),
        });
    };
    check_browser(config, &mut report).await;
    report("DNS", check_dns(config).await);
    if let Some(proxy) = &config.egress.proxy {
        report("proxy", check_proxy(config, proxy).await);
    } else if let Some(variable) = ["https_proxy", "HTTPS_PROXY"].iter().find(|it| std::env::var_os(it).is_some()) {
        let found = format!("{variable} is set, but the browser uses only `egress.proxy`; set that if sites need it");
        report("proxy", Ok(Weak(found)));
    }
    report("storage", check_storage(config).await);
    report("tokens", check_tokens(config));
    if let Some(tls) = &config.tls {
        report("certificate", crate::tls::Tls::load(tls).map(|_| Fine("it can be read, and its key fits".into())));
    }
    if config.database_url.is_some() {
        let application = crate::cluster::Application::of(config, config.listen);
        report("node", application.map(|_| Fine("it has what it needs to join the others".into())));
    }
    for (name, channel) in &config.chat {
        report(&format!("chat `{name}`"), check_channel(config, name, channel).await);
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn check_browser(config: &Config, report: &mut impl FnMut(&str, anyhow::Result<Finding>)) {
    // A prefix of its own, or a gateway that starts meanwhile would sweep this browser's folder.
    let options = LaunchOptions { scratch_prefix: "chaperone-doctor-".into(), ..launch_options(config) };
    let launcher = match Launcher::new(options) {
        Ok(launcher) => launcher,
        Err(error @ LaunchError::NoNamespace(_)) => return report("isolation", Err(error.into())),
        Err(error) => return report("browser", Err(error.into())),
    };
    if let Some(address) = &config.browser.remote {
        let joined = async {
            launcher.join(address).await?.browser.stop().await;
            Ok(Fine("it answers, and can be kept behind the guard".into()))
        };
        return report("remote browser", joined.await);
    }
    match launcher.launch().await {
        Ok(launched) => {
            launched.browser.stop().await;
            report("browser", Ok(Fine(format!("{} starts", launcher.executable().display()))));
            report("sandbox", Ok(sandbox()));
        }
        Err(error @ LaunchError::NoSandbox) => report("sandbox", Err(error.into())),
        Err(error) => report("browser", Err(error.into())),
    }
    report("isolation", Ok(isolation(config, &launcher)));
}

fn sandbox() -> Finding {
    if Launcher::uses_sandbox() {
        Fine("on".into())
    } else {
        Weak("off, as Chromium has none for root; run the gateway as an ordinary user".into())
    }
}

fn isolation(config: &Config, launcher: &Launcher) -> Finding {
    let flags = "browser flags and a proxy password; for a network namespace";
    match (launcher.uses_namespace(), config.browser.isolation) {
        (true, _) => Fine("a network namespace for each browser".into()),
        (false, Isolation::Flags) => Weak(format!("{flags}, remove `browser.isolation`")),
        (false, _) => Weak(format!("{flags}, run on Linux with unprivileged user namespaces")),
    }
}

async fn check_dns(config: &Config) -> anyhow::Result<Finding> {
    let host: Host = OUTSIDE_NAME.parse()?;
    let answers = match (resolver(config)?.resolve(&host).await, &config.egress.proxy) {
        (Ok(answers), _) => answers,
        (Err(why @ Unresolved::Silence), _) => return Err(why.into()),
        (Err(_), Some(proxy)) if !proxy.by_name.is_empty() => {
            return Ok(Fine("it knows no outside names; the proxy resolves those in `egress.proxy.by_name`".into()));
        }
        (Err(_), Some(_)) => {
            bail!("it has no address for {host}; list the sites that the proxy may resolve in `egress.proxy.by_name`")
        }
        (Err(_), None) => {
            let remedy = "for outside sites, set `egress.dns_servers` or `egress.proxy`";
            return Ok(Weak(format!("it has no address for {host}; {remedy}")));
        }
    };
    match answers.iter().find_map(|ip| classify(*ip)) {
        None => Ok(Fine(format!("{host} has a public address"))),
        Some(Range::Benchmarking) => {
            for (name, agent) in &config.agents {
                let guard = AddressGuard { allow_private: &agent.policy.allow_private, own_ports: &[] };
                guard.pin(&host, 443, &answers).with_context(|| format!("the agent `{name}` can reach no site"))?;
            }
            Ok(Fine("VPN software answers from 198.18.0.0/15, which every agent's `allow_private` has".into()))
        }
        Some(range) => Ok(Weak(format!(
            "it gives {range} for {host}, as a filter or a captive portal does; name another in `egress.dns_servers`"
        ))),
    }
}

async fn check_proxy(config: &Config, proxy: &Proxy) -> anyhow::Result<Finding> {
    upstream(proxy)?.check(&resolver(config)?).await?;
    Ok(Fine(format!("{}:{} answers, and asks for no other credentials", proxy.url.host, proxy.url.port)))
}

async fn check_storage(config: &Config) -> anyhow::Result<Finding> {
    let settings = if config.database_url.is_some() { "`database_url` and `data_dir`" } else { "`data_dir`" };
    let database = open_database(config).await.map_err(|error| anyhow!("{error:#}; check {settings}"))?;
    Ok(Fine(database.to_string()))
}

fn check_tokens(config: &Config) -> anyhow::Result<Finding> {
    known_tokens(config)?;
    if config.login_key_env.is_some() {
        key_source(config)?.id()?;
    }
    Ok(Fine("each is there, and no two are the same".into()))
}

async fn check_channel(config: &Config, name: &ChannelName, channel: &Channel) -> anyhow::Result<Finding> {
    let found = chaperone_approvals::chat::check(name, channel).await?;
    ensure!(crate::chat::is_used(config, name), "{}", crate::chat::unused(name));
    Ok(Fine(found))
}
