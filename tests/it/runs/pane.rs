//! The runs pane, and the secrets that the conversation pane names.

use super::*;

#[test]
fn the_pane_lists_runs_as_they_come_and_opens_their_conversations() {
    let home = with_reviewer();
    let window = home.open(&[]);
    window.wait_for("start a session").prefix("U").wait_for("No runs yet");
    let secret = format!("say user '\"use ghp_{}\"'", "aB3d".repeat(9));
    script(&home, &format!(r#"{secret}; report '"high app.txt:2: It overflows."'"#));
    run(&home, 1, &[]);
    window
        .wait_for("›failed  high     1 finding")
        .wait_for("high app.txt:2")
        .wait_for("It overflows.");
    script(&home, "report");
    run(&home, 0, &[]);
    window.wait_for(" passed  none").wait_for("›failed");
    window.resize(40, 12).send("\r").wait_for("It overflows.");
    window.send("c").wait_for("secrets: github_token in message 2");
}
