//! What a launcher can offer: agents and folders.

use std::path::Path;

use super::Server;
use crate::api;
use crate::config::Config;

const MAX_FOLDERS: usize = 2000;

pub fn choices(server: &Server, caller: api::Caller) -> api::Choices {
    let (catalog, origin) = (server.reload_catalog(), server.origin(Some(caller)));
    let mut agents: Vec<api::Agent> = catalog
        .iter()
        .filter(|(_, agent)| agent.is_interactive())
        .map(|(name, agent)| api::Agent {
            name: name.to_string(),
            title: agent.title.clone(),
            install: agent.install.clone(),
            installed: agent.is_installed(&origin.env, &origin.dir),
        })
        .collect();
    agents.sort_by_key(|agent| (!agent.installed, agent.name == "shell"));
    let mut problems = catalog.problems.clone();
    let config = Config::load(&server.paths, &mut problems).sandbox;
    let workplace = Some(api::Workplace {
        sandbox: super::word(config.default),
        network: super::word(config.network),
        worktree: false,
    });
    let recent_dirs =
        server.memory().recent_dirs.into_iter().filter(|dir| Path::new(dir).is_dir()).collect();
    api::Choices { agents, recent_dirs, problems, workplace }
}

pub fn folders(dir: &str) -> api::FolderList {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten().take(50 * MAX_FOLDERS);
    let mut names: Vec<String> = entries
        .filter(|entry| entry.path().is_dir())
        .flat_map(|entry| entry.file_name().into_string())
        .take(MAX_FOLDERS)
        .collect();
    names.sort();
    api::FolderList { names }
}
