//! Prompts arrive once, or are refused.

use crate::harness::*;

/// An agent with an input box. It is slow to show a paste, logs what is submitted, and asks if that
/// holds `risky`. If it holds `slow`, the turn lasts until there is a file `go`. If it holds
/// `costly`, the turn meets a usage limit.
const BOT: &str = r#"
exec bash -c '
stty raw -echo; printf "\033[?2004h"; text=
show() { printf "\033[H\033[2J%s" "$1"; }
while show "${note}READY> ${text:+[draft]}"; IFS= read -rn1 -d "" key; do
  case $key in
    $'"'\e'"') read -rn5 _; IFS= read -rd $'"'\e'"' pasted; read -rn5 _; sleep 0.3; text+=$pasted ;;
    $'"'\r'|$'\n'"') printf "%s\n--\n" "$text" | tr "\r" "\n" >>"$0"; show BUSY; sleep 0.4
      [[ $text = *slow* ]] && until [ -e go ]; do sleep 0.05; done
      [[ $text = *risky* ]] && { show "ASK risky"; read -rn1 _; }
      [[ $text = *costly* ]] && note="LIMIT " || note=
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
            { state = "blocked", screen = 'LIMIT READY>$', says = "usage limit until noon" },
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
    let home = bots(&["two", "stopped", "three", "four"]);
    // The toast of a bot that runs gives way as soon as it is done, perhaps before it is drawn.
    home.ok(&["stop", "stopped"]);
    let picky = "extends = 'bot'\ninput.refuse = [{ text = 'hello', why = 'would shout it' }]";
    home.write("state/agents/picky.toml", picky);
    home.ok(&["new", "-a", "picky", "--", "picky"]);
    let window = home.attach("two");
    window.prefix("e").send("     phello\r").wait_for("stopped has the prompt");
    for name in ["two", "three", "four"] {
        home.received(name, "hello\n--\n");
    }
    window.wait_for("picky would shout it. Send it anyway?");
    window.send("nk  pagain\r");
    home.received("four", "hello\n--\nagain\n--\n");
    window.send("p").wait_for("Prompt picky").wait_for("› hello");
    window.send("\r").wait_for("Send it anyway?").send("y");
    home.received("picky", "again\n--\nhello\n--\n");
}

#[test]
fn an_agents_file_says_what_is_padded_and_what_is_refused() {
    let home = bots(&[]);
    let rules = r"
        extends = 'bot'
        input.pad = '@\w+\z'
        input.mention = '@(\S+)'
        input.refuse = [{ text = '\A!', why = 'would run it' }]";
    home.write("state/agents/picky.toml", rules);
    home.write("project/bob-notes.txt", "");
    home.ok(&["new", "-a", "picky", "--", "log"]);
    assert_has(&home.exits(1, &["send", "picky", "!ls"]), "`picky` would run it");
    assert_has(&home.exits(1, &["send", "picky", "!ls", "--queue"]), "--raw");
    assert_has(&home.exits(1, &["send", "picky", "thank @bob"]), "would take `bob` for a file");
    home.ok(&["send", "picky", "thank @ann"]);
    home.ok(&["send", "picky", "!ls", "--raw", "--queue"]);
    home.received("log", "thank @ann \n--\n!ls\n--\n");
}

#[test]
fn an_agents_file_names_its_submit_key() {
    let home = bots(&[]);
    home.install("recorder", "stty raw -echo; printf ready; exec cat >log");
    home.write("state/agents/other.toml", "command = ['recorder']\ninput.submit = 'ctrl-s'");
    home.ok(&["new", "-a", "other"]);
    home.wait_for("other", "ready");
    home.ok(&["send", "other", "hi"]);
    home.received("log", "hi\x13");
}
