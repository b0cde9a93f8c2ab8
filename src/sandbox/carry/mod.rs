//! Brings along the files that an agent's settings need: what their links lead to, and the
//! programs that their commands run. Any other file of the user's stays outside, and is named.

mod links;
mod named;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::home::PREFERENCES;
use super::{Mount, Run, bwrap, tools};
use crate::config::SandboxKind;

const MAX_MOUNTS: usize = 200;

/// The work for one start of a sandbox.
pub struct Carrier<'a> {
    run: &'a Run,
    home: PathBuf,
    /// The agent's own folders.
    agents: Vec<Mount>,
    /// What else the sandbox has in any case.
    given: Vec<Mount>,
    /// All are read-only.
    mounts: Vec<Mount>,
    left_out: BTreeSet<PathBuf>,
}

impl<'a> Carrier<'a> {
    pub fn new(run: &'a Run) -> Carrier<'a> {
        let mut given = run.sandbox.mounts.clone();
        if run.sandbox.kind == SandboxKind::Bwrap {
            given.extend(tools::mounts(run));
        }
        Carrier {
            run,
            home: run.job.home(),
            agents: run.home_mounts(),
            given,
            mounts: Vec::new(),
            left_out: BTreeSet::new(),
        }
    }

    /// Whether the sandbox has the host's file at this path, or a copy of it.
    pub fn shows(&self, path: &Path) -> bool {
        let is_mounted = |mount: &Mount| path.starts_with(&mount.target);
        (self.run.sandbox.kind == SandboxKind::Bwrap && bwrap::is_in_system(path))
            || self.all_mounts().any(is_mounted)
            || self.is_preference(path)
    }

    fn all_mounts(&self) -> impl Iterator<Item = &Mount> {
        self.agents.iter().chain(&self.given).chain(&self.mounts)
    }

    fn is_preference(&self, path: &Path) -> bool {
        let needs = &self.run.needs;
        let is_at_usual_place = |name: &&String| self.run.users_path(name) == self.home.join(name);
        let mut names = needs.preferences.iter().chain(&needs.logins).filter(is_at_usual_place);
        !self.run.sandbox.shared_home && names.any(|name| path.starts_with(self.home.join(name)))
    }

    /// Where something would have to be mounted so that the sandbox finds `source` at `inside`.
    /// `None` if it does already, or if the host has no such thing either.
    fn gap(&self, inside: &Path, source: &Path) -> Option<PathBuf> {
        let real = source.canonicalize().ok()?;
        if !self.shows(inside) {
            return Some(inside.into());
        }
        // It may be a link. Those in the agent's folders are followed for their own sake.
        let is_settled = |mount: &Mount| {
            inside.starts_with(&mount.target)
                && (real.starts_with(&mount.source) || mount.target.starts_with(PREFERENCES))
        };
        let is_there =
            self.is_preference(inside) || self.all_mounts().any(is_settled) || self.shows(&real);
        (!is_there).then_some(real)
    }

    /// Mounts `source`, if `chooser`, the real path of the file that names it, has that right.
    fn bring(&mut self, source: &Path, target: PathBuf, chooser: Option<&Path>) -> bool {
        let exposed = &self.run.exposed;
        let real = exposed.resolve(source).filter(|real| {
            let is_chosen_well = chooser.is_none_or(|chooser| exposed.may_name(chooser, real));
            is_chosen_well && self.may_show(real) && self.can_mount(real, &target)
        });
        match real {
            Some(source) => {
                self.mounts.push(Mount { source, target, writable: false });
                true
            }
            None => false,
        }
    }

    /// Not a folder that holds the home or all of the agent's files, and nothing of ours.
    fn may_show(&self, real: &Path) -> bool {
        let real_of = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        let agents = self.run.needs.folders.iter().map(|name| self.run.users_path(name));
        let mut guarded = agents.chain([self.home.clone()]).chain(self.run.ours.clone());
        (real.is_file() || real.is_dir())
            && !guarded.any(|path| real_of(&path).starts_with(real))
            && !self.run.ours.iter().any(|ours| real.starts_with(real_of(ours)))
    }

    fn can_mount(&self, source: &Path, target: &Path) -> bool {
        let is_spellable = |path: &Path| {
            path.to_str().is_some_and(|text| !self.is_in_image() || !text.contains(':'))
        };
        // A second account's copy lies where the first account has its own file.
        let needs = &self.run.needs;
        let covers_copy = needs
            .preferences
            .iter()
            .chain(&needs.logins)
            .any(|name| self.home.join(name) == target && self.run.users_path(name).is_file());
        !covers_copy
            && self.mounts.len() < MAX_MOUNTS
            && is_spellable(source)
            && is_spellable(target)
    }

    fn is_in_image(&self) -> bool {
        self.run.sandbox.kind == SandboxKind::Podman
    }

    /// Brings a file or a folder that no sandbox can have chosen.
    pub fn bring_to_own_path(&mut self, path: &Path) {
        if self.gap(path, path).is_some_and(|target| !self.bring(path, target, None)) {
            self.left_out.insert(path.into());
        }
    }

    /// The mounts, without those that another one holds, and what is still missing.
    pub fn finish(mut self) -> (Vec<Mount>, Vec<PathBuf>) {
        let mut left_out = std::mem::take(&mut self.left_out);
        left_out.retain(|path| self.mounts.iter().all(|mount| mount.target != *path));
        self.mounts.sort_by(|one, other| one.target.cmp(&other.target));
        self.mounts.dedup_by(|later, earlier| later.target.starts_with(&earlier.target));
        (self.mounts, left_out.into_iter().collect())
    }
}
