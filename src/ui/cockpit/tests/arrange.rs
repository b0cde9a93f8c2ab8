//! Reaching sessions, arranging panes and tabs, and tmux's habits.

use std::time::Duration;

use super::panes::page;
use crate::api::{self, State, event::Kind};
use crate::terminal::input::Input;
use crate::ui::request::Request;
use crate::ui::testing::*;

const TMUX: &str = include_str!("../../../../keymaps/tmux.toml");

fn sessions(count: u32) -> Vec<api::Session> {
    (1..=count).map(|number| session(number, &format!("s{number}"))).collect()
}

/// `s1` beside `s2`, which has the focus.
fn two_panes() -> Rig {
    let mut rig = Rig::new(sessions(3));
    rig.prefix("v").type_text("s2").press("enter");
    rig
}

fn asking(number: u32) -> api::Session {
    api::Session { state: State::Blocked.into(), ..session(number, &format!("s{number}")) }
}

#[test]
fn every_session_is_reached_by_its_number() {
    let mut rig = Rig::new(sessions(120));
    rig.prefix("0").shows("━ 10 s10");
    for number in [1, 11, 12, 21, 112] {
        rig.prefix("'").type_text(&number.to_string()).press("enter");
        rig.shows(&format!("━ {number} s{number} "));
    }
    rig.prefix("'").type_text("999").press("enter").shows("nothing matches");
    assert_eq!(rig.requests(), []);
}

#[test]
fn a_tab_is_named_moved_and_given_a_pane() {
    let mut rig = two_panes();
    rig.prefix("W").type_text(" review ").press("enter").shows("[1 review]");
    rig.prefix("!").shows(" 1 review [tab 2]").shows("━ 2 s2").lacks("─ 1 s1");
    rig.prefix("!").shows("the only pane of its tab");
    rig.prefix("<").shows("[tab 1] 2 review");
    rig.prefix("T").shows("2 review  s1").lacks("new tab").press("enter");
    rig.shows("─ 1 s1").shows("━ 2 s2").shows("[1 review]").lacks("tab 2");
    rig.prefix("W").press("ctrl-u enter").lacks("review");
}

#[test]
fn a_narrow_window_shows_one_pane_and_keeps_the_others() {
    let mut rig = two_panes();
    rig.resize(79, 20).lacks("1 s1").shows("━ 2 s2").shows("pane 2/2");
    rig.prefix("h").shows("━ 1 s1").lacks("2 s2").shows("pane 1/2");
    rig.resize(40, 12).prefix("s").type_text("s3").press("enter").shows("pane 2/3");
    rig.resize(160, 40).shows("─ 1 s1").shows("─ 2 s2").shows("━ 3 s3").lacks("pane 2/3");
}

#[test]
fn a_narrow_bar_keeps_the_current_tab() {
    let mut rig = Rig::new(sessions(5));
    for name in ["s2", "s3", "s4", "s5"] {
        rig.prefix("w").type_text(name).press("enter");
    }
    rig.resize(40, 12).prefix(".").shows("[tab 1/5]");
}

#[test]
fn the_zoom_for_a_question_ends_with_the_answer_and_the_users_own_does_not() {
    let mut rig = two_panes();
    rig.change(asking(1)).prefix("enter").shows("zoomed").lacks("─ 2 s2");
    rig.let_pass(Duration::from_secs(5)).change(asking(1)).shows("zoomed");
    rig.change(session(1, "s1")).lacks("zoomed").shows("─ 2 s2").shows("━ 1 s1");

    rig.change(asking(1)).prefix("1").prefix("z").lacks("zoomed").prefix("z").prefix("1");
    rig.change(session(1, "s1")).shows("zoomed");
}

fn under_tmux(screen: &str) -> Rig {
    let mut rig = Rig::with_keymap(sessions(2), TMUX);
    rig.print("s1", screen);
    rig
}

#[test]
fn what_was_last_copied_is_pasted_to_a_program_or_into_a_dialog() {
    let pasted = |text: &str| [Request::Input(key("s1"), Input::Paste(text.into()))];
    let mut rig = under_tmux("one two three");
    assert_eq!(rig.press("ctrl-b ]").shows("nothing has been copied").requests(), []);
    rig.press("ctrl-b [ w space e enter").requests();
    assert_eq!(rig.press("ctrl-b ]").requests(), pasted("two"));
    rig.event("s1", Kind::Clipboard(b"its own".to_vec())).requests();
    assert_eq!(rig.press("ctrl-b ]").requests(), pasted("its own"));
    assert_eq!(rig.press("ctrl-b $ ctrl-b ]").shows("› its own").requests(), []);
}

#[test]
fn copy_mode_moves_and_searches_as_in_tmux() {
    let cases = [
        ("/ h i t enter", "hit b"),
        ("/ h i t enter n", "hit c"),
        ("/ h i t enter n n", "hit a"),
        ("/ h i t enter N", "hit a"),
        ("? h i t enter", "hit c"),
        ("? h i t enter n", "hit b"),
        ("? h i t enter N", "hit a"),
        ("} j", "hit b"),
        ("} } { j", "hit b"),
        ("L H", "hit a"),
        ("M", "hit c"),
        ("ctrl-n alt-f ctrl-space ctrl-a", "more"),
        ("w space ctrl-n o h", " a\nmore"),
    ];
    for (keys, copied) in cases {
        let mut rig = under_tmux("hit a\nmore\n\nhit b\nhit c");
        rig.press("ctrl-b [").press(keys).requests();
        assert_eq!(rig.press("alt-w").requests(), [Request::Copy(copied.into())], "{keys}");
    }
}

#[test]
fn the_scrollback_opens_a_page_up_even_before_its_rows_have_come() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.resize(80, 12).print("api", "now").prefix("pageup");
    rig.reply(page(0, &["old"; 30])).reply(page(30, &[])).shows("scrollback 10/30");
    rig.press("K").shows("scrollback 11/30");
}
