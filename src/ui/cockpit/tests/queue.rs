//! The queue's dialog, while the queue moves under it.

use std::time::Duration;

use crate::api::{self, queue_change::Kind};
use crate::ui::message::Reply;
use crate::ui::request::Call;
use crate::ui::testing::*;

/// A prompt's id is its first word.
fn queue_of(texts: &[&str], paused: &str) -> Reply {
    let prompt = |text: &&str| api::QueuedPrompt {
        id: text.split(' ').next().unwrap().into(),
        text: text.to_string(),
        ..Default::default()
    };
    let prompts = texts.iter().map(prompt).collect();
    Reply::Queue(
        key("api"),
        Ok(api::Queue { prompts, paused: paused.into(), ..Default::default() }),
    )
}

fn open_with(texts: &[&str]) -> Rig {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.prefix("Q").reply(queue_of(texts, ""));
    rig
}

fn cancel(id: &str) -> Call {
    Call::ChangeQueue("api".into(), Kind::Cancel(id.into()))
}

#[test]
fn a_delivery_does_not_turn_a_key_on_another_prompt() {
    let mut rig = open_with(&["a", "b", "c"]);
    rig.press("j").reply(queue_of(&["b", "c"], ""));
    assert_eq!(rig.press("x").calls(), [cancel("b")]);

    let mut rig = open_with(&["a", "b"]);
    assert_eq!(rig.reply(queue_of(&["b"], "")).press("x").calls(), []);
    assert_eq!(rig.let_pass(Duration::from_secs(1)).press("x").calls(), [cancel("b")]);
}

#[test]
fn an_edit_that_comes_too_late_is_kept_as_a_new_prompt() {
    let mut rig = open_with(&["a", "b"]);
    rig.press("e").type_text("nother").reply(queue_of(&["b"], "")).shows("has left the queue");
    let calls = rig.press("enter").calls();
    assert!(matches!(&calls[..], [Call::Prompt { text, .. }] if text == "another"), "{calls:?}");
}

#[test]
fn a_refused_edit_stays_open() {
    let mut rig = open_with(&["a"]);
    let Some(Call::ChangeQueue(_, edit)) =
        rig.press("e").type_text("!").press("enter").calls().pop()
    else {
        panic!("nothing was saved");
    };
    rig.reply(Reply::QueueChanged(key("api"), edit, Err(failure("the disk is full"))));
    rig.shows("the disk is full").shows("› a!");
}

#[test]
fn a_paused_queue_shows_at_every_size() {
    let long = "then update the changelog\nand say which of the \x1b[31mflags are new";
    let reason = "a turn failed: API Error: 400 the request was refused";
    for (cols, rows) in [(160, 40), (40, 12)] {
        let queued = api::Session { queued: 3, queue_paused: reason.into(), ..session(1, "api") };
        let mut rig = Rig::new(vec![queued]);
        rig.resize(cols, rows)
            .prefix("Q")
            .reply(queue_of(&["run the tests", long, "push"], reason));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("queue_{cols}x{rows}"), rig.press("j").screen());
        });
    }
}

#[test]
fn a_prompt_is_for_the_focused_session_unless_another_is_chosen() {
    let mut rig = Rig::new(vec![session(1, "api"), session(2, "web")]);
    rig.prefix("2").prefix("p enter").shows("Prompt web");
}
