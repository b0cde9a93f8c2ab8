//! `session.json`: enough to list a session and to start it again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::turn_ends::TurnEnds;
use super::typeahead::Typeahead;
use crate::agent::{ConversationRef, Progress};
use crate::base::Environment;
use crate::base::ids::{AgentName, SessionId, TurnId};
use crate::base::secrets::Secrets;
use crate::conversation::ToolHome;
use crate::conversation::usage::Limit;
use crate::keeper::protocol::Exit;
use crate::repo::{Project, Worktree};
use crate::sandbox::{self, Sandbox};
use crate::team::runs::Level;
use crate::terminal::Size;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub spec: Spec,
    #[serde(flatten)]
    pub status: Status,
}

/// What a session was launched with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub id: SessionId,
    /// `None` when `args` is the whole command.
    #[serde(with = "empty_for_none")]
    pub agent: Option<AgentName>,
    pub args: Vec<String>,
    /// `None` leaves it to the agent.
    pub model: Option<String>,
    /// The name of one of the project's personas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persona: Option<String>,
    /// The id of the ticket that it works on or checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// Set if it is there only for one run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunSpec>,
    /// Set if it is a chat's own conversation: the mark of that chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<String>,
    /// It is given neither the team's `context.md` nor the index of its knowledge.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_context: bool,
    pub dir: PathBuf,
    /// Without the variables that look like credentials.
    pub env: Environment,
    /// The names of those.
    pub withheld: Vec<String>,
    /// The variables that move the agent's folders, if the folder's wrapper changes any of them.
    pub wrapped: Option<Environment>,
    pub umask: u32,
    pub file_limit: Option<u64>,
    pub created: i64,
    /// It removes itself when it ends well.
    pub transient: bool,
    pub sandbox: Option<Sandbox>,
    pub worktree: Option<Worktree>,
    /// The project's root, where the folder does not tell it.
    pub project: Option<PathBuf>,
    /// The commit that it began on. Empty if there was none.
    pub base: String,
    /// The lead that started it as a helper.
    #[serde(with = "empty_for_none")]
    pub parent: Option<SessionId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSpec {
    pub id: String,
    /// What the user has added to its prompt.
    pub text: String,
    /// Set if it reviews one commit by the team files of another.
    pub proposal: Option<Commits>,
    /// The session that has worked on its ticket.
    pub checks: Option<SessionId>,
    pub fail_on: Level,
    /// What its team files ask of the secret scan.
    pub secrets: Secrets,
    pub deadline: i64,
    pub by: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commits {
    pub base: String,
    pub head: String,
}

impl RunSpec {
    /// The commit whose team files it goes by, if not the checkout's.
    pub fn base(&self) -> Option<&str> {
        self.proposal.as_ref().map(|commits| commits.base.as_str())
    }
}

/// How a session stands now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub name: String,
    pub number: u32,
    pub size: Size,
    #[serde(flatten)]
    pub lifecycle: Lifecycle,
    /// When the state last changed.
    pub since: i64,
    pub conversation: ConversationRef,
    pub progress: Progress,
    pub turn_ends: TurnEnds,
    pub unseen: bool,
    /// When it last came to need the user, or was left at a dialog, if nobody has looked since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called: Option<i64>,
    /// The last dialog that was answered by a call, and not by keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered: Option<Answered>,
    /// A shell command to run before the next start.
    pub set_up: String,
    pub refused_hosts: Vec<String>,
    /// Where its shell has gone from `Spec::dir`. In a sandbox this is the sandbox's word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub present_dir: Option<PathBuf>,
    /// The worktree that the agent has made for itself, by a flag of the user's.
    pub agents_worktree: Option<PathBuf>,
    /// The version of the team's rules at its last launch. Empty if there were none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rules: String,
    /// How full its context is, as the agent's hooks have told since its last start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_percent: Option<u8>,
    /// Of its plan, as its hooks or its conversation last told.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    /// When its program was first ready for input, in ticks since boot. `None` until then.
    #[serde(default = "long_ago")]
    pub ready_at: Option<u64>,
    /// Set from the moment that a sleeping session is wanted, until its agent has all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typeahead: Option<Typeahead>,
}

/// For a record of an earlier release, so that none of its processes counts as part of the start-up.
fn long_ago() -> Option<u64> {
    Some(0)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    /// The id that the dialog appeared with.
    pub dialog: String,
    /// Such as `Denied at the desk`.
    pub outcome: String,
    /// The number of its turn, if the answer was to deny.
    pub denied_in: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLifecycle", into = "StoredLifecycle")]
pub enum Lifecycle {
    /// Its program runs on a PTY.
    #[default]
    Running,
    /// It is headless, and waits for a prompt.
    BetweenTurns,
    InTurn(Turn),
    /// A stop has begun, so the exit to come is not the program's own. A headless session has the
    /// turn that is being ended.
    Stopping(Option<Turn>),
    /// Its program is being ended, and what that still prints is dropped.
    FallingAsleep,
    /// It has no process, and is started again when it is wanted.
    Asleep,
    Ended {
        ending: Ending,
        headless: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// By us or by a reboot, and not by itself.
    pub stopped: bool,
    #[serde(flatten)]
    pub exit: Exit,
}

impl Ending {
    pub const STOPPED: Ending = Ending { stopped: true, exit: Exit { code: None, signal: None } };
}

/// A headless turn under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub id: TurnId,
    pub deadline: Option<i64>,
    /// In tokens.
    pub budget: Option<u64>,
    /// The conversation that it is to be in. Empty if that is not known yet.
    pub conversation: String,
    /// How many of its activities the pane shows.
    pub shown: usize,
}

impl Lifecycle {
    pub fn ending(&self) -> Option<Ending> {
        match self {
            Lifecycle::Ended { ending, .. } => Some(*ending),
            _ => None,
        }
    }

    pub fn turn(&self) -> Option<&Turn> {
        match self {
            Lifecycle::InTurn(turn) | Lifecycle::Stopping(Some(turn)) => Some(turn),
            _ => None,
        }
    }

    pub fn turn_mut(&mut self) -> Option<&mut Turn> {
        match self {
            Lifecycle::InTurn(turn) | Lifecycle::Stopping(Some(turn)) => Some(turn),
            _ => None,
        }
    }

    pub fn is_headless(&self) -> bool {
        match self {
            Lifecycle::Running
            | Lifecycle::Stopping(None)
            | Lifecycle::FallingAsleep
            | Lifecycle::Asleep => false,
            Lifecycle::BetweenTurns | Lifecycle::InTurn(_) | Lifecycle::Stopping(Some(_)) => true,
            Lifecycle::Ended { headless, .. } => *headless,
        }
    }

    /// Whether a program should be running on its PTY.
    pub fn is_on_pty(&self) -> bool {
        matches!(self, Lifecycle::Running | Lifecycle::Stopping(None) | Lifecycle::FallingAsleep)
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self, Lifecycle::FallingAsleep | Lifecycle::Asleep)
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self, Lifecycle::Stopping(_))
    }
}

/// The fields that hold a [`Lifecycle`] in version 1 of the file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredLifecycle {
    ending: Option<Ending>,
    stopping: bool,
    headless: Option<StoredHeadless>,
    /// With `stopping`, its program may still run. An earlier release takes either for stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    asleep: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredHeadless {
    turn: Option<Turn>,
}

impl From<StoredLifecycle> for Lifecycle {
    fn from(StoredLifecycle { ending, stopping, headless, asleep }: StoredLifecycle) -> Lifecycle {
        match (ending, headless) {
            (Some(ending), headless) => Lifecycle::Ended { ending, headless: headless.is_some() },
            (None, None) if asleep && stopping => Lifecycle::FallingAsleep,
            (None, None) if asleep => Lifecycle::Asleep,
            (None, None) if stopping => Lifecycle::Stopping(None),
            (None, None) => Lifecycle::Running,
            (None, Some(StoredHeadless { turn: None })) => Lifecycle::BetweenTurns,
            (None, Some(StoredHeadless { turn })) if stopping => Lifecycle::Stopping(turn),
            (None, Some(StoredHeadless { turn: Some(turn) })) => Lifecycle::InTurn(turn),
        }
    }
}

impl From<Lifecycle> for StoredLifecycle {
    fn from(lifecycle: Lifecycle) -> StoredLifecycle {
        let turn = lifecycle.turn().cloned();
        StoredLifecycle {
            ending: lifecycle.ending(),
            stopping: lifecycle.is_stopping() || lifecycle == Lifecycle::FallingAsleep,
            asleep: lifecycle.is_asleep(),
            headless: lifecycle.is_headless().then_some(StoredHeadless { turn }),
        }
    }
}

impl Record {
    pub fn path(session_dir: &Path) -> PathBuf {
        session_dir.join("session.json")
    }

    /// What goes to the disk. The lines that quote the screen or a prompt are of no use after a
    /// reboot, so they stay off it.
    pub fn for_disk(&self) -> String {
        let mut record = self.clone();
        record.status.progress.clear_words();
        record.status.typeahead = None;
        super::to_json(&record)
    }
}

impl Spec {
    /// Looks at the session's repository. Blocks.
    pub fn find_project(&self) -> Project {
        let mut project = match &self.sandbox {
            None => Project::discover(&self.dir),
            // A sandbox could make its folder look like part of another repository.
            Some(sandbox) => Some(Project::discover(&sandbox.root))
                .filter(|project| project.checkout == sandbox.root)
                .unwrap_or_else(|| Project::without_repository(&sandbox.root)),
        };
        if let Some(root) = &self.project {
            project.root.clone_from(root);
        }
        project
    }

    pub fn has_private_home(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| !sandbox.shared_home)
    }

    /// Where the agent keeps its own files.
    pub fn tool_home(&self, session_dir: &Path) -> ToolHome {
        if self.has_private_home() {
            ToolHome::Private(sandbox::private_home(session_dir))
        } else {
            self.users_tool_home()
        }
    }

    /// Where the agent's files are outside of any sandbox.
    pub fn users_tool_home(&self) -> ToolHome {
        let mut env = self.env.clone();
        let Some(wrapped) = &self.wrapped else { return ToolHome::User(env) };
        env.extend(wrapped);
        ToolHome::Wrapped(env)
    }
}

/// Version 1 of the file has an empty string where there is no name.
mod empty_for_none {
    use std::fmt::Display;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: Display, S: Serializer>(
        name: &Option<T>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_str(&name.as_ref().map(T::to_string).unwrap_or_default())
    }

    pub fn deserialize<'de, T: From<String>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        let name = String::deserialize(from)?;
        Ok((!name.is_empty()).then(|| name.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn every_lifecycle_keeps_the_fields_of_version_1() {
        let turn = Turn { id: "t".into(), ..Turn::default() };
        let stored_turn = json!({ "turn": turn });
        let ended = json!({ "stopped": true, "code": null, "signal": null });
        let ended_as = |headless| Lifecycle::Ended { ending: Ending::STOPPED, headless };
        let cases = [
            (Lifecycle::Running, json!([null, false, null])),
            (Lifecycle::Stopping(None), json!([null, true, null])),
            (Lifecycle::FallingAsleep, json!([null, true, null])),
            (Lifecycle::Asleep, json!([null, false, null])),
            (Lifecycle::BetweenTurns, json!([null, false, { "turn": null }])),
            (Lifecycle::InTurn(turn.clone()), json!([null, false, stored_turn])),
            (Lifecycle::Stopping(Some(turn)), json!([null, true, stored_turn])),
            (ended_as(false), json!([ended, false, null])),
            (ended_as(true), json!([ended, false, { "turn": null }])),
        ];
        for (lifecycle, fields) in cases {
            let mut record = Record::default();
            record.status.lifecycle = lifecycle.clone();
            let stored: Value = record.for_disk().parse().unwrap();
            assert_eq!(json!([stored["ending"], stored["stopping"], stored["headless"]]), fields);
            assert_eq!([&stored["agent"], &stored["parent"]], ["", ""]);
            let read: Record = serde_json::from_value(stored).unwrap();
            assert_eq!(read.status.lifecycle, lifecycle);
            assert_eq!(read.spec.agent, None);
        }
    }
}
