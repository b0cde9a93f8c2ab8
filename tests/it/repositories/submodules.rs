//! Work in a submodule is work too.

use super::{HOST, checkout_of, files_in, hand_to, home_for, ready};
use crate::harness::*;
use crate::review::work;
use crate::sandbox::inside;

const COMMIT_IN_LIB: &str = "cd lib; echo 2 >>code; git commit -qam inner; cd ..";

/// The project has the submodule `lib`, whose remote is `lib.git`.
fn home_with_lib(sandbox: &str) -> Home {
    let home = home_for(sandbox);
    home.shell(
        "git init -q ../lib; (cd ../lib; echo 1 >code; git add .; git commit -qm lib)
         git clone -q --bare ../lib ../lib.git
         git submodule -q add ../lib.git lib; git commit -qm lib; git push -q origin main",
    );
    ready(&home, sandbox);
    home
}

#[test]
fn every_commit_that_main_points_at_reaches_its_submodule() {
    let home = home_with_lib(HOST);
    let script = format!(
        "{COMMIT_IN_LIB}; git commit -qam first
         git -C lib commit -q --amend -m reworded; git commit -qam second"
    );
    work(&home, "job", &[], &script);
    home.ok(&["merge", "job"]);
    home.ok(&["rm", "job"]);
    let subjects = "git -C lib gc -q --prune=now; git status --short
         git -C lib show -s --format=%s $(git rev-parse HEAD~:lib HEAD:lib)";
    assert_eq!(home.shell(subjects), "inner\nreworded\n");
    assert_eq!(home.file("project/lib/code"), "1\n2\n");
}

#[test]
fn after_a_merge_by_hand_rm_refuses_until_the_submodule_has_the_commit() {
    let home = home_with_lib(HOST);
    work(&home, "job", &[], &format!("{COMMIT_IN_LIB}; git commit -qam outer"));
    home.shell("git merge -q agents/job");
    assert_has(&home.exits(1, &["rm", "job"]), "1 unmerged commit");
    assert_has(&home.exits(1, &["merge", "job"]), "already has all");
    home.ok(&["rm", "job"]);
    assert_eq!(home.shell("git submodule -q update --no-fetch; cat lib/code"), "1\n2\n");
}

#[test]
fn rm_counts_what_only_a_submodule_has_even_if_git_is_told_to_ignore_it() {
    let home = home_with_lib(HOST);
    home.shell(
        "git config submodule.lib.ignore all; git config --global status.showUntrackedFiles no",
    );
    let side_branch =
        format!("git -C lib switch -qc side; {COMMIT_IN_LIB}; git -C lib switch -qd @~");
    work(&home, "branch", &[], &side_branch);
    assert_has(&home.exits(1, &["rm", "branch"]), "1 unmerged commit and 0 uncommitted files");
    work(&home, "loose", &[], "touch lib/new");
    assert_has(&home.exits(1, &["rm", "loose"]), "0 unmerged commits and 1 uncommitted file");
    work(&home, "idle", &[], "cat lib/code");
    home.ok(&["rm", "idle"]);
}

#[test]
fn a_repository_that_only_the_worktree_has_is_neither_merged_nor_removed() {
    let home = home_for(HOST);
    let script = "git init -q new; (cd new; touch code; git add .; git commit -qm inner)
                  git add -A 2>/dev/null; git commit -qm outer";
    work(&home, "job", &[], script);
    for step in ["merge", "push"] {
        assert_has(&home.exits(1, &[step, "job"]), "the submodule new has commits that");
    }
    assert_has(&home.exits(1, &["rm", "job"]), "2 unmerged commits");
    assert_eq!(home.shell("git log --format=%s; git -C ../remote branch"), "first\n* main\n");
}

#[test]
fn a_submodule_with_changes_of_the_users_stays_and_the_merge_says_so() {
    let home = home_with_lib(HOST);
    work(&home, "job", &[], &format!("{COMMIT_IN_LIB}; git commit -qam outer"));
    home.write("project/lib/code", "mine\n");
    assert_has(&home.ok(&["merge", "job"]), "the submodule lib stays where it was");
    home.ok(&["rm", "job"]);
    assert_eq!(home.file("project/lib/code"), "mine\n");
    assert_eq!(home.shell("git -C lib show $(git rev-parse HEAD:lib):code"), "1\n2\n");
}

#[test]
fn nothing_is_pushed_that_points_at_a_commit_which_cannot_be() {
    let home = home_with_lib(HOST);
    work(&home, "job", &[], &format!("{COMMIT_IN_LIB}; git commit -qam outer"));
    home.shell("mv ../lib.git ../away");
    assert_has(&home.exits(1, &["push", "job"]), "the submodule lib");
    assert_eq!(home.shell("git -C ../remote branch"), "* main\n");
    home.shell("mv ../away ../lib.git");
    assert_has(&home.ok(&["push", "job"]), "also in the submodule lib");
}

#[test]
fn a_submodule_that_cannot_be_filled_is_named() {
    let home = home_with_lib(HOST);
    home.shell(&format!(
        "git update-index --cacheinfo 160000,{},lib; git commit -qm pulled",
        "1".repeat(40)
    ));
    let warnings = home.exits(0, &["new", "--worktree", "--", "true"]);
    assert_has(&warnings, "the submodule lib stays empty");
}

#[test]
fn a_pickup_needs_the_submodule_that_it_changes_and_spares_changes_there() {
    let home = home_with_lib(HOST);
    work(&home, "job", &[], &format!("{COMMIT_IN_LIB}; git commit -qam outer; echo new >lib/new"));
    home.shell("git clone -q ../remote ../other");
    assert_has(&hand_to(&home, "job", "other"), "the commits in the submodule lib travel as");
    let pickup = ["pickup", "-a", "codex", "-C", "../other"];
    let before = files_in(&home.path("other"));
    assert_has(&home.exits(1, &pickup), "git submodule update --init");
    assert_eq!(files_in(&home.path("other")), before);

    home.shell("cd ../other; git submodule -q update --init; echo mine >lib/code");
    assert_has(&home.exits(1, &pickup), "you have changes in lib/code");
    home.shell("git -C ../other/lib checkout -q code");
    home.ok(&pickup);
    assert_eq!(files_in(&home.path("other")), files_in(&checkout_of(&home, "job")));
}

#[test]
fn a_published_commit_of_a_submodule_travels_as_its_pointer() {
    let home = home_with_lib(HOST);
    home.shell("cd ../lib; echo 2 >>code; git commit -qam newer; git push -q ../lib.git main");
    home.shell("git clone -q --recurse-submodules ../remote ../other");
    let bump = "git -C lib fetch -q; git -C lib switch -qd origin/main; git commit -qam bump";
    work(&home, "job", &[], &format!("{bump}; echo 3 >>lib/code"));
    hand_to(&home, "job", "other");
    home.ok(&["pickup", "-a", "codex", "-C", "../other"]);
    let state = "cd ../other; git log -1 --format=%s; git -C lib log -1 --format=%s; cat lib/code";
    assert_eq!(home.shell(state), "bump\nnewer\n1\n2\n3\n");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn git_works_in_a_sandbox_that_starts_inside_a_submodule() {
    let home = home_with_lib("bwrap");
    let script = "echo 2 >>code; git commit -qam inner && git log --format=%s
                  git config core.fsmonitor evil 2>/dev/null; echo 3 >>code; ls ..";
    let from_main = "echo main >>code; git commit -qam 'from a worktree'";
    work(&home, "aside", &["-C", "lib"], from_main);
    home.ok(&["merge", "aside"]);
    assert_eq!(inside(&home, "job", &["-C", "lib"], script), "inner\nfrom a worktree\nlib\nlib");
    assert!(!home.file("project/.git/modules/lib/config").contains("evil"));
    home.attach("job").prefix("g").wait_for("+3");
}

#[test]
fn a_commit_in_a_submodule_that_was_put_away_or_moved_is_not_lost() {
    for (last_step, path) in
        [("git submodule -q deinit lib", "lib"), ("git mv lib moved; git commit -qm mv", "moved")]
    {
        let home = home_with_lib(HOST);
        work(&home, "job", &[], &format!("{COMMIT_IN_LIB}; git commit -qam outer; {last_step}"));
        home.shell("git branch kept agents/job");
        assert_has(&home.exits(1, &["rm", "job"]), "1 unmerged commit");
        assert_has(&home.ok(&["push", "job"]), "also in the submodule");
        home.ok(&["merge", "job"]);
        home.ok(&["rm", "job"]);
        let show = format!("git -C .git/modules/lib show $(git rev-parse HEAD:{path}):code");
        assert_eq!(home.shell(&show), "1\n2\n");
    }
}

#[test]
fn a_submodule_that_only_lags_after_a_merge_undoes_nothing() {
    let home = home_with_lib(HOST);
    let script = "echo ready; read go; git merge -q main; touch new; echo merged; exec cat";
    home.ok(&["new", "-n", "job", "--worktree", "--", "sh", "-ec", script]);
    home.wait_for("job", "ready");
    home.shell(&format!("{COMMIT_IN_LIB}; git commit -qam bump"));
    home.ok(&["keys", "job", "enter"]);
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("merged").prefix("g").wait_for("@@ -0,0").wait_for("1 file");
    window.send("Cnew\r").wait_for("committed on");
    home.ok(&["merge", "job"]);
    home.ok(&["rm", "--force", "job"]);
    assert_eq!(home.shell("git status --short; cat lib/code new"), "1\n2\n");
}

#[test]
fn files_in_the_folder_of_an_empty_submodule_are_work() {
    let home = home_with_lib(HOST);
    home.shell("git submodule -q deinit lib");
    work(&home, "job", &[], "echo precious >lib/new");
    assert_has(&home.exits(1, &["rm", "job"]), "1 uncommitted file");
    assert_has(&home.exits(0, &["handoff", "job"]), "lib is left out");
}

#[test]
fn changes_that_git_is_told_to_ignore_in_a_submodule_stay_and_are_named() {
    let home = home_with_lib(HOST);
    home.shell("git config submodule.lib.ignore dirty");
    work(&home, "job", &[], "echo patched >>lib/code; echo work >app.txt; git commit -qam work");
    assert_has(&home.ok(&["merge", "job"]), "not committed: lib/code");
}

#[test]
fn a_tag_does_not_make_a_submodules_commit_public() {
    let home = home_with_lib(HOST);
    home.shell(&format!("{COMMIT_IN_LIB}; git -C lib tag mine; git commit -qam bump"));
    work(&home, "job", &[], "true");
    assert_has(&home.ok(&["push", "job"]), "also in the submodule lib");
    home.shell("git clone -q --recurse-submodules -b agents/job ../remote ../other");
}

#[test]
fn a_shallow_submodule_can_be_moved_to_a_newer_commit() {
    let home = home_for(HOST);
    home.shell(
        "git init -q ../lib; grow() { for n; do echo $n >../lib/code; git -C ../lib add .
             git -C ../lib commit -qm $n; done; }
         grow 1 2; git submodule -q add --depth 1 file://$TEST_ROOT/lib lib; git commit -qm lib
         grow 3 4 5",
    );
    let bump = "git -C lib fetch -q --depth 1 origin $(git -C $TEST_ROOT/lib rev-parse HEAD)
                git -C lib checkout -q FETCH_HEAD; git commit -qam bump";
    work(&home, "job", &[], bump);
    for step in ["push", "merge", "rm"] {
        assert!(!home.ok(&[step, "job"]).contains("submodule"), "{step}");
    }
    assert_eq!(home.file("project/lib/code"), "5\n");
}

#[test]
fn what_is_only_staged_of_a_submodule_travels_or_is_named() {
    let home = home_with_lib(HOST);
    home.shell(&format!(
        "{COMMIT_IN_LIB}; git -C lib push -q; git commit -qam bump; git push -q origin main
         git clone -q --recurse-submodules ../remote ../other"
    ));
    let script =
        "git -C lib checkout -q HEAD~; git add lib; git submodule -q add $TEST_ROOT/lib.git new";
    work(&home, "job", &[], script);
    assert_has(&hand_to(&home, "job", "other"), "the submodule new is added or removed only in");
    home.ok(&["pickup", "-a", "codex", "-C", "../other"]);
    assert_eq!(home.file("other/lib/code"), "1\n");
}

#[test]
fn a_repository_of_the_users_that_is_no_submodule_gets_nothing_of_an_agents() {
    let home = home_for(HOST);
    home.shell("git clone -q --bare ../remote ../notes.git; git clone -q ../notes.git notes");
    let script = "git init -q notes; (cd notes; git commit -q --allow-empty -m its
                  git update-ref refs/remotes/origin/its HEAD)
                  git add notes 2>/dev/null; git commit -qm link";
    work(&home, "job", &[], script);
    assert_eq!(home.ok(&["push", "job"]).trim(), "pushed agents/job to origin");
    home.shell("! git -C notes cat-file -e $(git rev-parse agents/job:notes)");
}
