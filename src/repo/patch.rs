//! The patch of one changed file, which may be in a submodule.

use anyhow::{Result, ensure};

use super::changes::{self, Change, DIFF_OPTIONS};
use super::{Git, name_some, raw, submodules};

const MAX_HUNK_BYTES: usize = 1 << 20;
const MAX_WHOLE_BYTES: u64 = 64 << 20;

/// The repository that holds a file, and what is compared there.
struct Place<'a> {
    git: Git,
    base: String,
    /// Its path in the checkout, with a slash at the end. Empty for the outermost.
    top: &'a str,
}

impl<'a> Place<'a> {
    fn of(git: &Git, base: &str, path: &'a str) -> Result<Place<'a>> {
        let base = changes::base_or_empty_tree(git, base)?;
        let mut place = Place { git: git.clone(), base, top: "" };
        for (slash, _) in path.trim_end_matches('/').match_indices('/') {
            let folder = &path[place.top.len()..slash];
            if let Some(submodule) = submodules::open(&place.git, folder) {
                let old = submodules::pointer(&place.git, &place.base, folder)?;
                let base =
                    changes::base_of_submodule(&place.git, folder, &submodule, old.as_deref())?;
                place = Place { git: submodule, base, top: &path[..=slash] };
            }
        }
        Ok(place)
    }

    fn inside<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(self.top).unwrap_or(path)
    }

    /// `more` are further options of `git diff`.
    fn diff(&self, change: &Change, more: &[&str], limit: u64) -> Result<Vec<u8>> {
        let path = self.inside(&change.path);
        let prefixes =
            [format!("--src-prefix=a/{}", self.top), format!("--dst-prefix=b/{}", self.top)];
        let own = ["--unified=3", "--ignore-submodules=dirty", &prefixes[0], &prefixes[1]];
        let mut options = [&DIFF_OPTIONS[..], &own, more].concat();
        match &change.renamed_from {
            Some(old) => {
                options.extend(raw::FIND_RENAMES);
                options.extend([&self.base, "--", self.inside(old), path]);
            }
            None if change.untracked => {}
            None => {
                let args = [&["diff"], &options[..], &[&self.base, "--", path]].concat();
                return self.git.bytes(&args, &[], limit);
            }
        }
        changes::patch_of_new_files(&self.git, &[path.into()], &options, limit)
    }
}

/// With git's header, so that `git apply` takes it.
pub fn whole(git: &Git, base: &str, change: &Change) -> Result<Vec<u8>> {
    if change.path.ends_with('/') {
        return Ok(Vec::new());
    }
    // A file may have taken the place of a folder, or the reverse, and its name matches both.
    let kinds = if change.deleted { "--diff-filter=D" } else { "--diff-filter=d" };
    let patch = Place::of(git, base, &change.path)?.diff(change, &[kinds], MAX_WHOLE_BYTES)?;
    ensure!(
        patch.len() as u64 <= MAX_WHOLE_BYTES,
        "the changes to {} are over {} MiB",
        name_some([&change.path]),
        MAX_WHOLE_BYTES >> 20
    );
    Ok(patch)
}

/// The hunks alone, and whether there is more than is returned.
pub fn hunks(
    git: &Git,
    base: &str,
    path: &str,
    renamed_from: Option<String>,
) -> Result<(String, bool)> {
    let place = Place::of(git, base, path)?;
    let change = Change { path: path.into(), renamed_from, ..Change::default() };
    let bytes = place.diff(&change, &[], MAX_HUNK_BYTES as u64)?;
    if bytes.is_empty() {
        return hunks_of_untracked(&place.git, place.inside(path));
    }
    let text = String::from_utf8_lossy(&bytes);
    let end_of_header = text.find("\n@@").or(text.find('\n')).map_or(0, |newline| newline + 1);
    Ok((text[end_of_header..].into(), bytes.len() > MAX_HUNK_BYTES))
}

fn hunks_of_untracked(git: &Git, path: &str) -> Result<(String, bool)> {
    if path.ends_with('/') {
        return Ok(("A repository of its own, which is no submodule".into(), false));
    }
    if let Ok(target) = git.path(path).read_link() {
        return Ok((format!("A link to {}", target.display()), false));
    }
    let (text, is_truncated) = changes::read(git, path)?;
    if text.contains('\0') {
        return Ok(("A binary file".into(), false));
    }
    let mut hunk = format!("@@ -0,0 +1,{} @@\n", text.lines().count());
    for line in text.lines() {
        hunk += &format!("+{line}\n");
    }
    Ok((hunk, is_truncated))
}
