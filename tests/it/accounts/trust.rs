//! A worktree is trusted if its project is, and only then.

use super::*;

const SANDBOXED_WORKTREE: [&str; 3] = ["--worktree", "--sandbox", "bwrap"];
const TRUST_FILES: &str = "cd ../home
    cat .claude.json .codex/config.toml .gemini/trustedFolders.json .copilot/config.json";

fn times_run(home: &Home, file: &str) -> usize {
    home.shell(&format!("cat ../state/worktrees/*/project/{file}")).lines().count()
}

fn runs_unattended_in_a_sandboxed_worktree(agent: &'static str) {
    let lab = lab_with_commit(agent);
    let home = &lab.home;
    let new = [&["new", "-n", "it", "-a", agent][..], &SANDBOXED_WORKTREE].concat();
    let before = home.shell(TRUST_FILES);
    assert_eq!(warnings(home, &new), "");
    lab.send("it", "run echo once >>made", 0);
    assert_eq!(times_run(home, "made"), 1);
    home.ok(&["restart", "it"]);
    lab.send("it", "run echo twice >>made", 0);
    assert_eq!(times_run(home, "made"), 2);
    assert_eq!(home.shell(TRUST_FILES), before);

    // The user's own files are mounted then, and they know nothing of the worktree.
    configure(home, "sandbox.share_home = true");
    lab.start("shared", &SANDBOXED_WORKTREE);
    lab.send("shared", "say hello", 0);
}

fn still_asks_in_a_worktree_of_an_untrusted_project(agent: &'static str) {
    let lab = lab_with_commit(agent);
    lab.home.shell("git -C ../untrusted commit -q --allow-empty -m first");
    lab.start("it", &[&SANDBOXED_WORKTREE[..], &["-C", "../untrusted"]].concat());
    lab.home.wait_until("it", "blocked");
    assert_has(&lab.home.session("it")["reason"].to_string().to_lowercase(), "trust");
}

fn starts_unasked_in_a_plain_worktree(agent: &'static str) {
    let lab = lab_with_commit(agent);
    lab.start("it", &["--worktree", "--prompt", "say hello"]);
    until_equal(|| lab.home.session("it")["turns"].clone(), 1);
    lab.send("it", "recall hello", 0);
    lab.home.wait_for("it", "found");
    lab.home.ok(&["stop", "it"]);
    lab.home.ok(&["resume", "it", "-n", "guest"]);
    lab.send("guest", "say again", 0);
}

macro_rules! for_agents {
    ($test:ident: $($agent:ident),*) => {
        mod $test {$(
            #[test]
            #[ignore = "needs bubblewrap, the real CLI and root"]
            fn $agent() {
                super::$test(stringify!($agent));
            }
        )*}
    };
}

for_agents!(runs_unattended_in_a_sandboxed_worktree: claude, codex, gemini, copilot, opencode);
for_agents!(still_asks_in_a_worktree_of_an_untrusted_project: claude, codex, gemini, copilot);
for_agents!(starts_unasked_in_a_plain_worktree: claude, codex, gemini, copilot);

#[test]
#[ignore = "needs the real Gemini and root"]
fn gemini_gets_its_first_prompt_once_when_a_person_trusts_the_folder() {
    let lab = Lab::new("gemini");
    let home = &lab.home;
    lab.start("it", &["-C", "../untrusted", "--prompt", "say plumquat"]);
    home.wait_until("it", "blocked");
    let is_answered = || {
        home.ok(&["keys", "it", "enter"]);
        home.run(&["wait", "it", "--text", "restarting", "--timeout", "3"]);
        home.file("home/.gemini/trustedFolders.json").contains("untrusted")
    };
    until_equal(is_answered, true);
    lab.home.wait_for("it", "✦ plumquat");
    lab.send("it", "say done", 0);
    let prompts = home.shell("grep -l 'say plumquat' ../home/.gemini/tmp/*/chats/*");
    assert_eq!(prompts.lines().count(), 1, "{prompts}");
    assert_eq!(home.session("it")["turns"], 2);
}

#[test]
#[ignore = "needs the real Gemini and root"]
fn gemini_takes_a_headless_turn_in_a_worktree() {
    let lab = lab_with_commit("gemini");
    assert_eq!(
        lab.home.ok(&["ask", "-n", "it", "-a", "gemini", "--worktree", "say hello"]),
        "hello\n"
    );
}

#[test]
fn trust_is_told_only_to_a_worktree_of_a_trusted_project_and_not_to_a_session_started_in_it() {
    let home = Home::new();
    repository(&home);
    home.install("gemini", r#"echo "trusted=$GEMINI_CLI_TRUST_WORKSPACE."; exec sh"#);
    let trust = |rules: &[(&str, &str)]| {
        let line = |(folder, level): &(&str, &str)| format!("{:?}: {level:?}", home.path(folder));
        let lines: Vec<String> = rules.iter().map(line).collect();
        let content = format!("\u{feff}// mine\r\n{{{}}}", lines.join(",\r\n"));
        home.write("home/.gemini/trustedFolders.json", content);
    };
    let start = |name: &str, flags: &[&str], told: &str| {
        home.ok(&[&["new", "-n", name, "-a", "gemini"], flags].concat());
        home.wait_for(name, &format!(r"trusted={told}\."));
    };
    start("unknown", &["--worktree"], "");
    trust(&[("", "TRUST_FOLDER"), ("project", "DO_NOT_TRUST")]);
    start("refused", &["--worktree"], "");
    trust(&[("home", "TRUST_PARENT")]);
    start("in-place", &[], "");
    start("trusted", &["--worktree"], "true");

    let worktree = home.session("trusted")["dir"].as_str().unwrap().to_owned();
    start("of-worktree", &["--worktree", "-C", &worktree], "true");

    let inner = format!("{AGENTS} new -n inner -a gemini -C ~\r");
    home.attach("trusted").wait_for("trusted=true").send(inner).wait_for("inner");
    until_equal(|| home.sessions().len(), 6);
    home.wait_for("inner", r"trusted=\.");
}

#[test]
fn a_refusal_for_a_subfolder_outweighs_the_trust_in_its_repository() {
    let home = Home::new();
    repository(&home);
    home.write("project/sub/file", "");
    home.shell("git add -A; git commit -qm sub");
    home.install(
        "codex",
        r#"case "$*" in *trusted*) echo told ;; *) echo untold ;; esac; exec cat"#,
    );
    let answer =
        |folder, level| format!("projects.{:?}.trust_level = '{level}'\n", home.path(folder));
    let answers = answer("project", "trusted") + &answer("project/sub", "untrusted");
    home.write("home/.codex/config.toml", answers);
    for (name, dir) in [("told", "."), ("untold", "sub")] {
        home.ok(&["new", "-n", name, "-a", "codex", "--worktree", "-C", dir]);
        home.wait_for(name, &format!(r"\b{name}"));
    }
}

#[test]
fn trust_that_cannot_be_told_outside_a_sandbox_is_named() {
    let home = Home::new();
    repository(&home);
    home.write("project/sub/file", "");
    home.shell("git add -A; git commit -qm sub");
    home.install("copilot", r#"echo "all=$COPILOT_ALLOW_ALL."; exec cat"#);
    let trusted = format!(r#"{{"trustedFolders": [{:?}]}}"#, home.path("project/sub"));
    home.write("home/.copilot/config.json", trusted);
    let told = warnings(&home, &["new", "-a", "copilot", "--worktree", "-C", "sub"]);
    assert_has(&told, "will ask whether to trust");
    home.wait_for("copilot", r"all=\.");
}

#[test]
#[ignore = "needs bubblewrap, the real Claude and root"]
fn claude_is_trusted_in_a_sandbox_on_the_users_own_worktree() {
    let lab = lab_with_commit("claude");
    lab.home.shell("git worktree add -q ../linked");
    lab.start("it", &["-C", "../linked", "--sandbox", "bwrap"]);
    lab.send("it", "say hello", 0);
}
