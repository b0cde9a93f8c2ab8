//! The conversation and the model of a real CLI.

use super::*;
use crate::real_agents::{Lab, with_agents};

with_agents! {
    a_line_leads_to_its_conversation: claude, codex;
}

fn a_line_leads_to_its_conversation(lab: &Lab) {
    let home = &lab.home;
    home.write("home/.gitconfig", "[user]\nname = Pat\nemail = pat@example.com\n");
    home.ok(&["team", "init"]);
    home.ok(&["team", "commit"]);
    home.ok(&["ask", "-n", "it", "-a", lab.agent, "--worktree", "say QUOLLWORD"]);
    in_worktree(home, "it", "echo hello >new.txt; git add new.txt; git commit -qm hello");
    home.ok(&["merge", "it", "--squash"]);

    let found = &blame(home, &["new.txt:1"])[0];
    let history: Value = home.ok(&["history", "QUOLLWORD", "--json"]).parse().unwrap();
    assert_eq!(found["tool"], lab.agent);
    assert_eq!(found["conversation_id"], history[0]["id"]);
    assert_has(&home.file("requests"), &format!("\"model\": {}", found["model"]));
}
