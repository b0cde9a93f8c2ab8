//! A restart returns to the conversation and its worktree, or says that it cannot.

use super::*;

fn returns_to_its_own_worktree(agent: &'static str, unasked: &str) {
    let mut lab = lab_with_commit(agent);
    lab.home.set("IS_SANDBOX", "1");
    let home = &lab.home;
    let settings = home.file("home/.gemini/settings.json");
    let with_worktrees = settings.replacen('{', r#"{"experimental": {"worktrees": true},"#, 1);
    home.write("home/.gemini/settings.json", with_worktrees);
    lab.start("it", &["--", unasked, "--worktree"]);
    // Through a file, since Gemini can miss the output of a short command.
    let folder = || {
        home.write("folder", "");
        lab.send("it", &format!("run touch zebrafig; pwd >{}", home.path("folder").display()), 0);
        home.file("folder").trim_end().to_owned()
    };
    let worktree = folder();
    assert_has(&worktree, "worktrees/");

    assert_eq!(warnings(home, &["restart", "it"]), "");
    assert_eq!(folder(), worktree);
    lab.send("it", "recall zebrafig", 0);
    home.wait_for("it", "found");
    // Codex does not tell where it works, and returns there only with its conversation.
    if agent != "codex" {
        home.ok(&["restart", "it", "--fresh"]);
        assert_eq!(folder(), worktree);
    }
    assert_eq!(home.shell("git worktree list").lines().count(), 2);
}

#[test]
#[ignore = "needs the real Claude and root"]
fn claude_returns_to_its_own_worktree() {
    returns_to_its_own_worktree("claude", "--dangerously-skip-permissions");
}

#[test]
#[ignore = "needs the real Codex and root"]
fn codex_returns_to_its_own_worktree() {
    returns_to_its_own_worktree("codex", "--dangerously-bypass-approvals-and-sandbox");
}

#[test]
#[ignore = "needs the real Gemini and root"]
fn gemini_returns_to_its_own_worktree() {
    returns_to_its_own_worktree("gemini", "--yolo");
}

#[test]
#[ignore = "needs the real Copilot and root"]
fn copilot_returns_to_its_own_worktree() {
    returns_to_its_own_worktree("copilot", "--yolo");
}

#[test]
#[ignore = "needs the real CLIs and root"]
fn a_restart_with_nothing_to_resume_gives_no_warning() {
    for agent in ["codex", "copilot"] {
        let lab = Lab::new(agent);
        lab.start("it", &[]);
        lab.home.wait_until("it", "idle");
        assert_eq!(warnings(&lab.home, &["restart", "it"]), "", "{agent}");
        lab.send("it", "say hello", 0);
        lab.send("it", "/clear", 0);
        assert_eq!(warnings(&lab.home, &["restart", "it"]), "", "{agent}");
    }
}

#[test]
fn a_restart_that_cannot_resume_says_so() {
    let home = Home::new();
    // It stores a conversation only if the prompt says so.
    let script = r#"
        mkdir -p ~/.bot; printf '\033]7501;state=idle\033\\'
        while read -r prompt; do
            [ "$prompt" != store ] || touch ~/.bot/$2.jsonl
            printf '\033]7501;state=working\033\\'; sleep 0.3; printf '\033]7501;state=done\033\\'
        done"#;
    home.install("bot", script);
    home.write(
        "state/agents/bot.toml",
        "command = ['bot']\nrules = [{ state = 'idle', screen = 'never' }]\n[conversation]\n\
         new = ['--new', '{id}']\nresume = ['--resume', '{id}']\n\
         home = '~/.bot'\ntranscript = '{id}.jsonl'",
    );
    let restart = |flags: &[&str]| warnings(&home, &[&["restart", "bot"], flags].concat());
    home.ok(&["new", "-a", "bot"]);
    assert_eq!(restart(&[]), "");

    home.ok(&["send", "bot", "forget", "--wait"]);
    let told = restart(&[]);
    assert_has(&told, "`bot` begins a new conversation");
    assert_has(&told, "~/.bot");
    home.ok(&["send", "bot", "forget", "--wait"]);
    assert_eq!(restart(&["--fresh"]), "");

    home.ok(&["send", "bot", "store", "--wait"]);
    assert_eq!(restart(&[]), "");
    home.shell("rm ../home/.bot/*");
    assert_has(&restart(&[]), "`bot` may not resume");
}
