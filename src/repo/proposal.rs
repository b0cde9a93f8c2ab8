//! A change that somebody proposes, as a pull request does: what it adds to its base, and a commit
//! of it in which it has no say over the agent that reviews it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::changes::{DIFF_OPTIONS, INSTRUCTIONS, MAX_FILES};
use super::{Git, StartRequest, names};
use crate::base::clock;

/// What steers a launch besides the instructions and the agents' own folders.
const STEERING: [&str; 8] = [
    ".envrc",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".github/copilot",
    ".github/hooks",
    ".github/agents",
    ".github/skills",
    ".github/mcp.json",
];
const LINK_MODE: &str = "120000";
/// Of a patch, or of a rules file.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// By path, the rest of its line in `git ls-tree`.
type Files = BTreeMap<String, String>;

/// Two commits. Its methods block.
pub struct Proposal {
    pub base: String,
    pub head: String,
}

impl Proposal {
    /// The checkout's last commit, as proposed for the branch, tag or commit `base`.
    pub fn of(git: &Git, base: &str) -> Result<Proposal> {
        let start = StartRequest { base: Some(base.into()), branch: None }.resolve(git, "")?;
        Ok(Proposal { base: start.commit, head: git.head()? })
    }

    /// `None` if a shallow clone lacks the commit at which the two parted.
    pub fn fork_point(&self, git: &Git) -> Result<Option<String>> {
        git.answer(&["merge-base", &self.base, &self.head])
    }

    /// Each changed file's path, and its patch unless that is binary or past a limit.
    pub fn patches(&self, git: &Git) -> Result<Vec<(String, Option<String>)>> {
        let from = self.fork_point(git)?.unwrap_or(self.base.clone());
        let diff = [&["diff"], &DIFF_OPTIONS[..], &[&from, &self.head]].concat();
        let mut patches = Vec::new();
        for path in git.paths(&[&diff[..], &["--name-only", "-z", "--"]].concat())? {
            // Its own attributes could have any file taken for binary.
            let args = [&diff[..], &["--text", "--unified=3", "--", &path]].concat();
            let patch = (patches.len() < MAX_FILES).then(|| git.bytes(&args, &[], MAX_FILE_BYTES));
            let is_whole_text =
                |it: &Vec<u8>| it.len() as u64 <= MAX_FILE_BYTES && !it.contains(&0);
            let patch = patch.transpose()?.filter(is_whole_text);
            patches.push((path, patch.map(|patch| String::from_utf8_lossy(&patch).into())));
        }
        Ok(patches)
    }

    /// A new commit with the files of `head`, but for those that steer an agent, which are as in
    /// `base`. `settings` has the names of the agents' own files and folders.
    pub fn disarmed(&self, git: &Git, settings: &[String]) -> Result<String> {
        let [base, head] = [&self.base, &self.head].map(|commit| files_of(git, commit));
        let (base, head) = (base?, head?);
        let names = INSTRUCTIONS.split_whitespace().chain(STEERING);
        let names = names.chain(settings.iter().map(String::as_str));
        let names: Vec<String> = names.map(|name| format!("/{}/", name.to_lowercase())).collect();
        let is_named = |path: &str| {
            let path = format!("/{}/", path.to_lowercase());
            names.iter().any(|name| path.contains(name))
        };
        let reached = reached_from(git, &base, base.keys().filter(|path| is_named(path)))?;
        let steers = |path: &str| {
            is_named(path) || Path::new(path).ancestors().any(|it| reached.contains(it))
        };
        // `.github` could be a link to a folder of the proposal's choice.
        let leads_there = |path: &str| {
            let start = format!("/{}/", path.to_lowercase());
            names.iter().any(|name| name.starts_with(&start))
        };

        let no_object = "0".repeat(self.head.len());
        let dropped = head.keys().filter(|path| steers(path) || leads_there(path));
        let mut edits: String = dropped.map(|path| format!("0 {no_object}\t{path}\0")).collect();
        let restored = base.iter().filter(|(path, _)| steers(path) || leads_there(path));
        edits.extend(restored.map(|(path, entry)| format!("{entry}\t{path}\0")));
        self.commit_with(git, &edits)
    }

    /// `edits` are for `git update-index --index-info`.
    fn commit_with(&self, git: &Git, edits: &str) -> Result<String> {
        let index = git.git_dir()?.join(format!("agents-index-{}", uuid::Uuid::new_v4()));
        let apart = git.with_index(index.clone()).without_hooks();
        let write_tree = || {
            apart.run(&["read-tree", &self.head])?;
            let edits = names::to_os(edits).into_encoded_bytes();
            apart.feed(&["update-index", "-z", "--index-info"], &edits)?;
            apart.run(&["write-tree", "--missing-ok"])
        };
        let tree = write_tree();
        // There is none if git failed at once.
        _ = std::fs::remove_file(index);
        let signer = format!("agents <agents@localhost> {} +0000", clock::now() / 1000);
        let commit = format!(
            "tree {}\nparent {}\nauthor {signer}\ncommitter {signer}\n\n\
             Take the agents' rules and settings from {}\n",
            tree?, self.head, self.base
        );
        git.feed(&["hash-object", "-t", "commit", "-w", "--stdin"], commit.as_bytes())
    }
}

fn files_of(git: &Git, commit: &str) -> Result<Files> {
    let lines = git.paths(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let pairs = lines.iter().filter_map(|line| line.split_once('\t'));
    Ok(pairs.map(|(entry, path)| (path.into(), entry.into())).collect())
}

/// The paths that these files lead an agent to, as links or by `@path` imports.
fn reached_from<'a>(
    git: &Git,
    files: &'a Files,
    starts: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<PathBuf>> {
    let is_link = |path: &str| files[path].starts_with(LINK_MODE);
    let is_rules = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        INSTRUCTIONS.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
    };
    let mut to_read: Vec<&String> = starts.filter(|it| is_link(it) || is_rules(it)).collect();
    let mut reached = BTreeSet::new();
    while let Some(path) = to_read.pop() {
        let Some((_, blob)) = files[path].split_once(" blob ") else { continue };
        let content = git.bytes(&["cat-file", "blob", blob], &[], MAX_FILE_BYTES)?;
        let content = String::from_utf8_lossy(&content);
        let targets: Vec<&str> = match is_link(path) {
            true => vec![&content],
            false => content.split_whitespace().filter_map(|it| it.strip_prefix('@')).collect(),
        };
        for target in targets.into_iter().filter_map(|target| beside(path, target)) {
            let file = target.to_str().and_then(|target| files.get_key_value(target));
            // An import is of one file, and `@src` in a sentence names none.
            if (is_link(path) || file.is_some()) && reached.insert(target) {
                to_read.extend(file.map(|(path, _)| path));
            }
        }
    }
    Ok(reached)
}

/// Where a relative path in a file leads. `None` if that is not below the top of the checkout.
fn beside(file: &str, target: &str) -> Option<PathBuf> {
    let mut path = Path::new(file).parent()?.to_owned();
    for part in Path::new(target).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    (!path.as_os_str().is_empty()).then_some(path)
}
