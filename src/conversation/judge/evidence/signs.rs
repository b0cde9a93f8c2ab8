//! Finds the lines by which runners, compilers, linters and git report how they fared.

use std::sync::LazyLock;

use regex::RegexSet;

use super::runners::SIGNS;
use crate::base::text::{plain, shortened};
use crate::conversation::judge::checks::Checks;
use crate::conversation::judge::patterns::{lazy_pattern, with_ascii_classes};

/// Of a longer output, only this much of the start and as much of the end are read.
const EDGE_BYTES: usize = 48 * 1024;
/// A longer line is data, not a report.
const MAX_LINE_BYTES: usize = 600;
const MAX_QUOTED_CHARS: usize = 140;
/// Of each sort of sign, the first and the last line are kept.
const KEPT_OF_A_SORT: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Passed,
    Failed,
    /// It comes with failures, but a test that passes may print it too.
    Trouble,
    /// A program or its tests were not found.
    NeverRan,
}

#[derive(Debug)]
pub struct Sign {
    pub meaning: Meaning,
    /// The kinds of check that print it. None for a line that any command may end with.
    pub of: Checks,
    pub line: String,
}

static SET: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = SIGNS.iter().map(|(_, _, lines)| with_ascii_classes(&lines.join("|")));
    RegexSet::new(patterns).expect("valid patterns")
});

/// Adds those in `output` to `signs`.
pub fn collect(output: &str, signs: &mut Vec<Sign>) {
    let cut = output.floor_char_boundary(EDGE_BYTES);
    let resumed = output.ceil_char_boundary(output.len().saturating_sub(EDGE_BYTES)).max(cut);
    let parts = if resumed == cut { [output, ""] } else { [&output[..cut], &output[resumed..]] };
    for line in parts.iter().flat_map(|part| part.split(['\n', '\r'])) {
        if line.contains('\x1b') {
            read_line(&plain(line), signs);
        } else {
            read_line(line, signs);
        }
    }
}

fn read_line(line: &str, signs: &mut Vec<Sign>) {
    let line = line.trim();
    if line.is_empty() || line.len() > MAX_LINE_BYTES {
        return;
    }
    let bare = || without_prefix(line).filter(|bare| SET.is_match(bare));
    let Some(text) = SET.is_match(line).then_some(line).or_else(bare) else { return };
    let Some(first) = SET.matches(text).into_iter().next() else { return };
    let (meaning, of, _) = SIGNS[first];
    let of = if of.is_empty() && meaning == Meaning::Failed { task_in(line) } else { of };
    let is_alike = |sign: &Sign| (sign.meaning, sign.of) == (meaning, of);
    if signs.iter().filter(|sign| is_alike(sign)).count() == KEPT_OF_A_SORT
        && let Some(last) = signs.iter().rposition(is_alike)
    {
        signs.remove(last);
    }
    signs.push(Sign { meaning, of, line: shortened(text, MAX_QUOTED_CHARS, "…") });
}

/// Without what task runners, containers and `grep -n` put before each line.
fn without_prefix(line: &str) -> Option<&str> {
    lazy_pattern!(
        PREFIX = r"^(\d+[:→\t-]|\[[\w:./@ -]+\] |#\d+ [\d.]+ |[\w@./-]+ +\| |",
        r"[\w@./-]+[: ](test|lint|build|typecheck|check)[\w:-]*: )",
    );
    PREFIX.find(line).map(|prefix| line[prefix.end()..].trim_start())
}

/// The kind of the task that a wrapper names as it gives up.
fn task_in(line: &str) -> Checks {
    lazy_pattern!(TASK = r#"(?:^\[|script ["`]|[Rr]ecipe [`']|\*\*\* \[(?:\S+ )?|#)([\w:-]+)"#);
    let named = TASK.captures(line).and_then(|task| Checks::of_task(&task[1]));
    named.filter(|checks| checks.each().count() == 1).unwrap_or_default()
}
