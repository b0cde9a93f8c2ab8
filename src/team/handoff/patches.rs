//! The work that a colleague's clone lacks, as patches that hold no secret.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{HANDOFFS, MAX_PATCH, Position, Request};
use crate::base::files;
use crate::base::secrets::Scanner;
use crate::base::text::printable;
use crate::config::SecretsMode;
use crate::conversation::sfs::Files;
use crate::repo::{Git, changes};

const MAX_UNTRACKED: usize = 1000;

/// A patch, file by file, without earlier handoffs and without files that hold a secret. Those are added to `left_out`.
fn sift(
    patch: &[u8],
    root: &Path,
    scanner: &mut Scanner,
    left_out: &mut BTreeSet<String>,
) -> Vec<u8> {
    let starts: Vec<usize> = [0]
        .into_iter()
        .chain(memchr::memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1))
        .chain([patch.len()])
        .collect();
    let mut is_kept = |section: &&[u8]| {
        let text = String::from_utf8_lossy(section);
        let path = text
            .lines()
            .next()
            .unwrap_or_default()
            .rsplit_once(" b/")
            .or(text.lines().next().unwrap_or_default().rsplit_once(" \"b/"))
            .map_or("a commit message", |(_, path)| path);
        // A binary patch is compressed, so the file itself is looked at.
        let content = if text.contains("\nGIT binary patch\n") {
            files::read_beneath(root, path).unwrap_or_default().0
        } else {
            text.lines()
                .map(|line| line.get(1..).unwrap_or_default())
                .collect::<Vec<_>>()
                .join("\n")
        };
        let holds_secret = !path.starts_with(HANDOFFS)
            && !scanner.find(&content, &printable(path, 200)).is_empty()
            && scanner.mode != SecretsMode::Warn;
        left_out.extend(holds_secret.then(|| printable(path, 200)));
        !holds_secret && !path.starts_with(HANDOFFS)
    };
    starts
        .windows(2)
        .map(|range| &patch[range[0]..range[1]])
        .filter(|section| is_kept(section))
        .flatten()
        .copied()
        .collect()
}

fn patch(git: &Git, args: &[&str]) -> Result<Vec<u8>> {
    let options = [
        "--binary",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--no-renames",
        "--src-prefix=a/",
        "--dst-prefix=b/",
    ];
    let bytes = git.bytes(&[&args[..1], &options, &args[1..]].concat(), &[], MAX_PATCH)?;
    ensure!(
        bytes.len() as u64 <= MAX_PATCH,
        "the work that is not pushed is over {} MiB; push it, or have git ignore what is large",
        MAX_PATCH >> 20
    );
    Ok(bytes)
}

/// Adds the git position and the patches to `files`. Returns the paths that differ from the base.
pub(super) fn save_work(
    git: &Git,
    request: &Request,
    scanner: &mut Scanner,
    left_out: &mut BTreeSet<String>,
    position: &mut Position,
    files: &mut Files,
) -> Result<Vec<String>> {
    position.head = git.head().context("a handoff needs a commit to start from")?;
    let unpushed =
        git.run(&["rev-list", "--first-parent", "--boundary", "HEAD", "--not", "--remotes"])?;
    let pushed = unpushed
        .lines()
        .find_map(|line| line.strip_prefix('-'))
        .or(unpushed.is_empty().then_some(&*position.head));
    // With no remote, a colleague's clone is taken to have what the session began with.
    position.base = pushed
        .or(Some(request.began)
            .filter(|began| git.run(&["merge-base", "--is-ancestor", began, "HEAD"]).is_ok()))
        .unwrap_or(&position.head)
        .into();
    let range = format!("{}..HEAD", position.base);
    let series =
        patch(git, &["format-patch", "--stdout", "--no-signature", "--no-cover-letter", &range])?;
    let mut commits = sift(&series, request.root, scanner, left_out);
    position.last = git.run(&["log", "-1", "--format=%at %s"])?;
    // A series cannot hold a merge or a gap, so then it becomes one commit.
    if commits != series || !git.run(&["rev-list", "--merges", &range])?.is_empty() {
        let squashed =
            sift(&patch(git, &["diff", &position.base, "HEAD"])?, request.root, scanner, left_out);
        let head = git.run(&["log", "-1", "--format=From %H Mon Sep 17 00:00:00 2001%nFrom: %an <%ae>%nDate: %aD%nSubject: [PATCH] Work from a handoff"])?;
        position.last = git.run(&["log", "-1", "--format=%at Work from a handoff"])?;
        commits = if squashed.is_empty() {
            squashed
        } else {
            [format!("{head}\n\n---\n").as_bytes(), &squashed].concat()
        };
    }
    scanner.clean(&mut position.last, "a commit message");
    let (mut work, untracked) = (patch(git, &["diff", "HEAD"])?, changes::untracked(git)?);
    ensure!(
        untracked.len() <= MAX_UNTRACKED,
        "over {MAX_UNTRACKED} files are untracked; have git ignore those that are not work"
    );
    for path in untracked.iter().filter(|path| !path.starts_with(HANDOFFS) && !path.ends_with('/'))
    {
        work.extend(patch(git, &["diff", "--no-index", "--", "/dev/null", path])?);
        ensure!(
            work.len() as u64 <= MAX_PATCH,
            "the uncommitted work is over {} MiB; have git ignore what is large",
            MAX_PATCH >> 20
        );
    }
    let mut work = sift(&work, request.root, scanner, left_out);
    // A file whose commits are left out has nothing for its later changes to apply to.
    for path in left_out.clone() {
        if let Some(start) =
            memchr::memmem::find(&work, format!("diff --git a/{path} b/{path}\n").as_bytes())
        {
            work.drain(
                start
                    ..memchr::memmem::find(&work[start..], b"\ndiff --git ")
                        .map_or(work.len(), |end| start + end + 1),
            );
        }
    }
    files.extend(
        [("commits.patch", commits), ("work.patch", work)]
            .into_iter()
            .filter(|(_, patch)| !patch.is_empty())
            .map(|(name, patch)| (name.into(), patch)),
    );
    Ok(changes::list(git, &position.base)?
        .into_iter()
        .map(|change| change.path)
        .filter(|path| !path.starts_with(HANDOFFS))
        .collect())
}
