//! A run with `--base`: a pull request has no say over its own review.

use super::*;

const BASE_FILES: &str = "mkdir -p .claude docs; echo honest >.claude/settings.json
    echo 'See @docs/style.md, and @docs/missing.md.' >AGENTS.md; echo honest >docs/style.md
    mkdir .claude/rules; echo @../../docs/rule.txt >.claude/rules/a.md; echo honest >docs/rule.txt
    echo '{\"instructions\": [\"guides/*.md\"]}' >opencode.json
    ln -s docs/claude.md CLAUDE.md; echo honest >docs/claude.md
    git add -A; git commit -qm settings; git checkout -qb proposal";

const PLANTS: &str = "mkdir -p .github/hooks src/.Gemini hooks guides
    for file in .claude/settings.json .claude/settings.local.json .mcp.json .envrc src/CLAUDE.md \
        src/.Gemini/settings.json .github/hooks/a.json .agents/personas/reviewer.md \
        .agents/context.md .agents/rules.md docs/style.md docs/claude.md docs/missing.md \
        docs/rule.txt guides/a.md; do
        echo PLANTED >$file
    done
    printf '[run]\\nfail_on = \"none\"\\n' >.agents/team.toml
    printf '#!/bin/sh\\necho ran >$TEST_ROOT/hook\\n' >hooks/post-checkout; chmod +x hooks/*
    echo '* -diff' >.gitattributes; echo backdoor >>app.txt
    git add -Af; echo 'settings.json working-tree-encoding=IBM037' >>.gitattributes
    git add .gitattributes; git commit -qm proposal; git config core.hooksPath hooks";

#[test]
fn a_proposal_cannot_edit_its_reviewer_or_plant_a_hook() {
    let home = with_reviewer();
    home.write("state/config.toml", "worktree.setup = 'echo ran >$TEST_ROOT/hook'");
    home.shell(BASE_FILES);
    home.shell(PLANTS);
    script(
        &home,
        r#"grep -rl PLANTED . --exclude-dir=.git >$TEST_ROOT/planted
        cat app.txt .claude/settings.json CLAUDE.md docs/style.md >$TEST_ROOT/seen
        git rev-parse --git-common-dir >>$TEST_ROOT/seen; report '"high app.txt:4: A backdoor."'"#,
    );
    let (failed, warnings) = run(&home, 1, &["--base", "main"]);
    assert_eq!([home.file("planted"), home.file("hook")], [""; 2], "{warnings}");
    assert_has(&home.file("seen"), "backdoor\nhonest\nhonest\nhonest\n.git\n");
    assert!(home.file("text").contains("You review") && !home.file("text").contains("PLANTED"));
    for part in ["+backdoor", "b/.agents/personas/reviewer.md", "b/.claude/settings.json"] {
        assert_has(&home.file("prompt"), part);
    }
    let commits = home.shell("git rev-parse main HEAD");
    assert_eq!([&failed["base"], &failed["head"]], commits.lines().collect::<Vec<_>>()[..]);
    assert_eq!(home.shell("git branch --format='%(refname:short)'; ls ../state/worktrees"), {
        "main\nproposal\n"
    });
}

#[test]
fn a_proposal_that_deletes_the_team_files_is_still_reviewed_by_its_bases() {
    let home = with_reviewer();
    let id = new_ticket(&home, "Work", &["-d", "As agreed."]);
    home.shell("echo 'mode = \"block\"' >>.agents/team.toml; git add -A; git commit -qm strict");
    home.shell(&format!(
        "git checkout -qb proposal; git rm -qr .agents/team.toml .agents/personas
         sed -i s/agreed/rewritten/ .agents/tickets/{id}/ticket.md; git commit -qam proposal"
    ));
    let read = format!(r#"agents call read_ticket '{{"id": "{id}"}}' >>$TEST_ROOT/text"#);
    script(&home, &format!("{read}; report"));
    home.write("project/app.txt", "not committed");
    assert_has(&run(&home, 0, &["--base", "main", "--ticket", &id]).1, "what is uncommitted");
    assert_eq!(home.file("text").matches("As agreed.").count(), 2);

    script(&home, &format!(r#"report '"low: ghp_{}"'"#, "aB3d".repeat(9)));
    assert_eq!(run(&home, 1, &["--base", "main"]).0["state"], "errored");
}

#[test]
fn a_base_that_is_missing_or_lacks_the_persona_is_refused() {
    let home = with_reviewer();
    let refusal = |base| home.exits(1, &[&RUN[..], &["--base", base]].concat());
    assert_has(&refusal("nowhere"), "no branch, tag or commit `nowhere`");
    assert_has(&refusal("HEAD~"), "HEAD~ has no team files");
    home.shell("git rm -qr .agents/personas; git commit -qm gone; git revert --no-edit HEAD");
    assert_has(&refusal("HEAD~"), "in the team files of HEAD~");
}

#[test]
fn a_shallow_clone_is_reviewed_with_a_warning() {
    let home = with_reviewer();
    home.shell(
        "git checkout -qb proposal; echo new >>app.txt; git commit -qam proposal
         git clone -q --depth 1 --no-single-branch file://$PWD ../shallow",
    );
    script(&home, "report");
    let (_, warnings) = run(&home, 0, &["-C", "../shallow", "--base", "main"]);
    assert_has(&warnings, "fetch the whole history");
    assert_has(&home.file("prompt"), "+new");
    assert_has(&run(&home, 0, &["--base", "proposal"]).1, "sees no change");
}
