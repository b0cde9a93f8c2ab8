//! Repositories as people really have them: nothing is lost, and no false success is reported.

mod errors;
mod lfs;
mod settings;
mod shapes;
mod submodules;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::*;
use crate::review::repository;
use crate::sandbox::{hand_over, users_home};

/// The `--sandbox` of a session on the host.
const HOST: &str = "none";

/// A home whose `project` has one commit, which its remote `origin` has too.
fn home_for(sandbox: &str) -> Home {
    let home = if sandbox == HOST { home_with_remote() } else { users_home(sandbox) };
    home.install("codex", "exec cat");
    home.shell(
        "git config --global protocol.file.allow always
         git config --global init.defaultBranch main
         git -C ../remote symbolic-ref HEAD refs/heads/main
         git push -q origin main",
    );
    home
}

fn home_with_remote() -> Home {
    let home = Home::new();
    repository(&home);
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    home
}

/// Gives the files to the user who runs sandboxes. It must follow each change of the test's own.
fn ready(home: &Home, sandbox: &str) {
    if sandbox != HOST {
        hand_over(home, sandbox);
    }
}

fn checkout_of(home: &Home, session: &str) -> PathBuf {
    let dir = PathBuf::from(home.session(session)["dir"].as_str().unwrap());
    dir.ancestors().find(|folder| folder.join(".git").exists()).unwrap().into()
}

/// Writes a session's handoff, and moves it into another checkout. Returns the warnings.
fn hand_to(home: &Home, session: &str, checkout: &str) -> String {
    let warnings = home.exits(0, &["handoff", session]);
    std::fs::rename(
        checkout_of(home, session).join(".agents"),
        home.path(checkout).join(".agents"),
    )
    .unwrap();
    warnings
}

/// What a checkout holds, but for git's files and ours.
fn files_in(checkout: &Path) -> BTreeMap<PathBuf, String> {
    let is_content =
        |entry: &walkdir::DirEntry| entry.file_name() != ".git" && entry.file_name() != ".agents";
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(checkout).into_iter().filter_entry(is_content) {
        let entry = entry.unwrap();
        let content = if entry.path_is_symlink() {
            format!("a link to {:?}", entry.path().read_link().unwrap())
        } else if entry.file_type().is_file() {
            let is_executable = entry.path().metadata().unwrap().permissions().mode() & 0o100 != 0;
            let bytes = std::fs::read(entry.path()).unwrap();
            format!("{}{}", if is_executable { "executable: " } else { "" }, bytes.escape_ascii())
        } else {
            continue;
        };
        files.insert(entry.path().strip_prefix(checkout).unwrap().into(), content);
    }
    files
}
