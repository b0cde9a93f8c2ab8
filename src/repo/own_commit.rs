//! Commits that are no person's. They are put together here, so that git asks for no name and no
//! signature.

use anyhow::Result;

use super::Git;
use crate::base::clock;

pub(super) const NAME: &str = "agents";
pub(super) const EMAIL: &str = "agents@localhost";

pub(super) struct OwnCommit<'a> {
    pub tree: &'a str,
    pub parents: Vec<&'a str>,
    pub message: &'a str,
}

impl OwnCommit<'_> {
    /// Returns its hash, and moves no reference.
    pub fn write(&self, git: &Git) -> Result<String> {
        self.write_dated(git, clock::now() / 1000)
    }

    pub fn write_dated(&self, git: &Git, unix_seconds: i64) -> Result<String> {
        let OwnCommit { tree, parents, message } = self;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let signer = format!("{NAME} <{EMAIL}> {unix_seconds} +0000");
        let commit =
            format!("tree {tree}\n{parents}author {signer}\ncommitter {signer}\n\n{message}\n");
        store(git, commit.as_bytes())
    }
}

/// Adds a whole commit object to the repository, and returns its hash.
pub(super) fn store(git: &Git, commit: &[u8]) -> Result<String> {
    git.feed(&["hash-object", "-t", "commit", "-w", "--stdin"], commit)
}
