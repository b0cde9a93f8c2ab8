//! A scratch home with a server of its own, and terminal windows on it.
//!
//! Every wait here has a time limit, and fails with what it was waiting for. So a test runs a
//! command with [`Finish::finish`] or [`Background`], never with `Command::output` or `spawn`.

mod background;
mod home;
mod processes;
mod wait;
mod window;

use std::path::{Path, PathBuf};

pub use background::{Background, Finish, succeeded};
pub use home::Home;
pub use processes::{is_alive, kill, pid};
pub use wait::{PATIENCE, accept, eventually, join, until_equal};
pub use window::{Host, PREFIX, Window};

pub const AGENTS: &str = env!("CARGO_BIN_EXE_agents");

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// A path under `tests/`.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}
