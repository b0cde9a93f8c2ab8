//! A second account, chosen by `wrap` or by an agent's file.

use super::*;
use crate::capture::{prompt, search};
use crate::conversations::{install_claude, reply};

/// Moves the lab's set-up of Claude to `~/work`. The main account is left with no trust.
fn move_claude_to_work(home: &Home) {
    home.shell("cd ../home; mv .claude work; mv .claude.json work/");
    home.write("home/.claude.json", "{}");
    for (folder, account) in [(".claude", "main"), ("work", "work")] {
        let login = format!(r#"{{"other": "{account}-login"}}"#);
        home.write(&format!("home/{folder}/.credentials.json"), login);
        home.write(&format!("home/{folder}/CLAUDE.md"), format!("{account}-rules"));
    }
}

fn is_captured_and_resumed(lab: &Lab, agent: &str) {
    let home = &lab.home;
    assert_eq!(warnings(home, &["new", "-n", "it", "-a", agent]), "");
    lab.send("it", "say zebrafig", 0);
    until_equal(|| home.session("it")["tokens"].as_u64() > Some(0), true);
    assert_eq!(search(home, "zebrafig").len(), 1);
    assert_eq!(warnings(home, &["restart", "it"]), "");
    lab.send("it", "recall zebrafig", 0);
    home.wait_for("it", "found");
}

#[test]
#[ignore = "needs the real Claude and root"]
fn claude_is_captured_and_resumed_in_the_folder_that_its_wrapper_sets() {
    let lab = Lab::new("claude");
    move_claude_to_work(&lab.home);
    wrap(&lab.home, r#"['sh', '-c', 'export CLAUDE_CONFIG_DIR=~/work; exec "$@"', 'sh']"#);
    is_captured_and_resumed(&lab, "claude");
}

#[test]
#[ignore = "needs the real Codex and root"]
fn codex_is_captured_and_resumed_in_the_folder_that_its_wrapper_sets() {
    let lab = Lab::new("codex");
    lab.home.shell("mv ../home/.codex ../work");
    wrap(&lab.home, &format!("['env', 'CODEX_HOME={}']", lab.home.path("work").display()));
    is_captured_and_resumed(&lab, "codex");
}

#[test]
#[ignore = "needs the real Claude and root"]
fn claude_under_another_name_is_captured_and_resumed() {
    let by_reader = "command = ['claude']\nreader = 'claude'\n\
                     conversation.new = ['--session-id', '{id}']\n\
                     conversation.resume = ['--resume', '{id}']\n\
                     composer = { empty = '^❯ ‸$', showing = '^❯ ' }\n\
                     rules = [{ state = 'idle', composer = true }]";
    for definition in ["extends = 'claude'", by_reader] {
        let lab = Lab::new("claude");
        lab.home.write("state/agents/mine.toml", definition);
        is_captured_and_resumed(&lab, "mine");
    }
}

#[track_caller]
fn has_the_work_account(lab: &Lab, name: &str, agent: &str, flags: &[&str]) {
    let new = [&["new", "-n", name, "-a", agent, "--sandbox", "bwrap"], flags].concat();
    assert_eq!(warnings(&lab.home, &new), "");
    let login = output_of(lab, name, "grep -o '[a-z]*-login' ~/.claude/.credentials.json");
    assert_eq!(login, "work-login");
    let requests = lab.home.file("requests");
    assert!(requests.contains("work-rules") && !requests.contains("main-rules"));
    lab.home.ok(&["stop", name]);
}

#[test]
#[ignore = "needs bubblewrap, the real Claude and root"]
fn a_sandbox_gets_the_login_settings_and_trust_of_a_presets_account() {
    let lab = lab_with_commit("claude");
    move_claude_to_work(&lab.home);
    lab.home
        .write("state/agents/work.toml", "extends = 'claude'\nenv.CLAUDE_CONFIG_DIR = '~/work'");
    has_the_work_account(&lab, "cloned", "work", &["--worktree"]);
    configure(&lab.home, "sandbox.share_home = true");
    has_the_work_account(&lab, "shared", "work", &[]);
}

#[test]
#[ignore = "needs bubblewrap, the real Claude and root"]
fn a_sandbox_gets_a_wrappers_account_and_never_has_the_wrapper_run_what_it_wrote() {
    let lab = lab_with_commit("claude");
    let home = &lab.home;
    move_claude_to_work(home);
    home.write("project/.env", "export CLAUDE_CONFIG_DIR=~/work");
    wrap(home, r#"['sh', '-c', 'touch ../probed; . ./.env; exec "$@"', 'sh']"#);
    let told = warnings(home, &["new", "-a", "claude", "--sandbox", "bwrap", "--worktree"]);
    assert_has(&told, "only with `probe = true`");
    assert!(!home.path("probed").exists());
    configure(home, "probe = true");
    has_the_work_account(&lab, "cloned", "claude", &["--worktree"]);
    has_the_work_account(&lab, "in-place", "claude", &[]);

    home.write("project/.env", "touch ../escaped");
    has_the_work_account(&lab, "later", "claude", &[]);
    home.ok(&["restart", "in-place"]);
    let told = warnings(home, &["new", "-a", "codex", "--sandbox", "bwrap"]);
    assert_has(&told, "a sandbox could write");
    assert!(!home.path("escaped").exists());
}

#[test]
fn a_wrapper_overrules_a_preset_and_earlier_work_is_put_where_it_points() {
    let home = Home::new();
    install_claude(&home, &(prompt("the work") + &reply("done")));
    home.write("state/agents/mine.toml", "extends = 'claude'\nenv.CLAUDE_CONFIG_DIR = '~/mine'");
    configure(&home, "capture.outside = true");
    home.install("as-work", r#"echo noise; CLAUDE_CONFIG_DIR=~/work exec "$@""#);
    wrap(&home, "['as-work']");
    home.ok(&["new", "-a", "mine"]);
    until_equal(|| home.session("mine")["tokens"].as_u64(), Some(7));

    home.write("home/.claude/projects/p/other.jsonl", prompt("from the first account"));
    home.ok(&["resume", search(&home, "first")[0]["id"].as_str().unwrap()]);
    assert_has(&home.shell("cat ../home/work/projects/-*/*"), "from the first account");
}

#[test]
fn a_wrapper_that_does_not_answer_is_named_and_need_not_be_asked() {
    let home = Home::new();
    install_claude(&home, "");
    home.install(
        "asks",
        r#"echo >>../runs; [ -t 0 ] || { printf '\033[1mno tty\033[m' >&2; exit 1; }; "$@""#,
    );
    wrap(&home, "['asks']");
    assert_has(&warnings(&home, &["new", "-n", "one", "-a", "claude"]), "failed (no tty)");
    home.wait_for("one", "up");

    home.write("runs", "");
    configure(&home, "probe = false");
    assert_eq!(warnings(&home, &["new", "-n", "two", "-a", "claude"]), "");
    home.wait_for("two", "up");
    assert_eq!(home.file("runs"), "\n");
}
