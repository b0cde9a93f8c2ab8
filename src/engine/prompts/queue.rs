//! `queue.json`: the prompts that wait for a session, and the changes that can be made to them.
//! The file is there only while some wait, or it has receipts. Reading and writing it block.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::receipts::Receipts;
use crate::base::clock;
use crate::base::ids::{GrantId, PromptId};
use crate::base::text::printable;
use crate::engine::launch::ClientProcess;
use crate::engine::store::{self, Unusable};
use crate::engine::{Error, Result};

const MAX_PROMPTS: usize = 100;
/// The whole file is written for each step of a delivery.
const MAX_TOTAL_BYTES: usize = 8 << 20;
const ID_LENGTH: usize = 8;
const MAX_QUOTED_ID: usize = 64;

/// How far a prompt has got. It is stored before each step, so that a server which takes over
/// neither repeats nor skips one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Waiting,
    /// It may be in the input box. Enter has not been pressed.
    Pasting,
    /// It was in the input box, and Enter may have been pressed. Or its headless turn may have
    /// begun.
    Submitting,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    /// A launch's first prompt, which could not be an argument.
    #[default]
    First,
    /// It is refused if the agent would change it.
    Checked,
    /// The user wants it typed whatever the agent makes of it.
    Raw,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueuedPrompt {
    pub id: PromptId,
    pub text: Arc<str>,
    pub created: i64,
    pub stage: Stage,
    /// The process that it was being given to, from `Pasting` on.
    pub pid: Option<u32>,
    #[serde(default)]
    pub kind: PromptKind,
    /// It was meant for an agent, so a shell that the agent leaves behind must not get it.
    #[serde(default)]
    pub needs_agent: bool,
    /// The device, link or chat user that has sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantId>,
    /// Supplies a headless turn's credentials, which are never stored.
    #[serde(skip)]
    pub client: Option<Arc<ClientProcess>>,
}

impl QueuedPrompt {
    pub fn new(text: String, kind: PromptKind) -> QueuedPrompt {
        let id = uuid::Uuid::new_v4().to_string()[..ID_LENGTH].into();
        QueuedPrompt { id, text: text.into(), created: clock::now(), kind, ..Default::default() }
    }

    pub fn is_raw(&self) -> bool {
        self.kind != PromptKind::Checked
    }

    pub fn is_on_its_way(&self) -> bool {
        self.stage != Stage::Waiting
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    /// The next comes first.
    pub prompts: Vec<QueuedPrompt>,
    /// Why nothing is delivered until the user resumes it.
    #[serde(default)]
    pub paused: Option<String>,
    /// Set if a usage limit has paused it, so that it goes on at the reset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<LimitPause>,
    /// So many turns had ended when the queue was begun or resumed. Their failures do not pause it.
    #[serde(default)]
    pub known_turns: u64,
    /// It was resumed at a usage limit, so the next prompt tries whether that is over.
    #[serde(default)]
    pub defies_limit: bool,
    #[serde(default, skip_serializing_if = "Receipts::is_empty")]
    pub receipts: Receipts,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitPause {
    /// When the limit was met.
    pub since: i64,
    /// `None` until the agent has told.
    pub resets_at: Option<i64>,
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

    pub fn write(&self, session_dir: &Path) -> anyhow::Result<()> {
        let path = Queue::path(session_dir);
        if self.prompts.is_empty() && self.receipts.is_empty() {
            store::remove(&path);
            return Ok(());
        }
        store::replace(&path, store::to_json(self))
    }

    /// `turns` is how many of the session's turns have ended.
    pub fn add(&mut self, prompt: QueuedPrompt, turns: u64) -> Result<()> {
        if self.prompts.is_empty() {
            self.resume(turns, false);
        }
        self.prompts.push(prompt);
        self.check_size()
    }

    /// The next prompt has arrived, and has begun this turn.
    pub fn take_out_delivered(&mut self, turn: Option<u64>) {
        self.receipts.note_delivery(&self.prompts[0].id, turn);
        self.defies_limit = false;
        self.remove(0);
    }

    /// Like [`Self::add`], but before all that wait, and in the place of one with the same id.
    pub fn put_first(&mut self, prompt: QueuedPrompt, turns: u64) -> Result<()> {
        self.prompts.retain(|other| other.id != prompt.id || other.is_on_its_way());
        let first = self.prompts.iter().take_while(|other| other.is_on_its_way()).count();
        self.add(prompt, turns)?;
        self.prompts[first..].rotate_right(1);
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let bytes: usize = self.prompts.iter().map(|prompt| prompt.text.len()).sum();
        if self.prompts.len() > MAX_PROMPTS || bytes > MAX_TOTAL_BYTES {
            let mebibytes = MAX_TOTAL_BYTES >> 20;
            return Err(Error::Limit(format!(
                "a queue holds at most {MAX_PROMPTS} prompts and {mebibytes} MiB"
            )));
        }
        Ok(())
    }

    /// The place of the prompt whose id begins so, if it can still be changed.
    pub fn find(&self, id: &str) -> Result<usize> {
        let wanted = id.to_lowercase();
        let is_meant = |index: &usize| self.prompts[*index].id.as_str().starts_with(&wanted);
        let meant: Vec<usize> = (0..self.prompts.len()).filter(is_meant).collect();
        let id = printable(id, MAX_QUOTED_ID);
        match meant[..] {
            _ if id.is_empty() => Err(Error::Invalid("the prompt's id is empty".into())),
            [] => Err(Error::NoSuchPrompt(id)),
            [index] if self.prompts[index].is_on_its_way() => {
                Err(Error::failed(format!("it is too late: prompt {id} is being sent")))
            }
            [index] => Ok(index),
            _ => Err(Error::Invalid(format!("the ids of several prompts begin with `{id}`"))),
        }
    }

    pub fn edit(&mut self, index: usize, text: String) -> Result<()> {
        self.prompts[index].text = text.into();
        self.check_size()
    }

    pub fn remove(&mut self, index: usize) {
        self.prompts.remove(index);
        if self.prompts.is_empty() {
            self.resume(0, false);
        }
    }

    /// Moves a prompt as near to the index `to` as it can get. None passes one that is on its way.
    pub fn reorder(&mut self, index: usize, to: usize) {
        let prompt = self.prompts.remove(index);
        let first_free = self.prompts.iter().take_while(|other| other.is_on_its_way()).count();
        self.prompts.insert(to.clamp(first_free, self.prompts.len()), prompt);
    }

    pub fn resume(&mut self, turns: u64, is_at_limit: bool) {
        self.paused = None;
        self.limit = None;
        self.known_turns = turns;
        self.defies_limit = is_at_limit;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue_of(ids: &[&str]) -> Queue {
        let prompt = |&id| QueuedPrompt { id: PromptId::from(id), ..Default::default() };
        Queue { prompts: ids.iter().map(prompt).collect(), ..Queue::default() }
    }

    fn ids(queue: &Queue) -> Vec<&str> {
        queue.prompts.iter().map(|prompt| prompt.id.as_str()).collect()
    }

    #[test]
    fn a_prompt_is_found_by_the_start_of_its_id_alone() {
        let queue = queue_of(&["ab1", "ab2", "c3"]);
        assert_eq!(queue.find("C").unwrap(), 2);
        assert!(matches!(queue.find("ab"), Err(Error::Invalid(_))));
        assert!(matches!(queue.find("b"), Err(Error::NoSuchPrompt(_))));
        assert!(matches!(queue_of(&["only"]).find(""), Err(Error::Invalid(_))));
    }

    #[test]
    fn a_prompt_on_its_way_is_neither_changed_nor_passed() {
        let mut queue = queue_of(&["a", "b", "c"]);
        queue.prompts[0].stage = Stage::Pasting;
        assert!(queue.find("a").is_err());
        queue.reorder(2, 0);
        assert_eq!(ids(&queue), ["a", "c", "b"]);
        queue.reorder(1, usize::MAX);
        assert_eq!(ids(&queue), ["a", "b", "c"]);
    }

    #[test]
    fn a_pause_ends_with_the_last_prompt() {
        let mut queue = Queue { paused: Some("failed".into()), ..queue_of(&["a", "b"]) };
        queue.remove(0);
        assert!(queue.paused.is_some());
        queue.remove(0);
        assert_eq!(queue.paused, None);
    }

    #[test]
    fn a_queue_has_a_limit() {
        let mut queue = queue_of(&["a"; MAX_PROMPTS]);
        assert!(matches!(queue.add(QueuedPrompt::default(), 0), Err(Error::Limit(_))));
        let long = "x".repeat(MAX_TOTAL_BYTES + 1);
        assert!(matches!(queue_of(&["a"]).edit(0, long), Err(Error::Limit(_))));
    }
}
