//! Which of an agent's own conversations a session is in, and the arguments that return to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::seed::Seed;
use super::{Agent, Pattern};
use crate::conversation::{self, ToolHome};

const UUID_LEN: usize = 36;
const MAX_ID_LEN: usize = 128;
const DEFAULT_CONTEXT_BYTES: usize = 100_000;

/// Points to one of an agent's own conversations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationRef {
    /// The agent's own id, or the start of it. Empty while there is none.
    pub id: String,
    /// The agent is known to have stored it.
    pub used: bool,
    /// The input and output tokens that the agent last gave as its total.
    pub total: (u64, u64),
    /// A turn has ended in it, so something is lost if it cannot be resumed.
    pub has_turns: bool,
    /// The one before it was found. So if this one is not, the agent had nothing to store.
    pub follows_stored: bool,
}

impl ConversationRef {
    /// Follows the agent to another conversation, or with an empty id to none yet. Returns whether
    /// that is a change.
    pub fn switch_to(&mut self, id: &str) -> bool {
        let is_same = if id.is_empty() { self.id.is_empty() } else { self.id.starts_with(id) };
        if is_same || !is_safe_id(id) {
            return false;
        }
        let follows_stored = self.used || self.follows_stored;
        *self = ConversationRef { id: id.into(), follows_stored, ..ConversationRef::default() };
        true
    }

    /// Whether [`Agent::confirm`] has anything to find out.
    pub fn is_unconfirmed(&self) -> bool {
        !self.used && !self.id.is_empty()
    }
}

/// An id becomes an argument and part of a file name.
fn is_safe_id(id: &str) -> bool {
    id.len() <= MAX_ID_LEN
        && !id.starts_with('-')
        && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// How a launch gets into its conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConversationStart {
    /// It resumes the session's conversation if the agent has stored that, else it begins one.
    #[default]
    Usual,
    /// By these arguments, in the place of those that begin or resume one.
    Args(Vec<String>),
    /// As a copy of the conversation that has this id.
    Fork(String),
    /// As usual, once a run of the agent with these arguments has succeeded.
    Import(Vec<String>),
}

/// The `[conversation]` table of an agent's file.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Arguments that begin a conversation with an id of our choosing.
    pub new: Vec<String>,
    pub resume: Vec<String>,
    /// Arguments that begin a copy of a conversation that is still open.
    pub fork: Vec<String>,
    pub seed: Option<Seed>,
    /// How many bytes of an earlier conversation it is given.
    context_limit: Option<usize>,
    /// The user's own ways to choose a conversation. `--resume ID` takes a value if one follows.
    flags: Vec<String>,
    /// Its first group, in the terminal's title, is the id or the start of it.
    pub title: Option<Pattern>,
    /// The agent's folder, and the variable that moves it.
    pub home: String,
    pub home_variable: String,
    /// Files in the user's home that it keeps in its folder instead, once that is moved.
    pub home_files: Vec<String>,
    pub worktree: super::own_worktree::Spec,
    /// A glob under `home` for the file that the agent needs in order to resume.
    transcript: String,
    /// Where that file has the command that a dialog asks about.
    pub open_calls: Option<super::dialog::OpenCalls>,
}

/// The arguments, with `id` for each `{id}`.
pub(super) fn with_id(args: &[String], id: &str) -> Vec<String> {
    args.iter().map(|arg| arg.replace("{id}", id)).collect()
}

impl Agent {
    pub fn context_limit(&self) -> usize {
        self.conversation.context_limit.unwrap_or(DEFAULT_CONTEXT_BYTES)
    }

    /// How to begin a copy of a conversation. `None` if the agent cannot.
    pub fn fork(&self, id: &str) -> Option<ConversationStart> {
        (!self.conversation.fork.is_empty()).then(|| ConversationStart::Fork(id.into()))
    }

    pub fn can_resume(&self, conversation: &ConversationRef) -> bool {
        conversation.used && !self.conversation.resume.is_empty()
    }

    /// The folder of its own files in this home, if its file names one.
    pub fn own_folder(&self, home: &ToolHome) -> Option<PathBuf> {
        let is_named = !self.conversation.home.is_empty();
        is_named.then(|| self.conversation.folder(&self.as_it_sees(home)))
    }

    /// Whether a conversation is not where the agent's file says that it would be. This reads
    /// folders.
    pub fn has_lost(&self, id: &str, home: &ToolHome) -> bool {
        let spec = &self.conversation;
        let sources = self.sources(home);
        let is_named = !spec.transcript.is_empty();
        let is_there = (is_named && spec.find_transcript(id, &self.as_it_sees(home)).is_some())
            || !conversation::files_of(&sources, id).is_empty();
        (is_named || !sources.is_empty()) && !is_there
    }

    /// Checks that the agent has stored the conversation, and completes an id of which only the
    /// start is known. This reads folders.
    pub fn confirm(&self, conversation: &mut ConversationRef, home: &ToolHome) {
        if !conversation.is_unconfirmed() {
            return;
        }
        if self.conversation.transcript.is_empty() {
            conversation.used = true;
            return;
        }
        let found = self.conversation.find_transcript(&conversation.id, &self.as_it_sees(home));
        let Some(transcript) = found else { return };
        conversation.used = true;
        let name = transcript.file_name().unwrap_or_default().to_string_lossy();
        if let Some(id) = whole_uuid(&name, &conversation.id) {
            conversation.id = id.into();
        }
    }
}

/// The UUID in a file's name that begins with `start`.
fn whole_uuid<'a>(name: &'a str, start: &str) -> Option<&'a str> {
    let id = name[name.find(start)?..].get(..UUID_LEN)?;
    uuid::Uuid::parse_str(id).is_ok().then_some(id)
}

impl Spec {
    /// The agent's own folder. If its file names none, that is the home itself.
    pub fn folder(&self, home: &ToolHome) -> PathBuf {
        home.folder(if self.home.is_empty() { "~" } else { &self.home }, &self.home_variable)
    }

    pub(super) fn find_transcript(&self, id: &str, home: &ToolHome) -> Option<PathBuf> {
        let mut candidates = vec![self.folder(home)];
        for part in self.transcript.replace("{id}", id).split('/') {
            candidates = if part.contains('*') {
                let glob = globset::Glob::new(part).ok()?.compile_matcher();
                let entries = candidates.iter().flat_map(std::fs::read_dir).flatten().flatten();
                let matching = entries.filter(|entry| glob.is_match(entry.file_name()));
                matching.map(|entry| entry.path()).collect()
            } else {
                candidates.iter().map(|path| path.join(part)).collect()
            };
        }
        candidates.into_iter().find(|path| path.exists())
    }

    /// `args` without the flags that choose a conversation.
    pub fn without_flags(&self, args: &[String]) -> Vec<String> {
        without_flags(&self.flags, args)
    }
}

/// The arguments before any `--`. What follows that is the user's own first prompt.
pub(super) fn before_prompt(args: &[String]) -> &[String] {
    args.split(|arg| arg == "--").next().unwrap_or_default()
}

/// `args` without some flags. One that is given as `--name VALUE` takes a value if one follows.
pub(super) fn without_flags(flags: &[String], args: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut args = args.iter().peekable();
    while let Some(arg) = args.next() {
        let name = arg.split('=').next();
        let Some(flag) = flags.iter().find(|flag| flag.split(' ').next() == name) else {
            kept.push(arg.clone());
            continue;
        };
        let value_may_follow = flag.contains(' ') && !arg.contains('=');
        if value_may_follow {
            args.next_if(|value| !value.starts_with('-'));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_could_be_a_flag_or_a_path_is_not_followed() {
        let mut conversation = ConversationRef::default();
        assert!(conversation.switch_to("abc-123"));
        for id in ["--yolo", "../up", "a b", &"a".repeat(MAX_ID_LEN + 1), "abc"] {
            assert!(!conversation.switch_to(id), "{id}");
        }
        assert_eq!(conversation.id, "abc-123");
        assert!(conversation.switch_to(""));
    }

    #[test]
    fn flags_that_choose_a_conversation_are_dropped_with_their_values() {
        let spec = Spec { flags: vec!["--resume ID".into(), "-c".into()], ..Spec::default() };
        let kept = |line: &str| {
            let args: Vec<String> = line.split(' ').map(String::from).collect();
            spec.without_flags(&args).join(" ")
        };
        assert_eq!(kept("--resume abc --model x"), "--model x");
        assert_eq!(kept("--resume --model x"), "--model x");
        assert_eq!(kept("--resume=abc word"), "word");
        assert_eq!(kept("-c word"), "word");
    }
}
