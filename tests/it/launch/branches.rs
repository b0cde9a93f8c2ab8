//! Worktrees that begin at a base, or on a branch that exists.

use crate::harness::*;
use crate::review::{repository, work};

const SANDBOX: [&str; 2] = ["--sandbox", "bwrap"];
const ADD_A_LINE: &str = "echo new >new.txt; git add new.txt; git commit -qm new";

/// `main` and `side` have each gained a file, of one line and of three, since the tag `v1`.
fn forked() -> Home {
    let home = Home::new();
    repository(&home);
    home.shell(
        "git tag v1; git switch -qc side; seq 3 >side.txt; git add -A; git commit -qm side
         git switch -q main; echo main >main.txt; git add -A; git commit -qm main",
    );
    home
}

#[track_caller]
fn assert_diff_adds(home: &Home, name: &str, lines: u64) {
    let counts = || ["lines_added", "lines_removed"].map(|field| home.session(name)[field].clone());
    until_equal(counts, [lines, 0]);
}

fn a_base_is_what_the_diff_and_the_merge_are_against(flags: &[&str]) {
    let home = forked();
    let script = format!("test -e side.txt; test ! -e main.txt; {ADD_A_LINE}");
    work(&home, "fix", &[flags, &["--base", "side"]].concat(), &script);
    assert_diff_adds(&home, "fix", 1);
    assert_has(&home.exits(1, &["merge", "fix"]), "has commits that main lacks");
    assert_eq!(home.shell("git log -1 --format=%s; git switch -q side"), "main\n");
    assert_has(&home.ok(&["merge", "fix"]), "into side");
    home.ok(&["rm", "fix"]);

    home.shell("git switch -q main");
    work(&home, "old", &[flags, &["--base", "v1"]].concat(), ADD_A_LINE);
    assert_diff_adds(&home, "old", 1);
    assert_has(&home.ok(&["merge", "old"]), "into main");
    home.ok(&["rm", "old"]);
    assert_eq!(home.shell("git branch"), "* main\n  side\n");
}

#[test]
fn a_worktree_begins_at_its_base() {
    a_base_is_what_the_diff_and_the_merge_are_against(&[]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_sandboxs_clone_begins_at_its_base() {
    a_base_is_what_the_diff_and_the_merge_are_against(&SANDBOX);
}

#[test]
fn a_branch_of_the_users_outlasts_its_session_however_that_ends() {
    let home = forked();
    let on_side = ["--branch", "side"];
    let tip = || home.shell("git log -1 --format=%s side");
    home.exits(1, &["new", "--branch", "side", "--", "no-such-program"]);
    work(&home, "scrap", &on_side, "touch loose");
    assert_has(&home.exits(1, &["new", "--branch", "side"]), "`scrap` works on side");
    assert_has(&home.exits(1, &["rm", "scrap"]), "0 unmerged commits and 1 uncommitted file");
    home.ok(&["rm", "scrap", "--discard"]);
    assert_eq!(tip(), "side\n");

    work(&home, "more", &on_side, ADD_A_LINE);
    assert_diff_adds(&home, "more", 4);
    kill(pid(&home.server()["pid"]));
    home.ok(&["rm", "more"]);
    assert_eq!(tip(), "new\n");

    work(&home, "since", &["--branch", "side", "--base", "side"], "seq 2 >two");
    assert_diff_adds(&home, "since", 2);
    home.ok(&["rm", "since", "--discard"]);
    work(&home, "done", &on_side, "true");
    assert_has(&home.ok(&["merge", "done"]), "merged side into main");
    home.ok(&["rm", "done"]);
    assert_eq!(tip(), "new\n");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_sandbox_adds_to_a_branch_of_the_users_but_cannot_rewrite_it() {
    let home = forked();
    let flags = [&SANDBOX[..], &["--branch", "side"]].concat();
    let tip = || home.shell("git log -1 --format=%s side");
    work(&home, "amends", &flags, "git commit -q --amend -m other");
    assert_has(&home.exits(1, &["merge", "amends"]), "rewritten commits that side had before");
    home.ok(&["rm", "amends", "--discard"]);
    assert_eq!(tip(), "side\n");

    work(&home, "adds", &flags, ADD_A_LINE);
    assert_diff_adds(&home, "adds", 4);
    assert_has(&home.exits(1, &["rm", "adds"]), "1 unmerged commit");
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    home.ok(&["push", "adds"]);
    home.ok(&["rm", "adds"]);
    assert_eq!(tip(), "new\n");
    assert_eq!(home.shell("git -C ../remote log -1 --format=%s side"), "new\n");
}

#[test]
fn a_remotes_branch_gets_a_local_one_that_goes_with_the_session() {
    let home = forked();
    home.shell(
        "git init -q --bare ../remote; git remote add origin ../remote
         git push -q origin side; git branch -qD side",
    );
    for name in ["side", "origin/side"] {
        work(&home, "theirs", &["--branch", name], "git rev-parse --abbrev-ref HEAD @{u} | cat");
        assert_has(&home.ok(&["read", "theirs"]), "side\norigin/side");
        home.ok(&["rm", "theirs"]);
    }
    work(&home, "based", &["--base", "side"], "test -e side.txt");
    home.ok(&["rm", "based"]);
    assert_eq!(home.shell("git branch"), "* main\n");
}

#[test]
fn a_file_that_the_base_tracks_is_not_copied_over() {
    let home = forked();
    home.write("project/side.txt", "untracked here");
    home.write("state/config.toml", "worktree.copy = ['side.txt']");
    work(&home, "it", &["--base", "side"], "git diff --quiet");
}

#[test]
fn a_name_that_leads_nowhere_or_looks_like_a_flag_starts_nothing() {
    let home = forked();
    home.shell("git update-ref refs/heads/--detach HEAD");
    let cases = [
        ("--base=nowhere", "no branch, tag or commit `nowhere`"),
        ("--base=HEAD:app.txt", "no branch, tag or commit"),
        ("--base=main..side", "no branch, tag or commit"),
        ("--base=--all", "cannot be the name"),
        ("--branch=--detach", "cannot be the name"),
        ("--branch=a\x1b[2J", "cannot be the name"),
        ("--branch=v1", "no branch `v1`"),
        ("--branch=sid*", "no branch `sid*`"),
        ("--branch=main", "main is checked out in"),
    ];
    for (flag, refusal) in cases {
        assert_has(&home.exits(1, &["new", flag]), refusal);
    }
    assert_has(&home.exits(2, &["pickup", "--branch", "side"]), "give that branch as --base");
    assert!(home.sessions().is_empty());
    assert_eq!(home.shell("git branch | wc -l; git worktree list | wc -l"), "3\n1\n");
}
