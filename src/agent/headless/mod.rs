//! One turn with no terminal: its command line, and each CLI's JSON as one stream of events.

pub mod acp;
mod formats;
mod without_tools;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Agent;
use super::conversation::with_id;
use super::dialog::Dialog;
use crate::base::Environment;
use crate::conversation::{Block, Usage};
pub use formats::Format;

/// The `[headless]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// For an agent that has another program for this.
    command: Vec<String>,
    /// Follow the command. The prompt comes on standard input.
    args: Vec<String>,
    new: Vec<String>,
    /// Without these, the recent turns are replayed.
    resume: Vec<String>,
    pub format: Format,
    /// It has no interface of its own to launch.
    pub only: bool,
    /// With these variables it asks before it acts, which by default it would not.
    pub asking_env: BTreeMap<String, String>,
    /// It runs commands without asking, and cannot be made to ask.
    pub never_asks: bool,
    without_tools: Option<without_tools::Spec>,
}

impl Spec {
    pub fn resumes(&self) -> bool {
        !self.resume.is_empty() || self.is_acp()
    }

    /// Whether it is given the earlier turns. Only a turn tells if an ACP agent needs them.
    pub fn is_replayed(&self) -> bool {
        self.resume.is_empty() || self.is_acp()
    }

    pub fn is_acp(&self) -> bool {
        self.format == Format::Acp
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The conversation's id.
    Conversation(String),
    /// The conversation held nothing before this turn.
    Fresh,
    /// The agent has got far enough to have stored the conversation.
    Stored,
    Block(Block),
    /// More of the text before.
    Delta(String),
    Usage(Usage),
    /// That of the whole conversation so far.
    Total(Usage),
    /// The id of a tool call that was not allowed.
    Denied(String),
    /// What the turn waits for a person to answer, from now on.
    Dialog(Option<Dialog>),
    Failed(String),
}

pub struct TurnRequest<'a> {
    pub spec: &'a Spec,
    /// The user's own arguments.
    pub args: &'a [String],
    pub model: Option<&'a str>,
    /// The id of the conversation to go on with. Empty for the first turn.
    pub conversation: &'a str,
    pub sandboxed: bool,
    /// It gets the flags that let it do anything unasked.
    pub has_full_permissions: bool,
}

pub struct TurnCommand {
    pub argv: Vec<String>,
    /// The conversation's id. Empty if the agent is to choose it.
    pub conversation: String,
}

impl Agent {
    pub fn speaks_acp(&self) -> bool {
        self.headless.as_ref().is_some_and(Spec::is_acp)
    }

    /// A new session of it is a headless one, whose dialogs do for an interface.
    pub fn starts_headless(&self) -> bool {
        self.speaks_acp() && !self.is_interactive()
    }

    /// Makes the command for a turn, and sets the agent's variables in `env`.
    pub fn turn_command(&self, request: TurnRequest, env: &mut Environment) -> TurnCommand {
        let TurnRequest { spec, args, model, conversation, sandboxed, has_full_permissions } =
            request;
        self.set_variables(env, sandboxed);
        let command = if spec.command.is_empty() { &self.command } else { &spec.command };
        if spec.is_acp() {
            // The protocol carries the conversation, the model and the permissions.
            let argv = [command, &spec.args, &self.args, args].concat();
            return TurnCommand { argv, conversation: conversation.into() };
        }
        let mut argv = [&command[..], &spec.args, &self.own_args(model)].concat();
        if has_full_permissions {
            argv.extend_from_slice(&self.sandbox.args);
        }
        argv.extend(self.conversation.without_flags(args));

        let is_first = conversation.is_empty();
        let takes_our_id = spec.new.iter().any(|arg| arg.contains("{id}"));
        let conversation = if is_first && takes_our_id {
            uuid::Uuid::new_v4().to_string()
        } else {
            conversation.into()
        };
        argv.extend(with_id(if is_first { &spec.new } else { &spec.resume }, &conversation));
        TurnCommand { argv, conversation }
    }
}
