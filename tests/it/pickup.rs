//! Looking at handoffs before a pickup, and learning through git who has picked one up.

use serde_json::{Value, json};

use crate::handoff::colleague_of;
use crate::harness::*;
use crate::review::repository;

fn listed(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.ok(&["handoffs", "--json"])).unwrap()
}

/// Pat has written a handoff of `job`, in a clone with a remote.
fn pat() -> Home {
    let home = Home::new();
    repository(&home);
    home.shell(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main
         echo half >new.txt",
    );
    home.start("job", "exec cat");
    home.ok(&["handoff", "job", "--note", "mind the\ntokens"]);
    home
}

fn publish(home: &Home) {
    home.shell("git add .agents; git commit -qm handoff; git push -q origin main");
}

#[test]
fn a_handoff_is_written_committed_pushed_and_picked_up_and_its_author_learns_of_that() {
    let home = pat();
    let first = &listed(&home)[0];
    let facts = json!([first["author"], first["note"], first["state"], first["branch"]]);
    assert_eq!(facts, json!(["Pat", "mind the tokens", "written", "main"]));
    home.shell("git add .agents; git commit -qm handoff");
    assert_eq!(listed(&home)[0]["state"], "committed");
    home.shell("git push -q origin main");
    assert_eq!(listed(&home)[0]["state"], "pushed");

    let sam = colleague_of(&home);
    let preview = sam.ok(&["handoffs", "job"]);
    assert_has(&preview, "pushed  mind the tokens\n\nIts patches change 1 file: `new.txt`");
    assert_eq!(sam.shell("git status --porcelain"), "");
    sam.exits(1, &["pickup", "-a", "gemini"]);
    assert_eq!(listed(&sam)[0]["state"], "pushed");

    let started: Value = sam.ok(&["pickup", "--json"]).parse().unwrap();
    assert_eq!(started["agent"], "codex");
    assert_has(&sam.ok(&["handoffs"]), "picked up by Sam (not committed)");
    assert_eq!(sam.shell("git log -1 --format=%s"), "handoff\n");
    assert_eq!(sam.ok(&["pickup", "--commit"]), "codex-2\n");
    assert_has(&sam.ok(&["handoffs"]), "picked up by Sam (not pushed)");
    assert_eq!(sam.shell("git status --porcelain"), "?? new.txt\n");

    sam.shell("git push -q origin HEAD:refs/heads/sams");
    assert_eq!(listed(&home)[0]["state"], "pushed");
    home.shell("git fetch -q");
    let now = &listed(&home)[0];
    assert_eq!([&now["state"], &now["pickups"][0]["by"]], ["picked_up", "Sam"]);
    home.shell("git merge -q origin/sams");
    assert_eq!(listed(&home)[0]["pickups"], now["pickups"]);
}

#[test]
fn the_first_screen_tells_of_a_handoff_and_the_cockpit_shows_it_before_anything_changes() {
    let home = pat();
    publish(&home);
    let sam = colleague_of(&home);
    let window = Window::open(&sam, Host::sized(50, 20), &[]);
    window.wait_for("A handoff from Pat is waiting").send("u");
    window.wait_for("pushed").wait_for("mind the tokens").wait_for("1 file: new.txt");
    window.send(" ").wait_gone("1 file: new.txt");
    assert_eq!(sam.shell("git status --porcelain"), "");
    window.send("w").wait_for("Pick it up in a worktree").send("\r").wait_focus("1 codex");
    assert_eq!(sam.shell("ls; cat ../state/worktrees/*/project/new.txt"), "app.txt\nhalf\n");

    window.prefix("u").wait_for("(not committed)").send("c").wait_for("(not pushed)");
    assert_eq!(sam.shell("git status --porcelain"), "");
    window.send("\x1b[27u");
    sam.ok(&["rm", "-f", "--discard", "codex"]);
    window.wait_for("start a session").wait_gone("is waiting");
}

#[test]
fn over_sessions_a_colleagues_handoff_is_told_in_passing() {
    let home = pat();
    publish(&home);
    let sam = colleague_of(&home);
    sam.ok(&["new", "-n", "elsewhere", "-C", "~", "--", "cat"]);
    let window = sam.open(&[]);
    window.wait_for("A handoff from Pat is waiting").prefix("u").wait_for("1 file: new.txt");
}

#[test]
fn stored_handoffs_are_listed_with_their_committer_and_their_pickups() {
    let home = Home::new();
    assert_has(&home.exits(0, &["handoffs"]), "there is no handoff in");
    assert!(listed(&home).is_empty());
    let copy = format!(
        "cp -r {} .agents/handoffs/2026-12-26-chat",
        fixture("stored/handoff-v1").display()
    );
    home.shell(&format!("mkdir -p .agents/handoffs; {copy}"));
    let first = &listed(&home)[0];
    assert_eq!(json!([first["author"], first["note"]]), json!([null, "a stored note"]));
    assert_has(&home.ok(&["handoffs", "chat"]), "2 files: `a.txt, b.txt`");
    repository(&home);
    let first = &listed(&home)[0];
    assert_eq!([&first["author"], &first["state"]], ["Pat", "committed"]);

    let pickups = fixture("stored/pickups-v1");
    home.shell(&format!("cp -r {} .agents/handoffs/2026-12-26-chat/pickups", pickups.display()));
    let sams = json!([{ "by": "Sam", "time": 1_700_000_000_000_i64, "state": "written" }]);
    assert_eq!(listed(&home)[0]["pickups"], sams);
}

#[test]
fn whatever_a_handoff_holds_is_only_text() {
    let home = Home::new();
    home.install("codex", "exec cat");
    repository(&home);
    let odd = "\x1b]52;c;eA==\x07\u{9b}2J\u{202e}";
    let write =
        |file: &str, text: String| home.write(&format!("project/.agents/handoffs/{file}"), text);
    let position = json!({ "version": 1, "created": i64::MIN, "author": odd, "branch": odd });
    write("-odd*/position.json", format!("\u{feff}{position}\r\n"));
    write("-odd*/HANDOFF.md", format!("## Note\r\n\r\n> see {odd}\r\n"));
    write("-odd*/pickups/a.json", json!({ "by": odd.repeat(99), "time": i64::MAX }).to_string());
    write("broken/position.json", "<<<<<<<".into());
    write("\x1b[2J/position.json", "{}".into());
    write("later/position.json", json!({ "version": 2 }).to_string());
    home.write("outside", "private words");
    write("linked/position.json", "{}".into());
    home.shell("ln -s $TEST_ROOT/outside .agents/handoffs/linked/HANDOFF.md");

    for args in [&["--json"][..], &[], &["--json", "./-odd*"], &["./-odd*"]] {
        let output = home.run(&[&["handoffs"], args].concat());
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_has(&all, "see \u{fffd}]52");
        assert!(!all.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{all:?}");
    }
    let warnings = home.exits(0, &["handoffs"]);
    assert_has(&warnings, "cannot read broken/position.json");
    assert_has(&warnings, "control character");
    assert_has(&home.exits(1, &["handoffs", "later"]), "from a newer agents");
    assert_has(&home.exits(1, &["handoffs", "linked"]), "no HANDOFF.md");

    home.shell("cd .agents/handoffs/-odd*; rm -r pickups; ln -s ../../../.git pickups");
    assert_has(&home.exits(0, &["pickup", "./-odd*"]), "holds a link");
    assert_eq!(home.shell("find .git -name '*.json'"), "");
}
