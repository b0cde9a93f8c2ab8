//! What scripts and newcomers ask of the command line: JSON, filters, waits, help and wrong words.

use serde_json::Value;

use crate::harness::*;
use crate::state::report;

fn puppets(names: &[&str]) -> Home {
    let home = Home::new();
    for name in names {
        home.puppet(name, None);
    }
    home
}

#[test]
fn new_prints_its_session_as_json_and_ls_filters_by_state() {
    let home = puppets(&["asks"]);
    let new: Value = home.ok(&["new", "--json", "-n", "runs", "--", "cat"]).parse().unwrap();
    assert_eq!([&new["name"], &new["id"]], [&"runs".into(), &home.session("runs")["id"]]);
    home.start("ended", "true");
    home.print("asks", report("blocked", "may I?"));
    home.wait_until("asks", "blocked");
    home.wait_until("ended", "exited");

    let names = |states| {
        let found: Vec<Value> =
            serde_json::from_str(&home.ok(&["ls", "--json", "--state", states])).unwrap();
        found.iter().map(|session| session["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("Blocked,exited"), ["asks", "ended"]);
    assert!(names("idle").is_empty());
    assert_eq!(home.ok(&["ls", "--state", "blocked"]).lines().count(), 2);
    assert_has(&home.exits(0, &["ls", "--state", "idle,working"]), "no session is idle or working");
    assert_has(&home.exits(2, &["ls", "--state", "happy"]), "expected one of");
}

#[test]
fn a_wait_for_any_names_the_one_and_outlasts_an_upgrade_and_the_end_of_another() {
    let home = puppets(&["a", "b", "c"]);
    let waiting = home.spawn(&["wait", "a", "b", "c", "--any", "--state", "blocked"]);
    home.ok(&["stop", "a"]);
    home.ok(&["server", "upgrade"]);
    home.print("c", report("blocked", "may I?"));
    assert_eq!(succeeded(waiting.finish()), "c\n");

    let now = ["--state", "blocked", "--timeout", "0"];
    assert_eq!(home.ok(&[&["wait", "--any", "b", "c"], &now[..]].concat()), "c\n");
    assert_eq!(home.ok(&[&["wait", "--any", "c"], &now[..]].concat()), "c\n");
    assert_eq!(home.ok(&[&["wait", "c"], &now[..]].concat()), "");
    let late = home.exits(124, &[&["wait", "--any", "a", "b"], &now[..]].concat());
    assert_has(&late, "`a` ended first: stopped\nagents: timed out waiting for `b`");
    assert_has(&home.exits(1, &["wait", "--any", "a", "--text", "x"]), "no session is left");
    assert_has(&home.exits(1, &[&["wait", "--any", "c", "ghost"], &now[..]].concat()), "`ghost`");
}

#[test]
fn a_wait_for_all_names_those_that_are_late_and_fails_once_one_cannot_get_there() {
    let home = puppets(&["a", "b", "c"]);
    let waiting = home.spawn(&["wait", "a", "b", "a", "--text", "ready"]);
    home.print("a", "ready");
    home.wait_for("a", "ready");
    let late = home.exits(124, &["wait", "c", "b", "a", "--text", "ready", "--timeout", "0.1"]);
    assert_eq!(late, "agents: timed out waiting for `b`, `c`\n");
    home.print("b", "ready");
    assert_eq!(succeeded(waiting.finish()), "");

    home.ok(&["stop", "b"]);
    assert_has(&home.exits(1, &["wait", "a", "b", "--state", "idle"]), "`b` ended first");
    let ending = home.spawn(&["wait", "a", "b", "c"]);
    home.ok(&["stop", "a", "c"]);
    succeeded(ending.finish());
}

#[test]
fn an_unknown_command_is_named_whatever_follows_it() {
    let home = Home::new();
    let kill = "`kill` is not a command; did you mean `agents stop`?";
    let cases: &[(&[&str], &str)] = &[
        (&["kill"], kill),
        (&["kill", "api"], kill),
        (&["kill", "ls"], kill),
        (&["kill", "-9", "api"], kill),
        (&["kill", "--help"], kill),
        (&["--host", "build", "kill", "api"], kill),
        (&["restrat", "api"], "did you mean `agents restart`?"),
        (&["LS", "--json"], "did you mean `agents ls`?"),
        (&["xyzzy", "api"], "`agents --help` lists them"),
        (&["./api"], "`agents -n NAME PATH`"),
        (&["\x1b[2J", "api"], "is not a command"),
        (&["stop", "--nope"], "'--nope'"),
        (&["-n", "api", "here", "extra"], "'extra'"),
    ];
    for (args, cause) in cases {
        let errors = home.exits(2, args);
        assert_has(&errors, cause);
        assert!(!errors.contains('\x1b'));
    }
    assert!(home.processes().is_empty());
}

#[test]
fn help_groups_the_commands_and_each_has_its_own_words() {
    let home = Home::new();
    for word in ["--help", "help"] {
        let help = home.ok(&[word]);
        assert_has(&help, "Manage sessions:\n  rename ");
        assert_has(&help, "--host");
        assert!(!help.contains("keeper") && !help.contains('\x1b'), "{help}");
    }
    let summary = home.ok(&["-h"]);
    assert!(summary.lines().count() < 30 && summary.contains("agents new -n api"), "{summary}");
    assert!(!home.ok(&["pickup", "-h"]).contains("--branch"));
    for args in [["resume", "--help"], ["help", "resume"]] {
        let help = home.ok(&args);
        assert_has(&help, "The agent that goes on with it");
        assert!(!help.contains("the whole command") && !help.contains("this one"), "{help}");
    }
}

#[test]
fn explain_and_doctor_print_json() {
    let home = Home::new();
    home.ok(&["new", "-n", "it", "--", "cat"]);
    let explained: Value = home.ok(&["explain", "it", "--json"]).parse().unwrap();
    assert_eq!(explained["id"], home.session("it")["id"]);
    assert!(explained["evidence"].is_array(), "{explained}");
    let findings: Value = home.ok(&["doctor", "--json"]).parse().unwrap();
    assert_eq!(findings[0]["grade"], "ok");
    assert_has(findings[0]["message"].as_str().unwrap(), "config, theme and keymap");
}
