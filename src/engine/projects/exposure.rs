//! `exposed.json`: every folder that a sandbox has been able to write.
//!
//! A sandbox can plant settings in a repository that make git run its code. That stays after its
//! session has gone, so git in such a repository is confined for good. If this file is lost after a
//! sandbox has run, nobody knows which repositories those are, and git is confined in all of them.
//! Everything here blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::engine::problems::Problems;
use crate::engine::store::{self, PreferenceStore, Unusable};
use crate::repo::Project;
use crate::sandbox::{self, Mount};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    /// An earlier ledger was lost, so any folder may have been exposed.
    in_doubt: bool,
    /// The mounts of each sandbox so far.
    sandboxes: Vec<Vec<Mount>>,
}

/// In the copy in `state.json`, doubt is a sandbox that could write everything.
fn everything() -> Vec<Mount> {
    vec![Mount::same("/", true)]
}

fn writable(mounts: &[Mount]) -> impl Iterator<Item = &Path> {
    mounts.iter().filter(|mount| mount.writable).map(|mount| mount.source.as_path())
}

impl Ledger {
    /// Joins all that is known at start-up. `copy` is the one in `state.json`.
    fn rebuild(
        stored: &Result<Ledger, Unusable>,
        copy: Option<Vec<Vec<Mount>>>,
        has_had_sandbox: bool,
    ) -> Ledger {
        let in_doubt = match (stored, &copy) {
            (Ok(stored), _) => stored.in_doubt,
            (Err(Unusable::Missing), Some(copy)) => copy.contains(&everything()),
            (Err(_), _) => has_had_sandbox,
        };
        let mut ledger = Ledger { in_doubt, sandboxes: Vec::new() };
        let stored = stored.iter().flat_map(|stored| stored.sandboxes.clone());
        for mounts in stored.chain(copy.into_iter().flatten()) {
            if mounts != everything() {
                ledger.add(&mounts);
            }
        }
        ledger
    }

    fn add(&mut self, mounts: &[Mount]) {
        if !self.sandboxes.iter().any(|known| known == mounts) {
            self.sandboxes.push(mounts.into());
        }
    }

    /// The sandboxes that could write a part of one of these folders, or all of it.
    fn touching(&self, folders: &[PathBuf]) -> Vec<&[Mount]> {
        let touches = |exposed: &Path| {
            folders.iter().any(|folder| folder.starts_with(exposed) || exposed.starts_with(folder))
        };
        let all = self.sandboxes.iter().map(Vec::as_slice);
        all.filter(|mounts| writable(mounts).any(touches)).collect()
    }
}

#[derive(Clone)]
pub struct Exposure {
    ledger: Arc<Mutex<Ledger>>,
    state: PathBuf,
    preferences: PreferenceStore,
}

impl Exposure {
    /// `of_sessions` are the mounts of the sandboxes that are still listed.
    pub fn load(
        state: &Path,
        preferences: PreferenceStore,
        of_sessions: &[&[Mount]],
        problems: &Problems,
    ) -> Exposure {
        let exposure = Exposure { ledger: Arc::default(), state: state.into(), preferences };
        let path = exposure.path();
        let stored = store::read::<Ledger>(&path);
        // Every sandbox starts from a copy of this program in `tools`.
        let has_had_sandbox = !of_sessions.is_empty() || state.join("tools").exists();
        let copy = exposure.preferences.get().exposed;
        let mut ledger = Ledger::rebuild(&stored, copy, has_had_sandbox);
        for mounts in of_sessions {
            ledger.add(mounts);
        }
        match &stored {
            Ok(_) | Err(Unusable::Missing) => {}
            Err(cause) => problems.report_loss(store::set_aside(&path, cause)),
        }
        if ledger.in_doubt {
            problems.report(format!(
                "the record of what sandboxes could write was lost, so git runs in a sandbox in \
                 every repository, and pushes nothing. Once you have checked their `.git/config`, \
                 set `in_doubt` to false in {} and run `agents server upgrade`",
                path.display()
            ));
        }
        if stored.as_ref().ok() != Some(&ledger)
            && let Err(error) = exposure.write(&ledger)
        {
            problems.report(format!("{error:#}"));
        }
        exposure.adopt(&mut exposure.ledger.lock(), ledger);
        exposure
    }

    fn path(&self) -> PathBuf {
        self.state.join("exposed.json")
    }

    fn write(&self, ledger: &Ledger) -> Result<()> {
        store::replace(&self.path(), store::to_json(ledger))
    }

    fn adopt(&self, current: &mut Ledger, ledger: Ledger) {
        let mut copy = ledger.sandboxes.clone();
        copy.extend(ledger.in_doubt.then(everything));
        self.preferences.update(|preferences| preferences.exposed = Some(copy));
        *current = ledger;
    }

    /// Must succeed before a sandbox with these mounts starts.
    pub fn add(&self, mounts: &[Mount]) -> Result<()> {
        let mut current = self.ledger.lock();
        let mut ledger = current.clone();
        // Only our own worktrees are gone for certain. Any other folder may come back.
        let worktrees = self.state.join("worktrees").canonicalize().ok();
        let is_gone = |path: &Path| {
            worktrees.as_ref().is_some_and(|ours| path.starts_with(ours)) && !path.exists()
        };
        ledger.sandboxes.retain(|known| !writable(known).all(is_gone));
        ledger.add(mounts);
        self.write(&ledger).context("no sandbox starts until what it can write is on record")?;
        self.adopt(&mut current, ledger);
        Ok(())
    }

    /// All that sandboxes have been able to write.
    pub fn folders(&self) -> sandbox::Exposed {
        let ledger = self.ledger.lock();
        let doubt = ledger.in_doubt.then(everything);
        let all = ledger.sandboxes.iter().chain(&doubt).flat_map(|mounts| writable(mounts));
        let mut folders: Vec<PathBuf> = all.map(PathBuf::from).collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        sandbox::Exposed(folders)
    }

    /// All that git may see in a checkout, if it must be confined there.
    pub fn confinement(&self, checkout: &Path) -> Option<Vec<Mount>> {
        let mut mounts = sandbox::project_mounts_unchanged(checkout);
        let mut folders: Vec<PathBuf> = mounts.iter().map(|mount| mount.source.clone()).collect();
        // The checkout's `.git` may lead to a repository that does not point back.
        folders.extend(Project::discover(checkout).git_dir);

        let ledger = self.ledger.lock().clone();
        let sandboxes = ledger.touching(&folders);
        if sandboxes.is_empty() && !ledger.in_doubt {
            return None;
        }
        // Git needs what it borrows from outside, such as objects, as its own sandboxes had that.
        let is_own = |path: &Path| folders.iter().any(|folder| folder == path);
        let own = sandboxes.iter().filter(|theirs| writable(theirs).any(is_own));
        for mount in own.copied().flatten() {
            let is_borrowed =
                !mount.writable && !folders.iter().any(|own| mount.source.starts_with(own));
            if is_borrowed && mount.is_real() && !mounts.contains(mount) {
                mounts.push(mount.clone());
            }
        }
        Some(mounts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sandbox(writable: &str) -> Vec<Mount> {
        vec![Mount::same(writable, true), Mount::same("/shared/objects", false)]
    }

    #[test]
    fn a_folder_is_exposed_from_above_and_from_below() {
        let ledger = Ledger { in_doubt: false, sandboxes: vec![sandbox("/src/api")] };
        let is_exposed = |folder: &str| !ledger.touching(&[folder.into()]).is_empty();
        assert_eq!(["/src/api", "/src/api/vendor", "/src"].map(is_exposed), [true; 3]);
        assert_eq!(["/src/api2", "/shared"].map(is_exposed), [false; 2]);
    }

    #[test]
    fn a_lost_ledger_means_doubt_once_there_has_been_a_sandbox() {
        for lost in [Unusable::Missing, Unusable::Damaged(String::new())] {
            let lost = Err(lost);
            assert!(Ledger::rebuild(&lost, None, true).in_doubt);
            assert!(!Ledger::rebuild(&lost, None, false).in_doubt);
        }
    }

    #[test]
    fn the_copy_stands_in_for_a_missing_ledger_and_keeps_its_doubt() {
        let missing = Err(Unusable::Missing);
        let ledger = Ledger::rebuild(&missing, Some(vec![sandbox("/a")]), true);
        assert_eq!(ledger, Ledger { in_doubt: false, sandboxes: vec![sandbox("/a")] });
        assert!(Ledger::rebuild(&missing, Some(vec![everything()]), true).in_doubt);
    }

    #[test]
    fn the_ledger_alone_can_lift_the_doubt() {
        let stored = Ok(Ledger { in_doubt: false, sandboxes: vec![sandbox("/a")] });
        let ledger = Ledger::rebuild(&stored, Some(vec![sandbox("/b"), everything()]), true);
        let sandboxes = vec![sandbox("/a"), sandbox("/b")];
        assert_eq!(ledger, Ledger { in_doubt: false, sandboxes });
    }
}
