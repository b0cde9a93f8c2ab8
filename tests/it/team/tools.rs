//! The MCP tools that a launch attaches.

use serde_json::json;

use super::*;

#[test]
fn an_agents_entry_reaches_nobody_until_a_person_accepts_it() {
    let home = with_team();
    launch(&home, "one", &["--worktree"]);
    launch(&home, "two", &[]);
    let mut one = tools_of(&home, "one");
    let mut two = tools_of(&home, "two");
    let listed = one.request("tools/list", Value::Null);
    let names = listed["tools"].as_array().unwrap().iter().flat_map(|tool| tool["name"].as_str());
    let expected = "search_knowledge read_knowledge propose_knowledge list_tickets read_ticket \
                    comment_ticket block_ticket complete_ticket suggest_ticket report_findings";
    assert_eq!(Vec::from_iter(names).join(" "), expected);

    let file = format!("{}/app.txt", home.session("one")["dir"].as_str().unwrap());
    let proposal = json!({ "type": "Bug", "text": "The sum overflows.", "files": [file] });
    one.succeeds("propose_knowledge", proposal, r#""state":"proposed""#);
    let proposed = super::json(&home, &["knowledge", "ls"])[0].take();
    assert_eq!([&proposed["author"], &proposed["files"][0]], ["bot in session one", "app.txt"]);
    let id = proposed["id"].as_str().unwrap();
    assert!(home.path(&format!("project/.agents/knowledge/{id}.md")).exists());
    two.succeeds("search_knowledge", json!({ "query": "overflows" }), r#""results":[]"#);
    two.fails("read_knowledge", json!({ "id": id }), "no entry or page");
    assert_lacks(&restart(&home, "two").text, "overflows");

    home.ok(&["knowledge", "accept", id]);
    two.succeeds("search_knowledge", json!({ "query": "overflows" }), id);
    two.succeeds("read_knowledge", json!({ "id": id }), "The sum overflows.");
    assert_has(&restart(&home, "two").text, "The sum overflows.");
    two.fails("propose_knowledge", json!({ "type": "bug" }), "expected a string as `text`");
    two.fails(
        "propose_knowledge",
        json!({ "type": "bug", "text": "x".repeat(99_999) }),
        "too long",
    );
}

#[test]
fn the_tools_outlast_a_kill_and_an_upgrade_and_end_with_their_session() {
    let mut home = without_team();
    // Too long for the address of a socket.
    let state = format!("state/{}", "deep".repeat(20));
    home.shell(&format!("mkdir ../{state}; mv ../state/agents ../{state}"));
    home.set("AGENTS_HOME", home.path(&state));
    home.ok(&["team", "init"]);
    launch(&home, "it", &[]);
    let id = home.session("it")["id"].as_str().unwrap().to_owned();
    let socket = home.path(&format!("{state}/sessions/{id}/channel/team.sock"));
    let mut tools = Mcp::greet(&mut home.command(&["team-tools", socket.to_str().unwrap()]));

    kill(pid(&home.server()["pid"]));
    propose(&mut tools, "After a kill.");
    home.ok(&["server", "upgrade"]);
    propose(&mut tools, "After an upgrade.");
    assert_eq!(home.ok(&["knowledge", "ls"]).matches("proposed").count(), 2);
    home.ok(&["rm", "-f", "it"]);
    assert!(!socket.exists());
    home.ok(&["server", "stop"]);
}

#[test]
fn one_session_cannot_bury_the_user_in_proposals() {
    let home = with_team();
    launch(&home, "it", &[]);
    let mut tools = tools_of(&home, "it");
    let ids = Vec::from_iter((0..30).map(|number| propose(&mut tools, &format!("Fact {number}"))));
    tools.fails(
        "propose_knowledge",
        json!({ "type": "bug", "text": "More" }),
        "too many proposals",
    );
    home.ok(&["knowledge", "reject", &ids[0]]);
    tools.succeeds("propose_knowledge", json!({ "type": "bug", "text": "Fact 0" }), "is rejected");
    propose(&mut tools, "More");
}

#[test]
fn an_agent_that_runs_the_command_line_has_no_more_rights_than_its_tools() {
    let home = with_team();
    let script = format!(
        "id=$({AGENTS} knowledge add bug 'From a shell tool.')
         for command in \"knowledge accept $id\" 'team trust' 'team commit'; do
             {AGENTS} $command; echo exit $?
         done; echo DONE"
    );
    launch(&home, "it", &["--", "run", &script]);
    home.wait_for("it", "DONE");
    assert_eq!(home.ok(&["read", "it"]).matches("only the user may do this\nexit 1").count(), 3);
    assert_has(&home.ok(&["knowledge", "ls"]), "proposed  From a shell tool.");
}

#[test]
fn the_general_mcp_server_has_the_same_tools_where_there_are_team_files() {
    let home = with_team();
    let mut tools = Mcp::connect(&home, None);
    let listed = tools.request("tools/list", Value::Null).to_string();
    assert!(listed.contains("propose_knowledge") && listed.contains("list_sessions"));
    let id = propose(&mut tools, "From outside.");
    assert_eq!(entry(&home, &id)["state"], "proposed");
}
