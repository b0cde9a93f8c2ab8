//! A run as a Code Quality report of GitLab.

use serde_json::{Value, json};

use super::issue::{self, Grade, Issue};
use crate::api;

pub fn report(run: &api::Run) -> Value {
    let issues = issue::all(run);
    let item = |(issue, fingerprint): (&Issue, String)| {
        let (path, line) = issue.place_or_stand_in();
        let severity = match issue.grade {
            Grade::Error | Grade::Critical => "blocker",
            Grade::High => "critical",
            Grade::Medium => "major",
            Grade::Low => "minor",
        };
        json!({
            "description": issue.text,
            "check_name": format!("agents/{}", issue.rule()),
            "fingerprint": fingerprint,
            "severity": severity,
            "location": { "path": path, "lines": { "begin": line } },
        })
    };
    issues.iter().zip(issue::fingerprints(&issues)).map(item).collect()
}
