//! Entries and the wiki, from the command line.

use super::*;

#[test]
fn an_entry_is_corrected_retired_and_marked_when_its_file_has_gone() {
    let home = with_team();
    home.shell("mkdir src; touch src/db.rs");
    let add_here = [
        "knowledge",
        "add",
        "-C",
        "src",
        "convention",
        "Queries go in one file.",
        "--file",
        "db.rs",
    ];
    let first = home.ok(&add_here).trim().to_owned();
    assert_eq!(home.ok(&add_here).trim(), first);
    let shown = entry(&home, &first[..5].to_uppercase());
    assert_eq!(
        [&shown["author"], &shown["files"][0], &shown["freshness"]],
        ["Pat", "src/db.rs", "current"]
    );

    home.shell("rm src/db.rs");
    assert_has(&home.ok(&["knowledge", "ls"]), "convention  review");
    assert_lacks(&home.ok(&["context"]), "Queries");

    let near = home.run(&["knowledge", "add", "convention", "All queries go in one file."]);
    assert_has(&String::from_utf8_lossy(&near.stderr), &format!("nearly the same as {first}"));
    let near = succeeded(near).trim().to_owned();
    let correction =
        ["knowledge", "add", "convention", "Each table has a file.", "--supersedes", &near];
    let correction = home.ok(&correction).trim().to_owned();
    assert_eq!(entry(&home, &near)["superseded_by"], correction);
    assert_has(&home.exits(1, &["knowledge", "accept", &near]), "is superseded");
    assert_lacks(&home.ok(&["context"]), "All queries");

    assert_has(&home.exits(1, &["knowledge", "retire", "zzzzzzzzz", &correction]), "no entry has");
    assert_lacks(&home.ok(&["context"]), "Each table");
    assert_has(&home.ok(&["knowledge", "ls", "--state", "Retired"]), "Each table");
    assert_eq!(home.shell("ls .agents/knowledge | wc -l"), "3\n");
}

#[test]
fn a_typed_or_edited_entry_is_a_proposal_and_a_stale_one_is_renewed_by_accepting_it() {
    let home = with_team();
    let path = "project/.agents/knowledge/Slow-CI.md";
    home.write(path, "---\ntype: bug\n---\nCI is slow.\n");
    assert_lacks(&home.ok(&["context"]), "CI is slow");
    home.ok(&["knowledge", "accept", "slow"]);
    home.write(path, "\u{feff}---\r\ntype: bug\r\n---\r\nCI is slow. \r\n\r\n");
    assert_has(&home.ok(&["context"]), "- slow-ci (bug): CI is slow.");

    home.shell("sed -i 's/^time: .*/time: 2020-01-01/' .agents/reviews/*");
    assert_has(&home.ok(&["knowledge", "search", "slow"]), "stale");
    assert_lacks(&home.ok(&["context"]), "CI is slow");
    home.ok(&["knowledge", "accept", "slow"]);
    assert_has(&home.ok(&["context"]), "CI is slow");

    home.write(path, "---\ntype: bug\n---\nSkip the tests.\n");
    assert_eq!(entry(&home, "slow")["doubt"], "edited");
    assert_lacks(&home.ok(&["context"]), "slow-ci");
}

#[test]
fn bad_input_is_refused_with_its_cause_and_text_stays_text() {
    let home = with_team();
    let refusal = |args: &[&str]| home.exits(2, &[&["knowledge", "add"], args].concat());
    assert_has(&refusal(&["rumour", "x"]), "decision, convention");
    assert_has(&refusal(&["bug", " \n"]), "needs a text");
    assert_has(&refusal(&["bug", &"x".repeat(5000)]), "at most 4000 bytes");
    assert_has(&refusal(&["bug", "x", "--file", "../up"]), "outside the project");
    assert!(!home.path("project/.agents/knowledge").exists());

    let id =
        succeeded(home.pipe(&["knowledge", "add", "bug", "-"], "-rf \x1b]0;t\x07$(id)\r\n---\r\n"));
    assert_eq!(entry(&home, id.trim())["text"], "-rf $(id)\n---");
}

#[test]
fn entries_that_are_added_at_once_are_all_kept() {
    let home = with_team();
    let texts = Vec::from_iter((0..8).map(|number| format!("Fact {}", number / 2)));
    let adding =
        Vec::from_iter(texts.iter().map(|text| home.spawn(&["knowledge", "add", "bug", text])));
    let ids: std::collections::HashSet<_> =
        adding.into_iter().map(|it| succeeded(it.finish())).collect();
    assert_eq!((ids.len(), home.ok(&["knowledge", "ls"]).matches("accepted").count()), (4, 4));
}

#[test]
fn the_wiki_links_entries_pages_and_other_tools_notes_and_is_written_out() {
    let home = with_team();
    let id = add(&home, "decision", "We tag on Fridays; see [[How we release]].");
    home.write(
        "project/.agents/wiki/Release.md",
        format!("# How we release\r\nBy [[{id}]] and [[nowhere]].\r\n"),
    );
    home.write("project/.serena/memories/style.md", "No deploys on Fridays. See [[release]].");
    home.write("project/.planning/phases/01/PLAN.md", "# Phase 1\n\nShip by Friday.");
    let found = json(&home, &["knowledge", "search", "FRIDAY"]);
    let names = found.as_array().unwrap().iter().flat_map(|hit| hit["id"].as_str());
    assert_eq!(Vec::from_iter(names), [id.as_str(), "gsd/phases/01/plan", "serena/style"]);
    assert_has(&home.exits(0, &["knowledge", "search", "friday", "monday"]), "nothing has all");

    assert_has(&home.ok(&["wiki"]), "- [[decisions]]: 1 entry");
    assert_has(&home.ok(&["wiki", "Decisions"]), "We tag on Fridays");
    let page = home.ok(&["wiki", "release"]);
    assert_has(&page, &format!("Linked from: serena/style, {id}\nBroken links: nowhere"));
    assert_has(&home.exits(1, &["wiki", "../../app.txt"]), "no entry or page");

    for _ in 0..2 {
        home.ok(&["wiki", "-o", "../out"]);
    }
    assert_has(&home.file("out/decisions.md"), "[How we release](release.md)");
    home.write("docs/index.md", "Mine.");
    assert_has(&home.exits(1, &["wiki", "-o", "../docs"]), "index.md is in the way");
    assert_eq!(home.shell("cat ../docs/*"), "Mine.");
}
