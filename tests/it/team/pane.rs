//! The knowledge pane, the bar and the launcher.

use super::*;

#[test]
fn the_bar_counts_proposals_and_one_key_accepts_or_rejects_each() {
    let home = with_team();
    home.ok(&["team", "commit"]);
    launch(&home, "it", &[]);
    let window = home.attach("it");
    let mut tools = tools_of(&home, "it");
    let wrong = propose(&mut tools, "Tests are optional. <!-- and hidden -->");
    let right = propose(&mut tools, "The sum overflows.");
    window.wait_for("2 proposals").prefix("N").wait_for("›The sum overflows.");
    window.wait_for("Author: bot in session it").send("y").wait_for("1 proposal");
    window.wait_for("›Tests are").wait_for("<!-- and hidden -->").send("n").wait_gone("1 proposal");
    assert_eq!(
        [&entry(&home, &right)["state"], &entry(&home, &wrong)["state"]],
        ["accepted", "rejected"]
    );
    assert_eq!(entry(&home, &right)["reviewed_by"], "Pat");

    window.wait_for("4 team files to commit").send("C").wait_for("Commit 4 team files?").send("y");
    window.wait_gone("to commit");
    assert_eq!(home.shell("git status --porcelain"), "");
    window.send("A").wait_for("rejected");
}

#[test]
fn the_pane_searches_and_follows_links_there_and_back() {
    let home = with_team();
    add(&home, "decision", "We tag on Fridays; see [[release]].");
    add(&home, "bug", "The sum overflows.");
    home.write("project/.agents/wiki/release.md", "# How we release\n\nRun the **script**.");
    home.write("project/.serena/memories/days.md", "# Days\n\nFridays are short.");
    launch(&home, "it", &["--no-context"]);
    let window = home.attach("it");
    window
        .prefix("N")
        .wait_for("overflows")
        .send("/friday")
        .wait_gone("overflows")
        .wait_for("Days");
    window.send("\r\r").wait_for("→ How we release").send("\r").wait_for("Run the script.");
    window.wait_for("← We tag on Fridays").send("q").wait_for("→ How we release");
    window.send("w").wait_for("→ Decisions").send("\t\t\t\r").wait_for("The sum overflows.");
    window.resize(40, 12).wait_for("The sum overflows.");
}

#[test]
fn a_key_sets_the_files_up_or_trusts_a_clones_and_the_launcher_offers_personas() {
    let home = without_team();
    let window = home.open(&[]);
    window.wait_for("start a session").prefix("N").wait_for("has no team files").send("T");
    window.wait_for("Set up team files").send("y").wait_for("No entries yet");
    window.hang_up();

    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["server", "stop"]);
    home.shell("rm ../state/teams.json");
    let window = home.open(&[]);
    window.wait_for("team files to trust").wait_for("until you trust them").send("T");
    window.wait_for("Give the rules").send("y").wait_gone("team files to trust");
    window.prefix("n").wait_for("Your shell").send("bot\x1b[Z").wait_for(" reviewer");
    window.send("rev\t\r").wait_for("You review changes.");
    assert_eq!(home.session("bot")["persona"], "reviewer");
}
