//! What is stored, what is not, and what a reboot or a bad disk leaves.

use crate::capture::{prompt, search};
use crate::harness::*;

fn stored(home: &Home, text: &str) -> bool {
    home.tool("grep").args(["-rqa", "-D", "skip", text, "../state"]).finish().status.success()
}

#[test]
fn after_a_power_cut_one_key_restarts_all_in_the_same_layout() {
    let home = Home::new();
    for name in ["left", "right"] {
        home.start(name, &format!("echo {name} run $(echo >>{name}; wc -l <{name}); exec cat"));
    }
    let window = home.open(&["attach", "left", "right"]);
    let place = window.find("right run 1");
    until_equal(|| home.file("state/state.json").contains("across"), true);
    home.cut_power(&[]);

    let window = home.open(&[]);
    assert_eq!(window.wait_for("■ stopped").find("right run 1"), place);
    window.prefix("R").wait_for("left run 2").wait_for("right run 2");
    assert_has(&home.ok(&["read", "left", "--history"]), "left run 1");
}

#[test]
fn a_restart_keeps_flags_variables_and_conversation_but_not_the_prompt() {
    let mut home = Home::new();
    home.install(
        "bot",
        r#"echo "$* $COLOUR $API_KEY $(basename $PWD)" >>$TEST_ROOT/runs
        [ ! -e $TEST_ROOT/fail ] && exec cat"#,
    );
    home.write(
        "state/agents/bot.toml",
        r#"
        command = ["bot"]
        prompt = ["{prompt}"]
        conversation = { new = ["--id", "{id}"], resume = ["--resume", "{id}"] }
    "#,
    );
    home.set("COLOUR", "blue");
    home.set("API_KEY", "first-key");
    home.set("DATABASE", "postgres://me:hunter2@db/x");
    home.ok(&["new", "-a", "bot", "-C", "~", "--prompt", "do it", "--", "--model", "x"]);
    let id = home.session("bot")["conversation"].as_str().unwrap().to_owned();
    let first = format!("--id {id} --model x do it blue first-key home\n");
    until_equal(|| home.file("runs"), first.as_str());
    assert!(!stored(&home, "first-key") && !stored(&home, "hunter2") && stored(&home, "blue"));
    home.cut_power(&[]);

    home.write("fail", "");
    home.env.retain(|name, _| name != "COLOUR" && name != "DATABASE");
    home.set("API_KEY", "second-key");
    assert_has(&home.exits(0, &["restart", "bot"]), "without DATABASE");
    home.wait_until("bot", "exited");
    assert_eq!(home.file("runs"), format!("{first}--model x --resume {id} blue second-key home\n"));
    assert_eq!(home.session("bot")["conversation"], id);
    home.ok(&["restart", "bot", "--fresh"]);
    assert_ne!(home.session("bot")["conversation"], id);
}

#[test]
fn history_is_private_and_goes_with_its_session() {
    let home = Home::new();
    home.start("one", "echo secret-$((1)); exec cat");
    home.wait_for("one", "secret-1");
    assert!(stored(&home, "secret-1"));
    assert_eq!(home.walk("find ../state ! -type l -perm /077"), "");
    home.ok(&["rm", "-f", "one"]);
    assert!(!stored(&home, "secret-1"));
}

#[test]
fn history_can_be_kept_off_the_disk_and_still_survive_a_crash() {
    let home = Home::new();
    home.write("state/config.toml", "history.disk = false");
    home.start("one", r"printf '\033]0;secret-%d\007' 1; echo secret-$((1)); exec cat");
    home.wait_for("one", "secret-1");
    kill(pid(&home.server()["pid"]));
    assert_has(&home.ok(&["read", "one"]), "secret-1");
    home.ok(&["rename", "one", "two"]);
    assert!(!stored(&home, "secret-1"));
}

#[test]
fn damaged_files_are_set_aside_and_sessions_run_on() {
    let home = Home::new();
    home.record("one", "");
    let server = pid(&home.server()["pid"]);
    let agent = home.session("one")["pid"].clone();
    home.shell(
        "cd ../state
         for file in state.json sessions/*/session.json sessions/*/screen.*
         do printf '{torn' >$file; done",
    );
    kill(server);
    assert_eq!(home.session("one")["pid"], agent);
    assert_eq!(home.exits(0, &["ls"]).lines().count(), 3);
    assert_eq!(home.shell("grep -rlx -D skip '{torn' ../state | wc -l").trim(), "3");
    home.ok(&["keys", "one", "y"]);
    home.received("one", "y");
}

#[test]
fn state_of_a_newer_version_is_refused_by_name() {
    let home = Home::new();
    home.write("state/state.json", r#"{"version": 99}"#);
    let errors = home.exits(1, &["ls"]);
    assert!(errors.contains("state.json") && errors.contains("99"), "{errors}");
    assert_eq!(home.file("state/state.json"), r#"{"version": 99}"#);
}

#[test]
fn the_stored_sample_of_version_1_opens_whole() {
    let home = Home::new();
    home.shell(&format!("cp -r {} ../state", fixture("stored/v1").display()));
    let session = home.session("sample");
    assert_eq!(session["state"], "stopped");
    assert_eq!(session["agent"], "command");
    assert_eq!(session["dir"], "/tmp");
    assert_eq!(home.session("failed")["exit_code"], 3);
    let text = home.ok(&["read", "sample", "--history", "--ansi"]);
    assert!(text.starts_with("1\n2\n"), "{text}");
    assert_has(&text, "\n100\n\x1b[1;31mred 日本\x1b[0m\n");
    assert_has(&text, "second run");
    let window = home.open(&[]);
    window.wait_focus("1 sample").wait_for("─ 2 failed");
    assert_eq!(home.exits(0, &["ls"]), "");

    assert_eq!(
        home.ok(&["ask", "-n", "chat", "second"]),
        "User: first\n\nAssistant: first\n\nUser: second\n"
    );
    home.write("state/config.toml", "capture.outside = true");
    home.write("home/.claude/projects/p/forgotten.jsonl", prompt("a forgotten thought"));
    let found = search(&home, "thought");
    assert!(found.len() == 1 && found[0]["title"] == "a kept thought", "{found:?}");
}

#[test]
fn the_stored_events_queue_exposure_and_conversation_facts_of_version_1_open() {
    let home = Home::new();
    home.shell(&format!("cp -r {} ../state", fixture("stored/core-v1").display()));
    let exposed = home.file("state/exposed.json");
    until_equal(|| home.exits(0, &["ls"]).contains("a first prompt still waits"), true);
    assert_eq!(home.server()["problems"].as_array().unwrap().len(), 1);
    assert_eq!(home.file("state/exposed.json"), exposed);
    assert_has(&home.file("state/state.json"), "/tmp/v1/project/.git/hooks");

    let mut events = home.spawn(&["events", "--all", "--after", "0"]);
    let lines: Vec<String> = (0..19).map(|_| events.next_line()).collect();
    assert_has(&lines[2], "create_session");
    assert_has(&lines[18], "server_started");

    let found = search(&home, "thought");
    assert_eq!(found.len(), 1);
    home.install("claude", "exec cat");
    // So a resume fails only if it still asks for the conversation's sandbox.
    home.install("bwrap", "exit 1");
    let resume = ["resume", found[0]["id"].as_str().unwrap(), "-C", "."];
    assert_has(&home.exits(1, &resume), "bubblewrap");
}

#[test]
#[ignore = "needs root, for a private mount"]
fn on_a_full_disk_sessions_run_on_and_the_user_is_told() {
    let mut home = Home::new();
    let script = "mkdir ../state; mount -t tmpfs -o size=300k,mode=700 none ../state
         touch mounted; exec sleep 999";
    let mut unshare = home.tool("unshare");
    unshare.args(["-m", "--propagation", "private", "sh", "-ec", script]);
    let holder = Background::start(&mut unshare);
    until_equal(|| home.path("project/mounted").exists(), true);
    home.program =
        ["nsenter", "-t", &holder.id().to_string(), "-m", "-w", AGENTS].map(String::from).into();
    home.start("one", "cat /dev/zero >../state/filler; seq 20000; exec cat");
    home.wait_for("one", "20000");
    home.ok(&["rename", "one", "two"]);
    assert_has(&home.exits(0, &["ls"]), "is the disk full?");
    kill(pid(&home.server()["pid"]));
    assert_has(&home.ok(&["read", "two"]), "20000");
    home.start("new", "echo works; exec cat");
    home.wait_for("new", "works");
    home.ok(&["rm", "-f", "two", "new"]);
    assert!(!home.exits(0, &["ls"]).contains("scrollback is kept in memory"));
}

#[test]
#[ignore = "needs root, to act as another user"]
fn another_user_is_kept_out() {
    let home = Home::new();
    home.record("mine", "");
    home.shell("chmod 755 .. ../state ../state/run; chmod 777 ../state/run/server.sock");
    let knock = "import os, socket, sys; os.setuid(int(sys.argv[1])); \
         s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[2]); print(len(s.recv(9)))";
    let socket = home.path("state/run/server.sock");
    let greeting =
        |uid| succeeded(home.tool("python3").args(["-c", knock, uid]).arg(&socket).finish());
    assert_eq!([greeting("0"), greeting("65534")], ["9\n", "0\n"]);
    home.shell("chown 65534 ../state/run");
    assert_has(&home.exits(1, &["ls"]), "belongs to another user");
}
