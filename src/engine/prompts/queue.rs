//! `queue.json`: the prompts that wait for a session. The file is there only while some do.
//! Everything here blocks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::clock;
use crate::engine::store::{self, Unusable};

/// How far a prompt has got. It is stored before each step, so that a server which takes over
/// neither repeats nor skips one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Waiting,
    /// It may be in the input box. Enter has not been pressed.
    Pasting,
    /// It was in the input box, and Enter may have been pressed.
    Submitting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
    pub created: i64,
    pub stage: Stage,
    /// The process that it was being given to, from `Pasting` on.
    pub pid: Option<u32>,
}

impl QueuedPrompt {
    pub fn new(text: String) -> QueuedPrompt {
        let id = uuid::Uuid::new_v4().to_string();
        QueuedPrompt { id, text, created: clock::now(), stage: Stage::Waiting, pid: None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    /// The next comes first.
    pub prompts: Vec<QueuedPrompt>,
}

impl Queue {
    pub fn path(session_dir: &Path) -> PathBuf {
        session_dir.join("queue.json")
    }

    pub fn read(session_dir: &Path) -> Result<Queue, Unusable> {
        match store::read(&Queue::path(session_dir)) {
            Err(Unusable::Missing) => Ok(Queue::default()),
            outcome => outcome,
        }
    }

    pub fn write(&self, session_dir: &Path) -> Result<()> {
        let path = Queue::path(session_dir);
        if self.prompts.is_empty() {
            store::remove(&path);
            return Ok(());
        }
        store::replace(&path, store::to_json(self))
    }
}
