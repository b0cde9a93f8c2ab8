//! What `doctor` says of agents and their versions, and of a sandbox that is installed and cannot
//! start, for which a launch names the same remedy.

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

#[test]
fn an_agents_version_is_tested_untested_unknown_or_missing() {
    let home = Home::new();
    let check = |name| {
        let output = home.run(&["doctor", name]);
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let assert_says = |name, code, words: &str| {
        let (exit_code, report) = check(name);
        assert_has(&report, words);
        assert_eq!((exit_code, report.lines().count()), (code, 1), "{report}");
    };
    assert_says("qwen", 1, "fail  qwen is not installed: npm install -g @qwen-code/qwen-code");

    let tested = crate::real_agents::built_in_agents().get("qwen").unwrap().tested[0].clone();
    home.install("qwen", &format!("[ $1 = --version ] && echo Qwen Code v{tested}"));
    assert_says("Qwen", 0, &format!("ok  qwen {tested} is a tested version"));
    home.write("state/agents/work.toml", "extends = 'qwen'");
    assert_says("work", 0, &format!("ok  work {tested} is a tested version"));

    home.install("qwen", &format!("echo {tested}1"));
    assert_says("qwen", 0, &format!("warn  qwen {tested}1 is not tested, only {tested}"));
    home.install("qwen", r"printf 'no \033[2Jnode' >&2; exit 1");
    assert_says("qwen", 1, "`--version` fails: no \u{fffd}[2Jnode");
    home.install("qwen", "echo nightly");
    assert_says("qwen", 1, "`--version` prints `nightly`");

    assert_says("shell", 0, "names no tested version");
    assert_has(&home.exits(1, &["doctor", "nobody"]), "no agent is named `nobody`");
}

#[test]
fn the_agents_take_a_few_lines_and_a_newcomer_is_told_how_to_get_one() {
    let home = without_sandboxes();
    let agents_lines = || {
        let report = home.ok(&["doctor"]);
        let is_of_agents = |line: &&str| line.contains("installed") && !line.contains("package");
        report.lines().filter(is_of_agents).collect::<Vec<_>>().join("\n")
    };
    assert_has(&agents_lines(), "claude is not installed: npm install");
    assert_eq!(agents_lines().lines().count(), 7, "{}", agents_lines());

    for agent in ["cline", "pi", "qwen"] {
        home.install(agent, "");
    }
    assert_has(&agents_lines(), "installed: cline, pi, qwen\n");
    assert_has(&agents_lines(), "not installed: claude, codex,");
    assert_eq!(agents_lines().lines().count(), 3, "{}", agents_lines());
}
