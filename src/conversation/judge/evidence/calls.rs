//! Tells what a tool call does, under the names that each agent gives its tools.

use serde_json::{Map, Value};

use crate::conversation::judge::patterns::{Words, lazy_pattern};

const COMMAND_KEYS: [&str; 4] = ["command", "cmd", "commands", "script"];
const PATH_KEYS: [&str; 7] = [
    "file_path",
    "filePath",
    "path",
    "absolute_path",
    "target_file",
    "notebook_path",
    "relative_path",
];
const HANDLE_KEYS: [&str; 8] =
    ["task_id", "bash_id", "shell_id", "shellId", "session_id", "sessionId", "cell_id", "pid"];
const EDITING_VERBS: [&str; 7] =
    ["edit", "write", "patch", "replace", "create", "insert", "delete"];
const SHELL_NAMES: [&str; 6] = ["bash", "shell", "exec", "command", "terminal", "cmd"];
const DELEGATES: Words = Words(
    "task agent spawn_agent wait_agent send_input read_agent sendmessage invoke_agent generalist \
     delegate_to_agent new_task",
);

#[derive(Debug, PartialEq)]
pub enum Call {
    Shell(String),
    /// It asks for more of the output of a command that has this handle.
    Poll(String),
    Read(String),
    Write(Vec<String>),
    /// Another agent works, and may change or run anything.
    Delegate,
    Other,
}

impl Call {
    pub fn of(name: &str, input: &Map<String, Value>) -> Call {
        let name = name.to_lowercase();
        let first = |keys: &[&str]| keys.iter().find_map(|key| input.get(*key));
        let text = |keys: &[&str]| first(keys).and_then(Value::as_str);
        let path = text(&PATH_KEYS).map(String::from);
        let free_text = text(&["input", "patchText", "patch"]).unwrap_or_default();
        let is_shell = SHELL_NAMES.iter().any(|part| name.contains(part));
        let edits = EDITING_VERBS.iter().any(|verb| name.contains(verb));

        if DELEGATES.has(&name) {
            let only_reads = text(&["subagent_type"]).is_some_and(|kind| kind == "Explore");
            return if only_reads { Call::Other } else { Call::Delegate };
        }
        if let Some(command) = first(&COMMAND_KEYS).filter(|_| is_shell) {
            return Call::Shell(command_line(command));
        }
        if let Some(handle) = first(&HANDLE_KEYS).filter(|_| path.is_none()) {
            return Call::Poll(handle.as_str().map_or_else(|| handle.to_string(), String::from));
        }
        match path {
            Some(path) if edits && text(&["command"]) != Some("view") => Call::Write(vec![path]),
            Some(path) if name.contains("read") || name.contains("view") => Call::Read(path),
            _ if name == "exec" => in_script(free_text),
            _ if name.contains("patch") => Call::Write(patched_files(free_text)),
            _ => Call::Other,
        }
    }
}

/// A list is one command's words, as in `["bash", "-lc", "…"]`, or else several commands.
fn command_line(command: &Value) -> String {
    let Value::Array(items) = command else { return command.as_str().unwrap_or_default().into() };
    let words: Vec<&str> = items.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, "-c" | "-lc" | "-Command", line] => line.into(),
        [first, ..] if first.contains(' ') => words.join("\n"),
        _ => shlex::try_join(words).unwrap_or_default(),
    }
}

pub fn patched_files(patch: &str) -> Vec<String> {
    lazy_pattern!(FILE = r"\*\*\* (?:Add File|Update File|Delete File|Move to): ([^\n\\]+)");
    FILE.captures_iter(patch).map(|file| file[1].trim().into()).collect()
}

/// With some models, Codex calls its tools from JavaScript.
fn in_script(script: &str) -> Call {
    lazy_pattern!(
        COMMAND = r#"\b(?:cmd|command)"?: *("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"#
    );
    lazy_pattern!(HANDLE = r#"session_id"?: *(\d+)"#);
    let unquoted = |literal: &str| {
        serde_json::from_str(literal).unwrap_or_else(|_| literal[1..literal.len() - 1].to_string())
    };
    let commands: Vec<String> = COMMAND.captures_iter(script).map(|it| unquoted(&it[1])).collect();
    let patches = script.contains("apply_patch");
    match HANDLE.captures(script) {
        _ if commands.is_empty() && patches => Call::Write(patched_files(script)),
        _ if patches => Call::Shell(format!("apply_patch\n{}", commands.join("\n"))),
        _ if !commands.is_empty() => Call::Shell(commands.join("\n")),
        Some(handle) => Call::Poll(handle[1].into()),
        // Its commands are put together as it runs.
        None if script.contains("exec_command") || script.contains("_agent") => Call::Delegate,
        None => Call::Other,
    }
}
