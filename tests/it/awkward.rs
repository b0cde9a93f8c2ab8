//! Awkward prompts on the five real CLIs. Each reaches the model as written, or `send` fails and
//! the model gets nothing.

use base64::Engine;
use regex::Regex;
use serde_json::Value;

use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

/// Who refuses a prompt.
const NONE: &str = "";
const ALL: &str = "claude codex gemini copilot opencode";
const TRIMMERS: &str = "codex gemini copilot";
const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmM\
                       IQAAAABJRU5ErkJggg==";

fn start(lab: &Lab) {
    lab.home.write("project/bob-notes.txt", "notes\n");
    let picture = base64::engine::general_purpose::STANDARD.decode(PICTURE).unwrap();
    lab.home.write("project/shot.png", picture);
    lab.start("it", &[]);
    lab.home.wait_until("it", "idle");
}

/// The user's texts after the model's last answer, less what Copilot puts around each prompt.
fn newest_texts(request: &Value) -> Vec<String> {
    let added = r"(?s)\A<current_datetime>.*?>\n\n|\n*<(system_reminder|tagged_files)>.*\z";
    let added = Regex::new(added).unwrap();
    let items = ["messages", "input", "contents"].iter().find_map(|key| request[key].as_array());
    let is_answer = |item: &&Value| {
        item["role"] == "assistant" || item["role"] == "model" || item["type"] == "function_call"
    };
    let newest = items.into_iter().flatten().rev().take_while(|item| !is_answer(item));
    let mut texts = Vec::new();
    for item in newest.filter(|item| item["role"] == "user") {
        let blocks = ["content", "parts"].iter().filter_map(|key| item[key].as_array()).flatten();
        texts.extend(item["content"].as_str());
        texts.extend(blocks.filter_map(|block| block["text"].as_str()));
    }
    texts.into_iter().map(|text| added.replace_all(text, "").into()).collect()
}

/// What the model got in each turn since the log was `skipped` bytes long.
pub fn prompts_since(lab: &Lab, skipped: usize) -> Vec<Vec<String>> {
    let log = lab.home.file("requests");
    // Those without tools, or with a schema, ask for a title.
    let is_turn = |line: &&str| line.contains("\"tools\": [{") && !line.contains("json_schema");
    log[skipped..]
        .lines()
        .filter(is_turn)
        .map(|line| newest_texts(&line.parse().unwrap()))
        .collect()
}

/// Returns what went wrong.
fn try_prompt(lab: &Lab, text: &str, is_refused: bool) -> Option<String> {
    let skipped = lab.home.file("requests").len();
    let output = lab.home.pipe(&["send", "it", "-", "--wait", "--timeout", "90"], text);
    let turns = prompts_since(lab, skipped);
    let is_it = |got: &String| got.strip_suffix(' ').unwrap_or(got) == text.trim_end_matches(' ');
    let errors = String::from_utf8_lossy(&output.stderr);
    let is_right = match (output.status.code(), &turns[..]) {
        (Some(0), [texts]) => !is_refused && texts.iter().any(is_it),
        (Some(1), []) => is_refused && errors.contains("the prompt was not sent"),
        _ => false,
    };
    let starts = |texts: &Vec<String>| texts.iter().map(|text| format!("{text:.200}")).collect();
    let got: Vec<Vec<String>> = turns.iter().map(starts).collect();
    let status = output.status;
    let screen = || lab.home.ok(&["read", "it"]);
    (!is_right).then(|| format!("{text:.60?}: {status} {errors} {got:?}\n{}", screen().trim_end()))
}

#[track_caller]
fn assert_table<T: AsRef<str>>(lab: &Lab, table: &[(T, &str)]) {
    let wrong = |(text, refusers): &(T, &str)| {
        try_prompt(lab, text.as_ref(), refusers.split(' ').any(|name| name == lab.agent))
    };
    let faults: Vec<String> = table.iter().filter_map(wrong).take(4).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn thanks_bob(lab: &Lab) {
    start(lab);
    assert_table(lab, &[("thank @bob", "gemini"), ("/etc/hosts is wrong", NONE), ("!ls", ALL)]);
}

fn takes_each_first_and_last_character(lab: &Lab) {
    start(lab);
    let marks = (' '..='~').filter(char::is_ascii_punctuation);
    let mut table: Vec<(String, &str)> = Vec::new();
    for mark in marks.filter(|mark| !"/!".contains(*mark)) {
        table.push((format!("{mark}zebra then {mark}"), NONE));
    }
    table.extend(["/", "!"].map(|mark| (format!("ends in {mark}"), NONE)));
    table.extend(["?", "#", "@", "&", "\\"].map(|mark| (mark.into(), NONE)));
    table.extend(["#1", "$sk", ":smile", "/cle", "a\\"].map(|word| (format!("see {word}"), NONE)));
    assert_table(lab, &table);
}

fn takes_awkward_texts(lab: &Lab) {
    start(lab);
    let path = |name| lab.home.path("project").join(name).display().to_string();
    let lines =
        |count| (0..count).map(|n| format!("line {n},  x\n\n  ")).collect::<String>() + "end";
    assert_table(
        lab,
        &[
            ("!important: be brief", ALL),
            ("$", "copilot"),
            ("/tmp is full", "codex copilot"),
            ("/nosuch thing here", "claude codex copilot"),
            ("/clear the cache please", "claude codex gemini copilot"),
            ("// a comment", NONE),
            ("/ is full", "claude copilot"),
            ("exit", "claude copilot opencode"),
            (":q", "claude opencode"),
            ("@bob hello", "gemini"),
            ("read @bob-notes.txt", NONE),
            ("write to ann@example.com", NONE),
            ("  indented", TRIMMERS),
            ("\nafter a blank line", TRIMMERS),
            (&format!("  {}", lines(5)), TRIMMERS),
            ("ends in a space ", NONE),
            ("ends in a tab\t", "claude codex gemini copilot"),
            ("a\ttab", "claude copilot"),
            ("first\n/clear\n!ls\n@", NONE),
            ("日本語 é 👩\u{200d}💻 no\u{a0}break", NONE),
            ("zero\u{200b}width", "claude gemini"),
            (&path("bob-notes.txt"), NONE),
            (&path("shot.png"), "copilot"),
            (&"long ".repeat(1000), NONE),
            (&lines(300), NONE),
            (&lines(2000), "copilot"),
            ("and the box is free", NONE),
        ],
    );
}

const SAMPLE: [(&str, &str); 4] = [
    ("dd is no key", NONE),
    ("thank @nobody", NONE),
    ("one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\neleven \\", NONE),
    ("/etc/hosts is wrong", NONE),
];

fn takes_prompts_in_vim_mode(lab: &Lab) {
    match lab.agent {
        "claude" => lab.set(".claude/settings.json", &["editorMode"], "vim".into()),
        "codex" => lab.add_to_codex_config("[tui]\nvim_mode_default = true"),
        "gemini" => lab.set(".gemini/settings.json", &["general", "vimMode"], true.into()),
        _ => lab.set(".copilot/settings.json", &["editorMode"], "vim".into()),
    }
    start(lab);
    assert_table(lab, &SAMPLE[..1]);
    for case in SAMPLE {
        let is_inserting = || {
            let screen = lab.home.ok(&["read", "it"]);
            screen.contains("INSERT") && !screen.contains("[NORMAL]")
        };
        if is_inserting() {
            lab.home.ok(&["keys", "it", "esc"]);
        }
        until_equal(is_inserting, false);
        assert_table(lab, &[case]);
    }
}

fn takes_prompts_under_its_paste_settings(lab: &Lab) {
    match lab.agent {
        "claude" => lab.set(".claude/settings.json", &["tui"], "default".into()),
        "codex" => lab.add_to_codex_config("[tui]\ndisable_paste_burst = true"),
        "gemini" => lab.set(".gemini/settings.json", &["ui", "escapePastedAtSymbols"], true.into()),
        "copilot" => lab.set(".copilot/settings.json", &["compactPaste"], false.into()),
        _ => {
            let path = ["experimental", "disable_paste_summary"];
            lab.set(".config/opencode/opencode.json", &path, true.into());
        }
    }
    start(lab);
    assert_table(lab, &SAMPLE);
    assert_table(lab, &[("a long line\n".repeat(100) + "end", NONE)]);
}

fn takes_prompts_once_told_of_its_submit_key(lab: &Lab) {
    let (file, bindings) = match lab.agent {
        "claude" => (
            ".claude/keybindings.json",
            r#"{"bindings": [
                {"context": "Chat", "bindings": {"enter": "chat:newline", "alt+s": "chat:submit"}}
            ]}"#,
        ),
        "gemini" => (
            ".gemini/keybindings.json",
            r#"[{"command": "-input.submit", "key": "enter"},
                {"command": "input.newline", "key": "enter"},
                {"command": "input.submit", "key": "alt+s"}]"#,
        ),
        _ => (
            ".config/opencode/tui.json",
            r#"{"keybinds": {"input_submit": "alt+s", "input_newline": "return"}}"#,
        ),
    };
    if lab.agent == "codex" {
        let keys = "[tui.keymap]\ncomposer.submit = 'alt-s'\neditor.insert_newline = 'enter'";
        lab.add_to_codex_config(keys);
    } else {
        lab.home.write(&format!("home/{file}"), bindings);
    }
    start(lab);
    let advice = lab.home.exits(1, &["send", "it", "say hello"]);
    assert_has(&advice, "input.submit");
    assert_has(&advice, &format!("agents/{}.toml", lab.agent));
    assert!(prompts_since(lab, 0).is_empty());

    lab.home.write(&format!("state/agents/{}.toml", lab.agent), "input.submit = 'alt-s'");
    lab.home.ok(&["restart", "it"]);
    assert_table(lab, &SAMPLE);
    lab.send("it", "/clear", 0);
    assert_table(lab, &SAMPLE[..1]);
}

// Opencode has no vim mode, and Copilot's keys are fixed.
with_agents! {
    thanks_bob: claude, codex, gemini, copilot, opencode;
    takes_each_first_and_last_character: claude, codex, gemini, copilot, opencode;
    takes_awkward_texts: claude, codex, gemini, copilot, opencode;
    takes_prompts_in_vim_mode: claude, codex, gemini, copilot;
    takes_prompts_under_its_paste_settings: claude, codex, gemini, copilot, opencode;
    takes_prompts_once_told_of_its_submit_key: claude, codex, gemini, opencode;
}
