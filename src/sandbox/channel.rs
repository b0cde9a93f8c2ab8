//! The channel: the part of a session's folder that its program may see. A sandbox sees it
//! read-only, so it can use the pipe and the sockets there but replace nothing.

use std::path::{Path, PathBuf};

/// Where a sandbox sees its session's channel.
pub const CHANNEL: &str = "/run/agents/channel";
/// The event by which a warden tells of a host that it has refused.
pub const REFUSED_EVENT: &str = "sandbox.refused";
/// The socket for the team operations.
pub const TEAM_SOCKET: &str = "team.sock";
/// The script that runs this program in the sandbox.
pub const OWN_PROGRAM: &str = "agents";

/// The warden's socket.
pub(super) const SOCKET: &str = "warden.sock";
/// The folder of the files to copy into the private home.
pub(super) const SEED: &str = "seed";
/// The script that starts the sandbox's first process.
pub(super) const INIT: &str = "init";

/// Where a session's channel is on the host.
pub fn channel(session_dir: &Path) -> PathBuf {
    session_dir.join("channel")
}

pub fn hook_pipe(session_dir: &Path) -> PathBuf {
    channel(session_dir).join("hooks")
}
