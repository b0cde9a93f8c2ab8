//! Answers from the inbox and the list.

use std::time::Duration;

use crate::api::{self, State, answer_request::Answer};
use crate::ui::request::Call;
use crate::ui::testing::*;

const REST: Duration = Duration::from_millis(300);
const ALLOW: Answer = Answer::Allow(api::Empty {});
const DENY: Answer = Answer::Deny(api::Empty {});

/// One with a higher number has waited longer. The dialog's id is its command.
pub fn asking(number: u32, name: &str, command: &str) -> api::Session {
    let dialog = api::Dialog {
        id: command.into(),
        question: format!("Run a command\n{command}"),
        command: command.into(),
        choices: ["Yes", "Always", "No"].map(String::from).into(),
        manual: Vec::new(),
        whole: true,
        permission: true,
        can_allow: true,
        can_deny: true,
    };
    api::Session {
        state: State::Blocked.into(),
        state_since: NOW - i64::from(number) * MINUTE,
        reason: "approve a command".into(),
        dialog: Some(dialog),
        ..session(number, name)
    }
}

fn inbox(sessions: Vec<api::Session>) -> Rig {
    let mut rig = Rig::new([vec![session(1, "here")], sessions].concat());
    rig.prefix("o").let_pass(REST);
    rig
}

/// The answers that a key sends, each with its dialog's id.
fn answers(rig: &mut Rig, key: &str) -> Vec<(String, Answer)> {
    let answer = |call| match call {
        Call::Answer(request) => Some((request.dialog, request.answer?)),
        _ => None,
    };
    rig.press(key).calls().into_iter().filter_map(answer).collect()
}

#[test]
fn the_longest_wait_comes_first_and_the_keys_rest_before_the_next() {
    let mut rig = inbox(vec![asking(2, "late", "ls"), asking(3, "early", "make")]);
    assert_eq!(answers(&mut rig, "y"), [("make".into(), ALLOW)]);
    assert_eq!(answers(rig.let_pass(REST / 2), "y"), []);
    assert_eq!(answers(rig.let_pass(REST / 2), "n"), [("ls".into(), DENY)]);
}

#[test]
fn a_key_that_is_held_down_answers_once() {
    let mut rig = inbox(vec![asking(2, "late", "ls"), asking(3, "early", "make")]);
    let repeats = (0..40).flat_map(|_| answers(rig.let_pass(REST / 10), "y"));
    assert_eq!(repeats.count(), 1);
}

#[test]
fn a_newcomer_goes_to_the_end_and_a_changed_question_rests_the_keys() {
    let mut rig = inbox(vec![asking(2, "first", "ls")]);
    let screen = rig.change(asking(9, "newcomer", "pwd")).screen();
    assert!(screen.find("2 first").unwrap() < screen.find("9 newcomer").unwrap(), "{screen}");
    assert_eq!(answers(rig.change(asking(2, "first", "rm -r")), "y"), []);
    assert_eq!(answers(rig.let_pass(REST), "y"), [("rm -r".into(), ALLOW)]);
}

#[test]
fn a_question_that_does_not_fit_can_only_be_denied() {
    let command = "echo line\n".repeat(20) + "rm -r";
    let mut rig = inbox(vec![asking(2, "long", &command)]);
    rig.shows("rm -r").shows("y allow once").resize(50, 20).shows("more than fits");
    assert!(!rig.screen().contains("allow"));
    assert_eq!(answers(&mut rig, "y"), []);
    assert_eq!(answers(rig.shows("n deny  enter go there"), "n"), [(command, DENY)]);
}

#[test]
fn numbers_pick_a_choice_but_never_one_of_a_permission() {
    let mut trust = asking(3, "trust", "trust?");
    let dialog = trust.dialog.as_mut().unwrap();
    dialog.permission = false;
    dialog.can_allow = false;
    dialog.can_deny = false;
    let mut rig = inbox(vec![asking(2, "run", "make"), trust]);
    assert_eq!(answers(rig.shows("2. Always").shows("1-3 pick"), "y"), []);
    assert_eq!(answers(&mut rig, "4"), []);
    assert_eq!(answers(&mut rig, "2"), [("trust?".into(), Answer::Choice(2))]);
    assert_eq!(answers(rig.let_pass(REST), "2"), []);
}

#[test]
fn the_list_shows_the_question_under_its_cursor_and_answers_it() {
    for (cols, rows) in [(160, 40), (40, 12)] {
        let mut rig =
            Rig::new(vec![session(1, "here"), asking(2, "one", "make"), asking(3, "two", "pwd")]);
        rig.resize(cols, rows).prefix("e").press("j").shows("2 one asks").shows("make");
        assert_eq!(answers(&mut rig, "y"), [("make".into(), ALLOW)]);
        rig.shows("3 two asks");
    }
}
