//! Confines a program to its project and a private home, with bubblewrap or rootless Podman.
//!
//! The session's own process is the [`warden`], on the host. It starts the sandbox, serves its
//! proxy and cleans up. As the keeper's child, it outlives any server. The first process in the
//! sandbox is [`inside`].
//!
//! So a warden of an earlier release may run beside this server. What the two share must keep its
//! form: the file of allowed hosts, the lines on the hook pipe, and a container's name and label.

mod allow;
mod bwrap;
mod carry;
mod channel;
mod command;
mod copies;
mod exposed;
mod home;
pub mod inside;
mod logins;
mod mentions;
mod mounts;
mod moved;
mod needs;
mod podman;
mod providers;
mod proxy;
pub mod requirements;
mod settings;
mod survey;
mod tools;
pub mod warden;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::base::Environment;
use crate::config::{self, Network, SandboxKind};
pub use allow::{allowed_file, is_target};
pub use channel::{CHANNEL, OWN_PROGRAM, REFUSED_EVENT, TEAM_SOCKET, channel, hook_pipe};
pub use exposed::Exposed;
pub use home::{open_users_file, private_home};
pub use mounts::{Mount, git_lfs_mount, project_mounts, project_mounts_unchanged};
pub use moved::MovedFolders;
pub use needs::Needs;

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
    pub kind: SandboxKind,
    pub network: Network,
    /// The checkout that it may write.
    pub root: PathBuf,
    pub mounts: Vec<Mount>,
    /// The agent's real folders are mounted, in place of a private home.
    pub shared_home: bool,
}

/// One start of a sandbox. The warden gets it in a variable, so its credentials never touch the
/// disk.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub sandbox: Sandbox,
    /// The session's id.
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
    pub moved: MovedFolders,
    /// The user's checkout that the sandbox's stands for, which is that itself unless we made it.
    #[serde(default)]
    pub source: PathBuf,
    /// The main checkout of that repository.
    #[serde(default)]
    pub project_root: PathBuf,
    #[serde(default)]
    pub exposed: Exposed,
    /// What [`Run::survey`] has found that the agent's settings need.
    #[serde(default)]
    pub carried: Vec<Mount>,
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
    /// Where the program starts, if not in `dir`. Only the inside of the sandbox may go by this.
    #[serde(default)]
    pub start_in: Option<PathBuf>,
    /// Its way to the network is our proxy.
    pub proxied: bool,
    /// Folders of the home that are to show a read-only mount, each with that mount.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub private_home: bool,
}

impl Job {
    /// The path of the user's home, which is also where the sandbox sees its own.
    fn home(&self) -> PathBuf {
        self.env.get("HOME").map_or("/home/agent".into(), PathBuf::from)
    }
}

impl Run {
    fn channel(&self) -> PathBuf {
        channel(&self.session_dir)
    }

    /// Fails, with what to install or mend, if this sandbox could not start. `env` is the user's.
    pub fn check(&self, env: &Environment) -> Result<()> {
        let root = &self.sandbox.root;
        for guarded in self.ours.iter().chain([&self.job.home()]) {
            let guarded = guarded.canonicalize().unwrap_or(guarded.clone());
            ensure!(
                !guarded.starts_with(root),
                "a sandbox on {} could write {}; start it in a project's folder",
                root.display(),
                guarded.display()
            );
        }
        mounts::check(&self.sandbox.mounts)?;
        match self.sandbox.kind {
            SandboxKind::Podman => podman::check(env, &self.image),
            SandboxKind::Bwrap | SandboxKind::None => requirements::try_bwrap(env).map(drop),
        }
    }
}

/// Ends a session's container, and with `remove` deletes it and the files that only its users own.
pub fn release(sandbox: &Sandbox, id: &str, remove: bool, env: &Environment) -> Result<()> {
    match sandbox.kind {
        SandboxKind::Podman if remove => podman::remove(id, env),
        SandboxKind::Podman => podman::stop(id, env),
        SandboxKind::Bwrap | SandboxKind::None => Ok(()),
    }
}

/// The words that run a command with no network, no home, and nothing of the user's but `mounts`.
pub fn confine(
    mounts: &[Mount],
    dir: &Path,
    image: &config::Image,
    env: &Environment,
) -> Result<Vec<String>> {
    // Only success is remembered, since the user may install bubblewrap at any time.
    static BWRAP_WORKS: AtomicBool = AtomicBool::new(false);
    if !BWRAP_WORKS.load(Ordering::Relaxed)
        && let Err(obstacle) = requirements::try_bwrap(env)
    {
        return podman::confine(mounts, dir, image, env).with_context(|| {
            format!("a sandbox could write this repository, so git runs only in one; {obstacle:#}")
        });
    }
    BWRAP_WORKS.store(true, Ordering::Relaxed);
    Ok(bwrap::confine(mounts, dir))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A run in a scratch folder that has `home`, `project` and `session`.
    pub struct Scene {
        pub run: Run,
        root: PathBuf,
        _dir: tempfile::TempDir,
    }

    impl Scene {
        pub fn new(needs: &str) -> Scene {
            let dir = tempfile::tempdir().unwrap();
            let root = dir.path().canonicalize().unwrap();
            let [home, project, session] = ["home", "project", "session"].map(|name| {
                std::fs::create_dir(root.join(name)).unwrap();
                root.join(name)
            });
            let run = json!({
                "sandbox": {
                    "kind": "bwrap", "network": "allowlist", "root": project, "shared_home": false,
                    "mounts": [{ "source": project, "target": project, "writable": true }],
                },
                "id": "id", "session_dir": session, "ours": [session], "moved": {},
                "source": project,
                "needs": needs.parse::<toml::Table>().unwrap(),
                "image": { "name": "", "base": "debian", "packages": [] }, "interactive": true,
                "job": {
                    "agent": "", "argv": [], "env": { "HOME": home }, "dir": project,
                    "proxied": true, "links": [], "private_home": false,
                },
            });
            Scene { run: serde_json::from_value(run).unwrap(), root, _dir: dir }
        }

        pub fn path(&self, path: &str) -> PathBuf {
            self.root.join(path)
        }

        pub fn write(&self, path: &str, content: &str) {
            std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            std::fs::write(self.path(path), content).unwrap();
        }

        pub fn read(&self, path: &str) -> String {
            std::fs::read_to_string(self.path(path)).unwrap()
        }

        pub fn link(&self, path: &str, target: &str) {
            std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
        }

        pub fn fifo(&self, path: &str) {
            rustix::fs::mkfifoat(rustix::fs::CWD, self.path(path), rustix::fs::Mode::RWXU).unwrap();
        }
    }

    #[test]
    fn a_root_that_holds_the_home_or_our_own_folders_is_refused() {
        let mut scene = Scene::new("");
        for root in ["home", "session", ""] {
            scene.run.sandbox.root = scene.path(root);
            let error = scene.run.check(&Environment::default()).unwrap_err().to_string();
            assert!(error.ends_with("start it in a project's folder"), "{error}");
        }
    }
}
