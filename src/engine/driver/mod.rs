//! Drivers run a session's program, as the keeper's child: on a PTY, or one headless turn at a
//! time. Both get the program from the launch pipeline, and both can rejoin one that an earlier
//! server began.

mod pty;
mod turn;

use anyhow::Result;

use super::Error;
use crate::platform;
pub use pty::Pty;
pub use turn::{TurnFolder, TurnProcess};

/// This many descriptors stay free for clients, for git and for saving files.
const RESERVED_DESCRIPTORS: u64 = 100;

/// Refuses one more program if the server would then have no room left to serve. Blocks.
pub fn check_room() -> Result<()> {
    let Some(limit) = platform::file_limit() else { return Ok(()) };
    // Counting them needs one too.
    let open = platform::open_descriptors().unwrap_or(limit);
    if open + RESERVED_DESCRIPTORS <= limit {
        return Ok(());
    }
    let refusal = format!(
        "the server is near its limit of {limit} open files (`ulimit -Hn`); remove a session, or \
         raise the limit and start the server anew"
    );
    Err(Error::Limit(refusal).into())
}
