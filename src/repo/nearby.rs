//! Finds the repositories that lie beside some known folders. It reads folders, and so blocks.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Project;

const MAX_FOUND: usize = 300;
/// Of the entries of one folder, this many are looked at.
const MAX_ENTRIES: usize = 2000;
/// The launcher waits for this search, and a folder may be on a slow mount.
const TIME_LIMIT: Duration = Duration::from_millis(300);

/// Looks one level deep: beside each of `known` that is in a repository, and inside each other
/// one. Those near the first come first.
pub fn repositories_near(known: &[PathBuf]) -> Vec<PathBuf> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut searched = Vec::new();
    let mut found = Vec::new();
    for dir in known {
        if found.len() >= MAX_FOUND || Instant::now() >= deadline {
            break;
        }
        let project = Project::discover(dir);
        let beside = project.git_dir.and(project.root.parent());
        // A home that is kept in git may still hold repositories.
        let inside = Some(dir.as_path()).filter(|dir| beside.is_none() || *dir != project.root);
        for folder in [beside, inside].into_iter().flatten() {
            if !searched.iter().any(|other| other == folder) {
                found.extend(repositories_in(folder, deadline));
                searched.push(folder.to_owned());
            }
        }
    }
    found.truncate(MAX_FOUND);
    found
}

fn repositories_in(folder: &Path, deadline: Instant) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let mut found: Vec<PathBuf> = entries
        .take_while(|_| Instant::now() < deadline)
        .filter(|entry| entry.file_name().to_str().is_some_and(|name| !name.starts_with('.')))
        .map(|entry| entry.path())
        .filter(|path| path.join(".git").exists())
        .collect();
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repository(path: PathBuf) -> PathBuf {
        std::fs::create_dir_all(path.join(".git")).unwrap();
        std::fs::write(path.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        path
    }

    #[test]
    fn it_looks_beside_repositories_and_inside_other_folders_but_no_deeper() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let [api, web, blog] = ["src/api", "src/web", "notes/blog"].map(|it| repository(at(it)));
        for unwanted in ["src/.hidden", "src/old/deep", "elsewhere/other"] {
            repository(at(unwanted));
        }
        let known = [api.join("lib"), web.clone(), at("notes"), at("gone")];
        assert_eq!(repositories_near(&known), [api, web, blog]);
    }

    #[test]
    fn a_huge_folder_gives_a_bounded_answer() {
        let root = tempfile::tempdir().unwrap();
        for number in 0..MAX_FOUND + 20 {
            repository(root.path().join(number.to_string()));
        }
        assert!((1..=MAX_FOUND).contains(&repositories_near(&[root.path().into()]).len()));
    }
}
