//! Reads a handoff in another clone: whole for a pickup, or as a preview of one.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::folder::{self, Folder};
use super::restore::paths_in;
use super::{
    COMMITS_FILE, CONVERSATION_FOLDER, LFS_FOLDER, MAX_PATCH_BYTES, Position, TEXT_FILE, VERSION,
    WORK_FILE, lfs_pointers,
};
use crate::base::text::{counted, is_unsafe};
use crate::conversation::{Conversation, sfs};
use crate::repo::lfs::Pointer;
use crate::repo::{Git, name_some};

const MAX_FILE_BYTES: u64 = 2 * MAX_PATCH_BYTES;
/// Of the text, a list and a preview read this much.
const MAX_PREVIEW_BYTES: u64 = 64 << 10;

/// A handoff that was read from a checkout. Nothing in it is trusted.
pub struct Handoff {
    /// The checkout that has its folder, and the name of that.
    pub root: PathBuf,
    pub(super) name: String,
    pub text: String,
    pub conversation: Option<Conversation>,
    pub(super) position: Position,
    /// Each is empty if the handoff has no such patch.
    pub(super) commits: Vec<u8>,
    pub(super) work: Vec<u8>,
    /// The content of those LFS files that came along.
    pub(super) lfs: BTreeMap<Pointer, Vec<u8>>,
}

impl Handoff {
    /// Empty for none.
    pub fn persona(&self) -> &str {
        &self.position.persona
    }
}

impl Folder<'_> {
    /// Empty if there is none. One that cannot be read must not pass for no work at all.
    fn read_patch(&self, file: &str) -> Result<Vec<u8>> {
        match self.read(file, MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            patch => patch.with_context(|| format!("cannot read the handoff's {file}")),
        }
    }

    /// What is not there is left out, and so is all past the limit.
    fn lfs_content(&self, commits: &[u8], work: &[u8]) -> BTreeMap<Pointer, Vec<u8>> {
        let mut found = BTreeMap::new();
        let mut total = 0;
        for (_, pointer) in lfs_pointers(commits, work) {
            let file = format!("{LFS_FOLDER}/{}", pointer.oid());
            if total < MAX_PATCH_BYTES
                && !found.contains_key(&pointer)
                && let Ok(content) = self.read(&file, MAX_FILE_BYTES)
            {
                total += content.len() as u64;
                found.insert(pointer, content);
            }
        }
        found
    }

    fn conversation(&self) -> Option<Conversation> {
        let mut files = sfs::Files::new();
        for name in [sfs::MANIFEST, sfs::MESSAGES] {
            let content = self.read(&format!("{CONVERSATION_FOLDER}/{name}"), MAX_FILE_BYTES);
            files.insert(name.into(), content.ok()?);
        }
        let (conversation, _damaged_lines) = sfs::read(&files).ok()?;
        Some(conversation)
    }

    fn check_version(&self) -> Result<()> {
        let Folder { name, position: Position { version, .. }, .. } = self;
        ensure!(
            *version <= VERSION,
            "the handoff {name} has version {version}, from a newer agents"
        );
        Ok(())
    }

    fn text(&self, limit: u64) -> Result<String> {
        let bytes = self.read(TEXT_FILE, limit).context("the handoff has no HANDOFF.md")?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// The start of its text, safe to print.
    pub(super) fn shown_text(&self) -> Result<String> {
        let text =
            self.text(MAX_PREVIEW_BYTES)?.trim_start_matches('\u{feff}').replace('\t', "    ");
        Ok(text.lines().map(|line| line.replace(is_unsafe, "\u{fffd}") + "\n").collect())
    }
}

/// The handoff of this name or path, or with none the newest.
pub fn open(root: &Path, wanted: &str) -> Result<Handoff> {
    let folder = folder::find(root, wanted)?;
    folder.check_version()?;
    let commits = folder.read_patch(COMMITS_FILE)?;
    let work = folder.read_patch(WORK_FILE)?;
    Ok(Handoff {
        root: root.into(),
        text: folder.text(MAX_FILE_BYTES)?,
        conversation: folder.conversation(),
        lfs: folder.lfs_content(&commits, &work),
        commits,
        work,
        name: folder.name,
        position: folder.position,
    })
}

/// What a pickup would do, as Markdown, and whether the handoff's text goes on beyond that. The
/// text is its author's word, so git is asked for the files that each patch really writes.
pub fn preview(git: &Git, wanted: &str) -> Result<(String, bool)> {
    let folder = folder::find(&git.dir, wanted)?;
    folder.check_version()?;
    let mut paths = paths_in(git, &folder.read_patch(COMMITS_FILE)?)?;
    paths.extend(paths_in(git, &folder.read_patch(WORK_FILE)?)?);
    let changes = match paths.len() {
        0 => "Its patches change no file.".into(),
        count => {
            // In a code span, a name cannot pass for Markdown.
            let names = name_some(&paths).replace('`', "'");
            format!("Its patches change {}: `{names}`", counted(count, "file"))
        }
    };
    let is_truncated = folder.text(MAX_PREVIEW_BYTES + 1)?.len() as u64 > MAX_PREVIEW_BYTES;
    Ok((format!("{changes}\n\n{}", folder.shown_text()?), is_truncated))
}
