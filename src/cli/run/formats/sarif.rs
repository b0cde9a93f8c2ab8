//! A run as SARIF 2.1.0, within the limits of GitHub's code scanning.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::issue::{self, Grade, Issue, Source};
use crate::api;
use crate::base::text::counted;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub shows no more.
const MAX_RESULTS: usize = 5000;
/// Of their texts and paths. GitHub takes 10 MB after gzip.
const MAX_BYTES: usize = 6_000_000;
const MAX_TAGS: usize = 20;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn report(run: &api::Run) -> Value {
    let issues = within_limits(issue::all(run));
    let mut by_rule: BTreeMap<String, Vec<&Issue>> = BTreeMap::new();
    for issue in &issues {
        by_rule.entry(issue.rule()).or_default().push(issue);
    }
    let errors = issues.iter().filter(|issue| issue.grade == Grade::Error);
    let errors: Vec<Value> =
        errors.map(|it| json!({ "level": "error", "message": message(it) })).collect();
    // The reviews of two personas must not replace each other.
    let category = utf8_percent_encode(&run.persona, NON_ALPHANUMERIC);
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": {
                    "name": "agents",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": Value::from_iter(by_rule.values().map(|issues| rule(issues))),
                },
            },
            "automationDetails": { "id": format!("agents/{category}/") },
            "invocations": [{
                "executionSuccessful": errors.is_empty(),
                "toolExecutionNotifications": errors,
            }],
            "results": results(&issues),
            "properties": { "run": run.id, "state": run.status, "summary": run.summary },
        }],
    })
}

/// The least of them give way to one that counts them.
fn within_limits(mut issues: Vec<Issue>) -> Vec<Issue> {
    let mut bytes = 0;
    let fits = |issue: &&Issue| {
        bytes += issue.text.len() + issue.place_or_stand_in().0.len();
        bytes <= MAX_BYTES
    };
    let fitting = issues.iter().take(MAX_RESULTS).take_while(fits).count();
    if fitting < issues.len() {
        let rest = issues.split_off(fitting.min(MAX_RESULTS - 1));
        let text = format!("This report has no room for {}.", counted(rest.len(), "more finding"));
        issues.push(Issue::of_run(rest[0].grade, text));
    }
    issues
}

fn level(grade: Grade) -> &'static str {
    match grade {
        Grade::Error | Grade::Critical | Grade::High => "error",
        Grade::Medium => "warning",
        Grade::Low => "note",
    }
}

/// GitHub takes a severity only from a rule, so each grade has its own. `issues` all have this one.
fn rule(issues: &[&Issue]) -> Value {
    let Issue { grade, source, .. } = issues[0];
    let (title, meaning) = match source {
        Source::Run => ("Incomplete review", "The run or its report is not complete."),
        Source::Agent => ("Finding of a review", "A model has reported this in a review."),
        Source::Judge => ("Contradicted claim", "An agent's claim is contradicted by its tools."),
    };
    let score = match grade {
        Grade::Error | Grade::Critical => "9.5",
        Grade::High => "8.0",
        Grade::Medium => "5.5",
        Grade::Low => "2.0",
    };
    let weaknesses: BTreeSet<u32> = issues.iter().filter_map(|issue| issue.cwe).collect();
    let tags = weaknesses.iter().take(MAX_TAGS).map(|cwe| format!("external/cwe/cwe-{cwe}"));
    json!({
        "id": issues[0].rule(),
        "shortDescription": { "text": format!("{title} ({})", grade.name()) },
        "fullDescription": { "text": meaning },
        "help": { "text": format!("{meaning} `agents runs show` prints a run whole.") },
        "defaultConfiguration": { "level": level(*grade) },
        "properties": { "security-severity": score, "tags": Value::from_iter(tags) },
    })
}

/// Even plain text has placeholders and links in SARIF.
fn message(issue: &Issue) -> Value {
    json!({ "text": issue.text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn results(issues: &[Issue]) -> Value {
    let mut taken = HashSet::new();
    let result = |(issue, fingerprint): (&Issue, String)| {
        let (path, line) = issue.place_or_stand_in();
        let uri = utf8_percent_encode(path, ENCODED).to_string();
        let place = json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line } });
        let mut result = json!({
            "ruleId": issue.rule(),
            "level": level(issue.grade),
            "message": message(issue),
            "locations": [{ "physicalLocation": place }],
        });
        // The upload gives the others the hash of their line, by which these would be one alert.
        if issue.line.is_none() || !taken.insert((issue.rule(), uri, line)) {
            result["partialFingerprints"] = json!({ "primaryLocationLineHash": fingerprint });
        }
        result
    };
    issues.iter().zip(issue::fingerprints(issues)).map(result).collect()
}
