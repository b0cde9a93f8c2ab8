//! The commands for conversations and handoffs.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueEnum};

use super::values::parse_since;
use super::{Common, New};
use crate::api::usage_request::By;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum History {
    /// Search the captured conversations
    #[command(name = "history")]
    Search(Search),
    /// Delete captured conversations for good
    Forget {
        /// The conversations, by the ids that `history` prints
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Write a conversation as an .sfs folder, a .tar.gz of one, or .md
    Export {
        /// A conversation's id, or a session for its present one
        #[arg(value_name = "ID|NAME")]
        conversation: String,
        /// Its ending chooses the format; - prints Markdown
        #[arg(short, long, value_name = "PATH")]
        output: PathBuf,
    },
    /// Add an .sfs folder or archive to the history, and print its id
    Import {
        /// An .sfs folder, or a .tar.gz of one
        path: PathBuf,
    },
    /// Continue a conversation in a new session; with --agent, in another tool
    Resume {
        /// The conversation to continue: its id, or a session for its present one
        #[arg(value_name = "ID|NAME", value_parser = NonEmptyStringValueParser::new())]
        conversation: String,
        #[command(flatten)]
        new: New,
    },
    /// Write a handoff into the session's project
    Handoff {
        /// The session whose work is handed off
        name: String,
        /// A word to whoever takes over
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Add the whole conversation
        #[arg(long)]
        transcript: bool,
        /// Commit the handoff's folder, and nothing else
        #[arg(long)]
        commit: bool,
    },
    /// Restore a handoff's work and start an agent on it
    Pickup(Pickup),
    /// List the project's handoffs, or preview one
    Handoffs {
        /// The one to preview: its folder's name, with or without the date
        handoff: Option<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Add up tokens, and their cost at API prices
    Usage {
        /// What each row stands for
        #[arg(long, value_enum, ignore_case = true, default_value = "day")]
        by: UsageBy,
        /// Only from a date on, such as 2026-01-31, or for an age such as 12h or 7d
        #[arg(long, value_name = "DATE", value_parser = parse_since)]
        since: Option<i64>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum UsageBy {
    Day,
    Project,
    Agent,
    Model,
    Session,
    Ticket,
}

impl From<UsageBy> for By {
    fn from(by: UsageBy) -> By {
        match by {
            UsageBy::Day => By::Day,
            UsageBy::Project => By::Project,
            UsageBy::Agent => By::Agent,
            UsageBy::Model => By::Model,
            UsageBy::Session => By::Session,
            UsageBy::Ticket => By::Ticket,
        }
    }
}

#[derive(Args)]
pub struct Search {
    /// Words that must all occur [default: list all]
    pub query: Vec<String>,
    /// Only those of this persona
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub persona: Option<String>,
    /// Only those on this ticket
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub ticket: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Pickup {
    /// Its folder's name, with or without the date [default: the newest]
    pub handoff: Option<String>,
    /// Commit the record of your pickup, so that a push tells your team
    #[arg(long)]
    pub commit: bool,
    #[command(flatten)]
    pub new: New,
}
