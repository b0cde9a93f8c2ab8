//! Puts traces on a worktree's branch. The commit is made beside the checkout and with no hook, and
//! the branch then moves in one step. So the agent's own work is never part of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::blobs::{self, Entry, FILE_MODE, FOLDER_MODE};
use super::raw::GITLINK;
use super::{Git, names, own_commit};

/// Of a commit that holds nothing but traces.
pub(super) const SUBJECT: &str = "Record which lines the agent wrote";
const REFLOG_MESSAGE: &str = "commit (trace)";

/// What each path is to hold. `None` removes it.
pub type Edits = BTreeMap<String, Option<Entry>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// In the last commit, so that picking that commit takes them along.
    InLast,
    AfterLast,
}

impl Placement {
    /// For a commit that we have just made. A hook may have pushed it, and a signature would break.
    pub fn after_our_commit(own: &Git, head: &str) -> Result<Placement> {
        let is_pushed = own.list_new(&["-1", head], &own.tips(&["refs/remotes"])?)?.is_empty();
        let commit = own.run(&["cat-file", "commit", head])?;
        let mut headers = commit.split('\n').take_while(|line| !line.is_empty());
        let is_signed = headers.any(|line| line.starts_with("gpgsig"));
        Ok(if is_pushed || is_signed { Placement::AfterLast } else { Placement::InLast })
    }
}

pub fn store(git: &Git, text: &str) -> Result<Entry> {
    let hash = git.feed(&["hash-object", "-w", "--stdin"], text.as_bytes())?;
    Ok(Entry { mode: FILE_MODE.into(), hash })
}

/// Makes the commit, and moves no branch.
pub fn make(git: &Git, head: &str, edits: &Edits, placement: Placement) -> Result<String> {
    let edits: Vec<_> = edits.iter().map(|(path, entry)| (path.as_str(), entry)).collect();
    let tree = edit_tree(git, Some(head), &edits)?.context("a commit would have no files")?;
    if placement == Placement::InLast {
        let old = names::to_text(&git.bytes(&["cat-file", "commit", head], &[], u64::MAX)?);
        let (_, rest) = old.split_once('\n').context("git printed no commit")?;
        let new = names::to_os(&format!("tree {tree}\n{rest}")).into_encoded_bytes();
        return own_commit::store(git, &new);
    }
    let name = format!("user.name={}", own_commit::NAME);
    let email = format!("user.email={}", own_commit::EMAIL);
    let mut args = Vec::new();
    // A merge that only fast-forwards needs no name, so a user may have none.
    if !git.holds(&["var", "GIT_AUTHOR_IDENT"])? || !git.holds(&["var", "GIT_COMMITTER_IDENT"])? {
        args.extend(["-c", &name, "-c", &email]);
    }
    args.extend(["commit-tree", "-p", head, "-m", SUBJECT]);
    if git.answer(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() == Some("true") {
        args.push("--gpg-sign");
    }
    args.push(&tree);
    git.run(&args)
}

/// Returns the new tree, unless it is empty. Only the folders on the way to an edit are read.
fn edit_tree(
    git: &Git,
    tree: Option<&str>,
    edits: &[(&str, &Option<Entry>)],
) -> Result<Option<String>> {
    let listed = tree.map(|tree| blobs::list(git, tree, &[])).transpose()?;
    let mut entries = BTreeMap::from_iter(listed.unwrap_or_default());
    let mut deeper: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for &(path, entry) in edits {
        match (path.split_once('/'), entry) {
            (Some((folder, rest)), _) => deeper.entry(folder).or_default().push((rest, entry)),
            (None, Some(entry)) => _ = entries.insert(path.into(), entry.clone()),
            (None, None) => _ = entries.remove(path),
        }
    }
    for (name, edits) in deeper {
        let folder = entries.get(name).filter(|entry| entry.is_folder()).cloned();
        match edit_tree(git, folder.as_ref().map(|entry| entry.hash.as_str()), &edits)? {
            Some(hash) => _ = entries.insert(name.into(), Entry { mode: FOLDER_MODE.into(), hash }),
            None if folder.is_some() => _ = entries.remove(name),
            None => {}
        }
    }
    if entries.is_empty() {
        return Ok(None);
    }
    let line = |(name, Entry { mode, hash }): (&String, &Entry)| {
        let kind = match mode.as_str() {
            FOLDER_MODE => "tree",
            GITLINK => "commit",
            _ => "blob",
        };
        format!("{mode} {kind} {hash}\t{name}")
    };
    let lines: Vec<String> = entries.iter().map(line).collect();
    // A partial clone lacks some of the files.
    git.feed(&["mktree", "-z", "--missing"], &names::to_list(&lines)).map(Some)
}

/// Moves the checkout from `old` to `new`, which differ only in `folder`.
pub fn advance(own: &Git, old: &str, new: &str, folder: &str) -> Result<()> {
    let own = own.uncancellable().without_hooks();
    own.run(&["update-ref", "--create-reflog", "-m", REFLOG_MESSAGE, "HEAD", new, old])
        .context("the branch has moved meanwhile; try again")?;
    check_out(&own, folder)
}

/// Writes the files of an [`advance`] that was cut off after the branch had moved.
pub fn finish_advance(own: &Git, folder: &str) -> Result<()> {
    let last = ["log", "--walk-reflogs", "-1", "--format=%gs", "HEAD", "--"];
    if own.uncommitted_among(&[folder])?.is_empty() || own.run(&last)? != REFLOG_MESSAGE {
        return Ok(());
    }
    check_out(&own.clone().without_hooks(), folder)
}

/// Git replaces a link that is in the way, and never writes through one.
fn check_out(own: &Git, folder: &str) -> Result<()> {
    own.run(&["checkout", "--quiet", "--no-overlay", "HEAD", "--", folder]).map(drop)
}
