//! What an agent's settings name is in its sandbox, or the launch says that it is not.

use serde_json::{Value, json};

use super::*;
use crate::sandbox::{hand_over, users_home};

const DENY: &str = "#!/bin/sh\necho 'not on my watch' >&2\nexit 2\n";

fn edit_json(home: &Home, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut json: Value = home.file(path).parse().unwrap();
    edit(&mut json);
    home.write(path, json.to_string());
}

fn hook(command: &str) -> Value {
    let handlers = json!([{ "type": "command", "command": command }]);
    json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": handlers }] })
}

#[track_caller]
fn assert_denies(lab: &Lab, name: &str) {
    lab.send(name, &format!("run touch made-{name}"), 0);
    let made = lab.home.walk(&format!("find .. -name made-{name}"));
    assert_eq!(made, "", "{}", lab.home.ok(&["read", name]));
    assert_has(&lab.home.file("requests"), "not on my watch");
}

#[test]
#[ignore = "needs bubblewrap, the real Claude and root"]
fn claudes_hook_denies_inside_wherever_its_script_is() {
    let lab = Lab::new("claude");
    let home = &lab.home;
    home.write("home/dotfiles/deny", DENY);
    home.shell(
        "cd ../home; chmod +x dotfiles/deny; mkdir .claude/hooks
         ln -s ~/dotfiles/deny .claude/hooks/absolute
         ln -s ../../dotfiles/deny .claude/hooks/relative
         ln -s ../dotfiles/deny .claude/beside",
    );
    for (name, command) in [
        ("one", "~/.claude/hooks/absolute"),
        ("two", "sh \"$HOME/.claude/hooks/relative\""),
        ("three", "~/.claude/beside --strict"),
        ("four", "cd /tmp && ${HOME}/dotfiles/deny"),
    ] {
        edit_json(home, "home/.claude/settings.json", |json| json["hooks"] = hook(command));
        assert_eq!(warnings(home, &["new", "-n", name, "-a", "claude", "--sandbox", "bwrap"]), "");
        assert_denies(&lab, name);
        home.ok(&["rm", "-f", name]);
    }
}

#[test]
#[ignore = "needs bubblewrap, the real Codex and root"]
fn codex_keeps_the_hooks_that_were_reviewed_outside() {
    let mut lab = lab_with_commit("codex");
    lab.home.shell("mv ../home/.codex ../moved");
    let moved = lab.home.path("moved");
    lab.home.set("CODEX_HOME", moved);
    let home = &lab.home;
    home.write("home/dotfiles/deny.sh", DENY);
    let hooks = |command| json!({ "hooks": hook(command) }).to_string();
    home.write("moved/hooks.json", hooks("sh ~/dotfiles/deny.sh"));
    home.write("project/.codex/hooks.json", hooks("true"));
    home.shell("git add -A; git commit -qm hooks");
    lab.start("review", &[]);
    home.wait_for("review", "Trust all and continue");
    let is_reviewed = || {
        home.ok(&["keys", "review", "2", "enter"]);
        home.run(&["wait", "review", "--state", "idle", "--timeout", "3"]).status.success()
    };
    until_equal(is_reviewed, true);
    home.ok(&["rm", "-f", "review"]);

    lab.start("boxed", &["--worktree", "--sandbox", "bwrap"]);
    assert_denies(&lab, "boxed");
}

#[test]
#[ignore = "needs bubblewrap, the real Claude and root"]
fn claudes_settings_for_the_project_follow_it_into_a_private_clone() {
    let lab = lab_with_commit("claude");
    let home = &lab.home;
    let project = home.path("project").display().to_string();
    edit_json(home, "home/.claude.json", |json| {
        json["projects"][&project]["mcpServers"] = json!({ "mine": { "command": "true" } });
        json["projects"]["/elsewhere"] = json!({ "mcpServers": { "theirs": { "command": "x" } } });
    });
    home.write("project/.claude/settings.local.json", "{}");
    home.write("home/own-settings.json", "{}");
    let own = home.path("home/own-settings.json").display().to_string();
    let new = ["new", "-a", "claude", "--worktree", "--sandbox", "bwrap"];
    let told = warnings(home, &new);
    assert_has(&told, ".claude/settings.local.json");
    assert_has(&output_of(&lab, "claude", "claude mcp list | grep -o '^[a-z]*:'"), "mine:");
    assert_eq!(output_of(&lab, "claude", "grep -c theirs ~/.claude.json"), "0");

    home.write("home/.config/git/ignore", "**/.claude/settings.local.json\n");
    let local = json!({ "hooks": hook("echo not on my watch >&2; exit 2") });
    home.write("project/.claude/settings.local.json", local.to_string());
    assert_eq!(warnings(home, &[&new[..], &["-n", "local"]].concat()), "");
    assert_denies(&lab, "local");

    let told = warnings(home, &[&new[..], &["-n", "own", "--", "--settings", &own]].concat());
    assert_has(&told, "~/own-settings.json");
}

fn programs_and_links_come_along_and_data_is_named(kind: &str) {
    let home = users_home(kind);
    for path in ["notes/private", ".ssh/id", "dotfiles/other", "key", "log"] {
        home.write(&format!("home/{path}"), "secret\n");
    }
    for name in ["rule", "skill/SKILL.md", "script.py", "imported.md", "guard.sh"] {
        home.write(&format!("home/dotfiles/{name}"), format!("{name}\n"));
    }
    home.write("home/.bot/RULES.md", "See @~/dotfiles/imported.md and @gone.md\n");
    home.write("home/.bot/skills/cloned/.git/HEAD", "");
    home.shell(
        "cd ../home/.bot/skills; ln -s ../../dotfiles/skill ~/dotfiles/rule .; ln -s ~ everything
         ln -s ~/.ssh/id cloned/theirs",
    );
    home.write("system/managed.json", r#"{"command": "~/dotfiles/guard.sh"}"#);
    let settings = json!({
        "hooks": [{ "command": "python ~/dotfiles/script.py --key=$HOME/key >~/log 2>/dev/null" }],
        "servers": { "files": { "command": "serve", "args": [home.path("home/notes")] } },
        "deny": ["Read(~/.ssh/id)"],
    });
    home.write("home/.bot/settings.json", format!("// mine\r\n{settings}"));
    home.write(
        "state/agents/bot.toml",
        r#"command = ['sh', '-c', """
            cd; cat .bot/skills/rule .bot/skills/skill/* dotfiles/script.py dotfiles/imported.md
            cat dotfiles/guard.sh; ls ../system
            cat key notes/private .ssh/id dotfiles/other .bot/skills/cloned/theirs 2>/dev/null
            ! (echo >>dotfiles/script.py) 2>/dev/null || echo WRITES"""]
        sandbox.preferences = ['.bot/settings.json', '.bot/RULES.md', '.bot/skills']"#,
    );
    let of_system = format!("\nsandbox.system_settings = [{:?}]", home.path("system"));
    home.write("state/agents/bot.toml", home.file("state/agents/bot.toml") + &of_system);
    hand_over(&home, kind);
    let told = warnings(&home, &["new", "-a", "bot"]);
    home.wait_until("bot", "exited");
    let seen = home.ok(&["read", "bot"]);
    assert_eq!(seen.trim(), "rule\nskill/SKILL.md\nscript.py\nimported.md\nguard.sh\nmanaged.json");
    for part in ["~/key", "~/notes", "skills/everything", "skills/cloned/theirs", "sandbox.mount"] {
        assert_has(&told, part);
    }
    assert!(!told.contains("~/log") && !told.contains("script.py"), "{told}");

    home.shell("rm ../home/.bot/skills/rule");
    home.write(
        "state/agents/bot.toml",
        "command = ['sh', '-c', 'ls -1 ~/.bot/skills']\nsandbox.preferences = ['.bot/skills']",
    );
    home.ok(&["restart", "bot"]);
    home.wait_for("bot", "cloned\neverything\nskill");
    home.ok(&["rm", "-f", "bot"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn programs_and_links_come_along_and_data_is_named_in_bubblewrap() {
    programs_and_links_come_along_and_data_is_named("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn programs_and_links_come_along_and_data_is_named_in_podman() {
    programs_and_links_come_along_and_data_is_named("podman");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_that_a_sandbox_could_have_made_is_named_and_not_followed() {
    let home = Home::new();
    home.write("home/.ssh/id", "secret");
    home.write("project/hook", "");
    home.shell("mkdir -p ../other ../home/.bot/hooks; ln -s $PWD/hook ../home/.bot/hooks/");
    home.write(
        "state/agents/bot.toml",
        "command = ['sh', '-c', 'cat ~/.bot/hooks/hook; echo over']\n\
         sandbox.preferences = ['.bot/hooks']",
    );
    crate::sandbox::inside(&home, "plants", &["--sandbox", "bwrap"], "ln -sf ~/.ssh/id hook");
    let told = warnings(&home, &["new", "-a", "bot", "--sandbox", "bwrap", "-C", "../other"]);
    assert_has(&told, "~/.bot/hooks/hook");
    home.wait_for("bot", "over");
    assert!(!home.ok(&["read", "bot"]).contains("secret"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_headless_turn_names_what_is_missing_too() {
    let home = Home::new();
    home.write("home/key", "");
    home.write("home/.bot.json", r#"{"key": "{file:~/key}"}"#);
    home.write(
        "state/agents/bot.toml",
        "command = ['cat']\nheadless.format = 'text'\nsandbox.preferences = ['.bot.json']",
    );
    configure(&home, "sandbox.default = 'bwrap'");
    wrap(&home, "['false']");
    let told = warnings(&home, &["ask", "-n", "it", "-a", "bot", "hello"]);
    assert_has(&told, "the sandbox lacks ~/key");
    assert_has(&told, "cannot tell whether `wrap`");
}
