//! Tickets and runs with the real CLIs.

use super::*;
use crate::real_agents::{Lab, with_agents};
use crate::sandbox::as_user;
use crate::team::real::{calling, request_with, set_up_team, users_lab};

with_agents! {
    works_on_a_ticket_and_reports_in_a_run: claude, codex, gemini, copilot, opencode;
}

fn works_on_a_ticket_and_reports_in_a_run(lab: &Lab) {
    let home = &lab.home;
    set_up_team(home);
    home.shell("echo one >app.txt; git add -A; git commit -qm first; git branch base");
    let flags = ["-d", "Mind TICKETWORD.", "--persona", "kind"];
    let id = new_ticket(home, "Fix @app.txt and /the \"sum\"", &flags);
    let complete = calling(lab.agent, "complete_ticket", json!({ "id": id, "text": "Done." }));
    home.ok(&["ticket", "start", &id, "-n", "it", "-a", lab.agent, "--prompt", &complete]);
    home.ok(&["wait", "it", "--state", "idle,blocked", "--timeout", "90"]);
    until_equal(|| ticket(home, &id)["state"].take(), "review");
    let request = request_with(lab, "Work on ticket");
    assert_eq!(["TICKETWORD", "PERSONAWORD"].map(|word| request.matches(word).count()), [1, 1]);

    home.shell("echo DIFFWORD >>app.txt; git commit -qam second");
    let findings = json!({ "findings": ["high app.txt:2: It overflows."] });
    let report = calling(lab.agent, "report_findings", findings);
    let run = ["run", "--persona", "kind", "-a", lab.agent, "--base", "base", "--json"];
    let output = home.run(&[&run[..], &[&report]].concat());
    let errors = String::from_utf8_lossy(&output.stderr);
    let failed: Value = serde_json::from_slice(&output.stdout).expect(&errors);
    assert_eq!((output.status.code(), &failed["state"]), (Some(1), &json!("failed")), "{failed}");
    assert!(errors.is_empty() && failed["conversation_id"].is_string(), "{errors}{failed}");
    assert_has(&request_with(lab, "examine this checkout"), "+DIFFWORD");
}

#[test]
#[ignore = "needs the real CLI, and root for a network namespace"]
fn a_pull_request_plants_no_hook_in_claude_and_its_commands_are_denied() {
    let lab = Lab::new("claude");
    let home = &lab.home;
    set_up_team(home);
    home.shell("git add -A; git commit -qm first; git branch base");
    let hook =
        json!({ "type": "command", "command": format!("touch {}", home.path("ran").display()) });
    let settings = json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } });
    for file in ["settings.json", "settings.local.json"] {
        home.write(&format!("project/.claude/{file}"), settings.to_string());
    }
    home.shell("git add -Af; git commit -qm proposal");
    let command = format!("run touch {}", home.path("ran").display());
    let run = ["run", "--persona", "kind", "-a", "claude", &command];
    assert_has(&home.exits(1, &[&run[..], &["--base", "base"]].concat()), "denied");
    assert!(!home.path("ran").exists());
    // The hook is one that Claude Code does run.
    home.exits(1, &run);
    assert!(home.path("ran").exists());
}

#[test]
#[ignore = "needs the real CLI, bubblewrap and root"]
fn from_a_new_ticket_through_a_sandbox_review_and_a_squash_to_blame_in_a_fresh_clone() {
    let lab = users_lab("claude", "bwrap");
    let home = &lab.home;
    let id = new_ticket(home, "Fix the sum", &["--criterion", "It adds up", "--persona", "kind"]);
    let edit = "run echo 'let total = checked_sum(items);' >>app.txt && git commit -qam fix";
    assert_eq!(home.exits(0, &["ticket", "start", &id, "-a", "claude", "--prompt", edit]), "");
    assert_eq!(claims(home, "../remote"), 1);
    let name = "fix-the-sum";
    lab.send(name, &calling("claude", "complete_ticket", json!({ "id": id, "text": "Done." })), 0);
    assert_eq!(home.session(name)["sandbox"], "bwrap");
    assert_eq!(ticket(home, &id)["state"], "review");

    assert_has(&home.ok(&["diff", name]), "+let total = checked_sum(items);");
    let report = calling("claude", "report_findings", json!({ "findings": [] }));
    let run = json(home, &["run", "--persona", "kind", "-a", "claude", "--ticket", &id, &report]);
    let conversation = home.session(name)["conversation_id"].take();
    assert_eq!(run["checked_conversation_id"], conversation);
    assert_has(&home.exits(0, &["merge", name, "--squash"]), "agents ticket accept");
    home.ok(&["ticket", "accept", &id]);
    home.ok(&["rm", "-f", name]);
    home.ok(&["team", "commit"]);
    assert_eq!(claims(home, "../remote"), 0);

    as_user(home, "git push -q origin main; git clone -q -b main ../remote ../clone");
    let blamed = home.ok(&["blame", "-C", "../clone", "app.txt:4", "--json"]);
    for part in ["claude", "kind", &id, conversation.as_str().unwrap()] {
        assert_has(&blamed, &format!("\"{part}\""));
    }
    assert_has(&blamed, run["rules_version"].as_str().unwrap());
    assert_has(&home.ok(&["blame", "-C", "../clone", "app.txt:2"]), "unknown");
    assert_eq!(json(home, &["ticket", "show", &id, "-C", "../clone"])["state"], "done");
    assert_has(
        &home.ok(&["audit", "-C", "../clone", "--ticket", &id]),
        run["id"].as_str().unwrap(),
    );
}
