//! The command line.

use crate::harness::*;

#[test]
fn a_session_is_created_listed_driven_renamed_and_removed() {
    let home = Home::new();
    home.shell("git init -q -b trunk");
    assert_eq!(home.ok(&["new", "-n", "api", "-a", "shell"]), "api\n");
    home.ok(&["send", "api", "echo $((6 * 7))"]);
    home.wait_for("api", "42$");
    let session = home.session("api");
    assert_eq!(session["agent"], "shell");
    assert_eq!(session["state"], "unknown");
    assert_eq!(session["branch"], "trunk");
    assert_eq!(session["dir"], home.path("project").to_str().unwrap());
    assert!(is_alive(pid(&session["pid"])));
    assert_has(&home.ok(&["ls"]), "api   shell  unknown");

    home.ok(&["rename", "api", "my api/日本"]);
    assert_has(&home.exits(1, &["rm", "my api/日本"]), "--force");
    home.ok(&["rm", "my api/日本", "--force"]);
    assert!(home.sessions().is_empty() && !is_alive(pid(&session["pid"])));
}

#[test]
fn an_ended_session_keeps_its_screen_and_status() {
    let home = Home::new();
    home.start("failed", "echo last words; exit 7");
    home.start("killed", "kill -9 $$");
    home.start("bystander", "exec cat");
    home.wait_until("failed", "exited");
    home.ok(&["wait", "killed"]);
    assert_eq!(home.session("failed")["exit_code"], 7);
    assert_eq!(home.session("killed")["signal"], 9);
    assert_has(&home.ok(&["read", "failed"]), "last words\n");
    assert_has(&home.ok(&["ls"]), "killed by SIGKILL");
    assert_has(&home.exits(1, &["wait", "failed", "--text", "never"]), "exited 7");
    assert_has(&home.exits(1, &["keys", "failed", "y"]), "agents restart");
    assert_eq!(home.session("bystander")["state"], "unknown");
}

#[test]
fn stop_asks_first_and_then_ends_the_whole_tree() {
    let home = Home::new();
    let script = r#"setsid sh -c 'trap "" TERM HUP; echo $$ >stubborn; exec sleep 999' &
        trap 'echo asked >polite; exit' TERM; echo up; while :; do sleep 0.1; done"#;
    home.start("tree", script);
    home.wait_for("tree", "up");
    let stubborn: u32 = eventually(|| {
        home.file("project/stubborn").trim().parse().map_err(|_| "no pid yet".into())
    });
    home.ok(&["stop", "tree"]);
    assert!(!is_alive(stubborn));
    assert_eq!(home.file("project/polite"), "asked\n");
    assert_eq!(home.session("tree")["state"], "stopped");
}

#[test]
fn ctrl_z_does_not_wedge_a_program_that_waits_for_sigcont() {
    let home = Home::new();
    let script = "stty raw -echo; trap 'echo continued' CONT; echo up; head -c1 >/dev/null
         kill -TSTP $$; while :; do sleep 0.05; done";
    home.start("agent", script);
    home.wait_for("agent", "up");
    home.ok(&["keys", "agent", "ctrl-z"]);
    home.wait_for("agent", "continued");
}

#[test]
fn a_session_gets_its_callers_environment_without_outer_marks() {
    let mut home = Home::new();
    let marks = [
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "ITERM_SESSION_ID",
        "TMUX",
        "ZELLIJ",
        "KITTY_WINDOW_ID",
    ];
    for mark in marks {
        home.set(mark, "1");
    }
    home.set("FIRST_CALLER", "1");
    home.ok(&["ls"]);
    home.env.remove("FIRST_CALLER");
    home.set("PATH", "/usr/bin:/bin:/mine");
    home.write("project/sub/file", "");
    home.ok(&["new", "-n", "env", "-C", "sub", "--", "sh", "-c", "env >../env"]);
    home.ok(&["wait", "env"]);
    let env = home.file("project/env");
    assert_has(&env, "PATH=/usr/bin:/bin:/mine\n");
    assert_has(&env, "TERM=xterm-256color\n");
    for name in marks.iter().chain(&["FIRST_CALLER"]) {
        assert!(!env.contains(name), "{name} leaked");
    }
}

#[test]
fn the_config_wraps_a_projects_launches() {
    let home = Home::new();
    home.write(
        "state/config.toml",
        format!("[[wrap]]\ndir = {:?}\ncommand = ['env', 'WRAPPED=yes']\n", home.path("project")),
    );
    home.start("inside", "echo =$WRAPPED=");
    home.ok(&["new", "-n", "outside", "-C", "~", "--", "sh", "-c", "echo =$WRAPPED="]);
    home.wait_for("inside", "=yes=");
    home.wait_for("outside", "==");
}

#[test]
fn bad_input_names_its_cause_and_leaves_nothing() {
    let home = Home::new();
    home.start("taken", "exec cat");
    home.shell(
        "printf '#!/bin/sh\\r\\n' >crlf; printf '#!/no/python\\n' >orphan; chmod +x crlf orphan",
    );
    let cases: &[(i32, &[&str], &str)] = &[
        (1, &["new", "-a", "clod"], "there are claude, codex"),
        (1, &["new", "-a", "claude"], "npm install -g @anthropic-ai/claude-code"),
        (1, &["new", "--", "no-such-program"], "no program `no-such-program`"),
        (1, &["new", "--", "./crlf"], "Windows line endings"),
        (1, &["new", "--", "./orphan"], "/no/python"),
        (1, &["new", "-C", "nowhere"], "cannot use the folder"),
        (1, &["new", "-n", "taken"], "already named"),
        (2, &["new", "-n", "a\x1b[31m"], "no control characters"),
        (2, &["new", "-n", &"x".repeat(200)], "1 to 64 characters"),
        (2, &["new", "--size", "1x1"], "from 2x2"),
        (1, &["read", "ghost"], "`agents ls` lists them"),
        (1, &["stop", "ghost"], "`ghost`"),
        (2, &["keys", "taken", "ctrl-banana"], "is not a key"),
        (2, &["wait", "taken", "--state", "happy"], "expected one of"),
        (2, &["wait", "taken", "--text", "("], "unclosed group"),
        (124, &["wait", "taken", "--text", "never", "--timeout", "0.1"], "timed out"),
        (2, &["send", "taken", "hi", "--wait"], "no state rules"),
        (1, &[], "needs a terminal"),
    ];
    for (code, args, cause) in cases {
        let errors = home.exits(*code, args);
        assert_has(&errors, cause);
        assert!(!errors.contains('\x1b'));
    }
    assert_eq!(home.sessions().len(), 1);
    assert_eq!(std::fs::read_dir(home.path("state/sessions")).unwrap().count(), 1);
}

#[test]
fn read_gives_history_joined_lines_and_styles() {
    let home = Home::new();
    home.start("text", r"seq 100; printf '%0100d\n\033[31mred\033[0m\n' 7");
    home.ok(&["wait", "text"]);
    assert_eq!(home.ok(&["read", "text"]).lines().count(), 24);
    assert!(home.ok(&["read", "text", "--history"]).starts_with("1\n2\n"));
    assert_has(&home.ok(&["read", "text", "--join"]), &format!("\n{:0100}\n", 7));
    assert_has(&home.ok(&["read", "text", "--ansi"]), "\x1b[31mred\x1b[0m\n");
}

#[test]
fn status_starts_nothing_and_stop_leaves_no_process() {
    let home = Home::new();
    assert_has(&home.exits(1, &["server", "status"]), "not running");
    assert!(home.processes().is_empty());
    home.start("one", "exec cat");
    assert_eq!(home.server()["version"], agents::VERSION);
    home.ok(&["server", "stop"]);
    until_equal(|| home.processes().len(), 0);
    assert_eq!(home.session("one")["state"], "stopped");
}

#[test]
fn logs_hold_no_terminal_content() {
    let home = Home::new();
    home.start("one", "echo top-secret");
    home.ok(&["wait", "one"]);
    let log = home.shell("cat ../state/logs/*");
    assert!(log.contains("started") && !log.contains("top-secret"));
}

#[test]
fn doctor_and_completions_work() {
    let mut home = Home::new();
    home.install("tmux", "echo off");
    home.set("TMUX", "/nowhere,1,0");
    let report = home.ok(&["doctor"]);
    for part in [
        "shell is installed",
        "npm install -g @openai/codex",
        "set -s extended-keys on",
        "set -s set-clipboard on",
    ] {
        assert_has(&report, part);
    }
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&home.ok(&["completions", shell]), "restart");
    }
}
