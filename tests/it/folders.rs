//! A shell's present folder: in the list, for a shell beside it, and at a restart.

use serde_json::Value;

use crate::harness::*;
use crate::review::repository;
use crate::sandbox::{hand_over, users_home};

/// Types a command, and waits until the shell is listed in that folder.
#[track_caller]
fn goes(home: &Home, name: &str, command: &str, folder: Option<&str>) {
    home.ok(&["send", name, command]);
    let expected = Value::from(folder.map(|folder| home.path(folder).display().to_string()));
    until_equal(|| home.session(name)["present_dir"].clone(), expected);
}

/// Waits until the shell itself says so.
#[track_caller]
fn is_in(home: &Home, name: &str, folder: &str) {
    home.ok(&["send", name, "clear; pwd | sed 's/.*/at=&=/'"]);
    let path = home.path(folder).display().to_string();
    home.wait_for(name, &format!("at={}=", regex::escape(&path)));
}

#[test]
fn a_shell_is_listed_joined_and_restarted_where_it_has_gone() {
    let home = Home::new();
    repository(&home);
    home.shell("mkdir -p deep/er ../home/notes");
    home.ok(&["new", "-n", "one"]);
    goes(&home, "one", "cd deep/er", Some("project/deep/er"));
    assert_has(&home.ok(&["ls"]), "project/deep/er");
    assert_eq!(home.session("one")["dir"], home.session("one")["present_dir"]);
    let window = home.attach("one");
    window.wait_for("deep/er").prefix("t").wait_focus("2 shell");
    is_in(&home, "shell", "project/deep/er");

    // A shell within the shell counts, also while a program runs in it.
    goes(&home, "shell", "bash --norc", None);
    goes(&home, "shell", "cd ~/notes; echo; (cd /; cat)", Some("home/notes"));
    window.wait_for("~/notes").prefix("t").wait_focus("3 shell-2");
    is_in(&home, "shell-2", "home/notes");
    assert_eq!(home.session("shell-2")["project"], home.session("shell-2")["dir"]);

    home.ok(&["server", "stop"]);
    home.ok(&["restart", "one"]);
    is_in(&home, "one", "project/deep/er");
    home.ok(&["stop", "one"]);
    home.shell("rm -r deep");
    assert_has(&home.exits(0, &["restart", "one"]), "deep/er is gone");
    is_in(&home, "one", "project");
}

#[test]
fn a_shell_beside_one_whose_folder_has_gone_starts_in_the_first() {
    let home = Home::new();
    home.shell("mkdir sub");
    home.ok(&["new", "-n", "one"]);
    goes(&home, "one", "cd sub", Some("project/sub"));
    home.shell("rmdir sub");
    home.attach("one").prefix("t").wait_focus("2 shell");
    is_in(&home, "shell", "project");
}

#[test]
fn a_script_starts_again_where_it_began_and_a_plain_shell_where_it_is() {
    let home = Home::new();
    home.shell("mkdir sub");
    home.start("script", "pwd >>$TEST_ROOT/starts; cd sub; echo up; exec cat");
    home.wait_for("script", "up");
    home.ok(&["restart", "script"]);
    until_equal(|| home.file("starts"), format!("{}\n", home.path("project").display()).repeat(2));

    home.ok(&["new", "-n", "plain", "--", "bash", "--norc"]);
    home.ok(&["send", "plain", "cd sub; echo $((6 * 7))"]);
    home.wait_for("plain", "42");
    home.ok(&["restart", "plain"]);
    is_in(&home, "plain", "project/sub");
}

fn a_sandbox_gains_no_folder_by_cd(kind: &str) {
    let home = users_home(kind);
    home.write("other/secret", "hidden");
    home.shell("mkdir sub");
    hand_over(&home, kind);
    home.ok(&["new", "-n", "one"]);
    goes(&home, "one", "cd sub", Some("project/sub"));
    assert_eq!(home.session("one")["dir"], home.path("project").to_str().unwrap());
    home.attach("one").prefix("t").wait_focus("2 shell");
    is_in(&home, "shell", "project/sub");
    home.ok(&["restart", "one"]);
    is_in(&home, "one", "project/sub");
    let exposed = home.file("state/exposed.json");

    // Its home has the path of the user's.
    goes(&home, "one", "cd", None);
    home.ok(&["restart", "one"]);
    is_in(&home, "one", "project");

    home.ok(&["stop", "shell"]);
    home.shell("rmdir sub; ln -s ../other sub");
    assert_has(&home.exits(0, &["restart", "shell"]), "is gone");
    is_in(&home, "shell", "project");
    home.ok(&["send", "shell", "cat sub/secret"]);
    home.wait_for("shell", "No such file");
    assert_eq!(home.file("state/exposed.json"), exposed);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn in_bwrap() {
    a_sandbox_gains_no_folder_by_cd("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn in_podman() {
    a_sandbox_gains_no_folder_by_cd("podman");
}
