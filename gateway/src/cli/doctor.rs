//! `chaperone doctor`.

use std::process::ExitCode;

use chaperone_browser::{LaunchOptions, Launcher};
use chaperone_config::{
    Config,
    chat::{Channel, ChannelName},
};

use super::say;
use crate::{
    gateway::open_database,
    machine::{launch_options, resolver},
};

pub async fn run(config: &Config) -> anyhow::Result<ExitCode> {
    let mut is_well = true;
    let mut report = |what: &str, finding: anyhow::Result<String>| {
        is_well &= finding.is_ok();
        say(finding
            .map_or_else(|error| format!("FAILED  {what}: {error:#}"), |found| format!("ok      {what}: {found}")));
    };
    // A prefix of its own, or a gateway that starts meanwhile would sweep this browser's folder.
    match Launcher::new(LaunchOptions { scratch_prefix: "chaperone-doctor-".into(), ..launch_options(config) }) {
        Ok(launcher) => {
            report("browser", start_once(&launcher).await);
            report("isolation", Ok(isolation(&launcher).into()));
        }
        Err(error) => report("browser", Err(error.into())),
    }
    let sandbox = if Launcher::uses_sandbox() {
        "on"
    } else {
        "off, as Chromium has none for root; run the gateway as an ordinary user"
    };
    report("sandbox", Ok(sandbox.into()));
    report("DNS", resolver(config).map(|_| "its settings can be read".into()));
    report("storage", open_database(config).await.map(|_| format!("SQLite in {}", config.data_dir.display())));
    for (name, channel) in &config.chat {
        report(&format!("chat `{name}`"), check_channel(config, name, channel).await);
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn start_once(launcher: &Launcher) -> anyhow::Result<String> {
    launcher.launch().await?.browser.stop().await;
    Ok(format!("{} starts", launcher.executable().display()))
}

async fn check_channel(config: &Config, name: &ChannelName, channel: &Channel) -> anyhow::Result<String> {
    let found = chaperone_approvals::chat::check(name, channel).await?;
    anyhow::ensure!(crate::chat::is_used(config, name), "{}", crate::chat::unused(name));
    Ok(found)
}

fn isolation(launcher: &Launcher) -> &'static str {
    if launcher.uses_namespace() {
        "a network namespace for each browser"
    } else {
        "browser flags and a proxy password; for a namespace, run on Linux with unprivileged user namespaces"
    }
}
