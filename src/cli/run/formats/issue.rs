//! What a forge is told of a run: its findings and its error, each with a grade and a place.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};

use super::inert;
use crate::api;
use crate::base::ids::hex;
use crate::base::text::is_unsafe;

/// A forge drops what has no place, so that goes to a file which every project with runs has.
const STAND_IN_PATH: &str = ".agents/team.toml";
const MAX_PATH_BYTES: usize = 1000;
const MAX_TEXT_CHARS: usize = 4000;
const MAX_CATEGORY_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// The run itself has gone wrong.
    Error,
    Critical,
    High,
    Medium,
    Low,
}

impl Grade {
    /// A severity that this version does not know must not pass for a small one.
    fn of(severity: &str) -> Grade {
        match severity {
            "low" => Grade::Low,
            "medium" => Grade::Medium,
            "critical" => Grade::Critical,
            _ => Grade::High,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Grade::Error => "error",
            Grade::Critical => "critical",
            Grade::High => "high",
            Grade::Medium => "medium",
            Grade::Low => "low",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Run,
    Agent,
    Judge,
}

pub struct Issue {
    pub grade: Grade,
    pub source: Source,
    /// One inert line, which is not empty.
    pub text: String,
    /// From the top of the checkout, and within it.
    pub path: Option<String>,
    pub line: Option<u32>,
    pub cwe: Option<u32>,
}

/// The worst first.
pub fn all(run: &api::Run) -> Vec<Issue> {
    let mut issues: Vec<Issue> = run.findings.iter().map(Issue::of).collect();
    if !["passed", "failed"].contains(&run.status.as_str()) {
        let cause = inert::phrase(&run.error, MAX_TEXT_CHARS);
        issues.push(Issue::of_run(Grade::Error, format!("The run did not finish: {cause}")));
    }
    issues.sort_by_key(|issue| issue.grade);
    issues
}

/// A forge takes only a path from the top of the checkout, with no `.` in it.
fn path_in_checkout(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_inside = !path.starts_with('/') && !parts.is_empty() && !parts.contains(&"..");
    (is_inside && path.len() <= MAX_PATH_BYTES && !path.contains(is_unsafe))
        .then(|| parts.join("/"))
}

impl Issue {
    pub fn of_run(grade: Grade, text: String) -> Issue {
        Issue { grade, source: Source::Run, text, path: None, line: None, cwe: None }
    }

    fn of(finding: &api::Finding) -> Issue {
        let path = path_in_checkout(&finding.path);
        let mut text = match finding.message.trim() {
            "" => "(no text)".into(),
            message => message.to_owned(),
        };
        if path.is_none() && !finding.path.is_empty() {
            text = format!("{}: {text}", finding.path);
        }
        let source = if finding.source == "judge" { Source::Judge } else { Source::Agent };
        let category = inert::phrase(&finding.category, MAX_CATEGORY_CHARS);
        let labels = Some(category).filter(|category| !category.is_empty()).into_iter();
        let labels: Vec<String> = labels.chain(finding.cwe.map(|it| format!("CWE-{it}"))).collect();
        if !labels.is_empty() {
            text += &format!(" ({})", labels.join(", "));
        }
        if !finding.evidence.is_empty() {
            text += &format!(" Evidence: {}", finding.evidence);
        }
        Issue {
            grade: Grade::of(&finding.severity),
            source,
            text: inert::phrase(&text, MAX_TEXT_CHARS),
            line: Some(finding.line).filter(|line| *line > 0 && path.is_some()),
            path,
            cwe: finding.cwe,
        }
    }

    /// It stays the same from run to run.
    pub fn rule(&self) -> String {
        let source = match self.source {
            Source::Run => "run",
            Source::Agent => "agent",
            Source::Judge => "judge",
        };
        format!("{source}/{}", self.grade.name())
    }

    pub fn place_or_stand_in(&self) -> (&str, u32) {
        (self.path.as_deref().unwrap_or(STAND_IN_PATH), self.line.unwrap_or(1))
    }
}

/// One for each issue. They differ, since a forge shows only one of equals, and they stay the same
/// when a finding moves to another line.
pub fn fingerprints(issues: &[Issue]) -> Vec<String> {
    let mut repeats: HashMap<String, usize> = HashMap::new();
    let fingerprint = |issue: &Issue| {
        let key = [&issue.rule(), issue.place_or_stand_in().0, &issue.text].join("\0");
        let count = repeats.entry(key.clone()).or_default();
        *count += 1;
        let hash = digest(&SHA256, format!("{key}\0{count}").as_bytes());
        hex(&hash.as_ref()[..16])
    };
    issues.iter().map(fingerprint).collect()
}
