//! What reaches the user's terminal, and what a program hears back.

use std::sync::atomic::Ordering;

use agents::platform::{self, Signal};
use agents::terminal::{Color, Rgb, attr};
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::vte::ansi::Processor;

use crate::harness::*;

#[test]
fn styles_links_cursor_title_and_bell_come_through() {
    let home = Home::new();
    home.puppet("art", None);
    let window = home.attach("art");
    home.print(
        "art",
        "\x1b[38;2;1;2;3;4:3;58:5:9;9mcurly\x1b[0m \
         \x1b]8;;https://example.com/\x1b\\link\x1b]8;;\x1b\\ \x1b]0;my title\x07\x1b[5 q\x07",
    );
    let style = window.style_of("curly");
    assert_eq!(style.fg, Color::Rgb(Rgb(1, 2, 3)));
    assert_eq!(style.underline, Color::Indexed(9));
    assert_eq!(style.attrs, attr::CURLY_UNDERLINE | attr::STRIKE);
    assert_eq!(window.style_of("link").link.as_deref(), Some("https://example.com/"));
    window.wait_for("my title").wait_raw("\x1b[5 q");
    until_equal(|| window.raw().replace("agents\x07", "").matches('\x07').count(), 1);
}

#[test]
fn true_colour_is_reduced_for_a_host_without_it() {
    let mut home = Home::new();
    home.record("art", "\x1b[38;2;255;0;0m");
    home.env.remove("COLORTERM");
    assert_eq!(home.attach("art").style_of("ready").fg, Color::Indexed(196));
    home.set("TERM", "xterm");
    assert_eq!(home.attach("art").style_of("ready").fg, Color::Ansi(9));
}

#[test]
fn queries_are_answered_in_order_with_no_client() {
    let home = Home::new();
    home.record("asks", "\x1b[?u\x1b]11;?\x1b\\\x1b[5n\x1b[6n");
    home.received("asks", "\x1b[?0u\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[0n\x1b[1;1R");
}

#[test]
fn a_program_learns_the_hosts_colours_and_their_changes() {
    let home = Home::new();
    let window =
        Window::open(&home, Host { background: Rgb(0xfa, 0xfa, 0xfa), ..Host::default() }, &[]);
    until_equal(|| home.file("state/state.json").contains("250"), true);
    home.puppet("themed", None);
    home.print("themed", "\x1b]11;?\x07\x1b]4;1;?\x07\x1b[?2031h");
    let mut heard = "\x1b]11;rgb:fafa/fafa/fafa\x07\x1b]4;1;rgb:aaaa/1111/2222\x07".to_owned();
    home.received("themed", &heard);
    window.set_background(Rgb(0x11, 0x11, 0x11));
    heard += "\x1b[?997;1n";
    home.received("themed", &heard);
    window.hang_up();
    home.print("themed", "\x1b]11;?\x1b\\");
    home.received("themed", &format!("{heard}\x1b]11;rgb:1111/1111/1111\x1b\\"));
}

#[test]
fn late_replies_to_our_own_probes_reach_no_program() {
    let home = Home::new();
    home.record("quiet", "");
    let window = Window::open(&home, Host { answers: false, ..Host::default() }, &[]);
    window.wait_for("ready").send(
        "\x1b[?62;22c\x1b]11;rgb:00/00/00\x07\x1bP>|term 1\x1b\\\x1b[?2026;2$y\x1b[?1u\x1b[0nx",
    );
    home.received("quiet", "x");
}

#[test]
fn the_clipboard_is_written_but_never_read() {
    let home = Home::new();
    home.puppet("copier", None);
    let window = home.attach("copier");
    home.wait_shown("copier", &window);
    home.print("copier", "\x1b]52;c;aGk=\x07\x1b]52;c;aGk=\x1b\\\x1b]52;c;?\x07\x1b[5ndone");
    home.received("copier", "\x1b[0n");
    window.wait_for("done");
    let count = |sequence| window.raw().matches(sequence).count();
    until_equal(|| count("\x1b]52;c;aGk="), 2);
    assert_eq!(count("\x1b]52"), 2);
}

#[test]
fn no_escape_of_a_program_reaches_the_host() {
    let home = Home::new();
    home.puppet("hostile", None);
    let window = home.attach("hostile");
    home.print(
        "hostile",
        "\x1b]1337;File=EVIL\x07\x1bPtmux;EVIL\x1b\\\x1b_GEVIL\x1b\\\x1b[8;9999;9999t\x1b[21t\
         \x1b]11;#ff0000\x07\x1b]8;;a\u{9c}\u{9b}2J\x07x\x1b]0;\u{9b}31m\x07\x1b[5nend",
    );
    home.received("hostile", "\x1b[0n");
    let raw = window.wait_for("end").raw();
    for leak in ["EVIL", "9999", "]11;#", "\u{9b}", "\u{9c}"] {
        assert!(!raw.contains(leak), "{leak:?} leaked");
    }
    assert_eq!(window.style_of("end").bg, Color::Rgb(Rgb(255, 0, 0)));
}

#[test]
fn frames_are_whole_and_leave_the_cursor_alone() {
    let home = Home::new();
    home.puppet("frames", None);
    let window = Window::open(&home, Host { answers: false, ..Host::default() }, &[]);
    let frame = |n| format!("\x1b[?2026h\x1b[?25l\x1b[2J\x1b[Hconstant {n}.\x1b[?25h\x1b[?2026l");
    home.print("frames", frame(0));
    let before = window.wait_for("constant 0.").raw().len();
    for n in 1..10 {
        home.print("frames", frame(n));
        window.wait_for(&format!("constant {n}."));
    }
    let sent = &window.raw()[before..];
    for needless in ["constant", "\x1b[?25", "\x1b[?2026"] {
        assert!(!sent.contains(needless), "{sent:?}");
    }
    home.print("frames", "\x1b[?2026hnever closed");
    window.wait_for("never closed");
}

#[test]
fn the_border_stays_put_whatever_width_the_host_gives_an_emoji() {
    let home = Home::new();
    home.puppet("left", None);
    home.record("right", "");
    let window = home.open(&["attach", "left", "right"]);
    let (border, row) = window.find("│ready");
    for (output, shown) in [
        ("a\u{27a1}\u{fe0f}b 👍🏽 日本 one", "one"),
        ("\rplain ascii text two", "plain ascii text two "),
    ] {
        home.print("left", output);
        let frame = window.wait_for(shown).shared.terminal.lock().frame();
        let (last, _) = frame.rows[row].placed_cells().find(|(_, cell)| cell.text == "y").unwrap();
        assert_eq!(last, border + 5);
        // Left to itself, alacritty gives the arrow one column and the thumb four.
        let mut narrow = alacritty_terminal::Term::new(
            Default::default(),
            &TermSize::new(160, 40),
            VoidListener,
        );
        <Processor>::new().advance(&mut narrow, &window.shared.raw.lock());
        let line: String =
            (0..160).map(|col| narrow.grid()[Line(row as i32)][Column(col)].c).collect();
        assert_eq!(line.chars().skip(border).take(6).collect::<String>(), "│ready");
        assert_has(&line, shown);
    }
}

fn resident_mib(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let (_, rest) = status.split_once("RssAnon:").unwrap();
    let kib: u64 = rest.split_whitespace().next().unwrap().parse().unwrap();
    kib / 1024
}

#[test]
fn a_flood_and_a_client_that_never_reads_cost_nobody_else() {
    let home = Home::new();
    let script = r"read _; yes $(printf '%070d' 1) | head -c 30000000
         printf '\033]0;'; head -c 60000000 /dev/zero | tr '\0' x; printf '\030the end'; exec cat";
    home.start("flood", script);
    home.start("calm", "exec cat");
    let stuck = home.attach("flood");
    platform::signal(stuck.child.id(), Signal::STOP);
    home.ok(&["keys", "flood", "enter"]);
    home.attach("calm").send("still here").wait_for("still here");
    home.wait_for("flood", "the end");
    assert!(resident_mib(pid(&home.server()["pid"])) < 40);
    let disk: u64 = home.shell("du -sm ../state/sessions | cut -f1").trim().parse().unwrap();
    assert!(disk < 30, "{disk} MiB");
    platform::signal(stuck.child.id(), Signal::CONT);
    stuck.wait_for("the end");
}

#[test]
fn a_slow_link_gets_fewer_frames_and_no_backlog() {
    let home = Home::new();
    home.start("flood", "trap 'printf \"\\nЖ\"; exec cat' INT; od -An -w48 -tx2 /dev/urandom");
    let window = home.attach("flood");
    window.shared.rate.store(20_000, Ordering::SeqCst);
    let began = window.raw().len();
    until_equal(|| window.raw().len() > began + 30_000, true);
    let before = window.raw().len();
    let after = window.send("\x03").wait_for("Ж").raw().len();
    assert!(after - before < 20_000, "{} bytes came first", after - before);
}

#[test]
fn silent_sessions_wake_nobody() {
    let home = Home::new();
    for n in 0..50 {
        home.start(&format!("s{n}"), "echo hello; exec cat");
    }
    let window = home.attach("s0");
    let pids = [pid(&home.server()["pid"]), pid(&home.server()["keeper_pid"]), window.child.id()];
    let switches = || {
        pids.map(|pid| {
            home.shell(&format!("cat /proc/{pid}/task/*/status 2>/dev/null | grep ctxt_switches"))
        })
    };
    eventually(|| {
        let before = switches();
        // Nothing happening is the condition.
        std::thread::sleep(std::time::Duration::from_secs(3));
        (switches() == before).then_some(()).ok_or("something keeps waking".into())
    });
}

#[test]
fn only_the_pane_with_the_focus_writes_the_clipboard() {
    let home = Home::new();
    for name in ["focused", "beside", "hidden"] {
        home.puppet(name, None);
    }
    let window = home.open(&["attach", "focused", "beside"]);
    window.wait_focus("1 focused");
    home.wait_shown("focused", &window);
    for name in ["hidden", "beside"] {
        home.print(name, "\x1b]52;c;ZXZpbA==\x07tried");
        home.wait_for(name, "tried");
    }
    home.print("focused", "\x1b]52;c;aGk=\x07");
    window.wait_copied("hi");
    assert_eq!(window.raw().matches("\x1b]52").count(), 1);
}
