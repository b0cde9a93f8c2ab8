//! A task of the editor extensions Cline, Roo Code and Kilo Code: a folder with one JSON file of
//! messages in Anthropic's style, and another of what the editor showed.

use serde_json::Value::{self, Null};

use super::counts::request;
use super::tags::{Element, element, inside};
use super::values::is_injected;
use super::{
    Records, Sink, blocks, checksums, first, items, listed, role, stem, text, to_messages,
    tool_result, usage,
};
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile, Usage};

const ABOUT_FILE: &str = "history_item.json";
const SHOWN_FILE: &str = "ui_messages.json";
const PROMPT_TAGS: [&str; 4] = ["task", "user_message", "feedback", "answer"];
/// How the texts begin that have a prompt after some words of the extension's own.
const PREAMBLES: [&str; 8] = [
    "[TASK RESUMPTION]",
    "New instructions for task continuation",
    "New message to respond to",
    "The user has provided feedback",
    "The user denied this operation",
    "The user approved this operation",
    "You seem to be having trouble proceeding",
    "Command is still running",
];
const FOLDER_HEADINGS: [&str; 2] =
    ["# Current Workspace Directory (", "# Current Working Directory ("];

pub(super) fn companions(file: &TranscriptFile) -> Vec<TranscriptFile> {
    [ABOUT_FILE, SHOWN_FILE].map(|name| file.related(file.path().with_file_name(name))).into()
}

pub(super) fn read(history: &Value, file: &TranscriptFile, sink: &mut dyn Sink) {
    let native = stem(file.folder_above(1));
    let about = about(file, &native).unwrap_or_default();
    let records = listed(history);
    let dir = text(first(&about, &["/workspace", "/cwdOnTaskInitialization"]));
    let named_dir = || records.iter().find_map(|record| folder_in(environment(record)?));
    let models = Models::of(&records);
    let meta = Meta {
        dir: if dir.is_empty() { named_dir().unwrap_or_default() } else { dir },
        model: models.at(i64::MAX).map_or_else(|| text(&about["modelId"]), String::from),
        updated: file.modified().unwrap_or(0),
        native,
        ..Meta::default()
    };
    let mut requests = shown_requests(file, &models);
    if requests.is_empty() {
        let is_roo = about["workspace"].is_string();
        let total = usage(&about).map(|total| without_cached_input(total, is_roo));
        requests
            .extend(total.map(|total| request(meta.native.clone(), &about["ts"], &Null, total)));
    }
    let read = &mut |index: usize| read_record(records[index]);
    sink.take(Records { meta, keys: checksums(&records), read, requests });
}

/// An extension describes a task in a file beside it, or in one list of all tasks.
fn about(file: &TranscriptFile, native: &str) -> Option<Value> {
    if let Ok(about) = file.related(file.path().with_file_name(ABOUT_FILE)).read_json() {
        return Some(about);
    }
    let all = file.related(file.folder_above(3).join("state/taskHistory.json")).read_json().ok()?;
    items(&all).find(|task| task["id"] == native).cloned()
}

/// What the extension tells the model of the editor, with each request.
fn environment(record: &Value) -> Option<&str> {
    let mut texts = items(&record["content"]).filter_map(|block| block["text"].as_str());
    texts.rfind(|text| record["role"] == "user" && text.starts_with("<environment_details>"))
}

fn folder_in(environment: &str) -> Option<String> {
    environment.lines().find_map(|line| {
        let rest = FOLDER_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading))?;
        Some(rest.strip_suffix(") Files")?.into())
    })
}

/// The model that each request was sent to, by the time of its message.
struct Models<'a>(Vec<(i64, &'a str)>);

impl<'a> Models<'a> {
    fn of(records: &[&'a Value]) -> Models<'a> {
        let named = |record: &&'a Value| {
            let line = environment(record)?.lines().rfind(|line| line.starts_with("<model>"))?;
            Some((record["ts"].as_i64().unwrap_or(0), inside(line, "model")?))
        };
        Models(records.iter().filter_map(named).collect())
    }

    /// The editor shows a request just before its message is stored.
    fn at(&self, time: i64) -> Option<&'a str> {
        let index = self.0.partition_point(|(sent, _)| *sent < time);
        self.0.get(index).or(self.0.last()).map(|(_, model)| *model)
    }
}

fn shown_requests(file: &TranscriptFile, models: &Models) -> Vec<Request> {
    let shown = file.related(file.path().with_file_name(SHOWN_FILE)).read_json();
    let read = |entry: &Value| {
        let counts: Value = entry["text"].as_str()?.parse().ok()?;
        let usage = without_cached_input(usage(&counts)?, counts["apiProtocol"].is_string());
        let time = &entry["ts"];
        let model = match models.at(time.as_i64()?) {
            Some(model) => model.into(),
            None => entry["modelInfo"]["modelId"].clone(),
        };
        let task = stem(file.folder_above(1));
        Some(request(format!("{task}/{time}"), time, &model, usage))
    };
    let shown = shown.unwrap_or_default();
    items(&shown).filter(|entry| entry["say"] == "api_req_started").filter_map(read).collect()
}

/// Cline counts cached input apart. Roo Code and its fork did so for Anthropic's models until
/// late 2025, which shows in an input that is less than what was cached.
fn without_cached_input(usage: Usage, is_roo: bool) -> Usage {
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    if is_roo && usage.input_tokens >= cached { usage.without_cached_input() } else { usage }
}

fn read_record(record: &Value) -> Vec<Message> {
    let time = &record["ts"];
    let model = first(record, &["/modelInfo/modelId", "/modelInfo/id"]);
    if record["type"] == "reasoning" {
        let thinking = Block::Thinking { text: text(first(record, &["/text", "/summary"])) };
        return to_messages(Role::Assistant, time, vec![thinking], None, model);
    }
    let role = role(&record["role"]);
    if record["isSummary"] == true {
        let summary = Block::Summary { text: text(&record["content"]) };
        return to_messages(role, time, vec![summary], None, model);
    }
    if role != Role::User {
        return to_messages(role, time, blocks(&record["content"]), None, model);
    }
    let mut results = Vec::new();
    let mut prompts = Vec::new();
    for block in with_results_as_blocks(blocks(&record["content"])) {
        sort_block(block, &mut results, &mut prompts);
    }
    let mut messages = to_messages(role, time, results, None, &Null);
    messages.extend(to_messages(role, time, prompts, None, &Null));
    for message in &mut messages {
        message.is_meta |= record["isTruncationMarker"] == true;
    }
    messages
}

/// A model that calls tools in XML gets each result as a text `[TOOL …] Result:`, and the next one.
fn with_results_as_blocks(content: Vec<Block>) -> Vec<Block> {
    let mut content = content.into_iter().peekable();
    let mut blocks = Vec::new();
    while let Some(block) = content.next() {
        let heading = match &block {
            Block::Text { text } if text.starts_with('[') => text.split_once("] Result:"),
            _ => None,
        };
        let Some((_, rest)) = heading.filter(|(call, _)| !call.contains("\n\n")) else {
            blocks.push(block);
            continue;
        };
        let is_output = |next: &Block| {
            rest.is_empty() && matches!(next, Block::Text { .. }) && !is_injected(next)
        };
        let output = match content.next_if(is_output) {
            Some(Block::Text { text }) => text,
            _ => rest.trim_start().into(),
        };
        blocks.push(tool_result(&Null, &output.into(), false));
    }
    blocks
}

/// The user's answer to a call, and whatever they type after a task is done, is in a result.
fn sort_block(block: Block, results: &mut Vec<Block>, prompts: &mut Vec<Block>) {
    match block {
        Block::Text { text } => {
            let typed = wrapped_prompt(&text).map(|prompt| prompt.inside.trim().to_owned());
            prompts.push(Block::Text { text: typed.unwrap_or(text) });
        }
        Block::ToolResult { tool_use_id, mut content, mut is_error } => {
            // Newer versions put a verdict in JSON on the first line.
            let first_line = content.lines().next().unwrap_or_default();
            let verdict: Value = first_line.parse().unwrap_or_default();
            is_error |= verdict["status"] == "error" || verdict["status"] == "denied";
            is_error |= ["The tool execution failed", "The user denied this operation"]
                .iter()
                .any(|start| content.starts_with(start));
            if let Some(feedback) = verdict["feedback"].as_str()
                && verdict["status"].is_string()
            {
                prompts.push(Block::Text { text: feedback.into() });
            } else if let Some(prompt) = wrapped_prompt(&content) {
                prompts.push(Block::Text { text: prompt.inside.trim().into() });
                content = [prompt.before, prompt.after].concat().trim().into();
            }
            results.push(Block::ToolResult { tool_use_id, content, is_error });
        }
        other => prompts.push(other),
    }
}

/// After its tag can come the files that a prompt mentions.
fn wrapped_prompt(text: &str) -> Option<Element<'_>> {
    let wrappers = PROMPT_TAGS.iter().filter_map(|tag| element(text, tag));
    let outermost = wrappers.min_by_key(|wrapper| wrapper.before.len())?;
    let before = outermost.before.trim_start();
    let is_first = before.is_empty() || PREAMBLES.iter().any(|start| before.starts_with(start));
    let is_last = outermost.after.is_empty() || outermost.after.starts_with('\n');
    (is_first && is_last).then_some(outermost)
}
