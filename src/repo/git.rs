//! Runs git in a checkout: on the host, or confined where a sandbox could have written the repository.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::base::Environment;
use crate::base::text::printable;
use crate::config::Image;
use crate::sandbox::{self, Mount};

const MAX_OUTPUT: u64 = 64 << 20;

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    env: Environment,
    /// All that it may see, if it is confined.
    confined: Option<(Vec<Mount>, Image)>,
    hooks: bool,
}

impl Git {
    pub fn new(dir: &Path, env: &Environment) -> Git {
        Git { dir: dir.into(), env: env.clone(), confined: None, hooks: true }
    }

    pub fn confined(self, mounts: Vec<Mount>, image: Image) -> Git {
        Git { confined: Some((mounts, image)), hooks: false, ..self }
    }

    pub fn is_confined(&self) -> bool {
        self.confined.is_some()
    }

    /// Lets it see a path outside of the repository.
    pub fn also(mut self, path: &Path, writable: bool) -> Git {
        self.confined.iter_mut().for_each(|(mounts, _)| mounts.push(Mount::same(path, writable)));
        self
    }

    /// For files that came from elsewhere: a repository may keep its hooks among them.
    pub fn without_hooks(self) -> Git {
        Git { hooks: false, ..self }
    }

    /// The user's name and address, as the variables that give them to a git that cannot see the user's config.
    pub fn identity(&self) -> Vec<(String, String)> {
        let ask = |key: &str| {
            Some(
                String::from_utf8(
                    self.env
                        .command("git")
                        .args(["config", "--get", key])
                        .current_dir(&self.dir)
                        .output()
                        .ok()?
                        .stdout,
                )
                .ok()?
                .trim()
                .to_owned(),
            )
        };
        let known = [("NAME", "user.name"), ("EMAIL", "user.email")]
            .into_iter()
            .filter_map(|(part, key)| Some((part, ask(key).filter(|value| !value.is_empty())?)));
        known
            .flat_map(|(part, value)| {
                ["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_{part}"), value.clone()))
            })
            .collect()
    }

    fn command(&self, args: &[&str]) -> Result<Command> {
        let mut git = self.env.command("git");
        if let Some((mounts, image)) = &self.confined {
            let words = sandbox::confine(mounts, &self.dir, image, &self.env)?;
            git = self.env.command(&words[0]);
            if words[0] == "bwrap" {
                git.env_clear().envs(self.env.get("PATH").map(|path| ("PATH", path)));
            }
            git.args(&words[1..]).arg("git").envs(
                if ["commit", "merge", "am"].contains(&args[0]) {
                    self.identity()
                } else {
                    Vec::new()
                },
            );
        }
        // Looking must not take the index's lock from an agent, or start the repository's file monitor.
        git.args([
            "--no-optional-locks",
            "--literal-pathspecs",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
        ]);
        git.args(if self.hooks { &[][..] } else { &["-c", "core.hooksPath=/dev/null"] }).args(args);
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
            .iter()
            .for_each(|name| _ = git.env_remove(name));
        git.env("GIT_TERMINAL_PROMPT", "0")
            .current_dir(&self.dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Ok(git)
    }

    /// At most `limit` bytes of its output. If there is more, git is ended and one byte more is returned.
    pub fn bytes(&self, args: &[&str], input: &[u8], limit: u64) -> Result<Vec<u8>> {
        let mut child: Child = self.command(args)?.spawn().context("cannot run git")?;
        let ((stdin, stdout), stderr) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take())
            .context("git has no pipes")?;
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        std::thread::scope(|scope| {
            scope.spawn(move || { stdin }.write_all(input));
            scope.spawn(|| stderr.take(1 << 20).read_to_end(&mut errors));
            _ = stdout.take(limit.saturating_add(1)).read_to_end(&mut output);
            if output.len() as u64 > limit {
                _ = child.kill();
            }
        });
        let complaint =
            String::from_utf8_lossy(if errors.is_empty() { &output } else { &errors }).into_owned();
        // Outside of the index, a difference counts as a failure.
        let differs = args.contains(&"--no-index") && errors.is_empty();
        ensure!(
            child.wait()?.success() || differs || output.len() as u64 > limit,
            "git {}: {}",
            args[0],
            printable(complaint.trim(), 1000)
        );
        Ok(output)
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, &[], MAX_OUTPUT)?)
            .trim_end_matches('\n')
            .into())
    }

    /// The paths that a command prints with `-z`.
    pub fn paths(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(String::from).collect())
    }

    pub fn head(&self) -> Result<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"])
            .ok()
            .filter(|hash| is_hash(hash))
            .context("the repository has no commit yet")
    }

    /// The paths that are changed or untracked.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let lines =
            self.paths(&["status", "--porcelain", "--untracked-files=all", "--no-renames", "-z"])?;
        Ok(lines.iter().filter_map(|line| Some(line.get(3..)?.to_owned())).collect())
    }

    /// Those of `paths` that the last commit holds just as they are.
    pub fn committed(&self, paths: &[&str]) -> HashSet<String> {
        let names = |command: &[&str]| -> HashSet<String> {
            let listed = (!paths.is_empty()).then(|| {
                self.paths(&[command, &["--name-only", "-z", "HEAD", "--"], paths].concat())
            });
            listed.into_iter().flatten().flatten().collect()
        };
        &names(&["ls-tree", "-r"]) - &names(&["diff", "--no-renames", "--no-ext-diff"])
    }
}

pub fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
