//! A run's report, in each format.

use anyhow::Result;

use crate::api;
use crate::base::text::printable;
use crate::cli::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn write(run: &api::Run, format: Format) -> Result<()> {
    if format == Format::Json {
        return Ok(output::json(&run.to_json())?);
    }
    let findings =
        run.findings.iter().map(|it| [&it.severity, &it.place(), &it.message].map(String::clone));
    output::table(findings)?;
    Ok(output::line(printable(
        &format!("run {} {}: {}", run.id, run.status, run.result()),
        usize::MAX,
    ))?)
}
