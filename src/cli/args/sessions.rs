//! The commands that work with sessions.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::values::{parse_seconds, parse_state};
use super::{Ask, New};
use crate::api::State;
use crate::cli::{answer, queue};
use crate::terminal::input::Key;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum SessionCommand {
    /// Start a session without attaching, and print its name
    New(New),
    /// List the sessions
    Ls {
        /// Only those in any of these states
        #[arg(long, value_name = "S,…", value_delimiter = ',', value_parser = parse_state)]
        state: Vec<State>,
        /// Also those of every [[host]] in the config
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Submit a prompt once the agent can take it
    Send(Prompt),
    /// List or change the prompts that wait for a session
    Queue(queue::Options),
    /// Answer the dialog that a session shows, and see it go
    Answer(answer::Args),
    /// Press keys: enter, esc, ctrl-c, shift-enter, y
    Keys {
        /// The session that gets them
        name: String,
        /// A character or a key's name, after any of ctrl-, alt-, shift-, super-
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<Key>,
    },
    /// Print a session's screen, or its agent's last answer
    Read(Read),
    /// Return once a condition holds; with none, once the sessions have ended
    Wait(Wait),
    /// Show the evidence for a session's state
    Explain {
        /// The session to explain
        name: String,
        /// Print the session as a JSON object, with its evidence
        #[arg(long)]
        json: bool,
    },
    /// End sessions' processes, keeping their records and screens
    Stop {
        /// The sessions to stop
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// End idle agents' processes until they are needed, keeping their screens
    Sleep {
        /// The sessions to put to sleep
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Start sessions again, in the same folder and conversation
    Restart {
        /// The sessions to restart
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Begin a new conversation
        #[arg(long)]
        fresh: bool,
    },
    /// Remove sessions, with their scrollback and worktrees
    Rm {
        /// The sessions to remove
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Stop those that are running
        #[arg(short, long)]
        force: bool,
        /// Delete their worktrees even with unmerged commits or uncommitted files
        #[arg(long)]
        discard: bool,
        /// Make the tickets that they work on open again
        #[arg(long)]
        release: bool,
    },
    /// Let a sandboxed session reach a host
    Allow {
        /// The sandboxed session
        name: String,
        /// What it may reach; *.domain stands for all hosts there
        #[arg(value_name = "HOST[:PORT]")]
        host: String,
    },
    /// Print what a session has changed, committed or not, as a patch
    Diff {
        /// The session whose changes are printed
        name: String,
        /// Print an array of the files, each with its patch
        #[arg(long)]
        json: bool,
    },
    /// Merge the branch of a session's worktree into the checkout that it came from
    Merge {
        /// The session whose branch is merged
        name: String,
        /// Make one commit of all the branch's
        #[arg(long)]
        squash: bool,
        /// The message of that commit [default: made from the branch's]
        #[arg(short, long, requires = "squash", value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Push the branch of a session's worktree
    Push {
        /// The session whose branch is pushed
        name: String,
        /// Then open a pull request, with your `gh` or `glab`
        #[arg(long)]
        pr: bool,
    },
    /// Give a session another name
    Rename {
        /// Its name now
        old: String,
        /// The name to give it
        new: String,
    },
    /// Run one turn of a lasting headless conversation, and print the reply
    Ask(Ask),
    /// Print each change of state as a line of JSON
    Events(Events),
}

#[derive(Args)]
pub struct Events {
    /// Only those of this session
    pub name: Option<String>,
    /// Also print who made which call, and when a session asked for attention
    #[arg(long)]
    pub all: bool,
    /// Begin after the event of this number; 0 is the start of the log
    #[arg(long, value_name = "NUMBER")]
    pub after: Option<u64>,
}

#[derive(Args)]
pub struct Prompt {
    /// The session that gets the prompt
    pub name: String,
    /// The prompt, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    /// Store it, print its id and return; it waits through turns, dialogs and restarts
    #[arg(long, conflicts_with_all = ["wait", "timeout"])]
    pub queue: bool,
    /// Type it even if the agent will change it or act on it, as with !COMMAND
    #[arg(long)]
    pub raw: bool,
    /// Return when the turn ends
    #[arg(long)]
    pub wait: bool,
    /// Then print the agent's answer
    #[arg(long, requires = "wait")]
    pub reply: bool,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct Read {
    /// The session to read
    pub name: String,
    /// Print the agent's last answer, from its conversation
    #[arg(long, conflicts_with_all = ["history", "join", "ansi"])]
    pub last: bool,
    /// Add what has scrolled off
    #[arg(long)]
    pub history: bool,
    /// Undo soft wraps
    #[arg(long)]
    pub join: bool,
    /// Keep colours and styles
    #[arg(long)]
    pub ansi: bool,
}

#[derive(Args)]
pub struct Wait {
    /// The sessions to wait for
    #[arg(value_name = "NAME", required = true)]
    pub names: Vec<String>,
    /// Return once it holds for one of them, and print that one's name [default: for each]
    #[arg(long)]
    pub any: bool,
    /// Any of these states
    #[arg(long, value_name = "S,…", value_delimiter = ',', value_parser = parse_state)]
    pub state: Vec<State>,
    /// Text on the screen
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub text: Option<regex::Regex>,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
}
