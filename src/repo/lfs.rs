//! Git LFS: a commit holds a *pointer*, and the file's content is an object in a folder of its own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use aws_lc_rs::digest;

use super::confinement::Access;
use super::storage::Storage;
use super::{Git, submodules};
use crate::base::files;
use crate::base::ids::hex;

const FIRST_LINE: &str = "version https://git-lfs.github.com/spec/v1";
/// By the specification, a pointer is smaller than this.
const POINTER_BYTES_LIMIT: u64 = 1024;
const OID_CHARS: usize = 64;
const OBJECT_MODE: u32 = 0o666;
const COPY_BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    /// The SHA-256 of the content, in lower-case hexadecimal digits.
    oid: String,
    pub size: u64,
}

impl Pointer {
    pub fn parse(text: &str) -> Option<Pointer> {
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        let is_digit = |c: char| c.is_ascii_digit() || ('a'..='f').contains(&c);
        let oid = value("oid sha256:").filter(|oid| oid.len() == OID_CHARS)?;
        let size = value("size ")?.parse().ok()?;
        (text.lines().next() == Some(FIRST_LINE) && oid.chars().all(is_digit))
            .then(|| Pointer { oid: oid.into(), size })
    }

    pub fn oid(&self) -> &str {
        &self.oid
    }

    fn path_in(&self, objects: &Path) -> PathBuf {
        objects.join(&self.oid[..2]).join(&self.oid[2..4]).join(&self.oid)
    }
}

/// The LFS objects of one repository.
pub struct Objects<'a> {
    git: &'a Git,
    /// Where new ones go.
    own: PathBuf,
    existing: Vec<PathBuf>,
}

impl Objects<'_> {
    pub fn of(git: &Git) -> Result<Objects<'_>> {
        let storage = Storage::of(git)?;
        let own = storage.lfs_folder().join("objects");
        Ok(Objects { git, own, existing: storage.lfs_object_folders()? })
    }

    pub fn open(&self, pointer: &Pointer) -> Option<File> {
        let mut folders = [&self.own].into_iter().chain(&self.existing);
        folders.find_map(|folder| self.git.open(&pointer.path_in(folder)).ok())
    }

    /// Stores content from elsewhere, if it is what the pointer says.
    pub fn add(&self, pointer: &Pointer, content: impl Read) -> Result<()> {
        let (root, path) = self.git.beneath(&pointer.path_in(&self.own), Access::Write)?;
        let fill = |file: &mut File| copy_and_check(pointer, content, file);
        files::replace_with_mode(&files::open_root(&root)?, &path, OBJECT_MODE, fill)
            .with_context(|| format!("cannot store the LFS object {}", pointer.oid))
    }
}

fn copy_and_check(pointer: &Pointer, content: impl Read, file: &mut File) -> io::Result<()> {
    let mut content = content.take(pointer.size);
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; COPY_BUFFER_BYTES];
    while let count @ 1.. = content.read(&mut buffer)? {
        hash.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
    }
    if hex(hash.finish().as_ref()) != pointer.oid {
        return Err(io::Error::other("it is damaged"));
    }
    file.sync_all()
}

/// Copies the content behind those of `hashes` that are pointers. One hash stands on each line.
pub(super) fn transfer(from: &Git, to: &Git, hashes: &str) -> Result<()> {
    let source = Objects::of(from)?;
    if source.existing.is_empty() {
        return Ok(());
    }
    let target = Objects::of(to)?;
    for pointer in pointers_among(from, hashes)? {
        // One that neither has was never downloaded.
        if target.open(&pointer).is_none()
            && let Some(content) = source.open(&pointer)
        {
            target.add(&pointer, content)?;
        }
    }
    Ok(())
}

fn pointers_among(git: &Git, hashes: &str) -> Result<Vec<Pointer>> {
    let format = "--batch-check=%(objecttype) %(objectsize) %(objectname)";
    let small_blob = |line: &str| {
        let (size, hash) = line.strip_prefix("blob ")?.split_once(' ')?;
        (size.parse::<u64>().ok()? < POINTER_BYTES_LIMIT).then(|| format!("{hash}\n"))
    };
    let small: String = git
        .feed(&["cat-file", format], hashes.as_bytes())?
        .lines()
        .filter_map(small_blob)
        .collect();
    // No pointer has this line within it.
    let blobs = git.feed(&["cat-file", "--batch=--"], small.as_bytes())?;
    Ok(blobs.split("--\n").filter_map(Pointer::parse).collect())
}

/// Git LFS takes a borrowed object by a hard link, through which a sandbox could change the main
/// repository's. This gives a private clone copies instead, before its sandbox starts.
pub fn copy_linked_objects(clone: &Git) -> Result<()> {
    let objects = clone.dir.join(".git/lfs/objects");
    for entry in walkdir::WalkDir::new(objects).into_iter().flatten() {
        if entry.file_type().is_file() && entry.path().metadata()?.nlink() > 1 {
            let path = entry.path().strip_prefix(&clone.dir)?;
            let mut shared = files::open_beneath(&clone.dir, path)?;
            files::open_root(&clone.dir)?.remove_file(path)?;
            io::copy(&mut shared, &mut files::create_beneath(&clone.dir, path, OBJECT_MODE)?)?;
        }
    }
    submodules::checked_out(clone)?.iter().try_for_each(|(_, git)| copy_linked_objects(git))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointers_name_is_never_a_path() {
        let pointer =
            |oid: &str| Pointer::parse(&format!("{FIRST_LINE}\noid sha256:{oid}\nsize 7\n"));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut oid: String = (0..OID_CHARS).map(|_| random.digit(16)).collect();
            assert_eq!(pointer(&oid), Some(Pointer { oid: oid.clone(), size: 7 }));
            let at = random.usize(..OID_CHARS - 1);
            oid.replace_range(at..at + 2, ["..", "/a", "é", "A0", ""][random.usize(..5)]);
            assert_eq!(pointer(&oid), None, "{oid}");
        }
        assert_eq!(Pointer::parse(&format!("oid sha256:{}\nsize 7\n", "a".repeat(64))), None);
    }
}
