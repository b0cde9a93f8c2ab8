//! Compiling the rules, and what a launch does about them.

use super::*;

fn set_rules(home: &Home, text: &str) {
    home.write("project/.agents/rules.md", text);
}

fn files_with(home: &Home, text: &str) -> String {
    home.shell(&format!(
        "grep -rl --exclude-dir=.git --exclude-dir=.agents '{text}' . | sort | xargs"
    ))
}

#[test]
fn the_block_is_checked_kept_from_harm_and_taken_out_again() {
    let home = with_team();
    home.write("project/GEMINI.md", "\u{feff}Mine.\r\n");
    set_rules(&home, "Use tabs.");
    assert_has(&home.exits(1, &["rules", "--check"]), "AGENTS.md is out of date");
    assert!(!home.path("project/AGENTS.md").exists());
    home.ok(&["rules"]);
    assert_eq!(files_with(&home, "Use tabs"), "./.claude/CLAUDE.md ./AGENTS.md\n");
    assert_has(&home.file("project/GEMINI.md"), "\r\n@./AGENTS.md\r\n");

    // The same rules, as another editor saves them.
    set_rules(&home, "\u{feff}\r\nUse tabs.  \r\n\r\n");
    home.shell("sed -i 's/$/\\r/' AGENTS.md");
    home.ok(&["rules", "--check"]);

    home.shell("sed -i 's/Use tabs/Use spaces/' AGENTS.md");
    set_rules(&home, "Use both.");
    assert_has(&home.exits(1, &["rules"]), "the block in AGENTS.md was edited");
    assert_has(&home.file("project/AGENTS.md"), "Use spaces");
    home.ok(&["rules", "--force"]);
    assert_eq!(json(&home, &["rules", "--check"])[0]["state"], "current");

    set_rules(&home, "");
    home.ok(&["rules"]);
    assert_eq!(files_with(&home, "agents:rules"), "\n");
    assert_eq!(home.file("project/GEMINI.md"), "\u{feff}Mine.\r\n");
}

#[test]
fn other_targets_are_chosen_by_name_and_a_size_limit_is_told() {
    let home = with_team();
    set_rules(&home, &"Use tabs.\n".repeat(4000));
    let targets = "['claude.md', 'codex.md', '.cursorrules', '.github/copilot-instructions.md']";
    home.write("project/.agents/team.toml", format!("[Rules]\r\nTargets = {targets}\r\n"));
    assert_has(&home.exits(0, &["rules"]), "Codex reads only the first 32768");
    let all =
        "./.cursorrules ./.github/copilot-instructions.md ./AGENTS.md ./CLAUDE.md ./codex.md\n";
    assert_eq!(files_with(&home, "Use tabs"), all);

    home.write("project/.agents/team.toml", "\n[rules]\ntargets = ['.git/hooks/pre-commit']");
    assert_has(&home.exits(1, &["rules"]), ".agents/team.toml:3: expected one of");
    assert_eq!(files_with(&home, "Use tabs"), all);
}

#[test]
fn two_names_for_one_file_get_one_block_and_no_link_leads_elsewhere() {
    for names in [
        "echo Mine. >AGENTS.md; ln -s AGENTS.md CLAUDE.md; ln -s AGENTS.md GEMINI.md",
        "echo Mine. >CLAUDE.md; ln -s CLAUDE.md AGENTS.md; ln -s CLAUDE.md GEMINI.md",
        "echo Mine. >AGENTS.md; ln AGENTS.md CLAUDE.md; ln AGENTS.md GEMINI.md",
    ] {
        let home = with_team();
        home.shell(names);
        set_rules(&home, "Use tabs.");
        home.ok(&["rules"]);
        home.ok(&["rules", "--check"]);
        let text = home.file("project/AGENTS.md");
        assert!(text.matches("agents:rules begin").count() == 1 && text.starts_with("Mine.\n"));
        assert_eq!(
            [home.file("project/CLAUDE.md"), home.file("project/GEMINI.md")],
            [text.clone(), text]
        );
        assert!(!home.path("project/.claude").exists(), "{names}");
    }
    let home = with_team();
    set_rules(&home, "Use tabs.");
    home.shell("ln -s ../outside.md AGENTS.md; ln -s app.txt GEMINI.md; ln -s .git .claude");
    let errors = home.exits(1, &["rules"]);
    assert_has(&errors, "AGENTS.md is a link out of the checkout");
    assert_has(&errors, "GEMINI.md is a link to something other");
    assert_eq!(home.shell("grep -rl agents:rules .. --include='*.md' --include='*.txt' || :"), "");
}

#[test]
fn two_branches_that_add_knowledge_and_compile_merge_with_no_conflict() {
    let home = with_team();
    set_rules(&home, "One.\n\nTwo.\n\nThree.\n");
    let shared = add(&home, "decision", "Known to both.");
    home.ok(&["team", "commit"]);
    for branch in ["left", "right"] {
        home.shell(&format!("git switch -qc {branch} main"));
        add(&home, "bug", &format!("Found on the {branch} branch."));
        home.ok(&["knowledge", "add", "decision", branch, "--supersedes", &shared]);
        home.ok(&["rules"]);
        home.ok(&["team", "commit", "-m", branch]);
    }
    home.shell("git switch -q main; git merge -q left; git merge -q --no-edit right");
    home.ok(&["rules", "--check"]);
    assert_eq!(home.ok(&["knowledge", "ls"]).matches(" accepted ").count(), 4);
    assert_has(&home.exits(0, &["knowledge", "ls"]), &format!("both correct {shared}"));
    let again = ["knowledge", "add", "decision", "again", "--supersedes", &shared];
    assert_has(&home.exits(1, &again), "superseded already");

    // Where both change the rules, only the block conflicts, and compiling mends that.
    for (branch, edit) in [("a", "s/One/1/"), ("b", "s/Three/3/")] {
        home.shell(&format!("git switch -qc {branch} main; sed -i {edit} .agents/rules.md"));
        home.ok(&["rules"]);
        home.ok(&["team", "commit"]);
    }
    assert_has(&home.shell("git merge a || :"), "CONFLICT (content): Merge conflict in AGENTS.md");
    assert_has(&home.exits(1, &["team", "commit"]), "in the middle of a merge");
    launch(&home, "it", &[]);
    assert_has(&home.file("project/AGENTS.md"), "<<<<<<<");
    home.ok(&["rules"]);
    assert_eq!(files_with(&home, "<<<<<<<"), "\n");
    assert_has(&home.file("project/AGENTS.md"), "\n1.\n\nTwo.\n\n3.\n");
}

#[test]
fn a_launch_refreshes_only_an_unedited_block_that_is_there() {
    let home = with_team();
    set_rules(&home, "First rule.");
    let Launched { text, warnings } = launch(&home, "it", &[]);
    assert!(text.contains("First rule.") && warnings.is_empty(), "{text}{warnings}");
    assert!(!home.path("project/AGENTS.md").exists());

    home.ok(&["rules"]);
    set_rules(&home, "Second rule.");
    assert_lacks(&home.ok(&["context", "-a", "bot"]), "rule.");
    assert_has(&home.file("project/AGENTS.md"), "First rule.");
    let Launched { text, warnings } = restart(&home, "it");
    assert_has(&warnings, "refreshed the rules in AGENTS.md, .claude/CLAUDE.md");
    assert_lacks(&text, "rule.");
    home.ok(&["rules", "--check"]);

    home.shell(
        "sed -i s/Second/Edited/ AGENTS.md; mv .claude ../outside; ln -s ../outside .claude",
    );
    set_rules(&home, "Third rule.");
    let Launched { text, warnings } = restart(&home, "it");
    assert_has(&warnings, "AGENTS.md were edited");
    assert_has(&text, "Third rule.");
    assert_has(&home.file("project/AGENTS.md"), "Edited rule.");
    assert_has(&home.file("outside/CLAUDE.md"), "Second rule.");

    home.shell("rm AGENTS.md; mkfifo AGENTS.md");
    assert_has(&restart(&home, "it").text, "Third rule.");
}

#[test]
fn a_worktree_gets_newer_rules_as_text_and_its_own_files_count_for_nothing() {
    let home = with_team();
    set_rules(&home, "First rule.");
    home.ok(&["rules"]);
    home.ok(&["team", "commit"]);
    assert_lacks(&launch(&home, "it", &["--worktree"]).text, "rule.");

    set_rules(&home, "Second rule.");
    let dir = home.session("it")["dir"].as_str().unwrap().to_owned();
    home.write(&format!("{dir}/.agents/context.md"), "Planted.");
    let text = restart(&home, "it").text;
    assert_has(&text, "take the place of the marked copy in this checkout.\n\nSecond rule.");
    assert_lacks(&text, "Planted.");
    assert_eq!(home.ok(&["context", "-a", "bot", "-C", &dir]).trim(), text.trim());
    assert_eq!(home.shell(&format!("git -C {dir} status --porcelain")), " M .agents/context.md\n");
    assert_eq!(home.shell("git status --porcelain"), " M .agents/rules.md\n");

    let changes = json(&home, &["diff", "it"]).to_string();
    assert_has(&changes, r#""runs_later":true"#);
}
