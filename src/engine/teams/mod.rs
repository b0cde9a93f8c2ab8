//! The engine's way to a project's team files. It decides which of them count.
//!
//! An agent can write any file in its checkout. So agents are given only what the main checkout
//! has, and only as it is committed if a sandbox can write there. Everything here blocks.

mod claims;
mod guard;
mod knowledge;
mod ledger;
mod secrets;
mod sockets;
mod tickets;
mod traces;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::{Mutex, MutexGuard};

use super::events::EventLog;
use super::problems::Problems;
use super::projects::Projects;
use super::settings::Settings;
use crate::base::Environment;
use crate::config::Paths;
use crate::repo::Git;
use crate::team::knowledge::{Knowledge, Review};
use crate::team::{self, Cache, Snapshot, Source, files};
pub use claims::{Start, step_to_start};
pub use guard::can_write;
pub use knowledge::{Added, Author};
use ledger::{Ledger, Trust};
pub use sockets::{Sockets, TeamSocket};
pub use tickets::Changed;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// It has no `team.toml`.
    #[default]
    Off,
    /// The user has not agreed to them on this machine.
    Untrusted,
    On,
}

/// What is kept of one checkout between calls.
#[derive(Default)]
struct Kept {
    disk: Mutex<Cache>,
    committed: Mutex<Cache>,
    tickets: Mutex<team::tickets::Cache>,
    /// Held by whoever writes a team file, from the reading that the write rests on.
    writing: Mutex<()>,
}

#[derive(Clone)]
pub struct Teams {
    pub sockets: Sockets,
    /// Held while an ended session is distilled, so that stopping many starts one agent at a time.
    pub distilling: Arc<tokio::sync::Mutex<()>>,
    pub(super) ledger: Ledger,
    projects: Projects,
    settings: Settings,
    sessions_dir: PathBuf,
    events: EventLog,
    kept: Arc<Mutex<HashMap<PathBuf, Arc<Kept>>>>,
}

impl Teams {
    pub fn load(
        paths: &Paths,
        projects: Projects,
        settings: Settings,
        events: EventLog,
        problems: &Problems,
    ) -> Teams {
        Teams {
            sockets: Sockets::new(paths.sessions()),
            distilling: Arc::default(),
            ledger: Ledger::load(&paths.state, problems),
            projects,
            settings,
            events,
            sessions_dir: paths.sessions(),
            kept: Arc::default(),
        }
    }

    /// The main checkouts of the projects whose team files the user has agreed to.
    pub fn trusted_roots(&self) -> Vec<PathBuf> {
        self.ledger.agreed.borrow().clone()
    }

    pub fn standing(&self, root: &Path) -> Standing {
        if files::find(root, files::SETTINGS).is_none() {
            Standing::Off
        } else if !self.ledger.is_agreed(root) {
            Standing::Untrusted
        } else {
            Standing::On
        }
    }

    /// For the user, who may look before they trust.
    pub fn open(&self, root: &Path, env: &Environment) -> Result<Team> {
        if self.standing(root) == Standing::Off {
            bail!("{} has no team files; `agents team init` sets them up", root.display());
        }
        Ok(self.at(root, env))
    }

    pub fn open_trusted(&self, root: &Path, env: &Environment) -> Result<Team> {
        let team = self.open(root, env)?;
        if !self.ledger.is_agreed(root) {
            bail!("{}", untrusted(root));
        }
        Ok(team)
    }

    /// Whether or not it has team files yet.
    pub fn at(&self, root: &Path, env: &Environment) -> Team {
        let mut all = self.kept.lock();
        all.retain(|root, kept| Arc::strong_count(kept) > 1 || root.is_dir());
        let kept = all.entry(root.into()).or_default().clone();
        drop(all);
        Team {
            root: root.into(),
            git: self.projects.git(root, env),
            env: env.clone(),
            base: None,
            kept,
            teams: self.clone(),
        }
    }

    /// For a run, which needs no trust, since the user has asked for its persona by name. With a
    /// `base`, the files in force are those of that commit.
    pub fn open_for_run(&self, root: &Path, base: Option<&str>, env: &Environment) -> Result<Team> {
        let Some(base) = base else { return self.open(root, env) };
        Ok(Team { base: Some(base.into()), ..self.at(root, env) })
    }

    /// The tickets in a run's temporary checkout, which are those of its base.
    pub fn tickets_of_copy(&self, checkout: &Path) -> Result<Arc<team::tickets::Tickets>> {
        team::tickets::Cache::default().read(checkout, None)
    }
}

pub fn untrusted(root: &Path) -> String {
    format!(
        "the team files of {} are not used until you agree to them with `agents team trust`",
        root.display()
    )
}

/// The team files of one checkout.
pub struct Team {
    pub root: PathBuf,
    pub git: Git,
    env: Environment,
    /// The commit whose files are in force in the place of the checkout's.
    base: Option<String>,
    kept: Arc<Kept>,
    teams: Teams,
}

/// The team files as one party may see them.
pub struct View {
    pub files: Arc<Snapshot>,
    pub knowledge: Knowledge,
}

impl View {
    /// What a person has to mend.
    pub fn problems(&self) -> Vec<String> {
        [self.files.warnings(), self.knowledge.clashes()].concat()
    }
}

impl Team {
    /// A sandbox has been able to write the checkout.
    pub fn is_exposed(&self) -> bool {
        self.git.is_confined() && self.base.is_none()
    }

    pub fn has_repository(&self) -> bool {
        self.root.join(".git").exists()
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.has_repository() && self.git.ignores(path)
    }

    pub fn lock(&self) -> MutexGuard<'_, ()> {
        self.kept.writing.lock()
    }

    /// For a change that no watch on a folder sees.
    pub fn tell_watchers(&self) {
        self.teams.ledger.changed.send_replace(());
    }

    pub fn on_disk(&self) -> Result<Arc<Snapshot>> {
        checked(self.kept.disk.lock().read(Source::Disk(&self.root))?)
    }

    fn committed(&self) -> Result<Arc<Snapshot>> {
        if !self.has_repository() {
            return Ok(Arc::default());
        }
        checked(self.kept.committed.lock().read(Source::Committed(&self.git, "HEAD"))?)
    }

    /// The files that reach agents.
    pub fn in_force(&self) -> Result<Arc<Snapshot>> {
        match &self.base {
            Some(base) => checked(Cache::default().read(Source::Committed(&self.git, base))?),
            None if self.is_exposed() => self.committed(),
            None => self.on_disk(),
        }
    }

    pub fn for_people(&self) -> Result<View> {
        Ok(self.view(self.on_disk()?))
    }

    pub fn for_agents(&self) -> Result<View> {
        let View { files, knowledge } = self.view(self.in_force()?);
        Ok(View { files, knowledge: knowledge.without_proposals() })
    }

    fn view(&self, files: Arc<Snapshot>) -> View {
        // Asked after the files were read, since a guard is on record before its sandbox starts.
        View { knowledge: Knowledge::of(&files, self.belief()), files }
    }

    /// Says which reviews count.
    pub fn belief(&self) -> impl Fn(&Review) -> bool + use<> {
        let trust = self.trust();
        let is_exposed = self.is_exposed();
        move |review| match &trust {
            Some(trust) => trust.guard.as_ref().is_none_or(|guard| guard.believes(review)),
            None => !is_exposed || !review.accepts(),
        }
    }

    fn trust(&self) -> Option<Arc<Trust>> {
        self.teams.ledger.get(&self.root)
    }

    pub fn distilled_messages(&self, conversation: &str) -> u64 {
        self.trust().and_then(|trust| trust.distilled.get(conversation).copied()).unwrap_or(0)
    }

    pub fn note_distilled(&self, conversation: &str, messages: u64) -> Result<()> {
        /// One that is forgotten is only distilled again.
        const MAX_NOTED: usize = 1000;
        self.teams.ledger.update(&self.root, |trust| {
            if trust.distilled.len() >= MAX_NOTED {
                trust.distilled.pop_first();
            }
            trust.distilled.insert(conversation.into(), messages);
        })
    }
}

fn checked(files: Arc<Snapshot>) -> Result<Arc<Snapshot>> {
    if let Some(settings) = &files.settings {
        settings.check_version()?;
    }
    Ok(files)
}
