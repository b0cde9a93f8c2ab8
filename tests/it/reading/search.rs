//! The matching words of a search, in context.

use super::{call, record, with_scribe};
use crate::capture::search;
use crate::harness::*;

const SNIPPET: &str = "…the build: cannot find Zebrafigs in scope";

fn with_a_failed_build() -> Home {
    let output =
        "a long and tedious log of the build:\n\x1b[31mcannot\x1b[0m find Zebrafigs in scope";
    let home = with_scribe(&(record("user", "build it") + &call("make", output)));
    until_equal(|| search(&home, "").len(), 1);
    home
}

#[test]
fn a_script_gets_the_words_in_a_field_or_a_last_column() {
    let home = with_a_failed_build();
    assert_eq!(search(&home, "zebrafig")[0]["snippet"], SNIPPET);
    assert!(search(&home, "")[0]["snippet"].is_null());

    let (plain, found) = (home.ok(&["history"]), home.ok(&["history", "zebrafig"]));
    assert_eq!(found.lines().count(), 2);
    for ((before, now), last) in plain.lines().zip(found.lines()).zip(["MATCH", SNIPPET]) {
        assert_eq!(now.strip_prefix(before).map(str::trim_start), Some(last));
    }
}

#[test]
fn a_terminal_gets_the_words_below_their_conversation() {
    let home = with_a_failed_build();
    let window = home.open(&["history", "zebrafig"]);
    window.wait_for(&format!("\n    {SNIPPET}")).wait_raw("\x1b[1mZebrafig\x1b[0ms");
}
