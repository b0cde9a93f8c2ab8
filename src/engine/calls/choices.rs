//! What a launcher can offer: agents, folders and branches.

use std::path::{Path, PathBuf};

use super::{Call, Caller};
use crate::agent::Agent;
use crate::base::ids::AgentName;
use crate::config::{Network, SandboxKind};
use crate::engine::Result;
use crate::engine::launch::{ClientProcess, Inputs};
use crate::engine::worker::on_worker;
use crate::repo;

const MAX_FOLDERS: usize = 2000;
/// Of the entries of a folder, this many are looked at.
const MAX_ENTRIES: usize = 100_000;

pub struct Choices {
    /// Installed ones first.
    pub agents: Vec<AgentChoice>,
    pub recent_dirs: Vec<String>,
    /// The repositories beside those, and beside the client's folder.
    pub nearby_dirs: Vec<PathBuf>,
    /// In the user's config and agent files.
    pub mistakes: Vec<String>,
    /// What the config asks for.
    pub sandbox: SandboxKind,
    pub network: Network,
}

pub struct AgentChoice {
    pub name: AgentName,
    pub title: String,
    pub install: String,
    pub is_installed: bool,
}

impl Caller {
    pub async fn choices(&self, client: ClientProcess) -> Result<Choices> {
        let is_limited = self.permit(Call::GetChoices)?.is_limited();
        let client = self.client(client)?;
        let engine = self.engine.clone();
        on_worker(move || {
            let inputs = engine.launcher.read_inputs_leniently(client);
            let mut recent_dirs = engine.preferences.get().recent_dirs;
            if is_limited {
                let known = engine.known_folders();
                recent_dirs = known.iter().map(|dir| dir.to_string_lossy().into()).collect();
            }
            recent_dirs.retain(|dir| Path::new(dir).is_dir());
            let nearby_dirs =
                if is_limited { Vec::new() } else { nearby(&inputs.origin.dir, &recent_dirs) };
            Ok(Choices {
                agents: agents(&inputs, |agent| agent.is_interactive() || agent.starts_headless()),
                recent_dirs,
                nearby_dirs,
                mistakes: inputs.mistakes,
                sandbox: inputs.config.sandbox.default,
                network: inputs.config.sandbox.network,
            })
        })
        .await
    }

    /// The names of the folders in one. Empty if it cannot be read.
    pub async fn list_folders(&self, dir: PathBuf) -> Result<Vec<String>> {
        self.permit(Call::ListFolders)?;
        on_worker(move || {
            let entries = std::fs::read_dir(dir).into_iter().flatten().flatten().take(MAX_ENTRIES);
            let folders = entries.filter(|entry| entry.path().is_dir());
            let names = folders.filter_map(|folder| folder.file_name().into_string().ok());
            let mut names: Vec<String> = names.take(MAX_FOLDERS).collect();
            names.sort();
            Ok(names)
        })
        .await
    }

    /// Those of the repository that a folder is in. Empty if it is in none.
    pub async fn list_branches(&self, dir: String, client: ClientProcess) -> Result<Vec<String>> {
        self.permit(Call::ListBranches)?;
        let (project, env) = self.find_checkout(dir, client).await?;
        if project.git_dir.is_none() {
            return Ok(Vec::new());
        }
        let projects = self.engine.projects.clone();
        on_worker(move || Ok(repo::branches(&projects.git(&project.checkout, &env))?)).await
    }
}

/// Blocks.
fn nearby(own_dir: &Path, recent_dirs: &[String]) -> Vec<PathBuf> {
    let mut known = vec![own_dir.to_owned()];
    known.extend(recent_dirs.iter().map(PathBuf::from));
    let mut nearby = repo::repositories_near(&known);
    nearby.retain(|dir| !known.contains(dir));
    nearby
}

pub(super) fn agents(
    Inputs { catalog, origin, .. }: &Inputs,
    is_wanted: fn(&Agent) -> bool,
) -> Vec<AgentChoice> {
    let mut choices = Vec::new();
    for (name, agent) in catalog.iter().filter(|(_, agent)| is_wanted(agent)) {
        choices.push(AgentChoice {
            name: name.clone(),
            title: agent.title.clone(),
            install: agent.install.clone(),
            is_installed: agent.is_installed(&origin.env, &origin.dir),
        });
    }
    choices.sort_by_key(|choice| (!choice.is_installed, choice.name.as_str() == "shell"));
    choices
}
