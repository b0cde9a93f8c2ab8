//! Pushes a worktree's branch, after all that it points at: submodules' commits and LFS objects.

use anyhow::{Context, Result, ensure};

use super::storage::Storage;
use super::submodules::{self, Counterparts, Names};
use super::{Git, Worktree, fork};

pub struct Pushed {
    pub remote: String,
    /// The submodules whose remotes got the branch too.
    pub submodules: Vec<String>,
}

struct Push<'a> {
    branch: &'a str,
    /// The main checkout has files from the sandbox, which a hook may run.
    distrusts_hooks: bool,
    submodules: Vec<String>,
}

impl Worktree {
    /// What uses the network cannot be confined.
    pub(super) fn require_trusted(&self, main: &Git) -> Result<()> {
        ensure!(
            !main.is_confined(),
            "a sandbox could write the main repository's settings, so check them and push {} \
             yourself",
            self.branch
        );
        Ok(())
    }

    /// Pushes a commit from [`Self::collect`] as the worktree's branch.
    pub fn push(&self, main: &Git, commit: &str) -> Result<Pushed> {
        self.require_trusted(main)?;
        let distrusts_hooks = self.private && self.was_merged(main)?;
        let mut push = Push { branch: &self.branch, distrusts_hooks, submodules: Vec::new() };
        let remote = push.commit(main, commit, "")?;
        Ok(Pushed { remote, submodules: push.submodules })
    }

    /// Whether the main checkout has any commit that was collected from a private clone.
    fn was_merged(&self, main: &Git) -> Result<bool> {
        let tips = self.collected(main)?;
        let Some(oldest) = tips.last() else { return Ok(false) };
        let squashes = fork::squashes(main, "HEAD", oldest)?;
        for tip in &tips {
            let is_squashed = squashes.iter().any(|(_, last)| last == tip);
            if is_squashed || main.holds(&["merge-base", "--is-ancestor", tip, "HEAD"])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Push<'_> {
    /// Returns the remote. `top` is the repository's path in the outermost, with a slash.
    fn commit(&mut self, git: &Git, commit: &str, top: &str) -> Result<String> {
        let storage = Storage::of(git)?;
        let remote = choose_remote(&storage)?;
        let hook = PrePushHook::of(&storage)?;
        ensure!(
            !(hook.guards && self.distrusts_hooks),
            "the merge of {} may have changed your pre-push hook, or what that runs; check it, and \
             push the branch yourself",
            self.branch
        );
        let git = &if hook.guards { git.clone() } else { git.clone().without_hooks() };

        let published = git.tips(&["refs/remotes"])?;
        let names = Names::at(git, commit)?;
        let counterparts = Counterparts::in_checkout(storage.git)?;
        for path in submodules::pointers_set(git, &[commit], &published)?.into_keys() {
            if let Some(submodule) = counterparts.get(names.of(&path))
                && let Some(pointer) = submodules::pointer(git, commit, &path)?
            {
                let name = format!("{top}{path}");
                self.submodule(submodule, &pointer, &name).with_context(|| {
                    format!("{} was not pushed, as the submodule {name} must go first", self.branch)
                })?;
            }
        }
        let has_filter =
            storage.settings.iter().any(|setting| setting.key.starts_with("filter.lfs."));
        let uses_lfs = has_filter && !storage.lfs_object_folders()?.is_empty();
        if uses_lfs && !(hook.guards && hook.uploads) {
            git.run(&["lfs", "push", "--", &remote, commit])?;
        }

        let refspec = format!("{commit}:refs/heads/{}", self.branch);
        let args = ["push", "--quiet", "--recurse-submodules=no", "--", &remote, &refspec];
        let finished = git.finish(&args, &[], u64::MAX).with_context(|| {
            format!("the push did not finish, so {remote} may lack {}; push again", self.branch)
        })?;
        ensure!(finished.status.success(), super::git::complaint(&args, &finished));
        Ok(remote)
    }

    fn submodule(&mut self, git: &Git, pointer: &str, name: &str) -> Result<()> {
        if git.commit(pointer)?.is_none() || submodules::is_published(git, pointer)? {
            return Ok(());
        }
        // The agent may have fetched it.
        let remote = choose_remote(&Storage::of(git)?)?;
        let fetch = ["fetch", "--quiet", "--no-recurse-submodules", "--", &remote];
        git.clone().without_hooks().run(&fetch)?;
        // The remote may have it under a tag, or a branch that is not fetched.
        let listed = git.run(&["ls-remote", "--", &remote])?;
        let mut known = submodules::published_tips(git)?;
        known.extend(listed.lines().filter_map(|line| Some(line.split_once('\t')?.0.to_owned())));
        if !git.list_new(&["--max-count=1", pointer], &known)?.is_empty() {
            self.commit(git, pointer, &format!("{name}/"))?;
            self.submodules.push(name.into());
        }
        Ok(())
    }
}

pub(super) fn choose_remote(storage: &Storage) -> Result<String> {
    let preferred =
        storage.setting("remote.pushdefault").map_or("origin", |setting| &setting.value);
    let remotes = storage.git.run(&["remote"])?;
    let remote = remotes.lines().find(|remote| *remote == preferred).or(remotes.lines().next());
    Ok(remote.context("the repository has no remote")?.into())
}

/// What a repository's `pre-push` hook does.
struct PrePushHook {
    /// It has Git LFS upload its objects.
    uploads: bool,
    /// It does something else too, so it may refuse a push.
    guards: bool,
}

impl PrePushHook {
    fn of(storage: &Storage) -> Result<PrePushHook> {
        let script = storage.read(&storage.hooks_folder().join("pre-push"))?;
        let script = String::from_utf8_lossy(&script);
        let lines = script.lines().map(str::trim);
        let commands = || lines.clone().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let is_upload = |line: &str| line == r#"git lfs pre-push "$@""#;
        let is_from_lfs = |line: &str| is_upload(line) || line.starts_with("command -v git-lfs ");
        Ok(PrePushHook { uploads: commands().any(is_upload), guards: !commands().all(is_from_lfs) })
    }
}
