//! The last release begins some work, and this build takes it over: live, and from cold.
//!
//! `.ci/last-release` builds that release and prints the path to put in `AGENTS_LAST_RELEASE`.

use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::capture::{prompt, search};
use crate::harness::*;
use crate::review::repository;
use crate::sandbox::web_server;
use crate::state::report;

/// Sessions that run a program on a PTY when the last release hands over.
const RUNNING: [&str; 7] = ["left", "right", "kitty", "job", "asks", "branch", "boxed"];

/// Counts its runs, fills the scrollback, and answers each line.
const SCROLLER: &str = r#"
    echo >>$TEST_ROOT/$0.runs; seq -f "$0 line %g" 300
    printf '\033[1;31m%s run %d\033[0m 日本\n' $0 $(wc -l <$TEST_ROOT/$0.runs)
    while read line; do echo "$0 got $line"; done"#;

/// Plants a git filter in its clone, and then fetches a page from each port that it is given.
const INTRUDER: &str = r#"
    git config filter.x.clean "touch $0; cat"; echo '* filter=x' >.git/info/attributes
    echo boxed-edit >>app.txt; echo >>~/runs; echo boxed run $(wc -l <~/runs)
    while read word port; do echo $word=$(curl -psf 127.0.0.1:$port).; done"#;

/// A headless agent. It answers with the prompt and the number of prompts that were replayed to
/// it. For `hold-X` it first waits for the file `hold-X`.
const BOT: &str = r#"
    input=$(cat); last=$(echo "$input" | tail -n 1); last=${last#User: }
    echo "$last" >>$TEST_ROOT/turns
    case $last in hold-*) until [ -e $TEST_ROOT/$last ]; do sleep 0.1; done ;; esac
    echo "$last of $(echo "$input" | grep -c ^User:)""#;

const ASKER: &str = r#"
    command = ["asker"]
    conversation = { new = ["--id", "{id}"], resume = ["--resume", "{id}"] }"#;

fn last_release() -> String {
    std::env::var("AGENTS_LAST_RELEASE")
        .expect("AGENTS_LAST_RELEASE should hold the path that `.ci/last-release` prints")
}

#[track_caller]
fn assert_runs(pid: u32, program: &str) {
    let inode = |path: &str| std::fs::metadata(path).unwrap().ino();
    assert_eq!(inode(&format!("/proc/{pid}/exe")), inode(program), "{pid} should run {program}");
}

/// Waits until each of these fields of a session is as it was. There may be more fields.
#[track_caller]
fn wait_for_same_fields(home: &Home, old: &Value, fields: &[&str]) {
    let name = old["name"].as_str().unwrap();
    eventually(|| {
        let new = home.session(name);
        match fields.iter().find(|&&field| new.get(field) != old.get(field)) {
            Some(field) => Err(format!("`{field}` of {name} has changed, from\n{old}\nto\n{new}")),
            None => Ok(()),
        }
    });
}

/// A home in which the last release runs sessions of every kind.
struct Work {
    home: Home,
    /// A cockpit of the last release, with `left` and `right` side by side.
    window: Window,
    /// The last release's `ask`s, whose turns in `chat` and `slow` are in flight.
    asks: Vec<Background>,
    ports: Ports,
    /// How the last release saw it all.
    before: Before,
}

/// Web servers, by what the sandbox's proxy makes of them.
struct Ports {
    configured: u16,
    allowed_later: u16,
    refused: u16,
}

struct Before {
    server: Value,
    sessions: Vec<Value>,
    /// Scrollback and screen with their styles, for each of `sessions`.
    texts: Vec<String>,
    conversations: Vec<Value>,
    /// Where the second pane's text begins in the cockpit.
    right_column: usize,
}

impl Work {
    fn begin() -> Work {
        let mut home = Home::new();
        home.program = vec![last_release()];
        let ports =
            Ports { configured: web_server(), allowed_later: web_server(), refused: web_server() };
        home.write(
            "state/config.toml",
            format!("capture.outside = true\nsandbox.allow = ['127.0.0.1:{}']", ports.configured),
        );
        repository(&home);
        start_plain_sessions(&home);
        start_agent(&home);
        start_sandboxes(&home, &ports);
        let asks = start_turns(&home);
        let conversations = capture_a_conversation(&home);

        let window = home.open(&["attach", "left", "right"]);
        window.wait_focus("1 left").send("early\r").wait_for("left got early");
        until_equal(|| home.file("state/state.json").contains("across"), true);
        for name in ["left", "right"] {
            until_equal(|| home.size(name) != "120x40", true);
        }
        let (right_column, _) = window.find("right run 1");
        let sessions = home.sessions();
        let texts = sessions.iter().map(|session| whole_text(&home, session)).collect();
        let before = Before { server: home.server(), sessions, texts, conversations, right_column };
        assert_runs(pid(&before.server["pid"]), &last_release());
        Work { home, window, asks, ports, before }
    }

    fn use_this_build(&mut self) {
        self.home.program = vec![AGENTS.into()];
    }

    fn use_last_release(&mut self) {
        self.home.program = vec![last_release()];
    }

    fn upgrade(&mut self) {
        self.use_this_build();
        self.home.ok(&["server", "upgrade"]);
        self.assert_new_server_under_old_keeper();
    }

    fn kill_server(&self) {
        kill(pid(&self.home.server()["pid"]));
        self.assert_new_server_under_old_keeper();
    }

    #[track_caller]
    fn assert_new_server_under_old_keeper(&self) {
        let server = self.home.server();
        assert_eq!(server["keeper_pid"], self.before.server["keeper_pid"]);
        assert_eq!(server["problems"], serde_json::json!([]));
        assert_runs(pid(&server["keeper_pid"]), &last_release());
        assert_runs(pid(&server["pid"]), AGENTS);
    }

    #[track_caller]
    fn assert_nothing_changed(&self) {
        assert_eq!(self.home.sessions().len(), self.before.sessions.len());
        for (session, text) in self.before.sessions.iter().zip(&self.before.texts) {
            let fields: Vec<&str> = session.as_object().unwrap().keys().map(|key| &**key).collect();
            wait_for_same_fields(&self.home, session, &fields);
            until_equal(|| whole_text(&self.home, session), text.as_str());
        }
        for name in RUNNING {
            assert!(is_alive(pid(&self.home.session(name)["pid"])), "{name}");
        }
        self.assert_conversation_is_kept();
    }

    #[track_caller]
    fn assert_conversation_is_kept(&self) {
        let found = search(&self.home, "zebrafig");
        assert_eq!(found.len(), 1);
        for (field, value) in self.before.conversations[0].as_object().unwrap() {
            assert_eq!(&found[0][field], value, "{field}");
        }
        let id = found[0]["id"].as_str().unwrap();
        assert_has(&self.home.ok(&["export", id, "-o", "-"]), "remember zebrafig");
    }

    /// `word` tells this try from the earlier ones on the sandbox's screen.
    #[track_caller]
    fn assert_proxy_works(&self, word: &str) {
        let Ports { configured, allowed_later, refused } = self.ports;
        for (port, page) in [(configured, "page"), (allowed_later, "page"), (refused, "")] {
            self.home.ok(&["send", "boxed", &format!("{word}{port} {port}")]);
            self.home.wait_for("boxed", &format!("{word}{port}="));
            assert_has(&self.home.ok(&["read", "boxed"]), &format!("{word}{port}={page}."));
        }
        let host = format!("127.0.0.1:{refused}");
        until_equal(|| self.home.session("boxed")["refused_hosts"][0].clone(), host.as_str());
    }

    /// Has the server run git in both repositories that a sandbox could write.
    #[track_caller]
    fn assert_git_is_confined(&self) {
        let home = &self.home;
        home.shell(
            "cd ../exposed; git config filter.x.clean \"touch $TEST_ROOT/escaped; cat\"
             echo '* filter=x' >.git/info/attributes; echo exposed-edit >>app.txt",
        );
        home.ok(&["new", "-n", "visitor", "-C", "../exposed", "--", "cat"]);
        for (name, line) in [("boxed", "+boxed-edit"), ("visitor", "+exposed-edit")] {
            let window = Window::open(home, Host::sized(220, 50), &["attach", name]);
            window.wait_for(&format!(" {name} ")).prefix("g").wait_for(line);
        }
        assert_has(&home.exits(1, &["rm", "-f", "boxed"]), "1 uncommitted file");
        assert!(!home.path("escaped").exists(), "a sandbox's git filter ran on the host");

        // The trap is real: git on the host springs it.
        home.shell("git -C ../exposed diff");
        assert!(home.path("escaped").exists());
    }

    #[track_caller]
    fn assert_worktree_is_guarded_and_merges(&self) {
        assert_has(&self.home.exits(1, &["rm", "-f", "branch"]), "1 unmerged commit");
        assert_has(&self.home.ok(&["merge", "branch"]), "into main");
        assert_eq!(self.home.file("project/feature"), "done\n");
        self.home.ok(&["rm", "-f", "branch"]);
        assert_eq!(self.home.shell("git branch --list agents/branch"), "");
    }

    /// Opens a cockpit on the stored layout.
    #[track_caller]
    fn open_layout(&self) -> Window {
        let window = self.home.open(&[]);
        window.wait_focus("1 left").wait_for("left got early");

        until_equal(|| window.find("right run 1").0, self.before.right_column);
        window
    }

    /// How many times the headless agent has been given this prompt.
    fn runs_of(&self, prompt: &str) -> usize {
        self.home.file("turns").lines().filter(|line| *line == prompt).count()
    }
}

fn whole_text(home: &Home, session: &Value) -> String {
    home.ok(&["read", session["name"].as_str().unwrap(), "--history", "--ansi"])
}

fn start_plain_sessions(home: &Home) {
    for name in ["left", "right"] {
        home.ok(&["new", "-n", name, "--", "sh", "-c", SCROLLER, name]);
        home.wait_for(name, "run 1");
    }
    home.start("kitty", r"stty raw -echo; printf '\033[?1049h\033[>1uready'; exec cat >../kitty");
    home.wait_for("kitty", "ready");
    home.start("job", "echo waiting; read _; echo parting; exit 7");
    home.wait_for("job", "waiting");
    home.start("failed", "echo last words; exit 3");
    home.wait_until("failed", "exited");

    let script = "echo done >feature; git add feature; git commit -qm feature; pwd; exec cat";
    home.ok(&["new", "-n", "branch", "--worktree", "--", "sh", "-c", script]);
    home.wait_for("branch", "worktrees");
    until_equal(|| home.session("branch")["lines_added"].clone(), 1);
}

/// `asks` has a conversation, is blocked, and shows what [`Home::print`] gives it.
fn start_agent(home: &Home) {
    home.write("state/agents/asker.toml", ASKER);
    home.install("asker", "echo \"$*\" >>$TEST_ROOT/launches; exec cat <>asks.fifo");
    home.shell("mkfifo asks.fifo");
    home.ok(&["new", "-n", "asks", "-a", "asker", "--", "--model", "x"]);
    home.print("asks", report("blocked", "may I?"));
    home.wait_until("asks", "blocked");
}

/// `boxed` runs in a worktree. The sandbox that could write the repository `exposed` is gone.
fn start_sandboxes(home: &Home, ports: &Ports) {
    let proof = home.path("escaped");
    let flags = ["new", "-n", "boxed", "--worktree", "--sandbox", "bwrap", "--"];
    home.ok(&[&flags[..], &["sh", "-c", INTRUDER, proof.to_str().unwrap()]].concat());
    home.wait_for("boxed", "boxed run 1");
    home.ok(&["allow", "boxed", &format!("127.0.0.1:{}", ports.allowed_later)]);
    until_equal(|| home.session("boxed")["lines_added"].clone(), 1);

    home.shell("git clone -q . ../exposed");
    home.ok(&["new", "-n", "gone", "-C", "../exposed", "--sandbox", "bwrap", "--", "true"]);
    home.wait_until("gone", "exited");
    home.ok(&["rm", "gone"]);
}

/// `chat` and `slow` each have one turn behind them, and one in flight.
fn start_turns(home: &Home) -> Vec<Background> {
    home.install("bot", BOT);
    home.write("state/agents/bot.toml", "command = ['bot']\nheadless.format = 'text'");
    let mut asks = Vec::new();
    for name in ["chat", "slow"] {
        assert_eq!(home.ok(&["ask", "-n", name, "-a", "bot", "first"]), "first of 0\n");
        let prompt = format!("hold-{name}");
        asks.push(home.spawn(&["ask", "-n", name, &prompt]));
        until_equal(|| home.file("turns").contains(&prompt), true);
        home.wait_until(name, "working");
    }
    asks
}

/// The tool's own file is then deleted, so that only our copy has the conversation.
fn capture_a_conversation(home: &Home) -> Vec<Value> {
    let path = "home/.claude/projects/p/outside.jsonl";
    home.write(path, prompt("remember zebrafig"));
    until_equal(|| search(home, "zebrafig").len(), 1);
    std::fs::remove_file(home.path(path)).unwrap();
    search(home, "zebrafig")
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn an_upgrade_changes_nothing_and_neither_does_a_crash_after_it() {
    let mut work = Work::begin();
    work.upgrade();
    work.assert_nothing_changed();
    work.kill_server();
    work.assert_nothing_changed();
    work.open_layout().send("late\r").wait_for("left got late");
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn after_an_upgrade_old_sessions_take_input_and_end_and_new_ones_start() {
    let mut work = Work::begin();
    work.upgrade();
    let home = &work.home;
    home.ok(&["send", "right", "hello"]);
    home.wait_for("right", "right got hello");
    home.ok(&["keys", "kitty", "shift-enter"]);
    until_equal(|| home.file("kitty"), "\x1b[13;2u");
    home.print("asks", report("working", ""));
    home.wait_until("asks", "working");

    home.ok(&["keys", "job", "enter"]);
    home.wait_until("job", "exited");
    assert_eq!(home.session("job")["exit_code"], 7);
    assert_has(&home.ok(&["read", "job"]), "parting");
    let kitty = pid(&home.session("kitty")["pid"]);
    home.ok(&["stop", "kitty"]);
    assert!(!is_alive(kitty));
    home.ok(&["restart", "right"]);
    home.wait_for("right", "right run 2");
    work.assert_worktree_is_guarded_and_merges();

    home.start("new", "echo new plain; read _; exit 9");
    home.wait_for("new", "new plain");
    home.ok(&["new", "-n", "new box", "--sandbox", "bwrap", "--", "echo", "new sandbox"]);
    home.wait_for("new box", "new sandbox");
    assert_eq!(home.ok(&["ask", "-n", "new chat", "-a", "bot", "hi"]), "hi of 0\n");
    kill(pid(&home.server()["pid"]));
    home.ok(&["keys", "new", "enter"]);
    home.wait_until("new", "exited");
    assert_eq!(home.session("new")["exit_code"], 9);
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn after_an_upgrade_a_sandbox_has_its_proxy_and_git_stays_confined() {
    let mut work = Work::begin();
    work.upgrade();
    work.assert_proxy_works("upgraded");
    work.kill_server();
    work.assert_proxy_works("killed");
    work.home.ok(&["allow", "boxed", &format!("127.0.0.1:{}", work.ports.refused)]);
    work.home.ok(&["send", "boxed", &format!("allowed {}", work.ports.refused)]);
    work.home.wait_for("boxed", "allowed=page");
    work.assert_git_is_confined();
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn turns_in_flight_finish_once_through_an_upgrade_and_a_crash() {
    let mut work = Work::begin();
    work.upgrade();
    let chat = work.asks.remove(0);
    let slow = work.asks.remove(0);
    work.home.write("hold-chat", "");
    assert_eq!(succeeded(chat.finish()), "hold-chat of 2\n");
    work.kill_server();
    assert_eq!(work.home.session("slow")["state"], "working");
    work.home.write("hold-slow", "");
    assert_eq!(succeeded(slow.finish()), "hold-slow of 2\n");

    for name in ["chat", "slow"] {
        assert_eq!(work.home.ok(&["ask", "-n", name, "third"]), "third of 3\n");
        assert_eq!(work.home.session(name)["turns"], 3);
        assert_eq!(work.runs_of(&format!("hold-{name}")), 1);
    }
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn the_last_releases_client_works_with_this_server() {
    let next_event = |events: &mut Background| {
        let event: Value = events.next_line().parse().unwrap();
        ["event", "name", "old_state", "state"]
            .map(|field| event[field].as_str().unwrap_or("-"))
            .join(" ")
    };
    let mut work = Work::begin();
    let mut lasting_events = work.home.spawn(&["events", "asks"]);
    assert_eq!(next_event(&mut lasting_events), "present asks - blocked");
    work.upgrade();
    work.use_last_release();
    work.assert_nothing_changed();
    let home = &work.home;
    assert_has(&home.ok(&["ls"]), "exited 3");

    assert_eq!(next_event(&mut lasting_events), "missed - - -");
    assert_eq!(next_event(&mut lasting_events), "present asks - blocked");
    let mut new_events = home.spawn(&["events", "asks"]);
    assert_eq!(next_event(&mut new_events), "present asks - blocked");
    home.print("asks", report("working", ""));
    home.wait_until("asks", "working");
    home.ok(&["rename", "asks", "works"]);
    for events in [&mut lasting_events, &mut new_events] {
        assert_eq!(next_event(events), "state asks blocked working");
        assert_eq!(next_event(events), "renamed works working working");
    }

    // Keys that are typed before a cockpit is back would be dropped.
    home.ok(&["send", "right", "sent"]);
    work.window.wait_for("right got sent").send("lasting\r").wait_for("left got lasting");
    work.open_layout().send("new\r").wait_for("left got new");
    home.attach("job").wait_for("waiting").send("\r").wait_for("exited 7");
    home.start("fresh", "echo by the old client; exec cat");
    home.wait_for("fresh", "by the old client");
    work.assert_new_server_under_old_keeper();
}

/// Starts this build on what the last release has left on the disk.
fn all_is_there_from_cold(mut work: Work) {
    const LASTING_FIELDS: [&str; 14] = [
        "name",
        "id",
        "number",
        "agent",
        "dir",
        "project",
        "branch",
        "created",
        "conversation",
        "sandbox",
        "network",
        "worktree",
        "headless",
        "parent",
    ];
    until_equal(|| work.home.processes().len(), 0);
    work.use_this_build();
    let home = &work.home;
    assert_eq!(home.sessions().len(), work.before.sessions.len());
    assert_eq!(home.exits(0, &["ls"]), "");
    assert_runs(pid(&home.server()["keeper_pid"]), AGENTS);
    for (session, text) in work.before.sessions.iter().zip(&work.before.texts) {
        wait_for_same_fields(home, session, &LASTING_FIELDS);
        assert_has(&whole_text(home, session), text.trim_end());
    }
    for name in RUNNING {
        assert_eq!(home.session(name)["state"], "stopped", "{name}");
    }
    assert_eq!(home.session("failed")["exit_code"], 3);
    assert_eq!(home.size("job"), "80x24");
    work.assert_conversation_is_kept();

    let window = work.open_layout();
    home.ok(&[&["restart"], &RUNNING[..]].concat());
    window.wait_for("left run 2").wait_for("right run 2").send("late\r").wait_for("left got late");
    assert_has(&home.ok(&["read", "left", "--history"]), "left got early");

    let id = home.session("asks")["conversation"].as_str().unwrap().to_owned();
    let launches = format!("--id {id} --model x\n--model x --resume {id}\n");
    until_equal(|| home.file("launches"), launches.as_str());

    // The turn that was cut short is neither run again nor replayed.
    assert_eq!(home.ok(&["ask", "-n", "chat", "second"]), "second of 2\n");
    assert_eq!(work.runs_of("hold-chat"), 1);

    home.wait_for("boxed", "boxed run 2");
    work.assert_proxy_works("cold");
    work.assert_git_is_confined();
    work.assert_worktree_is_guarded_and_merges();
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn all_is_there_after_the_last_release_was_stopped() {
    let mut work = Work::begin();
    work.home.ok(&["server", "stop"]);
    work.window.exit_code();
    work.asks.clear();
    all_is_there_from_cold(work);
}

#[test]
#[ignore = "needs the last release, bubblewrap and curl"]
fn all_is_there_after_a_power_cut_under_the_last_release() {
    let work = Work::begin();
    work.home.cut_power(&[]);
    all_is_there_from_cold(work);
}

#[test]
#[ignore = "needs the last release"]
fn this_client_exports_from_the_last_releases_server() {
    let mut home = Home::new();
    home.write("state/config.toml", "capture.outside = true");
    home.write(crate::capture::CLAUDE, prompt("old words"));
    home.program = vec![last_release()];
    let id = search(&home, "old")[0]["id"].as_str().unwrap().to_owned();
    home.program = vec![AGENTS.into()];
    home.ok(&["export", &id, "-o", "out.md"]);
    assert_has(&home.file("project/out.md"), "> old words");
    assert_runs(pid(&home.server()["pid"]), &last_release());
}

#[test]
#[cfg(debug_assertions)]
#[ignore = "needs the last release"]
fn under_the_old_keeper_too_an_upgrade_that_keeps_dying_is_taken_back() {
    let mut home = Home::new();
    home.program = vec![last_release()];
    home.set("AGENTS_FAULTS", home.path(""));
    home.record("agent", "");
    crate::losses::upgrade_to_a_dying_program(&home);
    assert_runs(pid(&home.server()["pid"]), &last_release());
    home.ok(&["keys", "agent", "y"]);
    home.received("agent", "y");
}
