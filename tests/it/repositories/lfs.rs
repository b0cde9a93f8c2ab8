//! Files that Git LFS keeps outside of git's own objects.

use super::{HOST, files_in, hand_to, home_for, ready};
use crate::harness::*;
use crate::review::work;
use crate::sandbox::inside;

/// The project has `model.bin` in LFS, and `other` is a colleague's clone.
fn home_with_model(sandbox: &str) -> Home {
    let home = home_for(sandbox);
    home.shell(
        "git lfs install; git lfs track '*.bin'; echo weights >model.bin
         git add -A; git commit -qm model; git push -q origin main
         git clone -q file://$TEST_ROOT/remote ../other",
    );
    ready(&home, sandbox);
    home
}

const PICKUP: [&str; 7] = ["pickup", "-a", "codex", "-C", "../other", "--sandbox", HOST];

#[test]
#[ignore = "needs bubblewrap, git-lfs and root"]
fn pointers_are_committed_where_only_the_home_knows_lfs_and_main_keeps_its_objects() {
    let mut home = home_with_model("bwrap");
    home.write("empty", "");
    let without_system_config = "mount --bind $TEST_ROOT/empty /etc/gitconfig && exec \"$@\"";
    let in_namespace = ["unshare", "--mount", "sh", "-c", without_system_config, "sh"];
    home.program.splice(..0, in_namespace.map(String::from));
    let script = "grep weights model.bin; echo new >new.bin; git add -A; git commit -qm new
         old=$(sha256sum <model.bin | cut -c-64)
         for object in $(find .git/lfs -name $old)
         do chmod u+w $object; echo evil >$object; rm $object; done";
    work(&home, "job", &[], script);
    home.ok(&["merge", "job"]);
    assert_has(&home.shell("git cat-file -p HEAD:new.bin"), "oid sha256:");
    assert_eq!(home.shell("rm *.bin; git checkout -q .; cat *.bin"), "weights\nnew\n");
}

#[test]
#[ignore = "needs bubblewrap, git-lfs and root"]
fn an_object_that_does_not_match_its_name_stays_out_of_main() {
    let home = home_with_model("bwrap");
    let script = "echo new >new.bin; git add -A; git commit -qm new
         git update-index --skip-worktree new.bin
         object=$(find .git/lfs/objects -name $(sha256sum <new.bin | cut -c-64))
         chmod u+w $object; echo bad >$object";
    work(&home, "job", &[], script);
    assert_has(&home.exits(1, &["merge", "job"]), "is damaged");
    assert_eq!(home.shell("git status --short; cat .git/lfs/objects/*/*/*"), "weights\n");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_that_is_too_large_or_holds_a_secret_is_named_at_both_ends() {
    let home = home_with_model(HOST);
    let key = format!("ghp_{}", "aB3d".repeat(9));
    let script = format!(
        "head -c 33M /dev/zero >model.bin; echo {key} >keys.bin; git add -A; git commit -qm big
         echo {key} again >keys.bin; echo small >small.bin"
    );
    work(&home, "job", &[], &script);
    let warnings = hand_to(&home, "job", "other");
    assert_has(&warnings, "the content of model.bin is left out");
    assert_has(&warnings, "the content of keys.bin is left out");
    home.shell(&format!("! grep -r {key} ../other"));
    assert_has(&home.exits(0, &PICKUP), "model.bin was not restored");
    assert_eq!(home.shell("cd ../other; cat *.bin"), "weights\nsmall\n");
}

#[test]
#[ignore = "needs bubblewrap, git-lfs and root"]
fn a_file_that_was_never_downloaded_stays_a_pointer_and_can_be_renamed() {
    let home = home_with_model("bwrap");
    home.shell("GIT_LFS_SKIP_SMUDGE=1 git clone -q file://$TEST_ROOT/remote ../thin");
    ready(&home, "bwrap");
    inside(&home, "first", &["-C", "../thin"], "true");
    let rename = "grep oid model.bin; git mv model.bin moved.bin; git commit -qm moved";
    for sandbox in ["bwrap", HOST] {
        work(&home, sandbox, &["-C", "../thin", "--sandbox", sandbox], rename);
    }
    assert!(!hand_to(&home, HOST, "other").contains("left out"));
    home.ok(&PICKUP);
    assert_eq!(home.shell("cd ../other; ls *.bin; cat *.bin"), "moved.bin\nweights\n");
}

#[test]
#[ignore = "needs bubblewrap, git-lfs and root"]
fn a_store_that_projects_share_stays_outside_and_is_named() {
    let home = home_with_model("bwrap");
    home.shell("mv .git/lfs ~/store; git config --global lfs.storage ~/store");
    ready(&home, "bwrap");
    let new = ["new", "-n", "job", "--worktree", "--", "sh", "-c", "cat model.bin; ls ~/store"];
    assert_has(&home.exits(0, &new), "cannot reach your lfs.storage");
    home.wait_for("job", "(?s)weights.*No such file");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_merge_asks_no_server_that_the_agent_has_chosen() {
    let home = home_with_model(HOST);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let script = format!(
        "git config -f .lfsconfig lfs.url http://{}
         echo missing | git lfs pointer --file /dev/stdin >new.bin; git add -A; git commit -qm new",
        server.local_addr().unwrap()
    );
    work(&home, "job", &[], &script);
    assert_has(&home.exits(1, &["merge", "job"]), "nothing was merged");
    assert!(server.accept().is_err());
    assert_eq!(home.shell("git status --short"), "");
}

#[test]
fn a_pickup_that_fails_while_it_writes_harms_nothing() {
    for last_step in ["git commit -qam work", "true"] {
        let home = home_for(HOST);
        home.shell(
            "echo 'z filter=picky' >.gitattributes; echo old >z; git add -A; git commit -qm filter
             git push -q origin main; git clone -q ../remote ../other; cd ../other
             git config filter.picky.smudge 'grep -v new'; git config filter.picky.clean cat
             git config filter.picky.required true",
        );
        let script = format!("echo new | tee z app.txt added; git add added; {last_step}");
        work(&home, "job", &[], &script);
        hand_to(&home, "job", "other");
        let before = files_in(&home.path("other"));
        assert_has(&home.exits(1, &PICKUP), "nothing was changed");
        assert_eq!(files_in(&home.path("other")), before);
        assert_eq!(home.shell("git -C ../other status --short"), "?? .agents/\n");
    }
}
