//! Finds and reads the files that carry a project's memory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::{Glob, GlobBuilder, GlobSetBuilder};
use walkdir::WalkDir;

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
    let globs: Vec<Glob> = built_in.chain(extra.iter().cloned()).collect();
    let mut set = GlobSetBuilder::new();
    globs.iter().for_each(|glob| _ = set.add(glob.clone()));
    let set = set.build().unwrap_or_default();

    let (mut paths, mut dirs) = (BTreeSet::new(), BTreeSet::new());
    for glob in
        globs.iter().map(Glob::glob).filter(|glob| !glob.starts_with('/') && !glob.contains(".."))
    {
        let fixed: PathBuf =
            glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let depth = if glob.contains("**") {
            usize::MAX
        } else {
            glob.split('/').count() - fixed.iter().count()
        };
        dirs.extend(
            fixed
                .ancestors()
                .map(|dir| root.join(dir).components().collect::<PathBuf>())
                .filter(|dir| dir.is_dir()),
        );
        let walk = WalkDir::new(root.join(&fixed)).max_depth(depth).into_iter();
        for entry in walk
            .filter_entry(|entry| {
                entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name)
            })
            .take(MAX_VISITED)
            .flatten()
        {
            if !entry.file_type().is_dir() {
                paths.extend(
                    entry
                        .path()
                        .strip_prefix(root)
                        .ok()
                        .filter(|path| set.is_match(path))
                        .and_then(Path::to_str)
                        .map(String::from),
                );
            } else if dirs.len() < MAX_DIRS && entry.depth() < depth {
                dirs.insert(entry.path().components().collect());
            }
        }
    }
    let modified = |path: &str| {
        files::open_beneath(root, path.as_ref()).and_then(|file| file.metadata()?.modified()).ok()
    };
    let mut files: Vec<_> =
        paths.into_iter().filter_map(|path| modified(&path).map(|time| (path, time))).collect();
    files.sort_by_key(|(_, modified)| std::cmp::Reverse(*modified));
    files.truncate(MAX_FILES);
    Found { files, dirs }
}
