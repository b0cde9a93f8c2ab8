//! A handoff: a folder in the repository from which another person or agent can go on.

mod commit;
mod draft;
mod folder;
mod listing;
mod patches;
mod pickup;
mod pickups;
mod protected;
mod restore;
mod secrets;
mod sections;
mod travel;
mod uncommitted;

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::base::Environment;
use crate::base::files::{create_beneath, create_dir_beneath, open_root};
use crate::base::text::printable;
use crate::conversation::sfs::Files;
use crate::repo::Git;
use crate::repo::lfs::Pointer;
pub use commit::{commit, commit_news};
pub use draft::{Draft, DraftRequest, draft};
pub use listing::{Listed, Listing, Pickup, Repository, list};
pub use pickup::{Handoff, open, preview};
pub use restore::{Checkout, Restored};
use sections::Section;
pub use travel::Stage;

/// Holds a project's handoffs, a folder each.
pub const HANDOFFS: &str = ".agents/handoffs";
/// What a handoff says to its reader.
pub const TEXT_FILE: &str = "HANDOFF.md";
const POSITION_FILE: &str = "position.json";
const COMMITS_FILE: &str = "commits.patch";
const WORK_FILE: &str = "work.patch";
/// Holds the content of LFS files, each under its hash.
const LFS_FOLDER: &str = "lfs";
const CONVERSATION_FOLDER: &str = "conversation.sfs";

const VERSION: u32 = 1;
const MAX_PATCH_BYTES: u64 = 32 << 20;
const MAX_PATCH_MIB: u64 = MAX_PATCH_BYTES >> 20;
const MAX_NAME_CHARS: usize = 64;
const MAX_PATH_CHARS: usize = 200;
/// Of handoffs with one name on one day.
const MAX_NAMESAKES: usize = 1000;
/// As any file of the project gets, less the umask.
const FILE_MODE: u32 = 0o666;
/// How `git log` prints a commit for [`Position::last`].
const TIME_AND_SUBJECT: &str = "--format=%at %s";

/// Where in git the work stood.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Position {
    version: u32,
    created: i64,
    /// Empty in a handoff of an earlier release.
    author: String,
    branch: String,
    head: String,
    /// The commit that `commits.patch` applies to.
    base: String,
    /// The time and subject of the last commit, by which it is known once it has been applied.
    last: String,
    /// That of the session, which whoever picks it up gets too.
    #[serde(skip_serializing_if = "String::is_empty")]
    persona: String,
}

/// What the user is called in their commits, else at their login.
pub fn user_name(git: Option<&Git>, env: &Environment) -> String {
    let variable = |name| env.get(name).map(String::from);
    let configured = git.and_then(|git| git.run(&["config", "user.name"]).ok());
    let names = [variable("GIT_AUTHOR_NAME"), configured, variable("USER")];
    let name = names.into_iter().flatten().find(|name| !name.trim().is_empty());
    printable(name.unwrap_or_default().trim(), MAX_NAME_CHARS)
}

/// Each LFS file that the patches write, in each of its versions. Content that they only move is
/// left out, since a colleague has that as they have any other.
fn lfs_pointers(commits: &[u8], work: &[u8]) -> Vec<(String, Pointer)> {
    let all: Vec<Section> = [commits, work].into_iter().flat_map(sections::sections).collect();
    let mut seen_paths = BTreeSet::new();
    let first_changes = all.iter().filter(|section| seen_paths.insert(section.path()));
    let at_start: BTreeSet<Pointer> = first_changes.filter_map(Section::old_lfs_pointer).collect();
    let written = all.iter().filter_map(|section| section.path().zip(section.new_lfs_pointer()));
    written.filter(|(_, pointer)| !at_start.contains(pointer)).collect()
}

/// Writes a draft's files into a checkout, and returns their new folder's path in it. A sandbox may
/// be changing the checkout meanwhile, so every step stays beneath it.
pub fn write(root: &Path, name: &str, files: &Files) -> Result<String> {
    ensure!(!has_link(root, HANDOFFS), "{HANDOFFS} is a link, so no handoff is written there");
    let dir = create_folder(root, name).context("cannot create the handoff's folder")?;
    for (name, content) in files {
        create_beneath(root, &Path::new(&dir).join(name), FILE_MODE)?.write_all(content)?;
    }
    Ok(dir)
}

/// Whether a folder of the checkout is a link, or one on the way to it is.
fn has_link(root: &Path, folder: &str) -> bool {
    let mut way = Path::new(folder).ancestors().filter(|part| !part.as_os_str().is_empty());
    way.any(|part| root.join(part).is_symlink())
}

/// `DATE-NAME`, with a number after it if that is taken.
fn create_folder(root: &Path, name: &str) -> Result<String> {
    create_dir_beneath(root, HANDOFFS.as_ref())?;
    let root = open_root(root)?;
    let date = jiff::Timestamp::now().strftime("%F");
    let stem = format!("{HANDOFFS}/{date}-{}", crate::repo::slug(name));
    for number in 1..MAX_NAMESAKES {
        let dir = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
        match root.create_dir(&dir) {
            Ok(()) => return Ok(dir),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error.into()),
        }
    }
    bail!("there are too many named {stem}")
}
