//! `chaperone serve`.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::Context;
use axum::serve::ListenerExt;
use chaperone_audit::Outcome;
use chaperone_browser::Launcher;
use chaperone_config::Config;
use serde_json::json;
use tokio::{
    net::TcpSocket,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use super::{owner, say};
use crate::{
    VERSION, console,
    credentials::{agent_token_file, stored_owner_hash},
    gateway::{Gateway, record_own},
    http::{self, Activity},
    reload, retention,
};

/// A gateway that an agent's command started stops after this long with no session and no call.
const IDLE_TIME: Duration = Duration::from_secs(5 * 60);

pub async fn run(config: Config, is_background: bool) -> anyhow::Result<()> {
    // Only the gateway's own lines: a library's could quote a request.
    let log = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false);
    tracing_subscriber::registry().with(log).with(Targets::new().with_target("chaperone", tracing::Level::INFO)).init();
    let stop = stop_signal();
    let taken = || format!("cannot listen on {}; stop what listens there, or change `listen`", config.listen);
    let socket = if config.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(config.listen).with_context(taken)?;
    // It listens only once it has started, so that a client can tell a gateway that failed from one that is slow.
    let gateway = Gateway::start(config.clone(), socket.local_addr()?).await?;
    let chat = crate::chat::start(&gateway)?;
    let listener = socket.listen(1024).with_context(taken)?.tap_io(|stream| drop(stream.set_nodelay(true)));
    let launcher = gateway.browsers.launcher();
    let detail =
        json!({ "version": VERSION, "namespace": launcher.uses_namespace(), "sandbox": Launcher::uses_sandbox() });
    record_own(&gateway.audit, Outcome::Started, detail);
    warn_of_weaknesses(&gateway);
    tokio::spawn(reload::watch(gateway.clone()));
    tokio::spawn(retention::enforce(gateway.clone()));
    if !is_background {
        greet(&gateway).await?;
    }
    let activity = Activity::new();
    let serving = axum::serve(listener, http::router(gateway.clone(), activity.clone(), chat)).into_future();
    let serving = tokio::spawn(serving);
    tokio::select! {
        stopped = stop => stopped?,
        () = idle(&gateway, &activity), if is_background => {}
    }
    serving.abort();
    gateway.stop().await;
    Ok(())
}

/// Resolves when the process is asked to stop. It listens from the call on, not only once awaited.
pub fn stop_signal() -> impl Future<Output = std::io::Result<()>> {
    let signals: std::io::Result<Vec<_>> =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].into_iter().map(signal).collect();
    async {
        futures_util::future::select_all(signals?.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        Ok(())
    }
}

async fn idle(gateway: &Gateway, activity: &Activity) {
    while activity.idle_time() < IDLE_TIME || !gateway.sessions.live().is_empty() {
        tokio::time::sleep(Duration::from_secs(10)).await;
    }
}

fn warn_of_weaknesses(gateway: &Gateway) {
    if gateway.stop_switch.is_on() {
        tracing::warn!("every agent is stopped; resume them in the console");
    }
    if !Launcher::uses_sandbox() {
        tracing::warn!("running as root, where Chromium has no sandbox; run the gateway as an ordinary user");
    }
    if !gateway.browsers.launcher().uses_namespace() {
        tracing::warn!("no network namespace: only its own flags keep the browser behind its proxy");
    }
    for (name, agent) in &gateway.config.agents {
        agent.policy.warnings().iter().for_each(|warning| tracing::warn!(agent = %name, "{warning}"));
    }
}

async fn greet(gateway: &Arc<Gateway>) -> anyhow::Result<()> {
    let Gateway { config, address, .. } = &**gateway;
    let program = std::env::current_exe()?.display().to_string();
    let flag = config.path.as_ref().map(|path| format!(" --config {}", path.display())).unwrap_or_default();
    say(format!("Chaperone {VERSION} is listening on http://{address}\n"));
    for (name, agent) in &config.agents {
        let token = agent
            .token_env
            .as_ref()
            .map_or_else(|| agent_token_file(config, name).display().to_string(), |variable| format!("${variable}"));
        let flags = if config.agents.len() > 1 { format!("{flag} --agent {name}") } else { flag.clone() };
        say(format!("Connect the agent `{name}`:"));
        say(format!("  MCP on stdio   {program} mcp{flags}"));
        say(format!("  MCP over HTTP  http://{address}/mcp, with the bearer token in {token}"));
        say(format!("  From a shell   {program}{flags} open example.com\n"));
    }
    say(format!("As the owner, decide what is held with:\n  {program} approvals watch{flag}"));
    match (&config.owner_token_env, stored_owner_hash(&gateway.database).await?) {
        (Some(variable), _) => say(format!("It signs you in with the token in ${variable}.")),
        (None, Some(_)) => {
            say("It asks for your owner token. If that is lost, `chaperone owner reset` makes a new one.")
        }
        (None, None) => owner::issue_token(&gateway.database, &gateway.audit).await?,
    }
    say(format!(
        "\nOr open the console. This link signs you in once, within 15 minutes; `chaperone owner link{flag}` makes another:"
    ));
    say(format!("  {}", console::sign_in_link(gateway).await?));
    Ok(())
}
