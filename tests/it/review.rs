//! Worktrees, the diff pane, and bringing work home.

use agents::terminal::attr;

use crate::harness::*;

pub fn repository(home: &Home) {
    home.write(
        "home/.gitconfig",
        "[user]\nname = Pat\nemail = pat@example.com\n[safe]\ndirectory = *\n",
    );
    home.write("project/app.txt", "one\nlet total = old_sum(items);\nthree\n");
    home.write("project/.gitignore", ".env\n");
    home.shell("git init -q -b main; git add -A; git commit -qm first");
}

/// Runs a script in a new worktree session, to its end.
pub fn work(home: &Home, name: &str, flags: &[&str], script: &str) {
    home.ok(&[&["new", "-n", name, "--worktree"], flags, &["--", "sh", "-ec", script]].concat());
    home.wait_until(name, "exited");
    assert_eq!(home.session(name)["exit_code"], 0, "{}", home.ok(&["read", name]));
}

#[test]
fn a_worktree_has_its_branch_its_copies_and_its_set_up() {
    let home = Home::new();
    assert_has(&home.exits(1, &["new", "--worktree"]), "needs a git repository");
    repository(&home);
    home.write("project/.env", "from-main");
    home.write("state/config.toml", "[worktree]\ncopy = ['.env']\nsetup = 'echo set up >>.env'\n");
    work(&home, "fix login", &[], "cat .env");
    let session = home.session("fix login");
    assert_eq!(session["branch"], "agents/fix-login");
    assert_eq!(session["project"], home.path("project").to_str().unwrap());
    home.ok(&["restart", "fix login"]);
    home.wait_until("fix login", "exited");
    assert_eq!(home.ok(&["read", "fix login"]).trim(), "from-mainset up");
    home.ok(&["rm", "fix login"]);
    assert_has(&home.exits(1, &["new", "--worktree", "--", "no-such-program"]), "no program");
    assert_eq!(
        home.shell("git branch; git worktree list | wc -l; ls ../state/worktrees"),
        "* main\n1\n"
    );
}

pub fn work_is_merged_or_kept(home: &Home, flags: &[&str]) {
    work(home, "good", flags, "echo good >app.txt; git commit -qam good");
    work(home, "clash", flags, "echo clash >app.txt; git commit -qam clash; touch loose");
    assert_has(&home.exits(1, &["rm", "good"]), "1 unmerged commit and 0 uncommitted files");
    assert_has(&home.ok(&["merge", "good"]), "into main");
    assert_eq!(home.shell("cat app.txt; git log -1 --format=%an"), "good\nPat\n");
    home.ok(&["rm", "good"]);

    assert_has(&home.exits(1, &["rm", "clash"]), "1 unmerged commit and 1 uncommitted file");
    assert_has(&home.exits(1, &["merge", "clash"]), "not committed");
    home.shell("rm ../state/worktrees/*/project/loose");
    let refusal = home.exits(1, &["merge", "clash"]);
    assert_has(&refusal, "conflicts with main in app.txt");
    let advised = refusal.split_whitespace().nth_back(1).unwrap();
    let in_worktree =
        format!("cd ../state/worktrees/*/project; git -c safe.directory='*' rev-parse {advised}");
    assert_eq!(home.shell(&in_worktree), home.shell("git rev-parse HEAD"));
    assert_eq!(home.shell("git status --porcelain; cat app.txt"), "good\n");
    home.ok(&["push", "clash"]);
    assert_eq!(home.shell("git -C ../remote show agents/clash:app.txt"), "clash\n");

    work(home, "scrap", flags, "touch notes");
    home.ok(&["rm", "scrap", "--discard"]);
}

#[test]
fn work_is_merged_pushed_and_never_lost_unasked() {
    let home = Home::new();
    repository(&home);
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    work_is_merged_or_kept(&home, &[]);
}

#[test]
fn the_diff_follows_edits_and_comments_become_one_prompt() {
    let home = Home::new();
    repository(&home);
    let script = "stty raw -echo; printf ready; exec cat >$TEST_ROOT/project/job";
    home.ok(&["new", "-n", "job", "--worktree", "--", "sh", "-c", script]);
    let edit = |script: &str| home.shell(&format!("cd ../state/worktrees/*/project; {script}"));
    let window = Window::open(&home, Host::sized(200, 40), &[]);
    window.wait_for("ready").prefix("g").wait_for("Nothing has changed");
    edit(
        "sed -i s/old_sum/new_sum/ app.txt; git commit -qam wip
         echo '{}' >.mcp.json; head -c 9000 /dev/zero >blob; seq 900000 >huge",
    );
    window
        .wait_for("4 files")
        .wait_for("! tools run this")
        .wait_for("binary")
        .wait_for("+{}")
        .send("\t")
        .wait_for("+let total = new_sum");
    assert_ne!(window.style_of("new_sum").attrs & attr::INVERSE, 0);
    assert_eq!(window.style_of("let total").attrs & attr::INVERSE, 0);
    window
        .send("jjjcwhy?\r")
        .wait_for("↳ why?")
        .send("jcand this\r")
        .wait_for("2 to send")
        .send("s");
    home.received(
        "job",
        "Please address these review comments on your changes.\n\n\
         app.txt:2\n> let total = new_sum(items);\nwhy?\n\n\
         app.txt:3\n> three\nand this\r",
    );
    window.send("\t\tG").send("G").wait_for("@@ -0,0").send("G").wait_for("The first 1 MiB");

    edit("rm huge");
    window
        .wait_for("3 files")
        .wait_for(" +2 -1")
        .prefix("e")
        .send("x")
        .wait_for("Stop and remove")
        .send("y")
        .wait_for("1 unmerged commit and 2 uncommitted files")
        .send("nq");
    window.send("Call of it\r").wait_for("committed on").send("My").wait_for("merged agents/job");
    assert_has(&home.file("project/app.txt"), "new_sum");
}

#[test]
fn the_launcher_offers_a_worktree_where_an_agent_already_works() {
    let home = Home::new();
    repository(&home);
    home.install("codex", "exec cat");
    let window = home.open(&[]);
    window
        .wait_for("start a session")
        .send("\r")
        .wait_for("without a sandbox")
        .send("codex")
        .wait_for("edits   this folder")
        .send("\r")
        .wait_focus("1 codex")
        .wait_for("· host");
    window
        .prefix("n")
        .wait_for("Your shell")
        .send("codex")
        .wait_for("a worktree and branch")
        .send("\r")
        .wait_focus("2 codex-2");
    assert_eq!(home.session("codex")["worktree"], false);
    assert_eq!(home.session("codex-2")["worktree"], true);
}

#[test]
fn a_sandbox_that_cannot_start_starts_no_session() {
    let mut home = Home::new();
    home.set("PATH", home.path("bin"));
    assert_has(&home.exits(1, &["new", "--sandbox", "bwrap"]), "install the package `bubblewrap`");
    assert_has(&home.exits(1, &["new", "--sandbox", "podman"]), "install the packages `podman`");
    assert_has(
        &home.exits(1, &["new", "--sandbox", "bwrap", "-C", "~"]),
        "start it in a project's folder",
    );
    assert_has(&home.exits(1, &["new", "--network", "none"]), "only a sandbox");
    home.write("state/config.toml", "sandbox.default = 'bubblewrap'");
    assert_has(&home.exits(1, &["new"]), "config.toml:1");
    assert!(home.sessions().is_empty());
}

#[test]
fn slow_work_shows_in_the_bar_and_refused_comments_stay() {
    let home = Home::new();
    repository(&home);
    work(&home, "job", &[], "echo changed >app.txt");
    home.install("hook", "until [ -e $TEST_ROOT/go ]; do sleep 0.02; done");
    home.shell("cp ../bin/hook .git/hooks/pre-commit");
    let window = Window::open(&home, Host::sized(200, 40), &[]);
    window
        .wait_for("exited")
        .prefix("g")
        .wait_for("+changed")
        .send("jcwhy?\r")
        .wait_for("1 to send");
    home.shell(&format!("mkdir ../state/sessions/{}/queue.json.new", home.session("job")["id"]));
    window.send("s").wait_for("cannot save").wait_for("1 to send");
    window.send("Cdone\r").wait_for("committing job…");
    home.write("go", "");
    window.wait_for("committed on").wait_gone("committing job…");
}
