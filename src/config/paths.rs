//! Where config, state and the socket live.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::files;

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
                files::uid(),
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
    pub fn conversations(&self) -> PathBuf {
        self.state.join("history")
    }
}
