//! The web gateway: its life, who gets in, what each may do, and the page in a real browser.

mod browser;
pub mod client;
mod cockpit;
mod entry;
mod life;
mod rights;
mod scripts;
mod tunnel;

use serde_json::Value;

use crate::harness::*;

const NO_ACCESS: u16 = 4401;

/// Each call in the event log as `by call outcome session`, with a grant's id left out.
fn logged_calls(home: &Home) -> Vec<String> {
    let line = |line: &str| {
        let entry: Value = line.parse().ok()?;
        let call = entry.get("call")?;
        let by = call["by"].as_str()?;
        let who = by.split_once(' ').map_or(by.split(':').next()?, |(_, name)| name);
        let session = entry["session"]["name"].as_str().unwrap_or("-");
        Some(format!("{who} {} {} {session}", call["name"].as_str()?, call["outcome"].as_str()?))
    };
    home.walk("cat ../state/events/*").lines().filter_map(line).collect()
}

#[track_caller]
fn assert_logged(home: &Home, call: &str) {
    eventually(|| {
        let calls = logged_calls(home);
        calls.iter().any(|it| it == call).then_some(()).ok_or(format!("no `{call}` in {calls:#?}"))
    });
}
