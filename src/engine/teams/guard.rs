//! Trusting a project, and raising and lifting its [`Guard`].

use std::path::Path;

use anyhow::{Context, Result};

use super::ledger::Guard;
use super::{Team, Teams};
use crate::base::Environment;
use crate::base::ids::SessionId;
use crate::engine::store::record::Spec;
use crate::sandbox::Mount;
use crate::team::Snapshot;

fn can_write(mounts: &[Mount], root: &Path) -> bool {
    let mut writable = mounts.iter().filter(|mount| mount.writable).map(|mount| &mount.source);
    writable.any(|folder| folder.starts_with(root) || root.starts_with(folder))
}

impl Teams {
    /// Must succeed before a sandbox with these mounts starts.
    pub fn guard_against(&self, id: &SessionId, mounts: &[Mount], env: &Environment) -> Result<()> {
        for root in self.ledger.roots().iter().filter(|root| can_write(mounts, root)) {
            let team = self.at(root, env);
            team.raise_guard(id)
                .context("no sandbox starts until the acceptances are on record")?;
        }
        Ok(())
    }

    /// For when a sandbox has been removed.
    pub fn lift_guards(&self, env: &Environment) {
        for root in self.ledger.roots() {
            if let Err(error) = self.at(&root, env).lift_guard() {
                tracing::warn!("cannot look at the acceptances in {}: {error:#}", root.display());
            }
        }
    }
}

impl Team {
    fn guard(&self) -> Option<Guard> {
        self.trust()?.guard.clone()
    }

    fn raise_guard(&self, writer: &SessionId) -> Result<()> {
        let _writing = self.lock();
        let mut guard = match self.guard() {
            Some(guard) if guard.writers.contains(writer) => return Ok(()),
            Some(guard) => guard,
            // What cannot be read is not vouched for.
            None => vouching_for(Guard::default(), &self.on_disk().unwrap_or_default()),
        };
        guard.writers.retain(|other| self.is_listed(other));
        guard.writers.insert(writer.clone());
        self.teams.ledger.update(&self.root, |trust| trust.guard = Some(guard))
    }

    fn is_listed(&self, session: &SessionId) -> bool {
        self.teams.sessions_dir.join(session.as_str()).exists()
    }

    /// Once no sandbox is left, and none has left an acceptance, what a pull brings counts again.
    pub fn lift_guard(&self) -> Result<()> {
        let _writing = self.lock();
        let Some(guard) = self.guard() else { return Ok(()) };
        if guard.writers.iter().any(|writer| self.is_listed(writer)) {
            return Ok(());
        }
        let is_clean = |files: &Snapshot| files.reviews.iter().all(|review| guard.believes(review));
        if is_clean(&*self.on_disk()?) && is_clean(&*self.committed()?) {
            self.teams.ledger.update(&self.root, |trust| trust.guard = None)?;
        }
        Ok(())
    }

    /// The user agrees to the team files, though to no acceptance that a sandbox could have left.
    /// `sessions` are all that are listed.
    pub fn agree(&self, sessions: &[Spec]) -> Result<()> {
        let writing = self.lock();
        if self.trust().is_none() {
            let writes = |spec: &&Spec| {
                spec.sandbox.as_ref().is_some_and(|sandbox| can_write(&sandbox.mounts, &self.root))
            };
            let mut guard = self.is_exposed().then(Guard::default);
            if let Some(guard) = &mut guard {
                guard.writers.extend(sessions.iter().filter(writes).map(|spec| spec.id.clone()));
            }
            self.teams.ledger.update(&self.root, |trust| trust.guard = guard)?;
        }
        drop(writing);
        self.lift_guard()
    }

    /// The user vouches for the acceptances that are committed. Returns how many did not count.
    pub fn confirm_committed(&self) -> Result<usize> {
        let writing = self.lock();
        let Some(guard) = self.guard() else { return Ok(0) };
        let files = self.committed()?;
        let confirmed = files.reviews.iter().filter(|review| !guard.believes(review)).count();
        let guard = vouching_for(guard, &files);
        self.teams.ledger.update(&self.root, |trust| trust.guard = Some(guard))?;
        drop(writing);
        self.lift_guard()?;
        Ok(confirmed)
    }

    /// The files of uncommitted acceptances that a sandbox could have written, by their entries.
    pub fn planted_acceptances(&self) -> Result<Vec<(String, String)>> {
        let believes = self.belief();
        let on_disk = self.on_disk()?;
        let mut planted: Vec<_> = on_disk.reviews.iter().filter(|it| !believes(it)).collect();
        if !planted.is_empty() {
            let committed = self.committed()?;
            let committed: std::collections::HashSet<_> =
                committed.reviews.iter().map(|review| &review.path).collect();
            planted.retain(|review| !committed.contains(&review.path));
        }
        Ok(planted.iter().map(|review| (review.entry.clone(), review.path.clone())).collect())
    }
}

fn vouching_for(mut guard: Guard, files: &Snapshot) -> Guard {
    for review in &files.reviews {
        guard.vouch_for(review);
    }
    guard
}
