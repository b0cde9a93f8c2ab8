//! A branch goes home as one commit, and counts as merged from then on.

use super::*;

const TWO_COMMITS: &str = "echo a >app.txt; git commit -qam '#1 First'
                           echo b | tee app.txt b; git add .; git commit -qm Second";
const STANDING: &str = "git status --porcelain; git rev-parse HEAD; test ! -e .git/SQUASH_MSG";

#[test]
fn a_squashed_branch_counts_as_merged_even_when_main_has_moved_on() {
    let home = project();
    work(&home, "job", &[], TWO_COMMITS);
    home.shell("git config merge.ff false; git config commit.cleanup strip; touch mine");
    assert_has(&home.ok(&["merge", "job", "--squash"]), "merged agents/job into main");
    assert_eq!(home.session("job")["branch_state"], "merged");
    assert_eq!(home.shell("git log --format=%s; git status -s"), "#1 First\nfirst\n?? mine\n");
    assert_has(&home.shell("git log -1 --format=%b"), "- #1 First\n- Second\n");

    home.shell("git commit -q --amend --no-edit --date=2001-01-01T00:00 --cleanup=verbatim");
    home.shell("echo later >app.txt; git commit -qam later");
    until_equal(|| home.session("job")["behind"].clone(), 2);
    assert_eq!(home.session("job")["branch_state"], "merged");
    assert_eq!(home.ok(&["diff", "job"]), "");
    for merge in [&["merge", "job"][..], &["merge", "job", "--squash"]] {
        assert_has(&home.exits(1, merge), "main already has all of agents/job");
    }
    home.ok(&["rm", "job"]);
}

#[test]
fn further_work_on_a_squashed_branch_merges_again_either_way() {
    let home = project();
    work(&home, "job", &[], TWO_COMMITS);
    home.ok(&["merge", "job", "--squash", "-m", "-All of it"]);
    home.shell("git rm -q b; git commit -qm 'Drop b'");
    edit(&home, "job", "echo c >app.txt; git commit -qam Third -m Because.");
    assert_eq!(changed_files(&home, "job").len(), 1);
    assert_has(&home.ok(&["diff", "job"]), "-b\n+c\n");
    assert_has(&home.exits(1, &["rm", "job"]), "1 unmerged commit and");
    home.ok(&["merge", "job", "--squash"]);
    assert_eq!(home.shell("git log --format=%s"), "Third\nDrop b\n-All of it\nfirst\n");
    assert_has(&home.shell("git log -1 --format=%b"), "Because.\n");

    edit(&home, "job", "echo d >app.txt; git commit -qam Fourth");
    home.ok(&["merge", "job"]);
    assert_eq!(
        home.shell("ls; cat app.txt; git log -1 --format=%s HEAD^2"),
        "app.txt\nd\nFourth\n"
    );
    home.ok(&["rm", "job"]);
}

#[test]
fn a_branch_that_merges_its_own_squash_in_is_still_merged() {
    let home = project();
    work(&home, "job", &[], TWO_COMMITS);
    home.shell("touch other; git add other; git commit -qm other");
    home.ok(&["merge", "job", "--squash"]);
    edit(&home, "job", "git merge -q --no-edit main");
    until_equal(|| home.session("job")["behind"].clone(), 0);
    wait_marked(&home, "job", "merged");
    edit(&home, "job", "echo c >app.txt; git commit -qam Third");
    assert_eq!(changed_files(&home, "job").len(), 1);
    home.ok(&["merge", "job", "--squash"]);
    assert_eq!(home.shell("git log -1 --format=%s; cat app.txt"), "Third\nc\n");
    home.ok(&["rm", "job"]);
}

#[test]
fn a_squash_made_elsewhere_counts_but_one_that_was_dropped_does_not() {
    let home = project();
    work(&home, "job", &[], TWO_COMMITS);
    home.ok(&["merge", "job", "--squash"]);
    home.shell("git reset -q --hard HEAD~");
    wait_marked(&home, "job", Value::Null);
    assert_has(&home.exits(1, &["rm", "job"]), "2 unmerged commits");
    home.shell("git merge -q --squash agents/job; git commit -qm 'By hand'");
    wait_marked(&home, "job", "merged");
    assert_eq!(home.ok(&["diff", "job"]), "");
    home.ok(&["rm", "job"]);

    work(&home, "vain", &[], "echo x >app.txt; git commit -qam x; git revert --no-edit HEAD");
    assert_has(&home.exits(1, &["merge", "vain", "--squash"]), "nothing to squash");
    assert_has(&home.exits(1, &["rm", "vain"]), "2 unmerged commits");
}

#[test]
fn a_squash_that_cannot_be_made_changes_nothing() {
    let home = project();
    work(&home, "job", &[], &format!("{TWO_COMMITS}; touch loose"));
    assert_has(&home.exits(1, &["merge", "job", "--squash"]), "not committed");
    assert_has(&home.exits(2, &["merge", "job", "-m", "x"]), "--squash");
    edit(&home, "job", "rm loose");
    let refusals = [
        ("touch mine; git add mine", "staged changes to mine"),
        ("git reset -q; echo b >b", "nothing was merged"),
        ("rm b; ln -s /bin/false .git/hooks/pre-commit", "nothing was merged"),
    ];
    for (obstacle, words) in refusals {
        home.shell(obstacle);
        let before = home.shell(STANDING);
        assert_has(&home.exits(1, &["merge", "job", "--squash"]), words);
        assert_eq!(home.shell(STANDING), before);
    }
}

/// Returns once git runs the hook, which waits for ever.
fn stall_squash_in(home: &Home, hook: &str) -> Background {
    home.install("stall", "touch $TEST_ROOT/stalled; exec sleep 999");
    home.shell(&format!("ln -s $TEST_ROOT/bin/stall .git/hooks/{hook}"));
    let merge = home.spawn(&["merge", "job", "--squash"]);
    until_equal(|| home.path("stalled").exists(), true);
    merge
}

#[test]
fn a_squash_that_the_server_dies_in_is_undone_or_complete() {
    let fates = [
        ("post-merge", "was undone"),
        ("commit-msg", "was undone"),
        ("post-commit", "is complete"),
    ];
    for (hook, fate) in fates {
        let home = project();
        work(&home, "job", &[], TWO_COMMITS);
        home.shell("touch other; git add other; git commit -qm other; echo mine >other");
        let before = home.shell(STANDING);
        let _merge = stall_squash_in(&home, hook);
        kill(pid(&home.server()["pid"]));
        until_equal(|| home.server()["problems"].to_string().contains(fate), true);
        if fate == "was undone" {
            assert_eq!(home.shell(STANDING), before);
            home.shell(&format!("rm .git/hooks/{hook}"));
            home.ok(&["merge", "job", "--squash"]);
        }
        assert_eq!(home.shell("cat app.txt other; git status -s"), "b\nmine\n M other\n");
        home.ok(&["rm", "job"]);
    }
}

#[test]
fn work_staged_after_a_power_cut_in_a_squash_is_kept() {
    let home = project();
    work(&home, "job", &[], TWO_COMMITS);
    let _merge = stall_squash_in(&home, "commit-msg");
    home.cut_power(&[]);
    home.shell("echo precious >mine; git add mine");
    until_equal(|| home.exits(0, &["ls"]).contains("has other changes staged"), true);
    assert_eq!(home.file("project/mine"), "precious\n");
}

#[test]
#[ignore = "needs the last release"]
fn an_older_server_refuses_what_it_does_not_know() {
    let mut home = project();
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    home.program = vec![std::env::var("AGENTS_LAST_RELEASE").unwrap()];
    work(&home, "job", &[], TWO_COMMITS);
    home.program = vec![AGENTS.into()];
    let before = home.shell(STANDING);
    for command in
        [["merge", "job", "--squash"], ["push", "job", "--pr"], ["diff", "job", "--json"]]
    {
        assert_has(&home.exits(1, &command), "the server is too old");
    }
    assert_eq!(home.shell(&format!("{STANDING}; git -C ../remote branch")), before);
}
