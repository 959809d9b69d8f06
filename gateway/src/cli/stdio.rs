//! `chaperone mcp`: MCP on stdio, in front of the gateway.

use std::sync::Arc;

use chaperone_config::mcp::ToolName;
use rmcp::{
    RoleServer, ServiceExt,
    model::{CallToolResult, JsonObject, Tool},
    service::RequestContext,
};
use serde::Deserialize;

use super::{
    Options,
    client::{Client, segment},
    serve::stop_signal,
};
use crate::{
    http::ExecRequest,
    mcp::{Backend, Server},
    reply::Reply,
};

struct Remote {
    client: Client,
    /// This process's own, so that two clients of one agent do not steer each other's page.
    session: String,
}

pub async fn run(options: &Options) -> anyhow::Result<()> {
    let remote =
        Arc::new(Remote { client: Client::for_agent(options)?, session: format!("mcp-{}", crate::random_hex(4)) });
    // Starts the gateway now, so that a fault shows at once and a browser is warm for the first call.
    remote.tools().await?;
    let serving = async { anyhow::Ok(Server(remote.clone()).serve(rmcp::transport::stdio()).await?.waiting().await?) };
    tokio::select! {
        served = serving => drop(served?),
        stopped = stop_signal() => stopped?,
    }
    if remote.client.is_running().await {
        // A gateway that is stopping too ends the session itself.
        let _ = remote.run(ExecRequest { cmd: "close".into(), ..ExecRequest::default() }).await;
    }
    Ok(())
}

impl Remote {
    async fn tools(&self) -> anyhow::Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Meta {
            tools: Vec<String>,
        }
        Ok(self.client.get::<Meta>("/meta").await?.tools)
    }

    async fn run(&self, mut request: ExecRequest) -> anyhow::Result<Reply> {
        request.sandbox_id.get_or_insert_with(|| self.session.clone());
        self.client.post("/exec", &request).await
    }
}

impl Backend for Arc<Remote> {
    async fn allowed_tools(&self, _: &RequestContext<RoleServer>) -> anyhow::Result<Vec<String>> {
        self.tools().await
    }

    async fn exec(&self, request: ExecRequest, _: &RequestContext<RoleServer>) -> anyhow::Result<Reply> {
        self.run(request).await
    }

    async fn other_tools(&self, _: &RequestContext<RoleServer>) -> anyhow::Result<Vec<Tool>> {
        self.client.get("/v1/tools").await
    }

    async fn call_other(
        &self,
        name: ToolName,
        arguments: JsonObject,
        _: &RequestContext<RoleServer>,
    ) -> anyhow::Result<CallToolResult> {
        self.client.post(&format!("/v1/tools/{}", segment(&name.to_string())), &arguments).await
    }
}
