//! Git's raw list of differences, as `--raw -z --no-abbrev --no-renames` prints it.

use anyhow::Result;

use super::Git;

/// The mode of a submodule.
pub(super) const GITLINK: &str = "160000";
const ABSENT: &str = "000000";
pub(super) const OPTIONS: [&str; 5] =
    ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
/// Overrules `--no-renames`, if it comes later.
pub(super) const FIND_RENAMES: [&str; 2] = ["--find-renames", "-l1000"];

#[derive(Debug, PartialEq)]
pub(super) struct Difference {
    /// The new one, if it was renamed.
    pub path: String,
    pub old: Side,
    pub new: Side,
}

#[derive(Debug, PartialEq)]
pub(super) struct Side {
    pub mode: String,
    pub hash: String,
}

impl Side {
    pub fn exists(&self) -> bool {
        self.mode != ABSENT
    }

    /// The content, unless it is absent or a submodule.
    pub fn blob(&self) -> Option<&str> {
        (self.exists() && self.mode != GITLINK).then_some(&self.hash)
    }

    /// The commit, if it is a submodule.
    pub fn pointer(&self) -> Option<&str> {
        (self.mode == GITLINK).then_some(&self.hash)
    }
}

/// Returns the differences, and the fields of any other format that follows them.
pub(super) fn parse(mut fields: &[String]) -> (Vec<Difference>, &[String]) {
    let mut differences = Vec::new();
    while let [summary, paths @ ..] = fields
        && let Some(summary) = summary.strip_prefix(':')
        && let [old_mode, new_mode, old, new, kind] = summary.split(' ').collect::<Vec<_>>()[..]
        && let Some([path, rest @ ..]) = paths.get(usize::from(kind.starts_with('R'))..)
    {
        let side = |mode: &str, hash: &str| Side { mode: mode.into(), hash: hash.into() };
        let difference =
            Difference { path: path.clone(), old: side(old_mode, old), new: side(new_mode, new) };
        differences.push(difference);
        fields = rest;
    }
    (differences, fields)
}

/// Between two commits or trees.
pub(super) fn between(git: &Git, from: &str, to: &str) -> Result<Vec<Difference>> {
    let fields = git.paths(&[&["diff-tree", "-r"], &OPTIONS[..], &[from, to, "--"]].concat())?;
    Ok(parse(&fields).0)
}

/// Between the last commit and the index.
pub(super) fn staged(git: &Git) -> Result<Vec<Difference>> {
    let fields =
        git.paths(&[&["diff-index", "--cached"], &OPTIONS[..], &["HEAD", "--"]].concat())?;
    Ok(parse(&fields).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_looks_like_a_summary_is_a_path() {
        let summary = ":000000 160000 0 c A";
        let fields = [summary, summary, "1\t0\tfile", "2\t0\tother"].map(String::from);
        let (differences, rest) = parse(&fields);
        let [Difference { path, old, new }] = &differences[..] else { panic!("{differences:?}") };
        assert_eq!((path.as_str(), old.exists(), new.pointer()), (summary, false, Some("c")));
        assert_eq!(rest, &fields[2..]);
    }
}
