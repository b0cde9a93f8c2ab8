//! What agents may do with tickets: through their tools, their shell, and `agents call`.

use super::*;

fn suggestion(title: &str) -> Value {
    json!({ "title": title, "description": "The cache is never emptied.", "criteria": ["It is"] })
}

#[test]
fn an_agent_reads_comments_blocks_and_completes_its_own_ticket() {
    let home = with_team();
    let [own, other] = ["Own", "Other"].map(|title| new_ticket(&home, title, &["-d", "Do it."]));
    start(&home, &own, "it", &[]);
    start(&home, &other, "neighbour", &[]);
    let mut tools = tools_of(&home, "it");
    tools.succeeds("list_tickets", json!({ "state": "in_progress" }), &other);
    tools.succeeds("read_ticket", json!({ "id": own }), "Do it.");
    for _ in 0..2 {
        tools.succeeds("comment_ticket", json!({ "id": other, "text": "Mind the lock." }), &other);
    }
    assert_eq!(home.ok(&["ticket", "show", &other]).matches("Mind the lock.").count(), 1);
    tools.fails("complete_ticket", json!({ "id": other, "text": "Mine." }), "another session has");

    tools.succeeds("block_ticket", json!({ "id": own, "text": "No key." }), r#""blocked""#);
    tools.fails("complete_ticket", json!({ "id": own, "text": "Done." }), "these are: unblock");
    home.ok(&["ticket", "unblock", &own]);
    tools.fails("complete_ticket", json!({ "id": own, "text": " " }), "empty");
    tools.succeeds("complete_ticket", json!({ "id": own, "text": "Done." }), r#""review""#);
    let last = ticket(&home, &own)["events"][3].take();
    assert_eq!(json!([last["by"], last["by_agent"]]), json!(["bot in session it", true]));

    // No person has accepted that comment.
    home.ok(&["restart", "neighbour"]);
    assert_lacks(&text_of(&home, "neighbour"), "Mind the lock.");
}

#[test]
fn a_session_whose_ticket_was_taken_over_has_no_more_say() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    start(&home, &id, "old", &[]);
    start(&home, &id, "new", &["--take"]);
    let done = json!({ "id": id, "text": "Done." });
    tools_of(&home, "old").fails("complete_ticket", done.clone(), "another session has");
    assert_eq!(home.exits(0, &["rm", "-f", "old", "--release"]), "");
    tools_of(&home, "new").succeeds("complete_ticket", done, r#""review""#);
}

#[test]
fn a_suggestion_needs_criteria_and_a_person_and_a_session_makes_three() {
    let home = with_team();
    launch(&home, "it", &[]);
    let mut tools = tools_of(&home, "it");
    let vague = json!({ "title": "Tidy", "description": "Just tidy.", "criteria": ["Tidy"] });
    tools.fails("suggest_ticket", vague, "at least 20 characters");
    for title in ["One", "Two", "Two", "Three"] {
        tools.succeeds("suggest_ticket", suggestion(title), r#""suggested""#);
    }
    tools.fails("suggest_ticket", suggestion("Four"), "at most 3");
    let id = json(&home, &["ticket", "ls"])[0]["id"].as_str().unwrap().to_owned();
    assert_has(&home.exits(1, &["ticket", "start", &id, "-a", "bot"]), "these are: approve");
    home.ok(&["ticket", "approve", &id]);
    assert_eq!(ready(&home, "."), [id]);
}

#[test]
fn an_agent_that_runs_the_command_line_cannot_decide_on_a_ticket() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    let script = format!(
        "{AGENTS} ticket complete {id} Done.
         for step in accept approve cancel release 'start --take' 'edit --priority low'; do
             {AGENTS} ticket $step {id}; echo exit $?
         done
         {AGENTS} ticket new More -d 'The cache is never emptied.' --criterion Empty; echo DONE"
    );
    start(&home, &id, "it", &["--", "run", &script]);
    home.wait_for("it", "DONE");
    assert_eq!(home.ok(&["read", "it"]).matches("only the user may do this\nexit 1").count(), 6);
    let listed = json(&home, &["ticket", "ls"]);
    assert_eq!([&listed[0]["state"], &listed[1]["state"]], ["review", "suggested"]);
}

#[test]
fn call_has_an_agents_rights() {
    let home = with_team();
    let call = |operation, arguments: Value| -> Value {
        home.ok(&["call", operation, &arguments.to_string()]).parse().unwrap()
    };
    let mut as_action_group = suggestion("Hosted");
    as_action_group["criteria"] = "[It is, It stays so]".into();
    let id = call("suggest_ticket", as_action_group)["id"].take();
    let read = call("read_ticket", json!({ "id": id }));
    assert_eq!(
        json!([read["state"], read["criteria"]]),
        json!(["suggested", ["It is", "It stays so"]])
    );
    assert_eq!(
        call("propose_knowledge", json!({ "type": "bug", "text": "A." }))["state"],
        "proposed"
    );
    assert_has(&home.exits(2, &["call", "accept_ticket", "{}"]), "the operations are");
    assert_has(&home.exits(2, &["call", "read_ticket", "[]"]), "expected a JSON object");
    assert_has(&home.exits(2, &["call", "read_ticket"]), "expected a string as `id`");
    assert_has(&home.exits(1, &["call", "report_findings", r#"{"findings":[]}"#]), "agents run");
    assert_has(&home.exits(1, &["call", "list_tickets", "-C", "~"]), "has no team files");
    assert_has(&succeeded(home.pipe(&["call", "list_tickets", "-"], "\u{feff}{}\r\n")), "Hosted");
}

#[test]
fn an_acceptance_on_the_agents_branch_is_neither_merged_nor_pushed() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    home.ok(&["team", "commit"]);
    start(&home, &id, "it", &[]);
    home.ok(&["ticket", "complete", &id]);
    home.ok(&["team", "commit"]);
    let in_worktree = |script: &str| {
        home.shell(&format!("cd {}; {script}", home.session("it")["dir"].as_str().unwrap()))
    };
    in_worktree(&format!(
        "git merge -q main; echo fixed >>app.txt; git commit -qam fix
         printf -- '---\\nstep: accept\\ntime: 2099-01-01\\nby: Pat\\n---' \
             >.agents/tickets/{id}/events/z.md; git add -A; git commit -qm forged"
    ));
    for step in ["merge", "push"] {
        let refusal = format!("changes .agents/tickets/{id}/events/z.md, but");
        assert_has(&home.exits(1, &[step, "it"]), &refusal);
    }
    in_worktree("git revert --no-edit HEAD");
    home.ok(&["merge", "it"]);
    assert_eq!(ticket(&home, &id)["state"], "review");
}

#[test]
fn call_in_an_agents_session_has_just_that_sessions_rights() {
    let home = with_team();
    let id = new_ticket(&home, "Work", &[]);
    start(&home, &id, "holder", &[]);
    let script = format!(r#"{AGENTS} call complete_ticket '{{"id": "{id}", "text": "Mine."}}'"#);
    launch(&home, "other", &["--", "run", &script]);
    home.wait_for("other", "another session has");
}

#[test]
fn call_in_a_shell_of_any_name_belongs_to_no_session() {
    let home = with_team();
    home.write("state/agents/my-shell.toml", "command = [\"sh\"]\nshell = true\n");
    let id = new_ticket(&home, "Work", &[]);
    start(&home, &id, "holder", &[]);
    let script = format!(r#"{AGENTS} call complete_ticket '{{"id": "{id}", "text": "Done."}}'"#);
    home.ok(&["new", "-n", "mine", "-a", "my-shell", "--", "-c", &format!("{script}; exec cat")]);
    home.wait_for("mine", "review|another session has");
    assert_eq!(ticket(&home, &id)["state"], "review");
}
