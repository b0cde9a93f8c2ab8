//! Runs bubblewrap and Podman for an answer. The server may hold a lock meanwhile, so every wait
//! has a limit.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::base::text::printable;
use crate::platform::{Bounds, RunError, run_bounded};

/// For a question, or for ending a container.
pub const QUICK: Duration = Duration::from_secs(60);
/// For what copies or deletes a container's files.
pub const SLOW: Duration = Duration::from_secs(15 * 60);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_COMPLAINT_CHARS: usize = 600;
/// Shells report a death by signal N as this plus N.
const SIGNAL_EXIT_BASE: i32 = 128;

/// A command's output, or its complaint.
pub fn output(command: &mut Command, limit: Duration) -> Result<String> {
    let bounds = Bounds { time: limit, output: MAX_OUTPUT_BYTES, cancel: None };
    let finished = run_bounded(command, &[], bounds)?;
    let complaint = String::from_utf8_lossy(&finished.stderr);
    ensure!(finished.status.success(), "{}", printable(complaint.trim(), MAX_COMPLAINT_CHARS));
    Ok(String::from_utf8_lossy(&finished.stdout).trim().into())
}

/// The output of a command that says no by failing. One that does not end has said neither.
pub fn answer(command: &mut Command) -> Result<Option<String>> {
    match output(command, QUICK) {
        Ok(output) => Ok(Some(output)),
        Err(error) if matches!(error.downcast_ref(), Some(RunError::TimedOut(_))) => {
            Err(error.context(format!("{} does not answer", command.get_program().display())))
        }
        Err(_) => Ok(None),
    }
}

pub fn path_argument(path: &Path) -> String {
    path.to_string_lossy().into()
}

/// The code with which to pass on how a child ended.
pub fn exit_code(code: Option<i32>, signal: Option<i32>) -> ExitCode {
    match code.or(signal.map(|signal| SIGNAL_EXIT_BASE + signal)) {
        Some(code) => ExitCode::from(code as u8),
        None => ExitCode::FAILURE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_failure_gives_the_complaint_and_a_hang_is_ended() {
        let failure = output(&mut shell("echo no room >&2; exit 1"), QUICK).unwrap_err();
        assert_eq!(failure.to_string(), "no room");

        let hang = output(&mut shell("exec sleep 999"), Duration::from_millis(10)).unwrap_err();
        assert!(matches!(hang.downcast_ref(), Some(RunError::TimedOut(_))), "{hang}");
    }
}
