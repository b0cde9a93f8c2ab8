//! The cockpit: launching, splitting, switching, leaving and coming back.

use agents::platform::{self, Signal};
use agents::terminal::{MouseMode, attr};

use crate::harness::*;

fn three_sessions(home: &Home) -> Window {
    for name in ["alpha", "beta", "gamma"] {
        home.start(name, &format!("echo this is {name}; exec cat"));
    }
    let window = home.open(&[]);
    window.wait_for("this is alpha");
    window
}

#[test]
fn work_begun_in_the_launcher_is_there_after_a_hang_up() {
    let home = Home::new();
    let window = home.open(&[]);
    window
        .wait_for("start a session")
        .send("\r")
        .wait_for("Your shell")
        .send("she\tleft\r")
        .wait_focus("1 left");
    window.send("echo one-$((1))\r").wait_for("one-1");
    window
        .prefix("v")
        .wait_for("new session…")
        .send("\r")
        .wait_for("Your shell")
        .send("sh\tright\techo two-$((2))\r")
        .wait_for("two-2");
    until_equal(|| home.size("left"), "64x38");
    let facts = || {
        ["left", "right"].map(|name| (home.session(name)["pid"].clone(), home.ok(&["read", name])))
    };
    window.send("kept").wait_for("kept");
    let before = facts();
    let places = [window.find("one-1"), window.find("two-2")];
    window.hang_up();

    let window = home.open(&[]);
    window.wait_focus("2 right");
    assert_eq!([window.find("one-1"), window.find("two-2")], places);
    assert_eq!(facts(), before);
}

#[test]
fn the_launcher_highlights_completes_paths_and_keeps_input_after_an_error() {
    let home = Home::new();
    home.write("home/src/web shop/file", "");
    home.start("taken", "exec cat");
    let window = home.attach("taken");
    window.prefix("n").wait_for("not installed");
    assert!(window.find("Your shell").1 < window.find("not installed").1);
    window.send("cod").wait_for("npm install -g @openai/codex");
    assert_ne!(window.style_of("codex  ").attrs & attr::UNDERLINE, 0);
    window
        .send("\x15sh ~/sr")
        .wait_for("shell     ~/src")
        .send("\t")
        .wait_for("~/src/web shop")
        .send("ws")
        .wait_gone("~/src/  ");
    window
        .send("\t")
        .wait_for("› sh ~/src/web shop/")
        .send("\ttaken\r")
        .wait_for("already named")
        .send("2\r")
        .wait_focus("2 taken2");
    assert_eq!(home.session("taken2")["dir"], home.path("home/src/web shop").to_str().unwrap());
}

#[test]
fn dash_n_creates_attaches_and_restarts() {
    let home = Home::new();
    home.write("project/sub/file", "");
    let window = home.open(&["-n", "job", "sub"]);
    window.wait_for("Your shell").send("\r").wait_focus("1 job");
    window.hang_up();
    assert_eq!(home.session("job")["dir"], home.path("project/sub").to_str().unwrap());
    home.ok(&["stop", "job"]);
    home.open(&["-n", "job"]).wait_focus("1 job").send("echo back-$((1))\r").wait_for("back-1");
}

#[test]
fn sessions_are_reached_by_number_order_switcher_and_click() {
    let home = Home::new();
    let window = three_sessions(&home);
    window.prefix("3").wait_for("this is gamma").prefix("\t").wait_focus("1 alpha");
    window.prefix("]").wait_focus("2 beta").prefix("[").wait_focus("1 alpha");
    window.prefix("/gma").wait_for("› gma").send("\r").wait_focus("3 gamma");
    window.click(window.find("beta")).wait_focus("2 beta");
    home.ok(&["rm", "-f", "alpha"]);
    window.wait_gone("alpha").prefix("3").wait_focus("3 gamma");
}

#[test]
fn splits_resize_zoom_and_close() {
    let home = Home::new();
    let window = three_sessions(&home);
    window.prefix("vbeta\r").wait_focus("2 beta").prefix("sgamma\r").wait_focus("3 gamma");
    until_equal(
        || ["alpha", "beta", "gamma"].map(|name| home.size(name)),
        ["64x38", "64x19", "64x18"],
    );
    window.prefix("k").wait_focus("2 beta").prefix("\x1b[D").wait_focus("1 alpha").prefix("L");
    until_equal(|| home.size("alpha"), "68x38");
    window.drag((99, 30), (94, 30));
    until_equal(|| home.size("alpha"), "63x38");
    window
        .prefix("z")
        .wait_for("zoomed")
        .wait_gone("this is beta")
        .prefix("z")
        .wait_for("this is beta");
    window
        .click(window.find("this is gamma"))
        .wait_focus("3 gamma")
        .prefix("x")
        .wait_gone("this is gamma");
    until_equal(|| home.size("beta"), "65x38");
    assert_eq!(home.session("gamma")["state"], "unknown");
}

#[test]
fn choosing_a_session_goes_to_its_tab() {
    let home = Home::new();
    let window = three_sessions(&home);
    window
        .prefix("wbeta\r")
        .wait_for("[tab 2]")
        .prefix("1")
        .wait_for("[tab 1]")
        .wait_focus("1 alpha");
    window.prefix(".").wait_focus("2 beta").prefix("x").wait_gone("tab 1").wait_focus("1 alpha");
}

#[test]
fn a_shell_opens_in_the_sessions_folder() {
    let home = Home::new();
    home.ok(&["new", "-n", "far", "-C", "~", "--", "cat"]);
    home.attach("far").prefix("t").wait_focus("2 shell").wait_for("─ 1 far");
    assert_eq!(home.session("shell")["dir"], home.session("far")["dir"]);
}

#[test]
fn the_list_and_the_mouse_rename_stop_restart_and_remove() {
    let home = Home::new();
    let window = three_sessions(&home);
    window.prefix("e").send("je\x15second\r").wait_for("· second");
    window.send("  s").wait_for("Stop ").send("y");
    until_equal(
        || home.sessions().iter().map(|session| session["state"].clone()).collect::<Vec<_>>(),
        ["unknown", "stopped", "stopped"],
    );
    window.wait_for("3 ■").wait_for("2 ■").send("R").wait_gone("■").send("q");
    window.mouse(2, window.find("gamma "), 'M').wait_for("remove the session");
    window.click(window.find("remove the session")).wait_for("Stop and remove gamma");
    window.click(window.find("y yes")).wait_gone("gamma");
    until_equal(|| home.sessions().len(), 2);
}

#[test]
fn a_pause_shows_the_keys_and_help_lists_them() {
    let home = Home::new();
    let window = three_sessions(&home);
    window
        .prefix("")
        .wait_for("v split right")
        .send("?")
        .wait_for("ctrl-\\ enter")
        .send("rename")
        .wait_for("ctrl-\\ e e");
    window.prefix(":overview\r").wait_for("overview 3/3");
}

#[test]
fn fifteen_sessions_fit_a_laptop_and_any_size_works() {
    let home = Home::new();
    for n in 1..=15 {
        home.start(&format!("job{n}"), "echo hello; exec cat");
    }
    let window = Window::open(&home, Host::sized(120, 35), &[]);
    for n in 1..=15 {
        window.wait_for(&format!("{n} · job{n} "));
    }
    window.prefix("vjob2\r").wait_focus("2 job2").wait_gone("job15");
    for keys in ["", "n", "?", "o", "e", "a", "c", "p", "v"] {
        window.prefix(keys);
        for (cols, rows) in [(1, 1), (2, 2), (5, 4), (300, 3), (12, 90), (40, 12)] {
            let drawn = window.raw().matches("\x1b[2J").count();
            window.resize(cols, rows);
            eventually(|| {
                let raw = window.raw();
                if raw.matches("\x1b[2J").count() > drawn {
                    return Ok(());
                }
                let panic = raw.split_once("panicked").map(|(_, message)| message);
                Err(format!("{keys} at {cols}x{rows}: {panic:?}"))
            });
        }
        window.send("\x1b[27u");
    }
    window.prefix("1").wait_focus("1 job1").wait_for("hello").wait_for("? help");
}

#[test]
fn clients_keep_their_own_views() {
    let home = Home::new();
    let first = three_sessions(&home);
    let second = home.attach("beta");
    second.send("typed\r").wait_for("typed");
    first.wait_focus("1 alpha").prefix("2").wait_for("typed");
    second.prefix("3").wait_focus("3 gamma");
    first.wait_focus("2 beta");
}

#[test]
fn the_terminal_is_restored_on_every_exit() {
    let mut home = Home::new();
    home.set("AGENTS_FAULTS", "1");
    home.record("modes", "\x1b[?1003h\x1b[>31u\x1b[5 q");
    for way in ["detach", "signal", "panic", "server stop"] {
        // Only a debug build can be made to panic.
        if way == "panic" && !cfg!(debug_assertions) {
            continue;
        }
        let mut window = home.attach("modes");
        window.wait_raw("\x1b[?1003h");
        match way {
            "detach" => _ = window.prefix("d"),
            "signal" => platform::signal(window.child.id(), Signal::TERM),
            "panic" => _ = window.send("\x1b[57398u"),
            _ => _ = home.ok(&["server", "stop"]),
        }
        assert_eq!(window.exit_code(), Some(if way == "panic" { 101 } else { 0 }));
        let frame = window.shared.terminal.lock().frame();
        assert!(!frame.alternate, "{way}");
        assert_eq!(frame.mouse, MouseMode::Off, "{way}");
        assert_eq!(frame.kitty_flags, 0, "{way}");
        assert!(frame.cursor.visible, "{way}");
        assert_eq!(frame.cursor.shape, 0, "{way}");
        assert!(window.is_cooked(), "{way}");
    }
}

#[test]
fn the_cockpit_refuses_to_run_inside_itself() {
    let home = Home::new();
    home.start("inner", AGENTS);
    home.wait_for("inner", "already a session");
}
