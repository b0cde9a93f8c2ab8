//! A change that somebody proposes, as a pull request does: what it adds to its base, and a commit
//! of it in which it has no say over the agent that reviews it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::changes::{DIFF_OPTIONS, INSTRUCTIONS, MAX_FILES};
use super::own_commit::OwnCommit;
use super::{Git, StartRequest, names};

/// What steers a launch besides the instructions and the agents' own folders. Attributes can have
/// any file checked out in another encoding.
const STEERING: [&str; 9] = [
    ".gitattributes",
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
        let base = files_of(git, &self.base)?;
        let head = files_of(git, &self.head)?;
        let names = INSTRUCTIONS.split_whitespace().chain(STEERING);
        let names = names.chain(settings.iter().map(String::as_str));
        let names: Vec<String> = names.map(|name| format!("/{}/", name.to_lowercase())).collect();
        let is_named = |path: &str| {
            let path = format!("/{}/", path.to_lowercase());
            names.iter().any(|name| path.contains(name))
        };
        let reached = reached_from(git, [&base, &head], base.keys().filter(|it| is_named(it)))?;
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
        let message = format!("Take the agents' rules and settings from {}", self.base);
        OwnCommit { tree: &tree?, parents: vec![&self.head], message: &message }.write(git)
    }
}

fn files_of(git: &Git, commit: &str) -> Result<Files> {
    let lines = git.paths(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
    let pairs = lines.iter().filter_map(|line| line.split_once('\t'));
    Ok(pairs.map(|(entry, path)| (path.into(), entry.into())).collect())
}

/// How a file leads an agent on to others.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Link,
    /// By `@path`.
    Imports,
    /// By the patterns in OpenCode's `instructions`.
    Patterns,
}

impl Lead {
    fn of(path: &str, entry: &str) -> Option<Lead> {
        let path = path.to_lowercase();
        let name = path.rsplit('/').next().unwrap_or(&path);
        let is_rules = INSTRUCTIONS.split_whitespace().any(|it| it.eq_ignore_ascii_case(name));
        // Ours import nothing, and there can be many thousands.
        let is_markdown = name.ends_with(".md") && !path.starts_with(".agents/");
        match name {
            _ if entry.starts_with(LINK_MODE) => Some(Lead::Link),
            "opencode.json" | "opencode.jsonc" => Some(Lead::Patterns),
            _ => (is_rules || is_markdown).then_some(Lead::Imports),
        }
    }

    fn targets(self, content: &str) -> Vec<&str> {
        match self {
            Lead::Link => vec![content],
            Lead::Imports => {
                let words = content.split_whitespace().filter_map(|it| it.strip_prefix('@'));
                let bare = |word| str::trim_end_matches(word, |c: char| c.is_ascii_punctuation());
                words.flat_map(|word| [word, bare(word)]).collect()
            }
            Lead::Patterns => {
                let lists = content.split("\"instructions\"").skip(1);
                let lists = lists.filter_map(|rest| rest.split(']').next());
                lists.flat_map(|list| list.split('"').skip(1).step_by(2)).collect()
            }
        }
    }
}

/// The paths that these files of the base lead an agent to, also where only the head has a file.
fn reached_from<'a>(
    git: &Git,
    [base, head]: [&'a Files; 2],
    starts: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<PathBuf>> {
    let with_lead = |path: &'a String| Some((path, Lead::of(path, base.get(path)?)?));
    let mut to_read = Vec::from_iter(starts.filter_map(with_lead));
    let mut reached = BTreeSet::new();
    while let Some((path, lead)) = to_read.pop() {
        let Some((_, blob)) = base[path].split_once(" blob ") else { continue };
        let content = git.bytes(&["cat-file", "blob", blob], &[], MAX_FILE_BYTES)?;
        let content = String::from_utf8_lossy(&content);
        for target in lead.targets(&content).into_iter().filter_map(|it| beside(path, it)) {
            let name = target.to_string_lossy();
            let mut files = Vec::from_iter(
                [base, head].iter().flat_map(|it| it.get_key_value(&*name)).map(|(path, _)| path),
            );
            if let (Lead::Patterns, Ok(pattern)) = (lead, globset::Glob::new(&name)) {
                let pattern = pattern.compile_matcher();
                files.extend(base.keys().chain(head.keys()).filter(|it| pattern.is_match(it)));
            }
            for file in files.into_iter().filter(|file| reached.insert(file.into())) {
                let imports = base.contains_key(file).then_some((file, Lead::Imports));
                to_read.extend(with_lead(file).or(imports));
            }
            // An import is of one file, and `@src` in a sentence names none.
            if lead == Lead::Link {
                reached.insert(target);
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
