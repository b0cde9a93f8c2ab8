//! What a new process inherits from whoever asks for it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::agent::Catalog;
use crate::base::Environment;
use crate::base::files::expand_home;
use crate::base::text::printable;

const USUAL_UMASK: u32 = 0o022;
const USUAL_FILE_LIMIT: u64 = 1024;
const MAX_QUOTED_PATH: usize = 500;

/// As much as a client has told of its own process.
#[derive(Clone, Debug, Default)]
pub struct ClientProcess {
    pub env: Option<Environment>,
    pub dir: Option<PathBuf>,
    pub umask: Option<u32>,
    pub file_limit: Option<u64>,
    /// It stands in for a client that is elsewhere. So its credentials only fill gaps, and never
    /// move a session to another account.
    pub is_stand_in: bool,
}

/// The same, with the gaps filled.
#[derive(Clone)]
pub struct Origin {
    /// Without the marks of whatever the client runs in.
    pub env: Environment,
    /// False if `env` is the server's own, or a stand-in's.
    pub is_from_client: bool,
    pub is_stand_in: bool,
    pub dir: PathBuf,
    pub umask: u32,
    pub file_limit: u64,
}

impl Origin {
    pub fn of(client: ClientProcess, catalog: &Catalog) -> Origin {
        let is_from_client = client.env.is_some() && !client.is_stand_in;
        let env = catalog.without_marks(client.env.unwrap_or_else(Environment::current));
        Origin {
            dir: client.dir.unwrap_or_else(|| env.home()),
            umask: client.umask.unwrap_or(USUAL_UMASK),
            file_limit: client.file_limit.unwrap_or(USUAL_FILE_LIMIT),
            env,
            is_from_client,
            is_stand_in: client.is_stand_in,
        }
    }

    pub fn of_server(catalog: &Catalog) -> Origin {
        Origin::of(ClientProcess::default(), catalog)
    }

    /// The real path of a folder as the client wrote it. Blocks.
    pub fn folder(&self, written: &str) -> Result<PathBuf> {
        existing_folder(&self.dir.join(expand_home(written, &self.env.home())))
    }
}

pub fn existing_folder(path: &Path) -> Result<PathBuf> {
    let shown = printable(&path.to_string_lossy(), MAX_QUOTED_PATH);
    let real = path.canonicalize().with_context(|| format!("cannot use the folder {shown}"))?;
    ensure!(real.is_dir(), "{shown} is not a folder");
    ensure!(real.to_str().is_some(), "the path of {shown} is not UTF-8");
    Ok(real)
}
