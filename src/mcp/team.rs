//! The team operations as MCP tools, and the server of just those that a launch attaches.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, IntoContents,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::{ErrorData, ServerHandler, ServiceExt};
use serde_json::Value;
use tonic::Status;

use super::patience::Context;
use crate::api::operations::{Arguments, OPERATIONS, Operation};
use crate::api::{self, client_at};

/// A server that was killed or upgraded is back well within this time.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub fn tools() -> impl Iterator<Item = Tool> {
    OPERATIONS.iter().map(|operation| {
        let hints = ToolAnnotations::new().read_only(operation.is_read_only);
        Tool::new(operation.name, operation.description, operation.schema())
            .annotate(hints.destructive(false).open_world(false))
    })
}

pub fn response(outcome: Result<Value, Status>) -> CallToolResponse {
    let result = match outcome {
        Ok(value) => CallToolResult::success(value.to_string().into_contents()),
        Err(status) => CallToolResult::error(api::explain_failure(&status).into_contents()),
    };
    result.into()
}

/// `socket` is a session's own.
pub async fn serve(socket: PathBuf) -> Result<()> {
    TeamTools { socket }.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

struct TeamTools {
    socket: PathBuf,
}

impl TeamTools {
    async fn call(&self, operation: &Operation, arguments: &Arguments) -> Result<Value, Status> {
        /// Well over the limits of an entry, and under that of the socket.
        const MAX_ARGUMENT_BYTES: usize = 24 << 10;
        if Value::from(arguments.clone()).to_string().len() > MAX_ARGUMENT_BYTES {
            return Err(Status::invalid_argument("the arguments are far too long"));
        }
        let deadline = Instant::now() + PATIENCE;
        loop {
            let outcome = match client_at(&self.socket).await {
                Ok(mut client) => operation.carry_out(&mut client, None, arguments).await,
                Err(error) => Err(Status::cancelled(error.to_string())),
            };
            if !outcome.as_ref().is_err_and(api::is_link_failure) || Instant::now() > deadline {
                return outcome;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

impl ServerHandler for TeamTools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agents-team", crate::VERSION))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools().collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params("tool not found", None);
        let operation = Operation::named(&request.name).ok_or_else(unknown)?;
        Ok(response(self.call(operation, &request.arguments.unwrap_or_default()).await))
    }
}
