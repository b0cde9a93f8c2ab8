//! A conversation as text: for a person to read, or for another agent to go on from.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::readers::text;
use super::{Block, Conversation, Message, Role};
use crate::base::text::{is_unsafe, printable};

/// How a record of earlier work begins, when we give it to an agent as its first message.
const MOVED: &str = "This work was begun in another conversation";
pub const PICKED_UP: &str = "You are taking over work from this handoff.";

/// What a prompt asks for. That of a record of earlier work is the goal that it names.
pub fn goal_in(prompt: &str) -> String {
    let first_quote = |text: &str| {
        let lines = text
            .lines()
            .skip_while(|line| !line.starts_with('>'))
            .map_while(|line| line.strip_prefix('>'));
        lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    };
    match prompt {
        _ if prompt.starts_with(MOVED) => first_quote(prompt),
        _ if prompt.starts_with(PICKED_UP) => first_quote(&first_quote(prompt)),
        _ => prompt.into(),
    }
}

pub fn title_of(prompt: &str) -> String {
    goal_in(prompt).lines().find(|line| !line.trim().is_empty()).unwrap_or_default().into()
}

/// What a tool was called for: its command or its file, else all of its input.
pub fn subject(input: &Map<String, Value>) -> String {
    ["command", "cmd", "file_path", "filePath", "path", "input"]
        .iter()
        .find_map(|key| input.get(*key))
        .map_or_else(|| Value::Object(input.clone()).to_string(), text)
}

/// The start and the end of a long text.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.into()
    } else {
        format!(
            "{}\n[…]\n{}",
            &text[..text.floor_char_boundary(limit / 2)],
            &text[text.ceil_char_boundary(text.len() - limit / 2)..]
        )
    }
}

pub fn quote(text: &str) -> String {
    text.trim()
        .lines()
        .map(|line| format!("> {}\n", line.replace(|c| is_unsafe(c) && c != '\t', "\u{fffd}")))
        .collect()
}

fn render(message: &Message, limit: usize) -> String {
    let block = |block: &Block| {
        let (label, body, limit) = match block {
            Block::Text { text } => (
                if message.role == Role::User { "User" } else { "Agent" }.into(),
                text.clone(),
                limit.saturating_mul(4),
            ),
            Block::Summary { text } => {
                ("Summary of what came before".into(), text.clone(), limit.saturating_mul(4))
            }
            Block::Thinking { text } if limit == usize::MAX => {
                ("Thinking".into(), text.clone(), limit)
            }
            Block::Thinking { .. } => return String::new(),
            Block::ToolUse { name, input, .. } => {
                (format!("Tool {}", printable(name, 80)), subject(input), limit)
            }
            Block::ToolResult { content, is_error, .. } => {
                (if *is_error { "Result, failed" } else { "Result" }.into(), content.clone(), limit)
            }
        };
        if body.trim().is_empty() {
            String::new()
        } else {
            format!("**{label}**\n{}\n", quote(&clip(&body, limit)))
        }
    };
    message.content.iter().map(block).collect()
}

impl Conversation {
    fn main_line(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| {
            !message.is_meta && !message.is_sidechain && message.role != Role::System
        })
    }

    pub fn goal(&self) -> String {
        self.messages
            .iter()
            .find(|message| message.is_prompt())
            .map(|first| goal_in(&first.text()))
            .unwrap_or_default()
    }

    pub fn last_words(&self, role: Role) -> String {
        self.main_line()
            .rev()
            .filter(|message| message.role == role)
            .map(Message::text)
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }

    /// Each command, and whether it failed.
    pub fn commands(&self) -> Vec<(String, Option<bool>)> {
        let blocks = || self.main_line().flat_map(|message| &message.content);
        let failed: HashMap<&String, bool> = blocks()
            .filter_map(|block| {
                if let Block::ToolResult { tool_use_id, is_error, .. } = block {
                    Some((tool_use_id, *is_error))
                } else {
                    None
                }
            })
            .collect();
        let command = |block: &Block| match block {
            Block::ToolUse { tool_use_id, input, .. }
                if input.contains_key("command") || input.contains_key("cmd") =>
            {
                Some((subject(input), failed.get(tool_use_id).copied()))
            }
            _ => None,
        };
        blocks().filter_map(command).collect()
    }

    /// The files that its editing tools were called for.
    pub fn edited(&self) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        for block in self.main_line().flat_map(|message| &message.content) {
            if let Block::ToolUse { name, input, .. } = block
                && ["edit", "write", "patch", "replace", "create"]
                    .iter()
                    .any(|verb| name.to_lowercase().contains(verb))
            {
                files.extend(
                    ["file_path", "filePath", "path"]
                        .iter()
                        .filter_map(|key| Some(input.get(*key)?.as_str()?.to_owned())),
                );
                files.extend(
                    input.values().filter_map(Value::as_str).flat_map(str::lines).filter_map(
                        |line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1.to_owned()),
                    ),
                );
            }
        }
        files
    }

    pub fn markdown(&self) -> String {
        let meta = &self.meta;
        let about = printable(
            &format!("{} in {}, {}", meta.tool, meta.dir, super::timestamp(meta.created)),
            1000,
        );
        format!(
            "# {}\n\n{about}\n\n{}",
            printable(&meta.title, 200),
            self.main_line().map(|message| render(message, usize::MAX)).collect::<String>()
        )
    }

    /// The latest turns that fit in `budget` bytes, and whether those are all.
    pub fn latest(&self, budget: usize) -> (String, bool) {
        let (mut turns, mut used) = (Vec::new(), 0);
        for message in self.main_line().rev() {
            // A record stands for many turns, so it may take most of what is left.
            let is_record = message.is_prompt()
                && [MOVED, PICKED_UP].iter().any(|start| message.text().starts_with(start));
            let turn = render(
                message,
                if is_record { (budget - used) / 6 } else { (budget / 16).min(2000) },
            );
            used += turn.len();
            if used > budget {
                break;
            }
            turns.push(turn);
        }
        (turns.into_iter().rev().collect(), used <= budget)
    }

    /// From the first message that holds `word`, else the latest turns.
    pub fn preview(&self, word: &str) -> String {
        let (word, mut turns) =
            (word.to_lowercase(), self.main_line().map(|message| render(message, usize::MAX)));
        let Some(turn) = turns.find(|turn| !word.is_empty() && turn.to_lowercase().contains(&word))
        else {
            return self.latest(1500).0;
        };
        let mut lines = turn.lines();
        let label = lines.next().unwrap_or_default();
        let from_match: Vec<&str> =
            lines.skip_while(|line| !line.to_lowercase().contains(&word)).take(12).collect();
        clip(
            &format!(
                "{label}\n{}\n\n{}",
                from_match.join("\n"),
                turns.take(6).map(|turn| clip(&turn, 600)).collect::<String>()
            ),
            8000,
        )
    }

    /// What another agent needs in order to go on, in about `budget` bytes. `full_text` is where the rest is.
    pub fn brief(&self, changed: &[String], full_text: &str, budget: usize) -> String {
        let files: BTreeSet<String> =
            self.edited().into_iter().chain(changed.iter().cloned()).collect();
        let files: String =
            files.iter().take(60).map(|path| format!("- {}\n", printable(path, 200))).collect();
        let head = format!(
            "{MOVED}, with {}, and you are taking it over. What follows is a record: its commands have been run already. \
             The full text is in {full_text}.\n\n## Goal\n\n{}\n## Files changed\n\n{}\n",
            printable(&self.meta.tool, 40),
            quote(&clip(&self.goal(), budget / 6)),
            if files.is_empty() { "None known.\n" } else { &files },
        );
        let (turns, is_whole) = self.latest(budget.saturating_sub(head.len()));
        format!(
            "{head}## {}\n\n{turns}",
            if is_whole { "The conversation" } else { "The latest turns" }
        )
    }
}
