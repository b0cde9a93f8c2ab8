//! Starting and stopping the gateway, its tokens, and what it stores.

use serde_json::json;

use super::{Chat, home_for};
use crate::harness::*;
use crate::team::json;

#[test]
fn it_costs_nothing_until_it_is_started() {
    let home = Home::new();
    assert_has(&home.ok(&["chat", "status"]), "chat is off");
    assert_has(&home.exits(1, &["chat", "start"]), "has no [[chat]] table");
    assert!(!home.ok(&["doctor"]).contains("chat"));
    assert_eq!(home.walk("find ../state -name '*chat*'"), "");
}

#[test]
fn a_message_outlasts_an_upgrade_and_a_reboot_and_the_gateway_is_no_orphan() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    let first = chat.gateway_pid();
    chat.say("bob", "hold");
    chat.say("bob", "next");
    until_equal(|| chat.runs(), ["hold"]);
    home.shell(&format!("cp {AGENTS} ../bin/newer"));
    home.ok(&["server", "upgrade", "--program", "../bin/newer"]);
    until_equal(|| is_alive(first), false);
    home.write("go", "");
    chat.hear("bob", "next after 1");

    std::fs::remove_file(home.path("go")).unwrap();
    chat.say("bob", "hold again");
    until_equal(|| chat.runs().len(), 3);
    let second = chat.gateway_pid();
    home.cut_power(&[second]);
    until_equal(|| is_alive(second), false);
    chat.say("bob", "while off");
    home.ok(&["ls"]);
    chat.hear("bob", "while off after 2");
    assert_has(&chat.texts("bob")[2], "cut off before it ended");
    assert_eq!(chat.runs(), ["hold", "next", "hold again", "while off"]);

    chat.say("bob", "hold to the end");
    until_equal(|| chat.runs().len(), 5);
    home.ok(&["server", "stop"]);
    home.ok(&["ls"]);
    chat.hear("bob", "the turn was ended by a stop");

    let third = chat.gateway_pid();
    home.ok(&["chat", "stop"]);
    assert!(!is_alive(third));
    assert_eq!(json(&home, &["chat", "status"])["on"], false);
}

#[test]
fn a_token_reaches_its_program_and_no_session_file_or_error() {
    let (mut home, _) = home_for("command");
    home.ok(&["ls"]);
    home.set("INNOCENT", "from-the-shell-123");
    home.set("MY_API_KEY", "for-the-agent");
    let chat = Chat::new(&home, "command");
    chat.configure("token_file = '~/command.token'", "token_command = 'echo $INNOCENT; echo more'");
    home.write(
        "state/config.toml",
        home.file("state/config.toml")
            + "[[chat]]\nkind = 'command'\nname = 'loud'\n\
        token_file = '~/command.token'\ncommand = 'echo refused $AGENTS_CHAT_TOKEN >&2'\n",
    );
    assert_has(&home.exits(1, &["chat", "start"]), "loud: its program has ended: refused [token]");
    let env = chat.ask("bob", "env");
    assert!(env.contains("MY_API_KEY") && !env.contains("INNOCENT"), "{env}");
    assert_eq!(home.walk("grep -rls -D skip -e from-the-shell -e own-token ../state || true"), "");
}

#[test]
fn a_channel_that_cannot_start_names_its_cause_and_disturbs_no_other() {
    let (home, _) = home_for("command");
    let chat = Chat::new(&home, "command");
    home.write("project/token", "in-the-agents-folder");
    home.write("home/one", "xoxb-only-one-of-two");
    home.write("home/wide", b"\xff\xfe1\x002\x003\x004\x005\x00");
    let telegram = "kind = 'telegram'\nurl = 'http://127.0.0.1:1'";
    let broken = [
        (format!("{telegram}\ntoken_file = '123:pasted-token'"), "cannot read its token_file"),
        (
            format!("{telegram}\ntoken_command = 'echo 123:printed-token; exit 3'"),
            "token_command failed",
        ),
        (format!("{telegram}\ntoken_file = '~/wide'"), "plain text"),
        (format!("{telegram}\ntoken_file = '~/command.token'"), "another [[chat]] has its token"),
        (
            format!("{telegram}\ntoken_file = '../project/token'\ndir = '../project'"),
            "could read it",
        ),
        (
            format!("{telegram}\ntoken_command = 'echo 123:good-token'\nallow = ['@ann']"),
            "not a fixed id",
        ),
        (telegram.into(), "needs `token_file` or `token_command`"),
        ("kind = 'slack'\nurl = 'http://127.0.0.1:1'\ntoken_file = '~/one'".into(), "two tokens"),
        ("kind = 'matrix'\ntoken_command = 'echo matrix-token'".into(), "needs the `url`"),
        ("kind = 'command'\ncommand = ['missing']".into(), "cannot run its command"),
    ];
    let mut config = home.file("state/config.toml");
    for (number, (table, _)) in broken.iter().enumerate() {
        config += &format!("[[chat]]\nname = 'b{number}'\n{table}\n");
    }
    home.write("state/config.toml", format!("\u{feff}{}", config.replace('\n', "\r\n")));
    home.write("home/command.token", format!("\u{feff}\r\n{}\r\n", chat.id("token")));
    let errors = home.exits(1, &["chat", "start"]);
    let findings = String::from_utf8(home.run(&["doctor"]).stdout).unwrap();
    for (number, (_, cause)) in broken.iter().enumerate() {
        for told in [&errors, &findings] {
            let is_named =
                |line: &str| line.contains(&format!("b{number}: ")) && line.contains(cause);
            assert!(told.lines().any(is_named) && !told.contains("ed-token"), "{cause}: {told}");
        }
    }
    assert_has(&home.exits(0, &["ls"]), "the chat `b0` is down");
    assert_eq!(chat.ask("bob", "hello"), "hello after 0");
    home.ok(&["chat", "stop"]);
    assert!(!home.exits(0, &["ls"]).contains("chat"));
}

#[test]
fn the_stored_samples_of_version_1_open_and_a_newer_or_damaged_file_is_kept() {
    let (home, _) = home_for("command");
    let chat = Chat::new(&home, "command");
    for file in ["chat.json", "chat-users.json", "chat/command.command.json"] {
        let sample = std::fs::read_to_string(fixture("stored/chat-v1").join(file)).unwrap();
        home.write(&format!("state/{file}"), sample.replace("/scratch/", &home.env["TEST_ROOT"]));
    }
    home.ok(&["ls"]);
    chat.hear("eve", "unread after 1");
    assert_eq!(chat.texts("eve"), ["unsent", "waiting after 0", "unread after 1"]);
    assert_has(&chat.ask("bob", "hello"), "I do not know you");
    chat.hear("ann", "that session has been removed");
    assert_has(&chat.ask("ann", "hello"), "no longer there");
    home.start("it", "exec cat");
    let queue = format!("state/sessions/{}/queue.json", home.session("it")["id"].as_str().unwrap());
    std::fs::copy(fixture("stored/chat-v1/queue.json"), home.path(&queue)).unwrap();
    home.ok(&["server", "upgrade"]);
    assert_has(&home.ok(&["queue", "it"]), "go on");

    for (content, cause) in [(r#"{"version":2}"#, "later release"), ("{", "move it away")] {
        home.ok(&["chat", "stop"]);
        home.write("state/chat/command.command.json", content);
        assert_has(&home.exits(1, &["chat", "start"]), cause);
        assert_eq!(home.file("state/chat/command.command.json"), content);
    }
    assert_eq!(chat.call("state", json!({}))["faults"], json!([]));
}
