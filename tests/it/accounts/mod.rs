//! An agent keeps its account, trust, settings and login in worktrees and sandboxes and over a
//! restart, or the launch says what it does not.

mod less_usual;
mod logins;
mod providers;
mod restarts;
mod second;
mod settings;
mod trust;

use crate::harness::*;
use crate::real_agents::Lab;
use crate::review::repository;

/// A lab whose project has a commit, so that it can have worktrees.
fn lab_with_commit(agent: &'static str) -> Lab {
    let lab = Lab::new(agent);
    repository(&lab.home);
    lab
}

/// Runs a command that must succeed, and returns its warnings.
#[track_caller]
fn warnings(home: &Home, args: &[&str]) -> String {
    home.exits(0, args)
}

fn configure(home: &Home, lines: &str) {
    home.write("state/config.toml", format!("{}\n{lines}", home.file("state/config.toml")));
}

/// Has every launch in the project go through `command`, which is a TOML list.
fn wrap(home: &Home, command: &str) {
    configure(home, &format!("[[wrap]]\ndir = {:?}\ncommand = {command}\n", home.path("project")));
}

/// Has the real agent run a command, and returns what that printed.
#[track_caller]
fn output_of(lab: &Lab, name: &str, command: &str) -> String {
    let mark = uuid::Uuid::new_v4().simple().to_string();
    lab.send(name, &format!("run echo {mark}=$({command})={mark}"), 0);
    let pattern = regex::Regex::new(&format!("{mark}=([^$]*?)={mark}")).unwrap();
    let requests = lab.home.file("requests");
    let found = pattern.captures(&requests);
    found.unwrap_or_else(|| panic!("it did not run: {}", lab.home.ok(&["read", name])))[1].into()
}
