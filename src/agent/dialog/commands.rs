//! The commands that an agent has said it wants to run. A screen wraps a command and cuts it short,
//! so its exact text comes from here. The screen tells which of them a dialog asks about.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};

use serde::Deserialize;
use serde_json::Value;

use super::text::{is_invisible, made_visible, squashed};
use crate::agent::Agent;
use crate::base::files::open_beneath;
use crate::conversation::ToolHome;

const MAX_COMMANDS: usize = 32;
/// A longer command is never whole. Nobody reads that much before they approve it.
const MAX_COMMAND_CHARS: usize = 16_000;
/// Of a transcript, this much of the end is read.
const TAIL_BYTES: u64 = 1 << 20;

struct Told {
    text: String,
    /// Of all of it, even where `text` is only the start.
    squashed: String,
    is_whole: bool,
}

/// A command for a dialog to show.
#[derive(Debug, PartialEq)]
pub struct Command {
    pub text: String,
    pub is_whole: bool,
}

/// The oldest first.
#[derive(Default)]
pub struct Commands(VecDeque<Told>);

impl Commands {
    pub fn add(&mut self, command: &str) {
        let text: String = command.chars().take(MAX_COMMAND_CHARS).collect();
        let is_whole = text.len() == command.len() && !text.contains(is_invisible);
        if self.0.len() == MAX_COMMANDS {
            self.0.pop_front();
        }
        self.0.push_back(Told { text: made_visible(&text), squashed: squashed(command), is_whole });
    }

    /// Forgets one that has had its answer.
    pub fn remove(&mut self, command: &str) {
        if let Some(index) = self.0.iter().position(|told| told.text == command) {
            self.0.remove(index);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The command of which the screen shows `shown`. If that could be more than one, or another
    /// than the screen says, it is the screen's own text and is not whole.
    pub fn complete(&self, shown: &str, is_cut: bool) -> Command {
        let part = squashed(shown);
        let from_screen = |is_whole| Command { text: shown.into(), is_whole };
        if part.is_empty() {
            return from_screen(false);
        }
        let mut candidates: Vec<&Told> =
            self.0.iter().filter(|told| told.squashed.contains(&part)).collect();
        if candidates.is_empty() {
            // The screen may have dropped what is invisible in one of them.
            return from_screen(!is_cut && self.0.iter().all(|told| told.is_whole));
        }
        candidates.retain(|told| is_cut || told.squashed == part);
        match candidates.first() {
            Some(told) if candidates.iter().all(|other| other.text == told.text) => {
                Command { text: told.text.clone(), is_whole: told.is_whole }
            }
            _ => from_screen(false),
        }
    }
}

/// Where a transcript of JSON lines has the tool calls that have no result yet.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenCalls {
    /// A JSON pointer to a call's command. Each further one points into the JSON text found so far.
    command: Vec<String>,
    /// A pointer that only the line of a result has.
    result: String,
}

impl OpenCalls {
    pub(super) fn commands_in(&self, transcript: &str) -> Vec<String> {
        let records = transcript.lines().rev().flat_map(serde_json::from_str::<Value>);
        let open = records.take_while(|record| record.pointer(&self.result).is_none());
        open.filter_map(|record| self.command_of(&record)).take(MAX_COMMANDS).collect()
    }

    fn command_of(&self, record: &Value) -> Option<String> {
        let (first, further) = self.command.split_first()?;
        let mut text = record.pointer(first)?.as_str()?.to_owned();
        for pointer in further {
            text = serde_json::from_str::<Value>(&text).ok()?.pointer(pointer)?.as_str()?.into();
        }
        Some(text)
    }
}

impl Agent {
    /// The commands that a conversation's transcript has no result for. Blocks.
    pub fn open_commands(&self, id: &str, home: &ToolHome) -> io::Result<Vec<String>> {
        let spec = &self.conversation;
        let home = self.as_it_sees(home);
        let (Some(calls), Some(path)) = (&spec.open_calls, spec.find_transcript(id, &home)) else {
            return Ok(Vec::new());
        };
        let folder = spec.folder(&home);
        let mut file = open_beneath(&folder, path.strip_prefix(&folder).unwrap_or(&path))?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        let mut tail = Vec::new();
        file.take(TAIL_BYTES).read_to_end(&mut tail)?;
        Ok(calls.commands_in(&String::from_utf8_lossy(&tail)))
    }
}
