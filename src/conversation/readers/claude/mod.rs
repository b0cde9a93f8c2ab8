//! Claude Code. Each record names the one before it, and each block of a reply is a record.

mod prompts;
mod queue;
mod undo;

use serde::{Deserialize, Serialize};
use serde_json::Value::{self, Null};

use super::counts::{request, tier};
use super::values::set_if_given;
use super::{Reading, blocks, first, items, role, stem, text, to_messages, usage};
use crate::conversation::usage::Limit;
use crate::conversation::{Block, Message, Meta, Request, Role, TranscriptFile, Usage};
pub(super) use undo::find_undone;

/// The model of a reply that Claude Code made up itself, such as an error.
const NO_MODEL: &str = "<synthetic>";
/// The subagents of a workflow lie in folders of their own.
const SUBAGENT_DEPTH: usize = 3;
/// The kinds of `iterations` in a reply's usage that its own counts leave out.
const STEPS_COUNTED_APART: [&str; 2] = ["advisor_message", "compaction"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    queue: queue::Queue,
    turn: undo::LatestTurn,
    /// The latest reply's id, and its usage so far. Each of its records counts all of it anew.
    reply: (String, Usage),
    /// The user has given the title.
    is_named: bool,
}

impl Reader {
    pub fn read(&mut self, record: &Value, meta: &mut Meta) -> Reading {
        self.is_named |= record["customTitle"].is_string();
        let title = if self.is_named { "customTitle" } else { "aiTitle" };
        set_if_given(&mut meta.title, &record[title]);
        if record["type"] == "user" || record["type"] == "assistant" {
            if meta.dir.is_empty() {
                set_if_given(&mut meta.dir, &record["cwd"]);
            }
            set_if_given(&mut meta.branch, &record["gitBranch"]);
        }

        let request = request_in(record);
        let quota = &record["quotaLimits"];
        if quota["status"] == "rejected" {
            meta.limits = Vec::from_iter(Limit::read(0, &100.into(), &quota["resetsAt"]));
        } else if request.is_some() {
            meta.limits.clear();
        }
        let is_reply = record["type"] == "assistant";
        let growth = request.as_ref().filter(|_| is_reply).and_then(|reply| self.growth(reply));
        let own = messages_with(record, growth);
        let may_undo = self.turn.is_left_by(record, &own);
        let mut messages = self.queue.due_before(record, &own);
        messages.extend(own);
        Reading { messages, request, may_undo }
    }

    fn growth(&mut self, reply: &Request) -> Option<Usage> {
        let (id, counted) = std::mem::replace(&mut self.reply, (reply.id.clone(), reply.usage));
        let is_same = id == reply.id && !id.is_empty();
        reply.usage.since(if is_same { counted } else { Usage::default() })
    }
}

/// Those of one record, without their usage.
pub fn messages(record: &Value) -> Vec<Message> {
    messages_with(record, None)
}

fn messages_with(record: &Value, usage: Option<Usage>) -> Vec<Message> {
    let message = &record["message"];
    let time = &record["timestamp"];
    let mut messages = match record["type"].as_str().unwrap_or_default() {
        "user" if record["isCompactSummary"] == true => {
            let summary = Block::Summary { text: text(&message["content"]) };
            to_messages(Role::User, time, vec![summary], None, &Null)
        }
        "user" => prompts::read(&message["content"], record),
        "attachment" if queue::is_delivery(record) => {
            prompts::read(&record["attachment"]["prompt"], record)
        }
        "assistant" => {
            let model = if message["model"] == NO_MODEL { &Null } else { &message["model"] };
            to_messages(role(&record["type"]), time, blocks(&message["content"]), usage, model)
        }
        _ => Vec::new(),
    };
    for message in &mut messages {
        message.is_meta |= record["isMeta"] == true || record["attachment"]["isMeta"] == true;
        message.is_sidechain = record["isSidechain"] == true;
    }
    messages
}

/// Some versions repeat a subagent's replies in the main file, as its progress.
fn request_in(record: &Value) -> Option<Request> {
    let is_progress = record["type"] == "progress";
    let reply = if is_progress { &record["data"]["message"] } else { record };
    if reply["type"] != "assistant" {
        return None;
    }
    let counts = &reply["message"]["usage"];
    let id = text(first(reply, &["/message/id", "/uuid"]));
    let model = &reply["message"]["model"];
    let tier = tier(&counts["speed"]).or(tier(&counts["service_tier"])).unwrap_or_default();
    let counted = |id: String, model: &Value, counts: &Value| {
        let hour = &counts["cache_creation"]["ephemeral_1h_input_tokens"];
        let request = request(id, &reply["timestamp"], model, usage(counts)?);
        Some(Request { cache_write_1h_tokens: hour.as_u64().unwrap_or(0), ..request })
    };
    let side_request = |(index, step): (usize, &Value)| {
        let is_apart = STEPS_COUNTED_APART.contains(&step["type"].as_str()?);
        let model = if step["model"].is_string() { &step["model"] } else { model };
        counted(index.to_string(), model, step).filter(|_| is_apart)
    };
    Some(Request {
        tier,
        is_subagent: is_progress || record["isSidechain"] == true,
        side_requests: items(&counts["iterations"]).enumerate().filter_map(side_request).collect(),
        ..counted(id, model, counts)?
    })
}

pub(super) fn subagent_files(file: &TranscriptFile) -> Vec<TranscriptFile> {
    let folder = file.path().with_file_name(stem(file.path())).join("subagents");
    file.related_below(&folder, SUBAGENT_DEPTH, ".jsonl")
}
