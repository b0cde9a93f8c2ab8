//! A dialog takes only the answer that was meant for it, and a failed turn says so.

mod failures;
mod real;

use serde_json::json;

use crate::harness::*;

/// An agent that asks about each word of its first prompt in turn, and logs each choice made. The
/// selection begins on the lasting choice, so an Enter alone would take that.
///
/// It draws a frame in one write, since a dialog with half of its choices counts as another.
const ASKER: &str = r#"
exec bash -c '
stty raw -echo; log=$0; labels=(Yes Always No)
for command in "$@"; do
  at=1
  while :; do
    frame=$(
      printf "\033[H\033[2JRun\r\n$ %s\r\n" "$command"
      for n in 0 1 2; do
        printf "%s %s. %s\r\n" "$([ $n = $at ] && echo ">" || echo " ")" $((n + 1)) ${labels[n]}
      done
    )
    cat <<<"$frame"
    IFS= read -rn1 -d "" key
    case $key in
      A) ((at > 0 && at--)) ;;
      B) ((at < 2 && at++)) ;;
      x) at=2; break ;;
      $'"'\r'|$'\n'"') break ;;
    esac
  done
  echo "${labels[at]} $command" >>"$log"
  [ $command = stuck ] && exec cat >/dev/null
  printf "\033[H\033[2JBUSY"; sleep 0.2
done
printf "\033[H\033[2JREADY"; exec sh' "$@""#;

const ASKER_FILE: &str = r#"
command = ["asker"]
rules = [
    { state = "blocked", screen = '^\$ (.+)\n. 1\. Yes', says = "approve $1" },
    { state = "working", screen = "BUSY" },
    { state = "idle", screen = "READY" },
]

[[dialogs]]
screen = '(?<heading>^Run\n)\$ (?<command>.+\n)(?<choices>(?:.+\n?)+)\z'
cut = '…'
allow.choice = '^Yes$'
deny = { choice = '^No$', keys = ["x"] }
"#;

pub fn home_with_asker() -> Home {
    let home = Home::new();
    install_asker(&home);
    home
}

pub fn install_asker(home: &Home) {
    home.install("asker", ASKER);
    home.write("state/agents/asker.toml", ASKER_FILE);
}

/// Its log is the project's file of its name.
pub fn ask(home: &Home, name: &str, commands: &[&str]) {
    home.ok(&[&["new", "-n", name, "-a", "asker", "--", name], commands].concat());
    home.wait_until(name, "blocked");
}

pub fn dialog_id(home: &Home, name: &str) -> String {
    eventually(|| {
        let session = home.session(name);
        session["dialog"]["id"].as_str().map(String::from).ok_or(session.to_string())
    })
}

#[test]
fn allow_picks_the_choice_for_once_wherever_the_selection_is() {
    let home = home_with_asker();
    ask(&home, "it", &["make", "rm", "ls"]);
    let dialog = &home.session("it")["dialog"];
    assert_eq!(dialog["question"], "Run\nmake");
    assert_eq!(dialog["command"], "make");
    assert_eq!(dialog["choices"], json!(["Yes", "Always", "No"]));
    assert_has(&home.ok(&["explain", "it"]), "  make\n  1. Yes\n  2. Always\n");

    assert_eq!(home.ok(&["answer", "it", "allow"]), "it: allowed once\n");
    home.wait_for("it", r"\$ rm");
    home.ok(&["answer", "it", "Deny", "--dialog", &dialog_id(&home, "it")]);
    home.wait_for("it", r"\$ ls");
    dialog_id(&home, "it");
    assert_eq!(home.session("it")["dialog"]["manual"], json!([2]));
    for number in ["2", "4"] {
        assert_has(&home.exits(1, &["answer", "it", number]), "takes `allow` or `deny`");
    }
    assert_has(&home.exits(2, &["answer", "it", "0"]), "expected allow, deny");
    home.ok(&["answer", "it", "1"]);
    assert_eq!(home.file("project/it"), "Yes make\nNo rm\nYes ls\n");
    assert_eq!(home.session("it")["dialog"], json!(null));
    assert_has(&home.exits(1, &["answer", "it", "allow"]), "`it` shows no dialog");
}

#[test]
fn an_answer_to_one_dialog_never_reaches_the_next_with_the_same_words() {
    let home = home_with_asker();
    ask(&home, "it", &["make"; 3]);
    let first = dialog_id(&home, "it");
    home.ok(&["keys", "it", "x"]);
    home.received("it", "No make\n");
    home.wait_until("it", "blocked");
    assert_has(&home.exits(1, &["answer", "it", "allow", "--dialog", &first]), "no");

    // The dialog that has just been denied may still be closing.
    let second = eventually(|| {
        let id = dialog_id(&home, "it");
        let is_answered = home.run(&["answer", "it", "allow", "--dialog", &id]).status.success();
        if is_answered { Ok(id) } else { Err(home.file("project/it")) }
    });
    let third = dialog_id(&home, "it");
    assert!(first != second && second != third);
    let stale = home.exits(1, &["answer", "it", "allow", "--dialog", &second]);
    assert_has(&stale, "no longer shows that dialog");
    assert_eq!(home.file("project/it"), "No make\nYes make\n");
}

#[test]
fn of_two_answers_at_once_one_arrives() {
    let home = home_with_asker();
    ask(&home, "it", &["make", "make"]);
    let id = dialog_id(&home, "it");
    let calls = [(); 2].map(|()| home.spawn(&["answer", "it", "allow", "--dialog", &id]));
    let mut codes = calls.map(|call| call.finish().status.code());
    codes.sort();
    assert_eq!(codes, [Some(0), Some(1)]);
    assert_eq!(home.file("project/it"), "Yes make\n");
}

#[test]
fn a_dialog_keeps_its_id_through_a_crash_and_stays_off_the_disk() {
    let home = home_with_asker();
    ask(&home, "it", &["make"]);
    let id = dialog_id(&home, "it");
    kill(pid(&home.server()["pid"]));
    assert_eq!(dialog_id(&home, "it"), id);
    assert_eq!(home.shell(&format!("grep -rl {id} ../state || true")), "");
    home.ok(&["answer", "it", "allow", "--dialog", &id]);
    assert_eq!(home.file("project/it"), "Yes make\n");
}

#[test]
fn a_question_that_is_cut_can_only_be_denied() {
    let home = home_with_asker();
    ask(&home, "it", &["rm…"]);
    assert_eq!(home.session("it")["dialog"]["can_allow"], false);
    for answer in ["allow", "1", "2"] {
        assert_has(&home.exits(1, &["answer", "it", answer]), "may be hiding a part");
    }
    home.ok(&["answer", "it", "deny"]);
    assert_eq!(home.file("project/it"), "No rm…\n");
}

#[test]
fn a_dialog_that_stays_is_no_success() {
    let home = home_with_asker();
    ask(&home, "it", &["stuck"]);
    assert_has(&home.exits(1, &["answer", "it", "deny"]), "still seems to show its dialog");
}

#[test]
fn an_agent_cannot_answer_but_a_shell_can() {
    let home = home_with_asker();
    ask(&home, "it", &["make"]);
    ask(&home, "other", &["ls"]);
    home.start("plain", "cat");
    let answer_from = |name: &str| {
        let mut command = home.command(&["answer", "it", "allow"]);
        let id = home.session(name)["id"].as_str().unwrap().to_owned();
        Background::start(command.env("AGENTS_SESSION_ID", id)).finish()
    };
    for name in ["it", "other"] {
        assert_has(&String::from_utf8_lossy(&answer_from(name).stderr), "only the user may");
    }
    assert_eq!(home.file("project/it"), "");
    succeeded(answer_from("plain"));
}

#[test]
fn eight_agents_are_answered_from_the_inbox_with_one_key_each() {
    let home = home_with_asker();
    home.start("here", "cat");
    for n in 1..=8 {
        ask(&home, &format!("a{n}"), &[&format!("job-{n}")]);
    }
    let window = home.attach("here");
    window.wait_for("8 need you").prefix("o").wait_for("job-1").wait_for("y allow once");
    for n in 1..=8 {
        let (key, word, choice) =
            if n % 3 == 0 { ("n", "denied", "No") } else { ("y", "allowed once", "Yes") };
        // An answer takes this agent longer than the keys rest.
        window.send(key).wait_for(&format!("a{n}: {word}"));
        assert_eq!(home.file(&format!("project/a{n}")), format!("{choice} job-{n}\n"));
        home.wait_until(&format!("a{n}"), "idle");
    }
    window.wait_gone("need");
}
