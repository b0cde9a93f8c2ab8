//! What has changed in a checkout since a commit, untracked files included.

use anyhow::Result;

use super::Git;
use crate::base::files;

/// More files are counted, but not listed.
pub const MAX_FILES: usize = 2000;
const MAX_PATCH: usize = 1 << 20;
/// Of untracked files, about this much is read in order to count their lines.
const MAX_UNTRACKED_BYTES: usize = 64 << 20;
/// Git's tree with nothing in it: the base of a repository that had no commit.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// Files and folders whose content some tool runs without being asked to. Those of agents are in
/// the agents' own files.
const RUN_LATER: &str = "\
    .serena .github .gitlab-ci.yml .vscode .idea .devcontainer .husky .githooks .gitattributes \
    .gitmodules .pre-commit-config.yaml lefthook.yml .envrc mise.toml .mise.toml .npmrc .cargo \
    build.rs package.json";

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

/// The arguments of a `git diff` against `base` that runs none of the repository's programs.
fn diff<'a>(base: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    let mut args = vec!["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"];
    args.push("--ignore-submodules=dirty");
    args.push(if base.is_empty() { EMPTY_TREE } else { base });
    args.extend(more);
    args
}

pub fn untracked(git: &Git) -> Result<Vec<String>> {
    git.paths(&["ls-files", "--others", "--exclude-standard", "-z"])
}

/// Files that tools run later come first, so that no limit hides them.
pub fn list(git: &Git, base: &str, agents_run: &[String]) -> Result<Vec<Change>> {
    let counted = git.paths(&diff(base, &["--numstat", "-z", "--"]))?;
    let mut changes: Vec<Change> = counted.iter().filter_map(|line| parse_numstat(line)).collect();
    for path in untracked(git)? {
        changes.push(Change { path, untracked: true, ..Change::default() });
    }
    changes.sort_by_cached_key(|change| (!change.runs_later(agents_run), change.path.clone()));

    let mut bytes_read = 0;
    for change in changes.iter_mut().take(MAX_FILES).filter(|change| change.untracked) {
        if bytes_read >= MAX_UNTRACKED_BYTES {
            break;
        }
        // A link or a file that has just gone counts as empty.
        let (text, _) = files::read_beneath(&git.dir, &change.path).unwrap_or_default();
        bytes_read += text.len();
        change.binary = text.contains('\0');
        change.added = if change.binary { 0 } else { text.lines().count() as u32 };
    }
    Ok(changes)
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

/// One file's hunks, and whether there is more than is returned.
pub fn patch(git: &Git, base: &str, path: &str) -> Result<(String, bool)> {
    let bytes = git.bytes(&diff(base, &["--", path]), &[], MAX_PATCH as u64)?;
    if bytes.is_empty() {
        return patch_of_untracked(git, path);
    }
    let text = String::from_utf8_lossy(&bytes);
    let end_of_header = text.find("\n@@").or(text.find('\n')).map_or(0, |newline| newline + 1);
    Ok((text[end_of_header..].into(), bytes.len() > MAX_PATCH))
}

fn patch_of_untracked(git: &Git, path: &str) -> Result<(String, bool)> {
    if let Ok(target) = git.dir.join(path).read_link() {
        return Ok((format!("A link to {}", target.display()), false));
    }
    let (text, is_truncated) = files::read_beneath(&git.dir, path)?;
    if text.contains('\0') {
        return Ok(("A binary file".into(), false));
    }
    let mut hunk = format!("@@ -0,0 +1,{} @@\n", text.lines().count());
    for line in text.lines() {
        hunk += &format!("+{line}\n");
    }
    Ok((hunk, is_truncated))
}
