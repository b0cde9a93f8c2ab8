//! A setting that protects the user fails closed: a mistake that could hide one stops the work.

use serde_json::{Value, json};

use crate::harness::*;

const CONFIG: &str = "state/config.toml";
const LAUNCH: [&str; 4] = ["new", "--", "touch", "ran"];

/// A home with one conversation of Claude Code's, begun elsewhere in `/srv/private`.
fn home_with_a_conversation() -> Home {
    let home = Home::new();
    let prompt = json!({
        "type": "user",
        "sessionId": "one",
        "uuid": "first",
        "cwd": "/srv/private",
        "timestamp": "2026-01-01T00:00:00Z",
        "message": { "role": "user", "content": "the merger" },
    });
    home.write("home/.claude/projects/p/one.jsonl", format!("{prompt}\n"));
    home
}

fn conversations(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.ok(&["history", "--json"])).unwrap()
}

#[track_caller]
fn assert_launch_is_refused(home: &Home, place: &str) {
    assert_has(&home.exits(1, &LAUNCH), place);
    assert!(home.sessions().is_empty());
    assert!(!home.path("project/ran").exists());
}

#[test]
fn a_typo_that_could_drop_the_sandbox_refuses_the_launch() {
    let home = Home::new();
    for (config, line) in [
        ("[sandbox]\ndefault = bwrap\n", 2),
        ("[sandbox]\ndefualt = 'bwrap'\n", 2),
        ("theme = 'nord'\n[sandbx]\ndefault = 'bwrap'\n", 2),
        ("[sandbox\ndefault = 'bwrap'\n", 1),
        ("[sandbox]\ndefault = 'none'\ndefault = 'bwrap'\n", 3),
        ("[ui]\nmouse = true\nsandbox.default = 'bwrap'\n", 3),
        ("history.disk = 'false'\n", 1),
        ("[[wrap]]\ndir = '/'\ncommand = 'firejail'\n", 3),
    ] {
        home.write(CONFIG, config);
        assert_launch_is_refused(&home, &format!("config.toml:{line}: "));
    }
}

#[test]
fn a_config_that_cannot_be_read_refuses_the_launch() {
    let home = Home::new();
    let oversized = "#".repeat(2 << 20);
    let many_mistakes = format!("[ui]\n{}", "mouse = maybe\n".repeat(60));
    for config in [b"# caf\xe9\n".as_slice(), oversized.as_bytes(), many_mistakes.as_bytes()] {
        home.write(CONFIG, config);
        assert_launch_is_refused(&home, "config.toml");
    }
    for replacement in ["ln -s gone config.toml", "mkdir config.toml", "mkfifo config.toml"] {
        home.shell(&format!("cd ../state; rm -r config.toml; {replacement}"));
        assert_launch_is_refused(&home, "config.toml");
    }
}

#[test]
fn choosing_no_sandbox_does_not_get_past_a_typo() {
    let home = Home::new();
    home.write(CONFIG, "[sandbox]\ndefualt = 'bwrap'\n");
    assert_has(&home.exits(1, &["new", "--sandbox", "none"]), "config.toml:2: ");
}

#[test]
fn a_restart_waits_for_the_typo_to_be_mended() {
    let home = Home::new();
    home.start("job", "echo started; exec cat");
    home.write(CONFIG, "history.disk = flase\n");
    assert_has(&home.exits(1, &["restart", "job"]), "config.toml:1: ");
    home.write(CONFIG, "history.disk = false\n");
    home.ok(&["restart", "job"]);
}

#[test]
fn an_editor_opens_despite_a_typo() {
    let mut home = Home::new();
    home.install("editor", "echo the editor is open; exec cat");
    home.set("EDITOR", "editor");
    home.start("job", "exec cat");
    home.write(CONFIG, "[sandbx]\n");
    home.attach("job").prefix("E").wait_for("the editor is open");
}

#[test]
fn a_mistake_in_a_harmless_setting_refuses_nothing() {
    let home = home_with_a_conversation();
    home.write(CONFIG, "theme = default\ncapture.outside = true\n[ui]\nmuose = false\n");
    home.ok(&LAUNCH);
    let id = conversations(&home)[0]["id"].as_str().unwrap().to_owned();
    home.ok(&["export", &id, "-o", "out.md"]);
}

#[test]
fn nothing_is_captured_while_its_settings_are_in_doubt() {
    let home = home_with_a_conversation();
    home.write(CONFIG, "[capture]\noutside = true\nskip_dirs = '/srv/private'\n");
    assert!(conversations(&home).is_empty());
    let problems = home.server()["problems"].to_string();
    assert_has(&problems, "config.toml:3: ");
    assert_has(&problems, "capture is paused");

    home.write(CONFIG, "[capture]\noutside = true\nskip_dirs = ['/srv/other']\n");
    assert_eq!(conversations(&home).len(), 1);
}

#[test]
fn nothing_is_exported_or_handed_off_while_the_secrets_mode_is_in_doubt() {
    let home = home_with_a_conversation();
    home.write(CONFIG, "capture.outside = true\nsecrets.mode = block\n");
    let id = conversations(&home)[0]["id"].as_str().unwrap().to_owned();
    assert_has(&home.exits(1, &["export", &id, "-o", "out.md"]), "config.toml:2: ");
    assert!(!home.path("project/out.md").exists());

    home.shell("git init -q; git -c user.name=P -c user.email=p@x commit -q --allow-empty -m one");
    home.start("job", "exec cat");
    assert_has(&home.exits(1, &["handoff", "job"]), "config.toml:2: ");
    assert!(!home.path("project/.agents").exists());
}

#[test]
fn a_typo_in_an_agents_file_keeps_it_and_its_presets_out_of_a_sandbox() {
    let home = Home::new();
    home.install("claude", "exec cat");
    home.write("state/agents/claude.toml", "[sandbox]\nlogns = []\n");
    home.write("state/agents/work.toml", "extends = 'claude'");
    for agent in ["claude", "work"] {
        let refusal = home.exits(1, &["new", "-a", agent, "--sandbox", "bwrap"]);
        assert_has(&refusal, "no sandbox starts");
        assert_has(&refusal, "claude.toml:2");
    }
    home.ok(&["new", "-a", "claude"]);
}
