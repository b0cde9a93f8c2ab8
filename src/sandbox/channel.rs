//! The channel: the part of a session's folder that its program may see, also from a sandbox.

use std::path::{Path, PathBuf};

/// The event by which a sandbox tells of a host that it has refused.
pub const REFUSED_EVENT: &str = "sandbox.refused";

/// The part of a session's folder that its program may see.
pub fn channel(session_dir: &Path) -> PathBuf {
    session_dir.join("channel")
}

pub fn hook_pipe(session_dir: &Path) -> PathBuf {
    channel(session_dir).join("hooks")
}
