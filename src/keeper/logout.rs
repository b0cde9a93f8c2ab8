//! Moves the keeper out of the login session, which systemd may end at logout with all that is in
//! it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::platform;

/// Where a systemd user manager runs, runs the keeper in a scope of its own and returns true once
/// it has ended.
///
/// This process stays behind. Without lingering, the user manager and its scopes last only while
/// some login session still has a process, and this is that process wherever logout leaves
/// processes alone.
pub fn run_in_own_scope() -> Result<bool> {
    if !can_make_scope() {
        return Ok(false);
    }
    let mut command = in_scope();
    command.arg(platform::installed_path()?).args(["keeper", "scoped"]);
    let mut keeper = command.stdin(platform::take_stdin()?).spawn()?;
    // It holds our copy of the lock.
    drop(command);
    platform::close_stderr();
    keeper.wait()?;
    Ok(true)
}

fn can_make_scope() -> bool {
    let Some(runtime) = std::env::var_os("XDG_RUNTIME_DIR") else { return false };
    if !Path::new(&runtime).join("systemd").exists() {
        return false;
    }
    let trial = in_scope().arg("true").stdin(Stdio::null()).stderr(Stdio::null()).status();
    trial.is_ok_and(|status| status.success())
}

fn in_scope() -> Command {
    let mut command = Command::new("systemd-run");
    command.args(["--user", "--scope", "--quiet", "--collect"]);
    command.args(["--description=agents keeper", "--"]);
    command
}
