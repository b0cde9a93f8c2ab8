//! SessionFS's `.sfs` folders: written strictly, read leniently.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::brief::{MAX_TITLE_CHARS, MAX_TOOL_CHARS};
use super::model::parse_timestamp;
use super::readers::{blocks, role, text, to_messages, usage};
use super::{Conversation, Message, Meta, UsageByModel, timestamp};
use crate::base::text::printable;
use crate::base::text::without_bom;

/// The content of a folder, by file name.
pub type Files = BTreeMap<String, Vec<u8>>;

pub const MANIFEST: &str = "manifest.json";
pub const MESSAGES: &str = "messages.jsonl";
pub const WORKSPACE: &str = "workspace.json";
/// The files that we read and write. SessionFS's own folders have more.
pub const FILE_NAMES: [&str; 3] = [MANIFEST, MESSAGES, WORKSPACE];

const SFS_VERSION: &str = "0.1.0";
/// Our name and SessionFS's, where they differ.
const TOOL_NAMES: [(&str, &str); 5] = [
    ("claude", "claude-code"),
    ("copilot", "copilot-cli"),
    ("gemini", "gemini-cli"),
    ("kilo", "kilo-code"),
    ("roo", "roo-code"),
];
/// In the manifest's `metadata`, which is where SessionFS allows additions.
const USAGE_KEY: &str = "usage_by_model";
const PERSONA_KEY: &str = "persona";
const RULES_KEY: &str = "rules_version";
const TICKET_KEY: &str = "ticket";
const RUN_KEY: &str = "run";
/// JSON allows these in a string, but SessionFS splits lines at them.
const UNICODE_LINE_ENDS: [char; 3] = ['\u{2028}', '\u{2029}', '\u{85}'];
/// Of an id, after its `ses_`.
const ID_LENGTHS: RangeInclusive<usize> = 8..=40;

pub fn write_line(out: &mut Vec<u8>, message: &Message) {
    let mut line = serde_json::to_string(message).unwrap_or_default();
    if !line.is_ascii() {
        for end in UNICODE_LINE_ENDS {
            if line.contains(end) {
                line = line.replace(end, &format!("\\u{:04x}", u32::from(end)));
            }
        }
    }
    out.extend_from_slice(line.as_bytes());
    out.push(b'\n');
}

/// Every file but the messages. They say nothing of the session or the sandbox.
pub fn describe(meta: &Meta) -> Files {
    let renamed = TOOL_NAMES.into_iter().find(|(ours, _)| *ours == meta.tool);
    let tool = renamed.map_or(meta.tool.as_str(), |(_, theirs)| theirs);
    let mut manifest = json!({
        "sfs_version": SFS_VERSION,
        "session_id": meta.id,
        "created_at": timestamp(meta.created),
        "updated_at": timestamp(meta.updated),
        "title": printable(&meta.title, MAX_TITLE_CHARS),
        "source": { "tool": tool, "original_session_id": meta.native },
        "stats": {
            "message_count": meta.messages,
            "total_input_tokens": meta.input_tokens,
            "total_output_tokens": meta.output_tokens,
        },
    });
    if !meta.model.is_empty() {
        manifest["model"] = json!({ "model_id": meta.model });
    }
    if !meta.usage.is_empty() {
        manifest["metadata"] = json!({ USAGE_KEY: meta.usage });
    }
    let of_team = [
        (PERSONA_KEY, &meta.persona),
        (RULES_KEY, &meta.rules),
        (TICKET_KEY, &meta.ticket),
        (RUN_KEY, &meta.run),
    ];
    for (key, value) in of_team {
        if !value.is_empty() {
            manifest["metadata"][key] = json!(value);
        }
    }
    let mut git = BTreeMap::from([("branch", &meta.branch), ("commit_sha", &meta.commit)]);
    git.retain(|_, value| !value.is_empty());
    let workspace = json!({ "root_path": meta.dir, "git": git });
    Files::from([
        (MANIFEST.into(), format!("{manifest:#}\n").into()),
        (WORKSPACE.into(), format!("{workspace:#}\n").into()),
    ])
}

pub fn write(conversation: &Conversation) -> Files {
    let mut lines = Vec::new();
    for message in &conversation.messages {
        write_line(&mut lines, message);
    }
    let mut files = describe(&conversation.meta);
    files.insert(MESSAGES.into(), lines);
    files
}

/// Also returns how many lines could not be read.
pub fn read(files: &Files) -> Result<(Conversation, usize)> {
    let content = |name: &str| {
        let bytes = files.get(name).with_context(|| format!("it has no {name}"))?;
        anyhow::Ok(String::from_utf8_lossy(without_bom(bytes)))
    };
    let manifest: Value =
        serde_json::from_str(&content(MANIFEST)?).context("its manifest.json is not JSON")?;
    let workspace = content(WORKSPACE).ok().and_then(|json| serde_json::from_str(&json).ok());
    let mut meta = read_meta(&manifest, &workspace.unwrap_or_default());

    let mut messages = Vec::new();
    let mut damaged_lines = 0;
    for line in content(MESSAGES)?.lines().filter(|line| !line.trim().is_empty()) {
        match read_line(line) {
            Some(read) => messages.extend(read),
            None => damaged_lines += 1,
        }
    }
    for message in &mut messages {
        meta.add_message(message);
    }
    if let Ok(usage) = UsageByModel::deserialize(&manifest["metadata"][USAGE_KEY]) {
        meta.set_usage(usage);
    }
    Ok((Conversation { meta, messages }, damaged_lines))
}

fn read_meta(manifest: &Value, workspace: &Value) -> Meta {
    let their_tool = manifest["source"]["tool"].as_str().unwrap_or("unknown");
    let renamed = TOOL_NAMES.into_iter().find(|(_, theirs)| *theirs == their_tool);
    let tool = printable(renamed.map_or(their_tool, |(ours, _)| ours), MAX_TOOL_CHARS);
    let id = text(&manifest["session_id"]);
    Meta {
        id: if is_id(&id) { id } else { Meta::id_of(&tool, &manifest.to_string()) },
        tool,
        native: text(&manifest["source"]["original_session_id"]),
        title: text(&manifest["title"]),
        dir: text(&workspace["root_path"]),
        branch: text(&workspace["git"]["branch"]),
        commit: text(&workspace["git"]["commit_sha"]),
        model: text(&manifest["model"]["model_id"]),
        persona: printable(&text(&manifest["metadata"][PERSONA_KEY]), MAX_TITLE_CHARS),
        rules: printable(&text(&manifest["metadata"][RULES_KEY]), MAX_TITLE_CHARS),
        ticket: printable(&text(&manifest["metadata"][TICKET_KEY]), MAX_TITLE_CHARS),
        run: printable(&text(&manifest["metadata"][RUN_KEY]), MAX_TITLE_CHARS),
        created: parse_timestamp(&text(&manifest["created_at"])).unwrap_or(0),
        ..Meta::default()
    }
}

/// An id becomes the name of a folder, so no other text may pass for one.
pub(super) fn is_id(id: &str) -> bool {
    let Some(rest) = id.strip_prefix("ses_") else { return false };
    ID_LENGTHS.contains(&rest.len())
        && rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

/// The messages in a line of `messages.jsonl`; `None` if it is damaged.
pub(super) fn read_line(line: &str) -> Option<Vec<Message>> {
    let record: Value = serde_json::from_str(line).ok()?;
    let mut messages = to_messages(
        role(&record["role"]),
        &record["timestamp"],
        blocks(&record["content"]),
        usage(&record["usage"]),
        &record["model"],
    );
    for message in &mut messages {
        message.is_meta |= record["is_meta"] == true;
        message.is_sidechain = record["is_sidechain"] == true;
    }
    Some(messages)
}
