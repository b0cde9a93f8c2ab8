//! Less usual settings: none is missing in silence, and none brings in more than it should.

use serde_json::json;

use super::*;

/// Its `claude` runs `script`.
fn home_with(script: &str) -> Home {
    let home = Home::new();
    repository(&home);
    home.install("claude", &format!("{script}\necho looked; exec cat"));
    home
}

/// Returns the launch's warnings, and then the screen.
fn launch(home: &Home, flags: &[&str]) -> (String, String) {
    let new = ["new", "-n", "it", "--size", "200x50", "--sandbox", "bwrap"];
    let agent: &[&str] = if flags.contains(&"-a") { &[] } else { &["-a", "claude"] };
    let told = warnings(home, &[&new, agent, flags].concat());
    home.wait_for("it", "looked");
    let screen = home.ok(&["read", "it"]);
    home.ok(&["rm", "--force", "--discard", "it"]);
    (told, screen)
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_hook_that_cannot_run_inside_is_named_wherever_it_is_defined() {
    let home = home_with("sh ~/tools/listed.sh; cat ~/tools/keys");
    let command = |command: &str| json!({ "hooks": [{ "command": command }] });
    for name in ["plugin.sh", "subagent.sh", "listed.sh"] {
        home.write(&format!("home/tools/{name}"), "echo it ran");
    }
    home.write(
        "home/.claude/plugins/cache/a/b/1/hooks/hooks.json",
        command("~/tools/plugin.sh").to_string(),
    );
    home.write(
        "home/.claude/agents/db.md",
        "---\nhooks:\n  - command: \"~/tools/subagent.sh\"\n---\n",
    );
    let servers = json!({
        "local": { "args": ["-c", "sh ~/tools/listed.sh --env-file=~/tools/keys"] },
        "remote": { "url": "https://mcp.example/v1" },
    });
    home.write("home/.claude.json", json!({ "mcpServers": servers }).to_string());
    home.write("project/.claude/hooks/guard", "");
    let guard = command("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard");
    home.write("project/.claude/settings.local.json", guard.to_string());
    home.shell(
        "echo .claude >>.git/info/exclude; echo secret >~/tools/keys; chmod +x ~/tools/keys",
    );

    let (told, screen) = launch(&home, &["--worktree"]);
    for name in ["plugin.sh", "subagent.sh", "tools/keys", ".claude/hooks/guard", "mcp.example"] {
        assert_has(&told, name);
    }
    assert!(screen.contains("it ran") && !screen.contains("secret"), "{screen}");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_link_that_was_made_in_a_shared_home_brings_nothing_later() {
    let home = home_with("ln -s ~/private ~/.claude/skills/x; cat ~/private/file");
    home.write("home/private/file", "secret");
    home.write("home/.claude/skills/other", "");
    home.write("state/config.toml", "sandbox.share_home = true");
    launch(&home, &[]);
    home.write("state/config.toml", "");
    let (told, screen) = launch(&home, &[]);
    assert_has(&told, "skills/x");
    assert!(!screen.contains("secret"), "{screen}");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_second_account_keeps_its_own_instructions_and_gets_advice_that_works() {
    let mut home = home_with("cat ~/.claude/CLAUDE.md; sh ~/.claude/guard.sh");
    home.set("CLAUDE_CONFIG_DIR", home.path("home/work"));
    home.write("home/.claude/CLAUDE.md", "common");
    home.write("home/work/CLAUDE.md", "@~/.claude/CLAUDE.md\nwork rules\n");
    home.write("home/work/guard.sh", "echo it ran");
    let settings = |folder: &str| json!({ "command": format!("{folder}/guard.sh") }).to_string();
    home.write("home/work/settings.json", settings("$CLAUDE_CONFIG_DIR"));
    let (told, screen) = launch(&home, &[]);
    assert_has(&screen, "work rules");
    assert_has(&told, "lacks ~/.claude/CLAUDE.md");
    let advised = "${CLAUDE_CONFIG_DIR:-$HOME/.claude}";
    assert_has(&told, advised);
    home.write("home/work/settings.json", settings(advised));
    assert_has(&launch(&home, &[]).1, "it ran");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_cloud_that_is_switched_off_gets_no_keys() {
    let mut home = home_with("");
    home.install("opencode", "echo key=$AWS_SECRET_ACCESS_KEY. looked; exec cat");
    home.set("AWS_SECRET_ACCESS_KEY", "made-up");
    for (list, expected) in [("disabled", "key=."), ("enabled", "key=made-up.")] {
        let settings = json!({ format!("{list}_providers"): ["amazon-bedrock"] });
        home.write("home/.config/opencode/opencode.json", settings.to_string());
        assert_has(&launch(&home, &["-a", "opencode"]).1, expected);
    }
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_restart_takes_new_settings_from_a_store_whose_files_have_no_time() {
    let home = home_with("cat ~/.claude/CLAUDE.md");
    let switch_to = |name: &str| {
        home.shell(&format!(
            "cd; mkdir -p .claude; echo {name} >{name}; touch -d @1 {name}
             ln -sf ~/{name} .claude/CLAUDE.md"
        ))
    };
    switch_to("before");
    home.ok(&["new", "-n", "it", "-a", "claude", "--sandbox", "bwrap"]);
    home.wait_for("it", "before");
    switch_to("after");
    home.ok(&["restart", "it"]);
    home.wait_for("it", "after");
}
