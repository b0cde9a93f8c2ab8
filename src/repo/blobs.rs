//! The files of a commit, read from git's objects and not from a checkout.

use anyhow::{Context, Result};

use super::{Git, raw};

/// Of one run of git. A header takes less than [`HEADER_BYTES`].
const BATCH_BYTES: u64 = 32 << 20;
const HEADER_BYTES: u64 = 32;
pub(super) const FILE_MODE: &str = "100644";
pub(super) const FOLDER_MODE: &str = "040000";

/// What a tree holds under one name.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub(super) mode: String,
    pub hash: String,
}

impl Entry {
    pub(super) fn of(side: raw::Side) -> Option<Entry> {
        side.exists().then_some(Entry { mode: side.mode, hash: side.hash })
    }

    /// It is no link, folder or submodule.
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_folder(&self) -> bool {
        self.mode == FOLDER_MODE
    }
}

/// The names in a tree, or in a commit's top folder. With `paths`, just what those name.
pub fn list(git: &Git, tree: &str, paths: &[&str]) -> Result<Vec<(String, Entry)>> {
    // Each is a mode, a kind and a hash, and after a tab the name.
    let parse = |line: &String| {
        let (about, name) = line.split_once('\t')?;
        let (mode, _) = about.split_once(' ')?;
        let (_, hash) = about.rsplit_once(' ')?;
        Some((name.into(), Entry { mode: mode.into(), hash: hash.into() }))
    };
    let lines = git.paths(&[&["ls-tree", "-z", tree, "--"], paths].concat())?;
    Ok(lines.iter().filter_map(parse).collect())
}

pub fn entry(git: &Git, commit: &str, path: &str) -> Result<Option<Entry>> {
    Ok(list(git, commit, &[path])?.pop().map(|(_, entry)| entry))
}

/// Gives `take` the index and the content of each blob in turn. It gets `None` for one that is
/// missing, or has more than `limit` bytes.
pub fn read(
    git: &Git,
    hashes: &[&str],
    limit: u64,
    mut take: impl FnMut(usize, Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    if hashes.is_empty() {
        return Ok(());
    }
    let input = hashes.join("\n") + "\n";
    let sizes = git.feed(&["cat-file", "--batch-check=%(objectsize)"], input.as_bytes())?;
    let fitting = |line: &str| line.parse::<u64>().ok().filter(|size| *size <= limit);
    let sizes: Vec<Option<u64>> = sizes.lines().map(fitting).take(hashes.len()).collect();

    let mut next = 0;
    while next < sizes.len() {
        let first = next;
        let mut input = String::new();
        let mut total = 0;
        while next < sizes.len() && total < BATCH_BYTES {
            if let Some(size) = sizes[next] {
                input += &format!("{}\n", hashes[next]);
                total += size + HEADER_BYTES;
            }
            next += 1;
        }
        let output = git.bytes(&["cat-file", "--batch=%(objectsize)"], input.as_bytes(), total)?;
        let mut rest = &output[..];
        for (index, size) in sizes.iter().enumerate().take(next).skip(first) {
            let blob = size.map(|size| next_blob(&mut rest, size as usize));
            let blob =
                blob.map(|blob| blob.with_context(|| format!("git lacks {}", hashes[index])));
            take(index, blob.transpose()?)?;
        }
    }
    Ok(())
}

/// Takes a header's line, `size` bytes and a line break.
fn next_blob<'a>(output: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    let start = memchr::memchr(b'\n', output)? + 1;
    let blob = output.get(start..start + size)?;
    *output = output.get(start + size + 1..)?;
    Some(blob)
}
