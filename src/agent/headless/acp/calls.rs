//! A tool call, as the agent's updates have described it so far.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::conversation::Block;
use crate::conversation::readers::text;

/// What agents put before the name of one of the team's tools.
static TEAM_PREFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A(mcp_+)?agents[-_]team_+").expect("a valid pattern"));

#[derive(Clone, Default)]
pub struct Call {
    pub id: String,
    name: String,
    pub title: String,
    kind: String,
    pub input: Map<String, Value>,
    has_raw_input: bool,
    pub content: Vec<Value>,
    /// It has been told of in an event.
    pub is_announced: bool,
}

impl Call {
    /// An update has only the fields that have changed.
    pub fn update(&mut self, update: &Value) {
        let fields = [
            (&mut self.id, "toolCallId"),
            (&mut self.name, "name"),
            (&mut self.title, "title"),
            (&mut self.kind, "kind"),
        ];
        for (field, key) in fields {
            if let Some(value) = update[key].as_str() {
                *field = value.into();
            }
        }
        if let Some(content) = update["content"].as_array() {
            self.content.clone_from(content);
        }
        match &update["rawInput"] {
            Value::Null => {}
            Value::Object(input) => self.set_raw_input(input.clone()),
            other => self.set_raw_input(Map::from_iter([("input".into(), other.clone())])),
        }
        // Until it has leave, Kimi gives the input only as text, and a command's title cut short.
        if !self.has_raw_input
            && let Some([only]) = update["content"].as_array().map(Vec::as_slice)
            && let Ok(input) = serde_json::from_str(&text(only))
        {
            self.input = input;
        }
    }

    fn set_raw_input(&mut self, input: Map<String, Value>) {
        self.input = input;
        self.has_raw_input = true;
    }

    pub fn command(&self) -> Option<String> {
        match self.input.get("command")? {
            Value::String(command) => Some(command.clone()),
            Value::Array(words) => {
                let words: Option<Vec<&str>> = words.iter().map(Value::as_str).collect();
                shlex::try_join(words?).ok()
            }
            _ => None,
        }
    }

    /// Its content that is text.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.content.iter().filter(|part| part["type"] == "content").map(text)
    }

    fn changed_file(&self) -> Option<String> {
        self.content.iter().find_map(|part| part["path"].as_str()).map(String::from)
    }

    /// Whether its words end in the other's command, or in the file that the other changes.
    pub fn is_about(&self, other: &Call) -> bool {
        let Some(subject) = other.command().or_else(|| other.changed_file()) else { return false };
        let ending = format!(" {subject}");
        self.title.ends_with(&ending) || self.texts().any(|text| text.ends_with(&ending))
    }

    /// The model chooses the title of a command or a file, so those never count.
    pub fn is_team_tool(&self, tools: &[&str]) -> bool {
        let name = if self.name.is_empty() { &self.title } else { &self.name };
        let tool = TEAM_PREFIX.find(name).map(|prefix| &name[prefix.end()..]);
        matches!(&*self.kind, "" | "other")
            && self.command().is_none()
            && tool.is_some_and(|tool| tools.contains(&tool))
    }

    pub fn as_block(&self) -> Block {
        let has_telling_kind = !matches!(&*self.kind, "" | "other");
        let name = match &self.name {
            name if !name.is_empty() => name,
            _ if has_telling_kind => &self.kind,
            _ => &self.title,
        };
        let mut input = self.input.clone();
        if let Some(path) = self.changed_file() {
            input.entry("path").or_insert(path.into());
        }
        if input.is_empty() && *name != self.title {
            input.insert("input".into(), self.title.as_str().into());
        }
        Block::ToolUse { tool_use_id: self.id.clone(), name: name.clone(), input }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_whole_name_of_a_team_tool_is_taken_for_one() {
        let is_team_tool = |update: Value| {
            let mut call = Call::default();
            call.update(&update);
            call.is_team_tool(&["report_findings"])
        };
        let name = "mcp__agents-team__report_findings";
        assert!(is_team_tool(json!({ "title": name })));
        assert!(is_team_tool(json!({ "title": "agents-team_report_findings", "kind": "other" })));
        assert!(!is_team_tool(json!({ "title": format!("{name}; rm x") })));
        assert!(!is_team_tool(json!({ "title": "mcp__agents_team_extra__report_findings" })));
        assert!(!is_team_tool(json!({ "title": name, "kind": "execute" })));
        assert!(!is_team_tool(json!({ "title": name, "kind": "edit" })));
        assert!(!is_team_tool(json!({ "title": name, "name": "Write" })));
        assert!(!is_team_tool(json!({ "title": name, "rawInput": { "command": name } })));
    }
}
