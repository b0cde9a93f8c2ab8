//! Claude Code's transcripts, written as it writes them.

use serde_json::json;

use super::*;

pub const FILE: &str = "home/.claude/projects/p/chat.jsonl";

/// `link` is `PARENT>ID`, and has no parent for the first record.
pub fn record(link: &str, kind: &str, mut fields: Value) -> Value {
    let (parent, id) = link.split_once('>').unwrap();
    fields["parentUuid"] = json!(Some(parent).filter(|parent| !parent.is_empty()));
    fields["uuid"] = id.into();
    fields["type"] = kind.into();
    fields["cwd"] = "/srv/app".into();
    fields
}

pub fn user(link: &str, content: impl Into<Value>) -> Value {
    record(link, "user", json!({ "message": { "content": content.into() } }))
}

/// Its text is its reply's id too, and it counts `output` tokens.
pub fn agent(link: &str, text: &str, output: u64) -> Value {
    let usage = json!({ "output_tokens": output });
    let message = json!({ "id": text, "model": "big", "content": text, "usage": usage });
    record(link, "assistant", json!({ "message": message }))
}

fn call(link: &str, command: &str) -> Value {
    let input = json!({ "command": command });
    let block = json!({ "type": "tool_use", "id": command, "name": "Bash", "input": input });
    record(link, "assistant", json!({ "message": { "content": [block] } }))
}

fn result(link: &str, command: &str) -> Value {
    user(link, json!([{ "type": "tool_result", "tool_use_id": command, "content": command }]))
}

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({ "type": "queue-operation", "operation": operation, "content": content })
}

pub fn delivery(link: &str, prompt: &str) -> Value {
    let attachment = json!({ "type": "queued_command", "prompt": prompt });
    record(link, "attachment", json!({ "attachment": attachment }))
}

fn captured(records: &[Value]) -> (Home, Value) {
    let home = capturing();
    home.write(FILE, lines(records));
    let conversation = only(&home, "");
    (home, conversation)
}

#[test]
fn a_prompt_typed_during_a_turn_is_captured_once_however_the_version_writes_it() {
    let notice = "<task-notification>done</task-notification>";
    for (removed, is_attached) in [(Some("and this"), true), (None, true), (None, false)] {
        let mut records = vec![
            user(">a", "begin"),
            call("a>b", "make"),
            queue("enqueue", Some("taken back")),
            queue("popAll", Some("taken back")),
            queue("enqueue", Some(notice)),
            queue("enqueue", Some("and this")),
            queue("remove", removed),
            result("b>c", "make"),
        ];
        if is_attached {
            records.extend([delivery("c>n", notice), delivery("n>d", "and this")]);
        }
        let (home, conversation) = captured(&records);
        let rest = [
            agent("d>e", "both done", 1),
            queue("enqueue", Some("afterwards")),
            queue("dequeue", None),
            user("e>f", "afterwards"),
        ];
        append(&home, FILE, &rest);
        only(&home, "afterwards");
        assert_eq!(
            turns(&home, id(&conversation)),
            [
                "User: begin",
                "Tool Bash: make",
                "Result: make",
                "User: and this",
                "Agent: both done",
                "User: afterwards"
            ]
        );
    }
}

#[test]
fn a_rewind_takes_its_turns_out_of_the_export_the_search_and_the_tokens() {
    let (home, before) = captured(&[
        user(">a", "one"),
        // Calls that run side by side branch too.
        call("a>b", "left"),
        call("b>c", "right"),
        result("c>d", "right"),
        result("b>e", "left"),
        agent("e>f", "first", 1),
        user("f>g", "regretted"),
        agent("g>h", "second", 10),
    ]);
    assert_eq!(before["tokens"], 11);
    // The new branch need not begin with its prompt.
    append(&home, FILE, &[record("f>i", "attachment", json!({}))]);
    only(&home, "regretted");
    append(&home, FILE, &[user("i>j", "instead"), agent("j>k", "third", 100)]);

    assert_eq!(only(&home, "instead")["tokens"], 101);
    assert_eq!(search(&home, "regretted").len(), 0);
    assert_eq!(
        turns(&home, id(&before)).join(", "),
        "User: one, Tool Bash: left, Tool Bash: right, Result: right, Result: left, Agent: first, \
         User: instead, Agent: third"
    );
    assert_eq!(requests(&home, &before)["second"]["is_undone"], true);

    append(&home, FILE, &[user(">l", "from the start")]);
    assert_eq!(only(&home, "")["title"], "from the start");
    assert_eq!(turns(&home, id(&before)), ["User: from the start"]);
}

#[test]
fn a_compaction_undoes_nothing_but_keeps_an_earlier_rewind() {
    let boundary = |id: &str, parent: &str| {
        record(&format!(">{id}"), "system", json!({ "logicalParentUuid": parent }))
    };
    let mut summary = user("e>f", "so far");
    summary["isCompactSummary"] = true.into();
    let (home, conversation) = captured(&[
        user(">a", "one"),
        agent("a>b", "first", 1),
        user("b>c", "regretted"),
        agent("c>d", "second", 1),
        boundary("e", "b"),
        summary,
        user("f>g", "two"),
        boundary("h", "in another file"),
        user("h>i", "three"),
    ]);
    assert_eq!(prompts(&home, id(&conversation)), ["one", "two", "three"]);
}

#[test]
fn two_records_on_one_line_are_both_read_and_a_torn_one_costs_only_itself() {
    let home = capturing();
    let [one, two, torn, three] = ["one", "two", "torn", "three"]
        .map(|text| json!({ "type": "user", "message": { "content": text } }).to_string());
    home.write(FILE, format!("{one}{two}\n"));
    let conversation = only(&home, "");
    assert_eq!(prompts(&home, id(&conversation)), ["one", "two"]);
    assert!(!home.ok(&["doctor"]).contains("chat.jsonl"));

    home.write(FILE, format!("\u{feff}{one}{two}\r\n\r\n{}{three}\r\n{one}", &torn[..25]));
    only(&home, "three");
    assert_eq!(prompts(&home, id(&conversation)), ["one", "two", "three", "one"]);
    assert_has(&home.ok(&["doctor"]), "chat.jsonl: the record at byte");
}

#[test]
fn each_reply_counts_once_with_its_last_usage_and_so_does_each_subagents() {
    let reply = |link: &str, id: &str, model: &str, output: u64| {
        let mut record = agent(link, id, output);
        record["message"]["model"] = model.into();
        record["message"]["usage"] = json!({
            "input_tokens": 3,
            "output_tokens": output,
            "cache_read_input_tokens": 5000,
            "cache_creation_input_tokens": 200,
            "cache_creation": { "ephemeral_1h_input_tokens": 150 },
            "speed": "fast",
        });
        record
    };
    let (home, conversation) = captured(&[user(">a", "go"), reply("a>b", "main", "big", 1)]);
    let progress = json!({ "data": { "message": reply(">x", "helper", "small", 2) } });
    append(&home, FILE, &[reply("b>c", "main", "big", 40), record("c>d", "progress", progress)]);
    assert_eq!(only(&home, "")["tokens"], 243 + 205);

    // A subagent's file can begin with its parent's replies.
    let mut own = [reply(">x", "main", "big", 1), reply("x>y", "helper", "small", 7)];
    for record in &mut own {
        record["isSidechain"] = true.into();
    }
    home.write("home/.claude/projects/p/chat/subagents/agent-1.jsonl", lines(&own));
    let by_model = ["big 3 40 5000 200", "small 3 7 5000 200"];
    assert_eq!(only(&home, "")["tokens"], 243 + 210);
    assert_eq!(usage(&home, &conversation), by_model);
    let requests = requests(&home, &conversation);
    assert_eq!(requests["main"]["cache_write_1h_tokens"], 150);
    assert_eq!(requests["main"]["tier"], "fast");
    assert_eq!(requests["helper"]["is_subagent"], true);

    home.ok(&["export", id(&conversation), "-o", "out"]);
    let other = Home::new();
    other.ok(&["import", home.path("project/out").to_str().unwrap()]);
    assert_eq!(usage(&other, &only(&other, "")), by_model);
    home.ok(&["server", "stop"]);
    home.shell("rm -r ../home/.claude ../state/history/index.db*");
    assert_eq!(only(&home, "")["tokens"], 243 + 210);
}

#[test]
fn the_title_names_the_work_and_a_prompt_reads_as_it_was_typed() {
    let plan = "Implement the following plan:\n\n# Plan: Split the parser\n\n## Context";
    let command = "<command-message>review</command-message>\n\
                   <command-name>/review</command-name>\n<command-args>the lexer</command-args>";
    let paste =
        "\n\n<pasted_content id=\"0d24\">\nFix the build\nlog\n</pasted_content id=\"0d24\">\n";
    let own_tags = "Why is <bash-input>ls</bash-input> in <pasted_content id=\"1\">?";
    for (stored, title, typed) in [
        (plan, "Split the parser", plan),
        (command, "/review the lexer", "/review the lexer"),
        (paste, "Fix the build", "Fix the build\nlog"),
        (own_tags, own_tags, own_tags),
    ] {
        let clear = user(">a", "<command-name>/clear</command-name>");
        let (home, conversation) = captured(&[clear, user("a>b", stored)]);
        assert_eq!(conversation["title"], title);
        assert_eq!(prompts(&home, id(&conversation)), [typed]);
    }
}

#[test]
fn a_shell_escape_shows_as_a_command_and_is_the_title_only_until_a_prompt() {
    let (home, conversation) = captured(&[
        user(">a", "<bash-input>pwd</bash-input>"),
        user("a>b", "<bash-stdout>/srv/app</bash-stdout><bash-stderr></bash-stderr>"),
    ]);
    assert_eq!(conversation["title"], "!pwd");
    assert_eq!(turns(&home, id(&conversation)), ["User: !pwd", "Result: /srv/app"]);
    append(&home, FILE, &[user("b>c", "Tidy this folder")]);
    assert_eq!(only(&home, "")["title"], "Tidy this folder");
}

#[test]
fn an_older_copy_of_a_transcript_does_not_replace_the_capture_of_one_that_went_on() {
    let later = lines(&[user(">a", "one")]) + &crate::capture::prompt("two");
    let home = capturing();
    home.write(FILE, later);
    only(&home, "two");
    home.ok(&["server", "stop"]);
    home.write("home/.claude/projects/copy/chat.jsonl", lines(&[user(">a", "one")]));
    home.shell(&format!("cd ..; rm {FILE}; touch -t 202001010000 home/.claude/projects/copy/*"));
    assert_eq!(prompts(&home, id(&only(&home, ""))), ["one", "two"]);

    home.ok(&["server", "stop"]);
    home.shell("rm ../state/history/index.db*");
    assert_eq!(prompts(&home, id(&only(&home, ""))), ["one", "two"]);
}
