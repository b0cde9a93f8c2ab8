//! Runs the examples of `docs/team.md`, in their order.

use super::*;

#[test]
fn the_guide_takes_a_team_from_nothing_to_shared_memory() {
    let home = without_team();
    home.install("agents", &format!("exec {AGENTS} \"$@\""));
    // It stands in for Claude Code, whose file says how it is given its text.
    home.install("claude", r#"printf '%s\n' "$@" >$TEST_ROOT/arguments; exec cat"#);
    home.write("project/CLAUDE.md", "Write short functions.\n");
    home.shell("git add -A; git commit -qm rules; git init -q --bare -b main ../shop.git");
    home.shell("git remote add origin ../shop.git; git push -qu origin main");

    let guide = include_str!("../../../docs/team.md");
    let examples = guide.split("```sh\n").skip(1).flat_map(|rest| rest.split("```").next());
    let script: String = examples.collect();
    assert!(script.lines().count() > 15, "{script}");
    let output = home.shell(&script.replace("git@example.com:shop.git", "../shop.git"));
    assert_has(&output, "Prices are whole cents");

    until_equal(|| home.file("arguments").contains("--append-system-prompt-file"), true);
    assert_eq!(home.session("review")["persona"], "reviewer");
    let context = home.ok(&["context", "-C", "../teammate", "--persona", "reviewer"]);
    for part in ["You review changes.", "A web shop", "Prices are whole cents"] {
        assert_has(&context, part);
    }
    for rule in ["Write short functions.", "make test"] {
        assert_has(&home.file("teammate/AGENTS.md"), rule);
    }
}
