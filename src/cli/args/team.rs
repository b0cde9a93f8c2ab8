//! The commands for a project's team files.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand, ValueHint};

use super::values::{one_of, parse_entry_type};
use crate::api::KnowledgeEntry;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TeamCommand {
    /// Set up, trust or commit a project's team files
    Team {
        #[command(subcommand)]
        command: Team,
        #[command(flatten)]
        common: Common,
    },
    /// Compile .agents/rules.md into the files that agents read
    Rules {
        /// Write nothing, and exit with 1 if a file is out of date
        #[arg(long, conflicts_with = "force")]
        check: bool,
        /// Overwrite a block that was edited
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        common: Common,
    },
    /// List, write or remove the roles that a session can be given
    Persona {
        #[command(subcommand)]
        command: Persona,
        #[command(flatten)]
        common: Common,
    },
    /// Add, search and review what the team knows
    Knowledge {
        #[command(subcommand)]
        command: Knowledge,
        #[command(flatten)]
        common: Common,
    },
    /// Write, list, start and review the team's tickets
    Ticket {
        #[command(subcommand)]
        command: super::Ticket,
        #[command(flatten)]
        common: Common,
    },
    /// List runs, tickets' steps, secret findings and actions, oldest first
    Audit(super::Audit),
    /// Print a page of the team's wiki, or write them all as Markdown
    Wiki {
        /// A page's name or title [default: the index]
        page: Option<String>,
        /// Write every page into this folder
        #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        #[arg(conflicts_with = "page")]
        output: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Print the text that a launch here would be given, and its size
    Context {
        /// For this agent [default: the first that is installed]
        #[arg(short, long)]
        agent: Option<String>,
        #[command(flatten)]
        role: super::launch::Role,
        /// With this ticket, and by default its persona
        #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
        ticket: Option<String>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Args, Clone)]
pub struct Common {
    /// A folder of the project [default: this one]
    #[arg(short = 'C', long, global = true, value_hint = ValueHint::DirPath)]
    pub dir: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Team {
    /// Turn the team files on in this project
    Init {
        /// Move the text of AGENTS.md and CLAUDE.md into the rules
        #[arg(long)]
        adopt: bool,
    },
    /// Agree to the team files of a clone, or confirm acceptances that are in doubt
    Trust,
    /// Commit the team files, and nothing else
    Commit {
        /// The commit's message
        #[arg(short, long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
        message: Option<String>,
    },
    /// Say whether the team files are on, and what waits for you
    Status,
}

#[derive(Subcommand)]
pub enum Persona {
    /// List the personas
    Ls {
        /// Also those that were removed
        #[arg(long)]
        all: bool,
    },
    /// Write a persona's file, and print its path
    New {
        /// Its name. With that of a template, it begins as that template
        name: String,
        /// Its text, or - to read that from standard input
        #[arg(conflicts_with = "template")]
        text: Option<String>,
        /// Begin with reviewer, security-reviewer, tester or writer
        #[arg(long, value_name = "NAME")]
        template: Option<String>,
    },
    /// Print a persona's text, even if it was removed
    Show {
        /// The persona to print
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
    },
    /// Stop offering a persona, and keep its file for old records
    Rm {
        /// The persona to remove
        name: String,
    },
}

#[derive(Subcommand)]
pub enum Knowledge {
    /// Add an entry, and print its id
    Add {
        /// decision, convention, pattern, bug, dependency or discovery
        #[arg(value_name = "TYPE", value_parser = parse_entry_type)]
        kind: String,
        /// The entry, or - to read it from standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A file that it concerns; may be given again
        #[arg(long = "file", value_name = "PATH", value_hint = ValueHint::AnyPath)]
        files: Vec<String>,
        /// The entry that it corrects
        #[arg(long, value_name = "ID")]
        supersedes: Option<String>,
    },
    /// List the entries, proposals first
    Ls(Filter),
    /// Search the entries, the wiki, and the notes of Serena and GSD
    Search {
        /// Words that must all occur
        #[arg(required = true)]
        words: Vec<String>,
        /// Show at most this many entries, and as many pages; 0 shows all
        #[arg(long, value_name = "N", default_value = "100")]
        limit: u32,
        #[command(flatten)]
        filter: Filter,
    },
    /// Print an entry, with its source and its links
    Show {
        /// Its id, or the start of that
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        id: String,
    },
    /// Accept proposals, or renew entries that have aged
    Accept {
        /// Their ids, or the starts of those
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Reject proposals, or withdraw entries that no longer hold
    #[command(alias = "reject")]
    Retire {
        /// Their ids, or the starts of those
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Have your agent propose entries from a conversation
    #[command(alias = "distill")]
    Distil {
        /// A conversation's id, or a session for its present one
        #[arg(value_name = "ID|NAME")]
        conversation: String,
        /// The agent that reads it [default: the conversation's]
        #[arg(short, long)]
        agent: Option<String>,
    },
}

#[derive(Args)]
pub struct Filter {
    /// Only this type: decision, convention, pattern, bug, dependency or discovery
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_entry_type)]
    pub kind: Option<String>,
    /// Only those that are proposed, accepted, rejected, retired or superseded
    #[arg(long, value_name = "S,…", value_delimiter = ',')]
    #[arg(value_parser = one_of(&KnowledgeEntry::STATES))]
    pub state: Vec<String>,
    /// Also those that are rejected, retired or superseded
    #[arg(long, conflicts_with = "state")]
    pub all: bool,
}
