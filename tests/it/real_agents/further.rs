//! What pi, Kilo, Qwen Code, Vibe and Cline do beyond the shared suite.

use serde_json::{Value, json};

use super::suite::{as_typed, start_asking};
use super::{Lab, with_agents};
use crate::awkward::prompts_since;
use crate::capture::transcripts::prompts;
use crate::harness::*;

fn takes_a_text_as_written_or_refuses_it(lab: &Lab) {
    let home = &lab.home;
    let path = |name| home.path("project").join(name).display().to_string();
    home.write("project/notes.txt", "notes\n");
    home.write("project/shot.png", b"\x89PNG\r\n\x1a\n");
    lab.start("it", &[]);
    for (text, refusers) in [
        ("!important", "pi kilo qwen vibe"),
        ("/tmp is full", "qwen"),
        ("/ is full", "qwen"),
        ("/clear the cache please", "qwen vibe cline"),
        ("exit", "kilo qwen vibe"),
        ("  indented", "pi qwen vibe cline"),
        ("a\ttab", "pi"),
        ("first\n@second", "qwen"),
        ("first\n/clear\n!ls", ""),
        ("?zebra then ?", ""),
        ("&zebra then \\", ""),
        ("thank @note", ""),
        (&path("notes.txt"), ""),
        (&path("shot.png"), ""),
    ] {
        let skipped = home.file("requests").len();
        let is_refused = refusers.split(' ').any(|name| name == lab.agent);
        lab.send("it", text, is_refused.into());
        // `send` does not wait long for a turn after what looks like a command.
        eventually(|| {
            let arrived = prompts_since(lab, skipped).concat();
            let is_right = arrived.iter().any(|got| as_typed(got) == text) != is_refused;
            if is_right { Ok(()) } else { Err(format!("{text:?} gave {arrived:?}")) }
        });
    }
}

/// Has the model call a tool, and returns the dialog that follows.
fn dialog_for(lab: &Lab, tool: &str, arguments: Value) -> Value {
    lab.send("it", &format!("tool {tool} {arguments}"), 3);
    until_equal(|| lab.home.session("it")["dialog"]["choices"][1].is_string(), true);
    lab.home.session("it")["dialog"].clone()
}

fn answer(lab: &Lab, answer: &str) {
    lab.home.ok(&["answer", "it", answer]);
    lab.home.wait_until("it", "idle");
}

fn shows_a_long_command_whole_and_allows_no_cut_edit(lab: &Lab) {
    let home = &lab.home;
    lab.set(".config/kilo/kilo.json", &["permission", "edit"], "ask".into());
    start_asking(lab, &["--size", "60x24"]);
    let command = format!("touch made{}", "\n  echo more".repeat(50));
    let dialog = match lab.agent {
        "qwen" => dialog_for(lab, "run_shell_command", json!({ "command": command })),
        "cline" => dialog_for(lab, "run_commands", json!({ "commands": [command] })),
        "kilo" => dialog_for(lab, "bash", json!({ "command": command, "description": "Do it" })),
        _ => dialog_for(lab, "bash", json!({ "command": command })),
    };
    assert_eq!((&dialog["command"], &dialog["can_allow"]), (&json!(command), &json!(true)));
    answer(lab, "deny");

    // Vibe asks only about a file outside the project.
    let path = home.path(if lab.agent == "vibe" { "new.txt" } else { "project/new.txt" });
    let text = "row\n".repeat(80);
    let dialog = match lab.agent {
        "qwen" => dialog_for(lab, "write_file", json!({ "file_path": path, "content": text })),
        "cline" => dialog_for(lab, "editor", json!({ "path": path, "new_text": text })),
        "kilo" => dialog_for(lab, "write", json!({ "filePath": path, "content": text })),
        _ => dialog_for(lab, "write_file", json!({ "path": path, "content": text })),
    };
    assert_eq!(dialog["whole"], false);
    assert_has(&home.exits(1, &["answer", "it", "allow"]), "may be hiding a part");
    answer(lab, "deny");
    assert!(!path.exists() && !home.path("project/made").exists());
}

fn takes_a_number_for_a_question(lab: &Lab) {
    lab.start("it", &[]);
    let options = ["Red", "Blue"].map(|label| json!({ "label": label, "description": "A colour" }));
    let question = json!({ "question": "Which one?", "header": "Hue", "options": options });
    let questions = json!({ "questions": [question] });
    let dialog = match lab.agent {
        "cline" => {
            let question = json!({ "question": "Which one?", "options": ["Red", "Blue"] });
            dialog_for(lab, "ask_question", question)
        }
        "kilo" => dialog_for(lab, "question", questions),
        _ => dialog_for(lab, "ask_user_question", questions),
    };
    assert_has(dialog["question"].as_str().unwrap(), "Which one?");
    // Cline's first frame has no room for the last choice.
    until_equal(|| lab.home.session("it")["dialog"]["manual"][0].clone(), 3);
    assert_has(&lab.home.exits(1, &["answer", "it", "3"]), "needs more than a key");
    answer(lab, "2");
    lab.home.wait_for("it", r"(result:(?s:.*)|⎿ )Blue");
}

fn takes_a_number_for_its_trust(lab: &Lab) {
    let home = &lab.home;
    lab.set(".qwen/settings.json", &["security", "folderTrust", "enabled"], true.into());
    home.write("untrusted/.pi/settings.json", "{}");
    home.write("untrusted/AGENTS.md", "Be brief.");
    lab.start("it", &["-C", "../untrusted"]);
    home.wait_until("it", "blocked");
    until_equal(|| home.session("it")["dialog"]["choices"][1].is_string(), true);
    assert_has(&home.session("it")["reason"].to_string().to_lowercase(), "trust");
    assert_has(&home.exits(1, &["answer", "it", "allow"]), "takes the number of a choice");
    answer(lab, "1");
    lab.send("it", "say hello", 0);
}

fn works_in_a_small_pane_without_the_focus(lab: &Lab) {
    let home = &lab.home;
    home.start("other", "exec cat");
    start_asking(lab, &[]);
    let window = Window::open(home, Host::sized(130, 30), &["attach", "it", "other"]);
    home.wait_until("it", "idle");
    window.wait_focus("2 it").prefix("l").wait_focus("1 other");
    // After these, Qwen Code suggests a prompt in its box.
    for word in ["one", "two", "three"] {
        lab.send("it", &format!("say {word}"), 0);
    }
    if lab.agent != "pi" {
        lab.send("it", "run touch made", 3);
        until_equal(|| home.session("it")["dialog"]["command"].clone(), "touch made");
        answer(lab, "allow");
    }
    lab.send("it", &format!("say {}", "and so on ".repeat(12)), 0);
}

fn is_forked_and_takes_over_from_another(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &["--prompt", "say zebrafig"]);
    until_equal(|| home.session("it")["conversation_id"].is_string(), true);
    home.wait_until("it", "idle");
    home.ok(&["resume", "it", "-n", "fork"]);
    lab.send("fork", "recall zebrafig", 0);
    assert_eq!(home.ok(&["read", "fork", "--last"]).trim(), "found");
    assert_eq!(prompts(home, "it").len(), 1);

    home.ok(&["resume", "it", "-n", "other", "-a", "vibe"]);
    until_equal(|| home.session("other")["turns"].clone(), 1);
    lab.send("other", "recall zebrafig", 0);
    home.wait_for("other", r"\bfound\b");
}

fn is_denied_a_command_in_a_headless_turn(lab: &Lab) {
    let home = &lab.home;
    lab.set(".qwen/settings.json", &["tools", "approvalMode"], "yolo".into());
    let ask = ["ask", "-n", "it", "-a", lab.agent, "Please\nrun touch made"];
    assert_has(&home.exits(3, &ask), "touch made");
    assert!(!home.path("project/made").exists());
    let is_daemon = |pid: &u32| {
        let words = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        words.contains("daemon")
    };
    assert!(!home.processes().iter().any(is_daemon));
}

fn is_blocked_by_a_menu_that_a_command_has_opened(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    lab.send("it", "say hello", 0);
    let commands: &[&str] = match lab.agent {
        "pi" => &["/model", "/tree", "/resume", "/settings"],
        "kilo" => &["/models"],
        _ => &["/model"],
    };
    for command in commands {
        home.ok(&["send", "it", command]);
        home.wait_until("it", "blocked");
        assert_has(&home.exits(1, &["send", "it", "say no"]), "waiting for an answer");
        lab.interrupt("it");
    }
}

fn has_a_rewind_left_out_of_its_capture(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    for word in ["one", "zebrafig"] {
        lab.send("it", &format!("say {word}"), 0);
    }
    let press = |keys: &[&str], until: &str| {
        home.ok(&[&["keys", "it"], keys].concat());
        home.wait_for("it", until);
    };
    if lab.agent == "pi" {
        home.ok(&["send", "it", "/tree"]);
        press(&["up"], "› • user: say zebrafig");
        press(&["enter"], "→ No summary");
        press(&["enter"], "Navigated");
    } else {
        press(&["esc"], "(?i)esc again");
        press(&["esc"], "› #2 say zebrafig");
        press(&["enter"], "› Restore conversation only");
        press(&["enter"], "Conversation rewound");
    }
    home.wait_until("it", "idle");
    home.ok(&["keys", "it", "ctrl-e", "ctrl-u"]);
    lab.send("it", "say two", 0);
    until_equal(|| prompts(home, "it"), ["say one", "say two"]);
    // The agent's own resume is the measure.
    home.ok(&["restart", "it"]);
    lab.send("it", "recall zebrafig", 0);
    assert_eq!(home.ok(&["read", "it", "--last"]).trim(), "missing");
}

with_agents! {
    is_blocked_by_a_menu_that_a_command_has_opened: pi, kilo, qwen, vibe, cline;
    has_a_rewind_left_out_of_its_capture: pi, qwen;
    is_denied_a_command_in_a_headless_turn: kilo, qwen, vibe, cline;
    takes_a_text_as_written_or_refuses_it: pi, kilo, qwen, vibe, cline;
    shows_a_long_command_whole_and_allows_no_cut_edit: kilo, qwen, vibe, cline;
    takes_a_number_for_a_question: kilo, qwen, vibe, cline;
    takes_a_number_for_its_trust: pi, qwen, vibe;
    works_in_a_small_pane_without_the_focus: pi, kilo, qwen, vibe, cline;
    is_forked_and_takes_over_from_another: pi, kilo, qwen, cline;
}
