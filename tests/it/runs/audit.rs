//! `agents audit`, and the team's policy on secrets.

use super::*;

fn token() -> String {
    format!("ghp_{}", "aB3d".repeat(9))
}

/// Each entry as its kind, what it is and its outcome.
#[track_caller]
fn audit(home: &Home, filter: &[&str]) -> Vec<String> {
    let entries = json(home, &[&["audit"], filter].concat());
    let words = |entry: &Value| {
        ["kind", "what", "outcome"].map(|key| entry[key].as_str().unwrap()).join(" ")
    };
    entries.as_array().unwrap().iter().map(words).collect()
}

#[test]
fn the_audit_lists_and_filters_runs_steps_secrets_and_actions() {
    let home = with_reviewer();
    let id = new_ticket(&home, "Work", &[]);
    new_ticket(&home, "Other work", &[]);
    script(&home, &format!("say user '\"use {}\"'", token()));
    home.ok(&["ticket", "start", &id, "-n", "it", "-a", "worker"]);
    home.wait_until("it", "idle");
    home.ok(&["export", "it", "-o", "../out.md"]);
    script(&home, "report");
    let run_id = run(&home, 0, &["--ticket", &id]).0["id"].take();
    let session = [json!("it"), home.session("it")["id"].take()];
    let session_of = |json: &Value| [json["session"].clone(), json["session_id"].clone()];
    assert_eq!(session_of(&json(&home, &["ticket", "show", &id])), session);
    assert_eq!(session_of(&json(&home, &["audit", "--session", "it"])[0]), session);
    home.ok(&["rm", "-f", "--release", "it"]);
    home.ok(&["new", "-n", "far", "-C", "~", "--", "cat"]);

    let steps = ["ticket new done", "ticket start done", "ticket release done"];
    assert_eq!(audit(&home, &["--kind", "ticket", "--ticket", &id]), steps);
    let recorded = format!("run {} passed", run_id.as_str().unwrap());
    let of_run = audit(&home, &["--persona", "reviewer"]);
    assert!(of_run.contains(&recorded) && of_run.contains(&"action report_findings done".into()));
    assert_eq!(audit(&home, &["--session", &format!("run-{}", run_id.as_str().unwrap())]), of_run);
    assert_eq!(audit(&home, &["--by", "agent:run-"]), ["action report_findings done"]);
    let secrets = ["secret github_token captured", "secret github_token redacted"];
    assert_eq!(audit(&home, &["--kind", "secret"]), secrets);
    let actions = audit(&home, &["--kind", "action", "--session", "it", "--by", "user"]).join(", ");
    assert_eq!(actions.replace("action ", "").replace(" done", ""), {
        "start_ticket, export_conversation, remove_session"
    });
    let author = json(&home, &["ticket", "show", &id])["author"].take();
    let by = |name| audit(&home, &["--kind", "action", "--session", "it", "--by", name]);
    assert_eq!(by(author.as_str().unwrap()), by("user"));
    assert_lacks(&audit(&home, &[]).join(", "), "start_ticket");
    assert_eq!(audit(&home, &["--session", "far"]), [""; 0]);
    assert_eq!(audit(&home, &["--session", "far", "--all"]).len(), 1);
    assert_eq!(audit(&home, &["--session", "far", "-C", "~"]).len(), 1);
    assert_eq!(audit(&home, &["--since", "2999-01-01"]), [""; 0]);
    assert_eq!(audit(&home, &["--since", "1h", "--limit", "2"]).len(), 2);
    assert_has(&home.exits(2, &["audit", "--kind", "rumour"]), "run, ticket, secret, action");
    assert_lacks(&(home.ok(&["audit"]) + &home.walk("cat ../state/events/*")), &token());
}

#[test]
fn a_team_makes_the_secret_policy_stricter_and_never_laxer() {
    let home = with_reviewer();
    script(&home, &format!("say user '\"use {}\"'", token()));
    home.ok(&["ask", "-n", "it", "-a", "worker", "go"]);
    let export = |users: &str, teams: &str| {
        home.write("state/config.toml", format!("[secrets]\n{users}"));
        home.write("project/.agents/team.toml", format!("version = 1\r\n[secrets]\r\n{teams}"));
        let output = home.run(&["export", "it", "-o", "-"]);
        (output.status.success(), String::from_utf8_lossy(&output.stdout).contains(&token()))
    };
    assert_eq!(export("mode = 'warn'", ""), (true, true));
    assert_eq!(export("mode = 'warn'", "mode = 'redact'"), (true, false));
    assert_eq!(export("", "mode = 'warn'"), (true, false));
    assert_eq!(export("mode = 'block'", "mode = 'redact'"), (false, false));
    assert_eq!(export("mode = 'warn'", "mode = 'blok'"), (false, false));
    assert_eq!(export("mode = 'warn'", "Mode = 'Block'"), (false, false));
    assert_has(&home.exits(1, &["handoff", "it", "--transcript"]), "nothing was written");
    assert_has(&home.exits(1, &["knowledge", "add", "bug", &token()]), "nothing was written");

    export("", "health = true");
    assert_has(&home.exits(0, &["ticket", "new", "Of 123-45-6789"]), "found ssn");
}
