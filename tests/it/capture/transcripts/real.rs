//! The real CLIs make the rewinds, forks, subagents and prompts during a turn.

use super::*;
use crate::real_agents::{Lab, with_agents};

/// What the mock model counts for each request.
const TOKENS: u64 = 110;

fn begin(lab: &Lab, words: &[&str]) {
    lab.start("it", &["--size", "100x40"]);
    for word in words {
        lab.send("it", &format!("say {word}"), 0);
    }
}

/// Presses keys until the screen shows a text, since some dialogs ignore keys at first.
#[track_caller]
fn press(lab: &Lab, keys: &[&str], until: &str) {
    eventually(|| {
        for key in keys {
            lab.home.ok(&["keys", "it", key]);
        }
        let waited = lab.home.run(&["wait", "it", "--text", until, "--timeout", "10"]);
        if waited.status.success() { Ok(()) } else { Err(lab.home.ok(&["read", "it"])) }
    });
}

/// Undoes the third of three turns, which leaves its prompt in the input box.
fn undo_third_turn(lab: &Lab, agent: &str) {
    let gone = |text: &str| until_equal(|| lab.home.ok(&["read", "it"]).contains(text), false);
    match agent {
        "claude" => {
            lab.home.ok(&["send", "it", "/rewind"]);
            lab.home.wait_for("it", r"❯ \(current\)");
            press(lab, &["up"], r"\n  ❯ say zebrafig");
            press(lab, &["enter"], "Restore conversation");
            lab.home.ok(&["keys", "it", "enter"]);
            gone("Restore conversation");
        }
        "codex" => {
            press(lab, &["esc"], "(?i)esc again|rewind");
            press(lab, &["esc"], "rewind");
            press(lab, &["enter"], "Conversation reverted");
        }
        "gemini" => {
            lab.home.ok(&["send", "it", "/rewind"]);
            lab.home.wait_for("it", "● Stay at current position");
            press(lab, &["up"], "● say zebrafig");
            press(lab, &["enter"], "Rewind conversation");
            lab.home.ok(&["keys", "it", "enter"]);
            gone("Rewind conversation");
        }
        "copilot" => {
            lab.home.ok(&["send", "it", "/rewind"]);
            lab.home.wait_for("it", "Rewind to a previous point");
            press(lab, &["enter"], "Conversation only");
            press(lab, &["enter"], "Rewound the conversation");
        }
        _ => {
            lab.home.ok(&["keys", "it", "ctrl-x", "u"]);
            lab.home.wait_for("it", "message reverted");
            until_equal(|| prompts(&lab.home, "it"), ["say one", "say two"]);
        }
    }
    lab.home.ok(&["keys", "it", "ctrl-e", "ctrl-u"]);
    gone("say zebrafig");
    lab.home.wait_until("it", "idle");
}

fn a_rewind_is_left_out(lab: &Lab) {
    begin(lab, &["one", "two", "zebrafig"]);
    let home = &lab.home;
    until_equal(|| home.session("it")["tokens"].clone(), 3 * TOKENS);
    undo_third_turn(lab, lab.agent);
    lab.send("it", "say four", 0);
    until_equal(|| prompts(home, "it"), ["say one", "say two", "say four"]);

    // The agent's own resume is the measure.
    home.ok(&["restart", "it"]);
    lab.send("it", "recall zebrafig", 0);
    let expected = "User: say one, Agent: one, User: say two, Agent: two, User: say four, \
                    Agent: four, User: recall zebrafig, Agent: missing";
    until_equal(|| turns(home, "it").join(", "), expected);
    until_equal(|| home.session("it")["tokens"].clone(), 4 * TOKENS);
}

fn a_fork_is_whole_and_shares_its_requests(lab: &Lab) {
    begin(lab, &["one", "two"]);
    let home = &lab.home;
    until_equal(|| home.session("it")["tokens"].clone(), 2 * TOKENS);
    home.ok(&["resume", "it", "-n", "fork"]);
    lab.send("fork", "say quollnut", 0);
    until_equal(|| home.session("fork")["tokens"].clone(), 3 * TOKENS);
    assert_eq!(prompts(home, "fork"), ["say one", "say two", "say quollnut"]);
    assert_eq!(prompts(home, "it"), ["say one", "say two"]);

    let found = search(home, "");
    let all: serde_json::Map<_, _> = found.iter().flat_map(|one| requests(home, one)).collect();
    assert_eq!((found.len(), all.len()), (2, 3));
}

fn a_prompt_typed_during_a_turn_is_there_once(lab: &Lab) {
    begin(lab, &[]);
    let home = &lab.home;
    let first = "run touch begun; until [ -e go ]; do sleep 0.1; done";
    lab.send("it", first, 3);
    eventually(|| {
        home.ok(&["keys", "it", "enter"]);
        let waited = home.run(&["wait", "it", "--state", "working", "--timeout", "5"]);
        if waited.status.success() { Ok(()) } else { Err(home.ok(&["read", "it"])) }
    });
    until_equal(|| home.path("project/begun").exists(), true);
    let window = home.attach("it");
    window.send("\x1b[200~say meanwhile\x1b[201~").wait_for("say meanwhile");
    let is_queued = "(?i)queued|submitted after|pending|steer";
    press(lab, &["enter"], is_queued);
    home.write("project/go", "");
    until_equal(|| turns(home, "it").contains(&"Agent: meanwhile".into()), true);
    assert_eq!(prompts(home, "it"), [first, "say meanwhile"]);
}

fn a_subagent_counts_and_says_nothing(lab: &Lab) {
    let call = match lab.agent {
        "claude" => r#"Agent {"description":"d","prompt":"say aside"}"#,
        "codex" => r#"multi_agent_v1.spawn_agent {"message":"say aside"}"#,
        "gemini" => r#"invoke_agent {"agent_name":"generalist","prompt":"say aside"}"#,
        "copilot" => {
            r#"task {"description":"d","name":"n","prompt":"say aside","agent_type":"task"}"#
        }
        _ => r#"task {"description":"d","prompt":"say aside","subagent_type":"general"}"#,
    };
    begin(lab, &[]);
    let home = &lab.home;
    let prompt = format!("tool {call}");
    lab.send("it", &prompt, 0);
    lab.send("it", "say done", 0);
    eventually(|| {
        assert_eq!(prompts(home, "it"), [&prompt, "say done"]);
        let conversation = only(home, "");
        let requests = requests(home, &conversation);
        let has_subagent = requests.values().any(|request| request["is_subagent"] == true);
        // Those without tools, or for a title, are in no transcript.
        let is_turn = |line: &&str| line.contains("say aside") && !line.contains("json_schema");
        let has_tools = |line: &&str| line.contains("\"tools\": [{");
        let made = home.file("requests").lines().filter(is_turn).filter(has_tools).count() as u64;
        let is_right = has_subagent && conversation["tokens"] == made * TOKENS;
        if is_right { Ok(()) } else { Err(format!("{made} were made: {requests:#?}")) }
    });
}

fn a_shell_escape_shows_as_a_command(lab: &Lab) {
    begin(lab, &["one"]);
    lab.home.ok(&["send", "it", "--raw", "!echo $((6 * 7))"]);
    until_equal(|| prompts(&lab.home, "it"), ["say one", "!echo $((6 * 7))"]);
    let is_output = |turn: &String| turn.starts_with("Result: ") && turn.ends_with("42");
    until_equal(|| turns(&lab.home, "it").iter().any(is_output), true);
}

with_agents! {
    a_rewind_is_left_out: claude, codex, gemini, copilot, opencode;
    a_fork_is_whole_and_shares_its_requests: claude, codex, opencode;
    a_prompt_typed_during_a_turn_is_there_once: claude, codex, gemini, copilot, opencode;
    a_subagent_counts_and_says_nothing: claude, codex, gemini, copilot, opencode;
    a_shell_escape_shows_as_a_command: claude, codex;
}
