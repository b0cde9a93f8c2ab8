//! Amp, Cline, Roo Code, Kilo Code and Cursor, written as their source or others' notes describe.

use rusqlite::Connection;
use serde_json::json;

use super::*;

const EXTENSIONS: [&str; 3] =
    ["saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"];
const ROO_TASK: &str = "home/.config/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks/1";
const HISTORY: &str = "api_conversation_history.json";
const CLINE_SESSION: &str = "home/.cline/data/sessions/1";

fn message(role: &str, texts: &[&str]) -> Value {
    let blocks: Vec<Value> =
        texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
    json!({ "role": role, "content": blocks })
}

fn call(name: &str, input: Value) -> Value {
    let block = json!({ "type": "tool_use", "id": "t", "name": name, "input": input });
    json!({ "role": "assistant", "content": [block] })
}

fn result(content: impl Into<Value>) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": "t", "content": content.into() });
    json!({ "role": "user", "content": [block] })
}

fn write_roo_task(home: &Home, messages: &[Value]) {
    home.write(&format!("{ROO_TASK}/{HISTORY}"), json!(messages).to_string());
}

fn write_cursor_chat(home: &Home, id: &str, chat: &Value) {
    let path = home.path("home/.config/Cursor/User/globalStorage/state.vscdb");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let database = Connection::open(path).unwrap();
    database.execute_batch("CREATE TABLE IF NOT EXISTS cursorDiskKV (key UNIQUE, value)").unwrap();
    let row = [format!("composerData:{id}"), chat.to_string()];
    database.execute("REPLACE INTO cursorDiskKV VALUES (?, ?)", row).unwrap();
}

#[test]
fn tags_in_what_was_typed_or_answered_stay() {
    for typed in [
        "Keep <task>build</task> in the file",
        "Keep <user_query>a</user_query> and <user_message>b</user_message>\n</task>\nas they are",
    ] {
        let home = capturing();
        let mut count = 0;
        let mut exchange = |wrapped: String| {
            count += 1;
            json!([message("user", &[&wrapped]), message("assistant", &[typed])])
        };
        let thread = json!({ "messages": exchange(typed.into()) });
        home.write("home/.local/share/amp/threads/T-1.json", thread.to_string());
        let wrapped = format!("<user_input mode=\"act\">{typed}</user_input>");
        let session = json!({ "messages": exchange(wrapped) });
        home.write(&format!("{CLINE_SESSION}/1.messages.json"), session.to_string());
        for extension in EXTENSIONS {
            let forms = [format!("<user_message>\n{typed}\n</user_message>"), typed.into()];
            for (index, form) in forms.into_iter().enumerate() {
                let tasks = format!("home/.config/Code/User/globalStorage/{extension}/tasks");
                home.write(&format!("{tasks}/t{index}/{HISTORY}"), exchange(form).to_string());
            }
        }
        let forms = [
            format!("<timestamp>now</timestamp>\n<user_query>\n{typed}\n</user_query>"),
            typed.into(),
        ];
        for (index, form) in forms.into_iter().enumerate() {
            let line = |message: &Value| json!({ "role": message["role"], "message": message });
            let records: Vec<Value> = exchange(form).as_array().unwrap().iter().map(line).collect();
            let path = format!("home/.cursor/projects/p/agent-transcripts/{index}.jsonl");
            home.write(&path, lines(&records));
        }

        let found = search(&home, "");
        assert_eq!(found.len(), count);
        for conversation in &found {
            let expected = [format!("User: {typed}"), format!("Agent: {typed}")];
            assert_eq!(turns(&home, id(conversation)), expected, "{conversation}");
        }
    }
}

#[test]
fn a_cline_session_reads_as_meant_and_its_subagents_only_count() {
    let home = capturing();
    let reply = |id: &str, model: &str| {
        let mut reply = message("assistant", &["done"]);
        reply["id"] = id.into();
        reply["modelInfo"] = json!({ "id": model });
        reply["metrics"] = json!({
            "inputTokens": 100,
            "outputTokens": 10,
            "cacheReadTokens": 60,
            "cacheWriteTokens": 15,
        });
        reply
    };
    let outcomes = json!([
        { "query": "ls", "result": "a.txt", "success": true },
        { "query": "make", "result": "", "error": "no rule", "success": false },
    ]);
    let prompt = "<mode_notice>The user switched.</mode_notice>\n\
                  <user_input mode=\"act\">Build it</user_input>";
    let messages = [
        message("user", &[prompt]),
        call("run_commands", json!({ "commands": ["ls", "make"] })),
        result(outcomes.clone()),
        result(outcomes.to_string()),
        reply("a", "big"),
    ];
    let helper = json!({ "messages": [message("user", &["Look around"]), reply("b", "small")] });
    home.write(&format!("{CLINE_SESSION}/helper.messages.json"), helper.to_string());
    home.write(
        &format!("{CLINE_SESSION}/1.messages.json"),
        json!({ "messages": messages }).to_string(),
    );

    let session = only(&home, "");
    assert_eq!(session["title"], "Build it");
    let failed = "Result, failed: a.txt\nno rule";
    assert_eq!(
        turns(&home, id(&session)),
        ["User: Build it", "Tool run_commands: ls\nmake", failed, failed, "Agent: done"]
    );
    assert_eq!(usage(&home, &session), ["big 25 10 60 15", "small 25 10 60 15"]);
}

#[test]
fn a_prompt_inside_a_result_of_roo_is_a_prompt_and_a_result_is_none() {
    let home = capturing();
    let older = "The user has provided feedback on the results.\n<feedback>\nthird\n</feedback>";
    let file = "1 | text\n<user_message>\nin a file\n</user_message>";
    write_roo_task(
        &home,
        &[
            message("user", &["<user_message>\nfirst\n</user_message>", "<environment_details>"]),
            result("<user_message>\nsecond\n</user_message>"),
            message("user", &["[attempt_completion] Result:", older]),
            result(json!({ "status": "denied", "feedback": "fourth" }).to_string()),
            result(file),
            message("user", &["[read_file for 'a'] Result:", file, "<environment_details>"]),
        ],
    );
    let task = only(&home, "");
    assert_eq!(prompts(&home, id(&task)), ["first", "second", "third", "fourth"]);
    let turns = turns(&home, id(&task));
    assert_eq!(turns[turns.len() - 2..], [0, 1].map(|_| format!("Result: {file}")));
}

#[test]
fn an_edited_task_loses_its_undone_turns_and_each_request_counts_with_its_model() {
    let home = capturing();
    let write = |turns: &[(i64, &str)]| {
        let mut messages = Vec::new();
        let mut shown = Vec::new();
        for (time, text) in turns {
            let environment = format!("<environment_details>\n<model>{text}-model</model>");
            let mut prompt = message("user", &[text, &environment]);
            prompt["ts"] = json!(time + 1);
            messages.push(prompt);
            let counts = json!({
                "apiProtocol": "openai",
                "tokensIn": 100,
                "tokensOut": 10,
                "cacheReads": 60,
            });
            shown.push(json!({ "ts": time, "say": "api_req_started", "text": counts.to_string() }));
        }
        home.write(&format!("{ROO_TASK}/ui_messages.json"), json!(shown).to_string());
        write_roo_task(&home, &messages);
        only(&home, "")
    };
    write(&[(10, "one"), (20, "two")]);
    let task = write(&[(10, "one"), (30, "three")]);
    assert_eq!(prompts(&home, id(&task)), ["one", "three"]);
    assert_eq!(usage(&home, &task), ["one-model 40 10 60 0", "three-model 40 10 60 0"]);
}

#[test]
fn a_folder_is_found_wherever_it_is_named_and_an_unknown_one_is_skipped() {
    let home = Home::new();
    for (name, dir) in [("kept", Some("/srv/app")), ("secret", Some("/srv/client")), ("lost", None)]
    {
        let uri = json!({ "uri": { "fsPath": dir } });
        let bubbles = json!([{ "type": 1, "text": name }]);
        write_cursor_chat(
            &home,
            name,
            &json!({ "workspaceIdentifier": uri, "conversation": bubbles }),
        );
        for (extension, word) in EXTENSIONS.into_iter().zip(["Working", "Workspace", "Workspace"]) {
            let heading = dir.map(|dir| format!("# Current {word} Directory ({dir}) Files"));
            let environment = format!("<environment_details>\n{}\n", heading.unwrap_or_default());
            let tasks = format!("home/.config/Code/User/globalStorage/{extension}/tasks");
            let task = json!([message("user", &[name, &environment])]);
            home.write(&format!("{tasks}/{name}/{HISTORY}"), task.to_string());
        }
    }
    home.write("state/config.toml", "[capture]\noutside = true\nskip_dirs = ['/srv/client']");
    let dirs: Vec<Value> = search(&home, "").iter().map(|found| found["dir"].clone()).collect();
    assert_eq!(dirs, ["/srv/app"; 4]);

    home.write("state/config.toml", "capture.outside = true");
    assert_eq!(search(&home, "lost").len(), 4);
}

#[test]
fn tasks_are_found_in_other_editors_and_on_an_editors_server() {
    let home = capturing();
    let editors =
        [".config/VSCodium", ".config/Cursor", ".vscode-server/data", ".cursor-server/data"];
    for (index, editor) in editors.into_iter().enumerate() {
        for extension in EXTENSIONS {
            let task = format!("home/{editor}/User/globalStorage/{extension}/tasks/{index}");
            home.write(&format!("{task}/{HISTORY}"), json!([message("user", &["hi"])]).to_string());
        }
    }
    assert_eq!(search(&home, "").len(), editors.len() * EXTENSIONS.len());
}

#[test]
fn a_damaged_file_gives_its_whole_messages_and_never_shortens_a_capture() {
    let home = capturing();
    let path = format!("{ROO_TASK}/{HISTORY}");
    let all = json!(["one", "two", "three"].map(|text| message("user", &[text]))).to_string();
    home.write(&path, all.replace("\"two\"", "\"two"));
    let task = only(&home, "");
    assert_eq!(prompts(&home, id(&task)), ["one", "three"]);
    assert_has(&home.ok(&["doctor"]), "a part of it is not JSON");

    home.write(&path, &all);
    only(&home, "two");
    home.write(&path, &all[..all.len() / 2]);
    assert_eq!(prompts(&home, id(&only(&home, ""))), ["one", "two", "three"]);
}

#[test]
fn an_error_that_cline_has_stored_is_no_reply() {
    let home = capturing();
    let messages = json!([
        { "role": "user", "content": "<user_input mode=\"act\">fail 400</user_input>" },
        {
            "role": "assistant", "content": [{ "type": "text", "text": "the mock refuses" }],
            "metadata": { "displayOnly": true, "displayRole": "error" }
        }
    ]);
    let session = json!({ "messages": messages }).to_string();
    home.write("home/.cline/data/sessions/1_a/1_a.messages.json", session);
    assert_eq!(turns(&home, id(&only(&home, ""))), ["User: fail 400"]);
}

#[test]
fn a_conversation_of_cline_goes_on_in_another_agent_where_its_cli_is_missing() {
    let mut home = capturing();
    home.install("codex", "exec cat");
    home.set("PATH", format!("{}:/usr/bin:/bin", home.path("bin").display()));
    let session = json!({ "messages": [{ "role": "user", "content": "hello" }] }).to_string();
    home.write("home/.cline/data/sessions/1_a/1_a.messages.json", session);
    home.ok(&["resume", id(&only(&home, ""))]);
    assert_eq!(home.sessions()[0]["agent"], "codex");
}
