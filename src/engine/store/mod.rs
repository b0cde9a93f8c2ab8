//! The server's files: versioned JSON, replaced whole and never overwritten when it cannot be read.

pub mod journal;
pub mod record;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::base::clock;
use crate::base::files::private_file;
use crate::terminal::TerminalColors;

/// The format of `state.json` and of each `session.json`.
const VERSION: u32 = 1;

/// What the server remembers apart from sessions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The last client's layout, which only clients understand.
    pub layout: String,
    pub colors: TerminalColors,
    pub recent_dirs: Vec<String>,
    pub capture_outside: Option<bool>,
    /// The mounts of every sandbox so far. What it wrote stays after its session has gone.
    pub exposed: Vec<Vec<crate::sandbox::Mount>>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Debug)]
pub enum Unusable {
    Missing,
    /// The message that refuses it.
    Newer(String),
    Damaged(String),
}

impl Unusable {
    fn newer(path: &Path, version: u32, known: u32) -> Unusable {
        Unusable::Newer(format!(
            "{} has format version {version}, but agents {} reads only up to version {known}; install the newer agents",
            path.display(),
            crate::VERSION
        ))
    }
}

impl From<std::io::Error> for Unusable {
    fn from(error: std::io::Error) -> Unusable {
        if error.kind() == ErrorKind::NotFound {
            Unusable::Missing
        } else {
            Unusable::Damaged(error.to_string())
        }
    }
}

pub fn to_json(content: &impl Serialize) -> String {
    serde_json::to_string_pretty(&Versioned { version: VERSION, content }).unwrap_or_default()
}

pub fn from_json<T: DeserializeOwned>(json: &str, path: &Path) -> Result<T, Unusable> {
    let damaged = |error: serde_json::Error| Unusable::Damaged(error.to_string());
    let Versioned::<serde_json::Value> { version, content } =
        serde_json::from_str(json).map_err(damaged)?;
    if version > VERSION {
        return Err(Unusable::newer(path, version, VERSION));
    }
    serde_json::from_value(content).map_err(damaged)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Unusable> {
    from_json(&fs::read_to_string(path)?, path)
}

/// Moves a file out of the way, and returns what to tell the user.
pub fn set_aside(path: &Path, cause: &str) -> String {
    let aside = path.with_added_extension(format!("damaged-{}", clock::now()));
    match fs::rename(path, &aside) {
        Ok(()) => format!(
            "{} could not be read ({cause}) and was set aside as {}",
            path.display(),
            aside.display()
        ),
        Err(error) => {
            format!("{} could not be read ({cause}) or set aside ({error})", path.display())
        }
    }
}

/// Leaves either the old content or the new, even after a power cut.
pub fn replace(path: &Path, content: &str) -> Result<()> {
    let draft = path.with_added_extension("new");
    let write = || {
        let mut file = private_file(&draft, true)?;
        file.write_all(content.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        path.parent().map_or(Ok(()), |dir| File::open(dir)?.sync_all())
    };
    write()
        .inspect_err(|_| _ = fs::remove_file(&draft))
        .with_context(|| format!("cannot save {}", path.display()))
}

type Chore = Box<dyn FnOnce() + Send>;

/// Does slow file work in order on a thread of its own, so that no session waits for the disk.
pub struct Writer(mpsc::Sender<Chore>);

impl Writer {
    pub fn start() -> Result<Writer> {
        let (chores, queue) = mpsc::channel::<Chore>();
        std::thread::Builder::new()
            .name("writer".into())
            .spawn(|| queue.into_iter().for_each(|chore| chore()))?;
        Ok(Writer(chores))
    }

    pub fn queue(&self, chore: impl FnOnce() + Send + 'static) {
        _ = self.0.send(Box::new(chore));
    }

    /// Returns when all that was queued before is done.
    pub async fn flush(&self) {
        let (done, finished) = oneshot::channel();
        self.queue(|| _ = done.send(()));
        _ = finished.await;
    }
}

pub fn memory_path(state: &Path) -> PathBuf {
    state.join("state.json")
}
