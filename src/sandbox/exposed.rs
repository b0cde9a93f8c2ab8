//! What a sandbox can write must not choose what of the user's the next sandbox is given.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As many as the kernel follows for one path.
const MAX_LINKS: usize = 40;

/// The folders that some sandbox has been able to write. The root stands for "nobody knows".
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exposed(pub Vec<PathBuf>);

impl Exposed {
    pub fn holds(&self, real: &Path) -> bool {
        self.0.iter().any(|folder| real.starts_with(folder))
    }

    /// Whether the file or link at `from` may name `to`. Both are real paths.
    pub fn may_name(&self, from: &Path, to: &Path) -> bool {
        let mut around = self.0.iter().filter(|folder| from.starts_with(folder));
        around.all(|folder| folder.parent().is_some() && to.starts_with(folder))
    }

    /// The real path. `None` if there is none, or if a link on the way leads out of an exposed
    /// folder.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut links = Vec::new();
        let real = follow(PathBuf::new(), path, &mut links)?;
        links.iter().all(|link| self.may_name(link, &real)).then_some(real)
    }
}

/// Walks `path` from the real folder `at`, and notes each link that it passes.
fn follow(mut at: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> Option<PathBuf> {
    for part in path.components() {
        let next = join(&at, part.as_ref());
        if !next.symlink_metadata().ok()?.is_symlink() {
            at = next;
        } else if links.len() < MAX_LINKS {
            let text = next.read_link().ok()?;
            links.push(next);
            at = follow(at, &text, links)?;
        } else {
            return None;
        }
    }
    Some(at)
}

/// Joins two paths, and works out `.` and `..` without looking at the disk.
pub fn join(folder: &Path, path: &Path) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = joined.pop(),
            _ => joined.push(part),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[test]
    fn a_link_in_an_exposed_folder_leads_only_within_it() {
        let scene = Scene::new("");
        scene.write("home/secret", "");
        scene.write("project/file", "");
        scene.link("project/within", "project/file");
        scene.link("project/out", "home/secret");
        scene.link("home/alias", "project");
        scene.link("home/circle", "home/circle");
        let exposed = Exposed(vec![scene.path("project")]);
        let resolve = |path: &str| exposed.resolve(&scene.path(path));
        assert_eq!(resolve("home/alias/within"), Some(scene.path("project/file")));
        assert_eq!(resolve("home/alias/../home/./secret"), Some(scene.path("home/secret")));
        for path in ["project/out", "home/alias/out", "home/circle", "home/gone"] {
            assert_eq!(resolve(path), None, "{path}");
        }
        assert_eq!(Exposed(vec!["/".into()]).resolve(&scene.path("project/within")), None);
    }
}
