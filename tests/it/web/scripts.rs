//! What a paired script can do over the WebSocket.

use serde_json::{Value, json};

use super::client::Web;
use super::logged_calls;
use crate::harness::*;
use crate::reading::{record, with_scribe};

fn texts(activity: &Value) -> Vec<&str> {
    let entries = activity["entries"].as_array().unwrap().iter();
    entries.map(|entry| entry["text"].as_str().unwrap()).collect()
}

#[test]
fn a_script_lists_creates_follows_prompts_and_stops() {
    let home = with_scribe("");
    let web = Web::start(&home);
    let mut script = web.device();
    assert_eq!(script.ok(json!({ "type": "list" }))["sessions"][0]["name"], "it");
    let project = home.path("project");
    let create = json!({ "type": "create", "project": project, "agent": "scribe", "name": "new" });
    let id = script.ok(create)["session"]["id"].clone();
    script.ok(json!({ "type": "subscribe", "session": "new" }));
    for prompt in ["one", "two"] {
        script.ok(json!({ "type": "send", "session": id, "text": prompt }));
    }
    let mut said = Vec::new();
    while said.len() < 4 {
        said.extend(texts(&script.next("activity", "")).into_iter().map(String::from));
    }
    assert_eq!(said, ["one", "re: one", "two", "re: two"]);
    script.next("sessions", r#""state":"working""#);
    assert_eq!(script.ok(json!({ "type": "stop", "session": id }))["session"]["state"], "stopped");
    home.ok(&["rm", "new"]);
    script.find(|message| message["removed"] == json!([id]));
}

#[test]
fn a_long_conversation_is_read_backwards_and_a_burst_arrives_whole() {
    let message = |number: usize| record("user", format!("{number} {}", "x".repeat(20_000)));
    let home = with_scribe(&String::from_iter((0..30).map(message)));
    let web = Web::start(&home);
    let mut script = web.device();
    script.ok(json!({ "type": "subscribe", "session": "it" }));
    let numbers = |page: &Value| -> Vec<usize> {
        texts(page).iter().filter_map(|text| text.split(' ').next()?.parse().ok()).collect()
    };
    let mut page = script.next("activity", "29 x");
    let mut seen = numbers(&page);
    while page["from"] != 0 {
        page =
            script.ok(json!({ "type": "read_activity", "session": "it", "before": page["from"] }));
        seen.splice(..0, numbers(&page));
    }
    home.write("burst", String::from_iter((30..60).map(message)));
    home.shell("cat ../burst >>$(ls ~/.scribe/p/*)");
    home.ok(&["send", "it", "go"]);
    script.unread.clear();
    while seen.last() != Some(&59) {
        seen.extend(numbers(&script.next("activity", "")));
    }
    assert_eq!(seen, Vec::from_iter(0..60));
}

#[test]
fn keys_arrive_in_order_and_the_screen_and_scrollback_come_as_rows() {
    let home = Home::new();
    let lines = String::from_iter((0..700).map(|number| format!("line {number}\r\n")));
    let link = |address| format!("\x1b]8;;{address}\x07here\x1b]8;;\x07 ");
    let links = link("javascript:alert(1)") + &link("https://example.com/");
    home.record("job", &format!("{lines}\x1b[31m漢\x1b[m {links}"));
    let web = Web::start(&home);
    let mut device = web.device();
    device.ok(json!({ "type": "subscribe", "session": "job", "topics": ["screen"] }));
    let screen = device.next("screen", "ready");
    assert_eq!(screen["lines"]["23"][0], json!({ "text": "漢", "columns": 2, "fg": 1 }));
    assert_has(&screen.to_string(), r#""link":"https://example.com/""#);
    assert!(!screen.to_string().contains("javascript"));
    let earlier =
        json!({ "type": "read_scrollback", "session": "job", "before": screen["scrollback_end"] });
    let earlier = device.ok(earlier);
    assert_eq!(
        [&earlier["lines"][0][0]["text"], &earlier["lines"][499][0]["text"]],
        ["line 177", "line 676"]
    );

    let mut expected = String::new();
    for number in 0..100 {
        let text = format!("{number}É\x1b");
        let keys = json!([{ "text": text }, { "key": "ctrl-c" }, { "paste": "a\n\x1b" }]);
        device.send(json!({ "type": "keys", "session": "job", "keys": keys }));
        expected += &format!("{number}É\x03a\r");
    }
    home.received("job", &expected);
    let typing = logged_calls(&home).into_iter().filter(|it| it == "script send_input done job");
    assert!((1..=2).contains(&typing.count()));
}

#[test]
fn a_device_starts_a_ticket_reads_its_diff_and_merges_it() {
    let home = crate::team::with_team();
    let ticket = home.ok(&["ticket", "new", "Add a greeting"]).trim().to_owned();
    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["team", "commit"]);
    let web = Web::start(&home);
    let mut device = web.device();
    let project = device.ok(json!({ "type": "choices" }))["projects"][0].clone();
    let team = device.ok(json!({ "type": "team", "project": project }));
    assert_eq!([&team["tickets"][0]["id"], &team["personas"][0]["name"]], [&ticket, "reviewer"]);
    let start = json!({
        "type": "create", "project": project, "agent": "bot", "persona": "reviewer",
        "ticket": ticket,
    });
    let session = device.ok(start)["session"].clone();
    assert_eq!([&session["ticket"], &session["persona"]], [&ticket, "reviewer"]);

    let id = &session["id"];
    home.write(&format!("{}/hello.txt", session["dir"].as_str().unwrap()), "hi \u{202e}\r\n");
    device.ok(json!({ "type": "subscribe", "session": id, "topics": ["diff"] }));
    assert_eq!(device.next("diff", "hello.txt")["files"][0]["status"], "new");
    let hunks = device.ok(json!({ "type": "read_change", "session": id, "path": "hello.txt" }));
    assert_has(hunks["text"].as_str().unwrap(), "+hi \u{fffd}\n");
    let outside =
        json!({ "type": "read_change", "session": id, "path": home.path("state/web.json") });
    assert!(!device.ask(outside).to_string().contains("withheld"));

    let merge = json!({ "type": "merge", "session": id, "squash": true });
    assert_eq!(device.ask(merge.clone())["code"], "uncommitted");
    device.ok(json!({ "type": "commit", "session": id, "message": "--amend" }));
    device.ok(merge);
    assert_has(&home.file("project/hello.txt"), "hi");
}

#[test]
#[ignore = "needs curl, jq and node"]
fn the_examples_of_the_manual_work() {
    let mut home = with_scribe("");
    home.ok(&["rename", "it", "api"]);
    let host = Web::start(&home).host;
    home.install("agents", &format!(r#"exec {AGENTS} "$@""#));
    home.set("PATH", format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap()));
    let manual = include_str!("../../../docs/web-protocol.md").replace("127.0.0.1:8460", &host);
    let example = |language: &str| {
        manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    home.shell(example("sh"));
    home.write("project/example.mjs", example("js"));
    assert_eq!(home.shell("node example.mjs"), "re: say hello\n");
}
