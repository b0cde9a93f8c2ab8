//! The cockpit's questions name what they are about, and yes does just that.

use crate::harness::*;
use crate::sandbox::{hand_over, users_home, web_server};

#[test]
fn the_words_of_an_error_never_lead_to_discarding_work() {
    let home = Home::new();
    home.write("project/a; --discard/file", "");
    home.ok(&["new", "-n", "job", "-C", "a; --discard", "--", "cat"]);
    home.ok(&["stop", "job"]);
    home.shell("rm -r 'a; --discard'");
    let window = home.attach("job");
    window.wait_for("--discard").prefix("b").wait_gone("--discard");
    window.prefix("R").wait_for("--discard");
    assert!(!window.screen().contains("Are you sure?"), "{}", window.screen());
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn the_host_that_is_shown_is_allowed_though_another_is_refused_meanwhile() {
    let home = users_home("bwrap");
    let shown = web_server();
    let later = web_server();
    hand_over(&home, "bwrap");
    let script = "echo up; while read port; do echo $port=$(curl -psf 127.0.0.1:$port).; done";
    home.ok(&["new", "-n", "asks", "--", "sh", "-c", script]);
    let window = home.attach("asks");
    window.wait_for("up");
    let fetch = |port| home.ok(&["send", "asks", &format!("{port}")]);

    fetch(shown);
    window.wait_for(&format!("was refused 127.0.0.1:{shown}"));
    window.prefix("y").wait_for(&format!("Let asks reach 127.0.0.1:{shown}?"));
    fetch(later);
    window.wait_for(&format!("was refused 127.0.0.1:{later}"));
    window.send("y").wait_for(&format!("may now reach 127.0.0.1:{shown}"));

    fetch(later);
    fetch(shown);
    window.wait_for(&format!("{shown}=page."));
    assert!(!window.screen().contains(&format!("{later}=page.")));
}
