//! The links in an agent's folders, as a dotfiles manager makes them.

use std::path::{Path, PathBuf};

use super::Carrier;
use crate::sandbox::exposed::join;
use crate::sandbox::home::{PREFERENCES, entries_in};
use crate::sandbox::{Mount, bwrap};

/// A link deeper in a folder than this came with a plugin, and was not made by the user.
const MAX_OWN_LINK_DEPTH: usize = 3;

impl Carrier<'_> {
    /// Follows the links in the agent's folders, and names a setting that is a link which may not
    /// be followed.
    pub fn follow_links(&mut self) {
        let needs = &self.run.needs;
        for name in needs.preferences.iter().chain(&needs.logins) {
            let path = self.run.users_path(name);
            let is_shown = self.run.sandbox.shared_home
                && path.canonicalize().is_ok_and(|real| self.shows(&real));
            if path.exists() && self.run.host_path(name).is_none() && !is_shown {
                self.left_out.insert(path);
            }
        }
        for folder in self.preference_folders() {
            self.follow_links_in(&folder, true);
        }
        // What the user has linked in may be anybody's work.
        for brought in self.mounts.clone() {
            self.follow_links_in(&brought, false);
        }
    }

    /// Each with the place where the sandbox sees it. A shared folder's other parts are the
    /// agent's own records.
    fn preference_folders(&self) -> Vec<Mount> {
        if !self.run.sandbox.shared_home {
            return self.agents.clone();
        }
        let folder = |name: &String| {
            let source = self.run.host_path(name).filter(|source| source.is_dir())?;
            Some(Mount { source, target: self.home.join(name), writable: true })
        };
        self.run.needs.preferences.iter().filter_map(folder).collect()
    }

    fn follow_links_in(&mut self, folder: &Mount, is_users: bool) {
        let entries = entries_in(folder.source.clone());
        for entry in entries.filter(walkdir::DirEntry::path_is_symlink) {
            let link = entry.path();
            let mut between = link.ancestors().skip(1).take(entry.depth() - 1);
            let is_in_clone = between.any(|folder| folder.join(".git").exists());
            let is_own = is_users && entry.depth() <= MAX_OWN_LINK_DEPTH && !is_in_clone;
            let Some(target) = destination(folder, link).and_then(|to| self.gap(&to, link)) else {
                continue;
            };
            // A link that climbs above the root could otherwise cover a folder of ours.
            let is_astray = target.starts_with("/run") && !target.starts_with(PREFERENCES);
            let covers_image = self.is_in_image() && bwrap::is_in_system(&target);
            if !is_own || is_astray || covers_image || !self.bring(link, target, None) {
                self.left_out.insert(link.into());
            }
        }
    }
}

/// Where a link in a mounted folder leads, as the sandbox sees it.
fn destination(folder: &Mount, link: &Path) -> Option<PathBuf> {
    let inside = folder.target.join(link.parent()?.strip_prefix(&folder.source).ok()?);
    Some(join(&inside, &link.read_link().ok()?))
}
