//! The flags that say what to launch, and where.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueHint};

use super::values::{parse_seconds, parse_size};
use crate::api;
use crate::terminal::Size;

#[derive(Args)]
pub struct New {
    /// The session's name [default: the agent's]
    #[arg(short, long)]
    pub name: Option<String>,
    /// claude, codex, gemini, copilot, opencode, shell, or another that `agents doctor` lists
    #[arg(short, long)]
    pub agent: Option<String>,
    /// The model, as the agent names it [default: the agent's own]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub model: Option<String>,
    #[command(flatten)]
    pub role: Role,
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
    /// Print the session as a JSON object, in place of its name
    #[arg(long)]
    pub json: bool,
    /// Added to the agent's command; without --agent, the whole command
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct Ask {
    /// The headless session, which is created if it is new
    #[arg(short, long)]
    pub name: String,
    /// Its agent [default: the first that is installed]
    #[arg(short, long)]
    pub agent: Option<String>,
    /// The model, as the agent names it [default: the agent's own]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub model: Option<String>,
    #[command(flatten)]
    pub role: Role,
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
    /// Added to the agent's command, if the session is new
    #[arg(last = true)]
    pub args: Vec<String>,
}

// What a session gets of the team files.
#[derive(Args)]
pub struct Role {
    /// One of the project's personas
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub persona: Option<String>,
    /// Leave out the team's context.md and the index of its knowledge
    #[arg(long)]
    pub no_context: bool,
}

#[derive(Args)]
pub struct Place {
    /// Give it a branch and checkout of its own
    #[arg(long)]
    worktree: bool,
    /// Begin that branch at this branch, tag or commit; implies --worktree
    #[arg(long, value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    base: Option<String>,
    /// Work on this existing branch instead; implies --worktree
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    branch: Option<String>,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

#[derive(Args)]
pub struct Sandboxing {
    /// Run it in a sandbox, with full permissions [default: the config's]
    #[arg(long, value_parser = ["none", "podman", "bwrap"], ignore_case = true)]
    sandbox: Option<String>,
    /// What its sandbox may reach [default: the config's]
    #[arg(long, value_parser = ["open", "allowlist", "none"], ignore_case = true)]
    network: Option<String>,
}

impl From<Sandboxing> for api::Workplace {
    fn from(Sandboxing { sandbox, network }: Sandboxing) -> api::Workplace {
        api::Workplace {
            sandbox: sandbox.unwrap_or_default(),
            network: network.unwrap_or_default(),
            worktree: false,
        }
    }
}

impl From<Place> for api::CreateRequest {
    fn from(place: Place) -> api::CreateRequest {
        let workplace = api::Workplace { worktree: place.worktree, ..place.sandboxing.into() };
        api::CreateRequest {
            workplace: Some(workplace),
            base: place.base.unwrap_or_default(),
            branch: place.branch.unwrap_or_default(),
            ..Default::default()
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
            model: self.model.unwrap_or_default(),
            persona: self.role.persona.unwrap_or_default(),
            no_context: self.role.no_context,
            ..self.place.into()
        }
    }
}
