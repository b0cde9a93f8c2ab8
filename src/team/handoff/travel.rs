//! How far the files of handoffs have come in git. Nothing is fetched.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::HANDOFFS;
use super::folder::{self, Folder, MAX_JSON_BYTES};
use super::listing::Repository;
use super::pickups::{MAX_PICKUPS, PICKUPS_FOLDER, PickupFile};
use crate::repo::{Git, is_hash};

/// Of the remotes' branches, this many are looked at, and the newest first.
const NEWEST_BRANCHES: [&str; 2] = ["--sort=-committerdate", "--count=500"];
/// Of those, this many that differ in their handoffs.
const MAX_TREES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Written,
    Committed,
    Pushed,
}

/// Paths are from the top of the checkout.
pub(super) struct Travel {
    repository: Repository,
    committed: HashSet<String>,
    /// The files on any remote branch, each with the hash of its content.
    pushed: BTreeMap<String, String>,
}

impl Travel {
    /// `paths` are the files of the checkout that will be asked about.
    pub fn survey(repository: Repository, paths: &[String]) -> Result<Travel> {
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        let committed = match repository.own.commit("HEAD")? {
            Some(_) => repository.own.committed(&paths)?,
            None => HashSet::new(),
        };
        Ok(Travel { pushed: files_on_remotes(&repository.with_remotes)?, committed, repository })
    }

    pub fn stage(&self, path: &str) -> Stage {
        if self.pushed.contains_key(path) {
            Stage::Pushed
        } else if self.committed.contains(path) {
            Stage::Committed
        } else {
            Stage::Written
        }
    }

    /// Whoever picks a handoff up usually pushes to a branch of their own.
    pub fn pickups_on_remotes(
        &self,
        folder: &Folder,
        known: &[(String, PickupFile)],
    ) -> Vec<(String, PickupFile)> {
        let prefix = folder.path(&format!("{PICKUPS_FOLDER}/"));
        let is_new = |path: &String| {
            path.starts_with(&prefix) && known.iter().all(|(other, _)| other != path)
        };
        let read = |(path, hash): (&String, &String)| {
            let git = &self.repository.with_remotes;
            let bytes = git.bytes(&["cat-file", "blob", hash], &[], MAX_JSON_BYTES).ok()?;
            Some((path.clone(), folder::parse_json(&bytes).ok()?))
        };
        let new = self.pushed.iter().filter(|(path, _)| is_new(path));
        new.take(MAX_PICKUPS).filter_map(read).collect()
    }

    /// The author of the last commit that changed a file.
    pub fn committer_of(&self, path: &str) -> Option<String> {
        self.committed.get(path)?;
        let file = format!(":(literal){path}");
        self.repository.own.run(&["log", "-1", "--format=%an", "HEAD", "--", &file]).ok()
    }
}

fn files_on_remotes(git: &Git) -> Result<BTreeMap<String, String>> {
    let format = format!("--format=%(objectname):{HANDOFFS}");
    let folders =
        git.run(&[&["for-each-ref"], &NEWEST_BRANCHES[..], &[&format, "refs/remotes"]].concat())?;
    let kinds = "--batch-check=%(objecttype) %(objectname)";
    let objects = git.feed(&["cat-file", kinds], format!("{folders}\n").as_bytes())?;
    let mut seen = HashSet::new();
    let trees = objects.lines().filter_map(|line| line.strip_prefix("tree "));

    let mut files = BTreeMap::new();
    for tree in trees.filter(|tree| is_hash(tree) && seen.insert(*tree)).take(MAX_TREES) {
        // Each entry is the mode, the kind and the hash, and after a tab the path.
        for entry in git.paths(&["ls-tree", "-r", "-z", tree])? {
            if let Some((about, path)) = entry.split_once('\t')
                && let Some((_, hash)) = about.split_once(" blob ")
                && is_hash(hash)
            {
                files.insert(format!("{HANDOFFS}/{path}"), hash.into());
            }
        }
    }
    Ok(files)
}
