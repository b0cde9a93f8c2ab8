//! An agent's file names its files by their usual paths in the home. Variables may have moved them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where folders and files really are, by their usual paths in the home.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MovedFolders(BTreeMap<String, PathBuf>);

impl MovedFolders {
    pub fn insert(&mut self, usual: &str, actual: PathBuf) {
        self.0.insert(usual.into(), actual);
    }

    /// The usual path of a folder that was moved to `actual`.
    pub fn usual_of(&self, actual: &Path) -> Option<&str> {
        self.0.iter().find(|(_, moved)| *moved == actual).map(|(usual, _)| usual.as_str())
    }

    /// Where the user has what is usually at `path` in `home`.
    pub fn locate(&self, home: &Path, path: &str) -> PathBuf {
        // A path sorts after the folders that hold it, so the closest comes first.
        let moved = self.0.iter().rev().find_map(|(usual, actual)| {
            let rest = Path::new(path).strip_prefix(usual).ok()?;
            Some(actual.components().chain(rest.components()).collect())
        });
        moved.unwrap_or_else(|| home.join(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_move_counts() {
        let mut moved = MovedFolders::default();
        let at = |moved: &MovedFolders, path| moved.locate("/h".as_ref(), path).into_os_string();
        assert_eq!(at(&moved, ".bot/a"), "/h/.bot/a");
        for (usual, actual) in [("", "/other"), (".bot", "/w"), (".bot.json", "/w/b.json")] {
            moved.insert(usual, actual.into());
        }
        assert_eq!(at(&moved, ".bot/a"), "/w/a");
        assert_eq!(at(&moved, ".bot.json"), "/w/b.json");
        assert_eq!(at(&moved, ".bottle"), "/other/.bottle");
    }
}
