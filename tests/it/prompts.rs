//! Prompts arrive once, or are refused.

use crate::harness::*;

/// An agent with an input box. It is slow to show a paste, logs what is submitted, and asks if that
/// holds `risky`.
const BOT: &str = r#"
exec bash -c '
stty raw -echo; printf "\033[?2004h"; text=
show() { printf "\033[H\033[2J%s" "$1"; }
while show "READY> ${text:+[draft]}"; IFS= read -rn1 -d "" key; do
  case $key in
    $'"'\e'"') read -rn5 _; IFS= read -rd $'"'\e'"' pasted; read -rn5 _; sleep 0.3; text+=$pasted ;;
    $'"'\r'|$'\n'"') printf "%s\n--\n" "$text" | tr "\r" "\n" >>"$0"; show BUSY; sleep 0.4
      [[ $text = *risky* ]] && { show "ASK risky"; read -rn1 _; }
      text= ;;
    *) text+=$key ;;
  esac
done' "$1""#;

pub fn bots(names: &[&str]) -> Home {
    let home = Home::new();
    home.install("bot", BOT);
    home.write(
        "state/agents/bot.toml",
        r#"
        command = ["bot"]
        composer = { empty = 'READY> ‸', showing = 'READY>' }
        rules = [
            { state = "blocked", screen = 'ASK (.+)', says = "approve $1" },
            { state = "working", screen = "BUSY" },
            { state = "idle", composer = true },
        ]
    "#,
    );
    for name in names {
        home.ok(&["new", "-n", name, "-a", "bot", "--", name]);
    }
    home
}

#[test]
fn prompts_wait_for_the_start_and_queue_behind_a_turn() {
    let home = bots(&["bot"]);
    let long: String = (1..=120).map(|n| format!("line {n}\n")).collect();
    home.ok(&["send", "bot", "first"]);
    succeeded(home.pipe(&["send", "bot", "-"], &format!("\u{feff}{}", long.replace('\n', "\r\n"))));
    home.ok(&["send", "bot", "--wait", "\x1b[201~third"]);
    assert_eq!(home.file("project/bot"), format!("first\n--\n{long}--\n\u{fffd}[201~third\n--\n"));
    assert_eq!(home.session("bot")["state"], "idle");
    assert_eq!(home.session("bot")["turns"], 3);
    let refused = home.pipe(&["send", "bot", "-"], &"x".repeat(2 << 20));
    assert_has(&String::from_utf8_lossy(&refused.stderr), "at most 1 MiB");
}

#[test]
fn a_prompt_never_lands_in_a_draft_or_a_dialog() {
    let home = bots(&["bot"]);
    home.wait_until("bot", "idle");
    home.ok(&["keys", "bot", "h", "i"]);
    home.wait_for("bot", "draft");
    assert_has(&home.exits(1, &["send", "bot", "intruder"]), "unsent text");
    home.ok(&["keys", "bot", "enter"]);
    home.received("bot", "hi\n--\n");
    assert_has(&home.exits(3, &["send", "bot", "risky", "--wait"]), "approve risky");
    assert_has(&home.exits(1, &["send", "bot", "yes"]), "approve risky");
    assert_eq!(home.session("bot")["state"], "blocked");
    assert_eq!(home.file("project/bot"), "hi\n--\nrisky\n--\n");
}

#[test]
fn marked_sessions_are_prompted_without_switching() {
    let home = bots(&["one", "two", "three"]);
    let window = home.attach("one");
    window.prefix("e").send("j  p").wait_for("Prompt t").send("go on\x1b\rnow\r");
    for name in ["two", "three"] {
        home.received(name, "go on\nnow\n--\n");
    }
    window.send("q").wait_focus("1 one").prefix("ptwo\ragain\r");
    home.received("two", "go on\nnow\n--\nagain\n--\n");
    assert_eq!(home.file("project/one"), "");
}

#[test]
fn a_refusal_outlasts_the_successes_and_its_text_returns_only_to_that_session() {
    let home = bots(&["two", "three", "four"]);
    home.puppet("asks", None);
    home.print("asks", crate::state::report("blocked", "may I?"));
    home.wait_until("asks", "blocked");
    let window = home.attach("two");
    window.prefix("e").send("    phello\r");
    for name in ["two", "three", "four"] {
        home.received(name, "hello\n--\n");
    }
    window.wait_for("has the prompt").wait_for("waiting for an answer");
    window.send("k  pagain\r");
    home.received("four", "hello\n--\nagain\n--\n");
}
