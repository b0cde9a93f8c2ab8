//! Where a tool keeps its transcripts, and the one safe way to open them.
//!
//! A sandbox can replace any name in its home at any moment. So nothing here checks a path and then
//! opens it: a file is opened beneath its root, and the descriptor is what is checked and read.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use globset::{Glob, GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde_json::Value;

use super::json::{self, Parsed};
use super::readers::Reader;
use crate::base::Environment;
use crate::base::clock;
use crate::base::files::{expand_home, open_beneath};

/// A sandbox can make a sparse file of any size at no cost, so a larger one is refused.
pub(super) const MAX_SANDBOX_FILE_BYTES: u64 = 2 << 30;
/// Some tools put only this much of a conversation's id in its file's name.
const ID_CHARS_IN_PATH: usize = 8;
/// Ends the name of a database's write-ahead log.
pub(super) const WAL_SUFFIX: &str = "-wal";

/// The home in which a tool's files are looked for.
#[derive(Clone, Debug)]
pub enum ToolHome {
    /// The user's own, with the variables that may move a tool's folder out of it.
    User(Environment),
    /// The same, as a wrapper has left the variables. An agent's file does not change them again.
    Wrapped(Environment),
    /// A sandbox's private home. Nothing outside of it is ever opened.
    Private(PathBuf),
}

impl ToolHome {
    /// A tool's folder: `usual`, such as `~/.claude`, unless `variable` moves it.
    pub fn folder(&self, usual: &str, variable: &str) -> PathBuf {
        match self {
            ToolHome::Private(home) => expand_home(usual, home),
            ToolHome::User(env) | ToolHome::Wrapped(env) => {
                let moved = env.get(variable).filter(|moved| !moved.is_empty());
                expand_home(moved.unwrap_or(usual), &env.home())
            }
        }
    }
}

/// A glob for the transcripts in a folder, in which `*` does not match `/`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct FilePattern(Glob);

impl TryFrom<String> for FilePattern {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<FilePattern, globset::Error> {
        GlobBuilder::new(&pattern).literal_separator(true).build().map(FilePattern)
    }
}

impl FilePattern {
    /// How many levels below the folder a transcript can lie.
    fn depth(&self) -> usize {
        self.0.glob().matches('/').count() + 1
    }
}

/// One folder of one tool's transcripts. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Source(Arc<SourceData>);

#[derive(Debug)]
struct SourceData {
    tool: String,
    reader: Reader,
    folder: PathBuf,
    /// `folder` with its links resolved, since two accounts may share one folder through a link.
    real_folder: PathBuf,
    private_home: Option<PathBuf>,
    pattern: FilePattern,
    matcher: OnceLock<GlobMatcher>,
}

/// What a source holds now.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<TranscriptFile>,
    /// The folders in which more can appear.
    pub folders: Vec<PathBuf>,
}

impl Source {
    pub fn new(
        tool: &str,
        reader: Reader,
        home: &ToolHome,
        folder: PathBuf,
        pattern: FilePattern,
    ) -> Source {
        let private_home = match home {
            ToolHome::User(_) | ToolHome::Wrapped(_) => None,
            ToolHome::Private(home) => Some(home.clone()),
        };
        let real_folder = match folder.canonicalize() {
            Ok(real) if private_home.is_none() => real,
            _ => folder.clone(),
        };
        Source(Arc::new(SourceData {
            tool: tool.into(),
            reader,
            folder,
            real_folder,
            private_home,
            pattern,
            matcher: OnceLock::new(),
        }))
    }

    pub fn tool(&self) -> &str {
        &self.0.tool
    }

    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// Whether both stand for the same files.
    pub fn is_same_as(&self, other: &Source) -> bool {
        self.0.real_folder == other.0.real_folder && self.0.pattern == other.0.pattern
    }

    /// Lists it by name, which puts earlier files first. No link below its folder is followed.
    pub fn walk(&self) -> Listing {
        let depth = self.0.pattern.depth();
        let mut listing = Listing::default();
        for entry in entries_below(self.folder(), depth) {
            let kind = entry.file_type();
            let is_skipped = kind.is_dir() || (kind.is_symlink() && self.skips_links());
            if !is_skipped && self.matches(entry.path()) {
                listing.files.push(self.file(entry.into_path()));
            } else if kind.is_dir() && entry.depth() < depth {
                listing.folders.push(entry.into_path());
            }
        }
        listing
    }

    /// The transcript that a change at this path concerns. A database changes in its log.
    pub fn file_at(&self, changed: &Path) -> Option<TranscriptFile> {
        let database = changed.to_str().and_then(|path| path.strip_suffix(WAL_SUFFIX));
        let path = database.map_or(changed, Path::new);
        if !self.matches(path) {
            return None;
        }
        let kind = path.symlink_metadata().ok()?.file_type();
        let is_skipped = kind.is_dir() || (kind.is_symlink() && self.skips_links());
        (!is_skipped).then(|| self.file(path.into()))
    }

    /// The transcript at this path, if a variable had moved the tool's folder there.
    pub fn file_if_moved(&self, path: &Path) -> Option<TranscriptFile> {
        let SourceData { tool, reader, pattern, .. } = &*self.0;
        let folder = path.ancestors().nth(pattern.depth())?.into();
        let home = ToolHome::User(Environment::default());
        Source::new(tool, *reader, &home, folder, pattern.clone()).file_at(path)
    }

    /// A sandbox's link is listed, as any special file is, so that its capture fails and says why.
    fn skips_links(&self) -> bool {
        self.0.private_home.is_none()
    }

    fn matches(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(self.folder()) else { return false };
        self.0.matcher.get_or_init(|| self.0.pattern.0.compile_matcher()).is_match(relative)
    }

    fn file(&self, path: PathBuf) -> TranscriptFile {
        TranscriptFile { source: self.clone(), path }
    }
}

fn entries_below(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::DirEntry> {
    walkdir::WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten()
}

/// The files that may hold the conversation whose id, in its own tool, begins with `native`.
pub fn files_of(sources: &[Source], native: &str) -> Vec<TranscriptFile> {
    let files = sources.iter().flat_map(|source| source.walk().files);
    files.filter(|file| file.may_hold(native)).collect()
}

/// A transcript, or a file that a tool keeps near one.
#[derive(Clone, Debug)]
pub struct TranscriptFile {
    source: Source,
    path: PathBuf,
}

impl TranscriptFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn tool(&self) -> &str {
        self.source.tool()
    }

    /// Whether it may hold the conversation whose id, in its own tool, begins with `native`.
    pub fn may_hold(&self, native: &str) -> bool {
        let id_start = native.get(..ID_CHARS_IN_PATH).unwrap_or(native);
        self.reader().may_hold_among_many(native) || self.path.to_string_lossy().contains(id_start)
    }

    pub(super) fn source_folder(&self) -> &Path {
        self.source.folder()
    }

    pub(super) fn reader(&self) -> Reader {
        self.source.0.reader
    }

    pub(super) fn private_home(&self) -> Option<&Path> {
        self.source.0.private_home.as_deref()
    }

    /// The path by which the store knows it, whichever link led to its source.
    pub(super) fn key(&self) -> String {
        let relative = self.path.strip_prefix(self.source.folder()).unwrap_or(&self.path);
        self.source.0.real_folder.join(relative).to_string_lossy().into()
    }

    /// The folder that is `levels` above it: 1 is the one that it lies in.
    pub(super) fn folder_above(&self, levels: usize) -> &Path {
        self.path.ancestors().nth(levels).unwrap_or(Path::new("/"))
    }

    /// Another file of the same tool, which is opened with the same care.
    pub(super) fn related(&self, path: PathBuf) -> TranscriptFile {
        self.source.file(path)
    }

    /// The related files whose names end so, at most `depth` levels below a folder.
    pub(super) fn related_below(&self, folder: &Path, depth: usize, ending: &str) -> Vec<Self> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.file_type().is_file() && entry.file_name().to_string_lossy().ends_with(ending)
        };
        let leaves = |home: &Path| {
            let real = folder.canonicalize().ok().zip(home.canonicalize().ok());
            real.is_none_or(|(folder, home)| !folder.starts_with(home))
        };
        if self.private_home().is_some_and(leaves) {
            return Vec::new();
        }
        let entries = entries_below(folder, depth).filter(is_wanted);
        entries.map(|entry| self.related(entry.into_path())).collect()
    }

    pub(super) fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
    }

    /// The file whose name is this one's and `suffix`.
    pub(super) fn with_suffix(&self, suffix: &str) -> TranscriptFile {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        self.related(path.into())
    }

    /// Good only for noticing a change, since the next open may find another file.
    pub(super) fn metadata(&self) -> io::Result<Metadata> {
        self.path.symlink_metadata()
    }

    /// In milliseconds since 1970.
    pub fn modified(&self) -> io::Result<i64> {
        Ok(clock::millis(self.metadata()?.modified()?))
    }

    /// Opens it if it is a regular file within its root. This never waits, as it would for a FIFO.
    pub(super) fn open(&self) -> io::Result<File> {
        let root = match self.private_home() {
            Some(home) => home,
            None if self.path.starts_with(self.source.folder()) => self.source.folder(),
            None => self.folder_above(1),
        };
        let outside = |_| io::Error::other("it is outside the sandbox's home");
        let file = open_beneath(root, self.path.strip_prefix(root).map_err(outside)?)?;
        if self.private_home().is_some() && file.metadata()?.len() > MAX_SANDBOX_FILE_BYTES {
            let limit = MAX_SANDBOX_FILE_BYTES >> 30;
            return Err(io::Error::other(format!("it is over {limit} GiB")));
        }
        Ok(file)
    }

    /// At most its first `limit` bytes.
    pub(super) fn read(&self, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn read_document(&self) -> io::Result<Parsed<Value>> {
        Ok(json::document(&self.read(MAX_SANDBOX_FILE_BYTES)?))
    }

    pub(super) fn read_json(&self) -> Result<Value> {
        let document = self.read_document()?;
        ensure!(!document.is_damaged, "it is not JSON");
        Ok(document.value)
    }
}
