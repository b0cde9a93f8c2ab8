//! What becomes of a traced commit: edits, rebases, squashes and clones.

use super::*;

const MINE: &str = r"printf '\nfn mine() {\n    nothing()\n}\n'";

fn merged() -> Home {
    let home = with_work();
    home.ok(&["merge", "job"]);
    home.ok(&["rm", "job"]);
    home
}

/// In a clone with all history, and in one with none.
#[track_caller]
fn marks_in_clones(home: &Home, path: &str) -> [String; 2] {
    home.shell("rm -rf ../whole ../shallow; git clone -q . ../whole");
    home.shell("git clone -q --depth 1 file://$PWD ../shallow");
    ["whole", "shallow"].map(|clone| marks(home, &format!("../{clone}/{path}")))
}

#[test]
fn a_persons_edit_makes_just_that_line_unknown() {
    let home = merged();
    home.shell(&format!("sed -i 's/fn total/fn sum/; 1i // Sums.' app.txt; {MINE} >>app.txt"));
    let expected = "....+.++....";
    assert_eq!(marks(&home, "app.txt"), expected);
    home.shell("git commit -qam edit");
    assert_eq!(marks_in_clones(&home, "app.txt"), [expected; 2]);
}

#[test]
fn a_persons_common_lines_are_not_the_agents_even_in_their_place() {
    let home = merged();
    home.shell(&format!(
        "sed -i '4,$d' app.txt; git commit -qam drop; {MINE} >>app.txt; git commit -qam mine"
    ));
    assert_eq!(marks_in_clones(&home, "app.txt"), ["......."; 2]);
}

#[test]
fn a_persons_copy_in_another_file_is_not_the_agents() {
    let home = merged();
    home.shell("cp app.txt copy.txt; git add copy.txt; git commit -qm copy");
    assert_eq!(marks_in_clones(&home, "copy.txt"), ["......."; 2]);
}

#[test]
fn lines_are_found_after_history_is_rewritten() {
    let home = project();
    work(&home, "job", &[], &format!("{ADD_FUNCTION}; git commit -qam 'Add up'"));
    in_worktree(&home, "job", "sed -i '6a}' app.txt; git commit -qam 'fixup! Add up'");
    home.shell("git tag before");
    home.ok(&["merge", "job"]);
    home.shell(
        "git tag after; git switch -q --detach before
         sed -i '1i top' app.txt; git commit -qam top; git tag top",
    );
    for rewrite in [
        "git reset -q --hard after; git rebase -q top",
        "git cherry-pick before..after",
        "git reset -q --hard after; GIT_EDITOR=true git rebase -qi --autosquash top",
        "git merge -q --squash after; git commit -qm 'All in one'",
        "git reset -q --hard after; git rebase -q top --exec 'git commit -q --amend -m Reworded'",
    ] {
        home.shell(&format!("git switch -qC rewritten top; {rewrite}"));
        let is_reworded = rewrite.contains("Reworded");
        // A lone brace in a commit that nothing ties to the trace could be anybody's.
        let expected = if is_reworded { "....++++." } else { "....+++++" };
        assert_eq!(marks_in_clones(&home, "app.txt"), [expected, "....+++++"], "{rewrite}");
    }
}

#[test]
fn one_commit_of_ours_takes_its_trace_along_when_it_is_picked() {
    let home = project();
    work(&home, "job", &[], ADD_FUNCTION);
    commit(&home, "job", "Add up").unwrap();
    home.shell("sed -i '1i top' app.txt; git commit -qam top; git cherry-pick agents/job");
    assert_eq!(marks(&home, "app.txt"), "....++++");
}

#[test]
fn lines_are_found_after_a_rename_whoever_makes_it() {
    let home = merged();
    home.shell("mkdir src; mv app.txt src/sum.txt");
    assert_eq!(marks(&home, "src/sum.txt"), FUNCTION_MARKS);
    home.shell("sed -i '1i top' src/sum.txt; git add -A; git commit -qm rename");
    assert_eq!(marks_in_clones(&home, "src/sum.txt"), ["....++++"; 2]);

    work(&home, "next", &[], "git mv src/sum.txt a.txt; echo end >>a.txt; git commit -qam again");
    home.ok(&["merge", "next"]);
    assert_eq!(writers(&home, "a.txt").join(" "), ". . . . job job job job next");
}

#[test]
fn a_squash_into_a_branch_that_has_renamed_the_file_keeps_the_lines() {
    let home = with_work();
    home.shell("git mv app.txt sum.txt; git commit -qm rename");
    home.ok(&["merge", "job", "--squash"]);
    assert_eq!(marks_in_clones(&home, "sum.txt"), [FUNCTION_MARKS; 2]);
}

#[test]
fn it_works_from_a_subfolder_in_a_worktree_and_in_a_sparse_checkout() {
    let home = merged();
    home.shell("mkdir deep; git worktree add -q ../linked; git clone -q --sparse . ../sparse");
    assert!(!home.path("sparse/.agents").exists());
    for (dir, path) in
        [("deep", "../app.txt:5"), ("../linked", "app.txt:5"), ("../sparse", "app.txt:5")]
    {
        let output =
            home.command(&["blame", path]).current_dir(home.path("project").join(dir)).finish();
        assert_has(&succeeded(output), "scribe");
    }
}
