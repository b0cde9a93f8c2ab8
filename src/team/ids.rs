//! The ids of entries, tickets and runs.

use anyhow::{Result, bail};

use crate::base::text::printable;

const MAX_CHARS: usize = 64;

/// Whether it can be part of a path, and of the name of a reference in git.
pub fn is_well_formed(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.len() <= MAX_CHARS
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// The one of `all` that is `start`, or else the only one that begins so.
pub fn complete<'a>(start: &str, all: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
    let start = start.trim().to_lowercase();
    let found: Vec<&str> = all.filter(|id| !start.is_empty() && id.starts_with(&start)).collect();
    match (found.iter().find(|id| **id == start), &found[..]) {
        (Some(exact), _) => Ok(Some(exact)),
        (None, [one, other, ..]) => {
            bail!("`{}` could be {one} or {other}; give more of the id", quoted(&start))
        }
        (None, found) => Ok(found.first().copied()),
    }
}

/// What a caller gave as an id, for a message.
pub fn quoted(id: &str) -> String {
    printable(id, MAX_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_be_shortened_while_it_stays_unique() {
        let find = |start| complete(start, ["ab", "abc", "abd", "x1"].into_iter());
        assert_eq!(["AB", " x", "y", ""].map(|it| find(it).unwrap()), {
            [Some("ab"), Some("x1"), None, None]
        });
        assert!(find("a").unwrap_err().to_string().contains("could be ab or abc"));
    }
}
