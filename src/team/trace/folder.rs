//! Reads all the traces of a checkout, one at a time.

use std::io::{self, ErrorKind, Read};

use anyhow::Result;
use cap_std::fs::{Dir, DirEntry, OpenOptions, OpenOptionsExt};

use super::{MAX_TRACE_BYTES, TRACES, Trace};
use crate::base::files::open_root;
use crate::repo::{Git, blobs};
use crate::team::files::{FOLDER, Mistake};

const NO_FILE: &str = "it is a link or a folder, and traces are read only where they lie";
const NO_FOLDER: &str = "it is a link or a file, and traces are read only where they lie";

/// Gets each trace, or its path and why it cannot be read.
pub type Take<'a> = &'a mut dyn FnMut(Result<Trace, String>);

fn is_trace(name: &str) -> bool {
    name.ends_with(".json") && !name.starts_with('.')
}

fn too_large() -> Mistake {
    Mistake::in_whole_file(format!("expected a file of at most {} MiB", MAX_TRACE_BYTES >> 20))
}

/// A sparse checkout may lack the folder, so then they are read from the last commit.
pub fn read_all(git: &Git, take: Take) -> Result<()> {
    let root = open_root(&git.dir)?;
    for folder in [FOLDER, TRACES] {
        match root.symlink_metadata(folder) {
            Ok(found) if found.is_dir() => {}
            Ok(_) => {
                take(Err(Mistake::in_whole_file(NO_FOLDER).describe(folder)));
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return read_committed(git, take),
            Err(error) => return Err(error.into()),
        }
    }
    read_folder(&root.open_dir(TRACES)?, take)
}

fn read_folder(folder: &Dir, take: Take) -> Result<()> {
    let mut bytes = Vec::new();
    for entry in folder.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let Some(name) = name.to_str().filter(|name| is_trace(name)) else { continue };
        let path = format!("{TRACES}/{name}");
        let trace = match read_file(&entry, &mut bytes) {
            Err(error) => Err(Mistake::in_whole_file(error)),
            Ok(size) if size as u64 > MAX_TRACE_BYTES => Err(too_large()),
            Ok(_) => Trace::parse(&path, &bytes),
        };
        take(trace.map_err(|mistake| mistake.describe(&path)));
    }
    Ok(())
}

fn read_file(entry: &DirEntry, bytes: &mut Vec<u8>) -> io::Result<usize> {
    if !entry.file_type()?.is_file() {
        return Err(io::Error::other(NO_FILE));
    }
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    bytes.clear();
    entry.open_with(&options)?.take(MAX_TRACE_BYTES + 1).read_to_end(bytes)
}

fn read_committed(git: &Git, take: Take) -> Result<()> {
    let Some(head) = git.commit("HEAD")? else { return Ok(()) };
    let mut files = blobs::list(git, &head, &[&format!("{TRACES}/")])?;
    files.retain(|(path, entry)| entry.is_file() && path.rsplit('/').next().is_some_and(is_trace));
    let hashes: Vec<&str> = files.iter().map(|(_, entry)| entry.hash.as_str()).collect();
    blobs::read(git, &hashes, MAX_TRACE_BYTES, |index, bytes| {
        let path = &files[index].0;
        let trace = bytes.ok_or_else(too_large).and_then(|bytes| Trace::parse(path, bytes));
        take(trace.map_err(|mistake| mistake.describe(path)));
        Ok(())
    })
}
