//! A sandbox that is installed and cannot start: `doctor` and a launch both name the remedy.

use crate::harness::*;
use crate::sandbox::{hand_over, users_home};

#[track_caller]
fn assert_both_advise(home: &Home, kind: &str, remedy: &str) {
    let report = home.ok(&["doctor"]);
    let warnings: Vec<&str> = report.lines().filter(|line| line.starts_with("warn")).collect();
    assert!(warnings.iter().any(|line| line.contains(remedy)), "{report}");
    let claims_it_works = |line: &str| line.starts_with("ok") && line.contains(kind);
    assert!(!report.replace("bubblewrap", "bwrap").lines().any(claims_it_works), "{report}");
    assert_has(&home.exits(1, &["new", "--sandbox", kind, "--", "true"]), remedy);
    assert!(home.sessions().is_empty());
}

/// The real programs stay out of it, since a trial of Podman sets up its storage.
fn without_sandboxes() -> Home {
    let home = Home::new();
    for program in ["bwrap", "podman"] {
        home.install(program, "exit 127");
    }
    home
}

#[test]
fn a_bubblewrap_that_apparmor_stops_is_given_its_profile() {
    let home = without_sandboxes();
    assert_has(&home.ok(&["doctor"]), "note  bubblewrap is not installed");
    home.install(
        "bwrap",
        "[ $1 = --version ] && exec echo bubblewrap 0.9.0
         echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    );
    assert_both_advise(&home, "bwrap", "setting up uid map: Permission denied");
    assert_both_advise(&home, "bwrap", "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict");
}

#[test]
fn a_podman_that_is_too_old_is_refused() {
    let home = without_sandboxes();
    home.install("podman", "echo podman version 3.4.4");
    assert_both_advise(&home, "podman", "3.4.4 is too old; install Podman 4.3 or later");
}

#[test]
#[ignore = "needs bubblewrap and user namespaces"]
fn a_kernel_that_forbids_namespaces_is_named() {
    assert_has(&Home::new().ok(&["doctor"]), "ok    bubblewrap");
    // Each user namespace has a limit of its own, so the machine's stays as it is.
    let mut home = Home::new();
    let script = "echo 0 >/proc/sys/user/max_user_namespaces; echo set; exec sleep 999";
    let mut namespace = Background::start(home.tool("unshare").args(["-Ur", "sh", "-ec", script]));
    assert_eq!(namespace.next_line(), "set");
    let enter = ["nsenter", "--preserve-credentials", "-U", "-t", &namespace.id().to_string()];
    home.program.splice(..0, enter.map(String::from));
    assert_both_advise(&home, "bwrap", "sysctl user.max_user_namespaces=");
}

#[test]
#[ignore = "needs Podman and root"]
fn a_podman_that_works_is_ok() {
    let home = users_home("podman");
    // Only Podman's own settings are needed, and no image.
    hand_over(&home, "none");
    assert_has(&home.ok(&["doctor"]), "ok    podman version");
}
