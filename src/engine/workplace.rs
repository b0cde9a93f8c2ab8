//! Where a session works: on the host or in a sandbox, in the user's checkout or a worktree of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Server;
use super::store::record::Record;
use crate::agent::Agent;
use crate::api;
use crate::base::Environment;
use crate::base::files;
use crate::base::files::{expand_home, private_dir, remove_tree};
use crate::config::{Config, Network, Protection, SandboxKind};
use crate::conversation::ToolHome;
use crate::repo::{Git, Project, Worktree};
use crate::sandbox::{self, Mount, Sandbox};

/// The user's choices for a new session. What is not chosen comes from the config.
#[derive(Default)]
pub struct Wish {
    pub sandbox: Option<SandboxKind>,
    pub network: Option<Network>,
    pub worktree: bool,
    /// The session whose folder and sandbox it is to share.
    pub beside: Option<Record>,
}

impl Wish {
    pub fn of(place: Option<api::Workplace>, beside: Option<Record>) -> Result<Wish> {
        fn parse<T: std::str::FromStr<Err = crate::config::UnknownChoice>>(
            word: &str,
        ) -> Result<Option<T>> {
            Ok(if word.is_empty() { None } else { Some(word.parse()?) })
        }
        let place = place.unwrap_or_default();
        Ok(Wish {
            sandbox: parse(&place.sandbox)?,
            network: parse(&place.network)?,
            worktree: place.worktree,
            beside,
        })
    }
}

impl Server {
    /// An editor needs no protection, and may be how the user mends the config.
    pub(super) fn launch_config(&self, record: &Record) -> Result<Config> {
        if record.transient {
            return Ok(self.config());
        }
        Ok(Config::load_for(&self.paths, Protection::Launch)?)
    }

    /// Git for a checkout. Once a sandbox could write any part of its repository, it is confined for good.
    pub(super) fn git(&self, checkout: &Path, env: &Environment) -> Git {
        let (git, exposed) = (Git::new(checkout, env), self.memory().exposed);
        let mut mounts = sandbox::project_mounts_unchanged(checkout);
        let overlaps = |exposed: &&Vec<Mount>| {
            exposed.iter().any(|theirs| {
                theirs.writable && mounts.iter().any(|ours| ours.source.starts_with(&theirs.source))
            })
        };
        let Some(theirs) = exposed.iter().find(overlaps) else { return git };
        mounts.extend(
            theirs
                .iter()
                .filter(|mount| {
                    !mount.writable && mount.source.ends_with("objects") && mount.source.exists()
                })
                .cloned(),
        );
        git.confined(mounts, self.config().sandbox.image)
    }
}

impl Record {
    pub fn project(&self) -> Project {
        let mut project =
            Project::discover(self.sandbox.as_ref().map_or(&self.dir, |sandbox| &sandbox.root));
        // A sandbox could make its folder look like part of another repository.
        if let Some(sandbox) =
            self.sandbox.as_ref().filter(|sandbox| sandbox.root != project.checkout)
        {
            project = Project {
                root: sandbox.root.clone(),
                checkout: sandbox.root.clone(),
                ..Project::default()
            };
        }
        Project { root: self.project.clone().unwrap_or(project.root), ..project }
    }

    pub fn has_private_home(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| !sandbox.shared_home)
    }

    /// Where the agent's own files are to be looked for.
    pub fn tool_home(&self, session_dir: &Path) -> ToolHome {
        if self.has_private_home() {
            ToolHome::Private(sandbox::private_home(session_dir))
        } else {
            ToolHome::User(self.env.clone())
        }
    }

    pub fn agent_name(&self) -> Option<crate::base::ids::AgentName> {
        (!self.agent.is_empty()).then(|| self.agent.as_str().into())
    }
}

/// Gives a new session its worktree and sandbox.
pub fn settle(
    server: &Arc<Server>,
    record: &mut Record,
    wish: Wish,
    env: &Environment,
) -> Result<()> {
    let config = server.launch_config(record)?;
    if let Some(other) = wish.beside.as_ref().filter(|_| !wish.worktree) {
        (record.dir, record.base, record.project) =
            (other.dir.clone(), other.base.clone(), Some(other.project().root));
        if wish
            .sandbox
            .is_none_or(|kind| other.sandbox.as_ref().is_some_and(|sandbox| sandbox.kind == kind))
        {
            record.sandbox = other.sandbox.clone();
            record
                .sandbox
                .iter_mut()
                .for_each(|sandbox| sandbox.network = wish.network.unwrap_or(sandbox.network));
            return Ok(());
        }
    }
    let inherited = wish.beside.as_ref().and_then(|other| other.sandbox.as_ref());
    let kind =
        wish.sandbox.or(inherited.map(|sandbox| sandbox.kind)).unwrap_or(config.sandbox.default);
    ensure!(
        kind != SandboxKind::None || wish.network.is_none_or(|network| network == Network::Open),
        "only a sandbox can limit the network; add --sandbox"
    );
    let project = Project::discover(&record.dir);
    let (main, mut root) = (server.git(&project.checkout, env), project.checkout.clone());
    if project.git_dir.is_some() && record.base.is_empty() {
        record.base = main.head().unwrap_or_default();
    }
    let mut mounts = Vec::new();
    if wish.worktree {
        let folder = server.paths.state.join("worktrees").join(&record.id[..8]);
        private_dir(&folder)?;
        let folder = folder.canonicalize()?;
        root = folder.join(project.root.file_name().unwrap_or("project".as_ref()));
        let name = [&record.name, &record.agent]
            .into_iter()
            .find(|name| !name.is_empty())
            .cloned()
            .unwrap_or_default();
        let private = kind != SandboxKind::None;
        let worktree = Worktree::plan(&main, root.clone(), &name, private)
            .inspect_err(|_| _ = remove_tree(&folder))?;
        let worktree = record.worktree.insert(worktree);
        worktree.create(&main)?;
        worktree.copy_in(&main, &config.worktree.copy)?;
        record.dir = Some(root.join(record.dir.strip_prefix(&project.checkout)?))
            .and_then(|dir| dir.canonicalize().ok())
            .filter(|dir| dir.starts_with(&root))
            .unwrap_or(root.clone());
        (record.project, record.set_up) =
            (Some(project.root.clone()), config.worktree.setup.clone());
        if private {
            mounts = vec![
                Mount::same(&root, true),
                Mount::same(shared_objects(&root, &project)?, false),
            ];
        }
    }
    if kind != SandboxKind::None {
        if mounts.is_empty() {
            mounts = sandbox::project_mounts(&root);
        }
        let home = env.home();
        for extra in config.sandbox.mount.iter().filter(|extra| {
            extra.project.is_empty()
                || expand_home(&extra.project, &home)
                    .canonicalize()
                    .is_ok_and(|only| project.root.starts_with(only))
        }) {
            let target = expand_home(&extra.path, &home);
            mounts.push(Mount {
                source: target
                    .canonicalize()
                    .with_context(|| format!("cannot mount {}", extra.path))?,
                target,
                writable: extra.writable,
            });
        }
        let network = wish
            .network
            .or(inherited.map(|sandbox| sandbox.network))
            .unwrap_or(config.sandbox.network);
        record.sandbox =
            Some(Sandbox { kind, network, root, mounts, shared_home: config.sandbox.share_home });
    }
    Ok(())
}

/// The objects that a fresh private clone borrows, if they are the main repository's own.
fn shared_objects(clone: &Path, project: &Project) -> Result<PathBuf> {
    let objects = Path::new(files::read_beneath(clone, ".git/objects/info/alternates")?.0.trim())
        .canonicalize()?;
    let is_its_own = sandbox::project_mounts_unchanged(&project.checkout)
        .iter()
        .any(|mount| objects.starts_with(&mount.source));
    ensure!(
        is_its_own,
        "the repository keeps its objects outside of itself, in {}, so a sandbox gets no worktree of it",
        objects.display()
    );
    Ok(objects)
}

/// The environment inside a sandbox.
pub fn inner_env(
    server: &Server,
    record: &Record,
    sandbox: &Sandbox,
    agent: &Agent,
    env: &Environment,
) -> Environment {
    let (config, own_tools) = (
        server.config().sandbox,
        ["PATH", "SHELL", "USER", "LOGNAME", "RUSTUP_HOME", "NVM_DIR", "PYENV_ROOT"],
    );
    let named = agent.sandbox.variables.iter().chain(&config.variables).map(String::as_str);
    let mut inner = env.only(
        &named
            .chain(sandbox::VARIABLES)
            .chain(own_tools.into_iter().filter(|_| sandbox.kind == SandboxKind::Bwrap))
            .collect::<Vec<_>>(),
    );
    inner.set("HOME", env.home());
    if sandbox.kind == SandboxKind::Podman {
        inner = inner.without_locale();
        inner.set("SHELL", "/bin/bash");
        inner.set("USER", "agent");
    }
    let main = record.worktree.as_ref().map_or(&sandbox.root, |worktree| &worktree.main);
    Git::new(main, env)
        .identity()
        .into_iter()
        .chain(agent.sandbox.env.clone())
        .for_each(|(name, value)| inner.set(&name, value));
    inner
}

/// Puts a command into the session's sandbox. Returns the command that starts that, and adds to `env` what it needs.
pub fn enclose(
    server: &Arc<Server>,
    record: &Record,
    sandbox: &Sandbox,
    agent: &Agent,
    job: sandbox::Job,
    interactive: bool,
    env: &mut Environment,
) -> Result<Vec<String>> {
    let (config, mut needs) = (server.config().sandbox, agent.sandbox.clone());
    let endpoints = job
        .env
        .iter()
        .filter(|(name, _)| name.ends_with("_URL"))
        .filter_map(|(_, url)| sandbox::host_of(url));
    needs.hosts.extend(endpoints.chain(config.allow));
    let moved = agent.moved_folders(env);
    let run = sandbox::Run {
        sandbox: sandbox.clone(),
        id: record.id.clone(),
        session_dir: server.session_dir(&record.id),
        needs,
        tools: server.catalog().iter().flat_map(|(_, agent)| agent.sandbox.tools.clone()).collect(),
        project_tables: server
            .catalog()
            .iter()
            .flat_map(|(_, agent)| agent.sandbox.project_tables.clone())
            .collect(),
        moved,
        image: config.image,
        interactive,
        job,
        ours: [&server.paths.state, &server.paths.config, &server.paths.run]
            .map(PathBuf::clone)
            .into(),
    };
    run.check(env)?;
    server.update_memory(|memory| {
        memory.exposed.retain(|mounts| {
            *mounts != sandbox.mounts && mounts.first().is_some_and(|root| root.source.exists())
        });
        memory.exposed.push(sandbox.mounts.clone());
    });
    env.set(sandbox::warden::VARIABLE, serde_json::to_string(&run)?);
    Ok(vec![
        sandbox::warden::install(&server.paths.state)?.to_string_lossy().into(),
        "sandbox".into(),
        "warden".into(),
    ])
}

/// Refuses, with their count, if removing the session would destroy commits or files.
pub fn check_nothing_is_lost(server: &Server, record: &Record) -> Result<()> {
    let Some(worktree) = &record.worktree else { return Ok(()) };
    let counted = worktree.unmerged_work(
        &server.git(&worktree.main, &record.env),
        &server.git(&worktree.dir, &record.env),
    );
    let crate::repo::UnmergedWork { commits, files } = counted.with_context(|| {
        format!("cannot tell what work `{}` has; --discard deletes it all", record.name)
    })?;
    let count =
        |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    if commits + files > 0 {
        let status = tonic::Status::failed_precondition(format!(
            "`{}` has {} and {}; --discard deletes them",
            record.name,
            count(commits, "unmerged commit"),
            count(files, "uncommitted file")
        ));
        let work = api::UnmergedWork { commits: commits as u64, files: files as u64 };
        return Err(api::with_detail(status, api::error_detail::Kind::UnmergedWork(work)).into());
    }
    Ok(())
}

/// Deletes the session's container and worktree.
pub fn vacate(server: &Server, record: &Record) -> Result<()> {
    if let Some(sandbox) = &record.sandbox {
        sandbox::release(sandbox, &record.id, true, &record.env)?;
    }
    record.worktree.iter().try_for_each(|worktree| {
        worktree.remove(&server.git(&worktree.main, &record.env).without_hooks())
    })
}
