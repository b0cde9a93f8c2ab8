//! Amp, which keeps a thread as one JSON file of messages in Anthropic's style.

use serde_json::Value;

use super::counts::{id_from, request};
use super::{
    Records, Sink, blocks, checksums, listed, path_in_uri, role, stem, text, to_messages, usage,
};
use crate::conversation::{Meta, TranscriptFile};

pub(super) fn read(thread: &Value, file: &TranscriptFile, sink: &mut dyn Sink) {
    let meta = Meta {
        native: stem(file.path()),
        title: text(&thread["title"]),
        dir: path_in_uri(&text(&thread["env"]["initial"]["trees"][0]["uri"])),
        created: thread["created"].as_i64().unwrap_or(0),
        updated: file.modified().unwrap_or(0),
        ..Meta::default()
    };
    let records = listed(thread);
    let request_at = |(index, record): (usize, &&Value)| {
        let counts = &record["usage"];
        let usage = usage(counts)?;
        let time = &counts["timestamp"];
        let origin = if time.is_null() { format!("{}/{index}", meta.native) } else { text(time) };
        Some(request(id_from(&origin, usage), time, &counts["model"], usage))
    };
    let requests = records.iter().enumerate().filter_map(request_at).collect();
    let read = &mut |index: usize| {
        let record = records[index];
        let counts = &record["usage"];
        let time = &record["meta"]["sentAt"];
        let content = blocks(&record["content"]);
        to_messages(role(&record["role"]), time, content, usage(counts), &counts["model"])
    };
    sink.take(Records { meta, keys: checksums(&records), read, requests });
}
