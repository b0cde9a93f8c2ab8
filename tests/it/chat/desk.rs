//! Commands, and what the owner can do with the sessions at the desk.

use serde_json::json;

use super::{Chat, home_for};
use crate::answers::{ask, install_asker};
use crate::harness::*;
use crate::reading::start_scribe;

#[test]
fn commands_are_answered_during_a_turn_and_stop_ends_that() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    assert_has(&chat.ask("bob", "/list"), "no session yet");
    assert_has(&chat.ask("bob", "/stop"), "Nothing was running");
    assert!(!chat.ask("bob", "!Help").contains("switch"));
    assert_has(&chat.ask("bob", ""), "only text");
    assert_eq!(chat.ask("bob", "one"), "one after 0");
    for text in ["hold", "never", "nor this"] {
        chat.say("bob", text);
    }
    home.wait_until("command-bob-bot", "working");
    until_equal(|| chat.runs().len(), 2);
    let status = chat.ask("bob", "/status");
    assert_has(&status, "`command-bob-bot` (`bot`): working");
    assert_has(&status, "no reply yet: 3");
    assert_eq!(chat.ask("bob", "/stop"), "Stopped. Dropped 2 waiting messages.");
    assert_eq!(chat.ask("bob", "two"), "two after 1");
    assert_eq!(home.session("command-bob-bot")["unseen"], false);
    home.attach("command-bob-bot").wait_for("› two").wait_for("two after 1");

    for text in ["three", "/new", "four"] {
        chat.say("bob", text);
    }
    chat.hear("bob", "four after 0");
    chat.hear("bob", "three after 2");
    assert_eq!(chat.runs(), ["one", "hold", "two", "three", "four"]);
    assert_has(&chat.ask("bob", "@claude hello"), "not installed");
}

#[test]
fn a_conversation_starts_afresh_when_it_was_idle_or_removed() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    chat.add_settings("idle = '1h'");
    chat.ask("bob", "one");
    home.ok(&["rename", "command-bob-bot", "mine"]);
    assert_eq!(chat.ask("bob", "two"), "two after 1");
    chat.configure("'1h'", "'0s'");
    assert_eq!(chat.ask("bob", "three"), "three after 0");
    chat.configure("idle = '0s'", "");
    home.ok(&["rm", "mine"]);
    assert_eq!(chat.ask("bob", "four"), "four after 0");
    chat.configure("dir = '~/../project'", "");
    assert_has(&chat.ask("bob", "five"), "names no `dir`");
}

#[test]
fn the_owner_switches_to_the_desk_and_a_prompt_there_runs_once() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    start_scribe(&home, "");
    home.ok(&["new", "-n", "sh"]);
    assert_has(&chat.ask("ann", "/list"), "`it` (`scribe`): idle");
    assert_has(&chat.ask("ann", "/switch nothing"), "No session at the desk");
    assert_has(&chat.ask("ann", "/switch sh"), "now go to `sh`");
    assert_has(&chat.ask("ann", "touch made"), "runs no agent");
    chat.ask("ann", "/switch IT");
    assert_eq!(chat.ask("ann", "one"), "`it`:\n\nre: one");
    assert_eq!(chat.ask("ann", "@bot aside"), "aside after 0");
    assert_has(&chat.ask("ann", "/new"), "Nothing was done");

    chat.say("ann", "slow");
    home.wait_until("it", "working");
    until_equal(|| home.session("it")["queued"].clone(), 0);
    for victim in [chat.gateway_pid(), pid(&home.server()["pid"])] {
        kill(victim);
        assert_has(&chat.ask("ann", "/status"), "At the desk, `it` (`scribe`): working");
    }
    assert_eq!(home.session("it")["queued"], 0);
    assert_has(&chat.ask("ann", "/stop"), "Stopped.");
    assert_eq!(home.session("it")["state"], "stopped");
    assert_eq!(chat.ask("ann", "two"), "`it`:\n\nre: two");

    home.ok(&["rm", "-f", "it"]);
    assert_has(&chat.ask("ann", "for it alone"), "no longer there");
    assert_eq!(chat.ask("ann", "three"), "three after 1");
    assert!(!home.path("project/made").exists());
}

#[test]
fn a_prompt_says_what_it_waits_for_and_that_it_was_cancelled() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    install_asker(&home);
    ask(&home, "it", &["make"]);
    let alert = chat.hear("ann", "needs you");
    chat.say_so("ann", "yes", json!({ "reply_to": alert.id }));
    chat.hear("ann", "does not answer the dialog");
    let queue = crate::team::json(&home, &["queue", "it"]);
    let id = regex::Regex::new(r#""id":"(\w+)""#).unwrap().captures(&queue.to_string()).unwrap()[1]
        .to_owned();
    home.ok(&["queue", "it", "--cancel", &id]);
    chat.hear("ann", "cancelled at the desk");
    assert_eq!(home.file("project/it"), "");
    home.ok(&["stop", "it"]);
    assert_eq!(chat.hear("ann", "The session has ended").id, alert.id);
}

#[test]
fn only_what_nobody_looks_at_is_an_alert_and_only_once() {
    let (home, _) = home_for("command");
    let chat = Chat::new(&home, "command");
    start_scribe(&home, "");
    home.ok(&["send", "it", "before the start", "--wait"]);
    install_asker(&home);
    ask(&home, "waits", &["make"]);
    home.ok(&["chat", "start"]);
    chat.hear("ann", "`waits` **needs you**");

    let window = home.attach("it");
    window.wait_for("READY>");
    until_equal(|| home.session("it")["unseen"].clone(), false);
    home.ok(&["send", "it", "watched", "--wait"]);
    drop(window);
    chat.settle();
    kill(chat.gateway_pid());
    kill(pid(&home.server()["pid"]));
    home.ok(&["send", "it", "alone", "--wait"]);
    chat.hear("ann", "`it` **has finished**\n\nre: alone");
    kill(pid(&home.session("it")["pid"]));
    chat.hear("ann", "`it` **has ended: killed by SIGKILL**");
    home.ok(&["ask", "-n", "script", "-a", "bot", "awaited"]);
    home.ok(&["send", "script", "left", "--queue"]);
    chat.hear("ann", "`script` **has finished**\n\nleft after 1");
    home.exits(1, &["ask", "-n", "script", "fail"]);
    assert_has(&chat.hear("ann", "`script` **has failed**").text, "out of credit");
    home.start("job", "exit 3");
    chat.hear("ann", "`job` **has ended: exited 3**");
    assert_eq!(chat.read("ann").len(), 6, "{:?}", chat.texts("ann"));
}

#[test]
fn without_an_owner_there_are_no_alerts() {
    let (home, _) = home_for("command");
    let chat = Chat::new(&home, "command");
    chat.configure("owner = \"ann\"", "");
    home.ok(&["chat", "start"]);
    install_asker(&home);
    ask(&home, "it", &["make"]);
    home.ok(&["answer", "it", "deny"]);
    assert_has(&chat.ask("ann", "/switch it"), "Only the owner");
    chat.settle();
    assert_eq!(chat.read("ann").len(), 1);
}

#[test]
fn a_dialog_that_was_cut_or_redacted_can_only_be_denied() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    install_asker(&home);
    let secret = format!("ghp_{}", "aB3d".repeat(9));
    for (command, shown) in [(secret.as_str(), "[REDACTED:github_token]"), ("rm…", "rm…")] {
        ask(&home, "it", &[command]);
        let alert = chat.hear("ann", shown);
        assert_eq!(alert.buttons, ["deny"]);
        assert_has(&alert.text, "allowed only at the desk");
        let before = chat.read("ann").len();
        chat.press("ann", &alert, "allow");
        until_equal(|| chat.read("ann").len(), before + 1);
        chat.press("ann", &alert, "deny");
        home.received("it", &format!("No {command}\n"));
        home.ok(&["rm", "-f", "it"]);
        std::fs::remove_file(home.path("project/it")).unwrap();
        chat.find("ann", |sent| sent.id == alert.id && sent.edited);
    }
    assert!(!chat.texts("ann").concat().contains("aB3d"));
}

#[test]
fn a_turn_that_is_cut_off_lends_neither_its_reply_nor_its_silence_to_the_next() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    start_scribe(&home, "");
    chat.ask("ann", "/switch it");
    chat.say("ann", "slow");
    home.wait_until("it", "working");
    until_equal(|| home.session("it")["queued"].clone(), 0);
    home.ok(&["chat", "stop"]);
    home.ok(&["restart", "it"]);
    home.ok(&["send", "it", "private", "--wait"]);
    home.ok(&["chat", "start"]);
    chat.hear("ann", "ended before the turn did");
    assert!(!chat.texts("ann").concat().contains("private"));

    chat.say("ann", "slow");
    home.wait_until("it", "working");
    until_equal(|| home.session("it")["queued"].clone(), 0);
    chat.ask("ann", "/stop");
    home.ok(&["restart", "it"]);
    home.ok(&["send", "it", "from the desk"]);
    chat.hear("ann", "**has finished**\n\nre: from the desk");
}

#[test]
fn a_dialog_is_sent_once_it_is_left_open_and_its_denial_is_not_told_twice() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    install_asker(&home);
    ask(&home, "it", &["first", "second"]);
    chat.hear("ann", "first");
    let window = home.attach("it");
    window.wait_for("$ first").send("x").wait_for("$ second");
    chat.hear("ann", "Answered at the desk");
    chat.settle();
    assert_eq!(chat.read("ann").len(), 1);
    drop(window);
    chat.press("ann", &chat.hear("ann", "second"), "deny");
    chat.hear("ann", "Denied from command");
    home.wait_until("it", "idle");
    assert_eq!(home.session("it")["unseen"], true);

    home.start("last", "exit");
    chat.hear("ann", "`last`");
    assert_eq!(chat.read("ann").len(), 3, "{:?}", chat.texts("ann"));
}

#[test]
fn a_new_owner_hears_nothing_of_what_ended_before() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    home.start("old", "exit");
    chat.hear("ann", "`old`");
    chat.configure("owner = \"ann\"", "owner = 'bob'");
    home.start("new", "exit");
    chat.hear("bob", "`new`");
    chat.settle();
    assert_eq!([chat.read("ann").len(), chat.read("bob").len()], [1, 1]);
}
