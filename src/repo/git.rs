//! Runs git in a checkout: on the host, or confined where a sandbox could have written the
//! repository. Every run has a time limit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio_util::sync::CancellationToken;

use crate::base::Environment;
use crate::base::text::printable;
use crate::config::Image;
use crate::platform::{self, Bounds, Finished};
use crate::sandbox::{self, Mount};

const MAX_OUTPUT: u64 = 64 << 20;
const MAX_COMPLAINT: usize = 1000;
const TIME_LIMIT: Duration = Duration::from_secs(2 * 60);
/// For the commands that run the user's hooks, use the network or write a whole checkout.
const SLOW_TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
const SLOW_COMMANDS: [&str; 11] = [
    "add", "am", "apply", "bundle", "clone", "commit", "fetch", "merge", "push", "reset",
    "worktree",
];
const COMMITTING_COMMANDS: [&str; 3] = ["am", "commit", "merge"];
/// Looking must not take the index's lock from an agent, or start the repository's file monitor.
const OPTIONS: [&str; 6] = [
    "--no-optional-locks",
    "--literal-pathspecs",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.quotePath=false",
];

/// All that a confined git may see, and the image to run it in where there is no bubblewrap.
#[derive(Clone)]
struct Confinement {
    mounts: Vec<Mount>,
    image: Image,
}

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    env: Environment,
    confinement: Option<Confinement>,
    hooks: bool,
    cancel: Option<CancellationToken>,
}

impl Git {
    pub fn new(dir: &Path, env: &Environment) -> Git {
        Git { dir: dir.into(), env: env.clone(), confinement: None, hooks: true, cancel: None }
    }

    pub fn confined(self, mounts: Vec<Mount>, image: Image) -> Git {
        Git { confinement: Some(Confinement { mounts, image }), hooks: false, ..self }
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    /// Lets a confined git see a path outside of the repository.
    pub fn with_mount(&self, mount: Mount) -> Git {
        let mut git = self.clone();
        if let Some(confinement) = &mut git.confinement {
            confinement.mounts.push(mount);
        }
        git
    }

    /// For files that came from elsewhere: a repository may keep its hooks among them.
    pub fn without_hooks(self) -> Git {
        Git { hooks: false, ..self }
    }

    pub fn cancelled_by(self, token: CancellationToken) -> Git {
        Git { cancel: Some(token), ..self }
    }

    /// For undoing a step, which must go on even when that step was cancelled.
    pub fn uncancellable(&self) -> Git {
        Git { cancel: None, ..self.clone() }
    }

    /// The user's name and address, as the variables that give them to a git that cannot see the
    /// user's config.
    pub fn identity(&self) -> Vec<(String, String)> {
        // Reading a setting runs nothing of the repository's.
        let host = Git::new(&self.dir, &self.env);
        let mut variables = Vec::new();
        for (part, key) in [("NAME", "user.name"), ("EMAIL", "user.email")] {
            let value = host.run(&["config", "--get", key]).unwrap_or_default();
            if !value.trim().is_empty() {
                variables.push((format!("GIT_AUTHOR_{part}"), value.trim().to_owned()));
                variables.push((format!("GIT_COMMITTER_{part}"), value.trim().to_owned()));
            }
        }
        variables
    }

    fn confined_command(&self, confinement: &Confinement, subcommand: &str) -> Result<Command> {
        let words =
            sandbox::confine(&confinement.mounts, &self.dir, &confinement.image, &self.env)?;
        let (program, args) = words.split_first().context("the sandbox has no command")?;
        // Bubblewrap passes its own environment on, where Podman passes only what it is told to.
        let env = if program == "bwrap" { self.env.only(&["PATH"]) } else { self.env.clone() };
        let mut command = env.command(program);
        command.args(args).arg("git");
        if COMMITTING_COMMANDS.contains(&subcommand) {
            command.envs(self.identity());
        }
        Ok(command)
    }

    fn command(&self, args: &[&str]) -> Result<Command> {
        let mut git = match &self.confinement {
            Some(confinement) => self.confined_command(confinement, subcommand(args))?,
            None => self.env.command("git"),
        };
        git.args(OPTIONS);
        if !self.hooks {
            git.args(["-c", "core.hooksPath=/dev/null"]);
        }
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            git.env_remove(name);
        }
        git.args(args).env("GIT_TERMINAL_PROMPT", "0").current_dir(&self.dir);
        Ok(git)
    }

    /// Fails only if git did not get to its own end, whatever its exit status.
    pub(super) fn finish(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Finished> {
        let is_slow = SLOW_COMMANDS.contains(&subcommand(args));
        let bounds = Bounds {
            time: if is_slow { SLOW_TIME_LIMIT } else { TIME_LIMIT },
            output: limit,
            cancel: self.cancel.as_ref(),
        };
        platform::run_bounded(&mut self.command(args)?, input, bounds).map_err(|error| {
            let what = match error {
                platform::RunError::Io(_) => "cannot run git".into(),
                _ => format!("git {}", subcommand(args)),
            };
            anyhow!(error).context(what)
        })
    }

    /// At most `limit` bytes of its output. If there is more, git is ended and one byte more is
    /// returned.
    pub fn bytes(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Vec<u8>> {
        let finished = self.finish(args, input, limit)?;
        // Outside of the index, git counts a difference as a failure.
        let differs = args.contains(&"--no-index") && finished.stderr.is_empty();
        if finished.status.success() || differs || finished.stdout.len() as u64 > limit {
            Ok(finished.stdout)
        } else {
            Err(complaint(args, &finished))
        }
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        let output = self.bytes(args, &[], MAX_OUTPUT)?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').into())
    }

    /// For a command that answers by its exit status. One that is cut off gives no answer.
    pub fn holds(&self, args: &[&str]) -> Result<bool> {
        Ok(self.finish(args, &[], MAX_OUTPUT)?.status.success())
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(String::from).collect())
    }

    /// The commit that a name stands for, if there is one.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        let args = ["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")];
        let finished = self.finish(&args, &[], MAX_OUTPUT)?;
        let hash = String::from_utf8_lossy(&finished.stdout).trim().to_owned();
        Ok(Some(hash).filter(|hash| is_hash(hash)))
    }

    pub fn head(&self) -> Result<String> {
        self.commit("HEAD")?.context("the repository has no commit yet")
    }

    /// The paths that are changed or untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        const STATUS_COLUMNS: usize = 3;
        let args = ["status", "--porcelain", "--untracked-files=all", "--no-renames", "-z"];
        let lines = self.paths(&args)?;
        Ok(lines.iter().filter_map(|line| line.get(STATUS_COLUMNS..)).map(String::from).collect())
    }

    /// Those of `paths` that the last commit holds just as they are.
    pub fn committed(&self, paths: &[&str]) -> Result<HashSet<String>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let names = |command: &[&str]| -> Result<HashSet<String>> {
            let args = [command, &["--name-only", "-z", "HEAD", "--"], paths].concat();
            Ok(self.paths(&args)?.into_iter().collect())
        };
        let in_last_commit = names(&["ls-tree", "-r"])?;
        let changed = names(&["diff", "--no-renames", "--no-ext-diff"])?;
        Ok(&in_last_commit - &changed)
    }
}

/// The first argument after any `-c NAME=value`.
fn subcommand<'a>(args: &[&'a str]) -> &'a str {
    match args {
        ["-c", _, rest @ ..] => subcommand(rest),
        [first, ..] => first,
        [] => "",
    }
}

/// A failure in git's own words.
pub(super) fn complaint(args: &[&str], finished: &Finished) -> anyhow::Error {
    let said = if finished.stderr.is_empty() { &finished.stdout } else { &finished.stderr };
    let said = printable(String::from_utf8_lossy(said).trim(), MAX_COMPLAINT);
    anyhow!("git {}: {said}", subcommand(args))
}

/// Whether it is a whole SHA-1 or SHA-256 name of an object.
pub fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
