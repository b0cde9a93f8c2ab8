//! `agents tools`.

use anyhow::Result;

use super::output;
use crate::api::tool_schemas::ToolFormat;

#[derive(clap::Args)]
pub struct ToolsArgs {
    /// Whose schemas to print
    format: ToolFormat,
    /// The output is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run(ToolsArgs { format, .. }: ToolsArgs) -> Result<()> {
    Ok(output::json(&format.schemas())?)
}
