//! bubblewrap: the host's own system and tools, read-only.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Mount, Run, output, text};
use crate::base::Environment;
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
/// Where version managers and installers keep programs, under the home. Their folders with credentials are left out.
const TOOL_HOMES: &str = "\
    .rustup .nvm .pyenv .rbenv .asdf .volta .sdkman/candidates .bun/install/global .deno/bin .local/pipx .local/share/pipx \
    .local/share/mise .local/share/uv/tools .local/share/uv/python .local/share/fnm .local/share/pnpm \
    .config/mise .tool-versions";

fn base() -> Vec<String> {
    let mut args = words(
        "bwrap --unshare-all --unshare-user --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp --tmpfs /run --tmpfs /var/tmp",
    );
    for path in SYSTEM {
        match std::fs::read_link(path) {
            Ok(target) => args.extend(["--symlink".into(), text(&target), path.into()]),
            Err(_) => args.extend(["--ro-bind-try", path, path].map(String::from)),
        }
    }
    args
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

fn bind(mount: &Mount) -> Vec<String> {
    vec![
        if mount.writable { "--bind" } else { "--ro-bind" }.into(),
        text(&mount.source),
        text(&mount.target),
    ]
}

pub fn check(env: &Environment) -> Result<()> {
    output(env.command("bwrap").arg("--version"))
        .context("bubblewrap is not installed; install the package `bubblewrap`")?;
    output(env.command("bwrap").args(&base()[1..]).arg("/bin/true"))
        .map(drop)
        .context("bubblewrap cannot start; it needs unprivileged user namespaces")
}

pub fn confine(mounts: &[Mount], dir: &Path) -> Vec<String> {
    let rest = [
        "--new-session".into(),
        "--die-with-parent".into(),
        "--chdir".into(),
        text(dir),
        "--".into(),
    ];
    base().into_iter().chain(mounts.iter().flat_map(bind)).chain(rest).collect()
}

/// The folders on the PATH, with what their programs need beside them.
pub fn tools(run: &Run) -> Vec<Mount> {
    let (home, path) = (run.home(), run.job.env.get("PATH").cloned().unwrap_or_default());
    let mut found: BTreeSet<PathBuf> = TOOL_HOMES
        .split_whitespace()
        .chain(run.tools.iter().map(String::as_str))
        .map(|name| home.join(name))
        .collect();
    let is_covered = |path: &Path| {
        SYSTEM.iter().any(|system| path.starts_with(system)) && !path.starts_with(&home)
    };
    // What a sandbox can write must not choose what is mounted.
    let is_writable = |path: &Path| {
        run.sandbox.mounts.iter().any(|mount| mount.writable && path.starts_with(&mount.source))
    };
    for dir in std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute() && !is_covered(dir) && !is_writable(dir))
    {
        let links = std::fs::read_dir(&dir)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_symlink());
        for program in
            links.flat_map(|link| link.path().canonicalize()).filter(|program| program.is_file())
        {
            found.insert(
                program
                    .ancestors()
                    .filter(|folder| folder.ends_with("node_modules"))
                    .last()
                    .unwrap_or(&program)
                    .into(),
            );
        }
        found.extend(
            dir.ends_with("bin")
                .then(|| dir.with_file_name("lib"))
                .filter(|lib| lib.parent() != Some(&home)),
        );
        found.insert(dir);
    }
    found.retain(|path| {
        path.exists() && !home.starts_with(path) && !is_covered(path) && !is_writable(path)
    });
    found
        .iter()
        .filter(|path| !path.ancestors().skip(1).any(|parent| found.contains(parent)))
        .map(|path| Mount::same(path, false))
        .collect()
}

pub fn command(run: &Run, mounts: &[Mount], init: &[String]) -> Command {
    let mut steps: Vec<(&Path, Vec<String>)> =
        mounts.iter().map(|mount| (&*mount.target, bind(mount))).collect();
    let is_exposed = |path: &&PathBuf| {
        SYSTEM.iter().any(|system| path.starts_with(system))
            || mounts
                .iter()
                .any(|mount| mount.source == mount.target && path.starts_with(&mount.source))
    };
    steps.extend(
        run.ours
            .iter()
            .filter(is_exposed)
            .filter(|path| path.is_dir())
            .map(|path| (&**path, vec!["--tmpfs".into(), text(path)])),
    );
    steps.sort_by_key(|(target, _)| target.components().count());
    // Its own environment would be readable from inside.
    let mut command = Command::new("bwrap");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .args(&base()[1..])
        .args(steps.into_iter().flat_map(|(_, args)| args));
    if run.sandbox.network == Network::Open {
        let resolver = Path::new("/etc/resolv.conf")
            .canonicalize()
            .ok()
            .filter(|real| !real.starts_with("/etc"));
        command
            .arg("--share-net")
            .args(resolver.iter().flat_map(|real| bind(&Mount::same(real, false))));
    }
    command.args(["--remount-ro", "/", "--as-pid-1", "--"]).args(init);
    command
}
