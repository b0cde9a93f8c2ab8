//! Conversations when things go wrong: a swapped transcript, a lost index, an export that is large
//! or fails, and a pickup whose agent cannot start.

use rusqlite::Connection;
use serde_json::json;

use crate::capture::{CLAUDE, prompt, search};
use crate::harness::*;
use crate::review::repository;

/// A stand-in for Claude Code. It notes its arguments, and each new conversation is `transcript`.
pub fn install_claude(home: &Home, transcript: &str) {
    home.write("transcript", transcript);
    let script = r#"
        echo "$@" >>"$TEST_ROOT/arguments"
        folder=${CLAUDE_CONFIG_DIR:-~/.claude}/projects/p
        mkdir -p "$folder"
        for arg; do
            [ "$before" != --session-id ] || cp "$TEST_ROOT/transcript" "$folder/$arg.jsonl"
            before=$arg
        done
        echo up
        exec cat"#;
    home.install("claude", script);
}

/// It counts 7 tokens.
pub fn reply(text: &str) -> String {
    let message = json!({ "id": text, "usage": { "output_tokens": 7 }, "content": text });
    format!("{}\n", json!({ "type": "assistant", "message": message }))
}

/// Captures a transcript from outside. Returns its id.
fn captured(home: &Home, path: &str, word: &str, transcript: &str) -> String {
    home.write("state/config.toml", "capture.outside = true");
    home.write(path, transcript);
    search(home, word)[0]["id"].as_str().unwrap().into()
}

fn delete_index(home: &Home) {
    home.ok(&["server", "stop"]);
    home.shell("rm ../state/history/index.db*");
}

#[test]
fn a_transcript_that_becomes_a_fifo_fails_alone_and_says_so() {
    let home = Home::new();
    install_claude(&home, &(prompt("hello") + &reply("hi")));
    for name in ["swapped", "other"] {
        home.ok(&["new", "-n", name, "-a", "claude"]);
        until_equal(|| home.session(name)["tokens"].as_u64(), Some(7));
    }
    let transcript = |name| {
        let id = home.session(name)["conversation"].as_str().unwrap().to_owned();
        format!("home/.claude/projects/p/{id}.jsonl")
    };
    home.shell(&format!("cd ..; mkfifo fifo; mv fifo {}", transcript("swapped")));
    home.write(&transcript("other"), prompt("hello") + &reply("hi") + &prompt("and more"));

    let warnings = home.exits(0, &["export", "swapped", "-o", "swapped.md"]);
    assert_has(&warnings, "it is not a regular file");
    assert_has(&home.file("project/swapped.md"), "> hello");
    assert_has(&home.ok(&["export", "other", "-o", "-"]), "> and more");
    assert_has(&home.ok(&["doctor"]), "it is not a regular file");
    home.ok(&["rm", "-f", "swapped"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_cannot_hang_its_capture_or_point_it_at_the_users_files() {
    let home = Home::new();
    home.write("home/private.jsonl", prompt("the user's own"));
    home.write("project/transcript", prompt("hello") + &reply("hi"));
    let script = r#"
        for id; do :; done
        file=~/.claude/projects/p/$id.jsonl
        mkdir -p ~/.claude/projects/p; cp transcript $file; echo up
        read line; rm $file; mkfifo $file; echo made a fifo
        read line; rm $file; ln -s ~/private.jsonl $file; echo made a link
        exec cat"#;
    home.install("claude", script);
    home.ok(&["new", "-n", "boxed", "-a", "claude", "--sandbox", "bwrap", "--network", "none"]);
    until_equal(|| home.session("boxed")["tokens"].as_u64(), Some(7));

    for (kind, problem) in [("fifo", "not a regular file"), ("link", "leads outside")] {
        home.ok(&["keys", "boxed", "enter"]);
        home.wait_for("boxed", &format!("made a {kind}"));
        assert_has(&home.exits(0, &["export", "boxed", "-o", "../out.md"]), problem);
        assert_has(&home.file("out.md"), "> hello");
    }
    home.ok(&["rm", "-f", "boxed"]);
}

#[test]
fn a_fifo_beside_a_database_holds_up_no_other_capture() {
    let home = Home::new();
    let database = "home/.local/share/opencode/opencode.db";
    home.write(database, "");
    Connection::open(home.path(database)).unwrap().execute_batch("CREATE TABLE t (c)").unwrap();
    home.shell(&format!("mkfifo ../{database}-journal"));
    captured(&home, CLAUDE, "hello", &prompt("hello"));
    assert_has(&home.ok(&["doctor"]), "its -journal file is not a regular file");
}

#[test]
fn a_forgotten_conversation_stays_so_without_the_index() {
    let home = Home::new();
    let id = captured(&home, CLAUDE, "private", &prompt("private"));
    home.ok(&["forget", &id]);
    delete_index(&home);
    assert_eq!(search(&home, "").len(), 0);
}

#[test]
fn a_sandbox_that_only_the_last_releases_index_knew_is_kept_but_not_exported() {
    let home = Home::new();
    install_claude(&home, "");
    // So a resume that asks for the sandbox fails, and one that has lost it succeeds.
    home.install("bwrap", "exit 1");
    let id = captured(&home, CLAUDE, "untrusted", &prompt("untrusted"));
    home.ok(&["server", "stop"]);
    let as_it_was = r#"
        UPDATE conversations
        SET meta = json_set(meta, '$.session', 'gone', '$.sandbox', json('["bwrap", "none"]'))"#;
    Connection::open(home.path("state/history/index.db")).unwrap().execute(as_it_was, []).unwrap();
    home.shell("rm -f ../state/history/migrated");
    assert_has(&home.exits(1, &["resume", &id]), "bubblewrap");

    delete_index(&home);
    assert_has(&home.exits(1, &["resume", &id]), "bubblewrap");

    home.ok(&["export", &id, "-o", "out"]);
    assert_eq!(home.shell("ls -A out"), "manifest.json\nmessages.jsonl\nworkspace.json\n");
    home.shell("! grep -r bwrap out");
    let other = Home::new();
    install_claude(&other, "");
    other.ok(&["import", home.path(&format!("state/history/{id}.sfs")).to_str().unwrap()]);
    other.ok(&["resume", &id, "-n", "free"]);
    assert_eq!(other.session("free")["sandbox"], "none");
}

#[test]
fn a_pickup_whose_agent_cannot_start_changes_nothing() {
    let home = Home::new();
    repository(&home);
    home.start("job", "exec cat");
    home.shell(
        r"echo done >done.txt; git add .; git commit -qm 'First half'
          printf 'edited \r\n' >>app.txt; mkdir new; printf '\0\1' >new/file.bin",
    );
    home.ok(&["handoff", "job"]);
    home.shell("git reset -q --hard HEAD~; rm -r new; echo mine >mine.txt");
    home.install("codex", "");
    home.shell("echo '#!/no/such/interpreter' >../bin/codex");
    let checkout =
        || home.shell("git log --all --format=%H; git status --porcelain -uall; ls -A; cat *.txt");

    let before = checkout();
    for place in [&[][..], &["--worktree"]] {
        let complaint = home.exits(1, &[&["pickup", "-a", "codex"], place].concat());
        assert_has(&complaint, "needs the interpreter");
        assert_eq!(checkout(), before);
    }
    home.install("codex", "exec cat");
    home.ok(&["pickup", "-a", "codex"]);
    assert_eq!(home.file("project/done.txt"), "done\n");
}

#[test]
fn a_pickup_whose_work_does_not_apply_leaves_staged_files_staged() {
    let home = Home::new();
    repository(&home);
    home.install("codex", "exec cat");
    home.start("job", "exec cat");
    home.write("project/app.txt", "theirs\n");
    home.ok(&["handoff", "job"]);
    home.shell("echo mine >app.txt; git commit -qam clash; touch staged; git add staged");
    assert_has(&home.exits(1, &["pickup", "-a", "codex"]), "nothing was changed");
    assert_eq!(home.shell("git status --porcelain staged"), "A  staged\n");
}

fn peak_memory_of_server(home: &Home) -> usize {
    let status = home.file(&format!("/proc/{}/status", home.server()["pid"]));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

#[test]
fn a_large_export_takes_less_memory_than_its_size() {
    let home = Home::new();
    let small = captured(&home, CLAUDE, "small", &prompt("small"));
    let transcript = prompt("large") + &prompt(&"lorem ipsum ".repeat(1000)).repeat(1500);
    let large = captured(&home, "home/.claude/projects/p/large.jsonl", "large", &transcript);
    home.ok(&["server", "stop"]);
    home.ok(&["export", &small, "-o", "small"]);

    let before = peak_memory_of_server(&home);
    home.ok(&["export", &large, "-o", "large"]);
    let growth = peak_memory_of_server(&home) - before;
    assert!(growth < transcript.len() / 2, "{growth} bytes for {}", transcript.len());
    home.shell(&format!("cmp large/messages.jsonl ../state/history/{large}.sfs/messages.jsonl"));
}

#[test]
fn an_export_that_fails_leaves_what_was_there() {
    let home = Home::new();
    let id = captured(&home, CLAUDE, "long", &prompt(&"long ".repeat(10_000)));
    home.shell("echo earlier >out.md; echo earlier >out.tar.gz");
    for target in ["out.md", "out.tar.gz", "folder"] {
        // No file of the client's can grow past one block, as on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 1; ! {AGENTS} export {id} -o {target} 2>&1");
        assert_has(&home.shell(&script), "cannot write");
    }
    assert_eq!(home.shell("ls -A; cat out.*"), "out.md\nout.tar.gz\nearlier\nearlier\n");
}
