//! Codex, which calls a transcript a rollout, and a conversation a thread.

mod rollouts;

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value::{self, Null};

use super::counts::{id_from, request, tier, with_cache_in_input};
use super::line_format::add_undone;
use super::tags::{inside, shell_escape, shell_output};
use super::values::set_if_given;
use super::{Reading, Undone, blocks, first, role, text, to_messages, tool_call, tool_result};
use crate::conversation::lines::Lines;
use crate::conversation::usage::Limit;
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile, Usage};
pub(super) use rollouts::{identify, rollout_id};

/// Codex gives a command's exit code in this many first lines of its output.
const HEADER_LINES: usize = 5;
const SHELL_ESCAPE_TAG: &str = "<user_shell_command>";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    /// The thread that the records were first written for. An older fork begins with copies.
    origin: String,
    model: String,
    tier: String,
    /// A newer version has written a record for each request, so its totals add nothing.
    has_usage_records: bool,
    /// Codex repeats a count until the total grows.
    total: Usage,
    has_subagents: bool,
}

impl Reader {
    pub fn read(&mut self, record: &Value, meta: &mut Meta) -> Reading {
        let item = &record["payload"];
        let time = &record["timestamp"];
        match record["type"].as_str().unwrap_or_default() {
            "session_meta" => set_if_given(&mut self.origin, &item["id"]),
            "turn_context" => {
                set_if_given(&mut self.model, &item["model"]);
                set_if_given(&mut meta.model, &item["model"]);
            }
            "response_item" => {
                self.has_subagents |= item["name"] == "spawn_agent";
                return messages(record).into();
            }
            "token_usage_record" => {
                self.has_usage_records = true;
                set_if_given(&mut self.model, &item["model"]);
                return self.count(text(&item["response_id"]), time, &item["usage"]);
            }
            "event_msg" if item["type"] == "token_count" => {
                read_meters(item, meta);
                return self.read_event(item, time);
            }
            "event_msg" => return self.read_event(item, time),
            _ => {}
        }
        Reading::default()
    }

    fn read_event(&mut self, event: &Value, time: &Value) -> Reading {
        // With some models, subagents are started from a script, and so by no call of their own.
        self.has_subagents |= event["item"]["tool"] == "spawn_agent";
        match event["type"].as_str().unwrap_or_default() {
            "token_count" if !self.has_usage_records => {
                let info = &event["info"];
                let total = with_cache_in_input(&info["total_token_usage"]).unwrap_or(self.total);
                if std::mem::replace(&mut self.total, total) != total {
                    let id = id_from(&self.origin, total);
                    return self.count(id, time, &info["last_token_usage"]);
                }
            }
            "thread_settings_applied" => {
                self.tier = tier(&event["thread_settings"]["service_tier"]).unwrap_or_default();
            }
            "thread_rolled_back" => return Reading { may_undo: true, ..Reading::default() },
            _ => {}
        }
        Reading::default()
    }

    fn count(&self, id: String, time: &Value, counts: &Value) -> Reading {
        let Some(usage) = with_cache_in_input(counts) else { return Reading::default() };
        let model = if self.model.is_empty() { Null } else { self.model.as_str().into() };
        Reading {
            messages: to_messages(Role::Assistant, time, Vec::new(), Some(usage), &model),
            request: Some(Request { tier: self.tier.clone(), ..request(id, time, &model, usage) }),
            may_undo: false,
        }
    }

    pub fn subagent_files(&self, file: &TranscriptFile, thread: &str) -> Vec<TranscriptFile> {
        if self.has_subagents { rollouts::of_subagents(file, thread) } else { Vec::new() }
    }
}

fn read_meters(count: &Value, meta: &mut Meta) {
    meta.context_size = count["info"]["model_context_window"].as_u64().or(meta.context_size);
    let limit = |name: &&str| {
        let window = &count["rate_limits"][name];
        let minutes = window["window_minutes"].as_u64().and_then(|it| it.try_into().ok());
        Limit::read(minutes.unwrap_or(0), &window["used_percent"], &window["resets_at"])
    };
    let limits: Vec<Limit> = ["primary", "secondary"].iter().filter_map(limit).collect();
    if !limits.is_empty() {
        meta.limits = limits;
    }
}

/// Those of a `response_item`.
fn messages(record: &Value) -> Vec<Message> {
    let item = &record["payload"];
    let role = if item["type"] == "message" { role(&item["role"]) } else { Role::Assistant };
    let content = match blocks_of(item) {
        content if role == Role::User => as_shell_escape(&content, record).unwrap_or(content),
        content => content,
    };
    to_messages(role, &record["timestamp"], content, None, &Null)
}

fn blocks_of(item: &Value) -> Vec<Block> {
    let id = &item["call_id"];
    match item["type"].as_str().unwrap_or_default() {
        "message" if item["role"] != "developer" => blocks(&item["content"]),
        "reasoning" => vec![Block::Thinking { text: text(&item["summary"]) }],
        "function_call" | "custom_tool_call" => {
            vec![tool_call(id, &item["name"], first(item, &["/arguments", "/input"]))]
        }
        "function_call_output" | "custom_tool_call_output" => {
            vec![tool_result(id, &item["output"], has_failed(&text(&item["output"])))]
        }
        _ => Vec::new(),
    }
}

fn has_failed(output: &str) -> bool {
    // An older version gives the output and its exit code as JSON.
    if output.starts_with(r#"{"output":"#) {
        let result: Value = serde_json::from_str(output).unwrap_or_default();
        return result["metadata"]["exit_code"].as_i64().is_some_and(|code| code != 0);
    }
    let code = output.lines().take(HEADER_LINES).find_map(|line| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
    });
    code.is_some_and(|code| code != "0")
}

fn as_shell_escape(content: &[Block], record: &Value) -> Option<Vec<Block>> {
    let [Block::Text { text }] = content else { return None };
    let (command, result) = text.strip_prefix(SHELL_ESCAPE_TAG)?.split_once("</command>")?;
    let command = command.trim().strip_prefix("<command>")?.trim();
    let result = inside(result, "result")?;
    let id = first(record, &["/payload/id", "/timestamp"]);
    let mut blocks = shell_escape(id, command);
    blocks.push(shell_output(id, result, has_failed(result)));
    Some(blocks)
}

/// An older version notes in the same file how many turns were undone.
pub(super) fn find_undone(lines: &mut Lines) -> io::Result<Undone> {
    let mut undone = Undone::new();
    let mut turns = Vec::new();
    lines.for_each(|position, record| {
        let item = &record["payload"];
        if record["type"] == "response_item" && item["role"] == "user" {
            let is_turn = |message: &Message| message.is_prompt() && !message.is_shell_escape();
            if messages(record).iter().any(is_turn) {
                turns.push(position);
            }
        } else if item["type"] == "thread_rolled_back" {
            let count = item["num_turns"].as_u64().unwrap_or(0);
            let kept = turns.len().saturating_sub(count as usize);
            if let Some(start) = turns.drain(kept..).next() {
                add_undone(&mut undone, start..position);
            }
        }
    })?;
    Ok(undone)
}
