//! What the last release captured is read again after an upgrade.

use serde_json::json;

use super::work::last_release;
use crate::capture::search;
use crate::capture::transcripts::claude::{agent, delivery, user};
use crate::capture::transcripts::{lines, prompts};
use crate::conversations::install_claude;
use crate::harness::*;

#[test]
#[ignore = "needs the last release"]
fn the_captures_of_running_stopped_and_removed_sessions_are_read_again() {
    let mut home = Home::new();
    home.program = vec![last_release()];
    let transcript = [
        user(">a", "one"),
        agent("a>b", "first", 1),
        user("b>c", "regretted"),
        agent("c>d", "second", 10),
        user("b>e", "two"),
        delivery("e>f", "meanwhile"),
    ];
    install_claude(&home, &lines(&transcript));
    for name in ["running", "stopped", "removed", "moved"] {
        // The server, which is running by then, knows nothing of this folder.
        if name == "moved" {
            home.set("CLAUDE_CONFIG_DIR", home.path("elsewhere"));
        }
        home.ok(&["new", "-n", name, "-a", "claude"]);
        until_equal(|| home.session(name)["tokens"].clone(), 11);
    }
    home.env.remove("CLAUDE_CONFIG_DIR");
    home.ok(&["stop", "stopped"]);
    home.ok(&["rm", "-f", "removed", "moved"]);

    home.program = vec![AGENTS.into()];
    home.ok(&["server", "upgrade"]);
    until_equal(|| search(&home, "meanwhile").len(), 4);
    for found in search(&home, "") {
        assert_eq!(prompts(&home, found["id"].as_str().unwrap()), ["one", "two", "meanwhile"]);
        assert_eq!(found["tokens"], 1);
    }
    until_equal(|| home.session("stopped")["tokens"].clone(), 1);
}

#[test]
#[ignore = "needs the last release"]
fn unchanged_files_from_elsewhere_are_read_again_and_a_subagents_capture_stays() {
    let mut home = Home::new();
    home.program = vec![last_release()];
    home.write("state/config.toml", "capture.outside = true");
    for name in ["1", "helper"] {
        let prompt = format!("<user_input mode=\"act\">{name}</user_input>");
        let session = json!({ "messages": [{ "role": "user", "content": prompt }] });
        home.write(
            &format!("home/.cline/data/sessions/1/{name}.messages.json"),
            session.to_string(),
        );
    }
    assert_eq!(search(&home, "mode").len(), 2);

    home.program = vec![AGENTS.into()];
    home.ok(&["server", "upgrade"]);
    assert_eq!(search(&home, "mode").len(), 0);
    assert_eq!(search(&home, "").len(), 2);
}
