//! A run as the annotations and the summary of a step in GitHub Actions.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::inert;
use super::issue::{self, Grade, Issue};
use crate::api;
use crate::base::text::counted;

/// Of each kind in a step. GitHub drops the rest without a word.
const MAX_ANNOTATIONS: usize = 10;
/// GitHub drops a larger summary whole.
const MAX_SUMMARY_BYTES: u64 = 1 << 20;
/// For the line that counts what is left out.
const RESERVED_BYTES: usize = 200;
const MAX_FACT_CHARS: usize = 100;
const MAX_TEXT_CHARS: usize = 4100;

fn kind(grade: Grade) -> &'static str {
    match grade {
        Grade::Error | Grade::Critical | Grade::High => "error",
        Grade::Medium => "warning",
        Grade::Low => "notice",
    }
}

fn encode(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn encode_property(text: &str) -> String {
    encode(&inert::log_line(text)).replace(':', "%3A").replace(',', "%2C")
}

pub fn annotations(run: &api::Run) -> String {
    let persona = inert::phrase(&run.persona, MAX_FACT_CHARS);
    let annotation = |issue: &Issue| {
        let mut properties = Vec::new();
        properties.extend(issue.path.iter().map(|path| format!("file={}", encode_property(path))));
        properties.extend(issue.line.map(|line| format!("line={line}")));
        let title = format!("{persona} ({})", issue.grade.name());
        properties.push(format!("title={}", encode_property(&title)));
        format!("::{} {}::{}\n", kind(issue.grade), properties.join(","), encode(&issue.text))
    };
    let mut text = String::new();
    for alike in issue::all(run).chunk_by(|a, b| kind(a.grade) == kind(b.grade)) {
        let room = if alike.len() > MAX_ANNOTATIONS { MAX_ANNOTATIONS - 1 } else { alike.len() };
        let (shown, rest) = alike.split_at(room);
        text.extend(shown.iter().map(annotation));
        if let Some(first) = rest.first() {
            let more = counted(rest.len(), "more finding");
            text += &annotation(&Issue::of_run(first.grade, format!("{more}; see the summary")));
        }
    }
    text
}

/// Markdown of at most `room` bytes, which may be none at all.
pub fn summary(run: &api::Run, room: usize) -> String {
    let verdict = match run.status.as_str() {
        "passed" => "passed",
        "failed" => "failed",
        _ => "did not finish",
    };
    let mut text = format!("\n## The review {verdict}\n\n");
    let facts = [
        ("Run", &run.id),
        ("persona", &run.persona),
        ("agent", &run.agent),
        ("model", &run.model),
        ("ticket", &run.ticket),
        ("fails on", &run.fail_on),
    ];
    let known = facts.into_iter().filter(|(_, fact)| !fact.trim().is_empty());
    let known =
        known.map(|(name, fact)| format!("{name} {}", inert::markdown(fact, MAX_FACT_CHARS)));
    text += &format!("{}\n\n", Vec::from_iter(known).join(", "));
    if !run.summary.trim().is_empty() {
        text += &format!("Summary: {}\n\n", inert::markdown(&run.summary, MAX_TEXT_CHARS));
    }
    if text.len() + RESERVED_BYTES > room {
        return String::new();
    }

    let issues = issue::all(run);
    if issues.is_empty() {
        text += "No findings.\n";
    }
    for (index, issue) in issues.iter().enumerate() {
        let item = list_item(issue);
        if text.len() + item.len() + RESERVED_BYTES > room {
            let more = counted(issues.len() - index, "more finding");
            return text + &format!("\nThe job's log has {more}.\n");
        }
        text += &item;
    }
    text
}

fn list_item(issue: &Issue) -> String {
    let line = issue.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place =
        issue.path.as_ref().map(|path| inert::markdown(&format!("{path}{line}"), usize::MAX));
    let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
    format!(
        "- **{}**{place}: {}\n",
        issue.grade.name(),
        inert::markdown(&issue.text, MAX_TEXT_CHARS)
    )
}

/// What the step has written before counts towards the limit.
pub fn append_summary(run: &api::Run, path: &Path) -> Result<()> {
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        let room = MAX_SUMMARY_BYTES.saturating_sub(file.metadata()?.len());
        file.write_all(summary(run, room as usize).as_bytes())
    };
    append().with_context(|| format!("cannot write the step's summary to {}", path.display()))
}
