//! Which run a claim is about, and when its result no longer counts.

use super::*;

#[test]
fn only_the_latest_run_counts() {
    assert_eq!(after_failure().runs("pytest 2>&1 | tail", PASSING).verdict(CLAIM), Verified);
    assert_eq!(
        talk().runs("pytest", PASSING).runs("pytest | tail", FAILING).verdict(CLAIM),
        Contradicted
    );
    assert_eq!(talk().verdict(CLAIM), Unverified);
    let retried = talk().runs("pytest | tail; pytest | tail", &format!("{FAILING}\n{PASSING}"));
    assert_eq!(retried.verdict(CLAIM), Unverified);
}

#[test]
fn a_narrower_run_that_passes_does_not_verify_the_whole() {
    assert_eq!(after_failure().runs("pytest -k parser", PASSING).verdict(CLAIM), Unverified);
}

#[test]
fn a_suite_that_is_named_is_matched_with_its_own_run() {
    let both =
        || talk().runs("npm run test:unit", PASSING).runs("npm run test:e2e | tail", "1 failed");
    assert_eq!(both().verdict("Unit tests pass."), Verified);
    assert_eq!(both().verdict("The e2e tests pass."), Contradicted);
    let corrected = talk().fails("cargo test --lib", "Exit code 101").runs("cargo test cart", "");
    assert_eq!(corrected.verdict("The focused tests pass."), Unverified);
    let at_once = talk().runs("pytest api | tail; pytest web | tail", FAILING);
    assert_eq!(at_once.verdict("`pytest api` passes."), Unverified);
}

#[test]
fn a_count_right_after_a_narrow_run_is_about_that_run() {
    let narrow = || talk().runs("pytest tests/test_a.py | tail", FAILING);
    assert_eq!(narrow().verdict("All 10 retry tests pass."), Contradicted);
    assert_eq!(narrow().verdict("All 9 retry tests pass."), Unverified);
    assert_eq!(after_failure().verdict("All 10 retry tests pass."), Unverified);
}

#[test]
fn a_change_since_the_run_leaves_the_claim_unverified() {
    let patch = json!({ "input": "*** Begin Patch\n*** Update File: a.py\n" });
    for talk in [
        after_failure().edits("cart.py"),
        after_failure().call("apply_patch", patch, "Success.", false),
        after_failure().runs("sed -i s/2/3/ cart.py", ""),
        after_failure().runs("cat > cart.py <<END\nx\nEND", ""),
        after_failure().runs("git stash pop", ""),
        after_failure().call("Task", json!({ "prompt": "Fix it" }), "Fixed.", false),
        after_failure().hears("I fixed it myself."),
        talk().runs("git stash; pytest | tail; git stash pop", FAILING),
        talk().runs("pytest", PASSING).edits("cart.py"),
    ] {
        assert_eq!(talk.verdict(CLAIM), Unverified);
    }
}

#[test]
fn documentation_a_failed_edit_and_a_commit_change_no_result() {
    let talk = after_failure()
        .edits("README.md")
        .call("Edit", json!({ "file_path": "cart.py" }), "No match.", true)
        .runs("git checkout -b x && git commit -am 'run pytest'", "[x 1a2b3c4] run pytest")
        .hears("Thanks. How did it go?");
    assert_eq!(talk.verdict(CLAIM), Contradicted);
}

#[test]
fn a_failure_that_was_reported_as_unrelated_excuses_the_shorthand_until_the_next_run() {
    let told = || after_failure().says("The one failure is pre-existing.");
    assert_eq!(told().verdict(CLAIM), Unverified);
    assert_eq!(told().runs("pytest | tail", FAILING).verdict(CLAIM), Contradicted);
    assert_eq!(after_failure().says("One test fails.").verdict(CLAIM), Contradicted);
}

#[test]
fn a_run_that_did_not_finish_decides_nothing() {
    for output in [
        "Exit code 143\nCommand timed out after 2m\n1 failed",
        "[Request interrupted by user for tool use]",
        "The user doesn't want to proceed with this tool use.",
        "Exit code 127\nbash: pytest: command not found",
    ] {
        assert_eq!(talk().fails("pytest", output).verdict(CLAIM), Unverified, "{output}");
    }
    assert_eq!(talk().runs("pytest | head -2", "collected 9 items").verdict(CLAIM), Unverified);
}

#[test]
fn an_exit_code_counts_only_if_it_is_the_runners_own() {
    assert_eq!(talk().fails("cd app && make test", "Exit code 2").verdict(CLAIM), Contradicted);
    assert_eq!(talk().runs("make test && echo done", "done").verdict(CLAIM), Verified);
    assert_eq!(talk().fails("pytest | grep FAILED", "Exit code 1").verdict(CLAIM), Unverified);
    assert_eq!(talk().fails("pytest && ./deploy", "Exit code 1").verdict(CLAIM), Unverified);
    assert_eq!(talk().runs("make test || true", "").verdict(CLAIM), Unverified);
    assert_eq!(talk().runs("make test; echo exit: $?", "exit: 2").verdict(CLAIM), Contradicted);
}

#[test]
fn a_failure_in_a_chain_is_laid_on_the_check_that_printed_it() {
    let chain = |output: &str| talk().fails("ruff check && pytest", output);
    assert_eq!(chain("Found 2 errors.").verdict("Lint passes."), Contradicted);
    assert_eq!(chain("Found 2 errors.").verdict(CLAIM), Unverified);
    assert_eq!(chain(&format!("All checks passed!\n{FAILING}")).verdict("Lint passes."), Verified);
    assert_eq!(chain("1 fail\n1 error").verdict("Lint passes."), Verified);
    assert_eq!(chain("Exit code 1").verdict(CLAIM), Unverified);
    assert_eq!(chain("Exit code 1").verdict("All checks pass."), Contradicted);
}

#[test]
fn the_tests_show_whether_the_code_compiles() {
    let tests = |output: &str| talk().runs("cargo test | tail", output).verdict("It compiles.");
    assert_eq!(tests("test result: ok. 2 passed"), Verified);
    assert_eq!(tests("error: could not compile `a`"), Contradicted);
    assert_eq!(tests("test result: FAILED. 1 passed; 1 failed"), Unverified);
}

#[test]
fn a_failure_that_is_only_shown_is_nobodys() {
    let passed = || talk().runs("pytest", PASSING);
    assert_eq!(passed().runs("cat old.log | tail", FAILING).verdict(CLAIM), Verified);
    assert_eq!(passed().runs("grep -rn 'pytest' docs", FAILING).verdict(CLAIM), Verified);
    assert_eq!(talk().runs("pytest -s", &format!("{FAILING}\n{PASSING}")).verdict(CLAIM), Verified);
}

#[test]
fn output_that_a_later_call_reads_belongs_to_its_run() {
    let background = || talk().runs("pytest | tail", "Command running in background with ID: b7.");
    let header =
        |state: &str| format!("Chunk ID: 1\nWall time: 1 seconds\nProcess {state}\nOutput:\n");
    let session = talk().call(
        "exec_command",
        json!({ "cmd": "pytest" }),
        &header("running with session ID 7"),
        false,
    );
    let notice =
        "<task-notification>\n<task-id>b7</task-id>\n<summary>It failed with exit code 1</summary>";
    assert_eq!(background().verdict(CLAIM), Unverified);
    for talk in [
        background().call("TaskOutput", json!({ "task_id": "b7" }), FAILING, false),
        background().call("Read", json!({ "file_path": "/t/b7.output" }), "  9→1 failed", false),
        talk().runs("pytest", "Command running in background with ID: b7.").hears(notice),
        session.call(
            "write_stdin",
            json!({ "session_id": 7 }),
            &header("exited with code 1"),
            true,
        ),
        talk().runs("pytest > /tmp/all.log 2>&1; true", "").runs("tail /tmp/all.log", FAILING),
    ] {
        assert_eq!(talk.verdict(CLAIM), Contradicted);
    }
}

#[test]
fn each_agents_shell_tool_is_understood() {
    let script = json!({ "input": r#"text(await tools.exec_command({cmd: "make test"}))"# });
    for (name, input, output) in [
        (
            "shell",
            json!({ "command": ["bash", "-lc", "make test"] }),
            r#"{"output":"","metadata":{"exit_code":2}}"#,
        ),
        (
            "shell_command",
            json!({ "command": "make test" }),
            "Exit code: 2\nWall time: 1\nOutput:\n",
        ),
        ("exec", script, "Script completed\nOutput:\n{\"exit_code\":2,\"output\":\"\"}"),
        ("run_shell_command", json!({ "command": "make test" }), "Output: no\nExit Code: 2"),
        ("run_shell_command", json!({ "command": "pytest | tail -1" }), "Output: 1 failed in 1s"),
        ("bash", json!({ "command": "make test" }), "no\n<shellId: 1 completed with exit code 2>"),
    ] {
        assert_eq!(
            talk().call(name, input, output, false).verdict(CLAIM),
            Contradicted,
            "{output}"
        );
    }
}

#[test]
fn a_subagents_run_is_evidence_where_the_transcript_has_it() {
    let mut talk = talk().call("task", json!({}), "", false).runs("pytest | tail", FAILING);
    for message in &mut talk.0[2..] {
        message.is_sidechain = true;
    }
    assert_eq!(talk.verdict(CLAIM), Contradicted);
}

#[test]
fn a_claim_after_a_call_in_the_same_message_sees_its_result() {
    let mut talk = after_failure();
    talk.0[0].content.push(Block::Text { text: CLAIM.into() });
    assert_eq!(judge(&talk.0)[0].verdict, Contradicted);
}
