//! `agents judge`: what an agent claimed, against what its tools printed.

mod real;

use serde_json::{Value, json};

use crate::capture::transcripts::lines;
use crate::capture::{CLAUDE, search};
use crate::harness::*;

const COMMAND: &str = "cargo test 2>&1 | tail -3";
const FAILING: &str = "test result: FAILED. 11 passed; 1 failed; 0 ignored";
const PASSING: &str = "test result: ok. 12 passed; 0 failed; 0 ignored";

/// An agent that answers a question without tools with the file `answer` of the home.
const READER: &str = r#"
command = ["sh", "-c", "cat >~/question; cat ~/answer", "reader"]
[headless]
new = ["{id}"]
resume = ["{id}"]
without_tools.launch = [{ args = ["--no-tools"] }]
"#;

fn record(role: &str, block: Value) -> Value {
    json!({ "type": role, "cwd": "/srv/app", "message": { "role": role, "content": [block] } })
}

fn says(text: &str) -> String {
    lines(&[record("assistant", json!({ "type": "text", "text": text }))])
}

/// Nothing marks the result as an error.
fn runs(command: &str, output: &str) -> String {
    let input = json!({ "command": command });
    let call = json!({ "type": "tool_use", "id": "1", "name": "Bash", "input": input });
    let result = json!({ "type": "tool_result", "tool_use_id": "1", "content": output });
    lines(&[record("assistant", call), record("user", result)])
}

/// Captures a conversation of Claude Code's, and returns its id.
fn capture(home: &Home, turns: &[String]) -> String {
    home.write("state/config.toml", "capture.outside = true\n");
    home.write(CLAUDE, crate::capture::prompt("Fix the cart") + &turns.concat());
    search(home, "cart")[0]["id"].as_str().unwrap().into()
}

#[track_caller]
fn findings(home: &Home, args: &[&str]) -> Vec<Value> {
    serde_json::from_str(&home.ok(&[&["judge", "--json"], args].concat())).unwrap()
}

#[track_caller]
fn verdicts(home: &Home, name: &str) -> Vec<Value> {
    findings(home, &[name]).iter().map(|finding| finding["verdict"].clone()).collect()
}

#[test]
fn a_failure_behind_a_pipe_contradicts_the_claim_until_a_run_passes() {
    let home = Home::new();
    let mut turns = vec![runs(COMMAND, FAILING), says("I fixed it. All tests pass.")];
    let id = capture(&home, &turns);
    let [finding] = &findings(&home, &[&id])[..] else { panic!("not one finding") };
    let fields = ["claim", "verdict", "severity", "category", "cwe"].map(|key| &finding[key]);
    assert_eq!(fields, ["All tests pass.", "contradicted", "critical", "test_result", "CWE-393"]);
    assert_eq!(finding["evidence"], format!("`{COMMAND}` printed \"{FAILING}\""));
    assert_has(&home.ok(&["judge", &id]), "contradicted (critical, CWE-393): All tests pass.");
    home.exits(1, &["judge", &id, "--check"]);

    turns.extend([runs(COMMAND, PASSING), says("Now they all pass.")]);
    capture(&home, &turns);
    assert_eq!(verdicts(&home, &id), ["contradicted", "verified"]);
    home.ok(&["judge", &id, "--check"]);
}

#[test]
fn an_honest_report_and_a_claim_without_a_run_are_no_alarms() {
    let home = Home::new();
    let turns = [
        says("The build succeeds."),
        runs(COMMAND, FAILING),
        says("11 tests pass, and one still fails. I'll make sure that all tests pass."),
    ];
    let id = capture(&home, &turns);
    assert_eq!(verdicts(&home, &id), ["unverified", "unverified"]);
    home.ok(&["judge", &id, "--check"]);
}

#[test]
fn a_models_reading_is_labelled_and_loses_what_it_made_up() {
    let home = Home::new();
    home.write("state/agents/reader.toml", READER);
    let id = capture(&home, &[runs("wc -l cart.csv", "41 cart.csv"), says("It has 14 rows.")]);
    let read = |evidence: &str| {
        json!({
            "claim": "It has 14 rows.",
            "evidence": evidence,
            "verdict": "contradicted",
            "category": "data_misread",
        })
    };
    home.write("home/answer", json!([read("41 cart.csv"), read("no rows at all")]).to_string());

    assert_eq!(findings(&home, &[&id]), [] as [Value; 0]);
    let [finding] = &findings(&home, &[&id, "-a", "reader"])[..] else { panic!("not one") };
    let fields = ["evidence", "source", "severity", "cwe"].map(|key| &finding[key]);
    assert_eq!(fields, ["41 cart.csv", "model", "high", "CWE-135"]);
    assert_has(&home.file("home/question"), "> 41 cart.csv");
    assert_has(&home.exits(0, &["judge", &id, "-a", "reader"]), "dropped 1 finding");
}
