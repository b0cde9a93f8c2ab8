//! `agents blame`.

use anyhow::Result;

use super::args::Common;
use super::output;
use crate::api::{self, Connection};

#[derive(clap::Args)]
pub struct BlameArgs {
    /// The file, or one line of it
    #[arg(value_name = "FILE[:LINE]")]
    place: String,
    #[command(flatten)]
    common: Common,
}

pub async fn run(Connection { mut client, caller }: Connection, wanted: BlameArgs) -> Result<()> {
    let team = api::TeamRef { dir: wanted.common.dir.unwrap_or_default(), caller: Some(caller) };
    let request = api::BlameRequest { team: Some(team), path: wanted.place, line: None };
    output::warn_all(&client.blame(request).await?.into_inner().warnings);
    Ok(())
}
