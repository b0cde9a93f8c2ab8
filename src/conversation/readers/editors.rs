//! The tools that keep a conversation as one JSON file of messages in Anthropic's style: Amp, Cline, Roo Code and Kilo Code.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{
    Records, Sink, blocks, first, items, json_file, modified, name_of, path_of, role, say, text,
    unwrapped, usage,
};
use crate::conversation::{Block, Meta, Role, Usage};

/// `total` is the usage of all of it, for a format that counts it only so.
fn emit(
    sink: &mut dyn Sink,
    path: &Path,
    meta: Meta,
    list: &Value,
    total: Option<Usage>,
) -> Result<()> {
    let list: Vec<&Value> = items(list).collect();
    let read = &mut |index: usize| {
        let item = list[index];
        let (time, model) = (
            first(item, &["/ts", "/meta/sentAt"]),
            first(item, &["/modelInfo/id", "/usage/model"]),
        );
        let (who, content) = match item["type"] == "reasoning" {
            true => (
                Role::Assistant,
                vec![Block::Thinking { text: text(first(item, &["/text", "/summary"])) }],
            ),
            false => (role(&item["role"]), unwrapped(blocks(&item["content"]))),
        };
        let counts = total.map_or(usage(first(item, &["/usage", "/metrics"])), |total| {
            (index + 1 == list.len()).then_some(total)
        });
        say(who, time, content, counts, model)
    };
    let keys =
        list.iter().map(|item| crc32fast::hash(item.to_string().as_bytes()).to_string()).collect();
    sink.take(Records { meta: Meta { updated: modified(path)?, ..meta }, keys, read });
    Ok(())
}

pub fn amp(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let thread = json_file(path)?;
    let (dir, created) = (
        path_of(&thread["env"]["initial"]["trees"][0]["uri"]),
        thread["created"].as_i64().unwrap_or(0),
    );
    let meta = Meta {
        native: name_of(path),
        title: text(&thread["title"]),
        dir,
        created,
        ..Meta::default()
    };
    emit(sink, path, meta, &thread["messages"], None)
}

pub fn cline(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let native = name_of(path);
    let about = json_file(&path.with_file_name(format!("{native}.json"))).unwrap_or_default();
    let [title, dir, model] =
        [&about["metadata"]["title"], &about["cwd"], &about["model"]].map(text);
    emit(
        sink,
        path,
        Meta { native, title, dir, model, ..Meta::default() },
        &json_file(path)?["messages"],
        None,
    )
}

/// A task of one of the editor extensions.
pub fn task(path: &Path, sink: &mut dyn Sink) -> Result<()> {
    let native = name_of(path.parent().unwrap_or(path));
    let listed = || {
        items(&json_file(&path.ancestors().nth(3)?.join("state/taskHistory.json")).ok()?)
            .find(|task| task["id"] == *native)
            .cloned()
    };
    let about = json_file(&path.with_file_name("history_item.json"))
        .ok()
        .or_else(listed)
        .unwrap_or_default();
    let total =
        usage(&serde_json::json!({ "input": about["tokensIn"], "output": about["tokensOut"] }));
    let dir = text(first(&about, &["/workspace", "/cwdOnTaskInitialization"]));
    emit(
        sink,
        path,
        Meta { native, dir, model: text(&about["modelId"]), ..Meta::default() },
        &json_file(path)?,
        total,
    )
}
