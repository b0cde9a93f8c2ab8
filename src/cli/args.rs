//! The command line, as clap reads it. The doc comments here are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::api::{self, State};
use crate::keeper;
use crate::terminal::Size;
use crate::terminal::input::Key;

const EXIT_CODES: &str = "Exit codes: 0 success, 1 failure, 2 wrong usage, \
                          3 a delivered prompt's turn blocked, 124 timeout.";
/// About 30 years. A much later deadline would overflow the clock.
const MAX_SECONDS: f64 = 1e9;

/// A terminal cockpit for AI coding agents. With no command, it opens the cockpit.
#[derive(Parser)]
#[command(name = "agents", version)]
#[command(after_help = EXIT_CODES)]
pub struct Cli {
    /// Use the server on this machine, through ssh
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
pub enum Command {
    /// Open the cockpit with these sessions side by side
    Attach {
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
    #[command(flatten)]
    History(History),
    /// Look at, stop or upgrade the server
    #[command(subcommand)]
    Server(Server),
    /// Check the set-up
    Doctor,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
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
pub enum SessionCommand {
    /// Start a session without attaching, and print its name
    New(New),
    /// List the sessions
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Submit a prompt once the agent can take it
    Send(Prompt),
    /// Press keys: enter, esc, ctrl-c, shift-enter, y
    Keys {
        name: String,
        #[arg(value_name = "KEY", required = true)]
        keys: Vec<Key>,
    },
    /// Print a session's screen
    Read(Read),
    /// Return once a condition holds; with none, once the session ends
    Wait(Wait),
    /// Show the evidence for a session's state
    Explain { name: String },
    /// End sessions' processes, keeping their records and screens
    Stop {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Start sessions again, in the same folder and conversation
    Restart {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Begin a new conversation
        #[arg(long)]
        fresh: bool,
    },
    /// Remove sessions and their history
    Rm {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Stop those that are running
        #[arg(short, long)]
        force: bool,
        /// Delete their worktrees even with unmerged commits or uncommitted files
        #[arg(long)]
        discard: bool,
    },
    /// Let a sandboxed session reach a host
    Allow {
        name: String,
        #[arg(value_name = "HOST[:PORT]")]
        host: String,
    },
    /// Merge the branch of a session's worktree into the checkout that it came from
    Merge { name: String },
    /// Push the branch of a session's worktree
    Push { name: String },
    /// Give a session another name
    Rename { old: String, new: String },
    /// Run one turn of a lasting headless conversation, and print the reply
    Ask(Ask),
    /// Print each change of state as a line of JSON
    Events(Events),
}

#[derive(clap::Args)]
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

#[derive(Subcommand)]
pub enum History {
    /// Search the captured conversations
    #[command(name = "history")]
    Search {
        query: Vec<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Delete captured conversations for good
    Forget {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Write a conversation as an .sfs folder, a .tar.gz of one, or .md
    Export {
        #[arg(value_name = "ID|NAME")]
        conversation: String,
        /// Its ending chooses the format; - prints Markdown
        #[arg(short, long, value_name = "PATH")]
        output: PathBuf,
    },
    /// Add an .sfs folder or archive to the history, and print its id
    Import { path: PathBuf },
    /// Continue a conversation in a new session; with --agent, in another tool
    Resume {
        #[arg(value_name = "ID|NAME", value_parser = NonEmptyStringValueParser::new())]
        conversation: String,
        #[command(flatten)]
        new: New,
    },
    /// Write a handoff into the session's project
    Handoff {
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
    /// Restore the newest handoff's work, and start an agent on it
    Pickup {
        handoff: Option<String>,
        #[command(flatten)]
        new: New,
    },
}

#[derive(Args)]
pub struct New {
    /// The session's name [default: the agent's]
    #[arg(short, long)]
    pub name: Option<String>,
    /// claude, codex, gemini, copilot, opencode, shell, or one of your own
    #[arg(short, long)]
    pub agent: Option<String>,
    /// The folder to start in [default: this one]
    #[arg(short = 'C', long, value_hint = ValueHint::DirPath)]
    pub dir: Option<String>,
    /// A first prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Columns and rows, until a pane shows it
    #[arg(long, value_name = "120x40", value_parser = parse_size)]
    pub size: Option<Size>,
    #[command(flatten)]
    pub place: Place,
    /// Added to the agent's command; without --agent, the whole command
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Prompt {
    pub name: String,
    /// The prompt, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    /// Return when the turn ends
    #[arg(long)]
    pub wait: bool,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct Read {
    pub name: String,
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
    pub name: String,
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

#[derive(Args)]
pub struct Ask {
    /// The conversation, which is created if it is new
    #[arg(short, long)]
    pub name: String,
    /// Its agent [default: the first that is installed]
    #[arg(short, long)]
    pub agent: Option<String>,
    /// Its folder [default: this one]
    #[arg(short = 'C', long, value_hint = ValueHint::DirPath)]
    pub dir: Option<String>,
    /// Print the reply with the activity and usage, as JSON
    #[arg(long)]
    pub json: bool,
    /// End the turn after this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// End the turn once it has used more tokens
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    #[command(flatten)]
    pub place: Place,
    /// The prompt, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    /// Added to the agent's command, if the conversation is new
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Place {
    /// Give it a branch and checkout of its own
    #[arg(long)]
    worktree: bool,
    /// Run it in a sandbox, with full permissions [default: the config's]
    #[arg(long, value_parser = ["none", "podman", "bwrap"], ignore_case = true)]
    sandbox: Option<String>,
    /// What its sandbox may reach [default: the config's]
    #[arg(long, value_parser = ["open", "allowlist", "none"], ignore_case = true)]
    network: Option<String>,
}

impl From<Place> for api::Workplace {
    fn from(place: Place) -> api::Workplace {
        api::Workplace {
            sandbox: place.sandbox.unwrap_or_default(),
            network: place.network.unwrap_or_default(),
            worktree: place.worktree,
        }
    }
}

impl New {
    pub fn request(self, caller: Option<api::Caller>) -> api::CreateRequest {
        api::CreateRequest {
            name: self.name.unwrap_or_default(),
            agent: self.agent.unwrap_or_default(),
            dir: self.dir.unwrap_or_default(),
            args: self.args,
            prompt: self.prompt.unwrap_or_default(),
            size: self.size.map(Into::into),
            caller,
            workplace: Some(self.place.into()),
            ..Default::default()
        }
    }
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

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.0..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a number of seconds, such as 30 or 0.5"),
    }
}

fn parse_state(text: &str) -> Result<State, String> {
    let found = State::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| format!("expected one of {}", State::ALL.map(State::name).join(", ")))
}

fn parse_size(text: &str) -> Result<Size, String> {
    if let Some((cols, rows)) = text.split_once(['x', 'X'])
        && let Ok(cols) = cols.parse()
        && let Ok(rows) = rows.parse()
    {
        let size = Size { cols, rows };
        if size == size.clamped() {
            return Ok(size);
        }
    }
    let show = |size: Size| format!("{}x{}", size.cols, size.rows);
    Err(format!("expected COLUMNSxROWS, from {} to {}", show(Size::MIN), show(Size::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_a_finite_number_of_seconds() {
        assert_eq!(parse_seconds("0.5"), Ok(Duration::from_millis(500)));
        assert_eq!(parse_seconds("0"), Ok(Duration::ZERO));
        for text in ["", "-1", "nan", "inf", "1e30", "5s"] {
            assert!(parse_seconds(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_size_is_taken_only_within_the_limits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let size = Size { cols: rng.u16(..2000), rows: rng.u16(..2000) };
            let parsed = parse_size(&format!("{}x{}", size.cols, size.rows));
            assert_eq!(parsed.ok(), (size == size.clamped()).then_some(size));
        }
        for text in ["", "80", "80x", "x24", "80x24x1", "99999x24"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
