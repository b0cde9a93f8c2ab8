//! How a session's state follows the evidence.

use base64::Engine;

use crate::harness::*;

pub fn report(state: &str, message: &str) -> String {
    format!(
        "\x1b]7501;state={state}:msg={}\x1b\\",
        base64::engine::general_purpose::STANDARD.encode(message)
    )
}

const RULES: &str = r#"
command = ["bot"]
recognize = '/bot$'
rules = [
    { state = "blocked", screen = 'ASK (.+)', says = "approve $1" },
    { state = "working", screen = "BUSY" },
    { state = "idle", screen = "READY" },
]
hooks.events.begin = { state = "working", activity = "/prompt", id = "/id" }
"#;
const CLEAR: &str = "\x1b[H\x1b[2J";

#[test]
fn any_program_can_report_and_the_state_survives_the_server() {
    let home = Home::new();
    home.puppet("job", None);
    assert_eq!(home.session("job")["state"], "unknown");
    home.print("job", "\x1b]7501;?\x07");
    until_equal(|| home.file("project/job").starts_with("\x1b]7501;?"), true);
    home.print(
        "job",
        report("working", "linking") + &report("blocked", "approve Bash: cargo test"),
    );
    home.wait_until("job", "blocked");
    let before = home.session("job");
    assert_eq!(before["reason"], "approve Bash: cargo test");
    assert_has(&home.ok(&["explain", "job"]), "→  report  blocked approve Bash: cargo test");
    kill(pid(&home.server()["pid"]));
    assert_eq!(home.session("job"), before);
    home.print("job", "\x1b]7501;state=working:id=task\x07".to_owned() + &report("done", ""));
    home.wait_until("job", "background");
    home.print("job", "\x1b]7501;state=clear:id=task\x07");
    home.wait_until("job", "idle");
    assert_eq!(home.session("job")["unseen"], true);
}

#[test]
fn a_report_outranks_the_screen_and_the_screen_corrects_a_hook() {
    let home = Home::new();
    home.write("state/agents/bot.toml", RULES);
    home.puppet("bot", Some("bot"));
    assert_eq!(home.session("bot")["state"], "starting");
    home.print("bot", "READY");
    home.wait_until("bot", "idle");
    let hook = r#"begin {"prompt": "fix it", "id": "../../etc"}"#;
    home.shell(&format!("echo '{hook}' >$(echo ../state/sessions/*/channel/hooks)"));
    until_equal(|| home.session("bot")["turns"].clone(), 1);
    let session = home.session("bot");
    assert_eq!(session["state"], "idle");
    assert_eq!(session["activity"], "fix it");
    assert!(session["conversation"].is_null(), "{session}");
    home.print("bot", report("working", ""));
    home.wait_until("bot", "working");
    assert_has(&home.ok(&["explain", "bot"]), "screen  idle, by rule 3");
}

#[test]
fn a_screen_that_no_rule_knows_is_unknown_and_never_done() {
    let home = Home::new();
    home.write("state/agents/bot.toml", RULES);
    home.puppet("bot", Some("bot"));
    home.print("bot", "BUSY");
    home.wait_until("bot", "working");
    for n in 0..5 {
        home.print("bot", format!("{CLEAR}strange {n}"));
    }
    home.wait_until("bot", "unknown");
    let session = home.session("bot");
    assert!(session["unseen"] == false && session["turns"] == 0, "{session}");
}

#[test]
fn an_agent_typed_into_a_shell_is_recognised() {
    let home = Home::new();
    home.write("state/agents/bot.toml", RULES);
    home.install("bot", "echo ASK rm -rf; read _");
    home.ok(&["new", "-a", "shell"]);
    home.ok(&["send", "shell", "bot"]);
    home.wait_until("shell", "blocked");
    assert_eq!(home.session("shell")["detected_agent"], "bot");
    assert_eq!(home.session("shell")["reason"], "approve rm -rf");
    home.ok(&["keys", "shell", "enter"]);
    home.wait_until("shell", "unknown");
    assert!(home.session("shell")["detected_agent"].is_null());
}
