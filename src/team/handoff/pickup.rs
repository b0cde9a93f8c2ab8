//! Opens a handoff in another clone, and restores its work.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{HANDOFFS, MAX_PATCH, Position, VERSION};
use crate::base::files;
use crate::base::text::printable;
use crate::conversation::{Conversation, sfs};
use crate::repo::{Git, is_hash};

/// What an agent runs as soon as it starts. A pickup leaves these as they are.
const RUN_AT_START: [&str; 9] = [
    ".claude",
    ".mcp.json",
    ".codex",
    ".gemini",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".github/hooks",
    ".envrc",
];

/// A handoff that has arrived. Nothing in it is trusted.
pub struct Arrived {
    pub text: String,
    pub conversation: Option<Conversation>,
    position: Position,
    patches: [Vec<u8>; 2],
}

/// The handoff of this name or path, or with none the newest.
pub fn open(root: &Path, wanted: &str) -> Result<Arrived> {
    let read = |dir: &str, name: &str| -> Result<Vec<u8>> {
        let (file, mut bytes) =
            (files::open_beneath(root, &Path::new(HANDOFFS).join(dir).join(name))?, Vec::new());
        std::io::Read::read_to_end(&mut std::io::Read::take(file, 2 * MAX_PATCH), &mut bytes)?;
        Ok(bytes)
    };
    let position =
        |dir: &str| serde_json::from_slice::<Position>(&read(dir, "position.json").ok()?).ok();
    let wanted = wanted
        .trim_end_matches("HANDOFF.md")
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let dirs = fs::read_dir(root.join(HANDOFFS))
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|entry| entry.file_name().into_string());
    let mut all: Vec<(Position, String)> =
        dirs.filter_map(|dir| Some((position(&dir)?, dir))).collect();
    all.sort_by_key(|(position, _)| std::cmp::Reverse(position.created));
    ensure!(
        !all.is_empty(),
        "there is no handoff in {}; pull first?",
        root.join(HANDOFFS).display()
    );
    // The date may be left out.
    let is_wanted = |dir: &str| {
        wanted.is_empty() || dir == wanted || dir.get("YYYY-MM-DD-".len()..) == Some(wanted)
    };
    let Some(index) = all.iter().position(|(_, dir)| is_wanted(dir)) else {
        let names: Vec<&str> = all.iter().take(5).map(|(_, dir)| dir.as_str()).collect();
        bail!(
            "there is no handoff {}; the newest are {}",
            printable(wanted, 200),
            printable(&names.join(", "), 500)
        );
    };
    let (position, dir) = all.swap_remove(index);
    ensure!(
        position.version <= VERSION,
        "the handoff {dir} has version {}, from a newer agents",
        position.version
    );
    let files = ["manifest.json", sfs::MESSAGES]
        .into_iter()
        .filter_map(|name| {
            Some((name.into(), read(&dir, &format!("conversation.sfs/{name}")).ok()?))
        })
        .collect();
    Ok(Arrived {
        text: String::from_utf8_lossy(
            &read(&dir, "HANDOFF.md").context("the handoff has no HANDOFF.md")?,
        )
        .into(),
        position,
        conversation: sfs::read(&files).ok().map(|(conversation, _)| conversation),
        patches: ["commits.patch", "work.patch"].map(|name| read(&dir, name).unwrap_or_default()),
    })
}

impl Arrived {
    /// The commit that it was made on or, failing that, that its commits were, if the repository has it.
    pub fn start(&self, git: &Git) -> Option<&str> {
        let is_here = |hash: &&str| {
            is_hash(hash) && git.run(&["cat-file", "-e", &format!("{hash}^{{commit}}")]).is_ok()
        };
        [&*self.position.head, &self.position.base].into_iter().find(is_here)
    }

    /// Applies what the checkout lacks: all of it, or nothing. Returns warnings.
    pub fn restore(&self, git: &Git) -> Result<Vec<String>> {
        let ([commits, work], position) = (&self.patches, &self.position);
        let excluded: Vec<String> = RUN_AT_START
            .iter()
            .flat_map(|name| [format!("--exclude={name}"), format!("--exclude={name}/*")])
            .collect();
        let apply = |args: &[&str], patch: &[u8]| {
            git.bytes(
                &[args, &excluded.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
                patch,
                1 << 20,
            )
        };
        let has_commits = commits.is_empty()
            || (is_hash(&position.head)
                && git.run(&["merge-base", "--is-ancestor", &position.head, "HEAD"]).is_ok())
            || git
                .run(&["log", "-500", "--format=%at %s"])?
                .lines()
                .any(|line| line == position.last);
        let has_work = work.is_empty()
            || (has_commits && apply(&["apply", "--reverse", "--check"], work).is_ok());
        let mut touched = BTreeSet::new();
        for (patch, _) in
            [(commits, has_commits), (work, has_work)].into_iter().filter(|(_, present)| !present)
        {
            let listed = git
                .bytes(&["apply", "--numstat", "-z"], patch, 1 << 20)
                .context("the handoff's patch is damaged")?;
            touched.extend(
                String::from_utf8_lossy(&listed)
                    .split_terminator('\0')
                    .filter_map(|line| Some(line.splitn(3, '\t').nth(2)?.to_owned())),
            );
        }
        let theirs: Vec<String> =
            git.uncommitted()?.into_iter().filter(|path| touched.contains(path)).collect();
        ensure!(
            theirs.is_empty(),
            "you have changes in {}, which the handoff changes too; add --worktree, or commit them",
            theirs.join(", ")
        );
        let before = git.head()?;
        if !has_commits {
            ensure!(
                git.run(&["am", "--show-current-patch=raw"]).is_err(),
                "the checkout is in the middle of `git am`"
            );
            if let Err(error) =
                apply(&["am", "--quiet", "--keep-cr", "--whitespace=nowarn", "--3way"], commits)
            {
                _ = git.run(&["am", "--abort"]);
                bail!(
                    "the handoff's commits do not apply here, so nothing was changed; they start from {}, as --worktree would. {error}",
                    printable(&position.base, 12)
                );
            }
        }
        if !has_work && let Err(error) = apply(&["apply", "--whitespace=nowarn"], work) {
            git.run(&["reset", "--quiet", "--keep", &before])?;
            bail!(
                "the handoff's work does not apply here, so nothing was changed; it was made on branch {}, and --worktree starts from there. {error}",
                printable(&position.branch, 200)
            );
        }
        let runs =
            |path: &&String| RUN_AT_START.iter().any(|name| Path::new(path).starts_with(name));
        Ok(touched
            .iter()
            .filter(runs)
            .map(|path| {
                format!(
                    "{path} was not restored, as agents run it; review it in the handoff's patch"
                )
            })
            .collect())
    }
}
