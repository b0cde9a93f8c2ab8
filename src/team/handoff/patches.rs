//! The work that a colleague's clone lacks, as patches that hold no secret.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::{HANDOFFS, MAX_PATCH_BYTES, MAX_PATH_CHARS, TIME_AND_SUBJECT};
use crate::base::files;
use crate::base::secrets::{Scanner, SecretsMode};
use crate::base::text::printable;
use crate::repo::{Git, changes};

const MAX_UNTRACKED: usize = 1000;
const MAX_PATCH_MIB: u64 = MAX_PATCH_BYTES >> 20;
/// Make a patch that applies anywhere, whatever the user's git settings.
const PATCH_OPTIONS: [&str; 7] = [
    "--binary",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];
/// Of the one commit that stands for a series that cannot travel as it is.
const SQUASHED_SUBJECT: &str = "Work from a handoff";
/// The place of a secret that is in no file.
const COMMIT_MESSAGE: &str = "a commit message";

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
    /// The files that hold a secret.
    pub left_out: BTreeSet<String>,
}

/// `began` is the commit that the session began on.
pub(super) fn collect(git: &Git, began: &str, scanner: &mut Scanner) -> Result<Patches> {
    let head = git.head().context("a handoff needs a commit to start from")?;
    let base = find_base(git, &head, began)?;
    let mut filter = SecretFilter { git, scanner, left_out: BTreeSet::new() };
    let (commits, mut last_commit) = commits_since(git, &base, &mut filter)?;
    filter.scanner.clean(&mut last_commit, COMMIT_MESSAGE);
    let work = filter.apply(&uncommitted_work(git)?);
    let left_out = filter.left_out;

    // A file whose commits are left out has nothing for its later changes to apply to.
    let is_left_out = |section: &[u8]| {
        let mut headers = left_out.iter().map(|path| format!("diff --git a/{path} b/{path}\n"));
        headers.any(|header| section.starts_with(header.as_bytes()))
    };
    let mut kept = sections(&work);
    kept.retain(|section| !is_left_out(section));
    Ok(Patches { head, base, last_commit, commits, work: kept.concat(), left_out })
}

/// The newest commit that a colleague's clone can be taken to have.
fn find_base(git: &Git, head: &str, began: &str) -> Result<String> {
    let unpushed =
        git.run(&["rev-list", "--first-parent", "--boundary", "HEAD", "--not", "--remotes"])?;
    if unpushed.is_empty() {
        return Ok(head.into());
    }
    if let Some(pushed) = unpushed.lines().find_map(|line| line.strip_prefix('-')) {
        return Ok(pushed.into());
    }
    // With no remote, that is what the session began with.
    let is_ancestor = git.holds(&["merge-base", "--is-ancestor", began, "HEAD"])?;
    Ok(if is_ancestor { began } else { head }.into())
}

/// The commits as mail for `git am`, and the time and subject of the last.
fn commits_since(git: &Git, base: &str, filter: &mut SecretFilter) -> Result<(Vec<u8>, String)> {
    let range = format!("{base}..HEAD");
    let series =
        patch(git, "format-patch", &["--stdout", "--no-signature", "--no-cover-letter", &range])?;
    let is_whole = filter.apply(&series) == series;
    if is_whole && git.run(&["rev-list", "--merges", &range])?.is_empty() {
        return Ok((series, git.run(&["log", "-1", TIME_AND_SUBJECT])?));
    }

    // A series cannot hold a merge or a gap, so it becomes one commit.
    let squashed = filter.apply(&patch(git, "diff", &[base, "HEAD"])?);
    let last = git.run(&["log", "-1", &format!("--format=%at {SQUASHED_SUBJECT}")])?;
    if squashed.is_empty() {
        return Ok((squashed, last));
    }
    let format = "--format=From %H Mon Sep 17 00:00:00 2001%nFrom: %an <%ae>%nDate: %aD";
    let sender = git.run(&["log", "-1", format])?;
    let header = format!("{sender}\nSubject: [PATCH] {SQUASHED_SUBJECT}\n\n---\n");
    Ok(([header.into_bytes(), squashed].concat(), last))
}

/// The changes to tracked files, and the untracked files.
fn uncommitted_work(git: &Git) -> Result<Vec<u8>> {
    let mut work = patch(git, "diff", &["HEAD"])?;
    let untracked = changes::untracked(git)?;
    ensure!(
        untracked.len() <= MAX_UNTRACKED,
        "over {MAX_UNTRACKED} files are untracked; have git ignore those that are not work"
    );
    for path in &untracked {
        let is_other_repository = path.ends_with('/');
        if is_other_repository || path.starts_with(HANDOFFS) {
            continue;
        }
        work.extend(patch(git, "diff", &["--no-index", "--", "/dev/null", path])?);
        ensure!(
            work.len() as u64 <= MAX_PATCH_BYTES,
            "the uncommitted work is over {MAX_PATCH_MIB} MiB; have git ignore what is large"
        );
    }
    Ok(work)
}

fn patch(git: &Git, command: &str, args: &[&str]) -> Result<Vec<u8>> {
    let bytes =
        git.bytes(&[&[command], &PATCH_OPTIONS[..], args].concat(), &[], MAX_PATCH_BYTES)?;
    ensure!(
        bytes.len() as u64 <= MAX_PATCH_BYTES,
        "the work that is not pushed is over {MAX_PATCH_MIB} MiB; push it, or have git ignore what \
         is large"
    );
    Ok(bytes)
}

/// A patch, cut before each file.
fn sections(patch: &[u8]) -> Vec<&[u8]> {
    let mut sections = Vec::new();
    let mut start = 0;
    for newline in memchr::memmem::find_iter(patch, b"\ndiff --git ") {
        sections.push(&patch[start..=newline]);
        start = newline + 1;
    }
    sections.push(&patch[start..]);
    sections
}

/// The file that a section changes.
fn path_of(section: &str) -> Option<&str> {
    let header = section.lines().next()?;
    let (_, path) = header.rsplit_once(" b/").or(header.rsplit_once(" \"b/"))?;
    Some(path)
}

/// Takes earlier handoffs out of patches, and the files that hold a secret.
struct SecretFilter<'a> {
    git: &'a Git,
    scanner: &'a mut Scanner,
    left_out: BTreeSet<String>,
}

impl SecretFilter<'_> {
    fn apply(&mut self, patch: &[u8]) -> Vec<u8> {
        let mut kept = sections(patch);
        kept.retain(|section| self.keeps(&String::from_utf8_lossy(section)));
        kept.concat()
    }

    fn keeps(&mut self, section: &str) -> bool {
        let path = path_of(section).unwrap_or(COMMIT_MESSAGE);
        if path.starts_with(HANDOFFS) {
            return false;
        }
        let content = if section.contains("\nGIT binary patch\n") {
            // A binary patch is compressed, so the file itself is looked at, if it is still there.
            let (text, _is_truncated) =
                files::read_beneath(&self.git.dir, path).unwrap_or_default();
            text
        } else {
            let without_signs = section.lines().map(|line| line.get(1..).unwrap_or_default());
            without_signs.collect::<Vec<_>>().join("\n")
        };
        let place = printable(path, MAX_PATH_CHARS);
        let holds_secret = !self.scanner.find(&content, &place).is_empty();
        if !holds_secret || self.scanner.mode == SecretsMode::Warn {
            return true;
        }
        self.left_out.insert(place);
        false
    }
}
