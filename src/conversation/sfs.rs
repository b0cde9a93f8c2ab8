//! SessionFS's `.sfs` folders: written strictly, read leniently.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::readers::{blocks, role, say, text, usage};
use super::{Conversation, Message, Meta, timestamp};
use crate::base::text::printable;

/// The content of a folder, by file name.
pub type Files = BTreeMap<String, Vec<u8>>;

pub const MESSAGES: &str = "messages.jsonl";

pub fn write_line(out: &mut Vec<u8>, message: &Message) {
    let line = serde_json::to_string(message).unwrap_or_default();
    // SessionFS splits lines at these too.
    let escape = |line: String, c: char| {
        if line.is_ascii() || !line.contains(c) {
            line
        } else {
            line.replace(c, &format!("\\u{:04x}", c as u32))
        }
    };
    out.extend_from_slice(
        ['\u{2028}', '\u{2029}', '\u{85}'].into_iter().fold(line, escape).as_bytes(),
    );
    out.push(b'\n');
}

/// Every file but the messages.
pub fn describe(meta: &Meta) -> Files {
    let mut manifest = json!({
        "sfs_version": "0.1.0", "session_id": meta.id, "created_at": timestamp(meta.created), "updated_at": timestamp(meta.updated),
        "title": printable(&meta.title, 200), "source": { "tool": meta.tool, "original_session_id": meta.native },
        "stats": { "message_count": meta.messages, "total_input_tokens": meta.input_tokens, "total_output_tokens": meta.output_tokens },
    });
    if !meta.model.is_empty() {
        manifest["model"] = json!({ "model_id": meta.model });
    }
    let git: BTreeMap<_, _> = [("branch", &meta.branch), ("commit_sha", &meta.commit)]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .collect();
    [("manifest.json", manifest), ("workspace.json", json!({ "root_path": meta.dir, "git": git }))]
        .map(|(name, json)| (name.into(), format!("{json:#}\n").into()))
        .into()
}

pub fn write(conversation: &Conversation) -> Files {
    let mut lines = Vec::new();
    conversation.messages.iter().for_each(|message| write_line(&mut lines, message));
    describe(&conversation.meta).into_iter().chain([(MESSAGES.into(), lines)]).collect()
}

/// Also returns how many lines could not be read.
pub fn read(files: &Files) -> Result<(Conversation, usize)> {
    let content = |name: &str| {
        files
            .get(name)
            .map(|bytes| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned())
            .with_context(|| format!("it has no {name}"))
    };
    let manifest: Value = serde_json::from_str(&content("manifest.json")?)
        .context("its manifest.json is not JSON")?;
    let workspace: Value = content("workspace.json")
        .ok()
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_default();
    let (tool, id) = (
        printable(manifest["source"]["tool"].as_str().unwrap_or("unknown"), 40)
            .replace("claude-code", "claude")
            .replace("-cli", ""),
        text(&manifest["session_id"]),
    );
    let is_id = id.strip_prefix("ses_").is_some_and(|rest| {
        (8..=40).contains(&rest.len())
            && rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    });
    let mut meta = Meta {
        id: if is_id { id } else { Meta::id_of(&tool, &manifest.to_string()) },
        tool,
        native: text(&manifest["source"]["original_session_id"]),
        title: text(&manifest["title"]),
        dir: text(&workspace["root_path"]),
        branch: text(&workspace["git"]["branch"]),
        commit: text(&workspace["git"]["commit_sha"]),
        model: text(&manifest["model"]["model_id"]),
        created: text(&manifest["created_at"])
            .parse::<jiff::Timestamp>()
            .map_or(0, |time| time.as_millisecond()),
        ..Meta::default()
    };
    let (mut messages, mut damaged) = (Vec::new(), 0);
    for line in content(MESSAGES)?.lines().filter(|line| !line.trim().is_empty()) {
        let Ok(record) = serde_json::from_str::<Value>(line).inspect_err(|_| damaged += 1) else {
            continue;
        };
        for message in say(
            role(&record["role"]),
            &record["timestamp"],
            blocks(&record["content"]),
            usage(&record["usage"]),
            &record["model"],
        ) {
            messages.push(Message {
                is_meta: message.is_meta || record["is_meta"] == true,
                is_sidechain: record["is_sidechain"] == true,
                ..message
            });
        }
    }
    messages.iter_mut().for_each(|message| meta.admit(message));
    Ok((Conversation { meta, messages }, damaged))
}
