//! Rebuilds a terminal from its journal, and finds out safely whether that crashes.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::Stdio;

use crate::engine::store::Unusable;
use crate::engine::store::journal::{self, Extent, Kind};
use crate::platform;
use crate::terminal::{Size, Terminal, TerminalColors};

/// A trial can be killed from outside too, so only this many deaths in a row count against it.
const TRIALS: usize = 3;

/// The one place where a terminal changes, live or in a replay.
pub fn apply(terminal: &mut Terminal, kind: Kind, body: &[u8]) -> postcard::Result<()> {
    match kind {
        Kind::Snapshot => *terminal = Terminal::restore(body)?,
        Kind::Output => {
            #[cfg(debug_assertions)]
            crate::engine::faults::inject_from_output(body);
            terminal.feed(body);
        }
        Kind::Resize => terminal.resize(postcard::from_bytes(body)?),
        Kind::Colors => terminal.set_terminal_colors(postcard::from_bytes(body)?),
        Kind::EndFrame => terminal.end_frame(),
        Kind::EffectsDone => drop(terminal.take_effects()),
        Kind::ClearStatus => terminal.clear_status(),
    }
    Ok(())
}

/// `path` is for messages. Blocks.
pub fn replay(file: &File, path: &Path) -> Result<(Terminal, Extent), Unusable> {
    let mut terminal = Terminal::new(Size::MIN, 0, TerminalColors::default());
    let apply_entry = |kind, body: &[u8]| {
        apply(&mut terminal, kind, body).map_err(|error| Unusable::Damaged(error.to_string()))
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| journal::read(file, path, apply_entry)));
    let extent = outcome.map_err(|_| Unusable::Damaged("replaying it crashed the emulator".into()));
    Ok((terminal, extent??))
}

/// Replays the journal in a process of its own, and returns whether that dies. Blocks.
pub fn crashes(file: &File) -> Result<bool, Unusable> {
    let image = platform::own_image().map_err(Unusable::Unreadable)?;
    for _ in 0..TRIALS {
        let mut trial = platform::command_from(&image);
        trial.args(["server", "replay"]).stdout(Stdio::null()).stderr(Stdio::null());
        let status = trial.stdin(file.try_clone()?).status().map_err(Unusable::Unreadable)?;
        if status.success() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The other side of [`crashes`]: replays the journal that is on standard input.
pub fn try_replay() -> std::io::Result<()> {
    let file = File::from(platform::take_stdin()?);
    // Only our death matters. The server meets any lesser fault itself, and names it.
    _ = replay(&file, Path::new("journal"));
    Ok(())
}
