//! What is particular to Telegram, Slack and Discord, and that their mocks are faithful.

use serde_json::json;

use super::{Chat, home_for, script};
use crate::harness::*;

fn doctor(home: &Home) -> String {
    String::from_utf8(home.run(&["doctor"]).stdout).unwrap()
}

#[test]
#[ignore = "needs Python with each client library, and root for a network namespace"]
fn each_mock_serves_its_services_leading_client_library() {
    for kind in ["telegram", "slack", "discord"] {
        let (home, _network) = home_for(kind);
        assert_eq!(succeeded(script(&home, "faithful.py", kind).finish()), "faithful\n");
    }
}

#[test]
#[ignore = "needs Python with Synapse, and root for a network namespace"]
fn a_bad_token_is_named_and_never_shown_and_no_port_is_opened() {
    let (home, _network) = home_for("all");
    let chats = ["telegram", "slack", "discord", "matrix"].map(|kind| Chat::new(&home, kind));
    for chat in &chats {
        let wrong = chat.id("token").replace('\n', "wrong\n") + "wrong";
        home.write(&format!("home/{}.token", chat.kind), &wrong);
    }
    let told = home.exits(1, &["chat", "start"]) + &doctor(&home);
    assert_eq!(told.matches("refuses its token").count(), 3 * chats.len(), "{told}");
    assert!(!told.contains("wrong"), "{told}");

    for chat in &chats {
        home.write(&format!("home/{}.token", chat.kind), chat.id("token"));
    }
    home.ok(&["chat", "start"]);
    chats[0].call("set", json!({ "down": true }));
    chats[0].call("drop", json!({}));
    chats[0].wait_for_problem("502 Bad Gateway");
    for chat in &chats[1..] {
        assert_eq!(chat.ask("bob", chat.kind), format!("{} after 0", chat.kind));
    }
    let ports = home.shell(&format!("{} ss -ltunp", home.program[..4].join(" ")));
    assert!(ports.contains("python") && !ports.contains("agents"), "{ports}");
}

#[test]
#[ignore = "needs Python with aiohttp, and root for a network namespace"]
fn a_second_poller_and_a_missing_scope_are_named() {
    let (home, _network) = home_for("both");
    let [telegram, slack] = ["telegram", "slack"].map(|kind| Chat::new(&home, kind));
    telegram.call("set", json!({ "rival": true }));
    let scopes = ["im:history", "im:read", "im:write", "reactions:write"];
    slack.call("set", json!({ "rival": true, "scopes": scopes }));
    for told in [home.exits(1, &["chat", "start"]), doctor(&home)] {
        for words in ["telegram: a second poller", "slack: a second poller", "the scope chat:write"]
        {
            assert_has(&told, words);
        }
    }

    // The reply waits for the scope.
    slack.say("bob", "hello");
    slack.wait_for_problem("a message waits to be sent");
    let scopes = [&scopes[..], &["chat:write"]].concat();
    slack.call("set", json!({ "scopes": scopes }));
    slack.hear("bob", "hello after 0");
    telegram.call("set", json!({ "rival": false }));
    assert_eq!(telegram.ask("bob", "/status@cockpit_bot"), "This chat has no session yet.");
}

#[test]
#[ignore = "needs Python with aiohttp, and root for a network namespace"]
fn the_history_fills_in_after_a_new_connection_but_not_before_the_first() {
    for kind in ["slack", "discord"] {
        let (home, _network) = home_for(kind);
        let chat = Chat::new(&home, kind);
        chat.say("bob", "before its time");
        // The services tell their time to the second.
        let second = agents::base::clock::now() / 1000;
        until_equal(|| agents::base::clock::now() / 1000 > second, true);
        home.ok(&["chat", "start"]);
        let first = chat.say("bob", "one");
        chat.hear("bob", "one after 0");

        chat.call("set", json!({ "down": true }));
        chat.call("refresh", json!({}));
        until_equal(|| chat.status()["state"].clone(), "retrying");
        chat.say_so("bob", "two", json!({ "reply_to": first }));
        chat.call("set", json!({ "down": false }));
        chat.hear("bob", "two after");
        assert_eq!(chat.runs(), ["one", "two"]);
    }
}

#[test]
#[ignore = "needs Python with aiohttp, and root for a network namespace"]
fn discord_is_resumed_after_a_drop_and_its_last_sessions_are_spared() {
    let (home, _network) = home_for("discord");
    let chat = Chat::started(&home, "discord");
    chat.ask("bob", "one");
    chat.call("set", json!({ "identifies": 950 }));
    chat.call("drop", json!({}));
    assert_eq!(chat.ask("bob", "two"), "two after 1");
    chat.call("refresh", json!({}));
    chat.wait_for_problem("nearly used up");
}

#[test]
#[ignore = "needs openssl, Python with aiohttp, and root for a network namespace"]
fn calls_and_sockets_go_over_tls_and_only_to_a_server_that_is_trusted() {
    let (mut home, _network) = home_for("discord");
    home.shell(
        "cd ..; openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mock -keyout key -out cert \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
         cat key cert >tls.pem",
    );
    home.set("SSL_CERT_FILE", home.path("cert"));
    let chat = Chat::started(&home, "discord");
    assert!(chat.id("url").starts_with("https://"));
    assert_eq!(chat.ask("bob", "hello"), "hello after 0");
    let distrusting = home.command(&["chat", "start"]).env_remove("SSL_CERT_FILE").finish();
    assert_has(&String::from_utf8_lossy(&distrusting.stderr), "certificate");
}
