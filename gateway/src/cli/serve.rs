//! `chaperone serve`.

use std::{io::IsTerminal, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use axum_server::{Handle, Server};
use chaperone_audit::Outcome;
use chaperone_browser::Launcher;
use chaperone_config::{Config, serving::LogFormat};
use serde_json::json;
use tokio::{
    net::TcpSocket,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use super::{owner, say};
use crate::{
    VERSION, chat, console,
    credentials::{agent_token_file, stored_owner_hash},
    gateway::{Gateway, record_own},
    http::{self, Activity},
    reload, retention,
    tls::Acceptor,
};

/// A gateway that an agent's command started stops after this long with no session and no call.
const IDLE_TIME: Duration = Duration::from_secs(5 * 60);
/// For ending the sessions and writing the last records, which takes this long only if the database is down.
const CLEARING_TIME: Duration = Duration::from_secs(10);

pub async fn run(config: Config, is_background: bool) -> anyhow::Result<()> {
    start_log(config.log_format);
    let stop = stop_signal();
    let taken = || format!("cannot listen on {}; stop what listens there, or change `listen`", config.listen);
    let socket = if config.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(config.listen).with_context(taken)?;
    // It listens only once it has started, so that a client can tell a gateway that failed from one that is slow.
    let gateway = Gateway::start(config.clone(), socket.local_addr()?).await?;
    let channels = chat::prepare(&gateway)?;
    let listener = socket.listen(1024).with_context(taken)?;
    announce(&gateway);
    gateway.start_upkeep().await?;
    tokio::spawn(reload::watch(gateway.clone()));
    tokio::spawn(retention::enforce(gateway.clone()));
    gateway.tls.iter().for_each(|tls| drop(tokio::spawn(tls.clone().follow_renewals())));
    let chatting = tokio::spawn(chat::keep_connected(gateway.clone(), channels.clone()));
    // Where the output is collected as a log, no credential may be in it.
    if config.log_format == LogFormat::Json || gateway.cluster.is_some() {
        tracing::info!(version = VERSION, address = %gateway.address, "listening; `chaperone owner link` signs you in to the console");
    } else if !is_background {
        greet(&gateway).await?;
    }
    let (activity, server) = (Activity::new(), Handle::new());
    let routes = http::router(gateway.clone(), activity.clone(), chat::routes(channels));
    let serving = Server::from_listener(listener).acceptor(Acceptor::new(gateway.tls.as_deref(), &routes));
    tokio::spawn(serving.handle(server.clone()).serve(routes.into_make_service()));
    let expelled = gateway.cluster.as_ref().map(|cluster| cluster.expelled.clone()).unwrap_or_default();
    let draining = async {
        tokio::select! {
            stopped = stop => stopped?,
            () = idle(&gateway, &activity), if is_background => {}
        }
        tokio::select! {
            () = gateway.drain(&server) => Ok(()),
            // Whoever asks twice does not want to wait.
            again = stop_signal() => again,
        }
    };
    expelled.run_until_cancelled(draining).await.transpose()?;
    server.shutdown();
    let was_expelled = expelled.is_cancelled();
    let clearing = async {
        gateway.stop().await;
        chatting.abort();
        let _ = chatting.await;
        match &gateway.cluster {
            Some(cluster) => cluster.leave().await,
            None => Ok(()),
        }
    };
    let cleared = tokio::time::timeout(CLEARING_TIME, clearing).await;
    ensure!(
        !was_expelled,
        "the other nodes heard nothing from this one and took it for dead, so it has stopped; start it again"
    );
    cleared
        .ok()
        .and_then(Result::ok)
        .context("stopped, but the database did not answer, so the last records may be missing")
}

fn start_log(format: LogFormat) {
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => log.json().flatten_event(true).boxed(),
    };
    // Only the gateway's own lines: a library's could quote a request.
    tracing_subscriber::registry().with(log).with(Targets::new().with_target("chaperone", tracing::Level::INFO)).init();
}

/// Resolves when the process is asked to stop. It listens from the call on, not only once awaited.
pub fn stop_signal() -> impl Future<Output = std::io::Result<()>> {
    // Listening for a hang-up would undo `nohup`, which leaves no terminal.
    let hang_up = (std::io::stdout().is_terminal() || std::io::stderr().is_terminal()).then(SignalKind::hangup);
    let signals: std::io::Result<Vec<_>> =
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up).map(signal).collect();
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

/// Puts the start on record, and warns of each weakness.
fn announce(gateway: &Gateway) {
    let detail = json!({
        "version": VERSION,
        "namespace": gateway.browsers.launcher().uses_namespace(),
        "sandbox": Launcher::uses_sandbox(),
        "node": gateway.cluster.as_ref().map(|cluster| &cluster.id),
    });
    record_own(&gateway.audit, Outcome::Started, detail);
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
    let (url, scheme) = (gateway.public_url(), if gateway.tls.is_some() { "https" } else { "http" });
    let program = std::env::current_exe()?.display().to_string();
    let flag = config.path.as_ref().map(|path| format!(" --config {}", path.display())).unwrap_or_default();
    say(format!("Chaperone {VERSION} is listening on {scheme}://{address}\n"));
    for (name, agent) in &config.agents {
        let token = agent
            .token_env
            .as_ref()
            .map_or_else(|| agent_token_file(config, name).display().to_string(), |variable| format!("${variable}"));
        let flags = if config.agents.len() > 1 { format!("{flag} --agent {name}") } else { flag.clone() };
        say(format!("Connect the agent `{name}`:"));
        say(format!("  MCP on stdio   {program} mcp{flags}"));
        say(format!("  MCP over HTTP  {url}/mcp, with the bearer token in {token}"));
        say(format!("  From a shell   {program}{flags} open example.com\n"));
    }
    say(format!("As the owner, decide what is held with:\n  {program} approvals watch{flag}"));
    let stored = stored_owner_hash(&gateway.database).await?;
    match (&config.owner_token_env, &stored) {
        (Some(variable), _) => say(format!("It signs you in with the token in ${variable}.")),
        (None, Some(_)) => {
            say("It asks for your owner token. If that is lost, `chaperone owner reset` makes a new one.")
        }
        (None, None) => owner::issue_token(&gateway.database, &gateway.audit).await?,
    }
    // Output that is not a terminal may be a log, or an agent's. Only a first start has to trust it.
    if !std::io::stdout().is_terminal() && (config.owner_token_env.is_some() || stored.is_some()) {
        say(format!("\nOr use the console: `chaperone owner link{flag}` signs you in."));
        return Ok(());
    }
    say(format!(
        "\nOr open the console. This link signs you in once, within 15 minutes; `chaperone owner link{flag}` makes another:"
    ));
    say(format!("  {}", console::sign_in_link(gateway).await?));
    Ok(())
}
