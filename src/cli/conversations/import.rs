//! Reads an `.sfs` folder, or an archive of one, that may come from anyone.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use crate::conversation::sfs::{FILE_NAMES, Files};

/// Once unpacked.
const MAX_MIB: u64 = 60;
const MAX_BYTES: u64 = MAX_MIB << 20;
const MAX_MEMBERS: usize = 10_000;

pub fn read(path: &Path) -> Result<Files> {
    if path.is_dir() { read_folder(path) } else { read_archive(path) }
}

fn read_folder(dir: &Path) -> Result<Files> {
    let mut files = Files::new();
    let mut total = 0;
    for name in FILE_NAMES {
        let path = dir.join(name);
        // The server names a file that is needed and missing.
        let Ok(metadata) = path.symlink_metadata() else { continue };
        ensure!(metadata.is_file(), "it holds a link");
        total += metadata.len();
        ensure!(total <= MAX_BYTES, "it is over {MAX_MIB} MiB");
        files.insert(name.into(), fs::read(path)?);
    }
    Ok(files)
}

/// Nothing is unpacked to the disk.
fn read_archive(path: &Path) -> Result<Files> {
    // Headers count towards no member's size, so the stream has a limit of its own.
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(path)?).take(2 * MAX_BYTES));
    let mut files = Files::new();
    let mut total: u64 = 0;
    for (count, member) in archive.entries()?.enumerate() {
        let mut member = member.context("expected an .sfs folder, or a .tar.gz of one")?;
        let name = member.path()?.into_owned();
        check_member(&name, member.header().entry_type())?;
        total = total.saturating_add(member.size());
        ensure!(
            total <= MAX_BYTES && count < MAX_MEMBERS,
            "it unpacks to over {MAX_MIB} MiB or {MAX_MEMBERS} files"
        );
        // SessionFS keeps earlier states there, in files of the same names.
        let is_checkpoint = name.iter().any(|part| part == "checkpoints");
        if let Some(known) = FILE_NAMES.into_iter().find(|known| name.ends_with(known))
            && !is_checkpoint
            && !files.contains_key(known)
        {
            member.read_to_end(files.entry(known.into()).or_default())?;
        }
    }
    Ok(files)
}

fn check_member(name: &Path, kind: tar::EntryType) -> Result<()> {
    let is_plain = kind.is_file() || kind.is_dir() || kind.is_pax_global_extensions();
    ensure!(is_plain, "{name:?} is a link or a special file");
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(name.components().all(stays_inside), "{name:?} leads outside of the archive");
    Ok(())
}
