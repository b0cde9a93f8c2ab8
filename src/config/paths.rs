//! Where config, state and the socket live.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::files;

/// A socket's path holds at most 107 bytes, and names in the run folder take up to 20.
const MAX_RUN_DIR: usize = 84;

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub state: PathBuf,
    /// Holds sockets. It does not depend on `XDG_RUNTIME_DIR`, which not every login has and
    /// logout deletes.
    pub run: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Paths> {
        if let Some(home) = std::env::var_os("AGENTS_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home)?;
            return Ok(Paths::new(home.clone(), &home));
        }
        let config = xdg_dir("XDG_CONFIG_HOME", ".config")?;
        let state = xdg_dir("XDG_STATE_HOME", ".local/state")?;
        Ok(Paths::new(config, &state))
    }

    fn new(config: PathBuf, state: &Path) -> Paths {
        // Every spelling of the path, such as one with a trailing slash, must give the same socket.
        let state: PathBuf = state.components().collect();
        let mut run = state.join("run");
        if run.as_os_str().len() > MAX_RUN_DIR {
            let hash = crc32fast::hash(state.as_os_str().as_encoded_bytes());
            run = format!("/tmp/agents-{}-{hash:08x}", files::uid()).into();
        }
        Paths { config, state, run }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn socket(&self) -> PathBuf {
        self.run.join("server.sock")
    }

    /// That of the gateway `web` or `chat`, on which nobody is the user.
    pub fn gateway_socket(&self, gateway: &str) -> PathBuf {
        self.run.join(format!("{gateway}.sock"))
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

    /// Holds what was last seen of each other host.
    pub fn hosts(&self) -> PathBuf {
        self.state.join("hosts")
    }

    /// Holds the empty folders in which agents are asked a question with no tools.
    pub fn questions(&self) -> PathBuf {
        self.state.join("questions")
    }

    /// Holds the captured conversations. Earlier releases gave the folder its name.
    pub fn conversations(&self) -> PathBuf {
        self.state.join("history")
    }
}

/// Our folder in the place that an XDG variable names, or else in `fallback` under the home.
fn xdg_dir(variable: &str, fallback: &str) -> Result<PathBuf> {
    let base = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(fallback)))
        .context("cannot find your home folder; set HOME or AGENTS_HOME")?;
    Ok(base.join("agents"))
}
