//! The system's limits, many sessions, and programs that overdo it.

use crate::harness::*;

#[test]
fn at_the_limit_on_open_files_a_session_is_refused_and_clients_are_served() {
    let mut home = Home::new();
    home.program.splice(..0, ["sh", "-c", r#"ulimit -n 256; exec "$0" "$@""#].map(String::from));
    let mut outputs = (0..256).map(|_| home.run(&["new", "--", "cat"]));
    let refusal = outputs.find(|output| !output.status.success()).unwrap();
    assert_has(&String::from_utf8_lossy(&refusal.stderr), "limit of 256 open files");

    let sessions = home.sessions();
    assert!(sessions.len() >= 30, "only {}", sessions.len());
    let mut watchers: Vec<_> = (0..40).map(|_| home.spawn(&["events", "cat"])).collect();
    for watcher in &mut watchers {
        assert_has(&watcher.next_line(), "present");
    }
    drop(watchers);
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.sessions(), sessions);
    home.ok(&["rm", "-f", "cat", "cat-2"]);
    home.start("fits", "exec cat");
    home.ok(&["server", "stop"]);
    until_equal(|| home.processes(), [0; 0]);
}

#[test]
#[ignore = "needs a user namespace, for a limit of its own"]
fn with_no_inotify_watch_left_the_user_is_told_and_the_branch_still_follows() {
    let home = Home::new();
    crate::review::repository(&home);
    let script = r#"echo 0 >/proc/sys/user/max_inotify_watches; exec "$0" new -n job -- cat"#;
    succeeded(home.tool("unshare").args(["-Ur", "sh", "-ec", script, AGENTS]).finish());
    until_equal(|| home.exits(0, &["ls"]).contains("fs.inotify.max_user_watches"), true);
    home.shell("git switch -qc other");
    until_equal(|| home.session("job")["branch"].clone(), "other");
}

/// How many times a process has read, for as long as that can be seen.
fn reads_of(pid: u32) -> Option<u64> {
    let counts = std::fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
    counts.lines().find_map(|line| line.strip_prefix("syscr: "))?.parse().ok()
}

#[test]
fn stopping_many_sessions_does_not_search_all_processes_for_each() {
    const SESSIONS: u64 = 150;
    let home = Home::new();
    for _ in 0..SESSIONS {
        home.ok(&["new", "--", "cat"]);
    }
    let server = pid(&home.server()["pid"]);
    let before = reads_of(server).unwrap();
    let mut after = before;
    let stop = home.spawn(&["server", "stop"]);
    until_equal(
        || reads_of(server).map(|reads| after = reads).is_some() && is_alive(server),
        false,
    );
    succeeded(stop.finish());
    until_equal(|| home.processes(), [0; 0]);
    // A search for each would read at least twice for each pair of sessions.
    assert!(after - before < 2 * SESSIONS * SESSIONS, "{} reads", after - before);
}

#[test]
fn a_flood_of_new_conversations_waits_for_its_budget() {
    let home = Home::new();
    home.write("state/agents/bot.toml", "command = ['cat']\nhooks.events.begin = { id = '/id' }");
    home.ok(&["new", "-a", "bot"]);
    let flood =
        r#"seq -f 'begin {"id": "%07g"}' 500000 >$(echo ../state/sessions/*/channel/hooks)"#;
    let _flood = Background::start(home.tool("sh").args(["-c", flood]));
    let reached = |name: &str| {
        let session = home.session(name);
        session["conversation"].as_str().map_or(0, |id| id.parse::<u32>().unwrap())
    };
    until_equal(|| reached("bot") > 500, true);
    // This waits for the disk, behind whatever the flood has queued.
    home.ok(&["rename", "bot", "calm"]);
    assert!(reached("calm") < 2000, "{}", reached("calm"));
    assert_has(&home.shell("cat ../state/sessions/*/session.json"), "calm");
}
