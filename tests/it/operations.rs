//! Operations of several steps: several at once, and a server that leaves or dies halfway.

use crate::harness::*;
use crate::review::{repository, work};

/// A git hook that tells that it has begun, and then waits for ever.
fn stall_in_hook(home: &Home, hook: &str) {
    home.install("stall", "touch $TEST_ROOT/stalled; exec sleep 999");
    home.shell(&format!("ln -s $TEST_ROOT/bin/stall .git/hooks/{hook}"));
}

fn wait_until_stalled(home: &Home) {
    until_equal(|| home.path("stalled").exists(), true);
}

fn is_still_stalled(home: &Home) -> bool {
    let command_line = |pid| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    home.processes().into_iter().any(|pid| command_line(pid) == b"sleep\x00999\x00")
}

fn stderr(command: Background) -> String {
    let output = command.finish();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn a_push_that_hangs_holds_up_neither_an_upgrade_nor_a_stop() {
    for leaving in ["upgrade", "stop"] {
        let home = Home::new();
        repository(&home);
        home.shell("git init -q --bare ../remote; git remote add origin ../remote");
        work(&home, "fix", &[], "echo new >app.txt; git commit -qam new");
        stall_in_hook(&home, "pre-push");
        let push = home.spawn(&["push", "fix"]);
        wait_until_stalled(&home);

        home.ok(&["server", leaving]);
        let errors = stderr(push);
        assert_has(&errors, "origin may lack agents/fix; push again");
        assert_has(&errors, "the server is leaving");
        assert!(!is_still_stalled(&home));
        assert_eq!(home.shell("git -C ../remote branch"), "");
        assert_eq!(home.sessions().len(), 1);
    }
}

#[test]
fn five_merges_into_one_checkout_take_turns() {
    let home = Home::new();
    repository(&home);
    let names = ["a", "b", "c", "d", "e"];
    for name in names {
        work(&home, name, &[], &format!("touch {name}; git add {name}; git commit -qm {name}"));
    }
    // It gives the others the time to barge in.
    home.install("dawdle", "sleep 0.2");
    home.shell("ln -s $TEST_ROOT/bin/dawdle .git/hooks/pre-merge-commit");
    for merge in names.map(|name| home.spawn(&["merge", name])) {
        assert_has(&succeeded(merge.finish()), "into main");
    }
    assert_eq!(home.shell("git status --porcelain; echo ?"), "a b c d e\n");
}

#[test]
fn a_merge_that_the_server_dies_in_is_undone() {
    // Git notes a merge in MERGE_HEAD only between these two.
    for hook in ["pre-merge-commit", "commit-msg"] {
        let home = Home::new();
        repository(&home);
        work(&home, "fix", &[], "echo new >app.txt; git commit -qam new");
        home.shell("touch other; git add other; git commit -qm other; echo mine >other");
        let standing = || home.shell("git status --porcelain; git rev-parse HEAD; ls .git/*_HEAD");
        home.shell("git reset -q");
        let before = standing();
        stall_in_hook(&home, hook);
        let _merge = home.spawn(&["merge", "fix"]);
        wait_until_stalled(&home);

        kill(pid(&home.server()["pid"]));
        until_equal(|| home.server()["problems"].to_string().contains("was undone"), true);
        assert_eq!(standing(), before);
        assert!(!is_still_stalled(&home));
        home.shell(&format!("rm .git/hooks/{hook}"));
        home.ok(&["merge", "fix"]);
        assert_eq!(home.shell("cat app.txt other"), "new\nmine\n");
    }
}

#[test]
fn a_merge_that_an_upgrade_cuts_off_is_undone_and_says_so() {
    let home = Home::new();
    repository(&home);
    work(&home, "fix", &[], "echo new >app.txt; git commit -qam new");
    home.shell("git commit -q --allow-empty -m other");
    stall_in_hook(&home, "commit-msg");
    let merge = home.spawn(&["merge", "fix"]);
    wait_until_stalled(&home);
    home.ok(&["server", "upgrade"]);
    assert_has(&stderr(merge), "nothing was merged");
    assert_eq!(home.shell("git status --porcelain; test ! -e .git/MERGE_HEAD"), "");
}

const LEFTOVERS: &str = "git branch; git worktree list | wc -l; ls ../state/worktrees";

#[test]
fn a_worktree_whose_session_never_came_to_be_is_removed() {
    let home = Home::new();
    repository(&home);
    home.start("other", "exec cat");
    stall_in_hook(&home, "post-checkout");
    let _new = home.spawn(&["new", "--worktree", "-n", "fix", "--", "cat"]);
    wait_until_stalled(&home);
    kill(pid(&home.server()["pid"]));
    until_equal(|| home.shell(LEFTOVERS), "* main\n1\n");
    assert_eq!(home.sessions().len(), 1);
    assert!(!is_still_stalled(&home));
}

#[test]
fn a_removal_that_the_server_dies_in_is_finished() {
    let home = Home::new();
    repository(&home);
    let real_git = home.shell("command -v git");
    home.install(
        "git",
        &format!(
            r#"case "$*" in *"branch -D"*) mkdir $TEST_ROOT/stalled 2>&- && exec sleep 999 ;; esac
               exec {} "$@""#,
            real_git.trim()
        ),
    );
    work(&home, "fix", &[], "true");
    let _rm = home.spawn(&["rm", "fix"]);
    wait_until_stalled(&home);
    kill(pid(&home.server()["pid"]));
    until_equal(|| home.sessions().len(), 0);
    assert_eq!(home.shell(LEFTOVERS), "* main\n1\n");
}

#[test]
fn a_stop_that_the_server_dies_in_is_finished() {
    let home = Home::new();
    home.start("stubborn", "trap 'touch asked' TERM HUP; echo up; while :; do sleep 0.05; done");
    home.wait_for("stubborn", "up");
    let server = pid(&home.server()["pid"]);
    let program = pid(&home.session("stubborn")["pid"]);
    let _stop = home.spawn(&["stop", "stubborn"]);
    until_equal(|| home.path("project/asked").exists(), true);
    kill(server);
    home.wait_until("stubborn", "stopped");
    assert!(!is_alive(program));
}
