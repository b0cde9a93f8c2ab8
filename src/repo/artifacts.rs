//! Finds a project's artifacts: the files that carry its rules, plans and notes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::{Glob, GlobBuilder};
use walkdir::{DirEntry, WalkDir};

use crate::base::files;

const BUILT_IN: [&str; 7] = [
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".planning/**/*.{md,json}",
    ".serena/memories/**/*.md",
    ".agents/handoffs/**/*.md",
];
const SKIPPED: [&str; 4] = [".git", "node_modules", "target", ".venv"];
const MAX_FILES: usize = 2000;
/// For each glob.
const MAX_VISITED: usize = 20_000;
const MAX_DIRS: usize = 500;

pub struct Found {
    /// Relative paths, newest first.
    pub files: Vec<(String, SystemTime)>,
    /// The folders in which a change could change the list.
    pub dirs: BTreeSet<PathBuf>,
}

pub fn find(root: &Path, extra: &[Glob]) -> Found {
    let built_in =
        BUILT_IN.iter().flat_map(|glob| GlobBuilder::new(glob).literal_separator(true).build());
    let mut search = Search { root, paths: BTreeSet::new(), dirs: BTreeSet::new() };
    for glob in built_in.chain(extra.iter().cloned()) {
        let leads_outside = glob.glob().starts_with('/') || glob.glob().contains("..");
        if !leads_outside {
            search.add(&glob);
        }
    }
    let mut files = Vec::new();
    for path in search.paths {
        let opened = files::open_beneath(root, path.as_ref());
        if let Ok(modified) = opened.and_then(|file| file.metadata()?.modified()) {
            files.push((path, modified));
        }
    }
    files.sort_by_key(|(_, modified)| std::cmp::Reverse(*modified));
    files.truncate(MAX_FILES);
    Found { files, dirs: search.dirs }
}

struct Search<'a> {
    root: &'a Path,
    paths: BTreeSet<String>,
    dirs: BTreeSet<PathBuf>,
}

impl Search<'_> {
    /// Walks only below the part of the glob that has no wildcard, and only as deep as it reaches.
    fn add(&mut self, glob: &Glob) {
        let parts = glob.glob().split('/');
        let fixed: PathBuf =
            parts.clone().take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let depth = if glob.glob().contains("**") {
            usize::MAX
        } else {
            parts.count() - fixed.iter().count()
        };
        for dir in fixed.ancestors().map(|dir| self.root.join(dir)).filter(|dir| dir.is_dir()) {
            self.dirs.insert(dir.components().collect());
        }
        let matcher = glob.compile_matcher();
        let walk = WalkDir::new(self.root.join(&fixed)).max_depth(depth).into_iter();
        for entry in walk.filter_entry(is_searched).take(MAX_VISITED).flatten() {
            if !entry.file_type().is_dir() {
                let relative = entry.path().strip_prefix(self.root).ok().and_then(Path::to_str);
                self.paths.extend(relative.filter(|path| matcher.is_match(path)).map(String::from));
            } else if self.dirs.len() < MAX_DIRS && entry.depth() < depth {
                self.dirs.insert(entry.path().components().collect());
            }
        }
    }
}

fn is_searched(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name)
}
