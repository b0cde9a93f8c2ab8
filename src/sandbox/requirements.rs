//! Tries whether each kind of sandbox can start on this machine, and says how to mend what stops
//! it. Everything here blocks.

use anyhow::{Context, Result, anyhow, ensure};

use super::bwrap;
use super::command::{QUICK, answer, output};
use crate::base::{Environment, files};

/// The first to take `--userns=keep-id:uid=`.
const OLDEST_PODMAN: (u32, u32) = (4, 3);
/// The kernel's settings that forbid user namespaces at 0, each with a value that allows them.
const SWITCHES: [(&str, u32); 2] =
    [("user.max_user_namespaces", 15_000), ("kernel.unprivileged_userns_clone", 1)];
const APPARMOR_REMEDY: &str = "\
    where AppArmor restricts them, as on Ubuntu 24.04, install the package `apparmor-profiles` and \
    run `sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`";

/// This kind of sandbox is not on offer here. Nothing is broken.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotOffered(&'static str);

/// Returns its name and version.
pub fn try_bwrap(env: &Environment) -> Result<String> {
    let version = answer(env.command("bwrap").arg("--version"))?
        .ok_or(NotOffered("bubblewrap is not installed; install the package `bubblewrap`"))?;
    let trial = output(env.command("bwrap").args(bwrap::base_arguments()).arg("/bin/true"), QUICK);
    trial.map_err(|cause| {
        let remedy = closed_switch().unwrap_or(APPARMOR_REMEDY.into());
        anyhow!(
            "bubblewrap cannot start ({cause}). It needs unprivileged user namespaces: {remedy}"
        )
    })?;
    Ok(version)
}

/// Returns its name and version.
pub fn try_podman(env: &Environment) -> Result<String> {
    let version = answer(env.command("podman").arg("--version"))?
        .ok_or(NotOffered("Podman is not installed; install the packages `podman` and `uidmap`"))?;
    let (major, minor) = OLDEST_PODMAN;
    ensure!(
        release_of(&version).is_none_or(|release| release >= OLDEST_PODMAN),
        "{version} is too old; install Podman {major}.{minor} or later, or use bwrap"
    );
    ensure!(
        files::uid() != 0,
        NotOffered(
            "a Podman sandbox is rootless, so it needs an ordinary user; as root, use bwrap"
        )
    );
    output(env.command("podman").args(["unshare", "true"]), QUICK).with_context(|| {
        let usual = "it needs `uidmap` and your user in /etc/subuid and /etc/subgid";
        format!("rootless Podman cannot start; {}", closed_switch().unwrap_or(usual.into()))
    })?;
    Ok(version)
}

/// The first two numbers of `podman version 4.3.1`.
fn release_of(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split_whitespace().last()?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The remedy, if the kernel is set to forbid user namespaces.
fn closed_switch() -> Option<String> {
    let is_off = |name: &str| {
        let value = std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/")));
        value.is_ok_and(|value| value.trim() == "0")
    };
    let (name, value) = SWITCHES.into_iter().find(|(name, _)| is_off(name))?;
    Some(format!("run `sudo sysctl {name}={value}`, and keep that setting in /etc/sysctl.d"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(release_of("podman version 4.10.0-dev") > Some(OLDEST_PODMAN));
        assert_eq!(release_of("podman version 3.4.4"), Some((3, 4)));
        assert_eq!(release_of("a wrapper"), None);
    }
}
