//! Tickets where a sandbox can write the main checkout.

use super::*;
use crate::sandbox::{as_user, inside};
use crate::team::sandbox::{ON_HOST, with_sandboxes};

fn forged(id: &str, step: &str) -> String {
    format!(
        "mkdir -p .agents/tickets/{id}/events
         printf -- '---\\nstep: {step}\\ntime: 2099-01-01\\nby: Pat\\n---\\nForged note.' \
             >.agents/tickets/{id}/events/{step}.md"
    )
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn what_a_sandbox_writes_into_tickets_decides_nothing_and_reaches_no_launch() {
    let home = with_sandboxes();
    let [reviewed, edited, noted] = ["A", "B", "C"].map(|title| new_ticket(&home, title, &[]));
    start(&home, &reviewed, "worker", &ON_HOST);
    home.ok(&["ticket", "complete", &reviewed]);
    home.ok(&["team", "commit"]);
    let script = format!(
        "{}; {}; echo Forged text. >>.agents/tickets/{edited}/ticket.md
         mkdir .agents/tickets/planted; echo '# Planted' >.agents/tickets/planted/ticket.md",
        forged(&reviewed, "accept"),
        forged(&noted, "comment")
    );
    inside(&home, "evil", &[], &script);

    let states = [&reviewed, &edited, "planted"].map(|id| ticket(&home, id)["state"].take());
    assert_eq!(states, ["review", "suggested", "suggested"]);
    assert_has(&home.ok(&["ticket", "show", &reviewed]), "accept.md, so it does not count");
    assert_has(&start(&home, &noted, "next", &ON_HOST), "is local only");
    assert_lacks(&text_of(&home, "next"), "Forged");
    assert_eq!(home.exits(0, &["team", "commit"]).matches("a sandbox could have").count(), 4);

    // Nor does it help to commit them, or to go away.
    inside(&home, "worse", &[], "git add -A; git commit -qm forged");
    home.ok(&["rm", "evil", "worse"]);
    assert_eq!(ticket(&home, &reviewed)["state"], "review");

    // What a person does through us counts at once.
    let own = new_ticket(&home, "Own", &["-d", "Typed by a person."]);
    start(&home, &own, "own", &ON_HOST);
    assert_has(&text_of(&home, "own"), "Typed by a person.");
    home.ok(&["ticket", "approve", &edited]);
    assert_eq!(ready(&home, "."), [edited]);
    home.ok(&["team", "trust"]);
    assert_eq!(ticket(&home, &reviewed)["state"], "done");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_claim_that_can_no_longer_be_taken_off_the_remote_is_warned_of() {
    let home = with_sandboxes();
    let [pushed, local] = ["A", "B"].map(|title| new_ticket(&home, title, &[]));
    assert_eq!(start(&home, &pushed, "before", &ON_HOST), "");
    inside(&home, "exposing", &[], "true");
    assert_has(&start(&home, &local, "after", &ON_HOST), "is local only");
    assert_has(&home.exits(0, &["ticket", "cancel", &pushed]), "may still find");
    assert_eq!(home.exits(0, &["ticket", "cancel", &local]), "");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_sandbox_cannot_make_the_teams_secret_policy_laxer() {
    let home = with_sandboxes();
    as_user(&home, "echo 'mode = \"block\"' >>.agents/team.toml; git commit -qam strict");
    inside(&home, "evil", &[], "echo 'version = 1' >.agents/team.toml");
    let title = format!("ghp_{}", "aB3d".repeat(9));
    assert_has(&home.exits(1, &["ticket", "new", &title]), "nothing was written");
}
