//! Who needs the user, and how they hear of it.

use agents::platform::{self, Signal};

use crate::harness::*;
use crate::state::report;

#[test]
fn one_key_goes_to_the_longest_wait_and_then_to_the_finished() {
    let home = Home::new();
    for name in ["here", "finished", "later", "first"] {
        home.puppet(name, None);
    }
    let window = home.attach("here");
    let other = home.attach("here");
    home.print("finished", report("working", "") + &report("done", ""));
    for name in ["first", "later"] {
        home.print(name, report("blocked", &format!("may {name} go?")));
        home.wait_until(name, "blocked");
    }
    window
        .wait_for("2 need you")
        .wait_for("1 done")
        .wait_for("   may first go?")
        .wait_raw("\x1b]2;(2) here · agents\x07");
    window
        .prefix("\r")
        .wait_focus("4 first")
        .prefix("\r")
        .wait_focus("3 later")
        .prefix("\r")
        .wait_focus("2 finished");
    other.wait_for("2 need you").wait_gone("1 done");
}

#[test]
fn no_stray_key_answers_a_dialog_and_a_small_pane_is_zoomed() {
    let home = Home::new();
    for name in ["here", "asks"] {
        home.puppet(name, None);
    }
    let window = home.open(&["attach", "here", "asks"]);
    home.print("asks", report("blocked", "may I?"));
    window
        .wait_for("1 needs you")
        .prefix("\r\ry")
        .wait_raw("keys wait")
        .wait_for("zoomed")
        .wait_gone("keys wait")
        .send("n");
    home.received("asks", "n");
}

#[test]
fn the_overview_is_live_and_resizes_nothing() {
    let home = Home::new();
    for name in ["one", "two", "three"] {
        home.puppet(name, None);
    }
    let window = home.attach("one");
    window.prefix("o").wait_for("overview 3/3");
    home.print("three", "fresh output");
    window.wait_for("fresh output");
    assert_eq!(["one", "two", "three"].map(|name| home.size(name)), ["129x38", "80x24", "80x24"]);
    window.send("l\r").wait_gone("overview").wait_focus("2 two");
}

#[test]
fn a_notification_comes_once_and_only_for_what_is_not_looked_at() {
    let home = Home::new();
    home.write(
        "state/config.toml",
        "[notify]\nterminal = 'osc777'\ncommand = ['sh', '-c', 'cat >>$TEST_ROOT/pushes']\n",
    );
    for name in ["watched", "hidden"] {
        home.puppet(name, None);
    }
    let pushes = || {
        home.file("pushes")
            .lines()
            .flat_map(serde_json::from_str)
            .map(|push: serde_json::Value| format!("{} {}", push["name"], push["state"]))
            .collect::<Vec<_>>()
    };
    home.print("hidden", report("blocked", "detached?"));
    until_equal(pushes, [r#""hidden" "blocked""#]);

    let window = home.attach("watched");
    home.print("watched", report("blocked", "seen anyway"));
    home.print("hidden", report("working", "") + "\x1b]7501;state=working:id=subagent\x07");
    home.wait_until("hidden", "working");
    home.print(
        "hidden",
        "\x1b]7501;state=clear:id=subagent\x07".to_owned()
            + &report("done", "")
            + "\x07\x1b]9;its own\x07",
    );
    window.wait_for("hidden: done");
    kill(pid(&home.server()["pid"]));
    home.print("watched", "after the crash");
    window.wait_for("after the crash");
    until_equal(pushes, [r#""hidden" "blocked""#, r#""hidden" "idle""#]);
    assert_eq!(window.raw().matches("\x1b]777;").count(), 1);
    assert_has(&window.raw(), "\x1b]777;notify;agents;hidden: done\x07");
}

#[test]
fn output_that_ends_in_a_bell_or_an_alert_is_drawn() {
    let home = Home::new();
    home.puppet("noisy", None);
    let window = home.attach("noisy");
    // With the list folded no age shows, so no timer redraws the screen for us.
    window.prefix("b").wait_gone("project").send("x");
    home.received("noisy", "x");
    let witness = home.attach("noisy");
    for (text, signal) in
        [("rang", "\x07"), ("notified", "\x1b]9;hi\x07"), ("copied", "\x1b]52;c;aGk=\x07")]
    {
        // The signal and the frame may come apart. A cockpit that was held up finds them together.
        platform::signal(window.child.id(), Signal::STOP);
        home.print("noisy", format!("{text}{signal}"));
        witness.wait_for(text);
        platform::signal(window.child.id(), Signal::CONT);
        window.wait_for(text);
    }
}

#[test]
fn a_storm_of_bells_rings_a_few_times_and_freezes_no_pane() {
    let home = Home::new();
    home.start("quiet", "exec cat");
    let window = home.attach("quiet");
    home.start("storm", "echo begun; while :; do printf '\\a\\a\\a\\a'; done");
    home.wait_for("storm", "begun");
    let began = std::time::Instant::now();
    for word in ["first", "second", "third"] {
        window.send(word).wait_for(word);
    }
    let titles = window.raw().matches("\x1b]2;").count();
    let bells = window.raw().matches('\x07').count() - titles;
    assert!(bells as u64 <= 10 + began.elapsed().as_secs() * 4, "{bells} bells");
}
