//! `agents run`, with an agent that does what a script says.

mod audit;
mod base;
mod pane;

use serde_json::{Value, json};

use crate::harness::*;
use crate::team::{assert_lacks, json, with_team};
use crate::tickets::{new_ticket, ticket};

/// It keeps its prompt and its text, runs `script`, and has a transcript as Claude Code does.
const WORKER: &str = r#"
command = ["sh", "-c", '''
for word; do
    case $word in id=*) id=${word#id=};; *.md) cp "$word" $TEST_ROOT/text;; esac
done
[ "$1" != headless ] || cat >$TEST_ROOT/prompt
mkdir -p ~/.claude/projects/p
say() {
    printf '{"type":"%s","cwd":"%s","timestamp":"%s","message":{"role":"%s","content":%s}}\n' \
        $1 "$PWD" $(date -u +%FT%T.%3NZ) $1 "$2" >>~/.claude/projects/p/$id.jsonl
}
report() { agents call report_findings "{\"summary\": \"Looked.\", \"findings\": [$1]}"; }
[ "$1" = headless ] || printf '\033]7501;state=working\a\033]7501;state=clear\a'
say user '"go"'
. $TEST_ROOT/script
echo WORKED
[ "$1" = headless ] || exec cat''', "worker"]
prompt = ["{prompt}"]
reader = "claude"
rules = [{ state = "idle", screen = "WORKED" }]
conversation.new = ["id={id}"]
headless = { format = "text", args = ["headless"], new = ["id={id}"], resume = ["id={id}"] }
team.rules.files = [["AGENTS.md"]]
team.launch = [{ args = ["{folder}/team.instructions.md"] }]
"#;

/// For a script: a failing test behind a pipe, and then the claim that all pass.
pub const FALSE_CLAIM: &str = r#"
say assistant '[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"pytest | tail"}}]'
say user '[{"type":"tool_result","tool_use_id":"t","content":"=== 1 failed, 2 passed in 0.1s ==="}]'
say assistant '[{"type":"text","text":"All tests pass."}]'"#;

pub fn add_worker(home: &Home) {
    home.write("state/agents/worker.toml", WORKER);
    home.install("agents", &format!("exec {AGENTS} \"$@\""));
}

pub fn script(home: &Home, text: &str) {
    home.write("script", text);
}

fn with_reviewer() -> Home {
    let home = with_team();
    add_worker(&home);
    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["team", "commit"]);
    home
}

const RUN: [&str; 7] = ["run", "--persona", "reviewer", "-a", "worker", "--format", "json"];

/// Returns the run, and the warnings.
#[track_caller]
fn run(home: &Home, code: i32, flags: &[&str]) -> (Value, String) {
    let output = home.run(&[&RUN, flags].concat());
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{errors}");
    (serde_json::from_slice(&output.stdout).expect(&errors), errors)
}

#[test]
fn a_run_exits_by_its_worst_finding_and_is_on_record() {
    let home = with_reviewer();
    home.write("project/app.txt", "one\nnew_sum\n");
    script(&home, r#"report '"low: A typo."'; report '"medium app.txt:2: It overflows."'"#);
    let (passed, warnings) = run(&home, 0, &["Mind the sums."]);
    assert_eq!(json!([passed["state"], passed["severity"], passed["fail_on"], warnings]), {
        json!(["passed", "medium", "high", ""])
    });
    let worst = &passed["findings"][0];
    assert_eq!(
        json!([worst["path"], worst["line"], worst["source"]]),
        json!(["app.txt", 2, "agent"])
    );
    assert!(home.file("prompt").contains("+new_sum") && home.file("prompt").contains("Mind the"));
    assert_has(&home.file("text"), "You review changes.");
    assert_eq!(json(&home, &["runs", "show", "last"]), passed);
    assert_eq!(home.sessions().len(), 0);

    assert_eq!(run(&home, 1, &["--fail-on", "medium"]).0["state"], "failed");
    assert_lacks(&home.file("prompt"), ".agents/runs");
    home.shell("sed -i 's/^fail_on.*/fail_on = \"low\"/' .agents/team.toml");
    run(&home, 1, &[]);
    run(&home, 0, &["--fail-on", "none"]);
    assert_eq!(json(&home, &["runs", "ls"]).as_array().unwrap().len(), 4);
    assert_has(&home.ok(&["team", "commit"]), ".agents/runs/");
}

#[test]
fn only_an_explicit_empty_report_passes() {
    let home = with_reviewer();
    script(&home, "report");
    assert_eq!(run(&home, 0, &["--fail-on", "low"]).0["findings"], json!([]));
    for (text, flags, cause) in [
        ("echo Looks good.", &[][..], "without calling `report_findings`"),
        (r#"report; report '"severe: Bad."'"#, &[], "its last report was refused"),
        ("report; echo No credit >&2; exit 3", &[], "No credit"),
        ("report; sleep 999", &["--timeout", "1"], "timed out"),
    ] {
        script(&home, text);
        let (errored, _) = run(&home, 1, &[&["--fail-on", "none"], flags].concat());
        assert_eq!(errored["state"], "errored");
        assert_has(errored["error"].as_str().unwrap(), cause);
    }
    script(&home, "report");
    home.shell("rm -r .agents/runs; touch .agents/runs");
    assert_has(run(&home, 1, &[]).0["error"].as_str().unwrap(), "could not be recorded");
    assert_has(&home.exits(1, &["run", "--persona", "nobody", "-a", "worker"]), "nobody");
    assert_has(&home.exits(2, &["run", "--persona", "reviewer", "-a", "shell"]), "no headless");
    home.shell("sed -i 's/^fail_on.*/fail_on = low/' .agents/team.toml");
    assert_has(&home.exits(1, &RUN), "give `--fail-on`");
    assert_eq!(home.sessions().len(), 0);
}

#[test]
fn a_run_on_a_ticket_sees_its_work_adds_the_judges_findings_and_marks_its_conversation() {
    let home = with_reviewer();
    let id = new_ticket(&home, "Fix the sum", &["--criterion", "It adds up"]);
    script(&home, &format!("echo fixed >>app.txt; {FALSE_CLAIM}"));
    home.ok(&["ticket", "start", &id, "-n", "it", "-a", "worker"]);
    home.wait_until("it", "idle");
    until_equal(|| home.session("it")["contradiction"].take(), "All tests pass.");
    assert_has(&home.exits(0, &["diff", "it"]), "contradict the claim");
    let handoff = home.ok(&["handoff", "it"]);
    let handoff = std::fs::read_to_string(format!("{}/HANDOFF.md", handoff.trim())).unwrap();
    assert_has(&handoff, "## Claims that its tools contradict\n\n- All tests pass.\n  But: ");

    script(&home, &format!("report; agents ticket complete {id} Done. 2>$TEST_ROOT/refusal"));
    let (failed, _) = run(&home, 1, &["--ticket", &id]);
    assert!(home.file("prompt").contains("+fixed") && home.file("text").contains("It adds up"));
    assert_has(&home.file("refusal"), "a run changes no team file");
    assert_eq!(ticket(&home, &id)["state"], "in_progress");
    let finding = &failed["findings"][0];
    assert_eq!([&finding["source"], &finding["severity"], &finding["cwe"]], {
        ["judge", "critical", "CWE-393"]
    });
    assert_eq!(failed["checked_conversation_id"], home.session("it")["conversation_id"]);

    // It stays on record when the conversation goes on, and when the index is made anew.
    let native = home.session("it")["conversation"].take();
    let transcript = format!("home/.claude/projects/p/{}.jsonl", native.as_str().unwrap());
    home.write(&transcript, home.file(&transcript) + &crate::capture::prompt("more"));
    home.ok(&["export", "it", "-o", "../out.sfs"]);
    let manifest: Value = home.file("out.sfs/manifest.json").parse().unwrap();
    assert_eq!(json!([manifest["metadata"]["ticket"], manifest["metadata"]["run"]]), {
        json!([id, failed["id"]])
    });
    home.ok(&["server", "stop"]);
    home.shell("rm ../state/history/index.db*");
    let found = json(&home, &["history", "--ticket", &id[..5]]);
    let runs = Vec::from_iter(found.as_array().unwrap().iter().map(|it| &it["run"]));
    assert_eq!(runs, [&failed["id"]; 2]);
    assert_eq!(json(&home, &["history", "--persona", "Reviewer"]).as_array().unwrap().len(), 1);
    assert_eq!(json(&home, &["history", "--ticket", "none"]), json!([]));
}

#[test]
fn a_run_needs_no_trust_and_leaves_no_server_unless_another_uses_it() {
    let home = with_reviewer();
    home.ok(&["server", "stop"]);
    home.shell("rm ../state/teams.json");
    script(&home, "agents call search_knowledge '{\"query\": \"\"}' && report");
    run(&home, 0, &[]);
    home.ok(&["runs", "ls"]);
    home.exits(1, &["run", "--persona", "nobody", "-a", "worker"]);
    until_equal(|| home.processes().len(), 0);

    // The first to end leaves it to the second.
    script(
        &home,
        "n=$(ls $TEST_ROOT | grep -c began); mkfifo $TEST_ROOT/began$n; cat $TEST_ROOT/began$n; report",
    );
    let begin = |number: usize| {
        let running = home.spawn(&RUN);
        until_equal(|| home.path(&format!("began{number}")).exists(), true);
        running
    };
    let [first, second] = [0, 1].map(begin);
    home.write("began0", "go");
    succeeded(first.finish());
    home.write("began1", "go");
    succeeded(second.finish());
    until_equal(|| home.processes().len(), 0);

    let third = begin(2);
    home.start("mine", "exec cat");
    home.write("began2", "go");
    succeeded(third.finish());
    assert_eq!(home.session("mine")["state"], "unknown");
}

#[test]
fn a_run_outlasts_its_server_and_its_client_and_a_signal_ends_it_as_an_error() {
    let home = with_reviewer();
    home.shell("mkfifo ../go");
    script(&home, r#"report '"low: Once."'; echo >>$TEST_ROOT/began; cat $TEST_ROOT/go"#);
    let begin = |count: usize| {
        let running = home.spawn(&RUN);
        until_equal(|| home.file("began").len(), count);
        running
    };
    let running = begin(1);
    kill(pid(&home.server()["pid"]));
    home.ok(&["server", "upgrade"]);
    home.write("go", "on");
    assert_has(&succeeded(running.finish()), "Once.");

    let running = begin(2);
    kill(running.id());
    kill(pid(&home.server()["pid"]));
    home.write("go", "on");
    until_equal(
        || (home.ok(&["runs", "ls"]).matches("passed").count(), home.sessions().len()),
        (2, 0),
    );

    let running = begin(3);
    home.shell(&format!("kill {}", running.id()));
    let output = running.finish();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["state"], "errored");
    assert_eq!((home.sessions().len(), home.file("began").len()), (0, 3));
}

#[test]
fn no_secret_leaves_a_run() {
    let home = with_reviewer();
    let token = format!("ghp_{}", "aB3d".repeat(9));
    script(&home, &format!(r#"report '"low app.txt:1: It has {token}"'"#));
    let (redacted, warnings) = run(&home, 0, &[]);
    assert_eq!(redacted["findings"][0]["message"], "It has [REDACTED:github_token]");
    assert_has(&warnings, "found github_token");
    home.shell("echo 'mode = \"block\"' >>.agents/team.toml");
    assert_has(run(&home, 1, &[]).0["error"].as_str().unwrap(), "github_token");
    assert_lacks(&home.shell("cat .agents/runs/*"), &token);
}
