//! The text that a launch is given, and personas.

use super::*;

#[test]
fn a_launch_gets_just_what_context_prints_and_a_flag_leaves_the_knowledge_out() {
    let home = with_team();
    home.write("project/.agents/CONTEXT.md", "\u{feff}A shop.\r\n");
    home.shell("rm .agents/context.md");
    home.write("project/.agents/personas/Kind.md", "Be kind.\x1b[2J");
    add(&home, "Decisions", "We use\nPostgres.");
    let text = launch(&home, "it", &["--persona", "KIND"]).text;
    let printed = home.run(&["context", "--persona", "kind"]);
    let size = format!("{} bytes, about", printed.stdout.len());
    assert_has(&String::from_utf8_lossy(&printed.stderr), &size);
    assert_eq!(succeeded(printed).trim(), text.trim());
    for part in ["Be kind.\n", "A shop.\n", "(decision): We use Postgres.\n"] {
        assert_eq!(text.matches(part).count(), 1, "{part} in {text}");
    }
    assert_eq!(
        home.ok(&["ask", "-n", "chat", "-a", "bot", "--persona", "kind", "hi"]).trim(),
        format!("{text}END OF TEXT")
    );
    assert_has(&home.exits(1, &["ask", "-n", "chat", "--persona", "other", "hi"]), "with kind");

    launch(&home, "clean", &["--persona", "kind", "--no-context"]);
    let text = restart(&home, "clean").text;
    assert!(text.contains("Be kind.") && !text.contains("shop") && !text.contains("Postgres"));
}

#[test]
fn a_persona_lasts_through_a_reboot_and_stays_readable_once_it_is_removed() {
    let home = with_team();
    assert_has(&home.ok(&["persona", "new", "Reviewer"]), "/.agents/personas/reviewer.md");
    home.ok(&["persona", "new", "guard", "--template", "security-reviewer"]);
    assert_has(&home.exits(1, &["persona", "new", "reviewer"]), "already");
    assert_has(&home.exits(1, &["persona", "new", "../up"]), "a name begins with");
    assert_has(&home.ok(&["persona", "ls"]), "guard     Looks for ways");
    assert_has(&launch(&home, "it", &["--persona", "reviewer"]).text, "You review changes.");
    assert_has(&home.ok(&["ls"]), "bot:reviewer");
    home.attach("it").wait_for("bot reviewer");

    home.ok(&["persona", "rm", "reviewer"]);
    assert_lacks(&home.ok(&["persona", "ls"]), "reviewer");
    assert_has(&home.ok(&["persona", "show", "reviewer"]), "You review changes.");
    assert_has(&home.exits(1, &["new", "-a", "bot", "--persona", "reviewer"]), "was removed");
    home.cut_power(&[]);
    assert_has(&restart(&home, "it").text, "You review changes.");
    assert_eq!(home.session("it")["persona"], "reviewer");

    home.shell("rm .agents/personas/reviewer.md");
    assert_has(&restart(&home, "it").warnings, "runs without its persona");
    for wrong in [&["-a", "shell"][..], &["--", "cat"], &["-a", "bot", "--worktree", "--persona=x"]]
    {
        let persona = if wrong.len() == 2 { &["--persona", "guard"][..] } else { &[] };
        assert_has(&home.exits(1, &[&["new"], persona, wrong].concat()), "persona");
    }
    assert_eq!((home.sessions().len(), home.shell("git branch | wc -l")), (1, "1\n".into()));
}

#[test]
fn a_broken_file_is_named_with_its_line_and_costs_only_itself() {
    let home = with_team();
    add(&home, "bug", "It leaks.");
    home.write("project/.agents/knowledge/open.md", "\n---\ntype: bug\nIt never ends.\n");
    home.write("project/.agents/personas/latin.md", b"Be kind.\nGr\xfc\xdfe\n");
    home.write("project/.agents/context.md", "x".repeat(40 << 10));
    home.shell("mkfifo .agents/knowledge/pipe.md");
    let Launched { text, warnings } = launch(&home, "it", &[]);
    assert_has(&text, "It leaks.");
    assert_has(&warnings, ".agents/knowledge/open.md:4: expected `key: value`");
    assert_has(&warnings, ".agents/context.md: expected a file of at most 32 KiB");
    assert_has(
        &home.exits(1, &["new", "-a", "bot", "--persona", "latin"]),
        "latin.md:2: expected UTF-8",
    );
}

#[test]
fn a_pickup_keeps_the_persona_and_leaves_the_team_files_as_they_are() {
    let home = with_team();
    home.ok(&["persona", "new", "kind", "Be kind."]);
    home.ok(&["team", "commit"]);
    home.shell("git clone -q . ../clone");
    launch(&home, "it", &["--persona", "kind"]);
    let id = add(&home, "bug", "Brought along.");
    for file in ["rules.md", "Context.md", "personas/kind.md"] {
        home.write(&format!("project/.agents/{file}"), "Planted.");
    }
    home.write("project/.agents/team.toml", "# Planted.");
    home.ok(&["handoff", "it"]);
    home.shell("cp -r .agents/handoffs ../clone/.agents");

    home.ok(&["team", "trust", "-C", "../clone"]);
    let warnings = home.exits(0, &["pickup", "-C", "../clone", "-a", "bot", "-n", "next"]);
    assert_has(&warnings, ".agents/rules.md was not restored");
    assert_eq!(home.shell("grep -rl Planted ../clone/.agents --exclude-dir=handoffs || :"), "");
    assert_eq!(json(&home, &["knowledge", "show", &id, "-C", "../clone"])["state"], "proposed");
    assert_eq!(home.session("next")["persona"], "kind");
    home.wait_for("next", "Be kind");
}
