//! Output that has broken other emulators.

use agents::terminal::{Effect, Modes, MouseMode, Row, Size, Terminal, TerminalColors, attr, text};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use crate::harness::*;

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
        "\x1b]99;d=0;more\x07\x1b]99;d=0:p=body:e=1;YWJj\x07".repeat(10_000),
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

/// The row and the column, from 1, after this output on a screen of 20x10.
fn cursor_after(output: &str) -> (u16, u16) {
    let cursor = terminal(20, 10, output).frame().cursor;
    (cursor.row + 1, cursor.col + 1)
}

fn text_after(output: &str) -> String {
    all_text(&mut terminal(20, 10, output))
}

#[test]
fn only_mode_1049_takes_the_cursor_back_from_the_alternate_screen() {
    let visit = |mode| format!("\x1b[2;3H\x1b[?{mode}h\x1b[5;6H\x1b[1m\x1b[?{mode}l");
    for (mode, place, attrs) in
        [(47, (5, 6), attr::BOLD), (1047, (5, 6), attr::BOLD), (1049, (2, 3), 0)]
    {
        assert_eq!(cursor_after(&visit(mode)), place, "{mode}");
        let frame = terminal(20, 10, visit(mode) + "\x1b[Hx").frame();
        assert_eq!(frame.rows[0].spans[0].style.attrs, attrs, "{mode}");
    }
    assert_eq!(cursor_after(&format!("{}\x1b[9;9H\x1b8", visit(1049))), (2, 3));
    assert_eq!(cursor_after("\x1b[2;3H\x1b[?1048h\x1b[?1047h\x1b[H\x1b7\x1b[?1047;1048l"), (2, 3));
}

#[test]
fn each_mode_clears_the_alternate_screen_at_its_own_moment() {
    for (first, second, left) in
        [(47, 47, "old"), (47, 1047, "old"), (1047, 47, ""), (47, 1049, "")]
    {
        let output = format!("\x1b[?{first}hold\x1b[?{first}l\x1b[?{second}h");
        assert_eq!(text_after(&output), left, "{first} and {second}");
    }
}

#[test]
fn a_prompt_is_found_again_after_a_resize_under_a_full_screen_program() {
    for (enter, leave) in [("\x1b[?1049h", "\x1b[?1049l"), ("\x1b7\x1b[?47h", "\x1b[?47l\x1b8")] {
        let mut terminal = terminal(20, 10, format!("0123456789abcdef\r\n$ {enter}\x1b[9;9H"));
        terminal.resize(Size { cols: 5, rows: 10 });
        terminal.feed(format!("{leave}typed").as_bytes());
        assert_eq!(all_text(&mut terminal), "0123456789abcdef\n$ typed");
    }
}

#[test]
fn a_saved_cursor_has_its_origin_mode_and_character_set() {
    for (save, restore) in
        [("\x1b7", "\x1b8"), ("\x1b[s", "\x1b[u"), ("\x1b[?1048h", "\x1b[?1048l")]
    {
        let saved = format!("\x1b[4;8r\x1b[?6h{save}\x1b[?6l");
        assert_eq!(cursor_after(&format!("{saved}{restore}\x1b[2;2H")), (5, 2));
        assert_eq!(cursor_after(&format!("{saved}\x1b[6;8r{restore}")), (6, 1));
        assert_eq!(cursor_after(&format!("\x1b[4;8r{save}\x1b[?6h{restore}\x1b[2;2H")), (2, 2));
        assert_eq!(text_after(&format!("\x1b)0\x0e{save}\x0f{restore}q")), "─");
    }
}

#[test]
fn a_soft_reset_and_the_alignment_pattern_reset_what_xterm_does() {
    let set = "\x1b[4;8r\x1b[?6h\x1b[2;2H\x1b7\x1b[5 q\x1b[>4;2m\x1b]4;1;#123456\x07";
    let mut reset = terminal(20, 10, format!("{set}\x1b[!p\x1b8"));
    assert_eq!(*reset.modes(), Modes::default());
    assert_eq!(reset.frame(), terminal(20, 10, "").frame());
    assert_eq!(cursor_after(&format!("{set}\x1b#8")), (1, 1));
    assert_eq!(cursor_after(&format!("{set}\x1b#8\x1b[99B")), (10, 1));
}

#[test]
fn modes_are_saved_and_restored_one_by_one() {
    let modes_after = |output: &str| terminal(20, 10, output).modes().clone();
    for mode in [1, 6, 7, 9, 25, 66, 1000, 1002, 1003, 1004, 1006, 1007, 2004, 2031] {
        for (first, then) in [('h', 'l'), ('l', 'h')] {
            let set = format!("\x1b[?{mode}{first}");
            let restored = format!("{set}\x1b[?{mode}s\x1b[?{mode}{then}\x1b[?{mode}r");
            assert_eq!(modes_after(&restored), modes_after(&set), "{restored:?}");
        }
    }
    assert_eq!(modes_after("\x1b[?1;2004s\x1b[?1;2004h\x1b[?1r"), modes_after("\x1b[?2004h"));
    assert_eq!(modes_after("\x1b[?1002h\x1b[?1000s\x1b[?1003h\x1b[?1000r").mouse, MouseMode::Drags);
    assert_eq!(modes_after("\x1b[?s\x1b[?1;1003;1006h\x1b[4h\x1b[?25l\x1b[?r"), Modes::default());
    assert_eq!(text_after("shell\x1b[?1049s\x1b[?1049heditor\x1b[?1049r"), "shell");
}

fn effects_of_osc_99(chunks: &[impl AsRef<str>]) -> Vec<Effect> {
    let output: String =
        chunks.iter().map(|chunk| format!("\x1b]99;{}\x1b\\", chunk.as_ref())).collect();
    terminal(20, 10, output).take_effects()
}

#[test]
fn a_kitty_notification_shows_once_it_is_whole() {
    let cases: [(&[&str], &str); 6] = [
        (&[";a;b"], "a;b"),
        (&["p=body:x=new;alone"], "alone"),
        (&["i=1:d=0;Bu", "i=1:d=0;ild", "i=1:p=body;passed"], "Build: passed"),
        (&["i=1:d=0;Build", "i=1:d=0:p=icon:e=1;AAAA", "i=1:p=buttons;Yes"], "Build"),
        (&["i=1:d=0;abandoned", "i=2;other"], "other"),
        (&["e=1;YRtbMko="], "a\u{fffd}[2J"),
    ];
    for (chunks, message) in cases {
        assert_eq!(effects_of_osc_99(chunks), [Effect::Notify(message.into())]);
    }
    assert_eq!(effects_of_osc_99(&[";", "e=1;!!!!", "i=1:p=close;", "i=1:d=0;half"]), []);
}

#[test]
fn a_kitty_notification_may_be_cut_before_or_after_its_encoding() {
    let message = "Grüße, 日本語!";
    for size in 1..20 {
        let before = message.as_bytes().chunks(size).map(|part| STANDARD.encode(part)).collect();
        let whole = STANDARD_NO_PAD.encode(message);
        let after = whole.as_bytes().chunks(size).map(|part| part.escape_ascii().to_string());
        for parts in [before, after.collect::<Vec<_>>()] {
            let mut chunks: Vec<_> = parts.iter().map(|part| format!("e=1:d=0;{part}")).collect();
            chunks.push(";".into());
            assert_eq!(effects_of_osc_99(&chunks), [Effect::Notify(message.into())], "{chunks:?}");
        }
    }
}

#[test]
fn a_question_about_notifications_is_answered_with_a_harmless_id() {
    let reply = |text: &str| [Effect::Reply(format!("\x1b]99;{text}\x1b\\").into())];
    let support = "p=?;o=always:p=title,body,?,alive";
    assert_eq!(effects_of_osc_99(&["i=a-1\r$(b):p=?;"]), reply(&format!("i=a-1b:{support}")));
    assert_eq!(effects_of_osc_99(&["p=?;"]), reply(&format!("i=0:{support}")));
    assert_eq!(effects_of_osc_99(&["i=me:p=alive;"]), reply("i=me:p=alive;"));
}

#[test]
fn a_kitty_notification_reaches_the_user_across_an_upgrade() {
    let home = Home::new();
    home.write("state/config.toml", "notify.terminal = 'osc777'");
    home.start("quiet", "exec cat");
    home.puppet("build", None);
    home.print("build", "\x1b]99;i=1:d=0;Tests\x1b\\begun");
    home.wait_for("build", "begun");
    home.ok(&["server", "upgrade"]);
    let window = home.attach("quiet");
    home.print("build", "\x1b]99;i=1:p=body;passed\x1b\\");
    window.wait_raw("build: Tests: passed\x07");
}

/// The samples were taken on a screen of 20x10, after
/// `$ vi\r\n`, `CSI ?2004h`, `CSI ?2004s`, `CSI ?1049h`, `CSI 5;5H`, `editor`, `CSI ?2004l`, and
/// `OSC 99;d=0;half`.
#[test]
fn stored_snapshots_continue() {
    let resume = |name: &str| {
        let bytes = std::fs::read(fixture("stored/snapshots").join(name)).unwrap();
        let mut terminal = Terminal::restore(&bytes).unwrap();
        assert_eq!(all_text(&mut terminal).trim(), "editor");
        terminal.feed(b"\x1b[?1049l$ ls\x1b[?2004r\x1b]99;;way\x07");
        assert_eq!(all_text(&mut terminal), "$ vi\n$ ls");
        terminal
    };
    resume("without-supplement");
    let mut terminal = resume("supplement-v1");
    assert!(terminal.modes().bracketed_paste);
    assert_eq!(terminal.take_effects(), [Effect::Notify("halfway".into())]);
}
