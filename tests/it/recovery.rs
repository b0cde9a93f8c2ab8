//! Crashes and upgrades of the server and the keeper.

use std::os::unix::net::UnixListener;

use agents::platform::{self, Signal};

use crate::harness::*;

#[test]
fn a_killed_server_comes_back_with_screens_modes_and_clients() {
    let home = Home::new();
    home.puppet("agent", None);
    let window = home.attach("agent");
    home.wait_shown("agent", &window);
    let lines: String = (0..100).map(|n| format!("{n}\r\n")).collect();
    home.print("agent", lines + "\x1b[5n\x1b]52;c;aGk=\x07\x1b[?1049h\x1b[>1u\x1b[31mbefore");
    window.wait_for("before").wait_copied("hi");
    let facts = || {
        (home.session("agent")["pid"].clone(), home.ok(&["read", "agent", "--history", "--ansi"]))
    };
    let before = facts();
    kill(pid(&home.server()["pid"]));
    assert_eq!(facts(), before);
    home.print("agent", " and after");
    window.wait_for("before and after").send("\x1b[13;2u");
    home.received("agent", "\x1b[0n\x1b[13;2u");
    assert_eq!(window.raw().matches("\x1b]52").count(), 1);
    home.print("agent", "\x1b[?1049l");
    window.wait_for("│99");
}

#[test]
fn an_exit_while_there_is_no_server_is_recorded() {
    let home = Home::new();
    home.start("job", "mkfifo go; echo up; read _ <go; echo parting; exit 9");
    home.wait_for("job", "up");
    let server = pid(&home.server()["pid"]);
    let job = pid(&home.session("job")["pid"]);
    platform::signal(server, Signal::STOP);
    home.write("project/go", "\n");
    until_equal(|| is_alive(job), false);
    kill(server);
    home.wait_until("job", "exited");
    assert_eq!(home.session("job")["exit_code"], 9);
    assert_has(&home.ok(&["read", "job"]), "parting");
}

#[test]
fn a_killed_keeper_is_replaced() {
    let home = Home::new();
    home.start("orphan", "read _; exit 5");
    home.start("lasting", "exec cat");
    let window = home.attach("lasting");
    let before = home.server();
    kill(pid(&before["keeper_pid"]));
    until_equal(|| home.server()["keeper_pid"] != before["keeper_pid"], true);
    assert_eq!(home.server()["pid"], before["pid"]);
    home.ok(&["keys", "orphan", "enter"]);
    home.wait_until("orphan", "exited");
    assert!(home.session("orphan")["exit_code"].is_null());
    kill(pid(&before["pid"]));
    home.ok(&["send", "lasting", "one"]);
    window.wait_for("one").send("two").wait_for("two");
}

#[test]
fn an_upgrade_takes_the_installed_program_or_leaves_the_old_one() {
    let mut home = Home::new();
    let install = format!("rm -f ../bin/agents; cp {AGENTS} ../bin/agents");
    home.shell(&install);
    home.program = vec![home.path("bin/agents").to_str().unwrap().into()];
    home.record("agent", "");
    let window = home.attach("agent");
    let agent = home.session("agent")["pid"].clone();
    let old = home.server()["pid"].clone();

    home.install("broken", "echo no good >&2; exit 1");
    assert_has(&home.exits(1, &["server", "upgrade", "--program", "../bin/broken"]), "no good");
    assert_eq!(home.server()["pid"], old);
    home.install("liar", "[ \"$2\" = check ] && echo agents can serve this state");
    assert_has(&home.exits(1, &["server", "upgrade", "--program", "../bin/liar"]), "serves on");

    home.shell(&install);
    assert_has(&home.exits(0, &["ls"]), "agents server upgrade");
    window.send("a");
    home.ok(&["server", "upgrade"]);
    window.send("b");
    assert_eq!(home.exits(0, &["ls"]), "");
    assert_eq!(home.session("agent")["pid"], agent);
    home.received("agent", "ab");
}

#[test]
#[cfg(debug_assertions)]
fn output_that_crashes_the_server_costs_one_screen() {
    let mut home = Home::new();
    home.set("AGENTS_FAULTS", "1");
    home.record("bystander", "");
    for fault in ["panic", "abort"] {
        home.puppet(fault, None);
        let server = home.server()["pid"].clone();
        let agent = home.session(fault)["pid"].clone();
        home.print(fault, format!("FAULT:{fault}"));
        let problem = if fault == "panic" { "was lost" } else { "crashed" };
        until_equal(|| home.server()["problems"].to_string().contains(problem), true);
        home.print(fault, "alive");
        home.wait_for(fault, "alive");
        assert_eq!(home.session(fault)["pid"], agent);
        assert_eq!(home.server()["pid"] == server, fault == "panic");
        assert_has(&home.ok(&["read", "bystander"]), "ready");
    }
}

#[test]
fn there_is_one_server_however_it_is_looked_for() {
    let home = Home::new();
    let clients: Vec<_> = (0..20).map(|_| home.spawn(&["new", "--", "cat"])).collect();
    for client in clients {
        succeeded(client.finish());
    }
    let server = home.server();
    let sessions = home.sessions();
    assert_eq!(sessions.len(), 20);
    std::fs::remove_dir_all(home.path("state/run")).unwrap();
    assert_eq!(home.sessions(), sessions);
    assert_eq!(home.server(), server);
    until_equal(|| home.processes().len(), 22);
}

#[test]
fn a_long_home_gets_a_short_socket() {
    let mut home = Home::new();
    home.set("AGENTS_HOME", home.path(&"x".repeat(150)));
    home.record("works", "");
    let socket = std::path::PathBuf::from(home.server()["socket"].as_str().unwrap());
    home.ok(&["server", "stop"]);
    assert!(socket.as_os_str().len() < 100 && !socket.parent().unwrap().exists());
}

#[test]
fn a_running_session_reaches_the_newest_ssh_agent() {
    let mut home = Home::new();
    let _agents = ["a.sock", "b.sock"].map(|name| UnixListener::bind(home.path(name)).unwrap());
    home.set("SSH_AUTH_SOCK", home.path("a.sock"));
    home.start("git", "while read _; do basename $(readlink -f $SSH_AUTH_SOCK); done");
    let window = home.attach("git");
    window.send("\r").wait_for("a.sock");
    window.hang_up();
    std::fs::remove_file(home.path("a.sock")).unwrap();
    home.set("SSH_AUTH_SOCK", home.path("b.sock"));
    home.attach("git").send("\r").wait_for("b.sock");
}

#[test]
fn under_systemd_the_keeper_leaves_the_login_session() {
    let mut home = Home::new();
    home.write("runtime/systemd/private", "");
    home.set("XDG_RUNTIME_DIR", home.path("runtime"));
    home.install(
        "systemd-run",
        r#"echo "$@" >>$TEST_ROOT/scopes
        while [ "$1" != -- ]; do shift; done; shift; exec "$@""#,
    );
    for name in ["first", "second"] {
        home.record(name, "");
    }
    home.ok(&["stop", "first"]);
    let is_keepers =
        |line: &&str| line.starts_with("--user --scope") && line.ends_with("keeper scoped");
    assert_eq!(home.file("scopes").lines().filter(is_keepers).count(), 1);
    home.env.remove("XDG_RUNTIME_DIR");
    assert!(is_alive(pid(&home.session("second")["pid"])));
    home.install("busctl", "echo b true");
    home.install("loginctl", "echo no");
    assert_has(&home.ok(&["doctor"]), "loginctl enable-linger");
}

/// Prints numbered lines until the file `enough` exists, and then `end` and the next number.
const COUNTER: &str = "n=0
    until [ -e enough ]; do seq -f '%07g' $n $((n + 39)); n=$((n + 40)); sleep 0.03; done
    echo end $n; exec cat";
const DIGITS: usize = 7;
const LINE_BYTES: usize = DIGITS + "\r\n".len();
/// The most that the server reads from a PTY at once.
const READ_BYTES: usize = 4096;

/// The length in bytes of every gap in the output of [`COUNTER`].
fn gaps_in(text: &str) -> Vec<usize> {
    let (lines, end) = text.trim_end().rsplit_once("end ").unwrap();
    let whole_number = |line: &str| line.parse::<usize>().ok().filter(|_| line.len() == DIGITS);
    let mut gaps = Vec::new();
    let mut next = 0;
    let mut torn = false;
    for number in lines.lines().map(whole_number).chain([end.parse().ok()]) {
        let Some(number) = number else {
            torn = true;
            continue;
        };
        assert!(number >= next, "{number} came twice");
        if number > next || std::mem::take(&mut torn) {
            gaps.push((number - next) * LINE_BYTES);
        }
        next = number + 1;
    }
    gaps
}

/// Disturbs the server under numbered output. Returns the gaps in the output of each session.
fn chaos(seed: u64, rounds: usize, kills: bool) -> Vec<Vec<usize>> {
    let home = Home::new();
    let mut rng = fastrand::Rng::with_seed(seed);
    let names = ["a", "b", "c"];
    home.write("state/config.toml", "history.lines = 1000000");
    for name in names {
        home.start(name, COUNTER);
    }
    let pids = names.map(|name| home.session(name)["pid"].clone());
    for _ in 0..rounds {
        let server = pid(&home.server()["pid"]);
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..40)));
        if kills && rng.bool() {
            kill(server);
        } else {
            home.ok(&["server", "upgrade"]);
        }
        // A list needs every session recovered.
        assert_eq!(home.sessions().len(), 3);
    }
    home.write("project/enough", "");
    for name in names {
        home.wait_for(name, "end");
    }
    assert_eq!(names.map(|name| home.session(name)["pid"].clone()), pids);
    names.map(|name| gaps_in(&home.ok(&["read", name, "--history"]))).into()
}

#[test]
fn a_hundred_kills_and_upgrades_lose_at_most_one_read_a_kill() {
    for gaps in chaos(1, 100, true) {
        assert!(gaps.len() <= 40, "{gaps:?}");
        // A lost read also tears the line at either end.
        assert!(gaps.iter().all(|&bytes| bytes <= READ_BYTES + 2 * LINE_BYTES), "{gaps:?}");
    }
}

#[test]
fn upgrades_lose_nothing() {
    assert_eq!(chaos(2, 50, false).concat(), [0; 0]);
}
