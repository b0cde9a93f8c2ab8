//! Some agents make a worktree of their own when given a flag. That flag must not make another
//! each time the session starts.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Agent;
use super::conversation::without_flags;

/// Goes to the folder `$0`, and runs the remaining arguments there.
const ENTER_THEN_RUN: &str = r#"cd "$0" && exec "$@""#;
const MAX_PATH_BYTES: usize = 4096;

/// The `conversation.worktree` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The flags that make one, and those that need them. `--worktree NAME` may take a value.
    flags: Vec<String>,
    /// With a resume, these take it to its conversation's folder.
    resume: Vec<String>,
    /// With the flags, it does not take the arguments of `conversation.new`.
    pub chooses_id: bool,
}

impl Agent {
    /// Whether the user's arguments make it go to a worktree of its own.
    pub fn makes_worktree(&self, args: &[String]) -> bool {
        self.without_worktree_flags(args) != args
    }

    /// What follows `--` is a prompt, and stays.
    fn without_worktree_flags(&self, args: &[String]) -> Vec<String> {
        let (flags, prompt) = args.split_at(args.iter().take_while(|arg| *arg != "--").count());
        [&without_flags(&self.conversation.worktree.flags, flags), prompt].concat()
    }

    /// The user's arguments, for a resume in the worktree that they made before.
    pub fn args_for_return(&self, args: &[String]) -> Vec<String> {
        if !self.makes_worktree(args) {
            return args.into();
        }
        [self.conversation.worktree.resume.clone(), self.without_worktree_flags(args)].concat()
    }

    /// The folder that a hook's event says that the agent works in.
    pub fn reported_dir(&self, event: &str, payload: &Value) -> Option<PathBuf> {
        let dir = payload.pointer(&self.hooks.events.get(event)?.dir)?.as_str()?;
        let is_path = dir.starts_with('/') && dir.len() <= MAX_PATH_BYTES && !dir.contains('\0');
        is_path.then(|| dir.into())
    }
}

/// A command that runs `argv` in `dir`.
pub fn run_in(dir: &Path, argv: Vec<String>) -> Vec<String> {
    [["sh", "-c", ENTER_THEN_RUN, &dir.to_string_lossy()].map(String::from).into(), argv].concat()
}
