//! The work that the last release begins, and checks of what has become of it.

use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::capture::{prompt, search};
use crate::harness::*;
use crate::review::repository;
use crate::sandbox::web_server;
use crate::state::report;

/// Sessions that run a program on a PTY when the last release hands over.
pub const RUNNING: [&str; 7] = ["left", "right", "kitty", "job", "asks", "branch", "boxed"];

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

pub fn last_release() -> String {
    std::env::var("AGENTS_LAST_RELEASE")
        .expect("AGENTS_LAST_RELEASE should hold the path that `.ci/last-release` prints")
}

#[track_caller]
pub fn assert_runs(pid: u32, program: &str) {
    let inode = |path: &str| std::fs::metadata(path).unwrap().ino();
    assert_eq!(inode(&format!("/proc/{pid}/exe")), inode(program), "{pid} should run {program}");
}

/// Waits until each of these fields of a session is as it was. There may be more fields.
#[track_caller]
pub fn wait_for_same_fields(home: &Home, old: &Value, fields: &[&str]) {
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
pub struct Work {
    pub home: Home,
    /// A cockpit of the last release, with `left` and `right` side by side.
    pub window: Window,
    /// The last release's `ask`s, whose turns in `chat` and `slow` are in flight.
    pub asks: Vec<Background>,
    pub ports: Ports,
    /// How the last release saw it all.
    pub before: Before,
}

/// Web servers, by what the sandbox's proxy makes of them.
pub struct Ports {
    configured: u16,
    allowed_later: u16,
    pub refused: u16,
}

pub struct Before {
    server: Value,
    pub sessions: Vec<Value>,
    /// Scrollback and screen with their styles, for each of `sessions`.
    pub texts: Vec<String>,
    conversations: Vec<Value>,
    /// Where the second pane's text begins in the cockpit.
    right_column: usize,
}

impl Work {
    pub fn begin() -> Work {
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

    pub fn use_this_build(&mut self) {
        self.home.program = vec![AGENTS.into()];
    }

    pub fn use_last_release(&mut self) {
        self.home.program = vec![last_release()];
    }

    pub fn upgrade(&mut self) {
        self.use_this_build();
        self.home.ok(&["server", "upgrade"]);
        self.assert_new_server_under_old_keeper();
    }

    pub fn kill_server(&self) {
        kill(pid(&self.home.server()["pid"]));
        self.assert_new_server_under_old_keeper();
    }

    #[track_caller]
    pub fn assert_new_server_under_old_keeper(&self) {
        let server = self.home.server();
        assert_eq!(server["keeper_pid"], self.before.server["keeper_pid"]);
        assert_eq!(server["problems"], serde_json::json!([]));
        assert_runs(pid(&server["keeper_pid"]), &last_release());
        assert_runs(pid(&server["pid"]), AGENTS);
    }

    #[track_caller]
    pub fn assert_nothing_changed(&self) {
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
    pub fn assert_conversation_is_kept(&self) {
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
    pub fn assert_proxy_works(&self, word: &str) {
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
    pub fn assert_git_is_confined(&self) {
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
    pub fn assert_worktree_is_guarded_and_merges(&self) {
        assert_has(&self.home.exits(1, &["rm", "-f", "branch"]), "1 unmerged commit");
        assert_has(&self.home.ok(&["merge", "branch"]), "into main");
        assert_eq!(self.home.file("project/feature"), "done\n");
        self.home.ok(&["rm", "-f", "branch"]);
        assert_eq!(self.home.shell("git branch --list agents/branch"), "");
    }

    /// Opens a cockpit on the stored layout.
    #[track_caller]
    pub fn open_layout(&self) -> Window {
        let window = self.home.open(&[]);
        window.wait_focus("1 left").wait_for("left got early");

        until_equal(|| window.find("right run 1").0, self.before.right_column);
        window
    }

    /// How many times the headless agent has been given this prompt.
    pub fn runs_of(&self, prompt: &str) -> usize {
        self.home.file("turns").lines().filter(|line| *line == prompt).count()
    }
}

pub fn whole_text(home: &Home, session: &Value) -> String {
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
