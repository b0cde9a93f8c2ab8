//! Gives back what the user typed, where Claude Code has stored it as tags.

use serde_json::Value::{self, Null};

use crate::conversation::readers::tags::{inside, shell_escape, shell_output};
use crate::conversation::readers::{blocks, to_messages};
use crate::conversation::{Block, Message, Role};

const PASTE_OPENING: &str = "<pasted_content id=\"";

/// The messages for the content of a user's record.
pub(super) fn read(content: &Value, record: &Value) -> Vec<Message> {
    let blocks = blocks(content).into_iter().flat_map(|block| match block {
        Block::Text { text } => as_typed(text, record),
        other => vec![other],
    });
    to_messages(Role::User, &record["timestamp"], blocks.collect(), None, &Null)
}

fn as_typed(text: String, record: &Value) -> Vec<Block> {
    let part = |tag| inside(&text, tag).unwrap_or_default();
    // One that begins with its name, such as `/model`, is for Claude Code and not for the model.
    if text.starts_with("<command-message>") && !part("command-name").is_empty() {
        let command = format!("{} {}", part("command-name"), part("command-args"));
        vec![Block::Text { text: command.trim().into() }]
    } else if text.starts_with("<bash-input>") && text.ends_with("</bash-input>") {
        shell_escape(&record["uuid"], part("bash-input"))
    } else if text.starts_with("<bash-stdout>") {
        let output = format!("{}\n{}", part("bash-stdout"), part("bash-stderr"));
        vec![shell_output(&record["parentUuid"], &output, false)]
    } else {
        vec![Block::Text { text: without_paste_tags(text) }]
    }
}

/// Both tags of a paste have the same made-up id, which sets them apart from any that were typed.
fn without_paste_tags(text: String) -> String {
    if !text.contains(PASTE_OPENING) {
        return text;
    }
    let mut typed = String::new();
    let mut rest = text.as_str();
    while let Some((before, pasted, after)) = next_paste(rest) {
        typed.extend([before, pasted]);
        rest = after;
    }
    if typed.is_empty() { text } else { (typed + rest).trim_matches('\n').into() }
}

fn next_paste(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(PASTE_OPENING)?;
    let (id, rest) = rest.split_once("\">\n")?;
    let (pasted, after) = rest.split_once(&format!("\n</pasted_content id=\"{id}\">"))?;
    Some((before, pasted, after))
}
