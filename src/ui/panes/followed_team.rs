//! Keeps a pane on the team files of the project that last had the focus.

use super::team_files;
use crate::api;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::model::{Model, ProjectRef};
use crate::ui::request::TeamCall;
use crate::ui::widgets::last_part;

#[derive(Default)]
pub struct FollowedTeam {
    /// `None` until the pane is first refreshed.
    project: Option<ProjectRef>,
    /// How the files stood when the pane last asked for its content.
    read_for: Option<api::Team>,
}

/// Why a pane has to ask for its content.
#[derive(PartialEq)]
pub enum Due {
    First,
    Changed,
}

impl FollowedTeam {
    /// What the pane has to start afresh with, if the focus has gone to another project.
    pub fn moved(&self, model: &Model) -> Option<FollowedTeam> {
        let project = Some(model.latest_project());
        (self.project != project).then_some(FollowedTeam { project, read_for: None })
    }

    /// Tells of each change to the files once.
    pub fn take_due(&mut self, model: &Model) -> Option<Due> {
        let team = team_files::present(model).filter(|now| self.read_for.as_ref() != Some(now))?;
        match self.read_for.replace(team.clone()) {
            None => Some(Due::First),
            Some(_) => Some(Due::Changed),
        }
    }

    pub fn host(&self) -> Option<&HostId> {
        self.project.as_ref().map(|project| &project.host)
    }

    /// The main checkout's folder.
    pub fn root(&self) -> Option<String> {
        self.read_for.as_ref().map(|team| team.root.clone())
    }

    pub fn project_name(&self) -> &str {
        self.project.as_ref().map_or("", |project| last_part(&project.dir))
    }

    pub fn team_ref(&self) -> Option<api::TeamRef> {
        self.project.as_ref().map(ProjectRef::team_ref)
    }

    pub fn call(&self, call: TeamCall) -> Effects {
        Vec::from_iter(self.host().map(|host| Effect::call(host, call)))
    }
}
