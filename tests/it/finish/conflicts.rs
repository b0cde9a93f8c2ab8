//! Conflicts, and their markers.

use super::*;
use crate::sandbox::{hand_over, users_home};

const MARKERS: &str = r"printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n'";

#[test]
fn an_agent_that_stops_in_a_conflicted_merge_gets_no_marker_onto_main() {
    let home = project();
    listener(&home, "job");
    edit(&home, "job", "echo job >app.txt; git commit -qam job");
    home.shell("echo main | tee app.txt theirs; git add .; git commit -qm main");
    edit(&home, "job", "! git merge main");
    let before = home.shell("git rev-parse HEAD");
    let window = Window::open(&home, Host::sized(200, 40), &[]);
    window.wait_for("ready").prefix("g").wait_for("! conflict").wait_for("1 file");
    window.send("Cdone\r").wait_for("there are conflicts in app.txt");
    window.send("My").wait_for("in the middle of `git merge`").wait_for("Ask job now?").send("y");
    wait_typed(&home, "in the middle of git merge, with conflicts in app.txt");

    edit(&home, "job", "git add app.txt");
    window.wait_gone("in the middle of").send("Cdone\r").wait_for("there are conflicts in app.txt");

    edit(&home, "job", "git commit -qm careless");
    assert_eq!(changed_files(&home, "job")[0]["conflict"], true);
    assert_has(&home.exits(0, &["diff", "job"]), "app.txt has a conflict");
    for merge in [&["merge", "job"][..], &["merge", "job", "--squash"]] {
        assert_has(&home.exits(1, merge), "adds conflict markers to app.txt");
    }
    until_equal(|| home.session("job")["behind"].clone(), 0);
    wait_marked(&home, "job", "conflicting");
    window.send("My").wait_for("Ask job now?").send("y");
    wait_typed(&home, "Conflicts are left in app.txt");
    assert_eq!(home.shell("git rev-parse HEAD; git status --porcelain"), before);

    edit(&home, "job", "echo both >app.txt; git commit -qam resolved");
    window.wait_gone("! conflict").send("X").wait_for("has no conflict with main");
    home.ok(&["merge", "job"]);
}

#[test]
fn only_markers_that_the_branch_adds_are_refused() {
    let home = project();
    home.shell(&format!(
        "(seq 20; {MARKERS}) | tee edited >moved; echo 'lock -diff' >.gitattributes
         echo '*.sample conflict-marker-size=32' >>.gitattributes; git add .; git commit -qm more"
    ));
    let innocent = format!(
        r"sed -i 1d edited; mv moved elsewhere; printf 'Heading\n=======\n' >a.md
          {MARKERS} >a.sample"
    );
    work(&home, "good", &[], &innocent);
    assert!(changed_files(&home, "good").iter().all(|file| file["conflict"] == false));
    edit(&home, "good", "git add -A; git commit -qm good");
    home.ok(&["merge", "good"]);

    let guilty = format!(
        r"{MARKERS} >>edited; {MARKERS} >lock; printf '>>>>>>> main\r\n' >half
          git add .; git commit -qm bad"
    );
    work(&home, "bad", &[], &guilty);
    assert_has(&home.exits(1, &["merge", "bad"]), "conflict markers to edited, half, lock;");
}

#[test]
fn a_whole_task_goes_by_keyboard_through_a_conflict_to_a_squash() {
    for (cols, rows) in [(160, 40), (50, 20)] {
        let home = project();
        listener(&home, "job");
        edit(&home, "job", "echo job >app.txt; git commit -qam 'Fix the total'");
        home.shell("echo main >app.txt; git commit -qam main");
        let window = Window::open(&home, Host::sized(cols, rows), &[]);
        window.wait_for("ready").prefix("e").wait_for("conflict").send("X");
        wait_typed(&home, "conflicts with main in app.txt. Commit your work, run git merge main ");
        edit(
            &home,
            "job",
            "git merge main || echo both >app.txt; git commit -qam m; echo x >loose",
        );
        until_equal(|| home.session("job")["ahead"].clone(), 2);

        window
            .prefix("g")
            .wait_for("+both")
            .send("M")
            .wait_for("Merge 2 commits of job into main?");
        window.send("s").wait_for("› Fix the total").send("s\r").wait_for("Commit 1 file first");
        window.send("\x15\r").wait_for("needs a message").send("Add x\r");
        window.wait_for("merged agents/job into main, squashed").wait_for("remove job").send("y");
        until_equal(|| home.sessions().len(), 0);
        window.wait_for("start a session");
        let message = home.shell("git log -1 --format=%B");
        assert_has(&message, "Fix the totals\n\n- Fix the total\n- Add x\n");
        assert_eq!(home.shell("cat app.txt loose; git rev-list --count HEAD"), "both\nx\n3\n");
    }
}

#[test]
fn no_shell_is_asked_to_resolve_a_conflict() {
    for shell in ["shell", "my-shell"] {
        let home = project();
        home.write("state/agents/my-shell.toml", "command = [\"sh\"]\nshell = true\n");
        home.ok(&["new", "-n", "job", "--worktree", "-a", shell]);
        edit(&home, "job", "echo job >app.txt; git commit -qam job");
        home.shell("echo main >app.txt; git commit -qam main");
        let window = Window::open(&home, Host::sized(160, 40), &[]);
        window.wait_for("job").prefix("e").wait_for("conflict").send("X");
        window.wait_for("no agent runs in job");
    }
}

#[test]
#[ignore = "needs bubblewrap and the test user"]
fn a_private_clone_is_given_the_branch_that_it_conflicts_with() {
    let home = users_home("bwrap");
    hand_over(&home, "bwrap");
    let agent = r#"echo job >app.txt; git commit -qam job; echo ready; read prompt
                   name=${prompt#*git merge }; git merge ${name%% *} || echo both >app.txt
                   git commit -qam resolved; echo resolved; read _
                   echo again >app.txt; git commit -qam again; echo again; exec cat"#;
    home.ok(&["new", "-n", "job", "--worktree", "--", "sh", "-c", agent]);
    home.wait_for("job", "ready");
    home.shell("echo main >app.txt; git commit -qam main");
    home.walk("chown -R --reference=.. .");
    wait_marked(&home, "job", "conflicting");
    let window = Window::open(&home, Host::sized(160, 40), &[]);
    window.wait_for("ready").prefix("e").send("X");
    home.wait_for("job", "(?m)^resolved");
    wait_marked(&home, "job", Value::Null);

    home.ok(&["merge", "job", "--squash"]);
    wait_marked(&home, "job", "merged");
    assert_eq!(home.ok(&["diff", "job"]), "");
    home.ok(&["keys", "job", "enter"]);
    home.wait_for("job", "again");
    assert_has(&home.ok(&["diff", "job"]), "-both\n+again\n");
    home.ok(&["merge", "job", "--squash"]);
    assert_eq!(home.file("project/app.txt"), "again\n");

    // A squash brings the sandbox's files home as a merge does.
    home.shell("printf '#!/bin/sh\\ntrue\\n' >.git/hooks/pre-push");
    assert_has(&home.exits(1, &["push", "job"]), "may have changed your pre-push hook");
    home.ok(&["rm", "job", "--force"]);
}
