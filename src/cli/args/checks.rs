//! The commands that check work, and that say what has happened.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueHint};

use super::Common;
use super::launch::Sandboxing;
use super::values::{one_of, parse_seconds, parse_since};
use crate::cli::run::formats::Format;

#[derive(Args)]
pub struct Judge {
    /// A conversation's id, or a session for its present one
    #[arg(value_name = "ID|NAME")]
    pub conversation: String,
    /// Also have this agent read it, with no tools
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    pub agent: Option<String>,
    /// Exit with 1 if a claim is contradicted, and no later run has made it good
    #[arg(long)]
    pub check: bool,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Run {
    /// The persona that does it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub persona: String,
    /// Check the work on this ticket
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub ticket: Option<String>,
    /// Review the commits since REF, with the team files and settings of REF
    #[arg(long, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    pub base: Option<String>,
    /// Exit with 1 at a finding this severe [default: as in team.toml, else high]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    #[arg(value_parser = ["none", "low", "medium", "high", "critical"])]
    pub fail_on: Option<String>,
    #[command(flatten)]
    pub output: RunOutput,
    #[command(flatten)]
    pub common: Common,
    /// The agent [default: the first that is installed]
    #[arg(short, long)]
    pub agent: Option<String>,
    /// The model, as the agent names it [default: the agent's own]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub model: Option<String>,
    /// Leave out the team's context.md and the index of its knowledge
    #[arg(long)]
    pub no_context: bool,
    /// End the run after this long [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub sandboxing: Sandboxing,
    /// More for its prompt, or - to read that from standard input
    pub text: Option<String>,
    /// Added to the agent's command
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Subcommand)]
pub enum Runs {
    /// List the runs, newest first
    Ls,
    /// Print a run again, in any format
    Show {
        /// Its id, the start of that, or `last`
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        id: String,
        #[command(flatten)]
        output: RunOutput,
    },
}

#[derive(Args)]
pub struct RunOutput {
    /// How to print a run [default: text]
    #[arg(long, ignore_case = true, conflicts_with = "json")]
    format: Option<Format>,
}

impl RunOutput {
    pub fn format(&self, common: &Common) -> Format {
        self.format.unwrap_or(if common.json { Format::Json } else { Format::Text })
    }
}

#[derive(Args)]
pub struct Audit {
    /// Only these: run, ticket, secret or action
    #[arg(long, value_name = "K,…", value_delimiter = ',')]
    #[arg(value_parser = one_of(&["run", "ticket", "secret", "action"]))]
    pub kind: Vec<String>,
    /// Only what concerns this ticket
    #[arg(long, value_name = "ID")]
    pub ticket: Option<String>,
    /// Only what concerns this persona
    #[arg(long, value_name = "NAME")]
    pub persona: Option<String>,
    /// Only what concerns this session, even if it was removed
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Only what was done by somebody with this in their name
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// Only from a date on, such as 2026-01-31, or for an age such as 12h or 7d
    #[arg(long, value_name = "DATE", value_parser = parse_since)]
    pub since: Option<i64>,
    /// Also the actions and secrets of other projects
    #[arg(long)]
    pub all: bool,
    /// Only so many of the newest [default: 100 in the table, and all as JSON]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Call {
    /// One of those that `agents tools` prints
    pub operation: String,
    /// Its arguments as a JSON object, or - to read that from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    pub arguments: String,
    /// A folder of the project [default: this one]
    #[arg(short = 'C', long, value_hint = ValueHint::DirPath)]
    pub dir: Option<String>,
}
