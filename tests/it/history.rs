//! Scrolling, searching, selecting and copying.

use agents::terminal::attr;

use crate::harness::*;

fn numbered(range: std::ops::Range<u32>) -> String {
    range.map(|n| format!("line {n}.\r\n")).collect()
}

#[test]
fn the_view_holds_still_under_new_output_until_a_key() {
    let home = Home::new();
    home.puppet("log", None);
    let window = home.attach("log");
    home.print("log", numbered(0..200));
    let at = window.find("line 199.");
    for _ in 0..20 {
        window.mouse(64, at, 'M');
    }
    let place = window.wait_for("scrollback 60/").find("line 110.");
    home.print("log", numbered(200..400) + "\x1b]0;more came\x07");
    assert_eq!(window.wait_for("more came").find("line 110."), place);
    window.send("k").wait_for("line 399.");
    home.received("log", "k");
}

#[test]
fn search_and_copy_undo_soft_wraps() {
    let mut home = Home::new();
    home.install("edit", "grep -c . \"$1\"; read _");
    home.set("EDITOR", "edit");
    let long = format!("{}Needle{}", "a".repeat(126), "b".repeat(100));
    home.record("log", &format!("{long}\r\nnext\r\n{}", numbered(0..2000)));
    let window = home.attach("log");
    window
        .wait_for("ready")
        .prefix("c")
        .wait_for("scrollback 0/1966")
        .send("/needle\r")
        .wait_for("dlebbb")
        .send("Vjjy");
    window.wait_copied(&format!("{long}\nnext")).wait_for("line 1999.");
    window.prefix("E").wait_for("│2003");
}

#[test]
fn a_selection_survives_a_busy_neighbour_and_holds_only_its_pane() {
    let home = Home::new();
    home.puppet("busy", None);
    home.record("text", "first row\r\nsecond row\r\n");
    let window = home.open(&["attach", "busy", "text"]);
    let from = window.find("row");
    let to = window.find("d row");
    window.drag(from, to).wait_copied("row\nsecond");
    for tick in 0..20 {
        home.print("busy", format!("\rtick {tick}."));
        window.wait_for(&format!("tick {tick}."));
    }
    assert_ne!(window.style_of("second").attrs & attr::INVERSE, 0);
}

#[test]
fn text_can_be_selected_where_the_program_has_the_mouse() {
    let home = Home::new();
    home.record("full", "\x1b[?1049h\x1b[?1003h\x1b[?1006hsrc/main.rs:12 ");
    let window = home.attach("full");
    let (col, row) = window.find("ready");
    window
        .mouse(8, (col, row), 'M')
        .mouse(40, (col + 3, row), 'M')
        .mouse(8, (col + 3, row), 'm')
        .wait_copied("read");
    window
        .prefix("c")
        .click((col - 5, row))
        .click((col - 5, row))
        .wait_copied("src/main.rs:12")
        .send("qx");
    home.received("full", "x");
}

#[test]
fn history_is_limited_complete_and_rewrapped() {
    let home = Home::new();
    home.start("log", "seq -f '%0100g' 12000; exec cat");
    home.wait_for("log", "12000");
    let before = home.ok(&["read", "log", "--history", "--join"]);
    assert!((10_000..10_024).contains(&before.lines().count()));
    let _window = home.attach("log");
    until_equal(|| home.size("log"), "129x38");
    let after = home.ok(&["read", "log", "--history"]);
    assert_eq!(
        after.trim_end().lines().skip(1).collect::<Vec<_>>(),
        before.trim_end().lines().skip(1).collect::<Vec<_>>()
    );
}
