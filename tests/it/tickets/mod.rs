//! Tickets: their steps, their claims, agents' part in them, and the board.

mod agents;
mod board;
mod claims;
mod docs;
mod real;
mod sandbox;

use serde_json::{Value, json};

use crate::harness::*;
use crate::team::{assert_lacks, json, launch, text_of, tools_of, with_team};

/// Returns the ticket's id.
#[track_caller]
pub fn new_ticket(home: &Home, title: &str, flags: &[&str]) -> String {
    home.ok(&[&["ticket", "new", title], flags].concat()).trim().into()
}

#[track_caller]
pub fn ticket(home: &Home, id: &str) -> Value {
    json(home, &["ticket", "show", id])
}

/// Starts the agent `bot` in a session of this name. Returns warnings.
#[track_caller]
pub fn start(home: &Home, id: &str, name: &str, flags: &[&str]) -> String {
    let start = ["ticket", "start", id, "-n", name, "-a", "bot", "--size", "400x100"];
    home.exits(0, &[&start, flags].concat())
}

#[track_caller]
fn ready(home: &Home, dir: &str) -> Vec<String> {
    let tickets = json(home, &["ticket", "ls", "--ready", "-C", dir]);
    tickets.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect()
}

fn claims(home: &Home, dir: &str) -> usize {
    home.shell(&format!("git -C {dir} for-each-ref refs/agents/claims")).lines().count()
}

#[test]
fn a_ticket_goes_from_open_to_done_and_what_it_found_reaches_the_next() {
    let home = with_team();
    home.ok(&["persona", "new", "tester"]);
    let flags = ["-d", "It hangs.", "--criterion", "It ends", "--persona", "Tester"];
    let first = new_ticket(&home, "Fix the login page for good", &flags);
    let second =
        new_ticket(&home, "Document it", &["--depends", &first[..4], "--priority", "HIGH"]);
    assert_eq!(ready(&home, "."), [first.as_str()]);
    assert_has(&home.exits(1, &["ticket", "start", &second, "-a", "bot"]), "waits for");
    assert_has(&home.exits(1, &["ticket", "accept", &first]), "these are: start, dismiss, cancel");
    assert_has(&home.exits(1, &["ticket", "edit", &first, "--depends", &second]), "cycle");
    assert_has(&home.exits(1, &["persona", "rm", "tester"]), &first);
    let preview = home.ok(&["context", "-a", "bot", "--ticket", &first]);

    let name = home.ok(&["ticket", "start", &first, "-a", "bot", "--size", "400x100"]);
    assert_eq!(name, "fix-the-login-page\n");
    let session = home.session(name.trim());
    assert_eq!(json!([session["ticket"], session["persona"], session["worktree"]]), {
        json!([first, "tester", true])
    });
    assert_eq!(text_of(&home, name.trim()).trim(), preview.trim());
    assert!(preview.contains("It hangs.") && preview.contains("- It ends"), "{preview}");
    assert_eq!((ticket(&home, &first)["holder"].clone(), claims(&home, ".")), (json!("Pat"), 1));
    assert_has(&home.exits(1, &["ticket", "start", &first, "-a", "bot"]), "in progress with Pat");

    home.ok(&["ticket", "complete", &first, "The lock was the cause."]);
    assert_has(&home.ok(&["team", "status"]), "1 ticket to review");
    home.ok(&["ticket", "accept", &first]);
    assert_eq!((ready(&home, "."), claims(&home, ".")), (vec![second.clone()], 0));
    assert_has(&home.exits(1, &["ticket", "cancel", &first]), "that is final");
    home.ok(&["persona", "rm", "tester"]);
    start(&home, &second, "next", &[]);
    assert_has(&text_of(&home, "next"), "The lock was the cause.");

    home.ok(&["team", "commit"]);
    assert_eq!(home.shell("git status --porcelain"), "");
    assert_lacks(&home.file(&format!("project/.agents/tickets/{first}/ticket.md")), "done");
}

#[test]
fn a_blocked_ticket_resumes_once_all_that_it_waits_for_is_done() {
    let home = with_team();
    let [main, one, two] = ["Main", "One", "Two"].map(|title| new_ticket(&home, title, &[]));
    start(&home, &main, "main", &[]);
    home.ok(&["ticket", "block", &main, "It needs both.", "--on", &format!("{one},{two}")]);
    let finish = |id: &str| {
        start(&home, id, id, &[]);
        home.ok(&["ticket", "complete", id]);
        home.ok(&["ticket", "accept", id])
    };
    assert_lacks(&finish(&one), &main);
    assert_has(&finish(&two), &format!("{main} is no longer blocked"));
    assert_eq!(ticket(&home, &main)["state"], "in_progress");

    let block = |code, on: &str| home.exits(code, &["ticket", "block", &main, "--on", on]);
    assert_has(&block(1, &one), "nothing to wait for");
    let three = new_ticket(&home, "Three", &[]);
    block(0, &three);
    assert_has(
        &home.ok(&["ticket", "edit", &main, "--drop-depends", &three]),
        "agents ticket unblock",
    );
}

#[test]
fn the_reason_for_reopening_reaches_the_next_start() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    start(&home, &id, "one", &[]);
    home.ok(&["ticket", "complete", &id]);
    home.ok(&["ticket", "reopen", &id, "It lacks a test."]);
    start(&home, &id, "two", &[]);
    assert_has(&text_of(&home, "two"), "Pat (reopen): It lacks a test.");
}

#[test]
fn a_failed_launch_and_a_removal_leave_no_claim_unnoticed() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    home.exits(1, &["ticket", "start", &id, "--", "/no/such/program"]);
    home.exits(1, &["ticket", "start", &id, "-a", "bot", "--base", "nowhere"]);
    let shown = ticket(&home, &id);
    assert_eq!(
        json!([shown["state"], shown["events"], claims(&home, ".")]),
        json!(["open", [], 0])
    );

    start(&home, &id, "one", &["--", "run", "exit 1"]);
    until_equal(|| home.ok(&["ticket", "ls"]).contains("its session one has ended"), true);
    assert_has(&home.exits(0, &["rm", "-f", "one"]), &format!("agents ticket release {id}"));
    start(&home, &id, "two", &["--take"]);
    assert_eq!(home.exits(0, &["rm", "-f", "two", "--release"]), "");
    assert_eq!((ready(&home, "."), claims(&home, ".")), (vec![id], 0));
}

#[test]
fn a_worktree_sees_and_changes_the_main_checkouts_tickets() {
    let home = with_team();
    launch(&home, "it", &["--worktree"]);
    let dir = home.session("it")["dir"].as_str().unwrap().to_owned();
    let id = new_ticket(&home, "From a worktree", &["-C", &dir]);
    assert!(home.path(&format!("project/.agents/tickets/{id}/ticket.md")).exists());
    assert_eq!(home.shell(&format!("git -C {dir} status --porcelain")), "");
}

#[test]
fn bad_input_is_refused_with_its_cause_and_text_stays_text() {
    let home = with_team();
    assert_has(&home.exits(2, &["ticket", "new", " "]), "a title has");
    assert_has(&home.exits(2, &["ticket", "new", "a", "--priority", "soon"]), "low, medium");
    assert_has(&home.exits(2, &["ticket", "new", "a", "-d", &"x".repeat(20_000)]), "16 KiB");
    assert_has(&home.exits(1, &["ticket", "new", "a", "--persona", "nobody"]), "nobody");
    assert_has(&home.exits(1, &["ticket", "new", "a", "--depends", "zz"]), "no ticket `zz`");
    assert_has(&home.exits(1, &["ticket", "show", "../../x"]), "no ticket has the id");
    assert_has(&home.exits(2, &["ticket", "ls", "--state", "busy"]), "in_progress");
    assert!(!home.path("project/.agents/tickets").exists());

    let token = format!("ghp_{}", "aB3d".repeat(9));
    let id = new_ticket(&home, "$(touch x) \x1b[2J../..", &["-d", &format!("Use {token}")]);
    start(&home, &id, "it", &[]);
    let shown = home.ok(&["ticket", "show", &id]);
    assert!(shown.contains("$(touch x) ../..") && shown.contains("[REDACTED:github_token]"));

    home.write(&format!("project/.agents/tickets/{id}/ticket.md"), "---\ntitle: a\n");
    assert_has(&home.exits(1, &["ticket", "show", &id]), "ticket.md:1: the front matter");
    assert_has(&home.exits(0, &["ticket", "ls"]), "ticket.md:1");
    home.write("project/.agents/tickets/flat.md", "# Flat");
    home.write("project/.agents/tickets/README.md", "# Tickets");
    let problems = home.exits(0, &["ticket", "ls"]);
    assert!(problems.contains("flat.md: a ticket has a folder") && !problems.contains("README"));
}

#[test]
fn the_stored_tickets_and_runs_of_version_1_open() {
    let home = with_team();
    home.shell(&format!("cp -r {}/. .agents", fixture("stored/tickets-v1").display()));
    let listed = home.run(&["ticket", "ls", "--json"]);
    assert_eq!(String::from_utf8_lossy(&listed.stderr), "");
    let tickets: Value = succeeded(listed).parse().unwrap();
    let states = tickets.as_array().unwrap().iter().flat_map(|it| it["state"].as_str());
    let expected = "review blocked suggested in_progress open done cancelled";
    assert_eq!(Vec::from_iter(states).join(" "), expected);
    let open = ticket(&home, tickets[4]["id"].as_str().unwrap());
    assert_eq!([&open["priority"], &open["found"][0]["text"]], ["high", "The lock was the cause."]);
    let run = json(&home, &["runs", "show", "last"]);
    assert_eq!(json!([run["state"], run["findings"][1]["line"]]), json!(["failed", 2]));
    assert_eq!(run["findings"][0]["cwe"], "CWE-393");
}
