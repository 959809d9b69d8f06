//! The official MCP SDK's client, on either transport.

use rmcp::{
    RoleClient, ServiceExt,
    model::{CallToolRequestParams, CallToolResult},
    service::RunningService,
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::Value;

use crate::{Gateway, gateway::AGENT_TOKEN, http_client};

pub struct Mcp(pub RunningService<RoleClient, ()>);

impl Mcp {
    pub async fn over_stdio(gateway: &Gateway) -> Self {
        let child = TokioChildProcess::new(tokio::process::Command::from(gateway.command(&["mcp"]))).unwrap();
        Self(().serve(child).await.unwrap())
    }

    pub async fn over_http(gateway: &Gateway) -> Self {
        let config = StreamableHttpClientTransportConfig::with_uri(gateway.url("/mcp")).auth_header(AGENT_TOKEN);
        Self(().serve(StreamableHttpClientTransport::with_client(http_client(), config)).await.unwrap())
    }

    pub async fn call(&self, tool: &'static str, arguments: Value) -> CallToolResult {
        self.0.call_tool(CallToolRequestParams::new(tool).with_arguments(rmcp::model::object(arguments))).await.unwrap()
    }

    /// Calls a tool that must not fail, and returns its text.
    pub async fn ok(&self, tool: &'static str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone()).await;
        assert_eq!(result.is_error, Some(false), "{tool} {arguments}: {}", text_of(&result));
        text_of(&result)
    }
}

pub fn text_of(result: &CallToolResult) -> String {
    result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect::<Vec<_>>().join("\n")
}
