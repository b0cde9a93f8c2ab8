//! Finds and reads a handoff in another clone.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{
    COMMITS_FILE, CONVERSATION_FOLDER, HANDOFFS, LFS_FOLDER, MAX_PATCH_BYTES, MAX_PATH_CHARS,
    POSITION_FILE, Position, TEXT_FILE, VERSION, WORK_FILE, lfs_pointers,
};
use crate::base::files;
use crate::base::text::printable;
use crate::conversation::{Conversation, sfs};
use crate::repo::lfs::Pointer;

const MAX_FILE_BYTES: u64 = 2 * MAX_PATCH_BYTES;
/// How many handoffs an error names.
const MAX_SUGGESTIONS: usize = 5;
const DATE_PREFIX_LEN: usize = "YYYY-MM-DD-".len();

/// A handoff that was read from a checkout. Nothing in it is trusted.
pub struct Handoff {
    pub text: String,
    pub conversation: Option<Conversation>,
    pub(super) position: Position,
    /// Each is empty if the handoff has no such patch.
    pub(super) commits: Vec<u8>,
    pub(super) work: Vec<u8>,
    /// The content of those LFS files that came along.
    pub(super) lfs: BTreeMap<Pointer, Vec<u8>>,
}

/// One handoff's folder in a checkout.
struct Folder<'a> {
    root: &'a Path,
    name: String,
}

impl Folder<'_> {
    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        let path = Path::new(HANDOFFS).join(&self.name).join(file);
        let mut bytes = Vec::new();
        files::open_beneath(self.root, &path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Empty if there is none. One that cannot be read must not pass for no work at all.
    fn read_patch(&self, file: &str) -> Result<Vec<u8>> {
        match self.read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            patch => patch.with_context(|| format!("cannot read the handoff's {file}")),
        }
    }

    /// What is not there is left out, and so is all past the limit.
    fn lfs_content(&self, commits: &[u8], work: &[u8]) -> BTreeMap<Pointer, Vec<u8>> {
        let mut found = BTreeMap::new();
        let mut total = 0;
        for (_, pointer) in lfs_pointers(commits, work) {
            if total < MAX_PATCH_BYTES
                && !found.contains_key(&pointer)
                && let Ok(content) = self.read(&format!("{LFS_FOLDER}/{}", pointer.oid()))
            {
                total += content.len() as u64;
                found.insert(pointer, content);
            }
        }
        found
    }

    /// `None` if it is no handoff.
    fn position(&self) -> Option<Position> {
        serde_json::from_slice(&self.read(POSITION_FILE).ok()?).ok()
    }

    fn conversation(&self) -> Option<Conversation> {
        let mut files = sfs::Files::new();
        for name in [sfs::MANIFEST, sfs::MESSAGES] {
            files.insert(name.into(), self.read(&format!("{CONVERSATION_FOLDER}/{name}")).ok()?);
        }
        let (conversation, _damaged_lines) = sfs::read(&files).ok()?;
        Some(conversation)
    }

    /// The date may be left out, and no name at all stands for any.
    fn is_named(&self, wanted: &str) -> bool {
        wanted.is_empty() || self.name == wanted || self.name.get(DATE_PREFIX_LEN..) == Some(wanted)
    }
}

/// The handoffs of a checkout, newest first.
fn list(root: &Path) -> Vec<(Folder<'_>, Position)> {
    let Ok(entries) = root.join(HANDOFFS).read_dir() else { return Vec::new() };
    let mut all = Vec::new();
    for name in entries.flatten().flat_map(|entry| entry.file_name().into_string()) {
        let folder = Folder { root, name };
        if let Some(position) = folder.position() {
            all.push((folder, position));
        }
    }
    all.sort_by_key(|(_, position)| Reverse(position.created));
    all
}

/// The handoff of this name or path, or with none the newest.
pub fn open(root: &Path, wanted: &str) -> Result<Handoff> {
    let wanted = wanted.trim_end_matches(TEXT_FILE).trim_end_matches('/');
    let wanted = wanted.rsplit('/').next().unwrap_or_default();
    let mut all = list(root);
    ensure!(
        !all.is_empty(),
        "there is no handoff in {}; pull first?",
        root.join(HANDOFFS).display()
    );
    let Some(index) = all.iter().position(|(folder, _)| folder.is_named(wanted)) else {
        let newest = all.iter().take(MAX_SUGGESTIONS);
        let newest: Vec<String> =
            newest.map(|(folder, _)| printable(&folder.name, MAX_PATH_CHARS)).collect();
        let wanted = printable(wanted, MAX_PATH_CHARS);
        bail!("there is no handoff {wanted}; the newest are {}", newest.join(", "));
    };
    let (folder, position) = all.swap_remove(index);
    ensure!(
        position.version <= VERSION,
        "the handoff {} has version {}, from a newer agents",
        folder.name,
        position.version
    );
    let text = folder.read(TEXT_FILE).context("the handoff has no HANDOFF.md")?;
    let commits = folder.read_patch(COMMITS_FILE)?;
    let work = folder.read_patch(WORK_FILE)?;
    Ok(Handoff {
        text: String::from_utf8_lossy(&text).into(),
        conversation: folder.conversation(),
        position,
        lfs: folder.lfs_content(&commits, &work),
        commits,
        work,
    })
}
