//! From a finished branch to a merged one: the diff, conflicts, squashes and pull requests.

mod conflicts;
mod diff;
mod pull_requests;
mod squash;

use serde_json::Value;

use crate::harness::*;
use crate::review::{repository, work};

fn project() -> Home {
    let home = Home::new();
    repository(&home);
    home
}

/// Runs a script in a session's worktree, without the session printing anything.
#[track_caller]
fn edit(home: &Home, name: &str, script: &str) -> String {
    home.shell(&format!("cd {}; {script}", home.session(name)["dir"]))
}

/// A session in a worktree that keeps its input in the file `typed`.
fn listener(home: &Home, name: &str) {
    let script = "stty raw -echo; printf ready; exec cat >$TEST_ROOT/typed";
    home.ok(&["new", "-n", name, "--worktree", "--", "sh", "-c", script]);
    home.wait_for(name, "ready");
}

#[track_caller]
fn wait_typed(home: &Home, text: &str) {
    eventually(|| {
        Some(home.file("typed")).filter(|it| it.contains(text)).ok_or(home.file("typed"))
    });
}

#[track_caller]
fn wait_marked(home: &Home, name: &str, mark: impl Into<Value>) {
    until_equal(|| home.session(name)["branch_state"].clone(), mark.into());
}

#[track_caller]
fn changed_files(home: &Home, name: &str) -> Vec<Value> {
    serde_json::from_str(&home.ok(&["diff", name, "--json"])).unwrap()
}

#[test]
fn the_mark_follows_either_side_while_the_session_is_silent() {
    let home = project();
    work(&home, "job", &[], "true");
    until_equal(|| home.session("job")["behind"].clone(), 0);
    assert_eq!(home.session("job")["branch_state"], Value::Null);
    home.shell("touch other; git add other; git commit -qm other");
    wait_marked(&home, "job", "behind");
    edit(&home, "job", "git merge -q main");
    wait_marked(&home, "job", Value::Null);

    home.shell("git pack-refs --all; echo main >app.txt; git commit -qam main");
    edit(&home, "job", "echo job >app.txt; git commit -qam job");
    wait_marked(&home, "job", "conflicting");
    assert_eq!(home.session("job")["conflicts"][0], "app.txt");
    assert_has(&home.ok(&["ls"]), "agents/job (conflicting)");
    let window = Window::open(&home, Host::sized(160, 40), &[]);
    window.wait_for("conflict");

    home.shell("git switch -qc team/next HEAD~");
    wait_marked(&home, "job", Value::Null);
    home.shell("git merge -q agents/job");
    until_equal(|| home.session("job")["ahead"].clone(), 0);
    home.shell("git switch -qC main");
    window.wait_for("merged");
    kill(pid(&home.server()["pid"]));
    wait_marked(&home, "job", "merged");
    edit(&home, "job", "echo more >app.txt; git commit -qam more");
    wait_marked(&home, "job", Value::Null);
}
