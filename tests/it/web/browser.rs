//! The page in a real Chromium. The stories are in `tests/browser/`. With `AGENTS_SCREENSHOTS` set
//! to a folder, they leave a picture of every view there.

use serde_json::json;

use crate::answers::home_with_asker;
use crate::harness::*;
use crate::hosts::Hub;
use crate::reading::{call, record, with_scribe};
use crate::real_agents::Lab;
use crate::review::repository;
use crate::state::report;

const ATTACK: &str = "<img src=x onerror=alert(1)>";

fn tell(lab: &Lab, story: &str, args: &[&str]) {
    let home = &lab.home;
    home.ok(&["web", "start"]);
    home.install("agents", &format!(r#"exec {AGENTS} "$@""#));
    let mut node = home.tool("nsenter");
    node.args(["-t", &lab.model.id().to_string(), "-n", "node"]);
    node.arg(fixture("browser").join(story)).args(args);
    node.env("PATH", format!("{}:{}", home.path("bin").display(), home.env["PATH"]));
    node.envs(std::env::var("AGENTS_SCREENSHOTS").map(|folder| ("AGENTS_SCREENSHOTS", folder)));
    succeeded(node.finish());
}

/// Moves a home with made-up agents into a network namespace.
fn lab_of(home: Home) -> Lab {
    home.ok(&["server", "stop"]);
    home.shell("rm -rf ~/.scribe");
    let mut lab = Lab::at(home, "none");
    let path = format!("{}:{}", lab.home.path("bin").display(), lab.home.env["PATH"]);
    lab.home.set("PATH", path);
    lab
}

fn a_day_with_claude(device: &str) {
    let lab = Lab::new("claude");
    repository(&lab.home);
    lab.home.shell("git init -q ../website");
    lab.home.ok(&["new", "-n", "preview", "-C", "../website", "--", "cat"]);
    lab.home.ok(&["new", "-n", "tests", "-a", "shell"]);
    tell(&lab, "day.mjs", &[device]);
}

#[test]
#[ignore = "needs Chromium, the real CLI, and root for a network namespace"]
fn a_day_with_claude_on_a_phone() {
    a_day_with_claude("phone");
}

#[test]
#[ignore = "needs Chromium, the real CLI, and root for a network namespace"]
fn a_day_with_claude_on_a_desktop() {
    a_day_with_claude("desktop");
}

#[test]
#[ignore = "needs Chromium, and root for a network namespace"]
fn another_hosts_question_leads_to_that_hosts_own_page() {
    let hub = Hub::new();
    let mut build = hub.add("build");
    let _off = hub.add("off");
    hub.home.ok(&["ls"]);
    let lab = lab_of(hub.home);
    build.program.clone_from(&lab.home.program);
    build.start("tests", "exec cat");
    build.puppet("api", None);
    build.print("api", report("blocked", ATTACK));
    build.ok(&["web", "start", "--listen", "0"]);
    let pairing: serde_json::Value = build.ok(&["web", "pair", "--json"]).parse().unwrap();
    tell(&lab, "hub.mjs", &[pairing["link"].as_str().unwrap(), ATTACK]);
}

#[test]
#[ignore = "needs Chromium, and root for a network namespace"]
fn html_and_script_links_stay_text() {
    let answer = format!(
        "## What I found\n\nIt has {ATTACK}, [a trap](javascript:alert(1)), \
         [a page](https://example.com/a) and ![a picture](https://example.com/b.png).\n\n\
         <script>alert(1)</script>\n\n1. Read `app.txt`\n2. **Mend** it\n   - with care\n\n\
         | File | State |\n|---|---|\n| app.txt | checked |\n\n\
         ```rust\nlet total = items.iter().try_fold(0, |sum, it| sum.checked_add(it));\n```"
    );
    let transcript = [
        record("user", "the very first"),
        record("assistant", "more ".repeat(30_000)),
        record("user", ATTACK),
        call(ATTACK, ATTACK),
        record("assistant", json!(answer)),
    ];
    let lab = lab_of(with_scribe(&transcript.concat()));
    let home = &lab.home;
    repository(home);
    home.ok(&["rm", "it"]);
    home.ok(&["new", "-n", ATTACK, "-a", "scribe"]);
    let link = |address| format!("\x1b]8;;{address}\x07here\x1b]8;;\x07 ");
    let links = link("javascript:alert(1)") + &link("https://example.com/c");
    home.record("output", &format!("{ATTACK} {links}"));
    home.shell("echo 'output*' >>.git/info/exclude");
    home.write(&format!("project/{ATTACK}"), ATTACK);
    tell(&lab, "text.mjs", &[ATTACK]);
}

#[test]
#[ignore = "needs Chromium, and root for a network namespace"]
fn the_page_copes_with_a_phones_keyboard_and_network() {
    let lab = lab_of(home_with_asker());
    let line = |number| format!("\x1b[3{}mline {number}\x1b[m ⠋😀漢─│\r\n", number % 7 + 1);
    lab.home.record("keys", &String::from_iter((0..200).map(line)));
    tell(&lab, "pocket.mjs", &[]);
}
