//! `agents ask`.

mod acp;

use serde_json::Value;

use crate::harness::*;
use crate::real_agents::Lab;

const BOT: &str = r#"
    input=$(cat); last=$(echo "$input" | tail -n 1); echo "$last" >>$TEST_ROOT/runs
    case $last in
        *hold*) until [ -e $TEST_ROOT/go ]; do sleep 0.02; done ;;
        *fail*) echo out of credit >&2; exit 4 ;;
    esac
    printf '\033[1m%s\033[0m of %s\n' "${last#User: }" $(echo "$input" | grep -c ^User:)"#;

const OPENCLAW_CONFIG: &str = r#"{
    "agents": {"defaults": {"model": {"primary": "mock/mock"}}},
    "models": {"providers": {"mock": {
        "baseUrl": "http://127.0.0.1:8099/v1",
        "apiKey": "mock-key",
        "api": "openai-completions",
        "models": [{"id": "mock", "name": "mock"}]
    }}}
}"#;

/// A home with `bot`, an agent with no resume. It answers with the last line of its input and the
/// number of turns that it was given.
pub fn with_bot() -> Home {
    let home = Home::new();
    home.install("bot", BOT);
    home.write("state/agents/bot.toml", "command = ['bot']\nheadless.format = 'text'");
    home
}

#[test]
fn a_conversation_lasts_through_a_reboot_and_a_failure_has_its_reason() {
    let home = with_bot();
    assert_eq!(home.ok(&["ask", "-n", "chat", "-a", "bot", "one"]), "one of 0\n");
    assert_has(&home.exits(1, &["ask", "-n", "chat", "fail"]), "exited 4: out of credit");
    assert_has(&home.session("chat")["reason"].to_string(), "out of credit");
    home.attach("chat").wait_for("✗ failed");
    assert_has(&home.exits(124, &["ask", "-n", "chat", "--timeout", "0.5", "hold"]), "timed out");
    assert_has(
        &home.exits(1, &["ask", "-n", "chat", "-a", "claude", "hi"]),
        "a conversation with bot",
    );
    home.cut_power(&[]);
    assert_eq!(home.ok(&["ask", "-n", "chat", "two"]), "two of 2\n");
    let window = home.attach("chat");
    window
        .wait_for("› one")
        .wait_for("✗ timed out")
        .wait_for("two of 2")
        .send("\rthree\r")
        .wait_for("three of 3");
    home.ok(&["stop", "chat"]);
    assert_eq!(home.ok(&["ask", "-n", "chat", "four"]), "four of 4\n");
    home.ok(&["restart", "chat", "--fresh"]);
    assert_eq!(home.ok(&["ask", "-n", "chat", "five"]), "five of 0\n");
    assert!(home.session("chat")["reason"].is_null());
    home.ok(&["rm", "chat"]);
}

#[test]
fn a_turn_that_is_stopped_has_failed_even_if_its_program_ends_well() {
    let home = with_bot();
    home.install("bot", "trap 'echo half; exit 0' TERM HUP; touch ../began; sleep 1000 & wait");
    let asking = home.spawn(&["ask", "-n", "chat", "-a", "bot", "go"]);
    until_equal(|| home.path("began").exists(), true);
    home.ok(&["stop", "chat"]);
    let output = asking.finish();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), "ended by a stop");
}

#[test]
fn a_turn_survives_a_crash_and_an_upgrade_and_runs_once() {
    let home = with_bot();
    let ask = |text| home.spawn(&["ask", "-n", "chat", "-a", "bot", text]);
    let first = ask("hold");
    until_equal(|| home.file("runs"), "hold\n");
    let queued = ask("next");
    kill(pid(&home.server()["pid"]));
    home.ok(&["server", "upgrade"]);
    assert_eq!(home.session("chat")["state"], "working");
    home.write("go", "");
    assert_eq!(succeeded(first.finish()), "hold of 0\n");
    assert_eq!(succeeded(queued.finish()), "next of 2\n");
    assert_eq!(home.file("runs"), "hold\nUser: next\n");
}

#[test]
fn fifty_asks_at_once_over_ten_names_each_get_their_own_reply() {
    let home = with_bot();
    let ask = |n: usize| {
        let name = format!("chat{}", n % 10);
        home.spawn(&["ask", "-n", &name, "-a", "bot", &format!("word{n}")])
    };
    let asks: Vec<Background> = (0..50).map(ask).collect();
    for (n, ask) in asks.into_iter().enumerate() {
        assert!(succeeded(ask.finish()).starts_with(&format!("word{n} of ")));
    }
    let turns: Vec<Value> = home.sessions().iter().map(|chat| chat["turns"].clone()).collect();
    assert_eq!(turns, [5; 10]);
}

fn recalls_only_its_own(agent: &'static str) {
    let lab = Lab::new(agent);
    let home = &lab.home;
    home.write("home/.openclaw/openclaw.json", OPENCLAW_CONFIG);
    let ask = |name, text: &str| {
        home.ok(&["ask", "-n", name, "-a", agent, "--json", &format!("Please\n{text}")])
            .parse::<Value>()
            .unwrap()
    };
    let first = ask("one", "say zebrafig");
    assert!(first["reply"] == "zebrafig" && first["usage"]["output_tokens"] == 10, "{first}");
    lab.cut_power();
    let again = ask("one", "recall zebrafig");
    assert!(again["reply"] == "found" && again["usage"] == first["usage"], "{again}");
    assert_eq!(ask("two", "recall zebrafig")["reply"], "missing");
    if agent == "openclaw" {
        home.shell("rm -r ../home/.openclaw/agents");
        assert_has(&home.exits(1, &["ask", "-n", "two", "hello"]), "had lost the conversation");
        return;
    }
    if agent != "gemini" {
        assert_has(&home.exits(3, &["ask", "-n", "one", "run touch denied"]), "touch denied");
    }
    let boxed =
        home.run(&["ask", "-n", "boxed", "-a", agent, "--sandbox", "bwrap", "run touch made"]);
    assert_eq!(boxed.status.code(), Some(0), "{}", home.ok(&["read", "boxed"]));
    assert!(home.path("project/made").exists());

    home.attach("one").wait_for("own interface").send("i").wait_gone("own interface");
    lab.send("one", "recall zebrafig", 0);
    let requests = home.file("requests");
    let recalls = requests.lines().filter(|line| line.contains("recall zebrafig"));
    assert!(recalls.rev().take(2).any(|line| line.contains("say zebrafig")));
    home.ok(&["stop", "one"]);
    // Moved, since the last capture can make SQLite's side files in a folder that `rm` is emptying.
    home.shell(
        "cd ../home
         for it in .claude/projects .codex/sessions .gemini/tmp .copilot/session-state \
             .local/share/opencode
         do [ ! -e $it ] || mv $it $(mktemp -d gone.XXX); done",
    );
    assert_has(&home.exits(1, &["ask", "-n", "two", "hello"]), "no longer has the conversation");
}

macro_rules! with_each_agent {
    ($($agent:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLI, bubblewrap and root"]
        fn $agent() {
            recalls_only_its_own(stringify!($agent));
        }
    )*};
}

with_each_agent!(claude, codex, gemini, copilot, opencode, openclaw);
