//! Says who wrote each line of a file in a checkout.

use std::cmp::Reverse;
use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::claims::History;
use super::format::Author;
use super::{TRACES, Trace, folder, lines};
use crate::base::files::open_beneath;
use crate::base::text::counted;
use crate::repo::blame::{Blame, birthplaces};
use crate::repo::{Git, names};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_NAMED_PROBLEMS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Attribution {
    pub author: Author,
    /// The id of the trace.
    pub trace: String,
    /// When that was written, in milliseconds since 1970.
    pub time: i64,
}

pub struct BlamedRange {
    /// From 1.
    pub start_line: usize,
    pub lines: Vec<String>,
    /// `None` if it is unknown.
    pub by: Option<Attribution>,
}

pub struct Blamed {
    /// From the top of the checkout.
    pub path: String,
    pub ranges: Vec<BlamedRange>,
    pub warnings: Vec<String>,
}

/// Of the whole file, or of just one line.
pub fn blame(git: &Git, path: &str, line: Option<usize>) -> Result<Blamed> {
    let content = read(git, path).with_context(|| format!("cannot read {path}"))?;
    ensure!(!lines::is_binary(&content), "{path} is a binary file, which has no lines");
    let lines = lines::split(&content);
    if let Some(line) = line {
        let count = counted(lines.len(), "line");
        ensure!((1..=lines.len()).contains(&line), "{path} has {count}, and no line {line}");
    }
    let blame = Blame::in_checkout(git, path, &content, lines.len())?;
    let places = birthplaces(git, blame.commits(), TRACES)?;
    let history = History::new(&lines, &blame, &places);
    let (traces, warnings) = traces_of(git, &history)?;

    let mut ranges: Vec<BlamedRange> = Vec::new();
    for ((number, text), by) in (1..).zip(&lines).zip(attributions(&history, &traces)) {
        let text = String::from_utf8_lossy(text).into_owned();
        match ranges.last_mut() {
            _ if line.is_some_and(|wanted| wanted != number) => {}
            Some(last) if last.by == by => last.lines.push(text),
            _ => ranges.push(BlamedRange { start_line: number, lines: vec![text], by }),
        }
    }
    Ok(Blamed { path: path.into(), ranges, warnings })
}

fn read(git: &Git, path: &str) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let file = open_beneath(&git.dir, names::to_os(path).as_ref())?;
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content)?;
    ensure!(content.len() as u64 <= MAX_FILE_BYTES, "it is over {} MiB", MAX_FILE_BYTES >> 20);
    Ok(content)
}

/// A trace, with the names by which it may know the file.
type Relevant = (Trace, Vec<String>);

/// Those that speak of the file, newest first, and what is wrong with any trace.
fn traces_of(git: &Git, history: &History) -> Result<(Vec<Relevant>, Vec<String>)> {
    let names_in = |trace: &Trace| -> Vec<String> {
        let Some(ours) = trace.record.ours() else {
            let paths = trace.record.files.iter().map(|file| &file.path);
            return paths.filter(|path| history.was_named(path)).cloned().collect();
        };
        // Git knows of no rename before a shallow clone's end, or one that a rebase has applied.
        let files = ours.files.iter().filter(|(path, fingerprint)| {
            history.was_named(path)
                || (history.resembles(fingerprint) && git.path(path).symlink_metadata().is_err())
        });
        files.map(|(path, _)| path.clone()).collect()
    };
    let mut traces = Vec::new();
    let mut problems = Vec::new();
    folder::read_all(git, &mut |trace| match trace.map(|trace| (names_in(&trace), trace)) {
        Ok((names, _)) if names.is_empty() => {}
        Ok((names, trace)) => traces.push((trace, names)),
        Err(problem) => problems.push(problem),
    })
    .with_context(|| format!("cannot read {TRACES}"))?;

    traces.sort_by_cached_key(|(trace, _)| (Reverse(trace.time), trace.path.clone()));
    problems.sort();
    if problems.len() > MAX_NAMED_PROBLEMS {
        let more = problems.split_off(MAX_NAMED_PROBLEMS).len();
        problems.push(format!("{} cannot be read either", counted(more, "more trace")));
    }
    Ok((traces, problems))
}

/// For each line.
fn attributions(history: &History, traces: &[Relevant]) -> Vec<Option<Attribution>> {
    let by = |trace: &Trace, author| Attribution {
        author,
        trace: trace.record.id.clone(),
        time: trace.time,
    };
    let mut named = Vec::new();
    for (trace, names) in traces {
        named.extend(names.iter().map(|name| (trace, name.as_str())));
    }
    let ours = |trace: Option<&Trace>| Some(by(trace?, trace?.record.ours()?.author.clone()));
    let mut found: Vec<Option<Attribution>> =
        history.owners(&named).into_iter().map(ours).collect();
    for (trace, _) in traces.iter().filter(|(trace, _)| trace.record.ours().is_none()) {
        for (index, author) in history.lines_of_other_tool(trace) {
            found[index].get_or_insert_with(|| by(trace, author));
        }
    }
    found
}
