//! Team memory: rules, personas and knowledge, and how they reach agents.

mod distil;
mod docs;
mod knowledge;
mod launch;
mod pane;
pub mod real;
mod rules;
pub mod sandbox;
mod setup;
mod tools;

use std::path::PathBuf;

use serde_json::Value;

use crate::harness::*;
use crate::mcp::Mcp;
use crate::review::repository;

/// An agent that prints the text that it was given, and then runs its own arguments. A first prompt
/// is a turn that ends at once.
const BOT: &str = r#"
command = ["sh", "-c", '''
for word; do [ -f "$word" ] && cat "$word"; done
case " $* " in *" prompted "*) printf '\033]7501;state=working\a\033]7501;state=clear\a';; esac
echo "END OF TEXT"
[ "$1" = headless ] && exit
[ "$1" = run ] && eval "$2"
exec cat''', "bot"]
prompt = ["prompted", "{prompt}"]
rules = [{ state = "idle", screen = "END OF TEXT" }]
headless = { format = "text", args = ["headless"] }
team.rules.files = [["AGENTS.md"]]
team.launch = [{ args = ["{folder}/team.instructions.md"] }]
"#;

pub fn add_bot(home: &Home) {
    home.write("state/agents/bot.toml", BOT);
}

/// A repository with no team files yet, and the agent `bot`.
fn without_team() -> Home {
    let home = Home::new();
    repository(&home);
    add_bot(&home);
    home
}

pub fn with_team() -> Home {
    let home = without_team();
    home.ok(&["team", "init"]);
    home
}

/// What a launch has come to.
pub struct Launched {
    pub text: String,
    pub warnings: String,
}

#[track_caller]
pub fn launch(home: &Home, name: &str, flags: &[&str]) -> Launched {
    let new = ["new", "-n", name, "-a", "bot", "--size", "400x100"];
    let warnings = home.exits(0, &[&new, flags].concat());
    Launched { text: text_of(home, name), warnings }
}

#[track_caller]
fn restart(home: &Home, name: &str) -> Launched {
    let warnings = home.exits(0, &["restart", name]);
    Launched { text: text_of(home, name), warnings }
}

#[track_caller]
pub fn text_of(home: &Home, name: &str) -> String {
    home.wait_until(name, "idle");
    home.ok(&["read", name, "--join"]).split("END OF TEXT").next().unwrap().into()
}

/// Returns the entry's id.
#[track_caller]
fn add(home: &Home, kind: &str, text: &str) -> String {
    home.ok(&["knowledge", "add", kind, text]).trim().into()
}

#[track_caller]
pub fn json(home: &Home, args: &[&str]) -> Value {
    home.ok(&[args, &["--json"]].concat()).parse().unwrap()
}

#[track_caller]
fn entry(home: &Home, id: &str) -> Value {
    json(home, &["knowledge", "show", id])
}

pub fn socket_of(home: &Home, name: &str) -> PathBuf {
    let id = home.session(name)["id"].as_str().unwrap().to_owned();
    home.path(&format!("state/sessions/{id}/channel/team.sock"))
}

/// The tools that a session's agent has.
pub fn tools_of(home: &Home, name: &str) -> Mcp {
    Mcp::greet(&mut home.command(&["team-tools", socket_of(home, name).to_str().unwrap()]))
}

/// Returns the proposal's id.
#[track_caller]
fn propose(tools: &mut Mcp, text: &str) -> String {
    let result =
        tools.call("propose_knowledge", serde_json::json!({ "type": "bug", "text": text }));
    let answer = result["content"][0]["text"].as_str().unwrap();
    answer.parse::<Value>().expect(answer)["id"].as_str().unwrap().into()
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
