//! Real Synapse: with real Claude on the mock model, and with rooms that are not private.

use serde_json::json;

use super::{Chat, home_for};
use crate::answers::{ask, install_asker};
use crate::harness::*;
use crate::real_agents::Lab;

#[test]
#[ignore = "needs the real CLI, Synapse, and root for a network namespace"]
fn claude_recalls_by_room_and_the_owners_reaction_approves_at_the_desk() {
    let lab = Lab::new("claude");
    let home = &lab.home;
    let chat = Chat::new(home, "matrix");
    chat.configure("'bot'", "'claude'");
    home.ok(&["chat", "start"]);

    assert_eq!(chat.ask("ann", "say marzipan"), "marzipan");
    assert_eq!(chat.ask("ann", "recall marzipan"), "found");
    assert_eq!(chat.ask("bob", "recall marzipan"), "missing");
    assert_has(&chat.ask("eve", "say intruder"), "agents chat pair");
    assert!(!home.file("requests").contains("intruder"));
    assert_has(
        &chat.ask("bob", "run touch denied"),
        "Denied, as nobody could approve it here: Bash touch denied",
    );
    assert!(!home.path("project/denied").exists());

    lab.start("desk", &[]);
    lab.send("desk", "run touch approved", 3);
    let alert = chat.find("ann", |sent| sent.buttons == ["allow", "deny"]);
    assert_has(&alert.blocks[0], "touch approved");
    assert!(!home.path("project/approved").exists());
    chat.press("ann", &alert, "allow");
    until_equal(|| home.path("project/approved").exists(), true);
    assert_eq!(chat.hear("ann", "Allowed once from matrix").id, alert.id);
    let finished = chat.hear("ann", "desk has finished");
    chat.say_so("ann", "recall approved", json!({ "reply_to": finished.id }));
    chat.hear("ann", "desk:\n\nfound");
    chat.settle();
    assert_eq!(chat.faults(), [""; 0]);
}

#[test]
#[ignore = "needs Synapse, and root for a network namespace"]
fn a_room_is_no_longer_the_owners_once_another_is_in_it() {
    let (home, _network) = home_for("matrix");
    let chat = Chat::started(&home, "matrix");
    install_asker(&home);
    assert_eq!(chat.ask("ann", "bot and all"), "bot and all after 0");
    ask(&home, "first", &["make"]);
    let alert = chat.find("ann", |sent| sent.buttons == ["allow", "deny"]);
    chat.call("add", json!({ "user": "ann", "name": "ann", "other": "bob" }));
    chat.press("bob", &alert, "allow");
    chat.press("ann", &alert, "allow");
    chat.say_so("ann", "!list", json!({ "mention": true }));
    chat.hear("ann", "I do not answer in this group");
    assert_eq!(home.file("project/first"), "");

    ask(&home, "second", &["deploy"]);
    eventually(|| {
        chat.call("accept", json!({ "user": "ann" }));
        let texts = chat.texts("ann");
        let is_new_room = texts.len() == 1 && texts[0].contains("deploy");
        if is_new_room { Ok(()) } else { Err(format!("{texts:?}")) }
    });
}

#[test]
#[ignore = "needs Synapse, and root for a network namespace"]
fn an_encrypted_room_is_named_there_and_in_the_status() {
    let (home, _network) = home_for("matrix");
    let chat = Chat::started(&home, "matrix");
    let room = chat.call("say_encrypted", json!({ "user": "bob" }));
    chat.hear("bob", "it is encrypted");
    let note = format!("the room {} is encrypted", room.as_str().unwrap());
    assert_has(&home.exits(0, &["chat", "start"]), &note);
    assert_has(&home.ok(&["doctor"]), &note);
}

#[test]
#[ignore = "needs Synapse, and root for a network namespace"]
fn a_room_that_a_stranger_has_made_gets_no_alert_and_one_that_fails_holds_up_no_other() {
    let (home, _network) = home_for("matrix");
    let chat = Chat::new(&home, "matrix");
    let trap = chat.call(
        "create",
        json!({ "user": "eve", "name": "trap", "others": ["ann"], "encrypted": false }),
    );
    chat.call("set", json!({ "broken_room": chat.id("group") }));
    home.ok(&["chat", "start"]);
    assert_eq!(chat.ask("bob", "hello"), "hello after 0");
    chat.call("leave", json!({ "user": "eve", "room": trap }));
    install_asker(&home);
    ask(&home, "it", &["make"]);
    chat.hear("ann", "needs you");
    assert!(chat.read("trap").is_empty());
}
