//! One suite of behaviour for all five kinds.

use serde_json::json;

use super::{Chat, home_for};
use crate::answers::{ask, install_asker};
use crate::harness::*;
use crate::reading::start_scribe;

/// For each function that takes a [`Chat`], a module with a test for each kind.
macro_rules! with_every_kind {
    ($($(#[$of_command:meta])* $test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            $(#[$of_command])*
            fn command() {
                super::run(super::$test, "command");
            }
            with_every_kind!(@ $test: telegram, slack, discord, matrix);
        }
    )*};
    (@ $test:ident: $($kind:ident),*) => {$(
        #[test]
        #[ignore = "needs Python with Synapse, and root for a network namespace"]
        fn $kind() {
            super::run(super::$test, stringify!($kind));
        }
    )*};
}

with_every_kind! {
    each_chat_has_a_conversation_and_a_stranger_only_a_code,
    a_message_that_comes_twice_runs_once,
    a_message_outlasts_a_drop_an_outage_and_a_stop,
    a_429_is_waited_out,
    a_long_reply_keeps_its_code_blocks_and_leaks_nothing,
    a_button_answers_its_own_dialog_and_a_stale_one_nothing,
    a_reply_to_an_alert_prompts_its_session,
    #[ignore = "needs bubblewrap"]
    a_group_needs_its_id_a_sandbox_and_a_mention,
    twenty_kills_under_traffic_run_every_message_once,
}

fn run(test: fn(&Chat), kind: &'static str) {
    let (home, _network) = home_for(kind);
    let chat = Chat::started(&home, kind);
    test(&chat);
    for token in chat.id("token").lines() {
        assert_eq!(home.walk(&format!("grep -rlsF -D skip -e '{token}' ../state || true")), "");
    }
}

#[track_caller]
fn assert_no_faults(chat: &Chat) {
    chat.settle();
    assert_eq!(chat.faults(), [""; 0]);
}

fn each_chat_has_a_conversation_and_a_stranger_only_a_code(chat: &Chat) {
    assert_eq!(
        chat.ask("ann", "one & <two>"),
        match chat.kind {
            "discord" => r"one & \<two\> after 0",
            _ => "one & <two> after 0",
        }
    );
    assert_eq!(chat.ask("bob", "three"), "three after 0");
    chat.say("ann", "hold");
    until_equal(|| chat.call("state", json!({}))["typing"].as_u64() >= Some(1), true);
    assert_eq!(chat.ask("ann", "@other four").replace('`', ""), "other:\n\nfour after 0");
    chat.home.write("go", "");
    chat.hear("ann", "hold after 1");
    assert_has(&chat.ask("ann", "fail"), "exited 4: out of credit");

    chat.say("eve", "five");
    let code = chat.hear("eve", "agents chat pair").blocks[0].replace("agents chat pair ", "");
    assert_eq!(chat.runs(), ["one & <two>", "three", "hold", "four", "fail"]);
    assert_eq!(chat.home.sessions().len(), 3);
    assert_has(&chat.home.ok(&["chat", "pair", &code.to_uppercase()]), chat.id("eve"));
    assert_eq!(chat.ask("eve", "six"), "six after 0");
    assert_no_faults(chat);
    assert_eq!(chat.read("ann").len(), 4, "a chat's own failure is no alert");
}

fn a_message_that_comes_twice_runs_once(chat: &Chat) {
    chat.call("set", json!({ "repeats": true }));
    for text in ["same", "same", "last"] {
        chat.say("bob", text);
    }
    chat.hear("bob", "last");
    assert_no_faults(chat);
    assert_eq!(chat.texts("bob"), ["same after 0", "same after 1", "last after 2"]);
    assert_eq!(chat.runs().len(), 3);
}

fn a_message_outlasts_a_drop_an_outage_and_a_stop(chat: &Chat) {
    chat.call("drop", json!({}));
    assert_eq!(chat.ask("bob", "first"), "first after 0");

    chat.say("bob", "hold");
    until_equal(|| chat.runs().len(), 2);
    chat.call("set", json!({ "down": true }));
    chat.call("drop", json!({}));
    until_equal(|| chat.status()["state"].clone(), "retrying");
    chat.home.write("go", "");
    chat.wait_for_problem("a message waits to be sent");
    chat.say("bob", "during");
    chat.call("set", json!({ "down": false }));
    chat.hear("bob", "during");
    chat.settle();

    // More than one page, of somebody who has never written before.
    chat.home.ok(&["chat", "stop"]);
    let texts: Vec<String> = (0..60).map(|number| format!("n{number}")).collect();
    for text in &texts {
        chat.say("ann", text);
    }
    chat.home.ok(&["chat", "start"]);
    until_equal(|| chat.runs()[3..].to_vec(), texts);
    chat.hear("ann", "n0 after 0");
    assert_eq!(chat.texts("bob"), ["first after 0", "hold after 1", "during after 2"]);
    assert_eq!(chat.faults(), [""; 0]);
}

fn a_429_is_waited_out(chat: &Chat) {
    chat.call("set", json!({ "limits": 2 }));
    let texts = (0..7).map(|number| format!("n{number}"));
    for text in texts.clone() {
        chat.say("bob", &text);
    }
    let replies = texts.enumerate().map(|(number, text)| format!("{text} after {number}"));
    until_equal(|| chat.texts("bob"), Vec::from_iter(replies));
    assert_eq!(chat.call("state", json!({}))["refusals"], 2);
    assert_no_faults(chat);
}

fn a_long_reply_keeps_its_code_blocks_and_leaks_nothing(chat: &Chat) {
    let count = if chat.kind == "matrix" { 60 } else { 9 };
    let block = |number| format!("if a < {number} && b {{\n\n{}}}", "    step();\n".repeat(70));
    let mut text = format!(
        "**Done**, @everyone @room <!channel> @someone: ![it](https://x.example/a) ghp_{} {}\n\n",
        "aB3d".repeat(9),
        chat.id("token").replace('\n', " ")
    );
    for number in 0..count {
        text += &format!(
            "Part {number}. {}\n\n```rust\n{}\n```\n\n",
            "Word ".repeat(60),
            block(number)
        );
    }
    chat.home.write("long", text + "The end.");
    chat.say("bob", "show long");
    chat.hear("bob", "The end.");
    assert_no_faults(chat);

    let messages = chat.read("bob");
    let blocks = messages.iter().flat_map(|sent| sent.blocks.clone());
    assert_eq!(Vec::from_iter(blocks), Vec::from_iter((0..count).map(block)));
    let (most, bold) = match chat.kind {
        "telegram" | "matrix" => (3, "<b>Done</b>"),
        "slack" => (3, "*Done*,"),
        "command" => (3, "**Done**"),
        _ => (9, "**Done**"),
    };
    assert!((2..=most).contains(&messages.len()), "{}", messages.len());
    assert!(messages[0].markup.starts_with(bold), "{}", messages[0].markup);
    let first = messages[0].text.replace('\\', "");
    assert_has(&first, "[REDACTED:github_token] [REDACTED:chat_token]");
    // Its own record has what it printed.
    chat.home.ok(&["rm", chat.home.sessions()[0]["name"].as_str().unwrap()]);
}

fn a_button_answers_its_own_dialog_and_a_stale_one_nothing(chat: &Chat) {
    let home = chat.home;
    let alert_after = |earlier: &[&super::Sent]| {
        chat.find("ann", |sent| {
            sent.buttons == ["allow", "deny"] && earlier.iter().all(|old| old.id != sent.id)
        })
    };
    install_asker(home);
    ask(home, "it", &["make", "make", "make"]);
    let first = alert_after(&[]);
    assert_has(&first.text, "needs you");
    assert_eq!(first.blocks, ["Run\nmake"]);
    chat.press("ann", &first, "allow");
    home.received("it", "Yes make\n");
    let shown = chat.hear("ann", &format!("Allowed once from {}", chat.kind));
    assert!(shown.id == first.id && shown.edited && shown.buttons.is_empty(), "{shown:?}");

    // The next has the same words.
    let second = alert_after(&[&first]);
    chat.press("ann", &first, "allow");
    chat.hear("ann", "no longer open");
    assert_eq!(home.file("project/it"), "Yes make\n");

    home.ok(&["answer", "it", "deny"]);
    assert_eq!(chat.hear("ann", "Denied at the desk").id, second.id);
    let third = alert_after(&[&first, &second]);
    home.ok(&["keys", "it", "x"]);
    assert_eq!(chat.hear("ann", "Answered at the desk").id, third.id);
    assert_eq!(home.file("project/it"), "Yes make\nNo make\nNo make\n");
    assert_no_faults(chat);
    assert!(chat.read("bob").is_empty());
}

fn a_reply_to_an_alert_prompts_its_session(chat: &Chat) {
    start_scribe(chat.home, "");
    chat.home.ok(&["send", "it", "first"]);
    let alert = chat.hear("ann", "has finished");
    assert_has(&alert.text, "re: first");
    chat.say_so("ann", "second", json!({ "reply_to": alert.id }));
    let reply = chat.hear("ann", "re: second");
    let last = if chat.kind == "slack" { &alert } else { &reply };
    chat.say_so("ann", "third", json!({ "reply_to": last.id }));
    chat.hear("ann", "re: third");

    // Alerts go in order, so no other came before this one.
    chat.home.ok(&["send", "it", "fourth"]);
    chat.hear("ann", "re: fourth");
    assert_no_faults(chat);
    assert_eq!(chat.read("ann").len(), 4, "{:?}", chat.texts("ann"));
    assert!(chat.runs().is_empty());
}

fn a_group_needs_its_id_a_sandbox_and_a_mention(chat: &Chat) {
    let mention = |user, text, thread: &str| {
        chat.say_so(user, text, json!({ "group": true, "mention": true, "thread": thread }))
    };
    mention("bob", "one", "");
    assert_has(&chat.hear("group", "not in the config's").text, chat.id("group"));
    chat.add_settings(&format!("groups = ['{}']", chat.id("group")));
    mention("bob", "two", "");
    chat.hear("group", "needs a");
    chat.wait_for_problem("no `sandbox`");

    let script = r#"[ -e $TEST_ROOT/home/*.token ] && exit 9; grep -c . -"#;
    chat.home.write(
        "state/agents/bot.toml",
        format!("command = ['sh', '-c', {script:?}]\nheadless.format = 'text'"),
    );
    chat.add_settings("sandbox = 'bwrap'");
    chat.say_so("bob", "not for the bot", json!({ "group": true }));
    mention("eve", "from a stranger", "");
    let root = mention("bob", "three", "");
    chat.find("group", |sent| sent.text == "1");
    mention("ann", "!list", "");
    assert!(!chat.hear("group", "This chat").text.contains("desk"));
    // Also while nobody listens.
    chat.settle();
    chat.home.ok(&["chat", "stop"]);
    mention("ann", "in a thread", &root);
    chat.home.ok(&["chat", "start"]);
    chat.find("group", |sent| sent.text == "1" && sent.thread == root);

    assert_no_faults(chat);
    assert_eq!(chat.read("group").len(), 5);
    let sandboxes = chat.home.sessions().into_iter().map(|session| session["sandbox"].clone());
    assert_eq!(Vec::from_iter(sandboxes), ["bwrap", "bwrap"]);
}

fn twenty_kills_under_traffic_run_every_message_once(chat: &Chat) {
    let mut random = fastrand::Rng::with_seed(1);
    let people = ["ann", "bob"];
    for round in 0..20 {
        until_equal(|| chat.status()["state"].clone(), "connected");
        let gateway = chat.gateway_pid();
        let server = pid(&chat.home.server()["pid"]);
        for user in people {
            chat.say(user, &format!("{user}{round}"));
        }
        // So that the kill meets them at any step of their way.
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..150)));
        let victims = [vec![gateway], vec![server], vec![gateway, server]];
        victims[round % 3].iter().copied().for_each(kill);
    }
    for user in people {
        chat.hear(user, &format!("{user}19"));
    }
    assert_no_faults(chat);
    for user in people {
        let texts = Vec::from_iter((0..20).map(|round| format!("{user}{round}")));
        let mut runs = chat.runs();
        runs.retain(|run| run.starts_with(user));
        assert_eq!(runs, texts);
        let mut replies = chat.texts(user);
        // These two cannot be asked whether a message has arrived.
        if ["telegram", "slack"].contains(&chat.kind) {
            replies.dedup();
        }
        let expected =
            texts.iter().enumerate().map(|(round, text)| format!("{text} after {round}"));
        assert_eq!(replies, Vec::from_iter(expected));
    }
}
