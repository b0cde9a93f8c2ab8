//! The tools that keep a conversation as one JSON file of messages in Anthropic's style: Amp,
//! Cline, Roo Code and Kilo Code.

use anyhow::Result;
use serde_json::{Value, json};

use super::values::without_prompt_tags;
use super::{
    Records, Sink, blocks, first, items, path_in_uri, role, stem, text, to_messages, usage,
};
use crate::conversation::{Block, Message, Meta, Role, TranscriptFile, Usage};

pub fn amp(file: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let thread = file.read_json()?;
    let meta = Meta {
        native: stem(file.path()),
        title: text(&thread["title"]),
        dir: path_in_uri(&text(&thread["env"]["initial"]["trees"][0]["uri"])),
        created: thread["created"].as_i64().unwrap_or(0),
        updated: file.modified()?,
        ..Meta::default()
    };
    emit(sink, meta, &thread["messages"], None);
    Ok(())
}

pub fn cline(file: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let native = stem(file.path());
    let about = file.related(file.path().with_file_name(format!("{native}.json")));
    let about = about.read_json().unwrap_or_default();
    let session = file.read_json()?;
    let meta = Meta {
        native,
        title: text(&about["metadata"]["title"]),
        dir: text(&about["cwd"]),
        model: text(&about["model"]),
        updated: file.modified()?,
        ..Meta::default()
    };
    emit(sink, meta, &session["messages"], None);
    Ok(())
}

/// A task of one of the editor extensions.
pub fn task(file: &TranscriptFile, sink: &mut dyn Sink) -> Result<()> {
    let native = stem(file.folder_above(1));
    let about = about_task(file, &native).unwrap_or_default();
    let total = usage(&json!({ "input": about["tokensIn"], "output": about["tokensOut"] }));
    let messages = file.read_json()?;
    let meta = Meta {
        native,
        dir: text(first(&about, &["/workspace", "/cwdOnTaskInitialization"])),
        model: text(&about["modelId"]),
        updated: file.modified()?,
        ..Meta::default()
    };
    emit(sink, meta, &messages, total);
    Ok(())
}

/// An extension describes a task in a file beside it, or in one list of all tasks.
fn about_task(file: &TranscriptFile, native: &str) -> Option<Value> {
    if let Ok(about) = file.related(file.path().with_file_name("history_item.json")).read_json() {
        return Some(about);
    }
    let all = file.related(file.folder_above(3).join("state/taskHistory.json")).read_json().ok()?;
    items(&all).find(|task| task["id"] == native).cloned()
}

/// `total` is the usage of all of it, for a format that counts it only so. The last record gets it.
fn emit(sink: &mut dyn Sink, meta: Meta, list: &Value, total: Option<Usage>) {
    let records: Vec<&Value> = items(list).collect();
    let key = |record: &&Value| crc32fast::hash(record.to_string().as_bytes()).to_string();
    let keys = records.iter().map(key).collect();
    let read = &mut |index: usize| {
        let record = records[index];
        let usage = match total {
            Some(total) => (index + 1 == records.len()).then_some(total),
            None => usage(first(record, &["/usage", "/metrics"])),
        };
        read_record(record, usage)
    };
    sink.take(Records { meta, keys, read });
}

fn read_record(record: &Value, usage: Option<Usage>) -> Vec<Message> {
    let time = first(record, &["/ts", "/meta/sentAt"]);
    let model = first(record, &["/modelInfo/id", "/usage/model"]);
    if record["type"] == "reasoning" {
        let thinking = Block::Thinking { text: text(first(record, &["/text", "/summary"])) };
        return to_messages(Role::Assistant, time, vec![thinking], usage, model);
    }
    let content = without_prompt_tags(blocks(&record["content"]));
    to_messages(role(&record["role"]), time, content, usage, model)
}
