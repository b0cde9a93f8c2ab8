//! A sandbox's own processes are no background task, and end with the agent.

use super::{DEFINITION, DOZER};
use crate::harness::*;
use crate::sandbox::{hand_over, users_home};

fn sleeps_unless_it_has_a_task(kind: &str) {
    let home = users_home(kind);
    home.write("project/dozer", DOZER);
    home.write("state/agents/dozer.toml", DEFINITION.replace(r#""dozer""#, r#""sh", "./dozer""#));
    hand_over(&home, kind);
    home.ok(&["new", "-n", "it", "-a", "dozer"]);
    home.ok(&["send", "it", "hello", "--wait"]);
    let id = home.session("it")["conversation"].clone();
    let count = || home.shell(&format!("pgrep -fc '[d]ozer new '{id} || true"));
    assert_ne!(count(), "0\n");
    home.ok(&["sleep", "it"]);
    assert_eq!(count(), "0\n");
    home.ok(&["send", "it", "serve", "--wait"]);
    assert_has(&home.file("project/log"), "start resume");
    assert_has(&home.exits(1, &["sleep", "it"]), "a background task, `sleep`");
    home.ok(&["rm", "-f", "it"]);
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn in_bubblewrap() {
    sleeps_unless_it_has_a_task("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn in_podman() {
    sleeps_unless_it_has_a_task("podman");
}
