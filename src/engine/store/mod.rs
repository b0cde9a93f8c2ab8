//! The server's files: versioned JSON, replaced whole and never overwritten when it cannot be read.
//!
//! All that is here blocks, but for [`Writer`] and [`PreferenceStore`], which queue their work.

pub mod intents;
pub mod journal;
mod preferences;
pub mod record;
pub mod review;
mod turn_ends;
pub mod typeahead;
mod writer;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keeper_link::KeeperLink;
use crate::base::clock;
pub use crate::base::files::replace;
pub use preferences::{PreferenceStore, Preferences, WrapperAnswer};
pub use writer::Writer;

/// The format of each of our JSON files.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Why a stored file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("it is missing")]
    Missing,
    /// The system would not let us read it. That says nothing of its content.
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("{0}")]
    Damaged(String),
    #[error(
        "{file} has format version {version}, but agents {} reads only up to version {known}; \
         install the newer agents",
        crate::VERSION
    )]
    Newer { file: String, version: u32, known: u32 },
}

impl Unusable {
    pub fn newer(path: &Path, version: u32, known: u32) -> Unusable {
        Unusable::Newer { file: path.display().to_string(), version, known }
    }
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Unusable {
        match error.kind() {
            ErrorKind::NotFound => Unusable::Missing,
            _ => Unusable::Unreadable(error),
        }
    }
}

pub fn to_json(content: &impl Serialize) -> String {
    serde_json::to_string_pretty(&Versioned { version: VERSION, content }).unwrap_or_default()
}

/// `path` is for messages.
pub fn from_json<T: DeserializeOwned>(json: &[u8], path: &Path) -> Result<T, Unusable> {
    let damaged = |error: serde_json::Error| Unusable::Damaged(error.to_string());
    let stored: Versioned<serde_json::Value> = serde_json::from_slice(json).map_err(damaged)?;
    if stored.version > VERSION {
        return Err(Unusable::newer(path, stored.version, VERSION));
    }
    serde_json::from_value(stored.content).map_err(damaged)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Unusable> {
    from_json(&fs::read(path)?, path)
}

/// For a file that the [`Writer`] saves. What it could not save is newer than the file.
pub fn read_latest<T: DeserializeOwned>(path: &Path, keeper: &KeeperLink) -> Result<T, Unusable> {
    match writer::unsaved_content(keeper, path) {
        Some(json) => from_json(json.as_bytes(), path),
        None => read(path),
    }
}

/// Returns whether the saves of a file so far are on the disk. If not, the keeper has them.
pub async fn flush(path: &Path, writer: &Writer, keeper: &KeeperLink) -> bool {
    writer.flush().await;
    keeper.flush().await;
    writer::unsaved_content(keeper, path).is_none()
}

/// Moves a file out of the way, and returns what to tell the user.
pub fn set_aside(path: &Path, cause: &Unusable) -> String {
    let aside = path.with_added_extension(format!("damaged-{}", clock::now()));
    let fate = match fs::rename(path, &aside) {
        Ok(()) => format!("and was set aside as {}", aside.display()),
        Err(error) => format!("or set aside ({error})"),
    };
    format!("{} could not be read ({cause}) {fate}", path.display())
}

/// Deletes a file that is no longer needed, if it is there.
pub fn remove(path: &Path) {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            tracing::warn!("cannot delete {}: {error}", path.display());
        }
        _ => {}
    }
}
