//! What is stored about a session: enough to list it and to start it again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::{ConversationRef, Progress};
use crate::base::Environment;
use crate::keeper::protocol::Exit;
use crate::terminal::Size;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    pub name: String,
    pub number: u32,
    /// Empty when `args` is the whole command.
    pub agent: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    /// Without the variables that look like credentials.
    pub env: Environment,
    /// The names of those.
    pub withheld: Vec<String>,
    pub umask: u32,
    pub file_limit: Option<u64>,
    pub size: Size,
    pub created: i64,
    /// When the state last changed.
    pub since: i64,
    /// `None` while it runs.
    pub ending: Option<Ending>,
    pub conversation: ConversationRef,
    pub progress: Progress,
    pub unseen: bool,
    /// It removes itself when it ends well.
    pub transient: bool,
    /// `stop` has begun, so the exit to come is not the program's own.
    pub stopping: bool,
    pub sandbox: Option<crate::sandbox::Sandbox>,
    pub worktree: Option<crate::repo::Worktree>,
    /// The project, where the folder does not tell it.
    pub project: Option<PathBuf>,
    /// The commit that it began on.
    pub base: String,
    /// A shell command to run before the next start.
    pub set_up: String,
    pub refused_hosts: Vec<String>,
    pub headless: Option<crate::engine::headless::Headless>,
    pub parent: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    pub stopped: bool,
    #[serde(flatten)]
    pub exit: Exit,
}

impl Record {
    /// What goes to the disk. The lines that quote the screen or a prompt are of no use after a reboot, so they stay off it.
    pub fn for_disk(&self) -> String {
        let mut record = self.clone();
        (record.progress.activity, record.progress.reason) = Default::default();
        super::to_json(&record)
    }

    pub fn path(session_dir: &Path) -> PathBuf {
        session_dir.join("session.json")
    }
}
