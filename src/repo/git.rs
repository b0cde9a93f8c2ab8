//! Runs git in a checkout: on the host, or confined where a sandbox could have written the
//! repository. Every run has a time limit.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::confinement::Access;
use super::{Confinement, names};
use crate::base::text::printable;
use crate::base::{Environment, files};
use crate::platform::{self, Bounds, Finished};
use crate::sandbox::Mount;

const MAX_OUTPUT: u64 = 64 << 20;
const MAX_COMPLAINT: usize = 1000;
/// Git's exit code for "no", where a failure has another.
const NO: i32 = 1;
const TIME_LIMIT: Duration = Duration::from_secs(2 * 60);
/// For the commands that run the user's hooks, use the network or write a whole checkout.
const SLOW_TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
const SLOW_COMMANDS: &str =
    "add am apply checkout commit fetch index-pack lfs merge pack-objects push reset worktree";
/// An editor's or a prompt's `git status` locks the index for a moment, and git does not wait.
const INDEX_LOCK_WAIT: Duration = Duration::from_secs(2);
const INDEX_LOCK_PAUSE: Duration = Duration::from_millis(50);
/// They have changed nothing if they find the index locked. `am` and `merge` may have.
const REPEATABLE_COMMANDS: &str = "add apply checkout checkout-index commit reset update-index";
/// Those that we give the names of files. No other gets `--literal-pathspecs`, since a hook would
/// inherit it, and its own patterns would match nothing.
const COMMANDS_WITH_PATHS: &str = "add clean diff ls-files ls-tree status";
const SETTINGS: [&str; 7] = [
    // Looking must not start the repository's file monitor.
    "core.fsmonitor=false",
    // `git diff` would take the index's lock, even with `--no-optional-locks`.
    "diff.autoRefreshIndex=false",
    "core.quotePath=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    // These two also reach the git that git runs in a submodule.
    "status.showUntrackedFiles=all",
    "submodule.recurse=false",
];
/// They would point git at another repository, or change what it prints or takes for a name.
const UNWANTED_VARIABLES: &str = "\
    GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_CONFIG \
    GIT_DIFF_OPTS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS";
/// For git, whose empty variable outranks its settings, for ssh, and for Git Credential Manager.
const NEVER_ASK: [(&str, &str); 3] =
    [("GIT_ASKPASS", ""), ("SSH_ASKPASS_REQUIRE", "never"), ("GCM_INTERACTIVE", "never")];

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    env: Environment,
    confinement: Option<Confinement>,
    hooks: bool,
    cancel: Option<CancellationToken>,
    /// Takes the place of the checkout's index.
    index: Option<PathBuf>,
    /// `dir` is a repository's own folder, which has no checkout.
    is_in_git_dir: bool,
    /// Takes the place of the usual time limits.
    time_limit: Option<Duration>,
}

/// Where and how it runs.
impl Git {
    pub fn new(dir: &Path, env: &Environment) -> Git {
        let env = env.clone();
        Git {
            dir: dir.into(),
            env,
            confinement: None,
            hooks: true,
            cancel: None,
            index: None,
            is_in_git_dir: false,
            time_limit: None,
        }
    }

    pub fn confined(self, confinement: Confinement) -> Git {
        Git { confinement: Some(confinement), hooks: false, ..self }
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

    /// For the network, with nobody there: it runs no hook, asks nothing, and gives up in time.
    pub(super) fn unattended(&self, time_limit: Duration) -> Git {
        let mut env = self.env.clone();
        for (name, value) in NEVER_ASK {
            env.set(name, value);
        }
        Git { env, hooks: false, time_limit: Some(time_limit), ..self.clone() }
    }

    pub fn cancelled_by(self, token: CancellationToken) -> Git {
        Git { cancel: Some(token), ..self }
    }

    /// For undoing a step, which must go on even when that step was cancelled.
    pub fn uncancellable(&self) -> Git {
        Git { cancel: None, ..self.clone() }
    }

    /// In a submodule, or in a repository that we have just made from this one.
    pub(super) fn at(&self, dir: PathBuf) -> Git {
        Git { dir, is_in_git_dir: false, ..self.clone() }
    }

    pub(super) fn in_git_dir(&self, dir: PathBuf) -> Git {
        Git { dir, is_in_git_dir: true, ..self.clone() }
    }

    pub(super) fn with_index(&self, index: PathBuf) -> Git {
        Git { index: Some(index), ..self.clone() }
    }

    pub(super) fn env(&self) -> &Environment {
        &self.env
    }

    pub(super) fn home(&self) -> PathBuf {
        self.env.home()
    }
}

/// Files. Where git is confined, we reach no more of them than it does.
impl Git {
    /// Where a file of the checkout is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(names::to_os(name))
    }

    /// `path` has no link in it.
    pub(super) fn may_see(&self, path: &Path) -> bool {
        let holds_it =
            |confinement: &Confinement| confinement.root_of(path, Access::Read).is_some();
        self.confinement.as_ref().is_none_or(holds_it)
    }

    /// Where it is confined, only one that it has itself. A sandbox must not choose a target.
    pub(super) fn may_mount(&self, mount: &Mount) -> bool {
        self.confinement.as_ref().is_none_or(|confinement| confinement.mounts.contains(mount))
    }

    /// Splits a path into a folder that is safe to open, and the way from there.
    pub(super) fn beneath(&self, path: &Path, access: Access) -> io::Result<(PathBuf, PathBuf)> {
        let existing = path.ancestors().find(|part| part.exists()).unwrap_or(path);
        let mut real = existing.canonicalize()?;
        real.extend(path.strip_prefix(existing).unwrap_or("".as_ref()));
        let root = match &self.confinement {
            Some(confinement) => confinement.root_of(&real, access),
            None => Some(real.as_path()),
        };
        let root = root.ok_or_else(|| io::Error::other("it is outside of the repository"))?;
        let root = root.ancestors().find(|part| part.is_dir()).unwrap_or(root);
        Ok((root.into(), real.strip_prefix(root).unwrap_or(&real).into()))
    }

    pub(super) fn open(&self, path: &Path) -> io::Result<File> {
        let (root, way) = self.beneath(path, Access::Read)?;
        files::open_beneath(&root, &way)
    }
}

/// Commands. Names go in and out as [`names`] has them.
impl Git {
    fn command(&self, args: &[&str]) -> Result<Command> {
        ensure!(self.dir.is_dir(), "{} was moved or deleted", self.dir.display());
        let mut git = match &self.confinement {
            Some(confinement) => confinement.command(&self.dir, &self.env)?,
            None => self.env.command("git"),
        };
        // Looking must not take the index's lock from an agent.
        git.arg("--no-optional-locks");
        if is_among(args, COMMANDS_WITH_PATHS) {
            git.arg("--literal-pathspecs");
        }
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        if !self.hooks {
            git.args(["-c", "core.hooksPath=/dev/null"]);
        }
        if self.is_confined() {
            // It has no network, so a file that was never downloaded stays a pointer.
            git.args(["-c", "lfs.skipDownloadErrors=true"]);
        }
        if self.is_in_git_dir {
            // Its settings may still name a checkout that is gone.
            git.args(["--git-dir=.", "--work-tree=."]);
        }
        for name in UNWANTED_VARIABLES.split_whitespace() {
            git.env_remove(name);
        }
        if let Some(index) = &self.index {
            git.env("GIT_INDEX_FILE", index).args(["-c", "core.splitIndex=false"]);
        }
        git.args(args.iter().map(|arg| names::to_os(arg)));
        git.env("GIT_TERMINAL_PROMPT", "0").current_dir(&self.dir);
        Ok(git)
    }

    /// Fails only if git did not get to its own end, whatever its exit status.
    pub(super) fn finish(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Finished> {
        let deadline = Instant::now() + INDEX_LOCK_WAIT;
        loop {
            let finished = self.finish_once(args, input, limit)?;
            let may_repeat = is_among(args, REPEATABLE_COMMANDS) && Instant::now() < deadline;
            if !may_repeat || !found_index_locked(&finished) {
                return Ok(finished);
            }
            thread::sleep(INDEX_LOCK_PAUSE);
        }
    }

    fn finish_once(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Finished> {
        let usual = if is_among(args, SLOW_COMMANDS) { SLOW_TIME_LIMIT } else { TIME_LIMIT };
        let bounds = Bounds {
            time: self.time_limit.unwrap_or(usual),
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

    /// Runs a program that calls git itself, such as `gh`. It is never confined.
    pub(super) fn run_tool(&self, program: &str, args: &[String]) -> Result<Finished> {
        ensure!(!self.is_confined(), "{program} does not run where a sandbox could write");
        let mut tool = self.env.command(program);
        for name in UNWANTED_VARIABLES.split_whitespace() {
            tool.env_remove(name);
        }
        tool.args(args).env("GIT_TERMINAL_PROMPT", "0").env("NO_COLOR", "1").current_dir(&self.dir);
        let bounds = Bounds { time: TIME_LIMIT, output: MAX_OUTPUT, cancel: self.cancel.as_ref() };
        platform::run_bounded(&mut tool, &[], bounds).context(program.to_owned())
    }

    /// At most `limit` bytes of its output. If there is more, git is ended and one byte more is
    /// returned.
    pub fn bytes(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Vec<u8>> {
        let finished = self.finish(args, input, limit)?;
        if finished.status.success() || finished.stdout.len() as u64 > limit {
            Ok(finished.stdout)
        } else {
            Err(complaint(args, &finished))
        }
    }

    /// All of its output.
    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<String> {
        let output = self.bytes(args, input, MAX_OUTPUT)?;
        let is_whole = output.len() as u64 <= MAX_OUTPUT;
        ensure!(is_whole, "git {} printed over {} MiB", subcommand(args), MAX_OUTPUT >> 20);
        Ok(names::to_text(&output).trim_end_matches('\n').into())
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        self.feed(args, &[])
    }

    /// For a command that answers by its exit status. One that is cut off gives no answer.
    pub fn holds(&self, args: &[&str]) -> Result<bool> {
        Ok(self.finish(args, &[], MAX_OUTPUT)?.status.success())
    }

    /// For a command that may have nothing to print, and says so by its exit status.
    pub(super) fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let finished = self.finish(args, &[], MAX_OUTPUT)?;
        match finished.status.code() {
            Some(0) => Ok(Some(names::to_text(&finished.stdout).trim_end_matches('\n').into())),
            Some(NO) => Ok(None),
            _ => Err(complaint(args, &finished)),
        }
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(String::from).collect())
    }
}

/// Questions.
impl Git {
    /// The commit that a name stands for, if there is one.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        let hash =
            self.answer(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]);
        Ok(hash?.filter(|hash| is_hash(hash)))
    }

    pub fn head(&self) -> Result<String> {
        self.commit("HEAD")?.context("the repository has no commit yet")
    }

    /// Git's own folder for this checkout.
    pub(super) fn git_dir(&self) -> Result<PathBuf> {
        Ok(self.path(&self.run(&["rev-parse", "--absolute-git-dir"])?))
    }

    /// The command that has stopped halfway, and waits to be continued.
    pub fn unfinished_command(&self) -> Result<Option<&'static str>> {
        const SIGNS: [(&str, &str); 7] = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        let git_dir = self.git_dir()?;
        Ok(SIGNS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, command)| *command))
    }

    /// The checkout's branch, with `refs/heads/` before it.
    pub fn branch(&self) -> Result<Option<String>> {
        self.answer(&["symbolic-ref", "--quiet", "HEAD"])
    }

    /// The hashes of the references that begin with one of these prefixes, or with none of all.
    pub fn tips(&self, prefixes: &[&str]) -> Result<Vec<String>> {
        let listed = self.run(&[&["for-each-ref", "--format=%(objectname)"], prefixes].concat())?;
        Ok(listed.lines().map(String::from).collect())
    }

    /// Runs `git rev-list`, without what the hashes of `known` lead to. Some of those may be
    /// missing here.
    pub fn list_new(&self, args: &[&str], known: &[String]) -> Result<String> {
        let excluded: String = known.iter().map(|hash| format!("^{hash}\n")).collect();
        let args = [&["rev-list", "--ignore-missing", "--stdin"], args, &["--"]].concat();
        self.feed(&args, excluded.as_bytes())
    }

    /// The paths that are changed or untracked, as the user's own `git status` has them. A
    /// submodule with changes is one path.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.status(&[])
    }

    /// The same, in some files and folders.
    pub fn uncommitted_among(&self, paths: &[&str]) -> Result<Vec<String>> {
        self.status(&[&["--"], paths].concat())
    }

    /// Whether `git add` would skip a new file of this name.
    pub fn ignores(&self, path: &str) -> bool {
        self.holds(&["check-ignore", "--quiet", "--", path]).unwrap_or(false)
    }

    pub(super) fn status(&self, options: &[&str]) -> Result<Vec<String>> {
        const STATUS_COLUMNS: usize = 3;
        let args = ["status", "--porcelain", "--untracked-files=all", "--no-renames", "-z"];
        let lines = self.paths(&[&args, options].concat())?;
        Ok(lines.iter().filter_map(|line| line.get(STATUS_COLUMNS..)).map(String::from).collect())
    }

    /// Those of `paths` that the last commit holds just as they are.
    pub fn committed(&self, paths: &[&str]) -> Result<HashSet<String>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let list = [&["ls-tree", "-r", "--name-only", "-z", "HEAD", "--"], paths].concat();
        let in_last_commit: HashSet<String> = self.paths(&list)?.into_iter().collect();
        let changed = self.uncommitted_among(paths)?.into_iter().collect();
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

fn is_among(args: &[&str], commands: &str) -> bool {
    commands.split_whitespace().any(|command| command == subcommand(args))
}

/// Git names the lock's file in every language.
fn found_index_locked(finished: &Finished) -> bool {
    !finished.status.success() && String::from_utf8_lossy(&finished.stderr).contains("index.lock")
}

/// A failure in git's own words.
pub(super) fn complaint(args: &[&str], finished: &Finished) -> anyhow::Error {
    let said = if finished.stderr.is_empty() { &finished.stdout } else { &finished.stderr };
    let said = printable(String::from_utf8_lossy(said).trim(), MAX_COMPLAINT);
    let command = subcommand(args);
    if !said.is_empty() {
        return anyhow!("git {command}: {said}");
    }
    // Git always gives a reason of its own, but adds none to a hook's.
    let hook = match command {
        "worktree" => "the post-checkout hook",
        "commit" => "the pre-commit or commit-msg hook",
        _ => "a hook",
    };
    anyhow!("git {command} failed without a word ({}), as when {hook} fails", finished.status)
}

/// Whether it is a whole SHA-1 or SHA-256 name of an object.
pub fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
