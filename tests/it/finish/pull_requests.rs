//! `push --pr`, with stand-ins that answer as `gh` and `glab` do.

use super::*;

/// Its remote has this address, but is a folder. Only git and the stand-ins are on the PATH.
fn project_at(address: &str) -> Home {
    let mut home = project();
    home.shell(&format!(
        "git init -q --bare ../remote; git remote add origin {address}; git switch -qc next
         git update-ref refs/remotes/origin/next HEAD; git branch -qu origin/next
         git commit -q --allow-empty -m 'not pushed'
         for tool in git sh chmod cat; do ln -s $(command -v $tool) ../bin; done"
    ));
    home.install("ssh", r#"[ "$1" = -G ] || exec git receive-pack $TEST_ROOT/remote"#);
    home.set("PATH", home.path("bin"));
    work(&home, "job", &[], "echo job >app.txt; git commit -qam '--web $(id)' -m Why.");
    home
}

fn stand_in(home: &Home, program: &str, answer: &str) {
    home.install(program, &format!(r#"printf '%s\n' "$@" >$TEST_ROOT/{program}; {answer}"#));
}

#[test]
fn github_gets_a_pull_request_after_the_push() {
    let home = project_at("git@github.example:pat/shop.git");
    stand_in(&home, "glab", "true");
    assert_has(&home.exits(1, &["push", "job", "--pr"]), "needs `gh`");
    assert_eq!(home.shell("git -C ../remote branch"), "");

    stand_in(&home, "gh", "echo 'please run:  gh auth login' >&2; exit 4");
    let failure = home.exits(1, &["push", "job", "--pr"]);
    assert_has(&failure, "pushed agents/job to origin, but opened no pull request");
    assert_has(&failure, "gh auth login");

    let link = "https://github.example/pat/shop/pull/7";
    stand_in(&home, "gh", &format!("echo {link}"));
    assert_has(&home.ok(&["push", "job", "--pr"]), &format!("opened {link}"));
    let words = "pr\ncreate\n--head\nagents/job\n--base\nnext\n--title=--web $(id)\n--body=Why.\n";
    assert_eq!(home.file("gh"), words);

    home.shell("git remote add upstream git@github.example:firm/shop.git");
    let exists = format!("echo 'a pull request for branch x already exists:\n{link}' >&2; exit 1");
    stand_in(&home, "gh", &exists);
    assert_has(&home.ok(&["push", "job", "--pr"]), &format!("updated {link}"));
    assert_has(&home.file("gh"), "--head\npat:agents/job\n");
}

#[test]
fn a_key_opens_a_merge_request_with_the_program_that_knows_the_host() {
    let home = project_at("ssh://git@code.example/team/shop.git");
    assert_has(&home.exits(1, &["push", "job", "--pr"]), "needs `gh` or `glab`");
    stand_in(&home, "gh", "exit 1");
    stand_in(&home, "glab", "echo https://code.example/mr/5");
    let window = Window::open(&home, Host::sized(160, 40), &[]);
    window.wait_for("exited").prefix("e").send("O").wait_for("open a pull request?").send("y");
    window.wait_for("opened https://code.example/mr/5");
    assert_eq!(home.file("gh"), "auth\nstatus\n--hostname=code.example\n");
    assert_has(&home.file("glab"), "--yes\n--source-branch\nagents/job\n--target-branch\nnext\n");
    assert_eq!(home.shell("git -C ../remote show agents/job:app.txt"), "job\n");
}
