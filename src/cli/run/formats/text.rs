//! A run as text for people.

use super::inert;
use crate::api;

/// Of the longest severity, and a gap.
const INDENT: usize = 10;

/// The agent's summary, the findings, and last the verdict.
pub fn report(run: &api::Run) -> String {
    let mut paragraphs: Vec<Vec<String>> = Vec::new();
    paragraphs.push(run.summary.trim().lines().map(String::from).collect());
    paragraphs.push(run.findings.iter().flat_map(lines_of).collect());
    paragraphs.push(vec![format!("run {} {}: {}", run.id, run.status, run.result())]);
    paragraphs.retain(|lines| !lines.is_empty());
    let lines = paragraphs.join(&String::new());
    lines.iter().map(|line| inert::log_line(line.trim_end()) + "\n").collect()
}

fn lines_of(finding: &api::Finding) -> Vec<String> {
    let place = Some(finding.place()).filter(|place| !place.is_empty());
    let label = if finding.source == "judge" { Some("contradicted".into()) } else { place };
    let label = label.map(|label| format!("{label}: ")).unwrap_or_default();
    let weakness = finding.cwe.map(|cwe| format!(" (CWE-{cwe})")).unwrap_or_default();
    let text = format!("{label}{}{weakness}\n{}", finding.message.trim(), finding.evidence.trim());
    let margins = [finding.severity.as_str()].into_iter().chain(std::iter::repeat(""));
    margins.zip(text.lines()).map(|(margin, line)| format!("{margin:INDENT$}{line}")).collect()
}
