//! The dialogs and failures of the five real CLIs.

use serde_json::{Value, json};

use super::dialog_id;
use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

fn allows_denies_and_refuses_a_stale_answer(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    // It is wider than the screen, and a wrap would lose some of its blanks.
    let command = format!("touch   once # {}end", "and so on ".repeat(12));
    lab.send("it", &format!("run {command}"), 3);
    assert_eq!(home.session("it")["dialog"]["command"], command);
    assert_has(&home.exits(1, &["answer", "it", "2"]), "takes `allow` or `deny`");
    let first = dialog_id(home, "it");
    kill(pid(&home.server()["pid"]));
    home.ok(&["answer", "it", "allow", "--dialog", &first]);
    home.wait_until("it", "idle");
    std::fs::remove_file(home.path("project/once")).unwrap();

    // It asks again, so the leave was for once.
    lab.send("it", &format!("run {command}"), 3);
    assert_has(&home.exits(1, &["answer", "it", "allow", "--dialog", &first]), "no longer shows");
    home.ok(&["answer", "it", "deny", "--dialog", &dialog_id(home, "it")]);
    home.wait_until("it", "idle");
    assert!(!home.path("project/once").exists());
    assert_eq!(home.session("it")["failed"], false);

    let failed = home.exits(1, &["send", "it", "fail 400", "--wait", "--timeout", "90"]);
    assert_has(&failed, "the turn of `it` failed: ");
    assert_has(&failed, "mock");
    lab.send("it", "say fine", 0);
    assert_eq!(home.session("it")["failed"], false);
}

fn takes_a_number_for_its_trust(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &["-C", "../untrusted"]);
    home.wait_until("it", "blocked");
    assert_has(&home.exits(1, &["answer", "it", "allow"]), "takes the number of a choice");
    let dialog = &home.session("it")["dialog"];
    assert_has(dialog["question"].as_str().unwrap(), "trust");
    let trusts = |label: &Value| {
        ["Yes", "Trust"].iter().any(|word| label.as_str().unwrap().starts_with(word))
    };
    let index = dialog["choices"].as_array().unwrap().iter().position(trusts).unwrap();
    home.ok(&["answer", "it", &(index + 1).to_string()]);
    home.wait_until("it", "idle");
}

/// Has the model call a tool, and returns the dialog that follows.
fn dialog_for(lab: &Lab, (tool, arguments): (&str, Value)) -> Value {
    lab.send("it", &format!("tool {tool} {arguments}"), 3);
    lab.home.session("it")["dialog"].clone()
}

fn deny(lab: &Lab) {
    lab.home.ok(&["answer", "it", "deny"]);
    lab.home.wait_until("it", "idle");
}

fn shows_all_or_cannot_be_allowed_in_a_small_pane(lab: &Lab) {
    let read_only: &[&str] = if lab.agent == "codex" { &["--", "-s", "read-only"] } else { &[] };
    lab.set(".config/opencode/opencode.json", &["permission", "edit"], "ask".into());
    lab.start("it", &[&["--size", "50x18"], read_only].concat());
    for lines in [2, 50] {
        let command = format!("touch made{}", "\n  echo more".repeat(lines));
        let plain = json!({ "command": command, "description": "Do it" });
        let call = match lab.agent {
            "claude" => ("Bash", plain),
            "codex" => {
                let arguments =
                    json!({ "cmd": command, "sandbox_permissions": "require_escalated" });
                ("exec_command", arguments)
            }
            "gemini" => ("run_shell_command", plain),
            _ => ("bash", plain),
        };
        let dialog = dialog_for(lab, call);
        assert_eq!((&dialog["command"], &dialog["can_allow"]), (&json!(command), &json!(true)));
        deny(lab);
    }

    let (path, text) = (lab.home.path("project/new.txt"), "+row\n".repeat(80));
    let call = match lab.agent {
        "claude" => ("Write", json!({ "file_path": path, "content": text })),
        "codex" => {
            let patch = format!("*** Begin Patch\n*** Add File: new.txt\n{text}*** End Patch");
            ("exec_command", json!({ "cmd": format!("apply_patch <<'EOF'\n{patch}\nEOF") }))
        }
        "gemini" => ("write_file", json!({ "file_path": path, "content": text })),
        "copilot" => ("create", json!({ "path": path, "file_text": text })),
        _ => ("write", json!({ "filePath": path, "content": text })),
    };
    assert_eq!(dialog_for(lab, call)["whole"], false);
    assert_has(&lab.home.exits(1, &["answer", "it", "allow"]), "may be hiding a part");
    deny(lab);
    assert!(!path.exists() && !lab.home.path("project/made").exists());
}

fn can_be_denied_in_the_smallest_pane(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    lab.send("it", &format!("run touch made # {}", "and so on ".repeat(12)), 3);
    let _window = Window::open(home, Host::sized(40, 12), &["attach", "it"]);
    let state = || {
        let dialog = &home.session("it")["dialog"];
        json!([dialog["choices"], dialog["can_allow"], dialog["can_deny"]])
    };
    until_equal(state, json!([[], false, true]));
    home.ok(&["answer", "it", "deny"]);
    assert!(!home.path("project/made").exists());
}

fn takes_a_number_for_a_question_of_the_model(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": "A colour" }));
    let asking = |key: &str, value: Value| {
        let question =
            json!({ "question": "Which one?", "header": "Hue", "options": options, key: value });
        json!({ "questions": [question] })
    };
    let call = match lab.agent {
        "claude" => ("AskUserQuestion", asking("multiSelect", false.into())),
        "codex" => {
            // Until its session has been set up, it forgets a change of mode.
            lab.send("it", "say hello", 0);
            home.ok(&["send", "it", "/plan"]);
            ("request_user_input", asking("id", "hue".into()))
        }
        "gemini" => ("ask_user", asking("type", "choice".into())),
        "copilot" => {
            let hue = json!({ "type": "string", "title": "Hue", "enum": ["Red", "Blue"] });
            let schema = json!({ "type": "object", "properties": { "hue": hue } });
            ("ask_user", json!({ "message": "Which one?", "requestedSchema": schema }))
        }
        _ => ("question", asking("multiple", false.into())),
    };
    assert_has(dialog_for(lab, call)["question"].as_str().unwrap(), "Which one?");
    assert_has(&home.exits(1, &["answer", "it", "3"]), "needs more than a key");
    home.ok(&["answer", "it", "2"]);
    home.wait_until("it", "idle");
    assert_has(&home.ok(&["read", "it", "--last"]), "Blue");
}

/// Each is a value in the agent's settings, or a line of Codex's table `tui`.
fn common_settings(agent: &str) -> Vec<(&'static str, Value)> {
    match agent {
        "claude" => vec![
            ("editorMode", "vim".into()),
            ("statusLine", json!({ "type": "command", "command": "echo one; echo two" })),
            ("tui", "default".into()),
            ("env.CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1".into()),
        ],
        "codex" => vec![
            ("vim_mode_default", true.into()),
            ("animations", false.into()),
            ("alternate_screen", "never".into()),
        ],
        "gemini" => vec![
            ("ui.useAlternateBuffer", true.into()),
            ("ui.useBackgroundColor", false.into()),
            ("ui.hideFooter", true.into()),
            ("ui.hideWindowTitle", true.into()),
            ("general.vimMode", true.into()),
        ],
        "copilot" => vec![("editorMode", "vim".into()), ("updateTerminalTitle", false.into())],
        _ => vec![("theme", "system".into())],
    }
}

/// Starts it beside a pane that then takes the focus.
fn go_through_a_dialog_without_the_focus(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    let window = Window::open(home, Host::sized(200, 40), &["attach", "it", "other"]);
    home.wait_until("it", "idle");
    window.wait_focus("2 it").prefix("l").wait_focus("1 other");
    lab.send("it", "say one", 0);
    lab.send("it", "run touch made", 3);
    assert_eq!(home.session("it")["dialog"]["command"], "touch made");
    deny(lab);
    lab.send("it", "say two", 0);
    assert_eq!(home.session("it")["turns"], 3);
    home.ok(&["rm", "-f", "it"]);
}

fn keeps_its_state_without_the_focus(lab: &Lab) {
    lab.home.start("other", "exec cat");
    go_through_a_dialog_without_the_focus(lab);

    lab.start("small", &[]);
    let window = Window::open(&lab.home, Host::sized(40, 12), &["attach", "small"]);
    lab.home.wait_until("small", "idle");
    window.prefix("1").wait_focus("1 other");
    lab.send("small", &format!("say {}", "and so on ".repeat(12)), 0);
}

fn keeps_its_state_under_each_common_setting(lab: &Lab) {
    lab.home.start("other", "exec cat");
    let file = match lab.agent {
        "codex" => ".codex/config.toml".into(),
        "opencode" => ".config/opencode/tui.json".into(),
        agent => format!(".{agent}/settings.json"),
    };
    let before = lab.home.file(&format!("home/{file}"));
    for (key, value) in common_settings(lab.agent) {
        eprintln!("with {key} = {value}");
        lab.home.write(&format!("home/{file}"), &before);
        match lab.agent {
            "codex" => lab.add_to_codex_config(&format!("[tui]\n{key} = {value}")),
            _ => lab.set(&file, &key.split('.').collect::<Vec<_>>(), value),
        }
        go_through_a_dialog_without_the_focus(lab);
    }
}

with_agents! {
    allows_denies_and_refuses_a_stale_answer: claude, codex, gemini, copilot, opencode;
    takes_a_number_for_its_trust: claude, codex, gemini, copilot;
    takes_a_number_for_a_question_of_the_model: claude, codex, gemini, copilot, opencode;
    shows_all_or_cannot_be_allowed_in_a_small_pane: claude, codex, gemini, copilot, opencode;
    can_be_denied_in_the_smallest_pane: copilot, opencode;
    keeps_its_state_without_the_focus: gemini;
    keeps_its_state_under_each_common_setting: claude, codex, gemini, copilot, opencode;
}
