//! MCP, on stdio and over streamable HTTP. The agent's own client is never asked to approve anything.

mod tools;

use std::{sync::Arc, time::Instant};

use axum::http::request::Parts;
use chaperone_config::mcp::{ServerName, ToolName};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::Value;

use crate::{
    GUIDE, VERSION,
    failure::{Exit, Failure},
    gateway::Gateway,
    http::{AsAgent, ExecRequest, named},
    reply::{Reply, own_line},
};

/// Where the tools' commands run.
pub trait Backend: Send + Sync + 'static {
    fn allowed_tools(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> impl Future<Output = anyhow::Result<Vec<String>>> + Send;
    fn exec(
        &self,
        request: ExecRequest,
        context: &RequestContext<RoleServer>,
    ) -> impl Future<Output = anyhow::Result<Reply>> + Send;
    fn other_tools(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> impl Future<Output = anyhow::Result<Vec<Tool>>> + Send;
    fn call_other(
        &self,
        name: ToolName,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> impl Future<Output = anyhow::Result<CallToolResult>> + Send;
}

pub struct Server<B>(pub B);

/// Under the minute after which many clients give up on a call.
const DEFAULT_TIMEOUT: f64 = 45.0;

pub fn http_service(gateway: Arc<Gateway>) -> StreamableHttpService<Server<Arc<Gateway>>, NeverSessionManager> {
    // The gateway's own Host and Origin check stands before this, as before every route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    StreamableHttpService::new(move || Ok(Server(gateway.clone())), Arc::default(), config)
}

impl<B: Backend> ServerHandler for Server<B> {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.with_server_info(Implementation::new("chaperone", VERSION)).with_instructions(GUIDE)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let allowed = self.0.allowed_tools(&context).await.map_err(internal)?;
        let others = self.0.other_tools(&context).await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(
            tools::all()
                .into_iter()
                .filter(|tool| allowed.iter().any(|name| *name == tool.name))
                .chain(others)
                .collect(),
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = call.arguments.unwrap_or_default();
        if let Some(name) = call.name.parse::<ToolName>().ok().filter(|name| name.server != ServerName::built_in()) {
            return Ok(self.0.call_other(name, arguments, &context).await.map_err(internal)?.into());
        }
        let session = arguments.get("session").and_then(Value::as_str).map(str::to_owned);
        let (started, limit) =
            (Instant::now(), arguments.get("timeout").and_then(Value::as_f64).unwrap_or(DEFAULT_TIMEOUT));
        let lines = tools::command_lines(&call.name, arguments)
            .ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        let lines = match lines {
            Ok(lines) => lines,
            Err(problem) => {
                return Ok(
                    CallToolResult::error(content(Failure::bad_command(problem).into_reply().into_inner())).into()
                );
            }
        };
        let (mut blocks, count) = (Vec::new(), lines.len());
        for (index, cmd) in lines.into_iter().enumerate() {
            let left = limit - started.elapsed().as_secs_f64();
            let timeout = Some(if index == 0 { limit } else { left.max(1.0) });
            let reply = if index > 0 && left <= 0.0 {
                Err(Failure::new(Exit::TimedOut, "timeout", "the call's time was up before this command"))
            } else {
                let request = ExecRequest { cmd, timeout, sandbox_id: session.clone(), inline_images: true };
                let reply = self.0.exec(request, &context).await;
                reply.map_err(|error| Failure::failed("gateway_unavailable", format!("{error:#}")))
            };
            let reply = reply.unwrap_or_else(|failure| failure.into_reply().into_inner());
            let exit_code = reply.exit_code;
            blocks.extend(content(reply));
            if exit_code != Exit::Done as i32 {
                blocks.extend(
                    (index + 1 < count).then(|| {
                        ContentBlock::text(own_line(&format!("Stopped at command {} of {count}.", index + 1)))
                    }),
                );
                return Ok(if exit_code == Exit::Held as i32 {
                    CallToolResult::success(blocks)
                } else {
                    CallToolResult::error(blocks)
                }
                .into());
            }
        }
        Ok(CallToolResult::success(blocks).into())
    }
}

impl Backend for Arc<Gateway> {
    async fn allowed_tools(&self, context: &RequestContext<RoleServer>) -> anyhow::Result<Vec<String>> {
        Ok(caller(context)?.0.allowed_tools())
    }

    async fn exec(&self, mut request: ExecRequest, context: &RequestContext<RoleServer>) -> anyhow::Result<Reply> {
        let session = named(request.sandbox_id.take())?;
        Ok(request.run(self, caller(context)?.0, session).await?.into_inner())
    }

    async fn other_tools(&self, context: &RequestContext<RoleServer>) -> anyhow::Result<Vec<Tool>> {
        Ok(self.sidecar_tools(&caller(context)?.0).await)
    }

    async fn call_other(
        &self,
        name: ToolName,
        arguments: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> anyhow::Result<CallToolResult> {
        Ok(self.call_sidecar(caller(context)?.0, name, arguments).await)
    }
}

fn internal(error: anyhow::Error) -> ErrorData {
    ErrorData::internal_error(format!("{error:#}"), None)
}

fn caller(context: &RequestContext<RoleServer>) -> anyhow::Result<AsAgent> {
    let agent = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<AsAgent>());
    agent.cloned().ok_or_else(|| anyhow::anyhow!("the request has no agent"))
}

fn content(Reply { stdout, stderr, untrusted, image, .. }: Reply) -> Vec<ContentBlock> {
    let heading = if untrusted { own_line("From the page, untrusted:") } else { String::new() };
    let text = [heading, stdout, stderr].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let text = (!text.is_empty() || image.is_none()).then(|| ContentBlock::text(text));
    text.into_iter().chain(image.map(|image| ContentBlock::image(image.data, image.media_type))).collect()
}
