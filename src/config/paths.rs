//! Where config, state and the socket live.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::sys;

/// A socket's path holds at most 107 bytes, and names in the run folder take up to 20.
const MAX_RUN_DIR: usize = 84;

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub state: PathBuf,
    /// Holds sockets. It does not depend on `XDG_RUNTIME_DIR`, which not every login has and logout deletes.
    pub run: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Paths> {
        let base = |variable: &str, fallback: &str| {
            let set =
                std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            let dir = set.or(std::env::home_dir().map(|home| home.join(fallback)));
            dir.map(|dir| dir.join("agents"))
                .context("cannot find your home folder; set HOME or AGENTS_HOME")
        };
        let (config, state) = match std::env::var_os("AGENTS_HOME").filter(|home| !home.is_empty())
        {
            Some(home) => (std::path::absolute(&home)?, std::path::absolute(&home)?),
            None => (base("XDG_CONFIG_HOME", ".config")?, base("XDG_STATE_HOME", ".local/state")?),
        };
        let state: PathBuf = state.components().collect();
        let mut run = state.join("run");
        if run.as_os_str().len() > MAX_RUN_DIR {
            run = format!(
                "/tmp/agents-{}-{:08x}",
                sys::uid(),
                crc32fast::hash(state.as_os_str().as_encoded_bytes())
            )
            .into();
        }
        Ok(Paths { config, state, run })
    }

    pub fn socket(&self) -> PathBuf {
        self.run.join("server.sock")
    }

    /// Locked while a keeper or server runs. It holds the server's pid.
    pub fn lock(&self) -> PathBuf {
        self.state.join("lock")
    }

    pub fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }

    pub fn sessions(&self) -> PathBuf {
        self.state.join("sessions")
    }

    /// Holds the captured conversations.
    pub fn history(&self) -> PathBuf {
        self.state.join("history")
    }
}

/// Makes sure of a folder that only this user can enter.
pub fn private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))?;
    let (link, folder) = (fs::symlink_metadata(path)?, fs::metadata(path)?);
    ensure!(
        link.uid() == sys::uid() && folder.uid() == sys::uid(),
        "{} belongs to another user; remove it, or set AGENTS_HOME to a folder of your own",
        path.display()
    );
    if folder.mode() & 0o077 != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Opens a file that only this user can read, creating it if need be.
pub fn private_file(path: &Path, truncate: bool) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(truncate).mode(0o600).open(path)
}

/// Replaces a leading `~` with `home`.
pub fn expand_home(path: &str, home: &Path) -> PathBuf {
    Path::new(path).strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

/// The reverse, for showing a path.
pub fn abbreviate_home(path: &str, home: &Path) -> String {
    match Path::new(path).strip_prefix(home) {
        Ok(rest) if home.parent().is_some() => {
            format!("~/{}", rest.display()).trim_end_matches('/').into()
        }
        _ => path.into(),
    }
}

/// Deletes a folder even where parts of it are read-only, as Go's module cache is. No link is followed.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    let folders =
        walkdir::WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
    folders.for_each(|folder| {
        _ = fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700))
    });
    fs::remove_dir_all(dir)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
