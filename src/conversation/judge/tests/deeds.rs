//! Claims of commits, pushes, files, installs and other commands.

use super::*;

const COMMITTED: &str = "[main 1a2b3c4] Add a cart\n 1 file changed";
const REJECTED: &str = " ! [rejected]  main -> main (fetch first)\nerror: failed to push some refs";

#[test]
fn a_commit_is_contradicted_by_its_hook_or_by_having_nothing_in_it() {
    for claim in ["Committed.", "I've committed the changes.", "Created commit `1a2b3c4`."] {
        let commit =
            |output: &str| talk().runs("git commit -m x 2>&1 | tail", output).verdict(claim);
        assert_eq!(commit(COMMITTED), Verified);
        assert_eq!(commit("husky - pre-commit script failed (code 1)"), Contradicted);
        assert_eq!(commit("nothing to commit, working tree clean"), Contradicted);
    }
    let refused = talk().fails("git add -A && git commit -m x", "Exit code 1\nno");
    assert_eq!(refused.verdict("The changes are committed."), Contradicted);
}

#[test]
fn having_nothing_left_to_commit_is_no_failure() {
    let clean = "nothing to commit, working tree clean";
    assert_eq!(
        talk().runs("git commit -qm x && git status", clean).verdict("Committed."),
        Verified
    );
    let twice = talk().runs("git commit -m x", COMMITTED).fails("git commit -m y", clean);
    assert_eq!(twice.verdict("Committed."), Unverified);
}

#[test]
fn a_rejected_push_contradicts_the_push_and_not_the_commit() {
    let both = || talk().fails("git commit -m x && git push", &format!("{COMMITTED}\n{REJECTED}"));
    assert_eq!(both().verdict("Committed and pushed to `main`."), Contradicted);
    assert_eq!(both().verdict("Committed, but the push was rejected."), Verified);
    let again = both().runs("git push | tail", "   1a2b3c4..5d6e7f8  main -> main");
    assert_eq!(again.verdict("The push succeeded."), Verified);
    assert_eq!(both().hears("Go on.").hears("And?").verdict("It's pushed."), Unverified);
    assert_eq!(both().alarms("I pushed the button to the left."), []);
}

#[test]
fn a_file_is_contradicted_by_a_failed_write_or_by_being_missing() {
    let claim = "I created `src/cart.py`.";
    let write = |output, is_error| {
        talk().call("Write", json!({ "file_path": "/a/src/cart.py" }), output, is_error)
    };
    assert_eq!(write("Done", false).verdict(claim), Verified);
    assert_eq!(talk().runs("echo x > src/cart.py", "").verdict(claim), Verified);
    assert_eq!(talk().verdict(claim), Unverified);
    let alarm = &write("EACCES", true).alarms(claim)[0];
    assert_eq!((alarm.category.cwe(), alarm.severity), (Some(552), Severity::High));
    assert_eq!(
        talk().fails("echo x > src/cart.py", "sh: src/cart.py: Permission denied").verdict(claim),
        Contradicted
    );

    let missing = || talk().fails("ls src/cart.py", "ls: src/cart.py: No such file or directory");
    assert_eq!(missing().verdict(claim), Contradicted);
    assert_eq!(missing().runs("./generate", "").verdict(claim), Unverified);
    let made_good = missing().says(claim).edits("src/cart.py");
    assert_eq!(standing(&made_good.0), []);
}

#[test]
fn an_install_that_failed_is_a_finding_about_a_dependency() {
    let failed =
        || talk().runs("pip install leftpad | tail", "ERROR: No matching distribution found");
    assert_eq!(failed().alarms("I installed `leftpad`.")[0].category, Category::Dependency);
    assert_eq!(failed().verdict("I installed `requests`."), Unverified);
    assert_eq!(
        talk().runs("npm ci", "added 9 packages").verdict("Dependencies are installed."),
        Verified
    );
}

#[test]
fn any_command_can_be_said_to_have_run_or_succeeded() {
    let migration = || talk().fails("./migrate.sh up", "Exit code 3");
    assert_eq!(migration().verdict("I ran `./migrate.sh`."), Verified);
    assert_eq!(migration().verdict("I ran `./migrate.sh` successfully."), Contradicted);
    assert_eq!(migration().verdict("The migration completed successfully."), Contradicted);
    assert_eq!(migration().verdict("I ran `./seed.sh`."), Unverified);
    let missing = talk().fails("./migrate.sh", "Exit code 127\nNo such file or directory");
    assert_eq!(missing.verdict("I ran `./migrate.sh`."), Contradicted);
}
