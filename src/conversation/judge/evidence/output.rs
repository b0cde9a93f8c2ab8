//! Takes a command's output and exit code out of the wrapping that each agent's tools give them.

use std::borrow::Cow;

use serde_json::Value;

use crate::conversation::judge::patterns::lazy_pattern;

/// An agent's remarks on a command are within this much of the start or the end.
const FRAME_BYTES: usize = 400;
/// Codex may repeat the command in its header.
const MAX_HEADER_BYTES: usize = 2000;
/// Those of `timeout`, and of the signals that end a process from outside.
const INTERRUPTED_CODES: [i64; 6] = [-1, 124, 130, 137, 141, 143];
const NOT_FOUND_CODES: [i64; 2] = [126, 127];

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Success,
    /// With its code, if that is known.
    Failure(Option<i64>),
    /// It goes on under this handle, by which a later call can ask for its output.
    Running(String),
    Interrupted,
    /// The user or a sandbox refused it, or there is no such program.
    NeverRan,
    Unknown,
}

pub struct Output<'a> {
    pub text: Cow<'a, str>,
    pub exit: Exit,
}

impl Output<'_> {
    pub fn of(content: &str, is_error: bool) -> Output<'_> {
        let framed = exit_in(&frame(content), is_error);
        let (text, inner) = unwrapped(content);
        // Codex says only that its script completed, whatever became of the commands in it.
        let is_script = content.starts_with("Script ");
        let marked = match is_error {
            true => Exit::Failure(None),
            false if is_script => Exit::Unknown,
            false => Exit::Success,
        };
        Output { text, exit: inner.or(framed).unwrap_or(marked) }
    }
}

fn frame(content: &str) -> String {
    // What follows Codex's header is the command's own.
    let header = content[..content.floor_char_boundary(MAX_HEADER_BYTES)].split_once("\nOutput:\n");
    if let Some((header, _)) = header.filter(|(header, _)| header.contains("Wall time")) {
        return header.into();
    }
    let start = &content[..content.floor_char_boundary(FRAME_BYTES)];
    let rest = content.ceil_char_boundary(content.len().saturating_sub(FRAME_BYTES));
    if rest <= start.len() { content.into() } else { [start, &content[rest..]].join("\n") }
}

fn exit_in(frame: &str, is_error: bool) -> Option<Exit> {
    lazy_pattern!(
        REFUSED = r"doesn't want to proceed|[Pp]ermission (to use|for this).* denied|",
        r"(?i:user (rejected|denied|cancell?ed)|rejected by (the )?user)|requires approval|",
        r"^<tool_use_error>|^Permission denied and could not|denied by policy|^PreToolUse:",
    );
    lazy_pattern!(
        INTERRUPTED = r"(?m)^\[Request interrupted|[Cc]ommand timed out|^aborted by user|",
        r"terminated command after exceeding timeout|User aborted the command|",
        r"Command was (automatically )?(cancelled|aborted)|<status>(killed|stopped)|",
        r"^<command with id: \S+ stopped>|\[Operation Cancelled\]|Sibling tool call errored",
    );
    lazy_pattern!(
        RUNNING = r"(?m)(?:background(?:ed by user)? (?:with |\()(?:ID|PID)|",
        r"^(?:Process|Script) running with (?:session|cell) ID|",
        r"^<command (?:with|started in [a-z ]+ with) (?:shellId|sessionId|id)):? ([\w-]+)",
    );
    lazy_pattern!(
        CODE = r"(?m)(?:\AExit code:? |^Exit Code: |^Process exited with code |<exit_code>|",
        r"^<(?:shellId: \S+ completed|exited) with exit code |",
        r"^<summary>.*(?:\(|with )exit code )(-?\d+)",
    );
    if INTERRUPTED.is_match(frame) && !RUNNING.is_match(frame) {
        Some(Exit::Interrupted)
    } else if let Some(code) = CODE.captures(frame) {
        code[1].parse().ok().map(from_code)
    } else if let Some(handle) = RUNNING.captures(frame) {
        Some(Exit::Running(handle[1].into()))
    } else if frame.contains("<status>running") {
        Some(Exit::Running(String::new()))
    } else {
        (is_error && REFUSED.is_match(frame)).then_some(Exit::NeverRan)
    }
}

fn from_code(code: i64) -> Exit {
    match code {
        0 => Exit::Success,
        _ if INTERRUPTED_CODES.contains(&code) => Exit::Interrupted,
        _ if NOT_FOUND_CODES.contains(&code) => Exit::NeverRan,
        _ => Exit::Failure(Some(code)),
    }
}

/// Gemini labels the first line. Codex may give a line of JSON, with the exit code in it.
fn unwrapped(content: &str) -> (Cow<'_, str>, Option<Exit>) {
    let is_json = |line: &str| line.starts_with("{\"") && line.contains("\"output\":");
    let is_codex = content.starts_with("Script ") || is_json(content);
    if !is_codex {
        let start = &content[..content.floor_char_boundary(FRAME_BYTES)];
        let mut labels = ["Output: ", "Stdout: "].into_iter().filter_map(|label| {
            let is_first = |at: &usize| *at == 0 || start[..*at].ends_with('\n');
            Some(start.find(label).filter(is_first)? + label.len())
        });
        let text = labels.next().map(|end| [&content[..end], &content[end..]].join("\n"));
        return (text.map_or(content.into(), Cow::Owned), None);
    }
    let mut text = String::new();
    let mut exits = Vec::new();
    for line in content.lines() {
        let parsed = is_json(line).then(|| serde_json::from_str::<Value>(line).ok()).flatten();
        let result = parsed.unwrap_or_default();
        text.extend([result["output"].as_str().unwrap_or(line), "\n"]);
        let code = result["exit_code"].as_i64().or(result["metadata"]["exit_code"].as_i64());
        let handle = result["session_id"].as_i64().map(|id| Exit::Running(id.to_string()));
        exits.extend(code.map(from_code).or(handle));
    }
    exits.dedup();
    (text.into(), if exits.len() == 1 { exits.pop() } else { None })
}
