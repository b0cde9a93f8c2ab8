//! What has changed in a checkout since a commit, untracked files and submodules included.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use super::raw::{self, Difference};
use super::{Git, markers, names, submodules};
use crate::base::files;

/// More files are counted, but not listed.
pub const MAX_FILES: usize = 2000;
/// Of all the changed files, about this much is read.
const MAX_READ_BYTES: usize = 64 << 20;
/// For a `git diff` that runs none of the repository's programs, and prints the same whatever the
/// user's settings.
pub const DIFF_OPTIONS: [&str; 7] = [
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-renames",
    "--no-relative",
    "--submodule=short",
    "-O/dev/null",
];
/// Files and folders whose content some tool runs without being asked to. Those of agents are in
/// the agents' own files.
const RUN_LATER: &str = "\
    .serena .github .gitlab-ci.yml .vscode .idea .devcontainer .husky .githooks .gitattributes \
    .gitmodules .lfsconfig .pre-commit-config.yaml lefthook.yml .envrc mise.toml .mise.toml \
    .npmrc .cargo build.rs package.json";
/// What agents take as instructions: the team files, and the files that rules are compiled into.
pub(super) const INSTRUCTIONS: &str = ".agents AGENTS.md AGENTS.override.md CLAUDE.md \
    CLAUDE.local.md GEMINI.md codex.md .cursorrules";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub path: String,
    pub renamed_from: Option<String>,
    pub added: u32,
    pub removed: u32,
    pub binary: bool,
    pub untracked: bool,
    pub created: bool,
    pub deleted: bool,
    /// Git has it as unmerged, or it has conflict markers that the base lacks.
    pub conflict: bool,
    /// Differs whenever its content does.
    pub version: u32,
    /// Its content in the base.
    pub(super) old_blob: Option<String>,
    /// The submodule that it is in, with a slash at the end.
    pub(super) top: String,
}

impl Change {
    /// Its path, and the one that it had before.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        [&self.path].into_iter().chain(&self.renamed_from)
    }

    /// `agents_run` has the names of what agents run.
    pub fn runs_later(&self, agents_run: &[String]) -> bool {
        let names = RUN_LATER.split_whitespace().chain(agents_run.iter().map(String::as_str));
        self.instructs() || self.is_within_any(names)
    }

    /// Whether agents take it as instructions.
    pub fn instructs(&self) -> bool {
        self.is_within_any(INSTRUCTIONS.split_whitespace())
    }

    fn is_within_any<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> bool {
        let parts = || self.paths().flat_map(|path| path.split('/'));
        names.any(|name| parts().any(|part| name.eq_ignore_ascii_case(part)))
    }

    fn within(self, submodule: &str) -> Change {
        let from_top = |path: &String| format!("{submodule}/{path}");
        Change {
            path: from_top(&self.path),
            renamed_from: self.renamed_from.as_ref().map(from_top),
            top: from_top(&self.top),
            ..self
        }
    }

    /// Adds what only its content tells, if `budget` has any bytes left.
    fn inspect(&mut self, git: &Git, budget: &mut usize) -> Result<()> {
        // A link or a file that has just gone counts as empty.
        let is_read = *budget > 0 && !self.binary && !git.path(&self.path).is_symlink();
        let content = is_read.then(|| read(git, &self.path).ok()).flatten();
        let (text, is_cut) = content.unwrap_or((String::new(), true));
        *budget = budget.saturating_sub(text.len());
        if self.untracked && self.renamed_from.is_none() {
            self.created = true;
            self.binary = text.contains('\0');
            self.added = if self.binary { 0 } else { text.lines().count() as u32 };
        }

        let mut version = crc32fast::Hasher::new();
        version.update(text.as_bytes());
        if let Ok(file) = git.path(&self.path).symlink_metadata() {
            (file.mode(), file.len()).hash(&mut version);
            if is_cut || text.contains(char::REPLACEMENT_CHARACTER) {
                file.modified().ok().hash(&mut version);
            }
        }
        self.version = version.finalize();

        let repository = git.at(git.path(&self.top).components().collect());
        let path = &self.path[self.top.len()..];
        self.conflict =
            self.conflict || markers::are_new(&repository, path, self.old_blob.as_deref(), &text)?;
        Ok(())
    }
}

/// An empty base stands for a repository that had no commit.
pub(super) fn base_or_empty_tree(git: &Git, base: &str) -> Result<String> {
    if base.is_empty() {
        git.run(&["hash-object", "-t", "tree", "--stdin"])
    } else {
        Ok(base.into())
    }
}

/// What a submodule is compared with: `old`, the commit that it was at, if it has that. One that
/// only lags has changed nothing.
pub(super) fn base_of_submodule(
    git: &Git,
    path: &str,
    submodule: &Git,
    old: Option<&str>,
) -> Result<String> {
    let Some(old) = old else { return submodule.head() };
    let is_unmoved = git.run(&["rev-parse", &format!(":0:{path}")]).is_ok_and(|now| now == old);
    if (is_unmoved && submodules::lags(submodule, old)?) || submodule.commit(old)?.is_none() {
        return submodule.head();
    }
    Ok(old.into())
}

pub fn untracked(git: &Git) -> Result<Vec<String>> {
    git.paths(&["ls-files", "--others", "--exclude-standard", "-z"])
}

/// The paths that git waits to be told are resolved.
fn unmerged(git: &Git) -> Result<BTreeSet<String>> {
    // Each entry is a mode, a hash and a stage, and after a tab the path.
    let entries = git.paths(&["ls-files", "--unmerged", "-z"])?;
    Ok(entries.iter().filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect())
}

/// Files with a conflict come first, and then those that tools run later, so that no limit hides
/// them.
pub fn list(git: &Git, base: &str, agents_run: &[String]) -> Result<Vec<Change>> {
    let mut changes = list_unsorted(git, &base_or_empty_tree(git, base)?)?;
    let order =
        |change: &Change| (!change.conflict, !change.runs_later(agents_run), change.path.clone());
    changes.sort_by_cached_key(order);
    let mut budget = MAX_READ_BYTES;
    for change in changes.iter_mut().take(MAX_FILES).filter(|change| !change.deleted) {
        change.inspect(git, &mut budget)?;
    }
    changes.sort_by_cached_key(order);
    Ok(changes)
}

fn list_unsorted(git: &Git, base: &str) -> Result<Vec<Change>> {
    let (differences, mut changes) = compare(git, base, &[])?;
    let new_files = untracked(git)?;
    // A file may go while git looks at it, and the next look finds the rest.
    let moves = moved_by_hand(git, base, &changes, &new_files).unwrap_or_default();
    let paired: HashSet<&String> = moves.iter().flat_map(Change::paths).collect();
    changes.retain(|change| !paired.contains(&change.path));
    for path in new_files.into_iter().filter(|path| !paired.contains(path)) {
        changes.push(Change { path, untracked: true, ..Change::default() });
    }
    changes.extend(moves);

    let mut conflicts = unmerged(git)?;
    for change in &mut changes {
        change.conflict = conflicts.remove(&change.path);
    }
    for path in conflicts {
        changes.push(Change { path, conflict: true, ..Change::default() });
    }

    for Difference { path, old, new } in differences {
        let Some(submodule) = new.pointer().and_then(|_| submodules::open(git, &path)) else {
            continue;
        };
        let base = base_of_submodule(git, &path, &submodule, old.pointer())?;
        let has_old =
            old.pointer().map(|old| submodule.commit(old)).transpose()?.flatten().is_some();
        if has_old && base == submodule.head()? {
            changes.retain(|change| change.path != path || change.conflict);
        }
        let inside = list_unsorted(&submodule, &base)?;
        changes.extend(inside.into_iter().map(|change| change.within(&path)));
    }
    Ok(changes)
}

/// The files that the index knows, or just `paths` of them.
fn compare(git: &Git, base: &str, paths: &[&str]) -> Result<(Vec<Difference>, Vec<Change>)> {
    let options = [&DIFF_OPTIONS[..], &raw::OPTIONS, &raw::FIND_RENAMES].concat();
    let fields =
        git.paths(&[&["diff", "--numstat"], &options[..], &[base, "--"], paths].concat())?;
    let (differences, counts) = raw::parse(&fields);
    let by_path: HashMap<&String, &Difference> =
        differences.iter().map(|difference| (&difference.path, difference)).collect();
    let mut changes = parse_numstat(counts);
    for change in &mut changes {
        if let Some(Difference { old, new, .. }) = by_path.get(&change.path) {
            change.created = !old.exists();
            change.deleted = !new.exists();
            change.old_blob = old.blob().map(String::from);
        }
    }
    Ok((differences, changes))
}

/// After a plain `mv`, git sees only a deleted file and an untracked one.
fn moved_by_hand(git: &Git, base: &str, known: &[Change], new: &[String]) -> Result<Vec<Change>> {
    let new: Vec<String> = new.iter().filter(|path| !path.ends_with('/')).cloned().collect();
    let gone = known.iter().filter(|change| change.deleted).map(|change| &change.path);
    let paths: Vec<&str> = gone.chain(&new).map(String::as_str).collect();
    if new.is_empty() || paths.len() == new.len() || paths.len() > MAX_FILES {
        return Ok(Vec::new());
    }
    let (_, changes) = with_new_files(git, &new, |scratch| compare(scratch, base, &paths))?;
    let moves = changes.into_iter().filter(|change| change.renamed_from.is_some());
    Ok(moves.map(|change| Change { untracked: true, ..change }).collect())
}

/// The start of a file's text, and whether there is more.
pub fn read(git: &Git, path: &str) -> std::io::Result<(String, bool)> {
    files::read_beneath(&git.dir, names::to_os(path))
}

/// Reads fields of `ADDED<tab>REMOVED<tab>PATH`, where a binary file has dashes for numbers. A
/// rename has no path there, but its old and its new one in the next two fields.
fn parse_numstat(fields: &[String]) -> Vec<Change> {
    let mut fields = fields.iter();
    let mut next = || {
        let (added, rest) = fields.next()?.split_once('\t')?;
        let (removed, path) = rest.split_once('\t')?;
        let renamed_from = if path.is_empty() { fields.next().cloned() } else { None };
        Some(Change {
            path: if path.is_empty() { fields.next()?.clone() } else { path.into() },
            renamed_from,
            added: added.parse().unwrap_or(0),
            removed: removed.parse().unwrap_or(0),
            binary: added == "-",
            ..Change::default()
        })
    };
    std::iter::from_fn(&mut next).collect()
}

/// Untracked files as a patch. `options` are those of `git diff`.
pub fn patch_of_new_files(
    git: &Git,
    paths: &[String],
    options: &[&str],
    limit: u64,
) -> Result<Vec<u8>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    with_new_files(git, paths, |scratch| scratch.bytes(&[&["diff"], options].concat(), &[], limit))
}

/// Lends a git whose index holds only the intent to add `paths`. To that they are new, and their
/// filters apply.
fn with_new_files<T>(
    git: &Git,
    paths: &[String],
    work: impl FnOnce(&Git) -> Result<T>,
) -> Result<T> {
    let index = git.git_dir()?.join(format!("agents-index-{:016x}", fastrand::u64(..)));
    // A look must not run the `post-index-change` hook.
    let scratch = git.with_index(index.clone()).without_hooks();
    let add = "add --intent-to-add --force --sparse --pathspec-from-file=- --pathspec-file-nul";
    let add: Vec<&str> = add.split(' ').collect();
    let outcome = scratch.feed(&add, &names::to_list(paths)).and_then(|_| work(&scratch));
    if let Err(error) = std::fs::remove_file(&index) {
        tracing::info!("cannot remove {}: {error}", index.display());
    }
    outcome
}
