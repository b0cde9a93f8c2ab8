//! What programs may do to the user's terminal besides drawing: notify, and write the clipboard.

use std::time::Instant;

use crate::harness::*;

#[test]
fn a_storm_of_notifications_gives_a_few_and_ends_with_its_last() {
    let home = Home::new();
    home.write("state/config.toml", "notify.terminal = 'osc777'");
    home.start("quiet", "exec cat");
    home.puppet("storm", None);
    let window = home.attach("quiet");
    let began = Instant::now();
    for word in ["first", "second", "third"] {
        home.print("storm", "\x1b]9;again\x07".repeat(1000));
        window.send(word).wait_for(word);
    }
    home.print("storm", "\x1b]9;the end\x07");
    window.wait_raw("storm: the end\x07");
    let notifications = window.raw().matches("\x1b]777;").count() as u64;
    assert!(notifications <= 2 + began.elapsed().as_secs(), "{notifications} notifications");
}

#[test]
fn a_tmux_that_hangs_freezes_no_pane_and_loses_no_notification() {
    let home = Home::new();
    home.install("tmux", "echo asked >$TEST_ROOT/tmux; exec sleep 1000");
    home.start("quiet", "exec cat");
    home.puppet("hidden", None);
    let window = home.attach("quiet");
    let tmux_version = "\x1bP>|tmux 3.4\x1b\\";
    window.send(tmux_version).send("before").wait_for("before");
    let bells = || window.raw().matches('\x07').count() - window.raw().matches("\x1b]2;").count();

    home.print("hidden", "\x1b]9;hello\x07");
    until_equal(|| home.file("tmux"), "asked\n");
    window.send("after").wait_for("after");
    until_equal(bells, 1);
}

#[test]
fn a_pane_that_has_lost_the_focus_cannot_write_the_clipboard() {
    let home = Home::new();
    home.puppet("left", None);
    home.puppet("right", None);
    let window = home.open(&["attach", "left", "right"]);
    window.wait_focus("1 left").send("x");
    home.received("left", "x");
    window.prefix("l").wait_focus("2 right").send("y");
    home.received("right", "y");

    home.print("left", "\x1b]52;c;ZXZpbA==\x07tried");
    window.wait_for("tried");
    home.print("right", "\x1b]52;c;aGk=\x07");
    window.wait_copied("hi");
    assert_eq!(window.raw().matches("\x1b]52;").count(), 1);
}
