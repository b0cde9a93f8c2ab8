//! The tags that tools put around what the user typed. The same tags within it are only text.

use serde_json::{Value, json};

use super::{tool_call, tool_result};
use crate::conversation::{Block, SHELL_ESCAPE};

/// A text, cut at the first opening and the last closing of one tag.
pub(super) struct Element<'a> {
    pub before: &'a str,
    pub inside: &'a str,
    pub after: &'a str,
}

/// The opening tag may have attributes.
pub(super) fn element<'a>(text: &'a str, tag: &str) -> Option<Element<'a>> {
    let opening = format!("<{tag}");
    let is_whole_name = |start: &usize| text[start + opening.len()..].starts_with(['>', ' ']);
    let start = text.match_indices(&opening).map(|(start, _)| start).find(is_whole_name)?;
    let (_, rest) = text[start..].split_once('>')?;
    let (inside, after) = rest.rsplit_once(&format!("</{tag}>"))?;
    Some(Element { before: &text[..start], inside, after })
}

/// What is in a tag, wherever that is. Only for a text that a tool has written.
pub(super) fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(element(text, tag)?.inside.trim())
}

/// Whether a text is empty, or begins and ends with a tag.
pub(super) fn is_only_markup(text: &str) -> bool {
    let text = text.trim();
    text.is_empty() || (text.starts_with('<') && text.ends_with('>'))
}

/// Takes off a tag that has nothing around it but the tool's own markup.
pub(super) fn unwrap_prompts(blocks: &mut [Block], tags: &[&str]) {
    for block in blocks {
        let Block::Text { text } = block else { continue };
        let wrappers = tags.iter().filter_map(|tag| element(text, tag));
        let outermost = wrappers.min_by_key(|wrapper| wrapper.before.len());
        if let Some(Element { before, inside, after }) = outermost
            && is_only_markup(before)
            && is_only_markup(after)
        {
            *text = inside.trim().into();
        }
    }
}

/// A command that the user ran from the agent's prompt: as it was typed, and as a call.
pub(super) fn shell_escape(id: &Value, command: &str) -> Vec<Block> {
    vec![
        Block::Text { text: format!("{SHELL_ESCAPE}{command}") },
        tool_call(id, &"shell".into(), &json!({ "command": command })),
    ]
}

pub(super) fn shell_output(id: &Value, output: &str, failed: bool) -> Block {
    tool_result(id, &output.trim().into(), failed)
}
