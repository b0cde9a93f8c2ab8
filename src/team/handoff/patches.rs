//! The work that a colleague's clone lacks, as patches that hold no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use anyhow::{Result, ensure};

use super::secrets::{COMMIT_MESSAGE, SecretFilter};
use super::sections::{self, Section};
use super::uncommitted::{PATCH_OPTIONS, Uncommitted};
use super::{MAX_PATCH_BYTES, MAX_PATCH_MIB, TIME_AND_SUBJECT, lfs_pointers};
use crate::base::secrets::Scanner;
use crate::repo::lfs::{Objects, Pointer};
use crate::repo::{Git, changes};

/// Make plain mail of every commit, whatever the user's `format` settings.
const MAIL_OPTIONS: &str = "\
    --stdout --always --subject-prefix=PATCH --no-base --no-attach --no-thread --no-signoff \
    --no-from --no-notes --no-add-header --no-signature --no-cover-letter";
/// In a commit's message, `git am` takes a line that begins so for the start of the patch.
const PATCH_STARTS: [&str; 3] = ["diff -", "--- ", "Index: "];
/// Of the one commit that stands for a series that cannot travel as it is.
const SQUASHED_SUBJECT: &str = "Work from a handoff";

#[derive(Default)]
pub(super) struct Patches {
    pub head: String,
    /// The commit that `commits` applies to.
    pub base: String,
    /// The time and subject of the last of `commits`.
    pub last_commit: String,
    pub commits: Vec<u8>,
    /// What is not committed.
    pub work: Vec<u8>,
    /// The content of the LFS files in both.
    pub lfs: BTreeMap<Pointer, Vec<u8>>,
    /// The files that hold a secret.
    pub left_out: BTreeSet<String>,
    /// On whatever else travels in another form, or not at all.
    pub notes: Vec<String>,
}

/// `began` is the commit that the session's own work began on, and `pushed` has the tips of the
/// remotes.
pub(super) fn collect(
    git: &Git,
    began: &str,
    pushed: &[String],
    scanner: &mut Scanner,
) -> Result<Patches> {
    let head = git.head()?;
    let base = find_base(git, &head, began, pushed)?;
    let uncommitted = Uncommitted::collect(git, &base, &head)?;
    let mut patches = Patches { head, base, notes: uncommitted.notes, ..Patches::default() };
    let mut filter = SecretFilter { git, scanner, left_out: BTreeSet::new() };
    patches.add_commits(&uncommitted.held_pointers, &mut filter)?;
    filter.scanner.clean(&mut patches.last_commit, COMMIT_MESSAGE);

    let work = filter.apply(&uncommitted.patch);
    // A file whose commits are left out has nothing for its later changes to apply to.
    patches.work = sections::filter(&work, |section| !is_among(section, &filter.left_out));
    patches.add_lfs_content(&uncommitted.repositories, &mut filter)?;
    Ok(Patches { left_out: filter.left_out, ..patches })
}

fn is_among(section: &Section, paths: &BTreeSet<String>) -> bool {
    section.path().is_some_and(|path| paths.contains(&path))
}

/// The newest commit that a colleague's clone can be taken to have.
fn find_base(git: &Git, head: &str, began: &str, pushed: &[String]) -> Result<String> {
    let unpushed = git.list_new(&["--first-parent", "--boundary", head], pushed)?;
    if unpushed.is_empty() {
        return Ok(head.into());
    }
    if let Some(pushed) = unpushed.lines().find_map(|line| line.strip_prefix('-')) {
        return Ok(pushed.into());
    }
    // With no remote, that is what the session began with.
    let is_ancestor = git.holds(&["merge-base", "--is-ancestor", began, head])?;
    Ok(if is_ancestor { began } else { head }.into())
}

impl Patches {
    /// As mail for `git am`.
    fn add_commits(&mut self, held: &BTreeSet<String>, filter: &mut SecretFilter) -> Result<()> {
        let git = filter.git;
        let mut what_travels =
            |patch: &[u8]| filter.apply(&sections::filter(patch, |file| !is_among(file, held)));
        let range = format!("{}..{}", self.base, self.head);
        let mail: Vec<&str> = MAIL_OPTIONS.split_whitespace().chain([range.as_str()]).collect();
        let series = patch(git, "format-patch", &mail)?;
        let describe_last = |format: &str| git.run(&["log", "-1", format, &self.head, "--"]);
        if what_travels(&series) == series && fits_into_mail(git, &range)? {
            self.last_commit = describe_last(TIME_AND_SUBJECT)?;
            self.commits = series;
            return Ok(());
        }

        // A series cannot have a gap either, so it becomes one commit.
        let squashed = what_travels(&patch(git, "diff", &[&self.base, &self.head])?);
        self.last_commit = describe_last(&format!("--format=%at {SQUASHED_SUBJECT}"))?;
        if !squashed.is_empty() {
            let sender = "--format=From %H Mon Sep 17 00:00:00 2001%nFrom: %an <%ae>%nDate: %aD";
            let header =
                format!("{}\nSubject: [PATCH] {SQUASHED_SUBJECT}\n\n---\n", describe_last(sender)?);
            self.commits = [header.into_bytes(), squashed].concat();
        }
        Ok(())
    }

    fn add_lfs_content(&mut self, repositories: &[Git], filter: &mut SecretFilter) -> Result<()> {
        let pointers = lfs_pointers(&self.commits, &self.work);
        if pointers.is_empty() {
            return Ok(());
        }
        let stores = repositories.iter().map(Objects::of).collect::<Result<Vec<_>>>()?;
        let mut room = MAX_PATCH_BYTES;
        for (path, pointer) in pointers {
            if self.lfs.contains_key(&pointer) {
                continue;
            }
            let mut content = Vec::new();
            let reason = match stores.iter().find_map(|store| store.open(&pointer)) {
                None => "it was never downloaded".into(),
                Some(_) if pointer.size > room => {
                    format!("LFS files get {MAX_PATCH_MIB} MiB in all")
                }
                Some(file) => {
                    file.take(pointer.size).read_to_end(&mut content)?;
                    if filter.may_travel(&String::from_utf8_lossy(&content), &path) {
                        room -= pointer.size;
                        self.lfs.insert(pointer, content);
                        continue;
                    }
                    "it holds a secret".into()
                }
            };
            let note = format!("the content of {path} is left out, as {reason}");
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        Ok(())
    }
}

/// Mail cannot hold a merge, or a message that looks like a patch.
fn fits_into_mail(git: &Git, range: &str) -> Result<bool> {
    let messages = git.run(&["log", "--format=%B", range, "--"])?;
    let starts_patch = |line: &str| PATCH_STARTS.iter().any(|start| line.starts_with(start));
    let merges = git.run(&["rev-list", "--merges", range, "--"])?;
    Ok(merges.is_empty() && !messages.lines().any(starts_patch))
}

fn patch(git: &Git, command: &str, args: &[&str]) -> Result<Vec<u8>> {
    let more = ["--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules=none"];
    let options = [&changes::DIFF_OPTIONS[..], &PATCH_OPTIONS, &more].concat();
    let bytes =
        git.bytes(&[&[command], &options[..], args, &["--"]].concat(), &[], MAX_PATCH_BYTES)?;
    ensure!(
        bytes.len() as u64 <= MAX_PATCH_BYTES,
        "the work that is not pushed is over {MAX_PATCH_MIB} MiB; push it, or have git ignore what \
         is large"
    );
    Ok(bytes)
}
