//! The real CLIs sleep, and wake with their memory.

use crate::harness::*;
use crate::real_agents::{Lab, with_agents};

fn sleeps_through_a_kill(lab: &Lab, flags: &[&str]) {
    let home = &lab.home;
    lab.start("it", flags);
    lab.send("it", "say pelican", 0);
    home.wait_for("it", "(?s)pelican.*pelican");
    let agent = pid(&home.session("it")["pid"]);
    home.ok(&["sleep", "it"]);
    assert!(!is_alive(agent));
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.session("it")["asleep"], true);
    assert_has(&home.ok(&["read", "it"]), "pelican");
}

fn wakes_and_recalls(lab: &Lab) {
    let home = &lab.home;
    sleeps_through_a_kill(lab, &[]);
    lab.send("it", "recall pelican", 0);
    assert_eq!(home.ok(&["read", "it", "--last"]), "found\n");

    home.ok(&["sleep", "it"]);
    let window = home.attach("it");
    window.send("say heron\r");
    until_equal(|| home.run(&["read", "it", "--last"]).stdout, b"heron\n");
}

fn sleeps_in_bubblewrap(lab: &Lab) {
    sleeps_through_a_kill(lab, &["--sandbox", "bwrap"]);
    lab.send("it", "recall pelican", 0);
    assert_eq!(lab.home.ok(&["read", "it", "--last"]), "found\n");
}

/// These look idle while their task runs.
fn stays_awake_for_a_task(lab: &Lab) {
    let prompt = match lab.agent {
        "codex" => r#"tool exec_command {"cmd": "sleep 300", "yield_time_ms": 500}"#,
        "gemini" => r#"tool run_shell_command {"command": "sleep 300", "is_background": true}"#,
        _ => "run nohup sleep 300 >/dev/null 2>&1 &",
    };
    lab.start("it", &["--sandbox", "bwrap"]);
    lab.send("it", prompt, 0);
    assert_has(&lab.home.exits(1, &["sleep", "it"]), "a background task");
}

with_agents! {
    wakes_and_recalls: claude, codex, gemini, copilot, opencode;
    sleeps_in_bubblewrap: claude;
    stays_awake_for_a_task: codex, gemini, opencode;
}
