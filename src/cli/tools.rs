//! `agents tools`.

use anyhow::Result;

use super::output;
use crate::api::operations::OPERATIONS;

#[derive(clap::Args)]
pub struct ToolsArgs {}

pub fn run(_: ToolsArgs) -> Result<()> {
    Ok(output::json_array(OPERATIONS.iter().map(|operation| operation.schema().into()))?)
}
