//! A run's report, in each format.

mod github;
mod gitlab;
mod inert;
mod issue;
mod sarif;
mod text;

use anyhow::Result;

use crate::api;
use crate::cli::output;

const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// The whole run
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations and a summary, for a step of GitHub Actions
    Github,
    /// A Code Quality report, for GitLab
    Gitlab,
}

pub fn write(run: &api::Run, format: Format) -> Result<()> {
    output::print(&render(run, format))?;
    match std::env::var_os(SUMMARY_VARIABLE) {
        Some(path) if format == Format::Github && !path.is_empty() => {
            github::append_summary(run, path.as_ref())
        }
        _ => Ok(()),
    }
}

fn render(run: &api::Run, format: Format) -> String {
    match format {
        Format::Text => text::report(run),
        Format::Json => inert::json(&run.to_json()),
        Format::Sarif => inert::json(&sarif::report(run)),
        // The log has room for the findings that get no annotation.
        Format::Github => github::annotations(run) + &text::report(run),
        Format::Gitlab => inert::json(&gitlab::report(run)),
    }
}

#[cfg(test)]
mod tests;
