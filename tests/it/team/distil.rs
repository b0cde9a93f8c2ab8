//! Distilling, with an agent that keeps a transcript as Claude Code does.

use super::*;
use crate::capture::prompt;
use crate::sandbox::{hand_over, users_home};

/// As a session it stores a conversation. With no tools it says where it ran, in a proposal.
const SCRIBE: &str = r#"
command = ["sh", "-c", '''
if [ "$1" = --no-tools ]; then
    grep -q "^> the port is in use" || { echo '[]'; exit; }
    [ -z "$HOLD" ] || exec sleep 999
    [ -d /run/agents/channel ] && place=sandbox || place=host
    echo '[{"type": "bug", "quote": "the port is in use",'
    echo "\"text\": \"Ran on the $place among $(ls -A | wc -l) files at $(date +%N).\"}]"
else
    mkdir -p ~/.claude/projects/p; cat said >>~/.claude/projects/p/$1.jsonl; : >said; echo ok
fi''', "scribe"]
reader = "claude"
[headless]
new = ["{id}"]
resume = ["{id}"]
without_tools.launch = [{ args = ["--no-tools"] }]
"#;

fn add_scribe(home: &Home) {
    home.write("state/agents/scribe.toml", SCRIBE);
}

fn say(home: &Home, name: &str, text: &str) {
    home.write("project/said", prompt(text));
    home.ok(&["ask", "-n", name, "-a", "scribe", "go"]);
}

fn proposals(home: &Home) -> Vec<Value> {
    json(home, &["knowledge", "ls", "--state", "proposed"]).as_array().unwrap().clone()
}

#[test]
fn a_proposal_has_its_quotation_and_its_agent_is_no_session() {
    let home = with_team();
    add_scribe(&home);
    say(&home, "it", "the port is in use");
    let mut events = home.spawn(&["events"]);
    events.next_line();
    assert_has(&home.ok(&["knowledge", "distil", "it"]), "proposed  Ran on the host among 0 files");
    let proposal = proposals(&home).remove(0);
    assert_eq!(proposal["quote"], "the port is in use");
    assert_eq!(proposal["conversation_id"], json(&home, &["history"])[0]["id"]);

    // With no setting, an end distils nothing.
    home.ok(&["stop", "it"]);
    assert_has(&events.next_line(), "stopped");
    assert_has(&home.exits(1, &["knowledge", "distil", "it", "-a", "bot"]), "cannot distil");
    assert_eq!((proposals(&home).len(), home.sessions().len()), (1, 1));
}

#[test]
fn the_setting_distils_what_is_new_when_a_session_ends() {
    let home = with_team();
    add_scribe(&home);
    home.write("state/config.toml", "knowledge.distil = true");
    say(&home, "it", "the port is in use");
    home.ok(&["restart", "it"]);
    home.ok(&["stop", "it"]);
    until_equal(|| proposals(&home).len(), 1);

    say(&home, "it", "nothing of note");
    home.ok(&["stop", "it"]);
    until_equal(|| home.file("state/teams.json").contains(": 2"), true);
    say(&home, "other", "the port is in use");
    home.ok(&["rm", "-f", "other"]);
    until_equal(|| proposals(&home).len(), 2);
}

#[test]
fn a_server_that_is_killed_halfway_leaves_nothing_behind() {
    let mut home = with_team();
    add_scribe(&home);
    say(&home, "it", "the port is in use");
    home.set("HOLD", "1");
    let distilling = home.spawn(&["knowledge", "distil", "it"]);
    let is_held = |home: &Home| {
        let name = |pid: &u32| std::fs::read_to_string(format!("/proc/{pid}/comm"));
        home.processes().iter().any(|pid| name(pid).is_ok_and(|name| name == "sleep\n"))
    };
    until_equal(|| is_held(&home), true);
    kill(pid(&home.server()["pid"]));
    assert_eq!(distilling.finish().status.code(), Some(1));
    assert_eq!(home.sessions().len(), 1);
    until_equal(|| is_held(&home), false);
    assert_eq!(home.shell("ls ../state/questions; ls ../state/sessions | wc -l"), "1\n");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_sandboxs_conversation_is_distilled_in_a_sandbox_even_once_its_session_has_gone() {
    let home = users_home("bwrap");
    add_scribe(&home);
    home.write("project/said", "");
    hand_over(&home, "bwrap");
    home.ok(&["team", "init"]);
    say(&home, "it", "the port is in use");
    home.ok(&["rm", "-f", "it"]);
    home.write("state/config.toml", "");
    let id = json(&home, &["history"])[0]["id"].as_str().unwrap().to_owned();
    assert_has(&home.ok(&["knowledge", "distil", &id]), "Ran on the sandbox among 0 files");
}
