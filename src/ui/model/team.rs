//! The team files of the project that the user is working in.

use super::Model;
use crate::api;
use crate::ui::ids::HostId;
use crate::ui::message::Outcome;

/// A project, by one of its folders.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectRef {
    pub host: HostId,
    pub dir: String,
}

impl ProjectRef {
    pub fn team_ref(&self) -> api::TeamRef {
        api::TeamRef { dir: self.dir.clone(), caller: None }
    }
}

/// How a project's team files stand, as its host last told.
pub struct TeamNews {
    pub project: ProjectRef,
    pub team: Outcome<api::Team>,
}

impl Model {
    /// That of the session that last had the focus, else that of the cockpit's own folder.
    pub fn latest_project(&self) -> ProjectRef {
        match self.latest() {
            Some(it) => ProjectRef { host: it.key.host.clone(), dir: it.project.clone() },
            None => ProjectRef { host: HostId::Main, dir: self.hosts.dir(&HostId::Main).into() },
        }
    }

    /// `None` until the host has told of the latest project.
    pub fn team(&self) -> Option<&Outcome<api::Team>> {
        let news = self.team_news.as_ref().filter(|news| news.project == self.latest_project())?;
        Some(&news.team)
    }
}
