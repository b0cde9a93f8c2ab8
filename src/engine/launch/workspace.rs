//! Where a session works: on the host or in a sandbox, in the user's checkout or in a worktree of
//! its own. This is settled once, when it is created.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Changes, Inputs, Launcher};
use crate::base::files::{expand_home, private_dir};
use crate::config::{Network, SandboxKind};
use crate::engine::Error;
use crate::engine::store::intents::{Intent, Operation};
use crate::engine::store::record::{Record, Spec};
use crate::repo::{Needs, Project, StartRequest, UnmergedWork, Worktree};
use crate::sandbox::{self, Mount, Sandbox};

/// This much of a session's id names its worktree's folder.
const ID_CHARS: usize = 8;

/// The user's choices for a new session. What is not chosen comes from the config.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceRequest {
    pub sandbox: Option<SandboxKind>,
    pub network: Option<Network>,
    pub worktree: bool,
    /// For the worktree.
    pub start: StartRequest,
    /// The worktree gets a stranger's files. So it shares nothing with the user's checkout, and none
    /// of the user's hooks and set-up runs in it.
    pub is_untrusted: bool,
}

/// The settling of one session's workspace.
pub struct Settling<'a> {
    pub launcher: &'a Launcher,
    pub inputs: &'a Inputs,
    pub request: &'a WorkspaceRequest,
    /// The session whose folder and sandbox the new one is to share.
    pub beside: Option<&'a Spec>,
}

impl Settling<'_> {
    /// For a worktree, the caller holds the project's lock.
    pub fn settle(&self, record: &mut Record, changes: &mut Changes) -> Result<()> {
        let inherited = self.beside.and_then(|other| other.sandbox.as_ref());
        if let Some(other) = self.beside.filter(|_| !self.request.worktree) {
            let spec = &mut record.spec;
            spec.dir.clone_from(&other.dir);
            spec.base.clone_from(&other.base);
            spec.project = Some(other.find_project().root);
            let inherited_kind = inherited.map(|sandbox| sandbox.kind);
            if self.request.sandbox.is_none() || self.request.sandbox == inherited_kind {
                spec.sandbox = inherited.map(|sandbox| Sandbox {
                    network: self.request.network.unwrap_or(sandbox.network),
                    ..sandbox.clone()
                });
                return Ok(());
            }
        }
        let config = &self.inputs.config.sandbox;
        let kind = self.request.sandbox.or(inherited.map(|sandbox| sandbox.kind));
        let kind = kind.unwrap_or(config.default);
        let is_sandboxed = kind != SandboxKind::None;
        ensure!(
            is_sandboxed || self.request.network.is_none_or(|network| network == Network::Open),
            "only a sandbox can limit the network; add --sandbox"
        );

        let project = Project::discover(&record.spec.dir);
        if project.git_dir.is_some() && record.spec.base.is_empty() {
            let main = self.launcher.projects.git(&project.checkout, &self.inputs.origin.env);
            // Without a commit, or without git, all that the checkout holds counts as changed.
            record.spec.base = main.head().unwrap_or_default();
        }
        let mut needs = Needs::default();
        if self.request.worktree {
            let private = is_sandboxed || self.request.is_untrusted;
            needs = self.add_worktree(record, &project, private, changes)?;
        } else if is_sandboxed && project.git_dir.is_some() {
            needs = self.needs_of_checkout(&project);
        }
        changes.warnings.extend(needs.warnings);
        if is_sandboxed {
            let network = self.request.network.or(inherited.map(|sandbox| sandbox.network));
            let (root, mounts) = self.root_and_mounts(&record.spec, &project, needs.mounts)?;
            let network = network.unwrap_or(config.network);
            record.spec.sandbox =
                Some(Sandbox { kind, network, root, mounts, shared_home: config.share_home });
        }
        Ok(())
    }

    fn add_worktree(
        &self,
        record: &mut Record,
        project: &Project,
        private: bool,
        changes: &mut Changes,
    ) -> Result<Needs> {
        let Record { spec, status } = record;
        let env = &self.inputs.origin.env;
        let worktrees = self.launcher.paths.state.join("worktrees");
        private_dir(&worktrees)?;
        let folder = worktrees.canonicalize()?.join(&spec.id.as_str()[..ID_CHARS]);
        let root = folder.join(project.root.file_name().unwrap_or("project".as_ref()));
        let name = match &spec.agent {
            Some(agent) if status.name.is_empty() => agent.as_str(),
            _ => &status.name,
        };
        let main = self.launcher.projects.git(&project.checkout, env);
        let start = self.request.start.resolve(&main, name)?;
        let worktree = Worktree::plan(&main, root.clone(), &start, private);
        spec.base.clone_from(&start.fork_point);

        let begun = Intent::new(&spec.id, Operation::CreateWorktree(worktree.clone()), env);
        self.launcher.intents.begin(&begun)?;
        let main = self.launcher.projects.git(&project.checkout, &begun.marked(env));
        changes.intent = Some(begun);
        let worktree = spec.worktree.insert(worktree);
        let is_trusted = !self.request.is_untrusted;
        let main = if is_trusted { main } else { main.without_hooks() };
        let needs = worktree.create(&main, &start)?;
        if is_trusted {
            worktree.copy_in(&main, &self.inputs.config.worktree.copy)?;
            status.set_up.clone_from(&self.inputs.config.worktree.setup);
        }

        let same_subfolder = root.join(spec.dir.strip_prefix(&project.checkout)?).canonicalize();
        spec.dir = same_subfolder.ok().filter(|dir| dir.starts_with(&root)).unwrap_or(root);
        spec.project = Some(project.root.clone());
        Ok(needs)
    }

    /// A sandbox is of use even where git does not work.
    fn needs_of_checkout(&self, project: &Project) -> Needs {
        let git = self.launcher.projects.git(&project.checkout, &self.inputs.origin.env);
        let mounted = sandbox::project_mounts_unchanged(&project.checkout);
        Needs::of_checkout(&git, &mounted).unwrap_or_else(|error| Needs {
            warnings: vec![format!("git may not work in the sandbox: {error:#}")],
            ..Needs::default()
        })
    }

    /// The checkout that a sandbox may write, and all that it sees.
    fn root_and_mounts(
        &self,
        spec: &Spec,
        project: &Project,
        mut for_git: Vec<Mount>,
    ) -> Result<(PathBuf, Vec<Mount>)> {
        let root = spec.worktree.as_ref().map_or(&project.checkout, |worktree| &worktree.dir);
        let mut mounts = match spec.worktree {
            Some(_) => vec![Mount::same(root, true)],
            None => sandbox::project_mounts(root),
        };
        let home = self.inputs.origin.env.home();
        let holds_project = |folder: &str| {
            let folder = expand_home(folder, &home).canonicalize();
            folder.is_ok_and(|folder| project.root.starts_with(folder))
        };
        for extra in &self.inputs.config.sandbox.mount {
            if extra.project.is_empty() || holds_project(&extra.project) {
                let target = expand_home(&extra.path, &home);
                let source = target
                    .canonicalize()
                    .with_context(|| format!("cannot mount {}", extra.path))?;
                // It may be one that git needs too, and Podman mounts nothing twice.
                for_git.retain(|mount| mount.target != target);
                mounts.push(Mount { source, target, writable: extra.writable });
            }
        }
        mounts.extend(for_git);
        Ok((root.clone(), mounts))
    }
}

impl Launcher {
    /// Refuses if removing the session would destroy commits or files.
    pub fn check_nothing_is_lost(&self, record: &Record) -> Result<(), Error> {
        let Record { spec, status } = record;
        let Some(worktree) = &spec.worktree else { return Ok(()) };
        let main = self.projects.git(&worktree.main, &spec.env);
        let own = self.projects.git(&worktree.dir, &spec.env);
        let name = status.name.clone();
        match worktree.unmerged_work(&main, &own) {
            Ok(work) if work == UnmergedWork::default() => Ok(()),
            Ok(work) => Err(Error::UnmergedWork { name, work }),
            Err(cause) => Err(Error::UncountedWork { name, cause }),
        }
    }

    /// Deletes the session's container and worktree.
    pub fn remove_workspace(&self, spec: &Spec) -> Result<()> {
        if let Some(sandbox) = &spec.sandbox {
            sandbox::release(sandbox, spec.id.as_str(), true, &spec.env)?;
        }
        self.remove_worktree(spec)
    }

    pub fn remove_worktree(&self, spec: &Spec) -> Result<()> {
        let Some(worktree) = &spec.worktree else { return Ok(()) };
        worktree.remove(&self.projects.git(&worktree.main, &spec.env).without_hooks())
    }
}
