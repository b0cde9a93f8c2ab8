//! The secret scan for a project: the user's policy, made stricter by the team's. What it finds
//! goes into the event log.

use std::path::Path;

use anyhow::Result;

use super::{Standing, Team, Teams};
use crate::base::Environment;
use crate::base::secrets::{Scanner, Secrets};
use crate::config::Protection;
use crate::engine::events::Event;
use crate::team::Snapshot;

impl Teams {
    /// `root` is the project's main checkout, if it has one here. A team's policy can only protect,
    /// so it needs no trust.
    pub fn secrets_policy(&self, root: Option<&Path>, env: &Environment) -> Result<Secrets> {
        let mut policy = self.settings.config_for(Protection::Secrets)?.secrets;
        let Some(root) = root else { return Ok(policy) };
        let team = self.at(root, env);
        let of_team = |files: Result<std::sync::Arc<Snapshot>>| {
            files.map_or(Secrets::STRICTEST, |files| files.secrets_policy())
        };
        if self.standing(root) != Standing::Off {
            policy = policy.at_least(&of_team(team.on_disk()));
        }
        // A sandbox could have deleted the file.
        if team.is_exposed() && self.ledger.get(root).is_some() {
            policy = policy.at_least(&of_team(team.committed()));
        }
        Ok(policy)
    }

    pub fn scanner(&self, root: Option<&Path>, env: &Environment) -> Result<Scanner> {
        Ok(self.scanner_with(&self.secrets_policy(root, env)?, root))
    }

    pub fn scanner_with(&self, policy: &Secrets, root: Option<&Path>) -> Scanner {
        let events = self.events.clone();
        let root = root.map(Path::to_owned);
        Scanner::new(policy).reporting_to(move |mode, findings| {
            events.record(Event::of_secrets(mode, findings).in_project(root.as_deref()));
        })
    }
}

impl Team {
    /// All that we write into a project passes it.
    pub fn scanner(&self) -> Result<Scanner> {
        self.teams.scanner(Some(&self.root), &self.env)
    }
}
