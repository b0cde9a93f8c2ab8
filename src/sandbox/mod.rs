//! Confines a program to its project and a private home, with bubblewrap or rootless Podman.
//!
//! The session's own process is the [`warden`], on the host. It starts the sandbox, serves its proxy and cleans up, and
//! as the keeper's child it outlives any server. The first process inside is [`inside`].

mod allow;
mod bwrap;
mod channel;
mod home;
pub mod inside;
mod mounts;
mod podman;
mod proxy;
pub mod warden;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::Environment;
use crate::base::text::printable;
use crate::config::{self, Network, SandboxKind as Kind};
pub use allow::{allowed_file, host_of, is_target};
pub use channel::{REFUSED_EVENT, channel, hook_pipe};
pub use home::Needs;
pub use mounts::{Mount, project_mounts, project_mounts_unchanged};

/// Where a sandbox sees its session's channel: the hooks, the warden's socket and the files to seed its home with.
pub const CHANNEL: &str = "/run/agents/channel";
/// The variables that every sandbox gets. A name that ends in `_` stands for all that begin so.
pub const VARIABLES: [&str; 10] = [
    "HOME",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLORTERM",
    "LANG",
    "LC_",
    "TZ",
    "PWD",
    crate::SESSION_VARIABLE,
];

/// What is fixed when a session is created. Nothing that its program writes can change it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub kind: Kind,
    pub network: Network,
    /// The checkout that it may write.
    pub root: PathBuf,
    pub mounts: Vec<Mount>,
    /// The agent's real folders are mounted, in place of a private home.
    pub shared_home: bool,
}

/// One start of a sandbox. The warden gets it in a variable, so its credentials never touch the disk.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub sandbox: Sandbox,
    pub id: String,
    pub session_dir: PathBuf,
    /// Our own folders, which are hidden if a mount happens to hold them.
    pub ours: Vec<PathBuf>,
    pub needs: Needs,
    /// The [`Needs::tools`] of every agent, since a sandboxed shell may start any of them.
    #[serde(default)]
    pub tools: Vec<String>,
    /// The [`Needs::project_tables`] of every agent, since one agent may copy another's files.
    #[serde(default)]
    pub project_tables: BTreeMap<String, String>,
    /// Where the agent's folders really are, if a variable has moved them from the home.
    pub moved: BTreeMap<String, PathBuf>,
    pub image: config::Image,
    /// It has a terminal.
    pub interactive: bool,
    pub job: Job,
}

/// What to run inside.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    pub agent: String,
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
    pub proxied: bool,
    /// Folders of the home that are to show a read-only mount, each with that mount.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub private_home: bool,
}

pub fn private_home(session_dir: &Path) -> PathBuf {
    session_dir.join("home")
}

impl Run {
    fn home(&self) -> PathBuf {
        self.job.env.get("HOME").map_or("/home/agent".into(), PathBuf::from)
    }

    fn channel(&self) -> PathBuf {
        crate::sandbox::channel(&self.session_dir)
    }

    /// Fails, with what to install or mend, if this sandbox could not start.
    pub fn check(&self, env: &Environment) -> Result<()> {
        let root = &self.sandbox.root;
        for guarded in self.ours.iter().chain([&self.home()]) {
            let guarded = guarded.canonicalize().unwrap_or(guarded.clone());
            ensure!(
                !guarded.starts_with(root),
                "a sandbox on {} could write {}; start it in a project's folder",
                root.display(),
                guarded.display()
            );
        }
        mounts::check(&self.sandbox)?;
        match self.sandbox.kind {
            Kind::Podman => podman::check(env, &self.image),
            _ => bwrap::check(env),
        }
    }
}

/// Ends a session's container, and with `remove` deletes it and the files that only its users own.
pub fn release(sandbox: &Sandbox, id: &str, remove: bool, env: &Environment) -> Result<()> {
    if sandbox.kind == Kind::Podman { podman::release(id, remove, env) } else { Ok(()) }
}

/// The words that run a command with no network, no home, and nothing of the user's but `mounts`.
pub fn confine(
    mounts: &[Mount],
    dir: &Path,
    image: &config::Image,
    env: &Environment,
) -> Result<Vec<String>> {
    static HAS_BWRAP: std::sync::OnceLock<()> = std::sync::OnceLock::new();
    if HAS_BWRAP.get().is_some() || bwrap::check(env).inspect(|()| _ = HAS_BWRAP.set(())).is_ok() {
        return Ok(bwrap::confine(mounts, dir));
    }
    podman::confine(mounts, dir, image, env).context(
        "a sandbox could write this repository, so git runs only in one; install bubblewrap",
    )
}

/// A command's output, or its complaint.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(
        output.status.success(),
        "{}",
        printable(String::from_utf8_lossy(&output.stderr).trim(), 600)
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}
