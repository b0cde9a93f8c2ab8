//! Moves the keeper out of the login session, which systemd may end at logout with everything in it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::platform;

/// Where a systemd user manager runs, runs the keeper in a scope of its own and returns true once it has ended.
///
/// This process stays behind. Without lingering, the user manager and its scopes last only while some login session
/// still has a process, and this is that process wherever logout leaves processes alone.
pub fn run_in_own_scope() -> Result<bool> {
    let manager_runs = std::env::var_os("XDG_RUNTIME_DIR")
        .is_some_and(|dir| Path::new(&dir).join("systemd").exists());
    let in_scope = || {
        let mut command = Command::new("systemd-run");
        command.args([
            "--user",
            "--scope",
            "--quiet",
            "--collect",
            "--description=agents keeper",
            "--",
        ]);
        command
    };
    if !manager_runs
        || !in_scope()
            .arg("true")
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
    {
        return Ok(false);
    }
    let mut keeper = in_scope()
        .arg(platform::installed_path()?)
        .args(["keeper", "scoped"])
        .stdin(platform::take_stdin()?)
        .spawn()?;
    platform::close_stderr();
    keeper.wait()?;
    Ok(true)
}
