//! The real CLIs on the mock model, each in a network namespace that has nothing but loopback.

mod further;
mod suite;
mod versions;

use agents::agent::Catalog;
use agents::config::Paths;
use serde_json::Value;

use crate::harness::*;

/// For each function that takes a [`Lab`], a module with a test for each of its agents.
macro_rules! with_agents {
    ($($test:ident: $($agent:ident),*;)*) => {$(
        mod $test {$(
            #[test]
            #[ignore = "needs the real CLI, and root for a network namespace"]
            fn $agent() {
                super::$test(&crate::real_agents::Lab::new(stringify!($agent)));
            }
        )*}
    )*};
}
pub(crate) use with_agents;

pub fn built_in_agents() -> Catalog {
    let nowhere = fixture("nowhere");
    Catalog::load(&Paths { config: nowhere.clone(), state: nowhere.clone(), run: nowhere })
}

/// A home whose commands run in the namespace of a mock model, set up for one agent.
pub struct Lab {
    pub home: Home,
    pub model: Background,
    pub agent: &'static str,
}

impl Lab {
    pub fn new(agent: &'static str) -> Lab {
        Lab::at(Home::new(), agent)
    }

    pub fn at(mut home: Home, agent: &'static str) -> Lab {
        home.set("PATH", std::env::var("PATH").unwrap());
        let script = r#"ip link set lo up
            exec python3 -B "$0" --address 0.0.0.0 --port 8099 --log ../requests 2>../model-errors"#;
        let mut unshare = home.tool("unshare");
        unshare.args(["-n", "sh", "-ec", script]).arg(fixture("real-agents/mock_model.py"));
        let mut model = Background::start(&mut unshare);
        assert_eq!(model.next_line(), "8099");
        let is_more = ["pi", "kilo", "qwen", "vibe", "cline", "kimi", "hermes"].contains(&agent);
        let setup = if is_more { "agent-home-more" } else { "agent-home" };
        let exports = home.shell(&format!(
            "git init -q; git init -q ../untrusted; {} ../home 8099 .",
            fixture("real-agents").join(setup).display()
        ));
        for line in exports.lines().filter_map(|line| line.strip_prefix("export ")) {
            let (name, value) = line.split_once('=').unwrap();
            home.set(name, value.trim_matches('\''));
        }
        if !home.path("state/config.toml").exists() {
            home.write(
                "state/config.toml",
                "sandbox.variables = ['MOCK_API_KEY']\nsandbox.allow = ['127.0.0.1:8099']",
            );
        }
        home.program
            .splice(..0, ["nsenter", "-t", &model.id().to_string(), "-n"].map(String::from));
        Lab { home, model, agent }
    }

    pub fn start(&self, name: &str, more: &[&str]) {
        self.home.ok(&[&["new", "-n", name, "-a", self.agent], more].concat());
    }

    #[track_caller]
    pub fn send(&self, name: &str, prompt: &str, code: i32) {
        let output = self.home.pipe(&["send", name, "-", "--wait", "--timeout", "90"], prompt);
        assert_eq!(
            output.status.code(),
            Some(code),
            "{prompt:.40}: {}{}",
            String::from_utf8_lossy(&output.stderr),
            self.home.ok(&["read", name])
        );
    }

    /// Presses Esc until the turn has ended.
    pub fn interrupt(&self, name: &str) {
        let home = &self.home;
        let holds = |what: [&str; 2]| {
            home.run(&["wait", name, what[0], what[1], "--timeout", "8"]).status.success()
        };
        // Some want a second Esc, Copilot within half a second.
        let wants_two = ["opencode", "kilo", "copilot"].contains(&self.agent);
        let interrupt = || {
            home.ok(&["keys", name, "esc"]);
            if wants_two && holds(["--text", "again"]) {
                home.ok(&["keys", name, "esc"]);
            }
            holds(["--state", "idle"])
        };
        until_equal(interrupt, true);
    }

    /// Changes one value in a JSON file of the home, which may be new.
    pub fn set(&self, file: &str, path: &[&str], value: Value) {
        let file = format!("home/{file}");
        let mut settings: Value = self.home.file(&file).parse().unwrap_or_default();
        *path.iter().fold(&mut settings, |table, key| &mut table[key]) = value;
        self.home.write(&file, settings.to_string());
    }

    pub fn add_to_codex_config(&self, table: &str) {
        let file = "home/.codex/config.toml";
        self.home.write(file, format!("{}\n{table}\n", self.home.file(file)));
    }

    /// Also waits until the dead are reaped, since Copilot takes a zombie for a holder of its
    /// session.
    pub fn cut_power(&self) {
        let victims: Vec<u32> =
            self.home.processes().into_iter().filter(|pid| *pid != self.model.id()).collect();
        self.home.cut_power(&[self.model.id()]);
        until_equal(
            || victims.iter().any(|pid| std::fs::exists(format!("/proc/{pid}")).unwrap()),
            false,
        );
    }

    fn settings(&self) -> String {
        // Codex counts the tips that it has shown at the end of its own config.
        let codex =
            self.home.file("home/.codex/config.toml").split("\n[tui").next().unwrap().to_owned();
        let others = "cd ../home; cat .claude/settings.json .config/opencode/opencode.json
            cat .gemini/settings.json .copilot/settings.json; ls -A ../project";
        codex + &self.home.shell(others)
    }
}

fn answers_in_the_cockpit(lab: &Lab) {
    let window = lab.home.open(&[]);
    window
        .wait_for("start a session")
        .send("\r")
        .wait_for("Claude Code")
        .send(format!("{}\t\tsay hello\r", lab.agent))
        .wait_for("○ idle");
    eventually(|| {
        let screen = window.screen();
        let is_answer = |line: &str| line.contains(" hello") && !line.contains("say hello");
        if screen.lines().any(is_answer) { Ok(()) } else { Err(screen) }
    });
    assert_eq!(lab.home.session(lab.agent)["turns"], 1);
}

fn has_the_right_state(lab: &Lab) {
    let home = &lab.home;
    if lab.agent != "opencode" {
        lab.start("new", &["-C", "../untrusted", "--size", "47x30"]);
        home.wait_until("new", "blocked,idle");
        assert_has(&home.session("new")["reason"].to_string().to_lowercase(), "trust");
        home.ok(&["rm", "-f", "new"]);
    }
    lab.start("it", &["--size", "47x30"]);
    assert_eq!(home.session("it")["state"], "starting");
    home.wait_until("it", "idle");
    assert_eq!(home.session("it")["unseen"], false);

    home.ok(&["send", "it", "slow 5"]);
    home.wait_for("it", "tick 4");
    assert!(home.session("it")["state"] == "working" && home.session("it")["turns"] == 0);
    home.wait_until("it", "idle");
    assert_has(&home.ok(&["read", "it"]), "done");

    lab.send("it", "run touch approved", 3);
    assert_has(&home.session("it")["reason"].to_string(), "touch approved");
    assert_has(&home.exits(1, &["send", "it", "say no"]), "waiting for an answer");
    // Some dialogs ignore keys in their first moments.
    let answer = |key| {
        let is_answered = || {
            if home.session("it")["state"] != "blocked" {
                return true;
            }
            home.run(&["keys", "it", key]);
            home.run(&["wait", "it", "--state", "idle,working", "--timeout", "3"]).status.success()
        };
        until_equal(is_answered, true);
    };
    answer("enter");
    home.wait_until("it", "idle");
    assert!(home.path("project/approved").exists());
    assert_eq!(home.session("it")["turns"], 2);

    lab.send("it", "run touch refused", 3);
    answer("esc");
    home.wait_until("it", "idle");
    assert!(!home.path("project/refused").exists());
    assert_eq!(home.session("it")["turns"], 3);

    home.ok(&["send", "it", "slow 300"]);
    home.wait_for("it", r"tick 12\b");
    lab.interrupt("it");
    assert_eq!(home.session("it")["turns"], 4);

    lab.send("it", "say Do you want to proceed?", 0);
    let quit = if lab.agent == "gemini" { "/quit" } else { "/exit" };
    // The agent may end before `send` has seen the prompt arrive.
    home.pipe(&["send", "it", "-"], quit);
    home.wait_until("it", "exited");
}

fn takes_twenty_prompts_once_each(lab: &Lab) {
    let before = lab.settings();
    lab.start("it", &[]);
    let long: String = (1..300).map(|n| format!("filler <{n}>\n")).collect();
    for n in 0..20 {
        let filler = if n == 7 { &long } else { "" };
        succeeded(lab.home.pipe(&["send", "it", "-"], &format!("{filler}say reply\nmark <p{n}>")));
    }
    lab.send("it", "say the-last", 0);
    // The last request holds the whole conversation.
    let requests = lab.home.file("requests").replace("\\u003c", "<");
    let last =
        requests.lines().rfind(|line| line.contains("the-last") && line.contains("<p0>")).unwrap();
    for n in 0..20 {
        assert_eq!(last.matches(&format!("mark <p{n}>")).count(), 1, "prompt {n}");
    }
    for n in 1..300 {
        assert_eq!(last.matches(&format!("filler <{n}>")).count(), 1, "line {n}");
    }
    assert_eq!(lab.home.session("it")["turns"], 21);
    lab.home.ok(&["rm", "-f", "it"]);
    assert_eq!(lab.settings(), before);
}

fn keeps_a_queue_across_a_dialog_and_a_kill(lab: &Lab) {
    let home = &lab.home;
    lab.start("it", &[]);
    let prompts = ["run touch approved", "slow 3", "two lines\nsay thank @nobody", "say the-last"];
    for prompt in prompts {
        home.ok(&["send", "it", "--queue", prompt]);
    }
    home.wait_until("it", "blocked");
    until_equal(|| home.session("it")["queued"].clone(), 3);
    assert_has(&home.exits(1, &["send", "it", "say no"]), "waiting for an answer");
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.session("it")["queued"], 3);

    home.ok(&["answer", "it", "allow"]);
    home.wait_for("it", "tick 1");
    kill(pid(&home.server()["pid"]));
    home.wait_until("it", "idle");
    assert!(home.path("project/approved").exists());
    assert!(home.session("it")["queued"] == 0 && home.session("it")["turns"] == 4);
    let got = crate::awkward::prompts_since(lab, 0).concat();
    let ours: Vec<&str> =
        got.iter().map(|text| text.trim_end()).filter(|text| prompts.contains(text)).collect();
    assert_eq!(ours, prompts);
}

macro_rules! for_each_agent {
    ($($agent:ident),*) => {$(
        mod $agent {
            for_each_agent!($agent:
                answers_in_the_cockpit,
                has_the_right_state,
                takes_twenty_prompts_once_each,
                keeps_a_queue_across_a_dialog_and_a_kill
            );
        }
    )*};
    ($agent:ident: $($test:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLI, and root for a network namespace"]
        fn $test() {
            super::$test(&super::Lab::new(stringify!($agent)));
        }
    )*};
}

for_each_agent!(claude, codex, gemini, copilot, opencode);
