//! Who may write, and what becomes of that when they are revoked or the config is in doubt.

use serde_json::{Value, json};

use super::{Chat, home_for};
use crate::answers::{ask, install_asker};
use crate::harness::*;
use crate::team::json;

fn grant_of(home: &Home, user: &str) -> Value {
    let all = json(home, &["access", "ls"]);
    all.as_array().unwrap().iter().find(|grant| grant["user"] == user).cloned().unwrap_or_default()
}

fn pair(chat: &Chat, user: &str) {
    let code = chat
        .ask(user, "let me in")
        .lines()
        .find_map(|line| line.strip_prefix("agents chat pair ").map(String::from));
    let code = code.unwrap();
    chat.home.ok(&["chat", "pair", &code]);
    assert_has(&chat.home.exits(1, &["chat", "pair", &code]), "nobody was given that code");
}

#[test]
fn nobody_but_the_owner_presses_a_button_or_reaches_the_desk() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    install_asker(&home);
    ask(&home, "it", &["make"]);
    let alert = chat.hear("ann", "needs you");
    chat.press("eve", &alert, "allow");
    chat.press("bob", &alert, "allow");
    chat.hear("ann", "not allowed from here");
    assert_eq!(home.file("project/it"), "");

    chat.ask("ann", "mine");
    assert_has(&chat.ask("bob", "/list"), "no session yet");
    assert_has(&chat.ask("bob", "/switch it"), "Only the owner");
    chat.say_so("bob", "hello", json!({ "reply_to": alert.id }));
    chat.hear("bob", "hello after 0");
    assert_eq!(home.session("it")["queued"], 0);
    let audit = home.ok(&["audit", "--all"]);
    assert_has(
        &audit,
        &format!("chat:{} command bob", grant_of(&home, "bob")["id"].as_str().unwrap()),
    );
    assert!(!audit.contains("hello"), "{audit}");
}

#[test]
fn access_lists_and_revokes_those_in_the_config_and_those_who_were_paired() {
    let (home, _) = home_for("command");
    let chat = Chat::started(&home, "command");
    pair(&chat, "eve");
    let levels = ["ann", "bob", "eve"].map(|user| grant_of(&home, user)["access"].clone());
    assert_eq!(levels, ["owner", "chat", "chat"]);
    assert_has(&home.ok(&["access", "ls"]), "eve eve on command");

    chat.say("bob", "hold");
    chat.say("bob", "never");
    until_equal(|| chat.runs(), ["hold"]);
    for user in ["bob", "eve"] {
        home.ok(&["access", "revoke", &grant_of(&home, user)["id"].as_str().unwrap()[..6]]);
    }
    home.write("go", "");
    home.ok(&["server", "stop"]);
    home.ok(&["ls"]);
    assert_has(&chat.ask("eve", "again"), "I do not know you");
    chat.settle();
    assert!(chat.read("bob").is_empty() && grant_of(&home, "bob").is_null());
    pair(&chat, "bob");
    assert_has(&chat.ask("bob", "back"), "back after");
    assert_eq!(chat.runs(), ["hold", "back"]);
}

#[test]
fn a_change_to_allow_holds_at_once_and_a_mistake_there_makes_messages_wait() {
    let (home, _) = home_for("command");
    let mut other = Chat::new(&home, "command");
    other.configure(r#"["ann", "bob"]"#, "['bob']\nname = 'other'");
    other.configure("token_file = '~/command.token'", "");
    other.kind = "other";
    let chat = Chat::started(&home, "command");
    chat.configure(r#"["ann", "bob"]"#, r#"["ann" "bob"]"#);
    chat.say("bob", "one");
    until_equal(|| chat.status()["waiting"].clone(), 1);
    assert_has(&home.exits(0, &["chat", "status"]), "so messages wait");
    assert_has(&home.exits(1, &["chat", "start"]), "config.toml:");
    home.start("unaffected", "exec cat");
    assert_eq!(other.ask("bob", "elsewhere"), "elsewhere after 0");
    assert_eq!(chat.runs(), ["elsewhere"]);

    chat.configure(r#"["ann" "bob"]"#, r#"["bob"]"#);
    chat.hear("bob", "one after 0");
    assert_has(&chat.ask("ann", "two"), "I do not know you");
    chat.wait_for_problem("its owner gets no alerts");
}

#[test]
fn secrets_are_taken_out_under_warn_and_block_withholds_the_reply() {
    let (home, _) = home_for("command");
    home.write("state/config.toml", "secrets.mode = 'warn'");
    let chat = Chat::started(&home, "command");
    home.write("key", format!("Use ghp_{}.", "aB3d".repeat(9)));
    assert_eq!(chat.ask("bob", "show key"), "Use [REDACTED:github_token].");
    chat.configure("'warn'", "'block'");
    assert_has(&chat.ask("bob", "show key"), "nothing of it is sent");
    assert_has(&home.ok(&["audit", "--all"]), "github_token");
}

#[test]
#[ignore = "needs the real CLI, Python with aiohttp, and root for a network namespace"]
fn an_agent_that_would_run_commands_unasked_runs_none_for_anybody_but_the_owner() {
    let lab = crate::real_agents::Lab::new("opencode");
    let home = &lab.home;
    lab.set(".config/opencode/opencode.json", &["permission"], json!({}));
    let chat = Chat::new(home, "telegram");
    chat.configure("'bot'", "'opencode'");
    home.ok(&["chat", "start"]);
    chat.ask("ann", "run touch by-the-owner");
    assert!(home.path("project/by-the-owner").exists());
    assert_has(&chat.ask("bob", "run touch by-another"), "Denied");
    assert_has(&chat.ask("bob", "@openclaw run touch by-another"), "needs a sandbox");
    assert!(!home.path("project/by-another").exists());
}
