//! Trusting a project, and raising and lifting its [`Guard`].

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::ledger::Guard;
use super::{Standing, Team, Teams};
use crate::base::Environment;
use crate::base::ids::SessionId;
use crate::engine::store::record::Spec;
use crate::sandbox::Mount;
use crate::team::{Snapshot, files};

pub fn can_write(mounts: &[Mount], root: &Path) -> bool {
    let mut writable = mounts.iter().filter(|mount| mount.writable).map(|mount| &mount.source);
    writable.any(|folder| folder.starts_with(root) || root.starts_with(folder))
}

impl Teams {
    /// Must succeed before a sandbox with these mounts starts. `own` is its project, which the user
    /// may come to trust later.
    pub fn guard_against(
        &self,
        id: &SessionId,
        own: &Path,
        mounts: &[Mount],
        env: &Environment,
    ) -> Result<()> {
        let mut roots = self.ledger.roots();
        roots.extend((self.standing(own) == Standing::Untrusted).then(|| own.into()));
        for root in roots.iter().filter(|root| can_write(mounts, root)) {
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
            None if self.trust().is_none() && self.is_exposed() => Guard::default(),
            // What cannot be read is not vouched for.
            None => {
                let mut guard = vouching_for(Guard::default(), &self.on_disk().unwrap_or_default());
                let tickets = self.tickets_as_written(None).unwrap_or_default();
                for (id, _, hash) in tickets.persons_files() {
                    guard.vouch_for_file(id, hash);
                }
                guard
            }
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
        let trust = self.trust().unwrap_or_default();
        let Some(guard) = &trust.guard else { return Ok(()) };
        if guard.writers.iter().any(|writer| self.is_listed(writer)) {
            return Ok(());
        }
        let is_clean = |files: &Snapshot| files.reviews.iter().all(|review| guard.believes(review));
        let tickets = self.tickets_as_written(None)?;
        if is_clean(&*self.on_disk()?)
            && is_clean(&*self.committed()?)
            && tickets.persons_files().all(|(id, _, hash)| guard.believes_file(id, hash))
        {
            self.teams.ledger.update(&self.root, |trust| trust.guard = None)?;
        }
        Ok(())
    }

    /// The user agrees to the team files, though to no acceptance that a sandbox could have left.
    /// `sessions` are all that are listed.
    pub fn agree(&self, sessions: &[Spec]) -> Result<()> {
        let writing = self.lock();
        let is_new = self.trust().is_none();
        let writes = |spec: &&Spec| {
            spec.sandbox.as_ref().is_some_and(|sandbox| can_write(&sandbox.mounts, &self.root))
        };
        self.teams.ledger.update(&self.root, |trust| {
            trust.is_pending = false;
            if is_new && self.is_exposed() {
                let writers = sessions.iter().filter(writes).map(|spec| spec.id.clone());
                trust.guard.get_or_insert_default().writers.extend(writers);
            }
        })?;
        drop(writing);
        self.lift_guard()
    }

    /// How many of the acceptances among `files` do not count.
    pub fn count_doubted(&self, files: &Snapshot) -> usize {
        let believes = self.belief();
        files.reviews.iter().filter(|review| !believes(review)).count()
    }

    pub fn is_guarded(&self) -> bool {
        self.trust().map_or(self.is_exposed(), |trust| trust.guard.is_some())
    }

    /// The user vouches for the acceptances that are committed. Returns how many did not count.
    pub fn confirm_committed(&self) -> Result<usize> {
        let writing = self.lock();
        let Some(guard) = self.guard() else { return Ok(0) };
        let files = self.committed()?;
        let mut confirmed = self.count_doubted(&files);
        let mut guard = vouching_for(guard, &files);
        let tickets = self.tickets_as_written(None)?;
        let committed = self.committed_ticket_files()?;
        for (id, path, hash) in tickets.persons_files() {
            if committed.contains(path) && !guard.believes_file(id, hash) {
                guard.vouch_for_file(id, hash);
                confirmed += 1;
            }
        }
        self.teams.ledger.update(&self.root, |trust| trust.guard = Some(guard))?;
        drop(writing);
        self.lift_guard()?;
        Ok(confirmed)
    }

    fn committed_ticket_files(&self) -> Result<HashSet<String>> {
        if !self.has_repository() || self.git.commit("HEAD")?.is_none() {
            return Ok(HashSet::new());
        }
        self.git.committed(&[&files::spelled(&self.root, files::TICKETS)])
    }

    /// The files of uncommitted acceptances that a sandbox could have written, by their entries.
    pub fn planted_acceptances(&self) -> Result<Vec<(String, String)>> {
        let believes = self.belief();
        let on_disk = self.on_disk()?;
        let mut planted: Vec<_> = on_disk.reviews.iter().filter(|it| !believes(it)).collect();
        if !planted.is_empty() {
            let committed = self.committed()?;
            let committed: HashSet<_> =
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
