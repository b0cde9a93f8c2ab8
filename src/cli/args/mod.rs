//! The command line, as clap reads it. The doc comments here are the text of `--help`.
//!
//! A command's arguments are built only when it is chosen, which shortens every start. A doc comment
//! on a struct of arguments would then replace the command's own, so those have plain comments.

mod chat;
mod checks;
mod history;
mod launch;
mod sessions;
mod team;
mod tickets;
mod values;
mod web;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum, ValueHint};

use crate::keeper;
pub use chat::Chat;
pub use checks::{Audit, Call, Judge, Run, Runs};
pub use history::{History, Pickup, Search};
pub use launch::{Ask, New};
pub use sessions::{Events, Prompt, Read, SessionCommand, Wait};
pub use team::{Common, Filter, Knowledge, Persona, Team, TeamCommand};
pub use tickets::{Step, Ticket};
use values::parse_seconds;
pub use web::{Access, Share, Web, WebCommand, WebFlags};

const EXIT_CODES: &str = "Exit codes: 0 success, 1 failure, 2 wrong usage, \
                          3 a delivered prompt's turn blocked, 124 timeout.";

/// A terminal cockpit for AI coding agents. With no command, it opens the cockpit.
#[derive(Parser)]
#[command(name = "agents", version)]
#[command(after_help = EXIT_CODES)]
pub struct Cli {
    /// Use the server on another machine: the name of a [[host]], or an SSH destination
    #[arg(long, value_name = "DEST", value_hint = ValueHint::Hostname)]
    pub host: Option<String>,
    /// Open this session: restart it if it has ended, create it if it is new
    #[arg(short, long)]
    pub name: Option<String>,
    /// The folder for a session that is new
    #[arg(value_hint = ValueHint::DirPath)]
    pub path: Option<String>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the cockpit with these sessions side by side
    Attach {
        /// The sessions, from left to right
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    #[command(flatten)]
    Session(SessionCommand),
    /// Serve sessions to an agent as MCP tools, on standard input and output
    Mcp,
    #[command(hide = true)]
    OpenaiTurn {
        #[arg(long)]
        model: Option<String>,
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "600")]
        idle_timeout: Duration,
    },
    #[command(hide = true)]
    AcpTurn {
        settings: String,
        #[arg(last = true)]
        agent: Vec<String>,
    },
    #[command(flatten)]
    History(History),
    #[command(flatten)]
    Team(TeamCommand),
    /// Check what an agent claimed against what its tools printed
    Judge(Judge),
    /// Have a persona review a change or a ticket, record that, and exit by its findings
    Run(Run),
    /// List the recorded runs, or print one again
    Runs {
        #[command(subcommand)]
        command: Runs,
        #[command(flatten)]
        common: Common,
    },
    /// Say which tool, conversation, persona and ticket wrote a file's lines
    Blame(super::blame::BlameArgs),
    /// Print the team operations as function schemas for a hosted model
    Tools(super::tools::ToolsArgs),
    /// Carry out one team operation, with an agent's rights
    Call(Call),
    #[command(hide = true)]
    TeamTools { socket: PathBuf },
    #[command(flatten)]
    Web(WebCommand),
    #[command(hide = true)]
    WebGateway { socket: PathBuf, settings: String },
    /// Talk to your agents from Telegram, Slack, Discord or Matrix
    #[command(subcommand)]
    Chat(Chat),
    #[command(hide = true)]
    ChatGateway { socket: PathBuf, settings: String },
    /// Look at, stop or upgrade the server
    #[command(subcommand)]
    Server(Server),
    /// Check the set-up, or whether an agent's version has been tested
    Doctor {
        /// Check only this agent
        agent: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a completion script
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Keeper { start: keeper::Start },
    #[command(hide = true)]
    Sandbox { side: SandboxSide },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SandboxSide {
    Warden,
    Inside,
}

#[derive(Subcommand)]
pub enum Server {
    /// Say whether the server runs, without starting it
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Stop the server and its sessions, leaving each restartable
    Stop,
    /// Replace the server with the program now installed, while sessions run on
    Upgrade {
        /// Use this program instead
        #[arg(long, value_name = "PATH")]
        program: Option<PathBuf>,
    },
    #[command(hide = true)]
    Run,
    #[command(hide = true)]
    Check,
    #[command(hide = true)]
    Replay,
    #[command(hide = true)]
    Bridge {
        #[arg(long)]
        start: bool,
    },
}
