//! Other MCP servers behind the policy. Each agent has its own process of each, started on first use.

mod diagnosis;
mod janitor;
mod process;
mod urls;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use chaperone_audit::{Entry, Kind, Outcome};
use chaperone_config::{
    AgentName,
    mcp::{Server, ServerName, ToolName},
};
use chaperone_policy::{Scope, shorten};
use futures_util::future::join_all;
use parking_lot::Mutex;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool};
use serde_json::{Value, json};

use self::process::Sidecar;
use crate::{
    agent::Agent,
    devtools::Address,
    failure::{Exit, Failure, Result},
    gateway::Gateway,
    http::DEFAULT_SESSION,
    reply::{inert, own_line},
    session::Session,
};

#[derive(Default)]
pub struct Sidecars(Mutex<BTreeMap<(AgentName, ServerName), Arc<Slot>>>);

#[derive(Default)]
struct Slot {
    /// Held for a whole call, so that the janitor never takes what another call is using. The scope is that of a server
    /// with no guarded session, and lasts as long as a session would.
    turn: tokio::sync::Mutex<Option<(Scope, Instant)>>,
    running: Mutex<Option<Arc<Sidecar>>>,
}

const SUPERVISION_INTERVAL: Duration = Duration::from_millis(250);

impl Gateway {
    /// The tools that an agent may use. A server that does not start has none, and the log says why.
    pub async fn sidecar_tools(self: &Arc<Self>, agent: &Arc<Agent>) -> Vec<Tool> {
        let settings = agent.settings();
        let servers = self.config.mcp.servers.iter().filter(|(name, _)| settings.servers().any(|it| it == *name));
        let lists = servers.map(async |(name, server)| {
            let slot = self.sidecars.slot(agent, name);
            let started = async {
                if let Some(sidecar) = slot.sidecar() {
                    return Ok(sidecar);
                }
                let _turn = slot.turn.lock().await;
                let address = self.address_for(agent, server).await?;
                self.ensure_running(&slot, agent, name, server, address).await
            };
            let sidecar = started.await.inspect_err(|why| tracing::error!(agent = %agent.name, "{why}"));
            let offered = |tool: &Tool| {
                let (name, mut tool) = (ToolName { server: name.clone(), tool: tool.name.to_string() }, tool.clone());
                tool.name = name.to_string().into();
                settings.may_call(&name).then_some(tool)
            };
            sidecar.iter().flat_map(|sidecar| &sidecar.tools).filter_map(offered).collect::<Vec<_>>()
        });
        join_all(lists).await.concat()
    }

    /// Runs on a task of its own: a caller that hangs up must not leave a call unrecorded, or its processes running.
    pub async fn call_sidecar(
        self: &Arc<Self>,
        agent: Arc<Agent>,
        name: ToolName,
        arguments: JsonObject,
    ) -> CallToolResult {
        let gateway = self.clone();
        let call = tokio::spawn(async move {
            let (started, mut session) = (Instant::now(), None);
            let result = gateway.forward(&agent, &name, &arguments, &mut session).await;
            let (outcome, exit) = match &result {
                Ok(result) if result.is_error != Some(true) => (Outcome::Done, Exit::Done),
                Err(failure) if failure.exit == Exit::Refused => (Outcome::Refused, Exit::Refused),
                _ => (Outcome::Failed, Exit::Failed),
            };
            let mut redactor = session.as_ref().map(|session| session.browser.redactor().clone()).unwrap_or_default();
            gateway
                .config
                .mcp
                .servers
                .get(&name.server)
                .inspect(|server| process::learn_secrets(server, &mut redactor));
            let refusal = result.as_ref().err().filter(|it| it.exit == Exit::Refused).map(|it| it.message.clone());
            let error = result.as_ref().err().map(|failure| failure.code);
            let result = result.unwrap_or_else(|failure| failed(&failure.message));
            let result = rewritten(result, &|text| redactor.text(text).into_inner());
            // The gateway cannot tell which arguments and results are secret, so only names and URLs are kept.
            let names: Vec<&str> = arguments.keys().map(String::as_str).collect();
            let detail = json!({
                "cmd": shorten(&format!("{name}({})", names.join(", ")), 2000),
                "url": urls::among(&arguments).first().map(|url| redactor.line(url, 2000)),
                "exit_code": exit as i32,
                "duration_ms": started.elapsed().as_millis(),
                "error": error.map(|code| json!({ "code": code })),
                "output": refusal.map(|why| redactor.line(&why, 1000)),
            });
            gateway.audit.record(Entry {
                agent: Some(agent.name.to_string()),
                session: session.map(|session| session.id.clone()),
                approval: None,
                kind: Kind::Command,
                outcome,
                detail: redactor.all(detail),
            });
            result
        });
        call.await.unwrap_or_else(|_| failed(&Failure::internal().message))
    }

    async fn forward(
        self: &Arc<Self>,
        agent: &Arc<Agent>,
        name: &ToolName,
        arguments: &JsonObject,
        session: &mut Option<Arc<Session>>,
    ) -> Result<CallToolResult> {
        let permitted = || {
            let message = format!("this agent may not use {name}; the owner can allow it with `mcp_tools: [{name}]`");
            let server = self.config.mcp.servers.get(&name.server).filter(|_| agent.settings().may_call(name));
            server.ok_or_else(|| Failure::refused("tool_not_allowed", "mcp_tools", message))
        };
        permitted()?;
        let slot = self.sidecars.slot(agent, &name.server);
        let mut turn = slot.turn.lock().await;
        turn.take_if(|(_, since)| since.elapsed() > self.config.browser.session_lifetime);
        let (scope, _) = turn.get_or_insert_with(|| (Scope::default(), Instant::now()));
        // The policy may have changed while the call waited for its turn.
        let server = permitted()?;
        let address = self.address_for(agent, server).await?;
        if let Some(address) = &address {
            *session = Some(address.live_session().await.ok_or(chaperone_browser::Error::BrowserGone)?);
        }
        for written in urls::among(arguments) {
            self.admit_argument(agent, session.as_deref(), scope, written).await?;
        }
        let sidecar = self.ensure_running(&slot, agent, &name.server, server, address).await?;
        let mut result = rewritten(sidecar.call(&name.tool, arguments.clone()).await?, &inert);
        let cause = diagnosis::of(&text_of(&result)).filter(|_| result.is_error == Some(true));
        result.content.extend(cause.map(|cause| ContentBlock::text(own_line(cause))));
        Ok(result)
    }

    async fn address_for(self: &Arc<Self>, agent: &Arc<Agent>, server: &Server) -> Result<Option<Arc<Address>>> {
        self.audit.check()?;
        self.admit(agent)?;
        Ok(if server.uses_guarded_browser() {
            Some(self.address_of_named(agent, DEFAULT_SESSION).await?)
        } else {
            None
        })
    }

    async fn ensure_running(
        self: &Arc<Self>,
        slot: &Slot,
        agent: &Arc<Agent>,
        name: &ServerName,
        server: &Server,
        address: Option<Arc<Address>>,
    ) -> Result<Arc<Sidecar>> {
        if let Some(sidecar) = slot.sidecar() {
            return Ok(sidecar);
        }
        let sidecar = Arc::new(Sidecar::start(name, server, address, self).await?);
        *slot.running.lock() = Some(sidecar.clone());
        tokio::spawn(self.clone().supervise(agent.clone(), name.clone(), sidecar.clone()));
        Ok(sidecar)
    }

    /// Stops a server, even in the middle of a call, once it has no right to run.
    async fn supervise(self: Arc<Self>, agent: Arc<Agent>, name: ServerName, sidecar: Arc<Sidecar>) {
        while sidecar.is_usable() && self.admit(&agent).is_ok() && agent.settings().servers().any(|it| *it == name) {
            tokio::time::sleep(SUPERVISION_INTERVAL).await;
        }
        sidecar.stop();
    }
}

impl Sidecars {
    pub fn stop_all(&self) {
        self.0.lock().values().filter_map(|slot| slot.running.lock().take()).for_each(|sidecar| sidecar.stop());
    }

    fn slot(&self, agent: &Agent, server: &ServerName) -> Arc<Slot> {
        self.0.lock().entry((agent.name.clone(), server.clone())).or_default().clone()
    }
}

impl Slot {
    fn sidecar(&self) -> Option<Arc<Sidecar>> {
        self.running.lock().clone().filter(|sidecar| sidecar.is_usable())
    }
}

fn failed(why: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(own_line(why))])
}

fn text_of(result: &CallToolResult) -> String {
    result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect::<Vec<_>>().join("\n")
}

fn rewritten(result: CallToolResult, rewrite: &dyn Fn(&str) -> String) -> CallToolResult {
    let mut result = json!(result);
    rewrite_texts(&mut result, rewrite);
    serde_json::from_value(result)
        .unwrap_or_else(|_| failed("the server's result was withheld, since it could not be redacted"))
}

fn rewrite_texts(value: &mut Value, rewrite: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_texts(item, rewrite)),
        Value::Object(fields) => {
            // Masking a chance match in base64 would only break the file.
            let is_media = fields.contains_key("mimeType");
            let texts = fields.iter_mut().filter(|(name, _)| !(is_media && matches!(name.as_str(), "data" | "blob")));
            texts.for_each(|(_, field)| rewrite_texts(field, rewrite));
        }
        _ => {}
    }
}
