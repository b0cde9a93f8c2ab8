//! pi and Qwen Code, whose transcripts are trees. The samples are of the real tools on the mock.

use serde_json::json;

use super::*;

const PI: &str = "home/.pi/agent/sessions/--srv-app--/2027-01-02T11-00-00-000Z_one.jsonl";
const QWEN: &str = "home/.qwen/projects/-srv-app/chats/1a.jsonl";
const TIME: &str = "2027-01-02T11:00:00.000Z";

fn sample(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("transcripts/{name}.jsonl"))).unwrap()
}

fn pi_entry(id: &str, parent: Option<&str>, role: &str, text: &str) -> Value {
    let mut message = json!({ "role": role, "content": [{ "type": "text", "text": text }] });
    if role == "assistant" {
        message["model"] = "big".into();
        message["usage"] = json!({
            "input": 40, "output": 10, "reasoning": 4, "cacheRead": 60, "cacheWrite": 8,
            "cacheWrite1h": 5
        });
    }
    json!({ "type": "message", "id": id, "parentId": parent, "timestamp": TIME, "message": message })
}

fn qwen_record(id: &str, parent: Option<&str>, kind: &str, text: &str) -> Value {
    let message = json!({ "parts": [{ "text": text }] });
    json!({ "uuid": id, "parentUuid": parent, "type": kind, "timestamp": TIME, "message": message })
}

fn qwen_event(id: &str, parent: &str, event: Value) -> Value {
    let mut record = qwen_record(id, Some(parent), "system", "");
    record["systemPayload"]["uiEvent"] = event;
    record["systemPayload"]["uiEvent"]["event.name"] = "qwen-code.api_response".into();
    record
}

type Record = fn(&str, Option<&str>, &str, &str) -> Value;
const FORMATS: [(&str, Record); 2] = [(PI, pi_entry), (QWEN, qwen_record)];

fn two_turns(record: Record) -> [Value; 4] {
    [
        record("a", None, "user", "first"),
        record("b", Some("a"), "assistant", "one"),
        record("c", Some("b"), "user", "second"),
        record("d", Some("c"), "assistant", "two"),
    ]
}

#[test]
fn the_samples_have_their_prompts_calls_and_usage() {
    for (tool, file, requests) in [("pi", PI, 3), ("qwen", QWEN, 4)] {
        let home = capturing();
        home.write(file, sample(tool));
        let conversation = only(&home, "");
        assert!(conversation["tool"] == tool && conversation["dir"] == "/srv/app");
        let turns = turns(&home, id(&conversation));
        let command = format!("touch by-{tool}");
        assert_eq!(
            turns[..3],
            ["User: say hello", "Agent: hello", &format!("User: run {command}")]
        );
        assert_has(&turns[3], &command);
        assert!(turns[4].starts_with("Result: ") && turns[5].starts_with("Agent: result: "));
        let expected = format!("mock {} {} 0 0", requests * 100, requests * 10);
        assert_eq!(usage(&home, &conversation), [expected]);
    }
}

#[test]
fn a_branch_that_was_left_is_left_out_as_the_file_grows() {
    for (file, record) in FORMATS {
        let home = capturing();
        home.write(file, lines(&two_turns(record)));
        let conversation = only(&home, "second");
        // A record that is no message leads the way back.
        let mut setting = record("e", Some("b"), "system", "");
        if file == PI {
            setting = json!({ "type": "model_change", "id": "e", "parentId": "b" });
        }
        append(&home, file, &[setting]);
        assert_eq!(prompts(&home, id(&only(&home, ""))), ["first", "second"]);
        append(&home, file, &[record("f", Some("e"), "user", "third")]);
        only(&home, "third");
        assert_eq!(turns(&home, id(&conversation)), ["User: first", "Agent: one", "User: third"]);

        append(&home, file, &[record("g", None, "user", "anew")]);
        only(&home, "anew");
        assert_eq!(turns(&home, id(&conversation)), ["User: anew"]);
    }
}

#[test]
fn a_damaged_record_undoes_no_other() {
    for (file, record) in FORMATS {
        for damaged in 1..4 {
            let home = capturing();
            let mut records = two_turns(record).map(|record| format!("{record}\r\n"));
            records[damaged] = format!("{:.30}\r\n", records[damaged]);
            home.write(file, records.concat());
            let mut expected = vec!["User: first", "Agent: one", "User: second", "Agent: two"];
            expected.remove(damaged);
            let texts =
                |turns: Vec<String>| turns.join("\n").replace("User: ", "").replace("Agent: ", "");
            let expected = expected.into_iter().map(String::from).collect();
            assert_eq!(texts(turns(&home, id(&only(&home, "")))), texts(expected));
        }
    }
}

#[test]
fn pi_counts_summaries_and_undone_turns_and_a_fork_has_the_same_requests() {
    let home = capturing();
    let mut entries = two_turns(pi_entry).to_vec();
    entries.push(json!({
        "type": "branch_summary", "id": "e", "parentId": "b", "timestamp": TIME,
        "summary": "tried the second", "usage": { "input": 1000, "output": 100 }
    }));
    home.write(PI, lines(&entries));
    home.write(&PI.replace("_one", "_fork"), lines(&entries[..2]));
    let conversation = only(&home, "tried");
    let counted = requests(&home, &conversation);
    let summary = |request: &Value| {
        json!([request["model"], request["cache_write_1h_tokens"], request["is_undone"]])
    };
    let summaries: Vec<Value> = counted.values().map(summary).collect();
    assert_eq!(json!(summaries), json!([["big", 5, null], ["big", 5, true], ["big", null, null]]));
    let usage = &counted.values().next().unwrap()["usage"];
    let expected = json!({
        "input_tokens": 40, "output_tokens": 10, "cache_read_tokens": 60, "cache_write_tokens": 8
    });
    assert_eq!(*usage, expected);

    let all = search(&home, "");
    let distinct: serde_json::Map<_, _> = all.iter().flat_map(|one| requests(&home, one)).collect();
    assert_eq!((all.len(), distinct.len()), (2, 3));
}

#[test]
fn qwen_counts_reasoning_once_for_any_provider_and_its_subagents_too() {
    let home = capturing();
    let counts = |model: &str, output: u64| {
        json!({
            "model": model, "input_token_count": 100, "cached_content_token_count": 60,
            "output_token_count": output, "thoughts_token_count": 4, "total_token_count": 110
        })
    };
    let mut of_subagent = counts("apart", 6);
    of_subagent["subagent_name"] = "explorer".into();
    let records = [
        qwen_record("a", None, "user", "first"),
        qwen_event("b", "a", counts("within", 10)),
        qwen_event("c", "b", of_subagent),
    ];
    home.write(QWEN, lines(&records));
    home.write(&QWEN.replace(".jsonl", ".ledger.jsonl"), lines(&two_turns(qwen_record)));
    let conversation = only(&home, "");
    assert_eq!(usage(&home, &conversation), ["apart 40 10 60 0", "within 40 10 60 0"]);
    assert_eq!(requests(&home, &conversation)["c"]["is_subagent"], true);
    assert_eq!(prompts(&home, id(&conversation)), ["first"]);
}
