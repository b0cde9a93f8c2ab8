//! A launch's options: the model, a base or an existing branch, and the launcher's way to them.

mod branches;
mod models;

use crate::harness::*;
use crate::review::repository;

/// An agent that prints each of its arguments in brackets.
fn install_echo(home: &Home, agent: &str) {
    home.install(agent, r#"printf '[%s]\n' "$@"; git log -1 --format=%s; exec cat"#);
}

#[test]
fn the_launcher_takes_a_model_flags_and_a_base() {
    let home = Home::new();
    repository(&home);
    home.shell("git branch release; git commit -q --allow-empty -m later");
    install_echo(&home, "codex");
    let window = home.open(&[]);
    window.wait_for("start a session").send("\r").wait_for("Your shell");
    window.send("codex\x0fbig\t--search 'a b'\t").wait_for(" release").send("rel\t\r");
    window.wait_for("[--model=big]").wait_for("[a b]").wait_for("first");
    window.wait_for("1 codex · big · host · agents/codex");
}

#[test]
fn one_prompt_starts_several_agents_each_in_its_own_worktree() {
    let home = Home::new();
    repository(&home);
    for agent in ["claude", "codex"] {
        install_echo(&home, agent);
    }
    let window = home.open(&[]);
    window.wait_for("start a session").send("\r").wait_for("Your shell");
    window.send("cl+cod\tfix\tmend the sum\r").wait_for("[1 fix]").wait_focus("1 fix-claude");
    window.wait_for("─ 2 fix-codex");
    for name in ["fix-claude", "fix-codex"] {
        home.wait_for(name, r"\[mend the sum\]");
        assert_eq!(home.session(name)["branch"], format!("agents/{name}"));
    }
    assert_eq!(home.shell("git worktree list | wc -l"), "3\n");
}

#[test]
fn any_command_runs_in_a_repository_that_the_launcher_has_found() {
    let home = Home::new();
    repository(&home);
    home.shell("git init -q ../webshop; mkdir ../website");
    let window = home.open(&[]);
    window.wait_for("start a session").send("\r").wait_for("Your shell");
    window.send("webs").wait_for("/webshop");
    assert!(!window.screen().contains("website"));
    window.send(" !pwd | tr a-z A-Z; cat\r").wait_for("/WEBSHOP");
    window.prefix("n").wait_for("Your shell").send("!no-such-tool -x\r");
    window.wait_for("no program `no-such-tool`").wait_for("› !no-such-tool -x");
}
