//! Cline's sessions. Each is a folder, with one JSON file of messages in Anthropic's style for the
//! agent that the user talks to, and one for each subagent.

use serde_json::Value;

use super::counts::{request, with_cache_in_input};
use super::tags::unwrap_prompts;
use super::values::block;
use super::{Records, Sink, blocks, checksums, items, listed, role, stem, text, to_messages};
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile};

const PROMPT_TAGS: [&str; 2] = ["user_input", "user_command"];
const FILE_ENDING: &str = ".messages.json";

pub(super) fn read(session: &Value, file: &TranscriptFile, sink: &mut dyn Sink) {
    let native = stem(file.path());
    // An earlier release took a subagent's file for a conversation, and that capture stays.
    if !is_lead(file) && !sink.has(&native) {
        return;
    }
    let about = file.related(file.path().with_file_name(format!("{native}.json")));
    let about = about.read_json().unwrap_or_default();
    let mut requests = requests_in(session, &native);
    for file in subagent_files(file) {
        let name = format!("{native}/{}", stem(file.path()));
        let own = requests_in(&file.read_json().unwrap_or_default(), &name);
        requests.extend(own.into_iter().map(|own| Request { is_subagent: true, ..own }));
    }
    let meta = Meta {
        native,
        title: text(&about["metadata"]["title"]),
        dir: text(&about["cwd"]),
        model: text(&about["model"]),
        updated: file.modified().unwrap_or(0),
        ..Meta::default()
    };
    let records = listed(session);
    let read = &mut |index: usize| read_record(records[index]);
    sink.take(Records { meta, keys: checksums(&records), read, requests });
}

fn is_lead(file: &TranscriptFile) -> bool {
    stem(file.path()) == stem(file.folder_above(1))
}

pub(super) fn subagent_files(file: &TranscriptFile) -> Vec<TranscriptFile> {
    if !is_lead(file) {
        return Vec::new();
    }
    let mut files = file.related_below(file.folder_above(1), 1, FILE_ENDING);
    files.retain(|other| !is_lead(other));
    files
}

/// `name` sets the file's messages apart, if they have no ids.
fn requests_in(session: &Value, name: &str) -> Vec<Request> {
    let request_at = |(index, record): (usize, &Value)| {
        let id = record["id"].as_str().map_or_else(|| format!("{name}/{index}"), String::from);
        let usage = with_cache_in_input(&record["metrics"])?;
        Some(request(id, &record["ts"], &record["modelInfo"]["id"], usage))
    };
    listed(session).into_iter().enumerate().filter_map(request_at).collect()
}

fn read_record(record: &Value) -> Vec<Message> {
    let role = role(&record["role"]);
    let mut content = match &record["content"] {
        Value::Array(parts) => parts.iter().filter_map(read_block).collect(),
        other => blocks(other),
    };
    if role == Role::User {
        unwrap_prompts(&mut content, &PROMPT_TAGS);
    }
    let usage = with_cache_in_input(&record["metrics"]);
    let mut messages = to_messages(role, &record["ts"], content, usage, &record["modelInfo"]["id"]);
    // An error is stored as a reply, but is not the model's.
    for message in &mut messages {
        message.is_meta |= record["metadata"]["displayOnly"] == true;
    }
    messages
}

/// Cline's tools do several operations at once, and tell of a failure only in the list of those.
fn read_block(part: &Value) -> Option<Block> {
    let mut block = block(part)?;
    let Block::ToolResult { content, is_error, .. } = &mut block else { return Some(block) };
    let parsed = part["content"].as_str().and_then(|json| json.parse::<Value>().ok());
    let outcome = parsed.as_ref().unwrap_or(&part["content"]);
    let operations: Vec<&Value> =
        if outcome.is_array() { items(outcome).collect() } else { vec![outcome] };
    if !operations.is_empty() && operations.iter().all(|one| one["success"].is_boolean()) {
        *is_error |= operations.iter().any(|one| one["success"] == false);
        let told: Vec<String> = operations.into_iter().map(outcome_of).collect();
        *content = told.join("\n");
    }
    Some(block)
}

fn outcome_of(operation: &Value) -> String {
    if operation["query"].is_null() {
        return operation.to_string();
    }
    let told = [text(&operation["result"]), text(&operation["error"])];
    told.join("\n").trim().into()
}
