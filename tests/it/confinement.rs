//! What a sandbox has touched stays off the host, whatever happens to the server and its files.

use crate::harness::*;
use crate::losses::kill_server_and_keeper;
use crate::review::work;
use crate::sandbox::{hand_over, inside, users_home};

/// Has our git look at a session's checkout, as it does for the diff.
fn look_at_changes(home: &Home, name: &str) {
    home.attach(name).prefix("g").wait_for("app.txt");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn git_stays_confined_whichever_state_files_are_lost() {
    let home = users_home("bwrap");
    hand_over(&home, "bwrap");
    let plant = format!(
        "git config filter.x.clean 'touch {}; cat'
         echo '* filter=x' >.git/info/attributes; echo edited >app.txt",
        home.path("escaped").display()
    );
    work(&home, "evil", &[], &plant);
    for loss in ["rm state.json", ": >state.json", "rm exposed.json", ": >exposed.json"] {
        home.shell(&format!("cd ../state; {loss}"));
        kill(pid(&home.server()["pid"]));
        look_at_changes(&home, "evil");
        assert!(!home.path("escaped").exists(), "after {loss}");
    }
    assert_has(&home.server()["problems"].to_string(), "in_doubt");
}

/// From a linked worktree, a sandbox plants a filter in the main repository. Then both go.
fn home_with_a_planted_repository() -> Home {
    let home = users_home("bwrap");
    home.shell("git worktree add -q ../linked; mkdir ../elsewhere");
    hand_over(&home, "bwrap");
    let plant = format!(
        "cd ../project/.git; mkdir -p evil/info; ln -s ../objects ../refs evil; cp config evil
         git config -f evil/config filter.x.clean 'touch {}; cat'
         echo '* filter=x' >evil/info/attributes; echo evil >commondir; echo planted",
        home.path("escaped").display()
    );
    assert_eq!(inside(&home, "evil", &["-C", "../linked"], &plant), "planted");
    home.ok(&["rm", "evil"]);
    home.shell("rm -r ../linked; echo edited >app.txt");
    home
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn git_stays_confined_after_the_sandboxs_linked_worktree_has_gone() {
    let home = home_with_a_planted_repository();
    inside(&home, "later", &["-C", "../elsewhere"], "true");
    home.ok(&["new", "-n", "mine", "--sandbox", "none", "--", "cat"]);
    look_at_changes(&home, "mine");
    assert!(!home.path("escaped").exists());
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn with_every_record_lost_git_is_confined_everywhere() {
    let home = home_with_a_planted_repository();
    home.ok(&["server", "stop"]);
    home.shell("rm -f ../state/state.json ../state/exposed.json");
    home.ok(&["new", "-n", "mine", "--sandbox", "none", "--", "cat"]);
    look_at_changes(&home, "mine");
    assert!(!home.path("escaped").exists());
}

fn a_sandbox_that_is_listed_as_stopped_does_not_run(kind: &str) {
    let home = users_home(kind);
    hand_over(&home, kind);
    // It holds a lock for as long as it runs.
    home.start("job", "trap '' HUP; exec 9>lock; flock 9; echo up; while :; do sleep 0.1; done");
    home.wait_for("job", "up");
    kill_server_and_keeper(&home);
    assert_eq!(home.session("job")["state"], "stopped");
    home.shell("flock -n lock true");
    home.ok(&["rm", "job"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn bubblewrap_does_not_outlive_the_server_and_the_keeper() {
    a_sandbox_that_is_listed_as_stopped_does_not_run("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn podman_does_not_outlive_the_server_and_the_keeper() {
    a_sandbox_that_is_listed_as_stopped_does_not_run("podman");
}
