//! Files and repositories that are out of the ordinary.

use super::*;

#[test]
fn any_name_and_any_line_ending_is_traced() {
    let home = project();
    home.shell("echo '*.bat text eol=crlf' >.gitattributes; git add -A; git commit -qm endings");
    home.shell("git config blame.ignoreRevsFile missing");
    let names = ["-a", "a b", "日本.txt", "tab\t\"quoted\"", "new\nline", "*", ":(top)", "run.bat"];
    work(&home, "job", &[], r#"printf 'one\r\ntwo' >crlf; echo x >"$(printf 'caf\351')""#);
    for name in names {
        std::fs::write(format!("{}/{name}", dir_of(&home, "job")), "first\nsecond\n").unwrap();
    }
    assert_eq!(commit(&home, "job", "Odd").unwrap(), "committed on agents/job");
    home.ok(&["merge", "job"]);
    assert_eq!(home.file("project/run.bat"), "first\r\nsecond\r\n");
    for name in names.into_iter().chain(["crlf"]) {
        assert_eq!(marks(&home, name), "++", "{name}");
    }
    home.shell(r#"ln -s "$(printf 'caf\351')" link; tr -d '\r' <crlf >lf; mv lf crlf"#);
    assert_eq!([marks(&home, "link"), marks(&home, "crlf")], ["+", "++"]);
}

#[test]
fn what_has_no_lines_is_passed_over_and_a_huge_file_is_named() {
    let home = project();
    let script = "head -c 99 /dev/zero >blob; ln -s app.txt link; touch empty; git rm -q .gitignore
        seq 300000 >huge; git add -A; git commit -qm odd";
    work(&home, "job", &[], script);
    assert_has(&home.ok(&["merge", "job"]), "not traced: huge");
    assert!(traces(&home, "main").is_empty());
    assert_has(&home.ok(&["blame", "huge:7"]), "unknown");
    assert_has(&home.exits(1, &["blame", "blob"]), "blob is a binary file");
    assert_eq!(marks(&home, "empty"), "");
}

#[test]
fn a_submodules_lines_are_unknown_and_hold_nothing_up() {
    let home = project();
    home.shell(
        "git config --global protocol.file.allow always
         git init -q ../lib; (cd ../lib; echo 1 >code; git add .; git commit -qm lib)
         git submodule -q add ../lib lib; git commit -qm lib",
    );
    work(&home, "job", &[], &format!("{ADD_FUNCTION}; echo 2 >>lib/code"));
    assert_eq!(commit(&home, "job", "Both").unwrap(), "committed on agents/job");
    home.ok(&["merge", "job"]);
    assert_eq!([marks(&home, "app.txt"), marks(&home, "lib/code")], [FUNCTION_MARKS, ".."]);
}

#[test]
fn a_sparse_checkout_gets_traces_and_stays_sparse() {
    let home = with_work();
    home.ok(&["merge", "job"]);
    home.shell("git sparse-checkout set --no-cone /app.txt /.agents/team.toml");
    work(&home, "next", &[], "echo more >>app.txt; git commit -qam more");
    home.ok(&["merge", "next"]);
    assert_eq!(writers(&home, "app.txt").join(" "), ". . . job job job job next");
    assert_eq!(
        in_worktree(&home, "next", "git status --porcelain; ls .agents/traces | wc -l"),
        "1\n"
    );
}

#[test]
fn a_repository_with_sha256_names_and_a_user_with_no_name_get_traces() {
    let home = Home::new();
    add_scribe(&home);
    let git = "git -c user.name=Pat -c user.email=pat@example.com";
    home.shell(&format!(
        "git init -q -b main --object-format=sha256; git config user.useConfigOnly true
         seq 3 >app.txt; git add -A; {git} commit -qm first"
    ));
    home.ok(&["team", "init"]);
    work(&home, "job", &[], &format!("{ADD_FUNCTION}; {git} commit -qam 'Add up'"));
    home.ok(&["merge", "job"]);
    assert_eq!(marks(&home, "app.txt"), FUNCTION_MARKS);
}

#[test]
fn a_shallow_and_a_partial_clone_get_traces() {
    let home = project();
    home.shell("git config uploadpack.allowFilter true");
    for (name, option) in [("shallow", "--depth=1"), ("partial", "--filter=blob:none")] {
        let dir = format!("../{name}");
        home.shell(&format!("git clone -q {option} file://$PWD {dir}"));
        home.ok(&["team", "trust", "-C", &dir]);
        work(&home, name, &["-C", &dir], &format!("{ADD_FUNCTION}; git commit -qam 'Add up'"));
        home.ok(&["merge", name]);
        assert_eq!(marks(&home, &format!("{dir}/app.txt")), FUNCTION_MARKS);
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn where_commits_are_signed_the_traces_are_too() {
    let home = project();
    home.shell(
        r#"ssh-keygen -q -t ed25519 -N '' -f ../key
           echo "pat@example.com $(cat ../key.pub)" >../signers
           git config gpg.format ssh; git config user.signingKey $TEST_ROOT/key
           git config gpg.ssh.allowedSignersFile $TEST_ROOT/signers
           git config commit.gpgSign true"#,
    );
    work(&home, "job", &[], ADD_FUNCTION);
    commit(&home, "job", "Add up").unwrap();
    let signatures = home.shell("git log --format='%G? %s' main..agents/job");
    assert_eq!(signatures, "G Record which lines the agent wrote\nG Add up\n");
}
