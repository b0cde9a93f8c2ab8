//! A conversation as text: for a person to read, or for another agent to go on from.
//!
//! A *record* is the text of earlier work that we give an agent as its first message.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::readers::text;
use super::{Block, Conversation, IMAGE, Message, Meta, Role, timestamp};
use crate::base::text::{is_unsafe, printable};

/// How the record of a conversation begins.
const MOVED: &str = "This work was begun in another conversation";
/// How the record of a handoff begins.
pub const PICKED_UP: &str = "You are taking over work from this handoff.";

/// What Claude Code puts before a plan that the user has accepted.
const PLAN_PREAMBLE: &str = "Implement the following plan:";
/// What Codex puts before the state of an editor, and then before what the user typed there.
const IDE_CONTEXT: &str = "# Context from my IDE setup:";
const IDE_REQUEST: &str = "## My request for Codex:";

/// The keys under which tools give a call's command, and its file.
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "commands"];
const PATH_KEYS: [&str; 3] = ["file_path", "filePath", "path"];
/// A tool that has one of these in its name changes files.
const EDITING_VERBS: [&str; 5] = ["edit", "write", "patch", "replace", "create"];

pub const MAX_TITLE_CHARS: usize = 200;
pub(super) const MAX_TOOL_CHARS: usize = 40;
const MAX_CALL_NAME_CHARS: usize = 80;
const MAX_PATH_CHARS: usize = 200;
const MAX_BYLINE_CHARS: usize = 1000;
const MAX_LISTED_FILES: usize = 60;

/// What the user and the agent say gets this many times the room of a tool's call or result.
const PROSE_WEIGHT: usize = 4;
/// A call or a result takes at most this fraction of a record, and at most this many bytes.
const CALL_SHARE: usize = 16;
const MAX_CALL_BYTES: usize = 2000;
/// The goal takes at most this fraction of a record.
const GOAL_SHARE: usize = 6;
/// An earlier record stands for many turns. With [`PROSE_WEIGHT`], it gets most of the room left.
const EARLIER_RECORD_SHARE: usize = 6;

const PREVIEW_LATEST_BYTES: usize = 1500;
const PREVIEW_MATCH_LINES: usize = 12;
const PREVIEW_LATER_TURNS: usize = 6;
const PREVIEW_TURN_BYTES: usize = 600;
const MAX_PREVIEW_BYTES: usize = 8000;

/// What a prompt asks for. That of a record is the goal that it names.
pub fn goal_in(prompt: &str) -> String {
    if prompt.starts_with(MOVED) {
        first_quote(prompt)
    } else if prompt.starts_with(PICKED_UP) {
        first_quote(&first_quote(prompt))
    } else if prompt.starts_with(IDE_CONTEXT) {
        prompt.split_once(IDE_REQUEST).map_or(prompt, |(_, request)| request.trim()).into()
    } else {
        prompt.into()
    }
}

/// The first block of quoted lines, without their marks.
fn first_quote(text: &str) -> String {
    let lines: Vec<&str> = text
        .lines()
        .skip_while(|line| !line.starts_with('>'))
        .map_while(|line| line.strip_prefix('>'))
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect();
    lines.join("\n")
}

/// The first line of a prompt that names the work.
pub fn title_of(prompt: &str) -> String {
    let goal = goal_in(prompt);
    let mut lines = goal.lines().map(str::trim).filter(|line| !line.is_empty());
    let names_work = |line: &&str| ![IMAGE, PLAN_PREAMBLE].contains(line);
    let line = lines.clone().find(names_work).or(lines.next()).unwrap_or_default();
    match line.trim_start_matches('#').strip_prefix(' ').filter(|_| line.starts_with('#')) {
        Some(heading) => heading.trim_start_matches("Plan: ").trim().into(),
        None => line.into(),
    }
}

/// What a tool was called for: its command or its file, else all of its input.
pub fn subject(input: &Map<String, Value>) -> String {
    let mut keys = COMMAND_KEYS.into_iter().chain(PATH_KEYS).chain(["input"]);
    match keys.find_map(|key| input.get(key)) {
        Some(value) => text(value),
        None => Value::Object(input.clone()).to_string(),
    }
}

/// The start and the end of a long text.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(limit / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    format!("{start}\n[…]\n{end}")
}

/// A Markdown quote that is safe to print.
pub fn quote(text: &str) -> String {
    let safe = |line: &str| line.replace(|c| is_unsafe(c) && c != '\t', "\u{fffd}");
    text.trim().lines().map(|line| format!("> {}\n", safe(line))).collect()
}

/// How much of a message is shown.
#[derive(Clone, Copy)]
enum Detail {
    Whole,
    /// No thinking, and each call or result cut to this many bytes.
    Clipped(usize),
}

fn render(message: &Message, detail: Detail) -> String {
    message.content.iter().map(|block| render_block(block, message.role, detail)).collect()
}

fn render_block(block: &Block, role: Role, detail: Detail) -> String {
    let call_limit = match detail {
        Detail::Whole => usize::MAX,
        Detail::Clipped(limit) => limit,
    };
    let prose_limit = call_limit.saturating_mul(PROSE_WEIGHT);
    match block {
        Block::Text { text } if role == Role::User => labelled("User", text, prose_limit),
        Block::Text { text } => labelled("Agent", text, prose_limit),
        Block::Summary { text } => labelled("Summary of what came before", text, prose_limit),
        Block::Thinking { text } => match detail {
            Detail::Whole => labelled("Thinking", text, prose_limit),
            Detail::Clipped(_) => String::new(),
        },
        // The text before it shows the user's own command as it was typed.
        Block::ToolUse { .. } if role == Role::User => String::new(),
        Block::ToolUse { name, input, .. } => {
            let label = format!("Tool {}", printable(name, MAX_CALL_NAME_CHARS));
            labelled(&label, &subject(input), call_limit)
        }
        Block::ToolResult { content, is_error, .. } => {
            let label = if *is_error { "Result, failed" } else { "Result" };
            labelled(label, content, call_limit)
        }
    }
}

fn labelled(label: &str, body: &str, limit: usize) -> String {
    if body.trim().is_empty() {
        return String::new();
    }
    format!("**{label}**\n{}\n", quote(&clip(body, limit)))
}

/// The start of a conversation's Markdown.
pub(super) fn markdown_heading(meta: &Meta) -> String {
    let title = printable(&meta.title, MAX_TITLE_CHARS);
    let byline = format!("{} in {}, {}", meta.tool, meta.dir, timestamp(meta.created));
    format!("# {title}\n\n{}\n\n", printable(&byline, MAX_BYLINE_CHARS))
}

/// What a message adds to its conversation's Markdown.
pub(super) fn markdown_of(message: &Message) -> String {
    if message.is_on_main_line() { render(message, Detail::Whole) } else { String::new() }
}

fn is_record(message: &Message) -> bool {
    message.is_prompt() && [MOVED, PICKED_UP].iter().any(|start| message.text().starts_with(start))
}

/// The files that a call names: as an argument, or in a patch's line `*** Update File: PATH`.
fn paths_in(input: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let named = PATH_KEYS.iter().filter_map(|key| input.get(*key)?.as_str());
    let lines = input.values().filter_map(Value::as_str).flat_map(str::lines);
    let patched = lines.filter_map(|line| {
        let (_verb, path) = line.strip_prefix("*** ")?.split_once(" File: ")?;
        Some(path)
    });
    named.chain(patched)
}

/// A shell command that an agent ran.
pub struct Command {
    pub text: String,
    /// `None` if it has no result.
    pub failed: Option<bool>,
}

/// The end of a conversation, as text.
pub struct LatestTurns {
    pub text: String,
    /// No turn was left out.
    pub is_whole: bool,
}

impl Conversation {
    fn main_line(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| message.is_on_main_line())
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.main_line().flat_map(|message| &message.content)
    }

    pub fn goal(&self) -> String {
        let mut prompts = self.messages.iter().filter(|message| message.is_prompt());
        let first = prompts.clone().find(|prompt| !prompt.is_shell_escape()).or(prompts.next());
        first.map(|prompt| goal_in(&prompt.text())).unwrap_or_default()
    }

    pub fn last_words(&self, role: Role) -> String {
        self.main_line()
            .rev()
            .filter(|message| message.role == role)
            .map(Message::text)
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }

    pub fn commands(&self) -> Vec<Command> {
        let mut failures = HashMap::new();
        for block in self.blocks() {
            if let Block::ToolResult { tool_use_id, is_error, .. } = block {
                failures.insert(tool_use_id, *is_error);
            }
        }
        let mut commands = Vec::new();
        for block in self.blocks() {
            if let Block::ToolUse { tool_use_id, input, .. } = block
                && COMMAND_KEYS.iter().any(|key| input.contains_key(*key))
            {
                let failed = failures.get(tool_use_id).copied();
                commands.push(Command { text: subject(input), failed });
            }
        }
        commands
    }

    /// The files that its editing tools were called for.
    pub fn edited(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        for block in self.blocks() {
            if let Block::ToolUse { name, input, .. } = block
                && EDITING_VERBS.iter().any(|verb| name.to_lowercase().contains(verb))
            {
                files.extend(paths_in(input).map(String::from));
            }
        }
        files
    }

    pub fn markdown(&self) -> String {
        let mut text = markdown_heading(&self.meta);
        text.extend(self.messages.iter().map(markdown_of));
        text
    }

    /// The latest turns that fit in `budget` bytes.
    pub fn latest(&self, budget: usize) -> LatestTurns {
        let mut turns = Vec::new();
        let mut used = 0;
        for message in self.main_line().rev() {
            let limit = if is_record(message) {
                (budget - used) / EARLIER_RECORD_SHARE
            } else {
                (budget / CALL_SHARE).min(MAX_CALL_BYTES)
            };
            let turn = render(message, Detail::Clipped(limit));
            used += turn.len();
            if used > budget {
                break;
            }
            turns.push(turn);
        }
        LatestTurns { text: turns.into_iter().rev().collect(), is_whole: used <= budget }
    }

    /// From the first message that holds `word`, else the latest turns.
    pub fn preview(&self, word: &str) -> String {
        let word = word.to_lowercase();
        let has_word = |text: &str| text.to_lowercase().contains(&word);
        let mut turns = self.main_line().map(|message| render(message, Detail::Whole));
        let found = if word.is_empty() { None } else { turns.find(|turn| has_word(turn)) };
        let Some(turn) = found else { return self.latest(PREVIEW_LATEST_BYTES).text };

        let mut lines = turn.lines();
        let label = lines.next().unwrap_or_default();
        let from_match: Vec<&str> =
            lines.skip_while(|line| !has_word(line)).take(PREVIEW_MATCH_LINES).collect();
        let later: String =
            turns.take(PREVIEW_LATER_TURNS).map(|turn| clip(&turn, PREVIEW_TURN_BYTES)).collect();
        clip(&format!("{label}\n{}\n\n{later}", from_match.join("\n")), MAX_PREVIEW_BYTES)
    }

    /// The record from which another agent can go on, in about `budget` bytes. `changed` are the
    /// files that git reports, and `full_text` is the path of a file with all the rest.
    pub fn brief(&self, changed: &[String], full_text: &str, budget: usize) -> String {
        let mut paths = self.edited();
        paths.extend(changed.iter().cloned());
        let item = |path: &String| format!("- {}\n", printable(path, MAX_PATH_CHARS));
        let mut files: String = paths.iter().take(MAX_LISTED_FILES).map(item).collect();
        if files.is_empty() {
            files = "None known.\n".into();
        }
        let tool = printable(&self.meta.tool, MAX_TOOL_CHARS);
        let goal = quote(&clip(&self.goal(), budget / GOAL_SHARE));
        let head = format!(
            "{MOVED}, with {tool}, and you are taking it over. What follows is a record: its \
             commands have been run already. The full text is in {full_text}.\n\n\
             ## Goal\n\n{goal}\n## Files changed\n\n{files}\n"
        );
        let turns = self.latest(budget.saturating_sub(head.len()));
        let heading = if turns.is_whole { "The conversation" } else { "The latest turns" };
        format!("{head}## {heading}\n\n{}", turns.text)
    }
}
