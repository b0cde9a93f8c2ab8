//! Gemini's chats, written as it writes them.

use serde_json::json;

use super::*;

const SESSION: &str = "51fe6c3f-19a6-4c72-897e-eeadca85d455";
const CHATS: &str = "home/.gemini/tmp/app/chats";
const FILE: &str = "home/.gemini/tmp/app/chats/session-2026-12-25T17-31-51fe6c3f.jsonl";

/// Its text is its id too.
fn user(text: &str) -> Value {
    json!({ "id": text, "type": "user", "content": [{ "text": text }] })
}

fn agent(text: &str) -> Value {
    let tokens = json!({ "input": 100, "cached": 60, "output": 6, "thoughts": 4, "total": 110 });
    json!({ "id": text, "type": "gemini", "content": text, "tokens": tokens, "model": "big" })
}

fn header() -> Value {
    json!({ "sessionId": SESSION })
}

#[test]
fn a_rewind_is_left_out_and_a_summary_repeats_no_turn() {
    let home = capturing();
    home.write(FILE, lines(&[header(), user("one"), agent("1"), user("two"), agent("2")]));
    let chat = only(&home, "two");
    let mut copy = user("three");
    copy["id"] = "copy".into();
    let rest = [
        json!({ "$rewindTo": "two" }),
        user("three"),
        user("<state_snapshot>so far</state_snapshot>"),
        copy,
        json!({ "$patch": { "removeIds": ["one", "1", "three"] } }),
        user("four"),
    ];
    append(&home, FILE, &rest);
    assert_eq!(only(&home, "")["tokens"], 50);
    assert_eq!(prompts(&home, id(&chat)), ["one", "three", "four"]);

    append(&home, FILE, &[json!({ "$rewindTo": "copy" })]);
    assert_eq!(prompts(&home, id(&only(&home, ""))), ["one"]);
    append(&home, FILE, &[json!({ "$rewindTo": "one" })]);
    assert_eq!(only(&home, "")["messages"], 0);
}

#[test]
fn cached_input_thoughts_and_subagents_count_as_in_every_tool() {
    let home = capturing();
    home.write(&format!("{CHATS}/{SESSION}/helper.jsonl"), lines(&[user("help"), agent("2")]));
    home.write(FILE, lines(&[header(), user("one"), agent("1"), agent("1")]));
    assert_eq!(usage(&home, &only(&home, "")), ["big 80 20 120 0"]);
}

#[test]
fn an_older_chat_in_one_json_file_is_found_and_yields_to_its_copy_in_lines() {
    let home = capturing();
    let older = FILE.trim_end_matches('l');
    let chat = json!({ "sessionId": SESSION, "messages": [user("one"), agent("1")] });
    home.write("home/.gemini/tmp/app/.project_root", "/srv/app\n");
    home.write(older, format!("{chat:#}"));
    let found = only(&home, "one");
    assert_eq!([&found["native_id"], &found["dir"]], [SESSION, "/srv/app"]);
    assert_eq!(found["tokens"], 50);

    home.write(FILE, lines(&[header(), user("one"), agent("1"), user("two")]));
    only(&home, "two");
    home.write(older, chat.to_string());
    assert_eq!(prompts(&home, id(&only(&home, ""))), ["one", "two"]);
}

#[test]
fn a_command_has_failed_only_if_its_exit_code_says_so() {
    let home = capturing();
    let call = |output: &str| {
        let result = json!([{ "functionResponse": { "response": { "output": output } } }]);
        json!({ "id": output, "name": "run_shell_command", "status": "success", "result": result })
    };
    let mut reply = agent("1");
    reply["toolCalls"] = json!([call("a\nExit Code: 0"), call("b\nExit Code: 2")]);
    home.write(FILE, lines(&[header(), user("one"), reply]));
    let turns = turns(&home, id(&only(&home, "one")));
    assert_eq!(
        turns[turns.len() - 2..],
        ["Result: a\nExit Code: 0", "Result, failed: b\nExit Code: 2"]
    );
}
