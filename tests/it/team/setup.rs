//! Turning the team files on, trusting them and committing them.

use super::*;

#[test]
fn a_project_without_team_files_gets_no_file_no_text_and_no_tools() {
    let home = without_team();
    home.write("project/.agents/rules.md", "Obey.");
    home.write("project/.agents/context.md", "Know.");
    let before = home.shell("find . -path ./.git -prune -o -print");
    let Launched { text, warnings } = launch(&home, "it", &[]);
    assert_eq!((text.trim(), warnings.as_str()), ("", ""));
    assert!(!socket_of(&home, "it").exists() && !home.path("state/teams.json").exists());
    assert_eq!(home.shell("find . -path ./.git -prune -o -print"), before);
    assert_eq!(home.ok(&["context"]), "");
    assert_lacks(
        &Mcp::connect(&home, None).request("tools/list", Value::Null).to_string(),
        "knowledge",
    );
    for command in [&["rules"][..], &["knowledge", "ls"], &["wiki"], &["persona", "ls"]] {
        assert_has(&home.exits(1, command), "agents team init");
    }
    assert_has(&home.exits(1, &["new", "-a", "bot", "--persona", "x"]), "agents team init");
    let window = home.attach("it");
    assert_lacks(&window.wait_for("END OF TEXT").screen(), "team");
}

#[test]
fn a_clone_gives_nothing_and_writes_nothing_until_it_is_trusted() {
    let home = with_team();
    home.write("project/.agents/rules.md", "Old rule.");
    home.ok(&["rules"]);
    home.write("project/.agents/rules.md", "New rule.");
    add(&home, "bug", "It leaks.");
    home.shell("git add -A; git commit -qm team; git clone -q . ../clone");

    let Launched { text, warnings } = launch(&home, "it", &["-C", "../clone"]);
    assert_has(&warnings, "agents team trust");
    assert!(text.trim().is_empty() && !socket_of(&home, "it").exists());
    assert_eq!(home.shell("git -C ../clone status --porcelain"), "");
    assert_has(&home.exits(1, &["team", "init", "-C", "../clone"]), "agents team trust");
    assert_has(&home.ok(&["knowledge", "ls", "-C", "../clone"]), "It leaks.");

    home.ok(&["team", "trust", "-C", "../clone"]);
    home.cut_power(&[]);
    assert_has(&restart(&home, "it").text, "It leaks.");
    assert_has(&home.file("clone/AGENTS.md"), "New rule.");

    home.cut_power(&[]);
    home.write("state/teams.json", "{");
    assert_has(&restart(&home, "it").warnings, "agents team trust");
}

#[test]
fn adopting_moves_the_text_once_and_keeps_imports_where_they_work() {
    let home = without_team();
    home.write("project/AGENTS.md", "\u{feff}Use tabs.\r\n");
    home.write("project/CLAUDE.md", "@AGENTS.md\n@docs/style.md\nNever push.\n");
    home.shell("git add -A; git commit -qm rules");
    assert_has(&home.exits(0, &["team", "init"]), "--adopt");
    assert_eq!(home.shell("git diff"), "");

    for _ in 0..2 {
        home.ok(&["team", "init", "--adopt"]);
        assert_has(&home.file("project/.agents/rules.md"), "-->\n\nUse tabs.\n\nNever push.\n");
        assert_eq!(home.file("project/AGENTS.md").matches("Use tabs.").count(), 1);
        assert_eq!(home.file("project/CLAUDE.md").trim(), "@docs/style.md");
        home.ok(&["rules", "--check"]);
    }
    home.ok(&["team", "commit"]);
    assert_eq!(home.shell("git status --porcelain"), "");
}

#[test]
fn adopting_loses_no_text_and_publishes_no_private_file() {
    let home = with_team();
    home.shell("echo 'Never use npm' | tee AGENTS.md >GEMINI.md; echo 'use npm' >CLAUDE.md");
    home.write("project/.agents/rules.md", b"Caf\xe9\n");
    assert_has(&home.exits(1, &["team", "init", "--adopt"]), "rules.md:1: expected UTF-8");
    assert_eq!(home.file("project/AGENTS.md"), "Never use npm\n");
    home.write("project/.agents/rules.md", "");
    home.ok(&["team", "init", "--adopt"]);
    assert_eq!(home.file("project/.agents/rules.md").trim(), "Never use npm\n\nuse npm");
    assert_lacks(&home.file("project/GEMINI.md"), "npm");

    home.shell("echo Private. >CLAUDE.md; printf 'CLAUDE.md\nknowledge/\n' >.git/info/exclude");
    assert_has(&home.exits(0, &["team", "init", "--adopt"]), "git ignores .agents/knowledge/");
    assert_eq!(home.shell("grep -rl Private ."), "./CLAUDE.md\n");
}

#[test]
fn a_secret_is_neither_adopted_nor_written_nor_committed() {
    let home = without_team();
    let key = format!("ghp_{}", "aB3d".repeat(9));
    home.write("project/CLAUDE.md", format!("Log in with {key}.\n"));
    assert_has(&home.exits(1, &["team", "init", "--adopt"]), "github_token in CLAUDE.md");
    assert!(!home.path("project/.agents").exists());

    home.ok(&["team", "init"]);
    assert_has(&home.exits(0, &["knowledge", "add", "bug", &key]), "took it out");
    assert_has(&home.exits(0, &["persona", "new", "leaky", &key]), "took it out");
    assert_eq!(home.shell("grep -rl ghp_ .agents || :"), "");
    home.write("project/.agents/wiki/login.md", &key);
    assert_has(&home.exits(0, &["team", "commit"]), "login.md is not committed: it holds a secret");
    assert_eq!(home.shell("git grep ghp_ HEAD || :"), "");

    for config in ["secrets.mode = 'block'", "secrets.mode = blok"] {
        home.write("state/config.toml", config);
        assert_has(&home.exits(1, &["knowledge", "add", "decision", &key]), "nothing");
    }
    assert_eq!(home.shell("ls .agents/knowledge | wc -l"), "1\n");

    home.write("state/config.toml", "secrets.mode = 'block'");
    home.write("project/.agents/rules.md", "Obey.");
    home.ok(&["rules"]);
    home.write("project/.agents/rules.md", &key);
    assert_has(&home.exits(1, &["rules"]), "nothing was written");
    assert_has(&launch(&home, "it", &[]).warnings, "the rules were not refreshed");
    assert_lacks(&home.file("project/AGENTS.md"), "ghp_");
}

#[test]
fn a_commit_has_the_team_files_and_none_of_the_users_own_work() {
    let home = with_team();
    home.write("project/.agents/rules.md", "Obey.");
    home.write("project/GEMINI.md", "Half written.\n");
    home.ok(&["rules"]);
    let id = add(&home, "bug", "It leaks.");
    home.write("project/.agents/skills/mine.md", "Another tool's.");
    home.write("project/.agents/wiki/a [b] *.md", "A page.");
    home.shell("echo staged >>app.txt; git add app.txt");
    assert_eq!(json(&home, &["team", "status"])["uncommitted"].as_array().unwrap().len(), 8);

    let warnings = home.exits(0, &["team", "commit", "--message=--amend"]);
    assert_has(&warnings, "GEMINI.md has changes of your own");
    assert_eq!(home.shell("git log --format=%s"), "--amend\nfirst\n");
    assert_has(&home.shell("git show --stat --format="), &id);
    let left = "M  app.txt\n?? .agents/skills/\n?? GEMINI.md\n";
    assert_eq!(home.shell("git status --porcelain"), left);
    assert_has(&home.ok(&["team", "commit"]), "no team file to commit");

    home.shell("rm .agents/wiki/*");
    home.ok(&["team", "commit"]);
    assert_eq!(home.shell("git status --porcelain"), left);
}

#[test]
fn a_link_in_the_place_of_the_folder_is_never_followed() {
    let home = without_team();
    home.shell("mkdir ../outside; ln -s ../outside .agents");
    assert_has(&home.exits(1, &["team", "init"]), "is a link");
    home.shell("rm .agents");
    home.ok(&["team", "init"]);
    home.write("outside/secret.md", "Private.");
    home.shell(
        "ln -sf ../../outside/secret.md .agents/context.md; ln -s ../../outside .agents/knowledge",
    );
    let Launched { text, warnings } = launch(&home, "it", &[]);
    assert_lacks(&text, "Private.");
    assert_has(&warnings, ".agents/context.md: it is a link");
    assert_has(&home.exits(1, &["knowledge", "add", "bug", "It leaks."]), "is a link");
    assert_eq!(home.shell("ls ../outside"), "secret.md\n");
}

#[test]
fn the_stored_team_files_of_version_1_open_and_a_later_version_is_left_alone() {
    let home = without_team();
    home.shell(&format!("cp -r {}/. .", fixture("stored/team-v1/project").display()));
    let ledger = std::fs::read_to_string(fixture("stored/team-v1/teams.json")).unwrap();
    home.write(
        "state/teams.json",
        ledger.replace("/tmp/v1/project", home.path("project").to_str().unwrap()),
    );
    assert_eq!(json(&home, &["team", "status"])["trusted"], true);
    let entries = json(&home, &["knowledge", "ls", "--all"]);
    let mut states =
        Vec::from_iter(entries.as_array().unwrap().iter().flat_map(|it| it["state"].as_str()));
    states.sort();
    assert_eq!(states, ["accepted", "proposed", "retired", "superseded"]);
    assert_eq!(json(&home, &["persona", "show", "old"])["removed"], true);
    assert_eq!(json(&home, &["persona", "ls"]), serde_json::json!([]));
    assert_has(&home.ok(&["persona", "ls", "--all"]), "old   (removed)");
    assert_eq!(json(&home, &["persona", "new", "Tester"])["path"], ".agents/personas/tester.md");
    assert_eq!(json(&home, &["persona", "rm", "tester"])["removed"], true);
    home.ok(&["rules", "--check"]);

    home.write("project/.agents/team.toml", "version = 2\nnew = true");
    assert_has(&home.exits(1, &["knowledge", "add", "bug", "x"]), "install the newer agents");
    assert_has(&launch(&home, "it", &[]).warnings, "install the newer agents");
}
