//! Finds the user's tools that a bubblewrap sandbox needs besides the system's folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Exposed, Mount, Run, bwrap};

/// Where version managers keep programs, under the home. Their folders with credentials are left
/// out. An agent's own folders are in its file.
const TOOL_HOMES: &str = "\
    .rustup .nvm .pyenv .rbenv .asdf .volta .sdkman/candidates .bun/install/global .deno/bin \
    .local/pipx .local/share/pipx .local/share/mise .local/share/uv/tools .local/share/uv/python \
    .local/share/fnm .local/share/pnpm .config/mise .tool-versions";

/// The folders on the PATH, with what their programs need beside them, all read-only.
pub fn mounts(run: &Run) -> Vec<Mount> {
    let home = run.job.home();
    let is_there_anyway = |path: &Path| bwrap::is_in_system(path) && !path.starts_with(&home);
    // What a sandbox can write must not choose what is mounted.
    let is_writable = |path: &Path| {
        run.sandbox.mounts.iter().any(|mount| mount.writable && path.starts_with(&mount.source))
    };
    // Nor must a link in the project, or one that an earlier sandbox could have made.
    let mut foreign = run.exposed.clone();
    foreign.0.push(run.source.clone());
    foreign.0.retain(|folder| folder.parent().is_some());
    let is_wanted = |path: &Path| {
        !is_there_anyway(path) && !is_writable(path) && foreign.resolve(path).is_some()
    };

    let tool_homes = TOOL_HOMES.split_whitespace().chain(run.tools.iter().map(String::as_str));
    let mut found: BTreeSet<PathBuf> = tool_homes.map(|name| home.join(name)).collect();
    let search_path = run.job.env.get("PATH").map_or("", String::as_str);
    for dir in std::env::split_paths(search_path) {
        if dir.is_absolute() && is_wanted(&dir) {
            found.extend(linked_programs(&dir, &foreign));
            found.extend(libraries_beside(&dir, &home));
            found.insert(dir);
        }
    }
    found.retain(|path| path.exists() && !home.starts_with(path) && is_wanted(path));
    found
        .iter()
        .filter(|path| !path.ancestors().skip(1).any(|parent| found.contains(parent)))
        .map(|path| Mount::same(path, false))
        .collect()
}

/// What the links in a folder lead to. A Node program comes with its outermost `node_modules`.
fn linked_programs(dir: &Path, foreign: &Exposed) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(dir) else { return Vec::new() };
    let with_modules = |program: PathBuf| {
        let modules = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        modules.unwrap_or(&program).to_owned()
    };
    entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_symlink())
        .filter_map(|link| foreign.resolve(&link))
        .filter(|program| program.is_file())
        .map(with_modules)
        .collect()
}

/// The `lib` beside a `bin`. The one directly in the home may hold anything.
fn libraries_beside(dir: &Path, home: &Path) -> Option<PathBuf> {
    (dir.ends_with("bin") && dir.parent() != Some(home)).then(|| dir.with_file_name("lib"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[track_caller]
    fn assert_tools(scene: &mut Scene, search_path: &[&str], expected: &[&str]) {
        let search_path = std::env::join_paths(search_path.iter().map(|dir| scene.path(dir)));
        scene.run.job.env.insert("PATH".into(), search_path.unwrap().into_string().unwrap());
        let expected: Vec<Mount> =
            expected.iter().map(|path| Mount::same(scene.path(path), false)).collect();
        assert_eq!(mounts(&scene.run), expected);
    }

    #[test]
    fn a_folder_on_the_path_brings_its_libraries_and_what_its_links_lead_to() {
        let mut scene = Scene::new("");
        scene.write("home/.npm/lib/a", "");
        scene.write("home/lib/private", "");
        scene.write("home/js/node_modules/tool/node_modules/cli", "");
        scene.link("home/.npm/bin/tool", "home/js/node_modules/tool/node_modules/cli");
        scene.link("home/bin/folder", "home/lib");
        assert_tools(
            &mut scene,
            &["home/.npm/bin", "home/bin", "/usr/bin"],
            &["home/.npm/bin", "home/.npm/lib", "home/bin", "home/js/node_modules"],
        );
    }

    #[test]
    fn version_managers_and_the_agents_installers_are_there_without_the_path() {
        let mut scene = Scene::new("");
        scene.run.tools = vec![".bot/versions".into(), ".not-installed".into()];
        scene.write("home/.bot/versions/1", "");
        scene.write("home/.nvm/v1/bin/node", "");
        assert_tools(&mut scene, &["home/.nvm/v1/bin"], &["home/.bot/versions", "home/.nvm"]);
    }

    #[test]
    fn neither_the_home_nor_what_the_project_links_to_is_mounted() {
        let mut scene = Scene::new("");
        scene.write("home/.ssh/id", "");
        scene.link("project/bin/tool", "home/.ssh/id");
        assert_tools(&mut scene, &["home", "project/bin"], &[]);

        scene.run.source = scene.path("main");
        scene.link("main/bin/tool", "home/.ssh/id");
        scene.link("main/linked", "home/.ssh");
        assert_tools(&mut scene, &["main/bin", "main/linked"], &["main/bin"]);
    }
}
