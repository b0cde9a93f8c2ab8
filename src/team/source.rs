//! The two places that team files are read from: a checkout's folder, and a commit.

use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};

use super::files::{FOLDER, KNOWLEDGE, Mistake, OTHERS_NOTES, PERSONAS, REVIEWS, WIKI};
use crate::base::clock;
use crate::base::files::open_root;
use crate::repo::Git;

const MAX_FILES: usize = 100_000;
const MAX_TOTAL_BYTES: u64 = 128 << 20;
const MAX_DEPTH: usize = 8;
/// A file that is newer could be changed again with no change to its times.
const RECENT_MILLIS: i64 = 20;
const LINK_MODE: &str = "120000";
pub const IS_LINK: &str = "it is a link, and team files are read only where they lie";

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Disk(&'a Path),
    /// With `HEAD`, or a commit's hash.
    Committed(&'a Git, &'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// From the top of the checkout.
    pub path: String,
    pub version: Version,
}

/// Changes whenever a file's content does.
#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    File {
        inode: u64,
        size: u64,
        changed: (i64, i64),
        is_recent: bool,
    },
    Blob(String),
    Link,
    /// A folder that cannot be listed, for this reason.
    Unreadable(String),
}

impl Version {
    fn of(file: &Metadata, now: i64) -> Version {
        if file.is_symlink() {
            return Version::Link;
        }
        Version::File {
            inode: file.ino(),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
            is_recent: is_recent(file.ctime() * 1000 + file.ctime_nsec() / 1_000_000, now),
        }
    }

    pub fn is_settled(&self) -> bool {
        !matches!(self, Version::File { is_recent: true, .. })
    }
}

pub fn is_recent(changed: i64, now: i64) -> bool {
    (now - changed).abs() < RECENT_MILLIS
}

pub type Content = Result<Vec<u8>, Mistake>;

fn top_folders<'a>() -> impl Iterator<Item = &'a str> {
    [FOLDER].into_iter().chain(OTHERS_NOTES.map(|(folder, _)| folder))
}

/// Other programs keep their own folders in `.agents/`, and tickets, runs and traces are read apart.
pub fn is_searched(folder: &str) -> bool {
    let folder = folder.to_lowercase();
    let is_in = |top: &str| Path::new(&folder).starts_with(top);
    [FOLDER, PERSONAS, KNOWLEDGE, REVIEWS].contains(&folder.as_str())
        || is_in(WIKI)
        || OTHERS_NOTES.iter().any(|(top, _)| is_in(top))
}

impl Source<'_> {
    /// Stays the same for as long as all the files do. `None` if only [`Self::list`] can tell.
    pub fn fingerprint(self) -> Result<Option<String>> {
        let Source::Committed(git, commit) = self else { return Ok(None) };
        let args: Vec<&str> = ["ls-tree", commit, "--"].into_iter().chain(top_folders()).collect();
        match git.run(&args) {
            Err(_) if git.commit(commit)?.is_none() => Ok(Some(String::new())),
            trees => trees.map(Some),
        }
    }

    /// All that may be team files.
    pub fn list(self) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        match self {
            Source::Disk(root) => {
                let root = open_root(root)?;
                for folder in top_folders() {
                    list_folder(&root, folder, &mut listed);
                }
            }
            Source::Committed(git, commit) => {
                let command = ["ls-tree", "-r", "-z", commit, "--"].into_iter();
                let lines = git.run(&command.chain(top_folders()).collect::<Vec<_>>())?;
                listed.extend(lines.split_terminator('\0').filter_map(listed_in_tree));
            }
        }
        ensure!(listed.len() <= MAX_FILES, "there are more than {MAX_FILES} team files");
        Ok(listed)
    }

    /// The content of each file, which may have at most the given number of bytes.
    pub fn read(self, wanted: &[(&Listed, u64)]) -> Result<Vec<Content>> {
        match self {
            Source::Disk(root) => read_files(&open_root(root)?, wanted),
            Source::Committed(git, _) => read_blobs(git, wanted),
        }
    }
}

fn list_folder(root: &Dir, folder: &str, listed: &mut Vec<Listed>) {
    let version = match root.symlink_metadata(folder) {
        Ok(found) if found.is_symlink() => Version::Link,
        Ok(found) if found.is_dir() => match list_entries(root, folder, listed) {
            Ok(()) => return,
            Err(error) => Version::Unreadable(error.to_string()),
        },
        _ => return,
    };
    listed.push(Listed { path: folder.into(), version });
}

fn list_entries(root: &Dir, folder: &str, listed: &mut Vec<Listed>) -> std::io::Result<()> {
    let now = clock::now();
    for entry in root.read_dir(folder)? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        let path = [folder, "/", &name].concat();
        let file = match entry.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            file => file?,
        };
        if listed.len() > MAX_FILES {
            break;
        } else if !file.is_dir() {
            listed.push(Listed { path, version: Version::of(&file, now) });
        } else if is_searched(&path) && path.matches('/').count() < MAX_DEPTH {
            list_folder(root, &path, listed);
        }
    }
    Ok(())
}

fn listed_in_tree(line: &str) -> Option<Listed> {
    let (about, path) = line.split_once('\t')?;
    let (mode, id) = about.split_once(" blob ")?;
    let version = if mode == LINK_MODE { Version::Link } else { Version::Blob(id.into()) };
    let is_wanted = path.rsplit_once('/').is_none_or(|(folder, _)| is_searched(folder));
    is_wanted.then(|| Listed { path: path.into(), version })
}

pub fn too_large(limit: u64) -> Mistake {
    Mistake::in_whole_file(format!("expected a file of at most {} KiB", limit >> 10))
}

fn link_mistake() -> Mistake {
    Mistake::in_whole_file(IS_LINK)
}

pub fn check_total(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_TOTAL_BYTES, "the team files hold over {} MiB", MAX_TOTAL_BYTES >> 20);
    Ok(())
}

fn read_files(root: &Dir, wanted: &[(&Listed, u64)]) -> Result<Vec<Content>> {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let mut contents = Vec::new();
    let mut total = 0;
    for &(listed, limit) in wanted {
        let read = || {
            let size = match &listed.version {
                Version::File { size, .. } if *size > limit => return Err(too_large(limit)),
                Version::File { size, .. } => *size,
                Version::Unreadable(cause) => return Err(Mistake::in_whole_file(cause)),
                Version::Link | Version::Blob(_) => return Err(link_mistake()),
            };
            let mut bytes = Vec::with_capacity(size as usize + 1);
            let file = root.open_with(&listed.path, &options).map_err(Mistake::in_whole_file)?;
            file.take(limit + 1).read_to_end(&mut bytes).map_err(Mistake::in_whole_file)?;
            if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
        };
        let content = read();
        total += content.as_ref().map_or(0, |bytes| bytes.len() as u64);
        check_total(total)?;
        contents.push(content);
    }
    Ok(contents)
}

fn read_blobs(git: &Git, wanted: &[(&Listed, u64)]) -> Result<Vec<Content>> {
    let blob_of = |listed: &Listed| match &listed.version {
        Version::Blob(id) => format!("{id}\n"),
        _ => String::new(),
    };
    let ids: String = wanted.iter().map(|(listed, _)| blob_of(listed)).collect();
    let mut output = Vec::new();
    if !ids.is_empty() {
        output =
            git.bytes(&["cat-file", "--batch=%(objectsize)"], ids.as_bytes(), MAX_TOTAL_BYTES)?;
        check_total(output.len() as u64)?;
    }
    let mut rest = &output[..];
    let mut contents = Vec::new();
    for &(listed, limit) in wanted {
        if listed.version == Version::Link {
            contents.push(Err(link_mistake()));
            continue;
        }
        let blob = next_blob(&mut rest).with_context(|| format!("git lacks {}", listed.path))?;
        let fits = blob.len() as u64 <= limit;
        contents.push(if fits { Ok(blob.to_vec()) } else { Err(too_large(limit)) });
    }
    Ok(contents)
}

/// Takes a line with a size, that many bytes and a line break.
fn next_blob<'a>(output: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, rest) = output.split_at(memchr::memchr(b'\n', output)?);
    let size: usize = str::from_utf8(size).ok()?.parse().ok()?;
    let (blob, rest) = rest[1..].split_at_checked(size)?;
    *output = rest.get(1..)?;
    Some(blob)
}
