//! The work that travels as one patch of files: what is not committed, and what is in submodules.
//!
//! A commit gets a new hash when its patch is applied, so a pointer to a submodule's unpushed
//! commit would lead nowhere. That pointer stays behind, and the submodule's files travel instead.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::{HANDOFFS, MAX_PATCH_BYTES, MAX_PATCH_MIB};
use crate::repo::{Git, changes, submodules};

const MAX_UNTRACKED: usize = 1000;
/// With [`changes::DIFF_OPTIONS`] and prefixes, these make a patch that applies anywhere.
pub(super) const PATCH_OPTIONS: [&str; 3] = ["--binary", "--full-index", "--unified=3"];

#[derive(Default)]
pub(super) struct Uncommitted {
    pub patch: Vec<u8>,
    /// The submodules whose pointers stay behind.
    pub held_pointers: BTreeSet<String>,
    /// The repositories that the patch has files of.
    pub repositories: Vec<Git>,
    /// On what travels in another form, or not at all.
    pub notes: Vec<String>,
}

impl Uncommitted {
    /// `base` is the commit that the colleague has.
    pub fn collect(git: &Git, base: &str, head: &str) -> Result<Uncommitted> {
        let mut work = Uncommitted::default();
        work.add_files(git, head, "")?;
        for path in submodules::added_or_removed(git)? {
            let note = "is added or removed only in the index, and that is left out";
            work.notes.push(format!("the submodule {path} {note}"));
        }
        for (path, staged) in submodules::pointers(git)? {
            let Some(submodule) = submodules::open(git, &path) else { continue };
            let old = submodules::pointer(git, base, &path)?;
            let new = submodules::pointer(git, head, &path)?;
            let travels = match &new {
                Some(pointer) if new != old => submodules::is_published(&submodule, pointer)?,
                _ => true,
            };
            if !travels {
                work.held_pointers.insert(path.clone());
            }
            // A colleague cannot have a new submodule checked out.
            let start = if travels { old.and(new) } else { old };
            work.add_submodule(&submodule, start, &staged, &path)?;
        }
        Ok(work)
    }

    /// `start` is the commit that the colleague's submodule will be at, and `staged` is its pointer
    /// in the index.
    fn add_submodule(
        &mut self,
        git: &Git,
        start: Option<String>,
        staged: &str,
        path: &str,
    ) -> Result<()> {
        let head = git.head()?;
        let Some(mut start) = start.map(|start| git.commit(&start)).transpose()?.flatten() else {
            if !submodules::is_published(git, &head)? || !git.uncommitted()?.is_empty() {
                self.notes.push(format!("the work in the submodule {path} is left out"));
            }
            return Ok(());
        };
        if start == head || (start == staged && submodules::lags(git, staged)?) {
            // A submodule that lags behind its pointer has undone nothing.
            start = head;
        } else {
            let note = format!("the commits in the submodule {path} travel as uncommitted changes");
            self.notes.push(note);
        }
        self.add_files(git, &start, &format!("{path}/"))?;
        for (inner_path, staged) in submodules::pointers(git)? {
            let Some(inner) = submodules::open(git, &inner_path) else { continue };
            let inner_start = submodules::pointer(git, &start, &inner_path)?;
            self.add_submodule(&inner, inner_start, &staged, &format!("{path}/{inner_path}"))?;
        }
        Ok(())
    }

    /// `top` is the repository's path in the checkout, with a slash at its end.
    fn add_files(&mut self, git: &Git, since: &str, top: &str) -> Result<()> {
        let prefixes = [format!("--src-prefix=a/{top}"), format!("--dst-prefix=b/{top}")];
        let more = [&prefixes[0], &prefixes[1], "--ignore-submodules=all"];
        let options = [&changes::DIFF_OPTIONS[..], &PATCH_OPTIONS, &more].concat();
        let tracked = [&["diff"], &options[..], &[since, "--"]].concat();
        self.patch.extend(git.bytes(&tracked, &[], MAX_PATCH_BYTES)?);

        if let Some(command) = git.unfinished_command()? {
            let place = if top.is_empty() { "the checkout" } else { top };
            self.notes.push(format!(
                "{place} is in the middle of `git {command}`, and the rest of that is left out"
            ));
        }
        for folder in submodules::stray_folders(git)? {
            self.notes
                .push(format!("{top}{folder} is left out, as that submodule is not checked out"));
        }

        let mut untracked = changes::untracked(git)?;
        untracked.retain(|path| !path.starts_with(HANDOFFS));
        ensure!(
            untracked.len() <= MAX_UNTRACKED,
            "over {MAX_UNTRACKED} files are untracked; have git ignore those that are not work"
        );
        for repository in untracked.extract_if(.., |path| path.ends_with('/')) {
            self.notes.push(format!("{top}{repository} is left out, as it is a repository"));
        }
        self.patch.extend(changes::patch_of_new_files(git, &untracked, &options, MAX_PATCH_BYTES)?);
        ensure!(
            self.patch.len() as u64 <= MAX_PATCH_BYTES,
            "the uncommitted work is over {MAX_PATCH_MIB} MiB; have git ignore what is large"
        );
        self.repositories.push(git.clone());
        Ok(())
    }
}
