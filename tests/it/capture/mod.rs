//! Capturing every tool's conversations, searching them, and moving them in and out.

pub mod transcripts;

use std::io::Write;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::harness::*;

pub const CLAUDE: &str = "home/.claude/projects/p/629d7abe.jsonl";
const EXTENSIONS: &str = "home/.config/Code/User/globalStorage";
const CURSOR_PROMPT: &str = "<user_query>say hello</user_query>";

/// A line of Claude Code's transcript.
pub fn prompt(text: &str) -> String {
    let record = json!({
        "type": "user",
        "cwd": "/srv/app",
        // Always of one length, so that a test can write a file again with more at its end.
        "timestamp": format!("{:.6}", jiff::Timestamp::now()),
        "message": { "role": "user", "content": text },
    });
    format!("{record}\n")
}

pub fn search(home: &Home, query: &str) -> Vec<Value> {
    serde_json::from_str(&home.ok(&["history", query, "--json"])).unwrap()
}

fn database(home: &Home, path: &str, schema: &str) -> Connection {
    home.write(path, "");
    let database = Connection::open(home.path(path)).unwrap();
    database.execute_batch(schema).unwrap();
    database
}

/// Writes a chat of Cursor's CLI as it stands now. Its blobs are named after their content.
fn cursor_chat(db: &Connection, messages: &[Value]) {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let put = |data: &[u8]| {
        let id = crc32fast::hash(data).to_be_bytes().repeat(8);
        db.execute("REPLACE INTO blobs VALUES (?, ?)", params![hex(&id), data]).unwrap();
        id
    };
    // The root is a protobuf, with the id of each message in field 1 and the folder in field 9.
    let mut root = Vec::new();
    for message in messages {
        root.extend([0x0a, 32]);
        root.extend(put(message.to_string().as_bytes()));
    }
    root.extend(b"\x4a\x0ffile:///srv/app");
    let about = json!({ "name": "title", "createdAt": 5, "latestRootBlobId": hex(&put(&root)) });
    db.execute("REPLACE INTO meta VALUES ('0', ?)", [hex(about.to_string().as_bytes())]).unwrap();
}

fn cursor_database(home: &Home) -> Connection {
    let tables =
        "CREATE TABLE blobs (id PRIMARY KEY, data); CREATE TABLE meta (key PRIMARY KEY, value)";
    database(home, "home/.cursor/chats/w/4/store.db", tables)
}

fn recorded(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("transcripts/{name}"))).unwrap()
}

fn append(home: &Home, path: &str, text: &str) {
    let mut file = std::fs::File::options().append(true).open(home.path(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

fn command() -> Value {
    json!({ "command": "touch a.txt; echo made" })
}

fn text_blocks(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}

fn tool_result() -> Value {
    json!({ "type": "tool_result", "tool_use_id": "t", "content": text_blocks("made") })
}

/// A prompt, a call and its result, as Anthropic's API has them.
fn messages(prompt: &str, result: Value) -> Vec<Value> {
    let call = json!([
        { "type": "thinking", "thinking": "hm\u{2028}" },
        { "type": "tool_use", "id": "t", "name": "Bash", "input": command() },
    ]);
    vec![
        json!({ "role": "user", "content": text_blocks(prompt) }),
        json!({ "role": "assistant", "usage": { "inputTokens": 7 }, "content": call }),
        json!({ "role": "user", "content": [result] }),
    ]
}

fn write_opencode_database(home: &Home, tool: &str) {
    let tables = "
        CREATE TABLE session (id, parent_id, directory, title, time_updated);
        INSERT INTO session VALUES ('s', NULL, '/srv/app', 'title', 5);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, data)";
    let db = database(home, &format!("home/.local/share/{tool}/{tool}.db"), tables);
    let export: Value = recorded("opencode.json").parse().unwrap();
    for (index, message) in export["messages"].as_array().unwrap().iter().enumerate() {
        let id = index.to_string();
        let row = params![id, message["info"].to_string()];
        db.execute("INSERT INTO message VALUES (?1, 's', ?1, 5, ?2)", row).unwrap();
        for part in message["parts"].as_array().unwrap() {
            let row = params![part["id"].as_str(), id, part.to_string()];
            db.execute("INSERT INTO part VALUES (?, ?, ?)", row).unwrap();
        }
    }
}

fn write_amp_thread(home: &Home) {
    let result = json!({
        "type": "tool_result",
        "toolUseID": "t",
        "run": { "status": "done", "result": { "output": "made" } },
    });
    let thread = json!({
        "created": 5,
        "env": { "initial": { "trees": [{ "uri": "file:///srv/my%20app" }] } },
        "messages": messages("say hello", result),
    });
    home.write("home/.local/share/amp/threads/T-1.json", thread.to_string());
}

/// For Cline's CLI, and for its extension and the two forks of that.
fn write_cline_tasks(home: &Home) {
    let session = json!({ "messages": messages("say hello", tool_result()) });
    home.write("home/.cline/data/sessions/1/1.messages.json", session.to_string());
    let task = json!(messages("<task>\nsay hello\n</task>", tool_result()));
    for extension in ["saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"]
    {
        let path = format!("{EXTENSIONS}/{extension}/tasks/2/api_conversation_history.json");
        home.write(&path, task.to_string());
    }
}

fn write_cursor_transcript(home: &Home) {
    let line =
        |message: &Value| format!("{}\n", json!({ "role": message["role"], "message": message }));
    let lines: String = messages(CURSOR_PROMPT, tool_result()).iter().map(line).collect();
    home.write("home/.cursor/projects/p/agent-transcripts/3/3.jsonl", lines);
}

fn write_cursor_editor_chat(home: &Home) {
    let tables = "
        CREATE TABLE cursorDiskKV (key, value);
        INSERT INTO cursorDiskKV VALUES ('composerData:null', NULL)";
    let db = database(home, "home/.config/Cursor/User/globalStorage/state.vscdb", tables);
    let headers = json!([{ "bubbleId": "z" }, { "bubbleId": "a" }]);
    let call = json!({
        "toolCallId": "t",
        "name": "run",
        "params": command().to_string(),
        "result": "made",
    });
    let rows = [
        ("composerData:c", json!({ "createdAt": 5, "fullConversationHeadersOnly": headers })),
        ("bubbleId:c:z", json!({ "type": 1, "text": "say hello" })),
        ("bubbleId:c:a", json!({ "type": 2, "toolFormerData": call })),
        ("bubbleId:other:b", json!({ "type": 1, "text": "say hello" })),
    ];
    for (key, value) in rows {
        let row = params![key, value.to_string()];
        db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", row).unwrap();
    }
}

fn write_cursor_cli_chat(home: &Home) {
    let call =
        json!({ "type": "tool-call", "toolCallId": "t", "toolName": "Shell", "args": command() });
    let result = json!({ "type": "tool-result", "toolCallId": "t", "result": "made" });
    let messages = [
        json!({ "role": "user", "content": CURSOR_PROMPT }),
        json!({ "role": "assistant", "content": [call] }),
        json!({ "role": "tool", "content": [result] }),
    ];
    cursor_chat(&cursor_database(home), &messages);
}

/// In each format, a conversation that says `say hello` and runs `touch a.txt; echo made`. The five
/// CLIs' are recorded; the others are written to their descriptions.
fn every_format() -> Home {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    home.write(CLAUDE, recorded("claude.jsonl"));
    home.write("home/.codex/sessions/2026/12/25/rollout-x.jsonl", recorded("codex.jsonl"));
    home.write("home/.gemini/tmp/p/chats/session-x.jsonl", recorded("gemini.jsonl"));
    home.write("home/.copilot/session-state/b548/events.jsonl", recorded("copilot.jsonl"));
    write_opencode_database(&home, "opencode");
    write_opencode_database(&home, "kilo");
    write_amp_thread(&home);
    write_cline_tasks(&home);
    write_cursor_transcript(&home);
    write_cursor_editor_chat(&home);
    write_cursor_cli_chat(&home);
    home
}

#[test]
fn every_reader_gives_the_prompt_the_call_and_its_result_once() {
    let home = every_format();
    let found = search(&home, "HELLO a.txt");
    let mut tools: Vec<&str> = found.iter().map(|found| found["tool"].as_str().unwrap()).collect();
    tools.sort();
    assert_eq!(
        tools.join(" "),
        "amp claude cline cline codex copilot cursor cursor cursor gemini kilo kilo opencode roo"
    );
    for conversation in &found {
        home.ok(&["export", conversation["id"].as_str().unwrap(), "-o", "out.md"]);
        let text = home.file("project/out.md");
        let counts = [
            "**User**\n> say hello\n",
            "**\n> touch a.txt; echo made\n",
            "**Result**",
            "_context>\n> This",
        ]
        .map(|part| text.matches(part).count());
        assert_eq!(counts, [1, 1, 1, 0], "{text}");
        assert_has(text.split_once("**Result**").unwrap().1, "made");
        if ["claude", "codex", "gemini", "copilot", "opencode"]
            .contains(&conversation["tool"].as_str().unwrap())
        {
            assert_eq!(conversation["tokens"], 440, "{conversation}");
        }
    }
    assert!(found.iter().any(|found| found["dir"] == "/srv/my app"));
    assert!(search(&home, "hello absent").is_empty());
}

#[test]
#[ignore = "needs SessionFS"]
fn sessionfs_accepts_our_exports_and_we_import_its_own() {
    let mut home = every_format();
    home.set("PATH", std::env::var("PATH").unwrap());
    home.set("SFS_NO_TELEMETRY", "1");
    let found = search(&home, "");
    for id in found.iter().map(|found| found["id"].as_str().unwrap()) {
        home.ok(&["export", id, "-o", &format!("{id}.sfs")]);
        let python = "$(dirname $(readlink -f $(command -v sfs)))/python";
        let report = home.shell(&format!("{python} -m sessionfs.spec.validate {id}.sfs"));
        assert_has(&report, "Status:  VALID");
    }
    home.shell(
        "sfs import --from claude-code
         sfs export $(ls ../home/.sessionfs/sessions | sed s/.sfs//) --format sfs -o theirs",
    );
    let id = home.ok(&["import", &format!("theirs/{}", home.shell("ls theirs").trim())]);
    assert!(
        search(&home, "made")
            .iter()
            .any(|found| found["id"] == id.trim() && found["tool"] == "claude")
    );
}

#[test]
fn a_file_is_followed_and_damage_costs_only_itself() {
    let home = Home::new();
    home.write(CLAUDE, prompt("first words 日本語"));
    assert!(search(&home, "").is_empty());
    home.start("one", "exec cat");
    let window = home.attach("one");
    window
        .prefix("r")
        .wait_for("Also keep those")
        .send("y")
        .wait_for("app · claude")
        .send("firs")
        .wait_for("│ first words");

    let line = prompt("second thought");
    let stored = || home.shell("cat ../state/history/*/messages.jsonl");
    append(
        &home,
        CLAUDE,
        &format!("{{torn\n{{\"type\": \"novel\"}}\n{}{}", prompt("middle"), &line[..30]),
    );
    until_equal(|| stored().contains("middle"), true);
    append(&home, CLAUDE, &line[30..]);
    until_equal(|| stored().lines().count(), 3);
    home.write("home/.local/share/amp/threads/T-1.json", "{broken");
    assert_eq!(search(&home, "second 本語").len(), 1);
    let report = home.ok(&["doctor"]);
    for part in ["629d7abe.jsonl: the record at byte", "T-1.json", "captured conversations take"] {
        assert_has(&report, part);
    }

    home.ok(&["server", "stop"]);
    home.shell("rm -r ../home/.claude/projects/p/* ../state/history/index.db*");
    let id = search(&home, "thought")[0]["id"].as_str().unwrap().to_owned();
    home.ok(&["forget", &id]);
    home.write(CLAUDE, prompt("thought again"));
    assert!(search(&home, "").is_empty());
    assert_eq!(home.shell("grep -rla thought ../state/history || true"), "");
}

#[test]
fn a_database_is_read_on_from_where_it_stood_unless_it_was_rewound() {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    let db = cursor_database(&home);
    let holds = |words: &str| {
        let message = |word| json!({ "role": "user", "content": word });
        cursor_chat(&db, &words.split(' ').map(message).collect::<Vec<_>>());
        let stored = || {
            let lines = home.shell("cat ../state/history/*/messages.jsonl || true");
            let text = |line: &str| {
                line.parse::<Value>().ok()?["content"][0]["text"].as_str().map(String::from)
            };
            lines.lines().filter_map(text).collect::<Vec<_>>().join(" ")
        };
        until_equal(stored, words.to_owned());
    };
    home.ok(&["ls"]);
    holds("one two three four");
    // Only a second reading of the first record would meet this.
    let spoil = r#"
        CREATE TRIGGER spoil AFTER INSERT ON blobs WHEN instr(new.data, '"one"')
        BEGIN UPDATE blobs SET data = '' WHERE id = new.id; END"#;
    db.execute_batch(spoil).unwrap();
    holds("one two three four five six");
    holds("one two three four five changed");
    db.execute_batch("DROP TRIGGER spoil").unwrap();
    holds("one rewound");
    assert_eq!(search(&home, "rewound").len(), 1);
    assert!(search(&home, "three").is_empty());
}

#[test]
fn captures_at_the_same_time_double_nothing() {
    let home = Home::new();
    home.write("state/config.toml", "capture.outside = true\n");
    let lines: Vec<String> = (0..30).map(|n| prompt(&format!("line{n}"))).collect();
    home.write(CLAUDE, &lines[0]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..10 {
                    search(&home, "");
                }
            });
        }
        for line in &lines[1..] {
            append(&home, CLAUDE, line);
            search(&home, "");
        }
    });
    until_equal(|| search(&home, "line29").len(), 1);
    assert_eq!(home.shell("cat ../state/history/*/messages.jsonl").lines().count(), 30);
}

#[test]
fn capture_is_limited_by_tool_folder_and_age() {
    for (setting, left) in [
        ("skip_tools = ['Claude']", 0),
        ("skip_dirs = ['/srv']", 0),
        ("max_days = 30", 1),
        ("max_days = 99999", 2),
    ] {
        let home = Home::new();
        home.write("state/config.toml", format!("[capture]\noutside = true\n{setting}"));
        home.write(CLAUDE, prompt("new"));
        home.write(
            "home/.claude/projects/p/old.jsonl",
            prompt("old").replace("\"timestamp\":\"20", "\"timestamp\":\"19"),
        );
        assert_eq!(search(&home, "").len(), left, "{setting}");
    }
}

#[test]
fn an_archive_goes_to_another_home_and_a_hostile_one_is_refused() {
    let home = every_format();
    let other = Home::new();
    let found = search(&home, "claude");
    let claude = found.iter().find(|found| found["tool"] == "claude").unwrap();
    let id = claude["id"].as_str().unwrap().to_owned();
    home.ok(&["export", &id, "-o", other.path("project/in.tar.gz").to_str().unwrap()]);
    assert_eq!(other.ok(&["import", "in.tar.gz"]).trim(), id);
    assert_eq!(search(&other, "made")[0]["tokens"], 440);
    assert_has(&other.exits(0, &["import", "in.tar.gz"]), "is here already");
    assert_has(&other.ok(&["export", &id, "-o", "-"]), "> say hello\n");
    assert_has(&other.exits(1, &["export", &id, "-o", "out.zip"]), "expected a folder");
    other.install("codex", "exec cat");
    assert_has(&other.exits(0, &["resume", &id, "-a", "codex"]), "is not here, so it goes on in");
    other.shell(
        "ln -s /etc/passwd manifest.json; tar czf link.tgz manifest.json
         touch ../up; tar czPf up.tgz ../up
         truncate -s 61M big; tar czf big.tgz big; echo no >text",
    );
    for (path, cause) in [
        ("link.tgz", "is a link"),
        ("up.tgz", "leads outside"),
        ("big.tgz", "over 60 MiB"),
        ("text", "expected an .sfs"),
        ("../bin", "no manifest.json"),
    ] {
        assert_has(&other.exits(1, &["import", path]), cause);
    }
}

#[test]
fn every_kind_of_secret_is_found_and_ordinary_text_is_left_alone() {
    let random = |len: usize| "aB3dE5gH7jK9mN2pQ4sT6vW8yZ1cF0xR".repeat(3)[..len].to_owned();
    let secrets = [
        ("aws_access_key_id", format!("AKIA{}", random(16).to_uppercase())),
        ("aws_secret_access_key", format!("aws_secret_access_key = {}", random(40))),
        ("gcp_service_account", format!("\"private_key_id\": \"{}\"", "ab12".repeat(10))),
        ("azure_storage_key", format!("AccountKey={}==", random(86))),
        ("openai_api_key", format!("sk-proj-{}", random(40))),
        ("anthropic_api_key", format!("sk-ant-api03-{}", random(40))),
        ("github_token", format!("ghp_{}", random(36))),
        ("github_fine_grained", format!("github_pat_{}", random(60))),
        ("stripe_secret_key", format!("sk_live_{}", random(24))),
        ("slack_token", format!("xoxb-{}", random(24))),
        ("slack_webhook", format!("https://hooks.slack.com/services/T0/B0/{}", random(24))),
        ("sendgrid_api_key", format!("SG.{}.{}", random(22), random(43))),
        ("twilio_api_key", format!("SK{}", "ab12".repeat(8))),
        (
            "private_key_pem",
            format!(
                "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
                random(64)
            ),
        ),
        ("database_url", format!("postgres://me:{}@db/x", random(9))),
        ("generic_password_assignment", format!("password = \"{}\"", random(9))),
        ("bearer_token", format!("Authorization: Bearer {}", random(30))),
        ("base64_high_entropy", format!("signing_key: {}", random(44))),
        ("jwt_token", format!("eyJ{0}.eyJ{0}.{0}", random(20))),
    ];
    let health = [
        ("ssn", "078-05-1120"),
        ("mrn", "MRN: 1234567"),
        ("dob", "DOB: 1970-01-02"),
        ("npi_dea_license", "NPI 1234567890"),
        ("health_plan_id", "member id: X12345678"),
        ("patient_name", "Patient: Test Person"),
        ("patient_phone", "patient phone: 555-010-0100"),
        ("fax_number", "fax: 555-010-0101"),
        ("vin", "VIN: 1HGCM82633A004352"),
        ("device_id", "implant serial: AB12345"),
        ("biometric_id", "fingerprint id: 998877"),
        ("phi_url", "https://example.com/patients/123"),
        ("medical_email", "patient email: t@example.com"),
        ("medical_age_90_plus", "a 93-year-old"),
    ];
    let ordinary = [
        "commit 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        r#"key = "629d7abe-a6d5-4691-8383-78b7d1da383d""#,
        "let password = read_password(prompt)?;",
        "token: Option<String>",
        r#"secret = os.environ["SECRET"]"#,
        "password=$DB_PASSWORD",
        "postgres://user:${PASS}@db/x",
        "task-runner-configuration-for-the-build",
    ]
    .join("\n");
    let home = Home::new();
    home.write(
        CLAUDE,
        secrets
            .iter()
            .map(|(_, text)| text.as_str())
            .chain(health.map(|(_, text)| text))
            .chain([ordinary.as_str()])
            .map(prompt)
            .collect::<String>(),
    );
    let export = |settings: &str, code| {
        home.write("state/config.toml", format!("capture.outside = true\n{settings}"));
        let errors = home
            .exits(code, &["export", search(&home, "")[0]["id"].as_str().unwrap(), "-o", "out.md"]);
        (errors, home.file("project/out.md"))
    };
    let (errors, text) = export("secrets.mode = 'block'", 1);
    assert_has(&errors, "github_token in message 7");
    assert_eq!(text, "");

    let (errors, text) = export("secrets.mode = 'warn'", 0);
    assert_has(&errors, "left it in");
    assert_has(&text, &secrets[6].1);
    assert!(!errors.contains("ssn"), "{errors}");

    let (errors, text) = export("secrets.health = true", 0);
    for (index, kind) in
        secrets.iter().map(|(kind, _)| kind).chain(health.iter().map(|(kind, _)| kind)).enumerate()
    {
        assert_has(&errors, &format!("{kind} in message {},", index + 1));
    }
    assert!(!text.to_lowercase().contains("ab3de5"), "{text}");
    assert!(!errors.contains("message 34"), "{errors}");
    for line in ordinary.lines() {
        assert_has(&text, line);
    }
}
