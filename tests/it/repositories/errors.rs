//! What cannot be done fails with its true cause, and leaves all as it was.

use super::{HOST, checkout_of, hand_to, home_for, ready};
use crate::harness::*;
use crate::review::work;

const NEW_WORKTREE: [&str; 4] = ["new", "--worktree", "--", "true"];
const COMMIT: &str = "echo work >app.txt; git commit -qam work";

#[track_caller]
fn assert_only_main_is_left(home: &Home) {
    let left = "git branch; git worktree list | wc -l; ls ../state/worktrees";
    assert_eq!(home.shell(left), "* main\n1\n");
}

#[test]
fn a_failing_checkout_hook_is_named_and_leaves_nothing() {
    let home = home_for(HOST);
    for (script, reason) in [("exit 3", "post-checkout"), ("echo no disk >&2; exit 1", "no disk")] {
        home.install("hook", script);
        home.shell("cp ../bin/hook .git/hooks/post-checkout");
        assert_has(&home.exits(1, &NEW_WORKTREE), reason);
        assert_only_main_is_left(&home);
    }
}

#[test]
#[ignore = "needs root"]
fn another_users_repository_is_refused_in_gits_own_words() {
    let home = home_for(HOST);
    home.shell("git config --global --unset safe.directory; chown -R nobody .");
    home.start("job", "exec cat");
    for command in [&NEW_WORKTREE[..], &["handoff", "job"]] {
        assert_has(&home.exits(1, command), "safe.directory");
    }
}

#[test]
fn unrelated_histories_are_refused_in_gits_own_words() {
    let home = home_for(HOST);
    work(&home, "job", &[], "git switch -q --orphan new; touch a; git add a; git commit -qm new");
    let refusal = home.exits(1, &["merge", "job"]);
    assert_has(&refusal, "refusing to merge unrelated histories");
    assert!(!refusal.contains("conflicts"), "{refusal}");
    assert_eq!(home.shell("git status --short; git log --format=%s"), "first\n");
}

#[test]
fn a_project_that_has_moved_is_named_and_works_again_once_it_is_back() {
    let home = home_for(HOST);
    work(&home, "job", &[], COMMIT);
    home.shell("mkdir ../elsewhere; mv .git app.txt .gitignore ../elsewhere");
    let cause =
        format!("the repository in {} was moved or deleted", home.path("project").display());
    for step in ["merge", "push", "handoff", "rm"] {
        assert_has(&home.exits(1, &[step, "job"]), &cause);
    }
    home.shell("cd ../elsewhere; mv .git app.txt .gitignore ../project");
    home.ok(&["merge", "job"]);
}

#[test]
fn a_deleted_worktree_is_named_and_its_commits_stay_until_they_are_discarded() {
    let home = home_for(HOST);
    // The state folder is often within a repository of dotfiles.
    home.shell("git init -q ..");
    work(&home, "job", &[], COMMIT);
    home.shell("rm -r ../state/worktrees/*");
    for step in ["merge", "push", "handoff"] {
        assert_has(&home.exits(1, &[step, "job"]), "was deleted; its commits are on agents/job");
    }
    home.attach("job").prefix("g").wait_for("deleted");
    assert_has(&home.exits(1, &["rm", "job"]), "1 unmerged commit");
    home.ok(&["rm", "job", "--discard"]);
    assert_only_main_is_left(&home);
}

#[test]
fn a_command_that_stands_halfway_is_not_taken_for_the_work() {
    let home = home_for(HOST);
    let stop_at_first = "GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2";
    work(
        &home,
        "job",
        &[],
        &format!("{COMMIT}; git commit -q --allow-empty -m last; {stop_at_first}"),
    );
    for (step, code) in [("merge", 1), ("push", 1), ("handoff", 0)] {
        assert_has(&home.exits(code, &[step, "job"]), "in the middle of `git rebase`");
    }
    std::fs::rename(checkout_of(&home, "job").join(".agents"), home.path("project/.agents"))
        .unwrap();
    home.shell("git merge -q --no-ff --no-commit $(git commit-tree -p @ -m other @^{tree})");
    assert_has(&home.exits(1, &["pickup", "-a", "codex"]), "in the middle of `git merge`");
}

#[test]
fn a_worktree_stays_while_another_was_made_from_it() {
    let home = home_for(HOST);
    work(&home, "lead", &[], "true");
    work(&home, "helper", &["-C", checkout_of(&home, "lead").to_str().unwrap()], COMMIT);
    assert_has(&home.exits(1, &["rm", "lead"]), "`helper` has a worktree that was made from");
    for step in [["merge", "helper"], ["rm", "helper"], ["merge", "lead"], ["rm", "lead"]] {
        home.ok(&step);
    }
    assert_eq!(home.file("project/app.txt"), "work\n");
}

#[test]
fn a_conflict_is_not_committed() {
    let home = home_for(HOST);
    home.shell("git switch -qc other; echo other >app.txt; git commit -qam other; git switch -q -");
    work(&home, "job", &[], &format!("{COMMIT}; ! git merge other"));
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("exited").prefix("g").wait_for("<<<<<<<").send("Call\r");
    window.wait_for("there are conflicts in app.txt");
}

#[test]
fn a_pickup_overwrites_no_file_that_git_ignores() {
    let home = home_for(HOST);
    home.shell("git clone -q ../remote ../other; echo mine >../other/.env");
    work(&home, "job", &[], "echo theirs >.env; git add -f .env; git commit -qm env");
    hand_to(&home, "job", "other");
    let refusal = home.exits(1, &["pickup", "-a", "codex", "-C", "../other"]);
    assert_has(&refusal, "you have changes in .env");
    assert_eq!(home.file("other/.env"), "mine\n");
}

#[test]
fn a_pickup_in_a_subfolder_restores_nothing_that_an_agent_would_run_there() {
    let home = home_for(HOST);
    home.shell("git clone -q ../remote ../other; mkdir ../other/api");
    work(&home, "job", &[], "mkdir api; echo {} >api/.mcp.json; echo code >api/main");
    hand_to(&home, "job", "other");
    let warnings = home.exits(0, &["pickup", "-a", "codex", "-C", "../other/api"]);
    assert_has(&warnings, "api/.mcp.json was not restored");
    assert_eq!(home.shell("ls -A ../other/api"), "main\n");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn the_users_own_commit_on_a_sandboxs_branch_is_neither_overwritten_nor_removed() {
    let home = home_for("bwrap");
    ready(&home, "bwrap");
    work(&home, "job", &[], "true");
    home.shell(
        "git switch -q agents/job; touch mine; git add mine; git commit -qm mine; git switch -q -",
    );
    ready(&home, "bwrap");
    assert_has(&home.exits(1, &["rm", "job"]), "1 unmerged commit");
    let clone = checkout_of(&home, "job").display().to_string();
    home.shell(&format!("cd {clone}; {COMMIT}"));
    ready(&home, "bwrap");
    assert_has(&home.exits(1, &["push", "job"]), "Ask the agent to merge origin/agents/job");
    home.shell(&format!("git -C {clone} merge -q --no-edit origin/agents/job"));
    ready(&home, "bwrap");
    home.ok(&["merge", "job"]);
    assert_eq!(home.shell("ls; cat app.txt"), "app.txt\nmine\nwork\n");
}
