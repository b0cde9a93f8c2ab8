//! Agents that users make of the built-in ones, with `extends` and `reader`.

use crate::capture::{prompt, search};
use crate::conversations::{install_claude, reply};
use crate::harness::*;

const SECOND_ACCOUNT: &str = "\
    extends = 'claude'\nargs = ['--model', 'big']\nenv.CLAUDE_CONFIG_DIR = '~/work'";

#[test]
fn a_second_account_is_captured_once_and_forked_resumed_and_seeded_in_its_own_folder() {
    let home = Home::new();
    install_claude(&home, &(prompt("the work") + &reply("done")));
    home.write("state/config.toml", "capture.outside = true");
    home.write("state/agents/account.toml", SECOND_ACCOUNT);
    home.write("state/agents/work.toml", "extends = 'account'");
    let last_launch_ends_with = |end: &str| {
        until_equal(|| home.file("arguments").ends_with(&format!("--model big {end}\n")), true);
    };

    home.ok(&["new", "-n", "job", "-a", "work"]);
    until_equal(|| home.session("job")["tokens"].as_u64(), Some(7));
    let found = search(&home, "work");
    assert_eq!((found.len(), found[0]["tool"].as_str()), (1, Some("claude")));
    let native = home.session("job")["conversation"].as_str().unwrap().to_owned();

    home.ok(&["resume", "job", "-n", "fork"]);
    last_launch_ends_with(&format!("--resume {native} --fork-session"));
    home.ok(&["rm", "-f", "job", "fork"]);
    home.ok(&["resume", found[0]["id"].as_str().unwrap(), "-n", "again"]);
    last_launch_ends_with(&format!("--resume {native}"));
    assert_eq!(home.session("again")["agent"], "work");

    home.write("home/.claude/projects/p/other.jsonl", prompt("from the first account"));
    let other = search(&home, "first");
    home.ok(&["resume", other[0]["id"].as_str().unwrap(), "-a", "work"]);
    assert_has(&home.shell("cat ../home/work/projects/-*/*"), "from the first account");
}

#[test]
fn a_file_that_names_its_reader_is_captured() {
    let home = Home::new();
    install_claude(&home, &(prompt("hello") + &reply("hi")));
    let definition = "command = ['claude']\nreader = 'claude'\n\
                      conversation.new = ['--session-id', '{id}']";
    home.write("state/agents/mine.toml", definition);
    home.ok(&["new", "-a", "mine"]);
    until_equal(|| home.session("mine")["tokens"].as_u64(), Some(7));
}

#[test]
fn a_bad_parent_is_named_and_tools_that_are_only_read_are_not_offered() {
    let home = Home::new();
    home.write("state/agents/typo.toml", "extends = 'cluade'");
    assert_has(&home.exits(1, &["new", "-a", "typo"]), "extends `cluade`, but no agent has");
    let refusal = home.exits(1, &["new", "-a", "cursor"]);
    let (_, offered) = refusal.split_once("there are ").unwrap();
    for name in ["claude", "codex", "copilot", "gemini"] {
        assert_has(offered, name);
    }
    assert!(!offered.contains("cursor") && !offered.contains("roo"), "{offered}");
    let report = String::from_utf8(home.run(&["doctor"]).stdout).unwrap();
    assert_has(&report, "typo.toml");
    assert!(!report.to_lowercase().contains("cursor"), "{report}");
}
