//! What a program reads when the user types, pastes and points.

use crate::harness::*;

#[test]
fn keys_arrive_as_the_program_has_asked() {
    let cases = [
        ("\x1b[>5u", "\x1b[13;2u\x1b[27;2;13~", "\x1b[13;2u\x1b[13;2u"),
        ("\x1b[>1u", "\x03\x1bb\x1b[27u\r", "\x1b[99;5u\x1b[98;3u\x1b[27u\r"),
        ("\x1b[>4;2m", "\x1b[13;2u", "\x1b[27;2;13~"),
        (
            "",
            "\x1b[99;5u\x1b[98;3u\x1b[27u\x1b[15~\x1bOP\x1b[Z",
            "\x03\x1bb\x1b\x1b[15~\x1bOP\x1b[Z",
        ),
        ("", "日本語é👍🏽\x1b[1089::99;5u", "日本語é👍🏽\x03"),
        ("\x1b[?1h", "\x1b[A\x1b[1;5A", "\x1bOA\x1b[1;5A"),
        ("\x1b[>3u", "\x1b[97;5u\x1b[97;5:3u", "\x1b[97;5u\x1b[97;5:3u"),
    ];
    let home = Home::new();
    for (index, (modes, typed, read)) in cases.into_iter().enumerate() {
        let name = format!("case{index}");
        home.record(&name, modes);
        let window = home.attach(&name);
        window.wait_for("ready").send(typed);
        home.received(&name, read);
    }
}

#[test]
fn every_control_key_is_the_programs_and_the_prefix_twice_is_one() {
    let home = Home::new();
    home.record("keys", "");
    let controls: String = ('\x01'..='\x1a').collect();
    let window = home.attach("keys");
    window.send(&controls).prefix(PREFIX).send("\x1b[92;5u\x1b[52;5u.");
    home.received("keys", &format!("{controls}\x1c\x1c."));
}

#[test]
fn a_slow_mouse_report_is_no_escape_but_a_lone_one_is() {
    let home = Home::new();
    home.write("state/config.toml", "ui.escape_ms = 1000");
    home.record("esc", "");
    let window = home.attach("esc");
    window.send("\x1b");
    // The gap is the input under test.
    std::thread::sleep(std::time::Duration::from_millis(40));
    window.send("[<0;50;5M\x1b[<0;50;5ma\x1b");
    home.received("esc", "a\x1b");
}

#[test]
fn a_paste_of_any_size_is_one_block() {
    let home = Home::new();
    home.record("paste", "\x1b[?2004h");
    let window = home.attach("paste");
    window.wait_raw("\x1b[?2004h");
    let paste =
        format!("\x1b[200~a\rb\x1b[201~\x1b[200~{}\x1b[201~", "line\x1cd\r".repeat(150_000));
    window.send(&paste);
    home.received("paste", &paste);
}

#[test]
fn the_mouse_arrives_in_pane_coordinates_in_every_mode() {
    let cases = [
        ("\x1b[?1049h\x1b[?1000h\x1b[?1006h", "\x1b[<64;3;2M\x1b[<0;3;2M\x1b[<0;4;2m"),
        ("\x1b[?1002h\x1b[?1006h", "\x1b[<64;3;2M\x1b[<0;3;2M\x1b[<32;4;2M\x1b[<0;4;2m"),
        (
            "\x1b[?1003h\x1b[?1006h",
            "\x1b[<35;3;2M\x1b[<64;3;2M\x1b[<0;3;2M\x1b[<32;4;2M\x1b[<0;4;2m",
        ),
        ("\x1b[?1000h", "\x1b[M`#\"\x1b[M #\"\x1b[M#$\""),
        ("\x1b[?1000h\x1b[?1015h", "\x1b[96;3;2M\x1b[32;3;2M\x1b[35;4;2M"),
    ];
    let home = Home::new();
    for (index, (modes, read)) in cases.into_iter().enumerate() {
        let name = format!("case{index}");
        home.record(&name, modes);
        let window = home.attach(&name);
        let (col, row) = window.find("ready");
        let at = (col + 2, row + 1);
        window.mouse(35, at, 'M').mouse(64, at, 'M').drag(at, (col + 3, row + 1));
        home.received(&name, read);
    }
}

#[test]
fn focus_follows_panes_and_the_window() {
    let home = Home::new();
    home.record("watcher", "\x1b[?1004h");
    home.record("other", "");
    let window = home.attach("watcher");
    window.send("\x1b[O\x1b[I").prefix("2");
    home.received("watcher", "\x1b[I\x1b[O\x1b[I\x1b[O");
}

#[test]
fn only_the_client_that_types_sets_the_size() {
    let home = Home::new();
    home.record("shared", "");
    let desk = home.attach("shared");
    desk.send("a");
    until_equal(|| home.size("shared"), "129x38");
    let phone = Window::open(&home, Host::sized(40, 20), &["attach", "shared"]);
    phone.wait_for("crop of 129x38").resize(44, 22);
    until_equal(|| phone.find("? help").1, 21);
    home.ok(&["keys", "shared", "b"]);
    assert_eq!(home.size("shared"), "129x38");
    phone.send("c");
    until_equal(|| home.size("shared"), "44x20");
    phone.hang_up();
    assert_eq!(home.size("shared"), "44x20");
}

#[test]
fn a_run_of_sizes_is_debounced_and_a_reattach_resizes_nothing() {
    let home = Home::new();
    home.start(
        "sizes",
        r#"trap 'stty size >>sizes' WINCH; echo up
        while :; do read -r line && echo "$line" >>sizes; done"#,
    );
    home.wait_for("sizes", "up");
    let window = home.attach("sizes");
    home.received("sizes", "38 129\n");
    for step in 0..20 {
        window.resize(140 + step, 30);
    }
    until_equal(
        || home.file("project/sizes").lines().last().map(String::from),
        Some("28 128".to_owned()),
    );
    let sizes = home.file("project/sizes");
    assert!(sizes.lines().count() <= 3, "{sizes}");
    window.hang_up();
    let window = Window::open(&home, Host::sized(159, 30), &[]);
    window.wait_for("up").send("end\r");
    home.received("sizes", &format!("{sizes}end\n"));
}

#[test]
fn a_line_feed_and_a_backspace_stay_single_bytes_in_every_mode() {
    let home = Home::new();
    for (index, modes) in ["\x1b[>7u", "\x1b[>31u", "\x1b[>4;2m", ""].into_iter().enumerate() {
        let name = format!("case{index}");
        home.record(&name, modes);
        let window = home.attach(&name);
        window.wait_for("ready").send("\n\x08\x1b\n");
        home.received(&name, "\n\x08\x1b\n");
    }
    home.record("chord", "\x1b[>7u");
    let window = home.attach("chord");
    window.wait_for("ready").send("\x1b[106;5u");
    home.received("chord", "\x1b[106;5u");
}

#[test]
fn in_another_script_the_key_in_that_position_acts_and_text_stays_text() {
    let home = Home::new();
    home.record("one", "");
    home.record("two", "");
    let window = home.attach("one");
    // `]` and `[`: as text, with the kitty protocol but no base key, and with a Bulgarian one.
    window.prefix("ъ").wait_focus("2 two").prefix("\x1b[1093u").wait_focus("1 one");
    window.prefix("\x1b[1097::93u").wait_focus("2 two");
    // `e` for the list, `k` in Greek, and `e` in Hebrew to rename. Then Ctrl-U clears the field.
    window.prefix("уκק").send("\x1b[27;5;1075~один\r").wait_for("1 · один");
    // `s` asks, and the letter that may mean no does not agree.
    window.send("ы").wait_for("Stop один?").send("н").wait_for("may be the key y or n");
    window.send("т").wait_gone("Stop один?").send("\r").wait_focus("1 один");
    window.send("нет\x1b[27;5;1089~");
    home.received("one", "нет\x03");
    window.prefix("уы").wait_for("Stop один?").send("\x1b[1085::121u");
    home.wait_until("один", "stopped");
}

#[test]
fn a_url_that_wraps_is_one_link_on_the_screen_and_in_the_scrollback() {
    let home = Home::new();
    home.puppet("log", None);
    let window = home.attach("log");
    until_equal(|| home.size("log"), "129x38");
    let url = format!("https://example.com/{}/tail", "x".repeat(225));
    home.print("log", format!("open this page: {url}.\r\n"));
    let is_whole = |part| window.style_of(part).link.as_deref() == Some(&url);
    until_equal(|| ["https:", "tail"].map(is_whole), [true; 2]);
    assert_eq!(window.style_of("page:").link, None);

    home.print("log", format!("{}end", "\r\n".repeat(50)));
    window.wait_for("end").wait_gone("https:").prefix("c").wait_for("scrollback 0/16").send("g");
    until_equal(|| ["https:", "tail"].map(is_whole), [true; 2]);
}
