//! The whole terminal as bytes, from which it continues exactly as it would have.
//!
//! The encoding is positional: a change to any type in [`Snapshot`] is a new version of the
//! journal's format.

use serde::{Deserialize, Serialize};

use super::framer::Framer;
use super::grid::Screen;
use super::{Scrollback, State, Terminal};

#[derive(Serialize, Deserialize)]
struct Snapshot {
    state: State,
    screen: Screen,
    framer: Framer,
    scrollback: Scrollback,
}

impl Terminal {
    pub fn snapshot(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(&Snapshot {
            state: self.state.clone(),
            screen: Screen::capture(&self.term),
            framer: self.framer.clone(),
            scrollback: self.scrollback.clone(),
        })
    }

    pub fn restore(bytes: &[u8]) -> postcard::Result<Terminal> {
        let Snapshot { state, screen, framer, scrollback } = postcard::from_bytes(bytes)?;
        let size = state.size;
        let (top, bottom) = state.region;
        let blank = Terminal::new(size, 0, Default::default());
        let mut terminal = Terminal { state, framer, scrollback, ..blank };
        *terminal.term.grid_mut() = screen.to_grid(size);
        terminal.set_region(top, bottom);
        Ok(terminal)
    }
}
