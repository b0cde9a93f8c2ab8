//! Output that has broken other emulators.

use agents::terminal::{Effect, Row, Size, Terminal, TerminalColors, text};

pub fn terminal(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows }, 10_000, TerminalColors::default());
    terminal.feed(output.as_ref());
    terminal
}

pub fn all_rows(terminal: &mut Terminal) -> Vec<Row> {
    let screen = terminal.frame().rows;
    terminal
        .scrollback()
        .rows_before(u64::MAX)
        .chain(screen.iter().map(|row| Row::clone(row)))
        .collect()
}

fn all_text(terminal: &mut Terminal) -> String {
    text::lines(&all_rows(terminal), true, false).trim_end().into()
}

#[test]
fn lines_that_leave_a_scroll_region_at_the_top_are_history() {
    let lines: String = (0..300).map(|n| format!("{n}\r\n")).collect();
    let mut terminal =
        terminal(80, 24, format!("\x1b[21;1Ha\r\nb\r\nc\r\nd\x1b[1;20r\x1b[20;1H{lines}"));
    assert_eq!(
        all_text(&mut terminal).trim_start(),
        format!("{}\na\nb\nc\nd", lines.replace('\r', ""))
    );
}

#[test]
fn narrowing_and_widening_loses_no_text() {
    let line = "0123456789日本語abcdefghijklmnopqrstuvwxyz";
    let mut terminal = terminal(80, 5, format!("{line}\r\n{line}\r\n$"));
    for cols in [11, 2, 33, 80] {
        terminal.resize(Size { cols, rows: 5 });
        assert_eq!(all_text(&mut terminal), format!("{line}\n{line}\n$"), "at {cols}");
    }
}

#[test]
fn clusters_take_the_columns_that_programs_count() {
    for (text, width) in [
        ("e\u{301}", 1),
        ("日", 2),
        ("\u{27a1}\u{fe0f}", 2),
        ("👍🏽", 2),
        ("👨\u{200d}👩\u{200d}👧", 2),
        ("🇩🇪", 2),
    ] {
        let frame = terminal(10, 2, text).frame();
        assert_eq!((frame.cursor.col, frame.rows[0].text.as_str()), (width, text));
    }
}

#[test]
fn erasing_saved_lines_empties_the_history() {
    assert_eq!(all_text(&mut terminal(10, 2, "a\r\nb\r\nc\r\nd\x1b[3J")), "c\nd");
}

#[test]
fn hostile_output_is_bounded() {
    let floods = [
        "\u{301}".repeat(100_000),
        "\x1b[>1u".repeat(10_000),
        "\x1b[22t".repeat(10_000),
        format!("\x1b[{}m", "1;".repeat(100_000)),
        "\x1b[65535b\x1b[65535@\x1b[65535L".into(),
    ];
    for flood in floods {
        let mut terminal = terminal(20, 5, format!("a{flood}\x1b[H\x1b[2Jok\x1b[5n"));
        assert_eq!(terminal.frame().rows[0].text, "ok");
        assert_eq!(terminal.take_effects(), [Effect::Reply(b"\x1b[0n".into())]);
        assert!(terminal.snapshot().unwrap().len() < 10_000);
    }
    assert_eq!(terminal(60_000, 0, "").size(), Size { cols: 1000, rows: 2 });
}
