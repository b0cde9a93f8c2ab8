//! Finds a submodule's repository by its name, which stays when its folder moves or is emptied.

use std::collections::BTreeMap;

use anyhow::Result;

use super::checked_out;
use crate::repo::{Git, Project, names};

/// The names that a commit's `.gitmodules` gives, by path.
pub struct Names(BTreeMap<String, String>);

impl Names {
    pub fn at(git: &Git, commit: &str) -> Result<Names> {
        let file = format!("--blob={commit}:.gitmodules");
        let args =
            ["config", &file, "--no-includes", "-z", "--get-regexp", r"^submodule\..*\.path$"];
        let listed = git.answer(&args)?.unwrap_or_default();
        let parse = |entry: &str| {
            let (name, path) = entry.strip_prefix("submodule.")?.split_once(".path\n")?;
            Some((path.into(), name.into()))
        };
        Ok(Names(listed.split('\0').filter_map(parse).collect()))
    }

    pub fn of<'a>(&'a self, path: &'a str) -> &'a str {
        self.0.get(path).map_or(path, String::as_str)
    }
}

/// The repositories of the user's submodules, by name. Any other repository among the user's
/// files is none of an agent's business, whatever its commits say.
#[derive(Default)]
pub struct Counterparts(BTreeMap<String, Git>);

impl Counterparts {
    pub fn in_checkout(main: &Git) -> Result<Counterparts> {
        let mut all = put_away(main)?;
        let names = Names::at(main, "HEAD")?;
        all.extend(checked_out(main)?.into_iter().map(|(path, git)| (names.of(&path).into(), git)));
        Ok(Counterparts(all))
    }

    pub fn get(&self, name: &str) -> Option<&Git> {
        self.0.get(name)
    }
}

/// By name, the repositories that `git submodule deinit` and `git rm` leave in git's own folder.
pub fn put_away(git: &Git) -> Result<BTreeMap<String, Git>> {
    let modules = git.git_dir()?.join("modules");
    let mut found = BTreeMap::new();
    if !modules.canonicalize().is_ok_and(|real| real == modules && git.may_see(&real)) {
        return Ok(found);
    }
    let git_dir_of = |(_, git): (String, Git)| Project::at(&git.dir)?.git_dir;
    let in_use: Vec<_> = checked_out(git)?.into_iter().filter_map(git_dir_of).collect();
    let mut folders = vec![modules.clone()];
    while let Some(folder) = folders.pop() {
        if !folder.join("HEAD").is_file() {
            // A name may have slashes.
            let entries = folder.read_dir()?.flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        } else if !in_use.contains(&folder) {
            let name = names::of_path(folder.strip_prefix(&modules)?);
            found.insert(name, git.in_git_dir(folder));
        }
    }
    Ok(found)
}
