//! The board, and the offers after a merge and before a removal.

use super::*;
use crate::runs::{FALSE_CLAIM, add_worker, script};

#[test]
fn one_key_starts_a_ticket_and_one_opens_its_diff_with_the_judges_findings() {
    let home = with_team();
    add_worker(&home);
    std::fs::remove_file(home.path("state/agents/bot.toml")).unwrap();
    script(&home, &format!("echo fixed >>app.txt; git commit -qam fix; {FALSE_CLAIM}"));
    let id = new_ticket(&home, "Fix the sum", &["-d", "It overflows."]);
    let window = home.open(&[]);
    window.wait_for("start a session").prefix("B").wait_for("open 1").wait_for("It overflows.");
    window.send("s").wait_for("WORKED").wait_for("?!").wait_for("contradicted");

    window.prefix("B").wait_for("in progress 1").wait_for("idle contradicted");
    let done = json!({ "id": id, "text": "It is fixed." });
    tools_of(&home, "fix-the-sum").succeeds("complete_ticket", done, "review");
    window.wait_for("review 1").wait_for("It is fixed.").send("d");
    window.wait_for("+fixed").wait_for("contradicted: All tests pass.").wait_for("1 failed");
    window.send("J").wait_for("CWE-393").send("\r").wait_gone("CWE-393");

    window.send("M").wait_for("Merge 1 commit").send("y").wait_for("Accept the work on").send("x");
    until_equal(
        || (ticket(&home, &id)["state"].clone(), home.sessions().len()),
        (json!("done"), 0),
    );
}

#[test]
fn the_board_writes_approves_comments_filters_and_fits_a_small_window() {
    let home = with_team();
    launch(&home, "it", &[]);
    let long = format!("It is never emptied.{}Hidden words.", "\n.".repeat(60));
    let suggestion =
        json!({ "title": "Empty the cache", "description": long, "criteria": ["Empty"] });
    tools_of(&home, "it").succeeds("suggest_ticket", suggestion, "suggested");
    let window = home.attach("it");
    window.wait_for("1 suggested ticket").prefix("B").wait_for("never emptied");
    window.send("y").wait_for("press again").send("G").wait_for("Hidden words.");
    window.send("y").wait_for("Approve").send("y").wait_gone("1 suggested ticket").send("q");

    window.send("a").wait_for("A new ticket").send("Write docs\r").wait_for("open 2");
    window.resize(40, 12).send("/docs").wait_for("open 1").send("\r").wait_for("›Write docs");
    window.send("c").wait_for("Comment on").send("Be brief.\r").wait_gone("Comment on");
    window.send("\r").wait_for("Be brief.").send("x").wait_for("Cancel, for good").send("y");
    until_equal(|| home.ok(&["ticket", "ls", "--state", "cancelled"]).contains("Write docs"), true);
}

#[test]
fn removing_a_session_offers_to_release_its_ticket() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    start(&home, &id, "it", &[]);
    let window = home.attach("it");
    window.prefix("ex").wait_for("and release its ticket").send("r");
    until_equal(|| ready(&home, "."), [id]);
}
