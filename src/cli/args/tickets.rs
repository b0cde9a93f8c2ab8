//! The subcommands of `agents ticket`.

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};

use super::New;
use super::values::one_of;
use crate::api;

#[derive(Subcommand)]
pub enum Ticket {
    /// Write a ticket, and print its id
    New {
        /// One line on what is to be done
        title: String,
        /// The whole of it, or - to read that from standard input
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        description: Option<String>,
        /// Something that must hold when it is done; may be given again
        #[arg(long = "criterion", alias = "criteria", value_name = "TEXT")]
        #[arg(allow_hyphen_values = true)]
        criteria: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// List the tickets, with what waits for you first
    Ls {
        /// Only those that can be started, after asking the remote for its claims
        #[arg(long)]
        ready: bool,
        /// Only these states: suggested, open, in_progress, blocked, review, done or cancelled
        #[arg(long, value_name = "S,…", value_delimiter = ',')]
        #[arg(value_parser = one_of(&api::Ticket::STATES))]
        state: Vec<String>,
        /// Only those of this persona
        #[arg(long, value_name = "NAME")]
        persona: Option<String>,
        /// Show every finished ticket in the table, and not just the latest
        #[arg(long)]
        all: bool,
    },
    /// Print a ticket, with its history
    Show {
        /// Its id, or the start of that
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        id: String,
    },
    /// Change a ticket's priority, persona or dependencies
    Edit {
        /// Its id, or the start of that
        id: String,
        #[command(flatten)]
        fields: Fields,
        /// A ticket that it no longer depends on
        #[arg(long, value_name = "ID,…", value_delimiter = ',')]
        drop_depends: Vec<String>,
    },
    /// Add a comment to a ticket
    Comment {
        /// Its id, or the start of that
        id: String,
        /// The comment, or - to read it from standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Make an agent's suggestion an open ticket
    Approve(Step),
    /// Turn down a ticket that has not been started
    Dismiss(Step),
    /// Claim a ticket, and start an agent on it in a worktree
    Start {
        /// Its id, or the start of that
        id: String,
        /// Take it over from whoever has it
        #[arg(long)]
        take: bool,
        #[command(flatten)]
        new: Box<New>,
    },
    /// Say that the work on a ticket cannot go on
    Block {
        #[command(flatten)]
        step: Step,
        /// A ticket to wait for; it goes on by itself once those are done
        #[arg(long, value_name = "ID,…", value_delimiter = ',')]
        on: Vec<String>,
    },
    /// Let the work on a blocked ticket go on
    Unblock(Step),
    /// Hand a ticket's work in for review
    Complete(Step),
    /// Accept a ticket's work, which makes it done
    Accept(Step),
    /// Turn a ticket's work down, which makes it open again
    Reopen(Step),
    /// Give up a ticket's claim, which makes it open again
    Release(Step),
    /// Cancel any ticket that is not finished
    Cancel(Step),
}

#[derive(Args)]
pub struct Fields {
    /// low, medium, high or critical [default for a new one: medium]
    #[arg(long, value_parser = one_of(&["low", "medium", "high", "critical"]))]
    pub priority: Option<String>,
    /// The persona that is to work on it; empty for none
    #[arg(long, value_name = "NAME")]
    pub persona: Option<String>,
    /// A ticket that must be done first
    #[arg(long, alias = "depends-on", value_name = "ID,…", value_delimiter = ',')]
    pub depends: Vec<String>,
}

#[derive(Args)]
pub struct Step {
    /// The ticket's id, or the start of that
    pub id: String,
    /// A note for its history, or - to read that from standard input
    pub note: Option<String>,
}
