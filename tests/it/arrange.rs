//! Arranging panes and tabs in a real terminal, with the default keys and with tmux's.

use crate::harness::*;
use crate::state::report;

#[test]
fn panes_are_swapped_and_moved_and_a_tabs_name_outlasts_the_window() {
    let home = Home::new();
    for name in ["left", "right"] {
        home.start(name, &format!("echo this is {name}; exec cat"));
    }
    let window = home.open(&["attach", "left", "right"]);
    window.wait_for("this is right").prefix("}");
    until_equal(|| window.find("this is left").0 > window.find("this is right").0, true);
    window.wait_focus("1 left").prefix("!").wait_gone("this is right");
    window.prefix("Wreview\r").wait_for("[2 review]");
    until_equal(|| home.file("state/state.json").contains("review"), true);
    window.hang_up();

    let window = home.open(&[]);
    window.wait_for("[2 review]").prefix("T\r").wait_for("this is right").wait_gone("review");
    window.resize(50, 20).wait_for("pane 2/2").wait_gone("this is right");
    until_equal(|| home.size("left"), "50x18");
}

#[test]
fn a_stored_layout_opens_without_a_pane_of_an_unknown_kind() {
    let home = Home::new();
    for name in ["left", "right"] {
        home.start(name, "exec cat");
    }
    let window = home.open(&["attach", "left", "right"]);
    window.wait_focus("1 left").prefix("a").prefix("Wmine\r").wait_for("[1 mine]");
    until_equal(|| home.file("state/state.json").contains("mine"), true);
    window.hang_up();
    home.ok(&["server", "stop"]);
    let stored = home.file("state/state.json");
    assert_has(&stored, "artifacts");
    home.write("state/state.json", stored.replace("artifacts", "radar"));
    home.open(&[]).wait_for("[1 mine]").wait_focus("1 left").wait_for("─ 2 right");
}

#[test]
fn the_zoom_for_a_question_ends_once_it_is_answered() {
    let home = Home::new();
    for name in ["here", "asks"] {
        home.puppet(name, None);
    }
    let window = home.open(&["attach", "here", "asks"]);
    home.print("asks", report("blocked", "may I?"));
    window.wait_for("1 needs you").prefix("\r").wait_for("zoomed");
    until_equal(|| home.size("asks"), "129x38");
    home.print("asks", report("working", ""));
    window.wait_gone("zoomed").wait_for("─ 1 here").wait_focus("2 asks");
    until_equal(|| home.size("asks"), "64x38");
}

#[test]
fn with_tmuxs_keys_text_is_copied_in_one_session_and_pasted_in_another() {
    let home = Home::new();
    home.write("state/config.toml", "keymap = 'tmux'");
    home.start("source", "echo take these words; exec cat");
    home.record("target", "\x1b[?2004h");
    let window = home.attach("source");
    window.wait_for("these words").send("\x02[?these\r ee\r").wait_copied("these words");
    window.send("\x02n").wait_focus("2 target").send("\x02]");
    home.received("target", "\x1b[200~these words\x1b[201~");
    window.send("\x02").wait_for("arrows focus a pane");
    window.send("?paste the last").wait_for("ctrl-b ]");
}
