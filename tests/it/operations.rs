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

#[test]
fn a_merge_that_is_cut_off_between_two_files_is_undone() {
    for is_killed in [true, false] {
        let home = Home::new();
        repository(&home);
        let edits = "echo new | tee app.txt b z; git add .; git commit -qm new";
        work(&home, "fix", &[], edits);
        home.install("stall", "touch $TEST_ROOT/stalled; exec sleep 999");
        home.shell("git config filter.slow.smudge stall; echo z filter=slow >.git/info/attributes");
        home.shell("touch mine");
        let merge = home.spawn(&["merge", "fix"]);
        wait_until_stalled(&home);
        assert_eq!(home.shell("cat app.txt b"), "new\nnew\n");

        if is_killed {
            kill(pid(&home.server()["pid"]));
            until_equal(|| home.server()["problems"].to_string().contains("was undone"), true);
        } else {
            home.ok(&["server", "upgrade"]);
            assert_has(&stderr(merge), "nothing was merged");
        }
        assert_eq!(home.shell("git status --porcelain"), "?? mine\n");
        home.shell("rm .git/info/attributes");
        home.ok(&["merge", "fix"]);
    }
}

#[test]
fn a_merge_that_git_refuses_leaves_the_users_like_changes() {
    let home = Home::new();
    repository(&home);
    work(&home, "fix", &[], "echo new | tee app.txt b; git add .; git commit -qm new");
    home.shell("echo new | tee app.txt b");
    assert_has(&home.exits(1, &["merge", "fix"]), "nothing was merged");
    assert_eq!(home.shell("cat app.txt b"), "new\nnew\n");
}

#[test]
fn work_staged_after_a_power_cut_in_a_merge_is_kept() {
    let home = Home::new();
    repository(&home);
    work(&home, "fix", &[], "echo new >app.txt; git commit -qam new");
    home.shell("git commit -q --allow-empty -m other");
    stall_in_hook(&home, "commit-msg");
    let _merge = home.spawn(&["merge", "fix"]);
    wait_until_stalled(&home);
    home.cut_power(&[]);
    home.shell("echo precious >mine; git add mine");
    until_equal(|| home.exits(0, &["ls"]).contains("has other changes staged"), true);
    assert_eq!(home.file("project/mine"), "precious\n");
}

/// Begins an upgrade that has to wait for a push. Returns both, once new work is refused.
fn begin_slow_upgrade(home: &Home) -> [Background; 2] {
    repository(home);
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    work(home, "fix", &[], "echo new >app.txt; git commit -qam new");
    stall_in_hook(home, "pre-push");
    let push = home.spawn(&["push", "fix"]);
    wait_until_stalled(home);
    let upgrade = home.spawn(&["server", "upgrade"]);
    let refusal = || home.exits(1, &["new", "-n", "fix", "--", "cat"]);
    until_equal(|| refusal().contains("the server is leaving; try again"), true);
    [push, upgrade]
}

#[test]
fn prompts_during_a_slow_upgrade_wait_for_the_next_server() {
    let home = crate::prompts::bots(&["bot"]);
    home.write("state/agents/echo.toml", "command = ['cat']\nheadless.format = 'text'");
    home.wait_until("bot", "idle");
    let _under_way = begin_slow_upgrade(&home);
    let ask = home.spawn(&["ask", "-n", "chat", "-a", "echo", "hello"]);
    home.ok(&["send", "bot", "--wait", "once"]);
    assert_eq!(home.file("project/bot"), "once\n--\n");
    assert_has(&succeeded(ask.finish()), "hello");
}

#[test]
fn a_stop_during_a_slow_upgrade_stops() {
    let home = Home::new();
    let _under_way = begin_slow_upgrade(&home);
    home.ok(&["server", "stop"]);
    assert_has(&home.exits(1, &["server", "status"]), "not running");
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

const STANDING: &str = "git rev-parse HEAD; git status --porcelain";

/// Stalls a pickup once it has changed the checkout. Returns it, with how that stood before.
fn stall_a_pickup(home: &Home) -> (String, Background) {
    home.start("job", "exec cat");
    home.shell("touch done; git add done; git commit -qm half; echo edited >>app.txt");
    home.ok(&["handoff", "job"]);
    home.shell("git reset -q --hard HEAD~");
    let before = home.shell(STANDING);
    home.install("codex", "exec cat");
    home.install("bwrap", "touch $TEST_ROOT/stalled; exec sleep 999");
    let pickup = home.spawn(&["pickup", "-a", "codex", "--sandbox", "bwrap"]);
    wait_until_stalled(home);
    assert_ne!(home.shell(STANDING), before);
    (before, pickup)
}

#[test]
fn a_pickup_that_the_server_dies_in_is_undone() {
    let home = Home::new();
    repository(&home);
    let (before, _pickup) = stall_a_pickup(&home);
    kill(pid(&home.server()["pid"]));
    until_equal(|| home.shell(STANDING), before.as_str());
}

#[test]
fn a_lock_on_the_index_is_waited_for_but_not_for_ever() {
    let home = Home::new();
    repository(&home);
    let real_git = home.shell("command -v git");
    // As an editor's `git status` would, it holds the lock during the first reset.
    home.install(
        "git",
        &format!(
            r#"case "$*" in *" reset --quiet "*) if mkdir $TEST_ROOT/met 2>&-; then
                 touch .git/index.lock; trap 'rm .git/index.lock' EXIT
               fi ;; esac
               {} "$@""#,
            real_git.trim()
        ),
    );
    let (before, _pickup) = stall_a_pickup(&home);
    kill(pid(&home.server()["pid"]));
    until_equal(|| home.server()["problems"].to_string().contains("server"), true);
    assert_has(&home.server()["problems"].to_string(), "which was undone");
    assert!(home.path("met").exists());
    assert_eq!(home.shell(STANDING), before);

    home.shell("touch .git/index.lock");
    assert_has(&home.exits(1, &["handoff", "job", "--commit"]), "index.lock");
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
