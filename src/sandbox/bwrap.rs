//! bubblewrap: a sandbox with the host's own system, read-only.

use std::path::Path;
use std::process::Command;

use super::command::path_argument;
use super::{Mount, Run};
use crate::config::Network;

const SYSTEM: [&str; 11] = [
    "/usr",
    "/etc",
    "/opt",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/snap",
    "/home/linuxbrew",
];
const ISOLATION: &str = "\
    --unshare-all --unshare-user --cap-drop ALL \
    --proc /proc --dev /dev --tmpfs /tmp --tmpfs /run --tmpfs /var/tmp";

/// Whether every bubblewrap sandbox sees this path.
pub fn is_in_system(path: &Path) -> bool {
    SYSTEM.iter().any(|system| path.starts_with(system))
}

/// The arguments for a sandbox that has the system and nothing else.
pub(super) fn base_arguments() -> Vec<String> {
    let mut args: Vec<String> = ISOLATION.split(' ').map(String::from).collect();
    for path in SYSTEM {
        match std::fs::read_link(path) {
            Ok(target) => args.extend(["--symlink".into(), path_argument(&target), path.into()]),
            Err(_) => args.extend(["--ro-bind-try", path, path].map(String::from)),
        }
    }
    args
}

fn bind(mount: &Mount) -> Vec<String> {
    let flag = if mount.writable { "--bind" } else { "--ro-bind" };
    vec![flag.into(), path_argument(&mount.source), path_argument(&mount.target)]
}

/// The words to put before a command that is to see only `mounts`.
pub fn confine(mounts: &[Mount], dir: &Path) -> Vec<String> {
    let mut words = vec!["bwrap".to_owned()];
    words.extend(base_arguments());
    words.extend(mounts.iter().flat_map(bind));
    let dir = path_argument(dir);
    words.extend(["--new-session", "--die-with-parent", "--chdir", &dir, "--"].map(String::from));
    words
}

/// The command that starts a session's sandbox, with `init` as its first process.
pub fn command(run: &Run, mounts: &[Mount], init: &[String]) -> Command {
    let mut command = Command::new("bwrap");
    // Its own environment would be readable from inside.
    command.env_clear();
    if let Some(path) = std::env::var_os("PATH") {
        command.env("PATH", path);
    }
    command.args(base_arguments()).args(mount_arguments(run, mounts));
    if run.sandbox.network == Network::Open {
        command.arg("--share-net");
        // systemd makes this file a link into /run, which the sandbox does not share.
        if let Ok(resolver) = Path::new("/etc/resolv.conf").canonicalize()
            && !resolver.starts_with("/etc")
        {
            command.args(bind(&Mount::same(resolver, false)));
        }
    }
    command.args(["--remount-ro", "/", "--as-pid-1", "--"]).args(init);
    command
}

/// Mounts each folder before those inside it, and covers our own folders wherever they would show.
fn mount_arguments(run: &Run, mounts: &[Mount]) -> Vec<String> {
    let would_show = |path: &Path| {
        let holds_it =
            |mount: &Mount| mount.source == mount.target && path.starts_with(&mount.source);
        is_in_system(path) || mounts.iter().any(holds_it)
    };
    let mut steps: Vec<(&Path, Vec<String>)> =
        mounts.iter().map(|mount| (mount.target.as_path(), bind(mount))).collect();
    for ours in run.ours.iter().filter(|path| would_show(path) && path.is_dir()) {
        steps.push((ours, vec!["--tmpfs".into(), path_argument(ours)]));
    }
    steps.sort_by_key(|(target, _)| target.components().count());
    steps.into_iter().flat_map(|(_, args)| args).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::tests::Scene;

    #[test]
    fn outer_mounts_come_first_and_our_own_folders_are_covered() {
        let scene = Scene::new("");
        let mounts =
            [Mount::same(scene.path("session/worktree"), true), Mount::same(scene.path(""), false)];
        let args = mount_arguments(&scene.run, &mounts).join(" ");
        assert_eq!(
            args.replace(&path_argument(&scene.path("")), "/"),
            "--ro-bind / / --tmpfs /session --bind /session/worktree /session/worktree"
        );
    }
}
