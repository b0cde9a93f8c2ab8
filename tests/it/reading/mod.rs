//! Reading what agents have said: the last answer, the list's second line, search results and the
//! conversation pane.

mod answers;
mod pane;
mod search;

use serde_json::{Value, json};

use crate::harness::*;

/// A full-screen agent that keeps its conversation as Claude Code does. It answers `re: PROMPT`. For
/// `late…` it writes the turn down only once the file `go` is there, and for `silent` never.
const SCRIBE: &str = r#"
    file=~/.scribe/p/$1.jsonl; mkdir -p ~/.scribe/p; cat $TEST_ROOT/transcript >$file
    record() {
        printf '{"type":"%s","timestamp":"%s","message":{"content":"%s"}}\n' \
            $1 $(date -u +%FT%T.%3NZ) "$2"
    }
    stty -echo; printf '\033[?1049h'
    while printf '\033[H\033[2JREADY> '; read -r prompt; do
        asked=$(record user "$prompt"); printf '\033[H\033[2JBUSY'; sleep 0.4
        turn=$(printf '%s\n' "$asked"; record assistant "re: $prompt")
        case $prompt in
            silent) ;;
            late*) (until [ -e go ]; do sleep 0.02; done; printf '%s\n' "$turn" >>$file) & ;;
            slow) printf '%s\n' "$asked" >>$file; sleep 1000 ;;
            *) printf '%s\n' "$turn" >>$file ;;
        esac
    done"#;

const SCRIBE_FILE: &str = r#"
    command = ["scribe"]
    reader = "claude"
    transcripts = [{ folder = ".", files = "*/*.jsonl" }]
    conversation = { new = ["{id}"], resume = ["{id}"], home = "~/.scribe" }
    rules = [{ state = "working", screen = "BUSY" }, { state = "idle", screen = "READY>" }]
"#;

/// A home with the session `it`, whose conversation begins with `transcript`.
pub fn with_scribe(transcript: &str) -> Home {
    let home = Home::new();
    start_scribe(&home, transcript);
    home
}

pub fn start_scribe(home: &Home, transcript: &str) {
    home.install("scribe", SCRIBE);
    home.write("state/agents/scribe.toml", SCRIBE_FILE);
    home.write("transcript", transcript);
    home.ok(&["new", "-n", "it", "-a", "scribe"]);
    home.wait_until("it", "idle");
}

/// A line of the transcript.
pub fn record(role: &str, content: impl Into<Value>) -> String {
    let message = json!({ "content": content.into() });
    format!(
        "{}\n",
        json!({ "type": role, "timestamp": "2020-01-01T00:00:00Z", "message": message })
    )
}

/// A call of `Bash`, and its result.
pub fn call(command: &str, output: &str) -> String {
    let input = json!({ "command": command });
    record("assistant", json!([{ "type": "tool_use", "id": "t", "name": "Bash", "input": input }]))
        + &record("user", json!([{ "type": "tool_result", "tool_use_id": "t", "content": output }]))
}
