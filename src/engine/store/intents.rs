//! `intents/`: the operations of several steps that are under way.
//!
//! An operation stores its intent before its first step, and deletes it after its last. A server
//! that finds one at its start finishes or undoes that operation.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Unusable;
use crate::base::Environment;
use crate::base::files::private_dir;
use crate::base::ids::SessionId;
use crate::repo::{Merge, Worktree};
use crate::team::handoff::Restored;

/// Holds the intent's id in the git that it runs, so that a later server can find that.
const VARIABLE: &str = "AGENTS_OPERATION";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Undone, unless the session has come to exist.
    CreateWorktree(Worktree),
    /// Undone, unless it is complete.
    Merge { checkout: PathBuf, merge: Merge },
    /// A handoff is applied to the user's own checkout. Undone, unless the session has come to
    /// exist. `restored` is `None` until all of it is applied.
    Pickup { checkout: PathBuf, restored: Option<Restored> },
    /// A ticket of the project at `root` is claimed. Undone, unless the session has come to exist.
    StartTicket { root: PathBuf, ticket: String },
    /// Finished.
    RemoveSession,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    id: String,
    pub session: SessionId,
    pub operation: Operation,
    /// For git. It has no credentials.
    pub env: Environment,
}

impl Intent {
    pub fn new(session: &SessionId, operation: Operation, env: &Environment) -> Intent {
        let (env, _) = env.without_credentials();
        Intent { id: uuid::Uuid::new_v4().to_string(), session: session.clone(), operation, env }
    }

    /// An environment whose processes count as part of the operation.
    pub fn marked(&self, env: &Environment) -> Environment {
        let mut env = env.clone();
        env.set(VARIABLE, &self.id);
        env
    }

    /// The `NAME=value` that those processes have.
    pub fn mark(&self) -> String {
        format!("{VARIABLE}={}", self.id)
    }
}

#[derive(Clone)]
pub struct Intents {
    dir: PathBuf,
}

impl Intents {
    pub fn new(state: &Path) -> Intents {
        Intents { dir: state.join("intents") }
    }

    fn path(&self, intent: &Intent) -> PathBuf {
        self.dir.join(format!("{}.json", intent.id))
    }

    /// Calling it again stores how far the operation has got.
    pub fn begin(&self, intent: &Intent) -> Result<()> {
        private_dir(&self.dir)?;
        super::replace(&self.path(intent), super::to_json(intent))
    }

    pub fn end(&self, intent: &Intent) {
        super::remove(&self.path(intent));
    }

    /// Those that an earlier server has left, each with its file.
    pub fn left_over(&self) -> Vec<(PathBuf, Result<Intent, Unusable>)> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|kind| kind == "json"))
            .map(|path| {
                let intent = super::read(&path);
                (path, intent)
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_samples_of_version_1_open() {
        let state = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/operations-v1");
        let kind = |(_, intent): (_, Result<Intent, Unusable>)| match intent.unwrap().operation {
            Operation::CreateWorktree(worktree) => worktree.branch,
            Operation::Merge { merge, .. } => merge.target,
            Operation::Pickup { restored, .. } => format!("restored: {}", restored.is_some()),
            Operation::StartTicket { ticket, .. } => ticket,
            Operation::RemoveSession => "removal".into(),
        };
        let mut kinds: Vec<String> =
            Intents::new(&state).left_over().into_iter().map(kind).collect();
        kinds.sort();
        assert_eq!(kinds, ["agents/late", "main", "removal", "restored: true"]);
    }

    #[test]
    fn the_stored_sample_of_a_tickets_start_opens() {
        let state = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/under-way-v1");
        let (_, intent) = Intents::new(&state).left_over().remove(0);
        let operation = intent.unwrap().operation;
        assert!(matches!(operation, Operation::StartTicket { ticket, .. } if ticket == "18f84a3v"));
    }

    #[test]
    fn the_stored_sample_of_a_squash_opens() {
        let state = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/review-v1");
        let (_, intent) = Intents::new(&state).left_over().remove(0);
        let operation = intent.unwrap().operation;
        assert!(matches!(operation, Operation::Merge { merge, .. } if merge.is_squash()));
    }
}
