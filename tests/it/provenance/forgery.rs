//! An agent that writes, changes or hides traces itself.

use super::*;
use crate::sandbox::{as_user, hand_over, inside, users_home};

/// With the first trace as a pattern, it claims that trace's lines for another session, and then
/// changes the first.
const FORGE: &str = r#"cd .agents/traces; first=$(ls)
sed 's/"job"/"forger"/' $first >forged.json; sed -i 's/"scribe"/"nobody"/' $first; cd ../.."#;

fn assert_forgery_is_undone(home: &Home, before: &str) {
    let done = home.ok(&["merge", "evil"]);
    assert_has(&done, "undid the branch's own changes to .agents/traces/");
    assert_has(&done, "forged.json");
    assert_eq!(home.shell(&format!("git diff --diff-filter=a {before} -- .agents")), "");
    assert_eq!(traces(home, "main").len(), 2);
    assert_eq!(writers(home, "app.txt").join(" "), ". . . job job job job evil");
}

#[test]
fn a_trace_that_the_agent_planted_or_edited_does_not_reach_main() {
    let home = with_work();
    home.ok(&["merge", "job"]);
    home.shell("git tag before");
    work(&home, "evil", &[], &format!("{FORGE}; echo x >>app.txt; git add -A; git commit -qm x"));
    assert_forgery_is_undone(&home, "before");
    assert_eq!(in_worktree(&home, "evil", "git status --porcelain"), "");
}

#[test]
fn deleted_traces_come_back_and_a_reformatted_one_is_still_ours() {
    let home = with_work();
    home.ok(&["merge", "job"]);
    work(&home, "next", &[], "git rm -qr .agents/traces; echo x >>app.txt");
    assert_has(&commit(&home, "next", "Drop").unwrap(), "undid");
    let new = "$(git diff --name-only main -- .agents)";
    in_worktree(&home, "next", &format!("sed -i 's/^ *//' {new}; git commit -qam format"));
    assert_eq!(home.ok(&["merge", "next"]).trim(), "merged agents/next into main");
    assert_eq!(writers(&home, "app.txt").join(" "), ". . . job job job job next");
}

#[test]
fn a_trace_that_a_teammate_brought_is_left_alone() {
    let home = with_work();
    home.shell(
        "git switch -qc theirs; mkdir .agents/traces; echo {} >.agents/traces/theirs.json
         git add -A; git commit -qm theirs; git switch -q main",
    );
    in_worktree(&home, "job", "git merge -q theirs");
    assert_eq!(home.ok(&["merge", "job"]).trim(), "merged agents/job into main");
    assert_eq!(traces(&home, "main").len(), 2);
}

#[test]
fn no_trace_is_written_through_a_link() {
    let home = project();
    home.shell("mkdir ../outside");
    let work_with = |name: &str, script: &str| {
        work(
            &home,
            name,
            &[],
            &format!("{script}; echo {name} >{name}; git add -A; git commit -qm x"),
        );
    };
    work_with("top", "rm -r .agents; ln -s $TEST_ROOT/outside .agents");
    assert_has(&home.exits(1, &["merge", "top"]), "the branch has made .agents a link");

    let link = "ln -s $TEST_ROOT/outside .agents/traces";
    work_with("committed", link);
    work_with("ignored", &format!("{link}; echo traces >.agents/.gitignore"));
    assert_has(&home.ok(&["merge", "committed"]), "undid the branch's own changes");
    home.ok(&["merge", "ignored"]);
    assert_eq!([marks(&home, "committed"), marks(&home, "ignored")], ["+", "+"]);
    assert_eq!(home.shell("ls ../outside"), "");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_private_clone_in_bubblewrap_is_traced_and_cannot_hide_a_forgery() {
    in_a_private_clone("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn a_private_clone_in_podman_is_traced_and_cannot_hide_a_forgery() {
    in_a_private_clone("podman");
}

fn in_a_private_clone(kind: &str) {
    let home = users_home(kind);
    add_scribe(&home);
    hand_over(&home, kind);
    home.ok(&["team", "init"]);
    home.ok(&["team", "commit"]);
    work(&home, "job", &[], ADD_FUNCTION);
    let window = Window::open(&home, Host::sized(200, 40), &[]);
    window.wait_for("job").prefix("g").wait_for("add_them_all_up");
    window.send("CAdd up\r").wait_for("committed on agents/job");
    assert_has(&in_worktree(&home, "job", "git show --name-only"), ".agents/traces");
    home.ok(&["merge", "job", "--squash"]);
    home.ok(&["rm", "job"]);
    as_user(&home, "git tag before");

    // The forgery seems to be an old commit of somebody else's.
    let script = format!(
        "{FORGE}; git add -A; git commit -qm old --date=2020-01-01T00:00
         echo x >>app.txt; git commit -qam x"
    );
    work(&home, "evil", &[], &script);
    assert_forgery_is_undone(&home, "before");
    home.ok(&["push", "evil"]);
    assert_eq!(traces(&home, "origin/agents/evil"), traces(&home, "main"));
    assert_eq!(marks(&home, &format!("{}/app.txt", dir_of(&home, "evil"))), "...+++++");
    home.ok(&["rm", "evil"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_repository_that_a_sandbox_could_write_still_gets_traces() {
    let home = users_home("bwrap");
    add_scribe(&home);
    hand_over(&home, "bwrap");
    home.ok(&["team", "init"]);
    home.ok(&["team", "commit"]);
    inside(&home, "in-main", &[], "true");
    for (name, sandbox) in [("boxed", "bwrap"), ("free", "none")] {
        let script = format!("echo {name} >>app.txt; git commit -qam {name}");
        work(&home, name, &["--sandbox", sandbox], &script);
        home.ok(&["merge", name]);
    }
    assert_eq!(writers(&home, "app.txt").join(" "), ". . . boxed free");
}

#[test]
fn an_agent_gains_no_line_by_deleting_it_and_putting_it_back() {
    let home = with_work();
    home.ok(&["merge", "job"]);
    let script = "git rm -q app.txt; git commit -qm out; git checkout -q HEAD~ app.txt
        echo x >>app.txt; git commit -qam in";
    work(&home, "next", &[], script);
    home.ok(&["merge", "next"]);
    home.shell("git clone -q --depth 1 file://$PWD ../shallow");
    for path in ["app.txt", "../shallow/app.txt"] {
        assert_eq!(writers(&home, path).join(" "), ". . . job job job job next");
    }
}
