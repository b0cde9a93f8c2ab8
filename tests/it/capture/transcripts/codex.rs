//! Codex's rollouts, written as it writes them.

use serde_json::json;

use super::*;

const THREAD: &str = "01900000-0000-7000-8000-000000000001";
const REWOUND: &str = "01900000-0000-7000-8000-000000000002";
const FORK: &str = "01900001-0000-7000-8000-000000000003";
const DAY: &str = "home/.codex/sessions/2026/12/25";

fn path(second: u8, ids: &str) -> String {
    format!("{DAY}/rollout-2026-12-25T10-00-{second:02}-{ids}.jsonl")
}

fn record(kind: &str, payload: Value) -> Value {
    json!({ "type": kind, "timestamp": "2024-06-10T10:00:00Z", "payload": payload })
}

/// `base` is a rollout's id, and the start of it that counts.
fn header(thread: &str, base: Option<(&str, &str)>) -> String {
    let base = base.map(|(id, start)| json!({ "thread_id": id, "end_byte_offset": start.len() }));
    let about = json!({ "id": thread, "cwd": "/srv/app", "history_base": base });
    lines(&[record("session_meta", about)])
}

fn prompt(text: &str) -> Value {
    record("response_item", json!({ "type": "message", "role": "user", "content": text }))
}

fn counts(turns: u64) -> Value {
    json!({
        "input_tokens": 100 * turns,
        "cached_input_tokens": 60 * turns,
        "cache_write_input_tokens": 15 * turns,
        "output_tokens": 10 * turns,
    })
}

fn total(turns: u64) -> Value {
    let info = json!({ "total_token_usage": counts(turns), "last_token_usage": counts(1) });
    record("event_msg", json!({ "type": "token_count", "info": info }))
}

/// It counts 50 tokens.
fn turn(text: &str) -> String {
    let usage = json!({ "response_id": text, "model": "big", "usage": counts(1) });
    lines(&[prompt(text), record("token_usage_record", usage), total(1)])
}

/// A thread of `one`, `two`, an undone `three` and `four`, and a fork of it with `five`.
fn write_rewind_and_fork(home: &Home) {
    let kept = header(THREAD, None) + &turn("one") + &turn("two");
    home.write(&path(1, THREAD), kept.clone() + &turn("three"));
    let later = header(THREAD, Some((THREAD, &kept))) + &turn("four");
    home.write(&path(2, &format!("{THREAD}_{REWOUND}")), &later);
    home.write(&path(3, FORK), header(FORK, Some((REWOUND, &later))) + &turn("five"));
}

#[track_caller]
fn assert_thread_and_fork_are_whole(home: &Home) -> [Value; 2] {
    let mut found = search(home, "");
    found.sort_by_key(|found| found["native_id"].to_string());
    let [thread, fork] = found.try_into().unwrap();
    assert_eq!(prompts(home, id(&thread)), ["one", "two", "four"]);
    assert_eq!(prompts(home, id(&fork)), ["one", "two", "four", "five"]);
    assert_eq!([&thread["tokens"], &fork["tokens"]], [150, 200]);
    [thread, fork]
}

#[test]
fn a_rewind_and_a_fork_are_whole_across_their_files() {
    let home = capturing();
    write_rewind_and_fork(&home);
    let [thread, fork] = assert_thread_and_fork_are_whole(&home);
    assert_eq!(usage(&home, &thread), ["big 75 30 180 45"]);
    assert_eq!(requests(&home, &thread)["three"]["is_undone"], true);
    // So the two can be added up with each request counted once.
    assert_eq!(requests(&home, &thread)["two"], requests(&home, &fork)["two"]);

    home.shell(&format!("touch ../{}", path(1, THREAD)));
    assert_thread_and_fork_are_whole(&home);
    append(&home, &path(3, FORK), &[prompt("six")]);
    assert_eq!(prompts(&home, id(&only(&home, "six"))), ["one", "two", "four", "five", "six"]);
}

fn compress(home: &Home, path: &str) {
    let plain = home.file(path);
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    home.write(&format!("{path}.zst"), ruzstd::encoding::compress_to_vec(plain.as_bytes(), level));
    std::fs::remove_file(home.path(path)).unwrap();
}

#[test]
fn archived_and_compressed_rollouts_are_found_also_as_the_start_of_others() {
    let home = capturing();
    write_rewind_and_fork(&home);
    compress(&home, &path(1, THREAD));
    compress(&home, &path(3, FORK));
    let archive = "home/.codex/archived_sessions";
    home.shell(&format!("cd ..; mkdir {archive}; mv {DAY}/*{THREAD}* {archive}"));
    let [thread, _] = assert_thread_and_fork_are_whole(&home);

    home.shell(&format!("truncate -s -9 ../{}.zst", path(3, FORK)));
    assert_thread_and_fork_are_whole(&home);
    assert_has(&home.ok(&["doctor"]), ".zst: its zstd data is damaged or cut short");

    // Codex refuses to resume an archived thread, so it gets a record of it.
    home.install("codex", "echo \"$@\" >$TEST_ROOT/arguments; exec cat");
    home.ok(&["resume", id(&thread), "-C", "."]);
    until_equal(|| home.file("arguments").contains("resume"), true);
    assert!(!home.file("arguments").contains(THREAD));
}

#[test]
fn a_capture_stays_whole_when_its_start_is_deleted_and_a_new_one_says_what_it_lacks() {
    let home = capturing();
    write_rewind_and_fork(&home);
    assert_thread_and_fork_are_whole(&home);
    std::fs::remove_file(home.path(&path(1, THREAD))).unwrap();
    compress(&home, &path(3, FORK));
    assert_thread_and_fork_are_whole(&home);

    let other = capturing();
    write_rewind_and_fork(&other);
    std::fs::remove_file(other.path(&path(1, THREAD))).unwrap();
    let fork = only(&other, "five");
    assert_eq!(prompts(&other, id(&fork)), ["four", "five"]);
    let warning = other.exits(0, &["export", id(&fork), "-o", "out.md"]);
    assert_has(&warning, &format!("its earlier turns are in the rollout {THREAD}, which is gone"));
}

#[test]
fn rollouts_that_name_each_other_are_read_once() {
    let home = capturing();
    let all = " ".repeat(10_000);
    home.write(&path(1, THREAD), header(THREAD, Some((FORK, &all))) + &turn("one"));
    home.write(&path(2, FORK), header(FORK, Some((THREAD, &all))) + &turn("two"));
    let found = search(&home, "");
    assert_eq!(found.iter().map(|found| &found["tokens"]).collect::<Vec<_>>(), [100, 100]);
}

#[test]
fn an_older_rollout_has_its_undo_and_only_totals_in_the_one_file() {
    let home = capturing();
    let undo =
        |turns| record("event_msg", json!({ "type": "thread_rolled_back", "num_turns": turns }));
    let model = record("turn_context", json!({ "model": "big" }));
    let start = [model, prompt("one"), total(1), total(1), prompt("two"), total(2)];
    home.write(&path(1, THREAD), header(THREAD, None) + &lines(&start));
    assert_eq!(only(&home, "two")["tokens"], 100);
    let rest = [prompt("three"), undo(1), prompt("four"), undo(2), prompt("five"), total(3)];
    append(&home, &path(1, THREAD), &rest);
    let thread = only(&home, "");
    assert_eq!(prompts(&home, id(&thread)), ["one", "five"]);
    assert_eq!(usage(&home, &thread), ["big 50 20 120 30"]);
}

#[test]
fn a_subagents_rollout_counts_towards_its_thread_and_is_no_conversation() {
    let home = capturing();
    let spawn = record("response_item", json!({ "type": "function_call", "name": "spawn_agent" }));
    home.write(&path(1, THREAD), header(THREAD, None) + &turn("one") + &lines(&[spawn]));
    for (second, own, parent) in [(2, REWOUND, THREAD), (3, FORK, REWOUND)] {
        let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": parent } } });
        let header = record("session_meta", json!({ "id": own, "source": source }));
        home.write(&path(second, own), lines(&[header]) + &turn("one") + &turn(own));
    }
    let thread = only(&home, "");
    assert_eq!(prompts(&home, id(&thread)), ["one"]);
    assert_eq!(thread["tokens"], 150);
}

#[test]
fn the_title_is_the_request_and_not_what_an_editor_put_before_it() {
    let home = capturing();
    let text = "# Context from my IDE setup:\n\n## Open tabs:\n\n## My request for Codex:\nFix it";
    home.write(&path(1, THREAD), header(THREAD, None) + &turn(text));
    assert_eq!(only(&home, "")["title"], "Fix it");
}

#[test]
fn an_exit_code_in_an_older_versions_json_marks_the_result() {
    let home = capturing();
    let result = |code: i32| {
        let output = format!(r#"{{"output":"","metadata":{{"exit_code":{code}}}}}"#);
        record("response_item", json!({ "type": "function_call_output", "output": output }))
    };
    home.write(
        &path(0, THREAD),
        header(THREAD, None) + &lines(&[prompt("one"), result(0), result(2)]),
    );
    let turns = turns(&home, id(&only(&home, "one")));
    assert!(
        turns[1].starts_with("Result: ") && turns[2].starts_with("Result, failed: "),
        "{turns:?}"
    );
}
