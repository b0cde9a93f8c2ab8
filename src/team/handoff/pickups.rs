//! Who has picked a handoff up. Each pickup is a file of its own in the handoff's folder, so it
//! travels by git, and two of them never conflict.

use std::io::Write;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::folder::{self, Folder, MAX_JSON_BYTES};
use super::{FILE_MODE, HANDOFFS, Handoff, VERSION, has_link};
use crate::base::{clock, files};

pub(super) const PICKUPS_FOLDER: &str = "pickups";
/// Of one handoff, this many are read.
pub(super) const MAX_PICKUPS: usize = 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PickupFile {
    pub version: u32,
    pub by: String,
    pub time: i64,
}

impl Folder<'_> {
    /// Those in this checkout, each with its path from the top of that.
    pub(super) fn pickups(&self) -> Vec<(String, PickupFile)> {
        let root = files::open_root(self.root);
        let entries = root.and_then(|root| root.read_dir(self.path(PICKUPS_FOLDER)));
        let read = |entry: cap_std::fs::DirEntry| {
            let file = format!("{PICKUPS_FOLDER}/{}", entry.file_name().to_str()?);
            let pickup = folder::parse_json(&self.read(&file, MAX_JSON_BYTES).ok()?).ok()?;
            Some((self.path(&file), pickup))
        };
        entries.into_iter().flatten().flatten().take(MAX_PICKUPS).filter_map(read).collect()
    }
}

impl Handoff {
    /// Notes that this person has picked it up, unless that is known. Nothing is committed.
    pub fn record_pickup(&self, by: &str) -> Result<()> {
        let folder =
            Folder { root: &self.root, name: self.name.clone(), position: Default::default() };
        if folder.pickups().iter().any(|(_, pickup)| pickup.by == by) {
            return Ok(());
        }
        let path = folder.path(&format!("{PICKUPS_FOLDER}/{:08x}.json", fastrand::u32(..)));
        ensure!(
            !has_link(&self.root, &folder.path(PICKUPS_FOLDER)),
            "its folder in {HANDOFFS} holds a link"
        );
        let pickup = PickupFile { version: VERSION, by: by.into(), time: clock::now() };
        let text = serde_json::to_string_pretty(&pickup)? + "\n";
        files::create_beneath(&self.root, path.as_ref(), FILE_MODE)?.write_all(text.as_bytes())?;
        Ok(())
    }
}
