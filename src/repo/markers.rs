//! Finds the conflict markers that a change adds.
//!
//! A line of `=` alone is no sign of a conflict, since it also underlines headings. As in git, the
//! attribute `conflict-marker-size` says how long a file's markers are.

use std::collections::HashMap;

use anyhow::Result;

use super::raw::{self, Side};
use super::{Git, submodules};

const USUAL_SIZE: usize = 7;
/// Picks the files that are worth reading.
const CANDIDATES: &str = "-G^(<{7}|>{7}|[|]{7})";
const MAX_FILE_BYTES: u64 = 256 << 20;

/// How many times the line repeats a marker's character, if it looks like one.
fn size_of(line: &str) -> Option<usize> {
    let sign = line.chars().next().filter(|sign| matches!(sign, '<' | '>' | '|'))?;
    let label = line.trim_start_matches(sign);
    let size = line.len() - label.len();
    (size >= USUAL_SIZE && (label.is_empty() || label.starts_with(' '))).then_some(size)
}

/// Whether `new` has some marker more often than `old`.
fn has_more(old: &str, new: &str, size: usize) -> bool {
    // Git makes them one longer where a file was renamed too.
    let is_marker = |line: &&str| size_of(line).is_some_and(|it| it == size || it == size + 1);
    let mut surplus: HashMap<&str, isize> = HashMap::new();
    for (text, weight) in [(old, -1), (new, 1)] {
        for line in text.lines().filter(is_marker) {
            *surplus.entry(line.trim_end()).or_default() += weight;
        }
    }
    surplus.values().any(|count| *count > 0)
}

fn read_blob(git: &Git, hash: &str) -> Result<String> {
    let bytes = git.bytes(&["cat-file", "blob", hash], &[], MAX_FILE_BYTES)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Whether a file's `text` has markers that it did not have as the blob `old`. It runs git only for
/// a text that seems to have one.
pub(super) fn are_new(git: &Git, path: &str, old: Option<&str>, text: &str) -> Result<bool> {
    if text.contains('\0') || !text.lines().any(|line| size_of(line).is_some()) {
        return Ok(false);
    }
    let attribute = git.paths(&["check-attr", "-z", "conflict-marker-size", "--", path])?;
    let size = attribute.last().and_then(|value| value.parse::<u16>().ok());
    let old = old.map(|hash| read_blob(git, hash)).transpose()?.unwrap_or_default();
    Ok(has_more(&old, text, size.map_or(USUAL_SIZE, usize::from)))
}

/// The files that gain markers between two commits or trees, in submodules too.
pub(super) fn added(git: &Git, from: &str, to: &str) -> Result<Vec<String>> {
    // A lock file is often called binary, to keep it out of diffs.
    let search = ["--text", "--no-textconv", CANDIDATES, from, to, "--"];
    let args = [&["diff-tree", "-r"], &raw::OPTIONS[..], &raw::FIND_RENAMES, &search].concat();
    let mut marked = Vec::new();
    for file in raw::parse(&git.paths(&args)?).0 {
        if let Some(new) = file.new.blob()
            && are_new(git, &file.path, file.old.blob(), &read_blob(git, new)?)?
        {
            marked.push(file.path);
        }
    }
    for file in raw::between(git, from, to)? {
        let inside = added_in_submodule(git, &file.path, &file.old, &file.new)?;
        marked.extend(inside.iter().map(|path| format!("{}/{path}", file.path)));
    }
    Ok(marked)
}

fn added_in_submodule(git: &Git, path: &str, old: &Side, new: &Side) -> Result<Vec<String>> {
    if let (Some(old), Some(new)) = (old.pointer(), new.pointer())
        && let Some(submodule) = submodules::open(git, path)
        && submodule.commit(old)?.is_some()
        && submodule.commit(new)?.is_some()
        // What its own remote has is no work of this branch.
        && !submodules::is_published(&submodule, new)?
    {
        return added(&submodule, old, new);
    }
    Ok(Vec::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFLICT: &str = "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n";

    #[test]
    fn any_marker_that_is_left_counts_whatever_ends_its_line() {
        for text in [CONFLICT, "<<<<<<< HEAD\r\n", "x\n>>>>>>>\r\n", "||||||| b", "<<<<<<<< a:b"] {
            assert!(has_more("", text, USUAL_SIZE), "{text:?}");
        }
    }

    #[test]
    fn underlines_banners_and_quoted_markers_do_not() {
        for text in ["Heading\n=======\n", "<<<<<<<<<<<< look\n", " <<<<<<< a", ">>>>>>>x", ">>> 1"]
        {
            assert!(!has_more("", text, USUAL_SIZE), "{text:?}");
        }
        assert!(!has_more("", CONFLICT, 32));
    }

    #[test]
    fn markers_that_were_there_may_move_but_not_multiply() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut lines: Vec<&str> = CONFLICT.lines().chain(["é", "", "======="]).collect();
        for _ in 0..200 {
            random.shuffle(&mut lines);
            let moved = lines.join(random.choice(["\n", "\r\n"]).unwrap());
            assert!(!has_more(CONFLICT, &moved, USUAL_SIZE));
            assert!(has_more(CONFLICT, &format!("{moved}\n>>>>>>> main"), USUAL_SIZE));
        }
    }
}
