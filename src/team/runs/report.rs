//! What a run's agent reports through its tool.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Finding, Level};
use crate::base::text::{printable, shortened};
use crate::team::files::visible;
use crate::team::knowledge::from_top;

const MAX_FINDINGS: usize = 200;
const MAX_FINDING_CHARS: usize = 1000;
const MAX_SUMMARY_CHARS: usize = 4000;
const MAX_QUOTED_CHARS: usize = 60;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub summary: String,
    pub findings: Vec<Finding>,
    /// What its last call could not record. It may have been the worst finding.
    pub refusal: Option<String>,
}

impl Report {
    /// A model may report in several calls, so a later one adds to the earlier, and takes nothing
    /// back. `checkout` is the one that it looks at.
    pub fn add(&mut self, summary: &str, findings: &[String], checkout: &Path) {
        self.refusal = None;
        for text in findings.iter().flat_map(|text| split(&visible(text))) {
            match parse(&text, checkout) {
                Some(finding) if self.findings.contains(&finding) => {}
                Some(finding) if self.findings.len() < MAX_FINDINGS => self.findings.push(finding),
                Some(_) => {
                    self.refusal = Some(format!("a run has at most {MAX_FINDINGS} findings"));
                    break;
                }
                None => {
                    self.refusal = Some(format!(
                        "`{}` is not `SEVERITY PATH:LINE: TEXT` or `SEVERITY: TEXT`, with low, \
                         medium, high or critical as SEVERITY",
                        printable(&text, MAX_QUOTED_CHARS)
                    ));
                }
            }
        }
        if !summary.trim().is_empty() {
            self.summary = shortened(visible(summary).trim(), MAX_SUMMARY_CHARS, "…");
        }
    }
}

/// Models put several findings into one text, each at the start of a line.
fn split(text: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for line in text.trim().lines() {
        let begins = line.contains(": ") && parse(line, Path::new("/")).is_some();
        match texts.last_mut().filter(|_| !begins) {
            Some(last) => last.extend(["\n", line]),
            None => texts.push(line.into()),
        }
    }
    texts
}

fn parse(text: &str, checkout: &Path) -> Option<Finding> {
    let is_mark = |c: char| "[]*:-".contains(c) || c.is_whitespace();
    let text = text.trim_start_matches(is_mark);
    let (word, rest) = text.split_once(is_mark)?;
    let severity = word.parse().ok().filter(|level| *level != Level::None)?;
    let rest = rest.trim_start_matches(|c: char| "]*:".contains(c) || c.is_whitespace());
    let located = rest
        .split_once(": ")
        .and_then(|(place, message)| Some((place_in(place.trim_matches('`'), checkout)?, message)));
    let ((path, line), message) = located.unwrap_or(((String::new(), None), rest));
    let message = shortened(message.trim(), MAX_FINDING_CHARS, "…");
    (!message.is_empty()).then(|| Finding { severity, message, path, line, ..Finding::default() })
}

/// Takes `PATH`, `PATH:LINE`, `PATH:LINE-LINE` and `PATH:LINE:COLUMN`.
fn place_in(place: &str, checkout: &Path) -> Option<(String, Option<u32>)> {
    let (path, numbers) = place.split_once(':').unwrap_or((place, ""));
    let line = match numbers.split([':', '-']).next() {
        Some("") | None => None,
        Some(digits) => Some(digits.parse::<u32>().ok()?),
    };
    // Without a line, only its shape tells a path from the first words of the text.
    let is_path = line.is_some() || path.contains(['.', '/']) && !path.contains(' ');
    let inside = Path::new(path).strip_prefix(checkout).ok().and_then(Path::to_str);
    let path = from_top(inside.unwrap_or(path)).ok().filter(|_| is_path)?;
    Some((path, line.filter(|line| *line > 0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let Finding { severity, path, line, message, .. } = parse(text, "/w".as_ref())?;
        Some(format!("{severity:?}|{path}|{}|{message}", line.unwrap_or(0)))
    }

    #[test]
    fn a_finding_is_read_as_models_write_it() {
        for (text, expected) in [
            ("high src/a.rs:12: It leaks: badly", "High|src/a.rs|12|It leaks: badly"),
            ("[CRITICAL] `./a b.rs:3-9`: x", "Critical|a b.rs|3|x"),
            ("**Low**: /w/a.rs:1:7: x", "Low|a.rs|1|x"),
            ("medium README.md: x", "Medium|README.md|0|x"),
            ("low: No tests: add some", "Low||0|No tests: add some"),
            ("low ../../etc/passwd:1: x", "Low||0|../../etc/passwd:1: x"),
        ] {
            assert_eq!(read(text).unwrap(), expected);
        }
        for text in ["none: x", "severe a.rs:1: x", "high", "high: "] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn no_text_panics_or_leads_out_of_the_checkout() {
        let mut random = fastrand::Rng::with_seed(15);
        let pieces = ["a", " ", ":", ": ", "/", "..", "/w", "1", "-", "`", "é", "\n", "]"];
        for _ in 0..5000 {
            let rest: String = (0..random.usize(..9)).flat_map(|_| random.choice(pieces)).collect();
            let Some(found) = parse(&format!("low {rest}"), "/w".as_ref()) else { continue };
            assert!(!found.path.starts_with('/') && !found.path.split('/').any(|it| it == ".."));
        }
    }

    #[test]
    fn a_later_report_takes_nothing_back() {
        let mut report = Report::default();
        for findings in [&["high: a".into()][..], &["high: a".into(), "low: b".into()], &[]] {
            report.add("Done.", findings, "/w".as_ref());
        }
        assert_eq!(report.findings.len(), 2);
    }

    #[test]
    fn no_finding_hides_in_another_or_is_lost_with_one_that_is_refused() {
        let mut report = Report::default();
        let both = "low: a\nhigh time to mend it\n- critical b.rs:1: c";
        report.add("", &["info: d".into(), both.into()], "/w".as_ref());
        let found = Vec::from_iter(report.findings.iter().map(|it| (it.severity, &*it.message)));
        assert_eq!(found, [(Level::Low, "a\nhigh time to mend it"), (Level::Critical, "c")]);
        assert!(report.refusal.as_ref().unwrap().starts_with("`info: d` is not"));
        report.add("", &["low: d".into()], "/w".as_ref());
        assert_eq!((report.findings.len(), report.refusal), (3, None));
    }
}
