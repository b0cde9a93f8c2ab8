//! Every message at every level of access, on the link's own session and on another.

use serde_json::{Value, json};

use super::client::{Socket, Web};
use super::{assert_logged, logged_calls};
use crate::answers::{ask, dialog_id, home_with_asker};
use crate::harness::*;
use crate::reading::{call, record, with_scribe};

/// Each includes the one before.
const LEVELS: [&str; 4] = ["observe", "interact", "manage", "device"];
/// These reach no further than the gateway.
const OF_THE_CONNECTION: [&str; 4] = ["hello", "ping", "ack", "unsubscribe"];

/// Each message with the lowest level that may send it. Those that end something come last.
fn messages(session: &str, home: &Home) -> Vec<(&'static str, Value)> {
    let project = home.path("project");
    let on_session = |kind: &str, mut fields: Value| {
        fields["type"] = kind.into();
        fields["session"] = session.into();
        fields
    };
    let subscribe = |topic| on_session("subscribe", json!({ "topics": [topic] }));
    vec![
        ("observe", subscribe("activity")),
        ("observe", subscribe("screen")),
        ("observe", on_session("read_activity", json!({}))),
        ("interact", on_session("send", json!({ "text": "hello" }))),
        ("interact", on_session("answer", json!({ "dialog": "gone", "answer": "allow" }))),
        ("interact", on_session("wake", json!({}))),
        ("device", subscribe("diff")),
        ("device", subscribe("queue")),
        ("device", on_session("send", json!({ "text": "raw", "raw": true }))),
        ("device", on_session("cancel", json!({ "prompt": "gone" }))),
        ("device", on_session("resume", json!({}))),
        ("device", on_session("keys", json!({ "keys": [{ "text": "typed" }] }))),
        ("device", on_session("read_scrollback", json!({ "before": 9 }))),
        ("device", on_session("read_change", json!({ "path": "a" }))),
        ("device", on_session("commit", json!({ "message": "a" }))),
        ("device", on_session("merge", json!({}))),
        ("device", on_session("merge", json!({ "squash": true }))),
        ("device", json!({ "type": "list" })),
        ("device", json!({ "type": "choices" })),
        ("device", json!({ "type": "team", "project": project })),
        ("device", json!({ "type": "create", "project": project, "agent": "shell" })),
        (
            "device",
            json!({ "type": "create", "project": project, "agent": "shell", "ticket": "a" }),
        ),
        ("manage", on_session("stop", json!({}))),
        ("manage", on_session("restart", json!({}))),
        ("device", json!({ "type": "unpair" })),
    ]
}

fn rank(level: &str) -> usize {
    LEVELS.iter().position(|it| *it == level).unwrap()
}

#[test]
fn the_messages_that_are_tried_are_all_that_the_gateway_and_its_manual_know() {
    let home = Home::new();
    let web = Web::start(&home);
    let complaint = web.device().ask(json!({ "type": "?" }))["message"].to_string();
    let known = complaint.split("expected one of").nth(1).unwrap().split('`').skip(1).step_by(2);
    let mut known = Vec::from_iter(known.chain(["subscribe"]));
    let all = messages("", &home);
    let mut tried = Vec::from_iter(all.iter().map(|(_, it)| it["type"].as_str().unwrap()));
    known.sort();
    tried.sort();
    tried.dedup();
    assert_eq!(tried, known);
    for kind in known.into_iter().chain(OF_THE_CONNECTION) {
        assert_has(include_str!("../../../docs/web-protocol.md"), &format!("`{kind}`"));
    }
}

#[test]
fn a_link_is_refused_all_above_its_level_and_all_on_another_session() {
    let home = Home::new();
    home.record("private", "private words\r\n");
    let private = home.session("private");
    let web = Web::start(&home);
    for level in &LEVELS[..3] {
        home.start(level, "exec cat");
        let mut guest = web.guest(level, level);
        for other in ["private", private["id"].as_str().unwrap(), "missing", ""] {
            for (_, message) in messages(other, &home) {
                assert_eq!(guest.ask(message.clone())["code"], "denied", "{level}: {message}");
            }
        }
        for (lowest, message) in messages(level, &home) {
            let reply = guest.ask(message.clone());
            let is_denied = reply["code"] == "denied";
            assert_eq!(is_denied, rank(level) < rank(lowest), "{level}: {message}: {reply}");
            guest.unread.push_back(reply);
        }
        let heard = guest.all();
        for secret in ["private", private["id"].as_str().unwrap(), home.root.to_str().unwrap()] {
            assert!(!heard.contains(secret), "{level} heard {secret}: {heard}");
        }
        assert!(!home.ok(&["read", level, "--history"]).contains("typed"));
    }
    assert_eq!(home.session("private")["pid"], private["pid"]);
    assert_eq!(home.file("project/private"), "");
    assert_eq!(home.sessions().len(), 4);
    assert_logged(&home, "link queue_prompt denied private");
    assert_logged(&home, "link stop_session done manage");
}

#[test]
fn a_device_may_send_every_message_but_starts_only_plain_agents_in_known_projects() {
    let home = Home::new();
    home.start("job", "exec cat");
    let web = Web::start(&home);
    let mut device = web.device();
    let project = home.path("project");
    home.shell("mkdir sub");
    for elsewhere in ["/", "", "~", "project", &format!("{}/sub", project.display())] {
        for mut message in [
            json!({ "type": "create", "agent": "shell" }),
            json!({ "type": "create", "agent": "shell", "ticket": "a" }),
            json!({ "type": "team" }),
        ] {
            message["project"] = elsewhere.into();
            assert_eq!(device.ask(message.clone())["code"], "denied", "{message}");
        }
    }
    assert_eq!(device.ask(json!({ "type": "create", "project": project }))["code"], "denied");
    let with_args =
        json!({ "type": "create", "project": project, "agent": "shell", "args": ["-c"] });
    assert_eq!(device.ask(with_args)["code"], "invalid");
    assert_eq!(home.sessions().len(), 1);
    assert_eq!(device.ok(json!({ "type": "choices" }))["projects"], json!([project]));

    for (_, message) in messages("job", &home).into_iter().filter(|(_, it)| it["type"] != "unpair")
    {
        assert_ne!(device.ask(message.clone())["code"], "denied", "{message}");
    }
}

#[test]
fn a_link_answers_only_the_dialog_that_it_saw_and_the_log_has_what_it_did() {
    let home = home_with_asker();
    ask(&home, "job", &["first", "second"]);
    let web = Web::start(&home);
    let share = ["share", "job", "--access", "interact", "--unsandboxed", "--for", "reviewer"];
    let mut guest = web.connect(&web.token(&share));
    let first = dialog_id(&home, "job");
    guest.next("sessions", &first);
    fn answer(dialog: &str, answer: Value) -> Value {
        json!({ "type": "answer", "session": "job", "dialog": dialog, "answer": answer })
    }
    assert_eq!(guest.ask(answer("", json!("allow")))["code"], "invalid");
    assert_eq!(guest.ask(answer(&first, json!(2)))["code"], "failed", "it allowed for good");
    guest.ok(answer(&first, json!("allow")));
    guest.next("sessions", "second");
    assert_eq!(guest.ask(answer(&first, json!("allow")))["code"], "dialog_gone");
    guest.ok(answer(&dialog_id(&home, "job"), json!("deny")));
    assert_eq!(home.file("project/job"), "Yes first\nNo second\n");
    let answers =
        logged_calls(&home).into_iter().filter(|it| it == "reviewer answer_dialog done job");
    assert_eq!(answers.count(), 2);
}

fn whole_conversation(socket: &mut Socket) -> String {
    socket.ok(json!({ "type": "subscribe", "session": "it" }));
    let live = socket.next("activity", "the end");
    let read = socket.ok(json!({ "type": "read_activity", "session": "it" }));
    format!("{live}{read}{}", socket.all())
}

#[test]
fn a_link_gets_the_conversation_after_the_secret_scan_even_where_that_only_warns() {
    let key = format!("ghp_{}", "a1B2".repeat(9));
    let coloured = format!("{}\x1b[31m{}\x1b[m", &key[..10], &key[10..]);
    let transcript = [
        record("user", format!("use {key}")),
        call(&format!("login {key}"), &coloured),
        record("assistant", format!("I used {key}, and that is the end")),
    ];
    let home = with_scribe(&transcript.concat());
    home.write("state/config.toml", "secrets.mode = 'warn'");
    until_equal(|| home.session("it")["last_answer"].is_string(), true);
    let web = Web::start(&home);
    assert_has(&whole_conversation(&mut web.device()), &key);
    let seen = whole_conversation(&mut web.guest("it", "manage"));
    assert!(!seen.contains(&key[10..]) && seen.contains("[REDACTED:"), "{seen}");

    home.write("state/config.toml", "secrets.mode = ");
    let mut guest = web.guest("it", "observe");
    let refusal = guest.ask(json!({ "type": "read_activity", "session": "it" }));
    assert!(refusal["code"] == "failed" && !refusal.to_string().contains("config"), "{refusal}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandboxed_session_is_shared_at_any_level_without_the_flag() {
    let home = Home::new();
    home.ok(&["new", "-n", "job", "--sandbox", "bwrap", "--", "cat"]);
    let web = Web::start(&home);
    let mut guest = web.connect(&web.token(&["share", "job", "--access", "manage"]));
    guest.ok(json!({ "type": "restart", "session": "job" }));
    guest.ok(json!({ "type": "send", "session": "job", "text": "from afar" }));
    home.wait_for("job", "from afar");
    assert_eq!(home.session("job")["sandbox"], "bwrap");
}

#[test]
fn revoking_a_link_cancels_the_prompts_that_it_has_queued_and_no_others() {
    let home = home_with_asker();
    ask(&home, "job", &["first"]);
    let web = Web::start(&home);
    let mut guest = web.guest("job", "interact");
    home.ok(&["send", "job", "of the owner", "--queue"]);
    let queued = guest.ok(json!({ "type": "send", "session": "job", "text": "of the guest" }));
    assert!(!format!("{queued}{}", guest.all()).contains("of the owner"));
    kill(pid(&home.server()["pid"]));
    assert_has(&home.ok(&["queue", "job"]), "of the guest");
    home.ok(&["access", "revoke", guest.welcome["grant"]["id"].as_str().unwrap()]);
    let left = home.ok(&["queue", "job"]);
    assert!(left.contains("of the owner") && !left.contains("of the guest"), "{left}");
}

#[test]
fn a_link_gives_none_of_the_agents_own_commands_and_cannot_act_without_end() {
    let home = Home::new();
    home.puppet("job", Some("claude"));
    let web = Web::start(&home);
    let send = |text| json!({ "type": "send", "session": "job", "text": text });
    let mut guest = web.guest("job", "manage");
    for command in ["/exit", "\u{feff}/resume 1", " /clear"] {
        assert_eq!(guest.ask(send(command))["code"], "denied", "{command}");
    }
    assert_eq!(guest.ask(send("!ls"))["code"], "prompt_would_change");
    guest.ok(send("/etc/hosts is wrong"));
    web.device().ok(send("/clear"));
    let stop = json!({ "type": "stop", "session": "job" });
    assert!((0..60).any(|_| guest.ask(stop.clone())["code"] == "limit"));
}
