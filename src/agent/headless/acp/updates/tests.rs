use serde_json::json;

use super::super::permission::Request;
use super::*;

fn words(text: &str) -> Value {
    json!([{ "type": "content", "content": { "type": "text", "text": text } }])
}

#[test]
fn cached_input_and_thoughts_count_once_however_the_agent_adds_them() {
    let expected =
        Usage { input_tokens: 40, output_tokens: 10, cache_read_tokens: 60, cache_write_tokens: 0 };
    for (input, output) in [(40, 10), (100, 10), (40, 6), (100, 6)] {
        let counts = json!({
            "inputTokens": input, "outputTokens": output, "totalTokens": 110,
            "cachedReadTokens": 60, "thoughtTokens": 4,
        });
        assert_eq!(usage(&counts), Some(expected), "{counts}");
    }
    assert_eq!(usage(&Value::Null), None);
}

#[test]
fn a_command_that_came_only_as_text_is_asked_about_whole() {
    let command = format!("echo {} && rm x", "a".repeat(60));
    let mut updates = Updates::default();
    updates.read(&json!({
        "sessionUpdate": "tool_call", "toolCallId": "1", "title": "Bash", "kind": "execute",
        "status": "pending", "content": words(&json!({ "command": command }).to_string()),
    }));
    let (call, events) =
        updates.asked_about(&json!({ "toolCallId": "1", "content": words("Running: echo aa…") }));
    assert_eq!(events, [Event::Block(call.as_block())]);
    assert_eq!(call.command(), Some(command));
}

#[test]
fn a_request_from_within_a_call_is_that_calls() {
    let mut updates = Updates::default();
    updates.read(&json!({
        "sessionUpdate": "tool_call", "toolCallId": "1", "content": words("$ rm -r x"),
    }));
    let asked = |command| json!({ "toolCallId": "check", "rawInput": { "command": command } });
    assert_eq!(updates.asked_about(&asked("rm -r x")).0.id, "1");
    assert_eq!(updates.asked_about(&asked("rm -r y")).0.id, "check");
    updates.read(&json!({ "sessionUpdate": "tool_call", "toolCallId": "2", "title": "write: f" }));
    let edit = json!({ "toolCallId": "edit", "content": [{ "type": "diff", "path": "f" }] });
    assert_eq!(updates.asked_about(&edit).0.id, "2");
}

#[test]
fn the_teams_text_counts_as_given_only_if_it_was_the_last() {
    let mut history = History::default();
    for text in ["# Team\nold\nEnd\nNow:\nhi", "# Team\nnew\nEnd\nNow:\nho", "more"] {
        history.add(&json!({ "sessionUpdate": "user_message_chunk", "content": { "text": text } }));
    }
    assert!(history.was_last_given("# Team\nnew\nEnd\n"));
    assert!(!history.was_last_given("# Team\nold\nEnd\n"));
}

/// Fields come and go, and have values of any type.
fn any_update(rng: &mut fastrand::Rng) -> Value {
    let diff = json!([{ "type": "diff", "path": "p", "oldText": "a\na\n", "newText": "a\n" }]);
    let fields = [
        ("sessionUpdate", json!(["tool_call", "tool_call_update", "agent_message_chunk"])),
        ("toolCallId", json!(["1", "2", "3"])),
        ("status", json!(["pending", "in_progress", "completed", "failed"])),
        ("title", json!(["a\u{1b}[2J", "b\u{200b}"])),
        ("rawInput", json!([{ "command": "x\u{202e}" }, { "command": ["a b", 1] }, { "p": {} }])),
        ("content", json!([words("{}"), words("t\r"), diff, { "text": "hi" }])),
    ];
    let junk = json!([null, 7, "", [[]], {}]);
    let mut update = json!({});
    for (key, values) in fields {
        let values = if rng.u8(..5) == 0 { &junk } else { &values };
        update[key] = rng.choice(values.as_array().unwrap()).unwrap().clone();
    }
    update
}

#[test]
fn whatever_comes_a_result_follows_its_call_and_a_question_is_safe_to_show() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut updates = Updates::default();
        let mut events = Vec::new();
        for _ in 0..20 {
            let update = any_update(&mut rng);
            if rng.bool() {
                events.extend(updates.read(&update));
                continue;
            }
            let (call, more) = updates.asked_about(&update);
            events.extend(more);
            let dialog = Request::new(Value::Null, &call, &update["content"]).dialog;
            assert!(!dialog.question.contains(['\u{1b}', '\r', '\u{200b}', '\u{202e}']), "{seed}");
            assert!(dialog.can_deny && !dialog.can_allow, "{seed}");
        }
        let mut open = Vec::new();
        for event in events {
            match event {
                Event::Block(Block::ToolUse { tool_use_id, .. }) => open.push(tool_use_id),
                Event::Block(Block::ToolResult { tool_use_id, .. }) => {
                    let call = open.iter().position(|id| *id == tool_use_id);
                    open.remove(call.unwrap_or_else(|| panic!("seed {seed}")));
                }
                _ => {}
            }
        }
    }
}
