//! Handing work to another agent or person.

use serde_json::{Value, json};

use crate::capture::{prompt, search};
use crate::harness::*;
use crate::real_agents::Lab;
use crate::review::repository;

/// A stand-in for Claude Code, in a session named `job`, that has had this conversation.
fn with_conversation(home: &Home, transcript: &str) {
    home.write("transcript", transcript);
    let script = r#"echo "$@" >>$TEST_ROOT/arguments; mkdir -p ~/.claude/projects/p
        while [ $# -gt 0 ] && [ "$1" != --session-id ]; do shift; done
        [ $# = 0 ] || cp $TEST_ROOT/transcript ~/.claude/projects/p/$2.jsonl
        echo up; exec cat"#;
    home.install("claude", script);
    home.ok(&["new", "-n", "job", "-a", "claude"]);
    home.wait_for("job", "up");
}

/// The lines of a transcript for one command and its result.
fn command(text: &str, result: &str, failed: bool) -> String {
    let call = json!({
        "type": "assistant",
        "message": {
            "id": text,
            "usage": { "input_tokens": 1500 },
            "content": [
                { "type": "tool_use", "id": text, "name": "Bash", "input": { "command": text } },
            ],
        },
    });
    let result = json!({
        "type": "tool_result",
        "tool_use_id": text,
        "content": result,
        "is_error": failed,
    });
    let answer = json!({ "type": "user", "message": { "content": [result] } });
    format!("{call}\n{answer}\n")
}

pub fn colleague_of(home: &Home) -> Home {
    let other = Home::new();
    other.write("home/.gitconfig", "[user]\nname = Sam\nemail = sam@example.com\n");
    other.shell(&format!("git clone -q -b main {} .", home.path("remote").display()));
    other.install("codex", "echo \"$@\" >$TEST_ROOT/arguments; exec cat");
    other
}

#[test]
fn a_stored_handoff_of_version_1_is_picked_up() {
    let home = Home::new();
    home.write("home/.gitconfig", "[user]\nname = agents\nemail = agents@example.com\n");
    home.install("codex", "exec cat");
    home.shell(&format!(
        "export GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000'
         git init -q -b main; git commit -q --allow-empty -m base
         mkdir -p .agents/handoffs; cp -r {} .agents/handoffs/2026-12-26-chat",
        fixture("stored/handoff-v1").display()
    ));
    home.ok(&["pickup", "-a", "codex"]);
    assert_eq!(home.shell("git log -1 --format=%s; cat a.txt b.txt"), "Add a\ncommitted\nloose\n");
    assert_has(&home.shell("cat ../home/.codex/sessions/*/*/*/*"), "a stored note");
}

#[test]
fn work_is_picked_up_in_another_clone_and_a_planted_key_stays_behind() {
    let home = Home::new();
    let key = format!("ghp_{}", "aB3d".repeat(9));
    repository(&home);
    home.shell(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main
         git switch -qc feature",
    );
    let goal = prompt(&format!("fix the login with {key}"));
    let failure = command("cargo test", &format!("401 for {key}"), true);
    with_conversation(&home, &(goal + &failure));
    home.shell(&format!(
        "echo committed >done.txt; git add .; git commit -qm 'First half'
         printf 'edited\\r\\n' >>app.txt; printf '\\0\\1' >'new file.bin'; echo {key} >creds.txt
         echo '{{}}' >.mcp.json; mkdir .planning; echo 'Phase: 2' >.planning/STATE.md
         touch staged; git add staged"
    ));
    let warnings = home
        .exits(0, &["handoff", "job", "--note", "ask about tokens", "--transcript", "--commit"]);
    for part in [
        "github_token in message 1",
        "creds.txt is left out",
        ".planning/STATE.md is not committed",
    ] {
        assert_has(&warnings, part);
    }
    let text = home.shell("cat .agents/handoffs/*-job/HANDOFF.md");
    for part in [
        "fix the login with [REDACTED:github_token]",
        "ask about tokens",
        "failed: `cargo test`",
        "- done.txt",
        "- .planning/STATE.md",
    ] {
        assert_has(&text, part);
    }
    assert_eq!(home.shell("git show --format= --name-only | cut -d/ -f1 | uniq"), ".agents\n");
    assert_eq!(home.shell("git status --porcelain staged"), "A  staged\n");
    // Only the handoff's own commit travels.
    home.shell(
        "git worktree add -q ../main main; cd ../main
         git cherry-pick feature; git push -q origin main",
    );

    let other = colleague_of(&home);
    assert!(!other.shell("git cat-file --batch-all-objects --batch").contains(&key));
    other.write("project/app.txt", "mine");
    assert_has(&other.exits(1, &["pickup"]), "you have changes in app.txt");
    assert_eq!(other.file("project/app.txt"), "mine");
    assert_eq!(other.file("project/done.txt"), "");
    other.shell("git checkout app.txt; echo mine >other.txt");
    assert_has(&other.exits(0, &["pickup", "-n", "mine"]), ".mcp.json was not restored");
    for name in ["app.txt", "done.txt", "new file.bin"] {
        assert_eq!(other.file(&format!("project/{name}")), home.file(&format!("project/{name}")));
    }
    assert_eq!(other.shell("git log -1 --format='%an: %s'"), "Pat: First half\n");
    assert_eq!(other.file("project/other.txt"), "mine\n");
    assert_eq!(other.shell(r"ls -A | grep -c 'creds\|mcp' || true"), "0\n");
    let context = other.shell("cat ../home/.codex/sessions/*/*/*/*");
    assert!(context.contains("ask about tokens") && context.contains("401 for [REDACTED"));
    until_equal(|| other.file("arguments").contains(" resume "), true);
    assert!(!other.file("arguments").contains("login"));

    let window = other.attach("mine");
    window
        .prefix("a")
        .wait_for("HANDOFF.md")
        .prefix("u")
        .wait_for("picked up by Sam")
        .send("\r")
        .wait_for("Pick up this handoff with")
        .send("\r")
        .wait_focus("2 codex");
    assert_eq!(other.shell("git log --oneline | grep -c 'First half'"), "1\n");
}

#[test]
fn a_secret_in_an_unpushed_commit_leaves_only_its_file_behind() {
    let home = Home::new();
    let key = format!("sk-ant-{}", "aB3d".repeat(9));
    repository(&home);
    home.shell(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main",
    );
    let other = colleague_of(&home);
    home.start("job", "exec cat");
    home.shell(&format!(
        "echo {key} >creds; echo kept >code; git add .; git commit -qm work; echo more >>creds"
    ));
    home.write("state/config.toml", "secrets.mode = 'block'");
    assert_has(&home.exits(1, &["handoff", "job"]), "anthropic_api_key in creds");
    home.write("state/config.toml", "");
    home.ok(&["handoff", "job"]);
    home.shell(&format!(
        "! grep -r {key} .agents; cp -r .agents {}",
        other.path("project").display()
    ));
    other.ok(&["pickup", "--worktree"]);
    assert_eq!(other.shell("ls; ls ../state/worktrees/*/project"), "app.txt\napp.txt\ncode\n");

    other.shell("echo theirs >code; git add code; git commit -qm clash");
    assert_has(&other.exits(1, &["pickup", "nope"]), "-job");
    assert_has(&other.exits(1, &["pickup", "job"]), "--worktree");
    assert_has(&other.exits(0, &["pickup", "job", "--worktree"]), "the worktree starts from");
    assert_eq!(other.shell("cat code ../state/worktrees/*/project/code"), "theirs\nkept\nkept\n");
}

#[test]
fn the_cockpit_previews_a_handoff_and_moves_a_long_conversation() {
    let home = Home::new();
    let middle: String =
        (0..400).map(|n| command(&format!("step {n}."), &"x".repeat(900), false)).collect();
    let end = prompt(&"the last word\n\n".repeat(20));
    with_conversation(&home, &(prompt("the great goal") + &middle + &end));
    home.install("codex", "exec cat");
    let window = home.attach("job");
    window
        .wait_for("600k tok")
        .prefix("e")
        .send("Hgood luck\r")
        .wait_for("This will be written")
        .wait_for("good luck")
        .wait_for("the great goal");
    window.wait_for("more lines").send("\x1b[F").wait_for("step 399.").wait_gone("more lines");
    assert!(!home.path("project/.agents").exists());
    window
        .send("t")
        .wait_for("messages.jsonl")
        .send("w")
        .wait_for("wrote ")
        .send("q")
        .prefix("m")
        .wait_for("Continue with")
        .send("codex\r")
        .wait_focus("2 codex");
    let context = home.shell("cat ../home/.codex/sessions/*/*/*/*");
    assert!(context.len() < 120_000 && !context.contains("step 3."));
    for part in ["the great goal", "step 399.", "the last word", "earlier.md"] {
        assert_has(&context, part);
    }
    assert_has(&home.shell("cat ../state/sessions/*/channel/earlier.md"), "step 3.");

    let is_moved = |found: &Value| found["tool"] == "codex" && found["title"] == "the great goal";
    until_equal(|| search(&home, "codex").iter().any(is_moved), true);
    let text = home.shell(&format!("cat {}/HANDOFF.md", home.ok(&["handoff", "codex"]).trim()));
    assert!(text.contains("## Goal\n\n> the great goal\n\n") && !text.contains("step "), "{text}");
}

#[test]
fn in_its_own_tool_it_is_forked_while_open_and_resumed_after() {
    let home = Home::new();
    with_conversation(&home, &prompt("hello"));
    let id = home.session("job")["conversation"].as_str().unwrap().to_owned();
    home.ok(&["resume", "job"]);
    until_equal(
        || home.file("arguments").ends_with(&format!("--resume {id} --fork-session\n")),
        true,
    );
    home.ok(&["rm", "-f", "job"]);
    let window = home.open(&[]);
    window
        .wait_for("claude")
        .prefix("r")
        .wait_for("Also keep")
        .send("n")
        .wait_for("project · claude")
        .send("\r");
    until_equal(|| home.file("arguments").ends_with(&format!("--resume {id}\n")), true);
    assert_eq!(search(&home, "hello").len(), 1);
    assert_has(&home.exits(2, &["resume", ""]), "a value is required");
}

fn a_word_is_recalled_in_every_tool(agent: &'static str) {
    let lab = Lab::new(agent);
    let home = &lab.home;
    let recalls = |name: &str, answer: &str| {
        lab.send(name, "recall zebrafig", 0);
        eventually(|| {
            home.ok(&["export", name, "-o", "../out.md"]);
            let text = home.file("out.md");
            if text.trim_end().ends_with(&format!("> {answer}")) {
                return Ok(());
            }
            Err(format!("{agent} to {name}:\n{text}"))
        });
        home.ok(&["rm", "-f", name]);
    };
    lab.start("first", &[]);
    lab.send("first", "say zebrafig", 0);
    until_equal(|| home.session("first")["tokens"].as_u64() > Some(0), true);
    for other in ["claude", "codex", "gemini", "copilot", "opencode"] {
        home.ok(&["resume", "first", "-a", other, "-n", other]);
        recalls(other, "found");
    }
    lab.start("fresh", &[]);
    recalls("fresh", "missing");
}

macro_rules! from_each_agent {
    ($($agent:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLIs, and root for a network namespace"]
        fn $agent() {
            a_word_is_recalled_in_every_tool(stringify!($agent));
        }
    )*};
}

from_each_agent!(claude, codex, gemini, copilot, opencode);
