//! What has changed in a checkout since a commit, untracked files and submodules included.

use anyhow::Result;

use super::raw::{self, Difference};
use super::{Git, names, submodules};
use crate::base::files;

/// More files are counted, but not listed.
pub const MAX_FILES: usize = 2000;
const MAX_PATCH: usize = 1 << 20;
/// Of untracked files, about this much is read in order to count their lines.
const MAX_UNTRACKED_BYTES: usize = 64 << 20;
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub path: String,
    pub added: u32,
    pub removed: u32,
    pub binary: bool,
    pub untracked: bool,
}

impl Change {
    /// `agents_run` has the names of what agents run.
    pub fn runs_later(&self, agents_run: &[String]) -> bool {
        let names = || RUN_LATER.split_whitespace().chain(agents_run.iter().map(String::as_str));
        self.path.split('/').any(|part| names().any(|name| name.eq_ignore_ascii_case(part)))
    }
}

/// An empty base stands for a repository that had no commit.
fn base_or_empty_tree(git: &Git, base: &str) -> Result<String> {
    if base.is_empty() {
        git.run(&["hash-object", "-t", "tree", "--stdin"])
    } else {
        Ok(base.into())
    }
}

/// What a submodule is compared with: `old`, the commit that it was at, if it has that. One that
/// only lags has changed nothing.
fn base_of_submodule(git: &Git, path: &str, submodule: &Git, old: Option<&str>) -> Result<String> {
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

/// Files that tools run later come first, so that no limit hides them.
pub fn list(git: &Git, base: &str, agents_run: &[String]) -> Result<Vec<Change>> {
    let mut changes = list_unsorted(git, &base_or_empty_tree(git, base)?)?;
    changes.sort_by_cached_key(|change| (!change.runs_later(agents_run), change.path.clone()));

    let mut bytes_read = 0;
    for change in changes.iter_mut().take(MAX_FILES).filter(|change| change.untracked) {
        if bytes_read >= MAX_UNTRACKED_BYTES {
            break;
        }
        // A link or a file that has just gone counts as empty.
        let (text, _) = read(git, &change.path).unwrap_or_default();
        bytes_read += text.len();
        change.binary = text.contains('\0');
        change.added = if change.binary { 0 } else { text.lines().count() as u32 };
    }
    Ok(changes)
}

fn list_unsorted(git: &Git, base: &str) -> Result<Vec<Change>> {
    let args = [&["diff", "--numstat"], &DIFF_OPTIONS[..], &raw::OPTIONS, &[base, "--"]].concat();
    let fields = git.paths(&args)?;
    let (differences, counts) = raw::parse(&fields);
    let mut changes: Vec<Change> = counts.iter().filter_map(|line| parse_numstat(line)).collect();
    for path in untracked(git)? {
        changes.push(Change { path, untracked: true, ..Change::default() });
    }
    for Difference { path, old, new } in differences {
        let Some(submodule) = new.pointer().and_then(|_| submodules::open(git, &path)) else {
            continue;
        };
        let base = base_of_submodule(git, &path, &submodule, old.pointer())?;
        let has_old =
            old.pointer().map(|old| submodule.commit(old)).transpose()?.flatten().is_some();
        if has_old && base == submodule.head()? {
            changes.retain(|change| change.path != path);
        }
        let inside = list_unsorted(&submodule, &base)?;
        let from_top =
            |change: Change| Change { path: format!("{path}/{}", change.path), ..change };
        changes.extend(inside.into_iter().map(from_top));
    }
    Ok(changes)
}

/// The start of a file's text, and whether there is more.
pub fn read(git: &Git, path: &str) -> std::io::Result<(String, bool)> {
    files::read_beneath(&git.dir, names::to_os(path))
}

/// Reads `ADDED<tab>REMOVED<tab>PATH`, where a binary file has dashes for numbers.
fn parse_numstat(line: &str) -> Option<Change> {
    let (added, rest) = line.split_once('\t')?;
    let (removed, path) = rest.split_once('\t')?;
    Some(Change {
        path: path.into(),
        added: added.parse().unwrap_or(0),
        removed: removed.parse().unwrap_or(0),
        binary: added == "-",
        untracked: false,
    })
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
    // To an index that holds only the intent to add them, they are new, and their filters apply.
    let index = git.git_dir()?.join(format!("agents-index-{:016x}", fastrand::u64(..)));
    let scratch = git.with_index(index.clone());
    let add =
        ["add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];
    let patch = scratch
        .feed(&add, &names::to_list(paths))
        .and_then(|_| scratch.bytes(&[&["diff"], options].concat(), &[], limit));
    if let Err(error) = std::fs::remove_file(&index) {
        tracing::info!("cannot remove {}: {error}", index.display());
    }
    patch
}

/// One file's hunks, and whether there is more than is returned.
pub fn patch(git: &Git, base: &str, path: &str) -> Result<(String, bool)> {
    let base = base_or_empty_tree(git, base)?;
    for (slash, _) in path.trim_end_matches('/').match_indices('/') {
        let folder = &path[..slash];
        if let Some(submodule) = submodules::open(git, folder) {
            let pointer = submodules::pointer(git, &base, folder)?;
            let base = base_of_submodule(git, folder, &submodule, pointer.as_deref())?;
            return patch(&submodule, &base, &path[slash + 1..]);
        }
    }
    let one_file = ["--unified=3", "--ignore-submodules=dirty", &base, "--", path];
    let args = [&["diff"], &DIFF_OPTIONS[..], &one_file].concat();
    let bytes = git.bytes(&args, &[], MAX_PATCH as u64)?;
    if bytes.is_empty() {
        return patch_of_untracked(git, path);
    }
    let text = String::from_utf8_lossy(&bytes);
    let end_of_header = text.find("\n@@").or(text.find('\n')).map_or(0, |newline| newline + 1);
    Ok((text[end_of_header..].into(), bytes.len() > MAX_PATCH))
}

fn patch_of_untracked(git: &Git, path: &str) -> Result<(String, bool)> {
    if path.ends_with('/') {
        return Ok(("A repository of its own, which is no submodule".into(), false));
    }
    if let Ok(target) = git.path(path).read_link() {
        return Ok((format!("A link to {}", target.display()), false));
    }
    let (text, is_truncated) = read(git, path)?;
    if text.contains('\0') {
        return Ok(("A binary file".into(), false));
    }
    let mut hunk = format!("@@ -0,0 +1,{} @@\n", text.lines().count());
    for line in text.lines() {
        hunk += &format!("+{line}\n");
    }
    Ok((hunk, is_truncated))
}
