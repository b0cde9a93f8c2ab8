//! Gemini, which keeps a conversation as JSON lines, and once kept it as one JSON file.

use std::collections::{HashMap, VecDeque};
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value::{self, Null};

use super::counts::{self, request};
use super::line_format::add_undone;
use super::tags::is_only_markup;
use super::values::set_if_given;
use super::{
    Rank, Reading, Records, Sink, Undone, checksums, items, listed, stem, text, to_messages,
    tool_call, tool_result,
};
use crate::base::text::without_bom;
use crate::conversation::lines::{Lines, Position, first_record};
use crate::conversation::model::parse_timestamp;
use crate::conversation::{Block, Meta, Request, Role, TranscriptFile};

const MAX_PATH_BYTES: u64 = 4096;
const MAX_RECENT_PARTS: usize = 100;

/// Gemini keeps a project's path in a file beside the folder of its chats.
fn project_of(file: &TranscriptFile) -> String {
    let marker = file.related(file.folder_above(2).join(".project_root"));
    let dir = marker.read(MAX_PATH_BYTES).unwrap_or_default();
    String::from_utf8_lossy(without_bom(&dir)).trim().into()
}

fn meta_of(file: &TranscriptFile, header: &Value) -> Meta {
    let mut meta = Meta { native: stem(file.path()), dir: project_of(file), ..Meta::default() };
    set_if_given(&mut meta.native, &header["sessionId"]);
    set_if_given(&mut meta.title, &header["summary"]);
    meta
}

pub(super) fn identify(file: &TranscriptFile) -> io::Result<Meta> {
    Ok(meta_of(file, &first_record(file)?))
}

pub(super) fn is_document(file: &TranscriptFile) -> bool {
    file.path().extension().is_some_and(|extension| extension == "json")
}

/// A resume copies `NAME.json` to `NAME.jsonl`, and an upgrade copies both from a folder that does
/// not know its project to one that does. The copies go on.
pub(super) fn rank(file: &TranscriptFile) -> Rank {
    let name = file.path().file_name().unwrap_or_default().to_string_lossy();
    Rank::ByName(format!("{name} {}", u8::from(!project_of(file).is_empty())))
}

pub(super) fn subagent_files(file: &TranscriptFile, native: &str) -> Vec<TranscriptFile> {
    if uuid::Uuid::try_parse(native).is_err() {
        return Vec::new();
    }
    file.related_below(&file.path().with_file_name(native), 1, ".jsonl")
}

pub(super) fn document(chat: &Value, file: &TranscriptFile, sink: &mut dyn Sink) {
    let records = listed(chat);
    let read =
        &mut |index: usize| Reader::default().read(records[index], &mut Meta::default()).messages;
    let updated = parse_timestamp(&text(&chat["lastUpdated"])).unwrap_or(0);
    sink.take(Records {
        meta: Meta { updated, ..meta_of(file, chat) },
        keys: checksums(&records),
        read,
        requests: records.iter().copied().filter_map(request_in).collect(),
    });
}

/// Gemini repeats a message each time it grows, so each part is taken when it first shows.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    recent_parts: VecDeque<String>,
    /// After a summary, the latest turns are written once more, under new ids.
    is_in_copies: bool,
}

impl Reader {
    pub fn read(&mut self, record: &Value, meta: &mut Meta) -> Reading {
        set_if_given(&mut meta.title, &record["$set"]["summary"]);
        let role = match record["type"].as_str() {
            Some("user") if !self.is_in_copies => Role::User,
            Some("gemini") if !self.is_in_copies => Role::Assistant,
            Some(_) => return Reading::default(),
            None => {
                self.is_in_copies = false;
                let may_undo = record["$rewindTo"].is_string();
                return Reading { may_undo, ..Reading::default() };
            }
        };
        let mut content = self.new_blocks(record);
        if let (Role::User, [Block::Text { text }]) = (role, &content[..])
            && is_summary(text)
        {
            content = vec![Block::Summary { text: text.clone() }];
            self.is_in_copies = true;
        }
        let request = request_in(record);
        let usage = request.as_ref().map(|request| request.usage);
        let usage = usage.filter(|_| self.is_new(record, "tokens"));
        let messages = to_messages(role, &record["timestamp"], content, usage, &record["model"]);
        Reading { messages, request, may_undo: false }
    }

    fn new_blocks(&mut self, record: &Value) -> Vec<Block> {
        let mut content = Vec::new();
        let thought =
            |item: &Value| format!("{}: {}", text(&item["subject"]), text(&item["description"]));
        let thoughts = items(&record["thoughts"]).map(thought).collect::<Vec<_>>().join("\n");
        if !thoughts.is_empty() && self.is_new(record, "thoughts") {
            content.push(Block::Thinking { text: thoughts });
        }
        let said: String = match &record["content"] {
            Value::String(said) => said.clone(),
            parts => items(parts).filter_map(|part| part["text"].as_str()).collect(),
        };
        if !said.is_empty() && self.is_new(record, "text") {
            content.push(Block::Text { text: said });
        }
        for call in items(&record["toolCalls"]) {
            let id = &call["id"];
            if self.is_new(record, &text(id)) {
                content.push(tool_call(id, &call["name"], &call["args"]));
            }
            let response = &call["result"][0]["functionResponse"]["response"];
            if *response != Null && self.is_new(record, &format!("{id}/result")) {
                let failed = call["status"] != "success" || has_failed(&text(response));
                content.push(tool_result(id, response, failed));
            }
        }
        content
    }

    /// Notes a part of a message, and returns whether it is not among the recent ones.
    fn is_new(&mut self, record: &Value, part: &str) -> bool {
        let key = format!("{}/{part}", text(&record["id"]));
        if self.recent_parts.contains(&key) {
            return false;
        }
        if self.recent_parts.len() == MAX_RECENT_PARTS {
            self.recent_parts.pop_front();
        }
        self.recent_parts.push_back(key);
        true
    }
}

/// Newer versions leave out an exit code of 0, and older ones do not.
fn has_failed(output: &str) -> bool {
    let code = output.lines().rev().find_map(|line| line.strip_prefix("Exit Code: "));
    code.is_some_and(|code| code != "0" && code != "(none)")
}

/// Whether it takes the place of a long history. The model's notes can come first, in another tag.
fn is_summary(text: &str) -> bool {
    is_only_markup(text) && text.trim_end().ends_with("</state_snapshot>")
}

fn request_in(record: &Value) -> Option<Request> {
    let usage = counts::gemini(&record["tokens"])?;
    Some(request(text(&record["id"]), &record["timestamp"], &record["model"], usage))
}

/// A record `$rewindTo` undoes the message that it names, and all after that.
pub(super) fn find_undone(lines: &mut Lines) -> io::Result<Undone> {
    let mut undone = Undone::new();
    let mut first_seen: HashMap<String, Position> = HashMap::new();
    // A rewind to a prompt's copy undoes the original, which has the same content.
    let mut originals: HashMap<u32, Position> = HashMap::new();
    let mut reader = Reader::default();
    lines.for_each(|position, record| {
        reader.read(record, &mut Meta::default());
        if let Some(id) = record["id"].as_str() {
            let content = crc32fast::hash(record["content"].to_string().as_bytes());
            if !reader.is_in_copies {
                originals.insert(content, position);
            }
            let original = originals.get(&content).copied();
            first_seen.entry(id.into()).or_insert(original.unwrap_or(position));
        }
        if let Some(start) = record["$rewindTo"].as_str().and_then(|id| first_seen.remove(id)) {
            add_undone(&mut undone, start..position);
        }
    })?;
    Ok(undone)
}
