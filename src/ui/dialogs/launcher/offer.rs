//! What the launcher has to choose from on one host. Folders are written as they are shown.

use std::path::Path;

use super::query::Launch;
use crate::api;
use crate::ui::ids::HostId;
use crate::ui::model::{Model, Session};

const HOME: &str = "~";

#[derive(Default)]
pub struct Offer {
    pub agents: Vec<api::Agent>,
    /// Those in use, then the recent ones.
    pub folders: Vec<String>,
    /// The repositories beside those.
    pub nearby: Vec<String>,
    /// The command line gave the folder, so no others are offered.
    is_folder_given: bool,
    /// The checkouts in which an agent is running.
    busy_checkouts: Vec<String>,
    /// The folder in which a path is being completed.
    pub listing: Option<Listing>,
}

pub struct Listing {
    pub dir: String,
    /// `None` until the server has said.
    pub subfolders: Option<Vec<String>>,
}

/// A session in a worktree of ours stands for its project.
fn folder_of(session: &Session) -> &str {
    if session.dir.starts_with(&session.project) { &session.dir } else { &session.project }
}

fn is_agent_at_work(session: &Session) -> bool {
    session.runs_agent() && !session.has_ended() && !session.branch.is_empty()
}

impl Offer {
    /// As much as the cockpit knows before it asks the server.
    pub fn new(model: &Model, host: &HostId) -> Offer {
        let shown = |path: &str| model.hosts.abbreviate(host, path);
        let mut offer = Offer::default();
        let here = shown(model.hosts.dir(host));
        if here != HOME {
            offer.add_folder(here);
        }
        if let Some(session) = model.current().filter(|session| session.key.host == *host) {
            offer.add_folder(shown(folder_of(session)));
        }
        for session in model.sessions.iter() {
            if session.key.host == *host && is_agent_at_work(session) {
                offer.busy_checkouts.push(shown(&session.checkout));
            }
        }
        offer
    }

    pub fn limit_to(&mut self, folder: String) {
        self.folders = vec![folder];
        self.is_folder_given = true;
    }

    pub fn take_choices(&mut self, choices: &api::Choices, model: &Model, host: &HostId) {
        self.agents.clone_from(&choices.agents);
        if self.is_folder_given {
            return;
        }
        for dir in &choices.recent_dirs {
            self.add_folder(model.hosts.abbreviate(host, dir));
        }
        self.add_folder(HOME.into());
        let nearby = choices.nearby_dirs.iter().map(|dir| model.hosts.abbreviate(host, dir));
        self.nearby = nearby.filter(|folder| !self.folders.contains(folder)).collect();
    }

    fn add_folder(&mut self, folder: String) {
        if !self.folders.contains(&folder) {
            self.folders.push(folder);
        }
    }

    pub fn subfolders(&self) -> &[String] {
        self.listing.as_ref().and_then(|listing| listing.subfolders.as_deref()).unwrap_or_default()
    }

    pub fn is_loading(&self) -> bool {
        let awaits_listing = self.listing.as_ref().is_some_and(|it| it.subfolders.is_none());
        self.agents.is_empty() || awaits_listing
    }

    /// Whether that would start an agent where another one already works.
    pub fn is_crowded(&self, launch: &Launch) -> bool {
        let mut busy = self.busy_checkouts.iter();
        launch.agents.iter().any(|agent| agent != "shell")
            && busy.any(|busy| Path::new(&launch.folder).starts_with(busy))
    }
}
