//! The whole terminal as bytes, from which it continues exactly as it would have.
//!
//! The encoding is positional: a change to any type in [`Snapshot`] is a new version of the
//! journal's format. So more state goes into a [`Supplement`] after it. An older server reads no
//! further than the snapshot, and keeps its screens when an upgrade is taken back.

use serde::{Deserialize, Serialize};

use super::framer::Framer;
use super::grid::Screen;
use super::notification::Draft;
use super::screens::Saved;
use super::{Scrollback, State, Terminal};

#[derive(Serialize, Deserialize)]
struct Snapshot {
    state: State,
    screen: Screen,
    framer: Framer,
    scrollback: Scrollback,
}

/// The variant is its version.
#[derive(Serialize, Deserialize)]
enum Supplement {
    V1 { saved: Saved, notification: Option<Draft> },
}

impl Terminal {
    pub fn snapshot(&self) -> postcard::Result<Vec<u8>> {
        let snapshot = Snapshot {
            state: self.state.clone(),
            screen: self.screen(),
            framer: self.framer.clone(),
            scrollback: self.scrollback.clone(),
        };
        let supplement = Supplement::V1 {
            saved: self.state.saved.clone(),
            notification: self.state.notification.clone(),
        };
        postcard::to_stdvec(&(snapshot, supplement))
    }

    pub fn restore(bytes: &[u8]) -> postcard::Result<Terminal> {
        let (Snapshot { mut state, screen, framer, scrollback }, rest) =
            postcard::take_from_bytes(bytes)?;
        if !rest.is_empty() {
            let Supplement::V1 { saved, notification } = postcard::from_bytes(rest)?;
            state = State { saved, notification, ..state };
        } else if let Some(primary) = &mut state.primary {
            // Its writer went back to this pen, and did not save it on leaving the screen.
            primary.saved_pen = primary.pen.clone();
        }
        let size = state.size;
        let (top, bottom) = state.region;
        let blank = Terminal::new(size, 0, Default::default());
        let mut terminal = Terminal { state, framer, scrollback, ..blank };
        *terminal.term.grid_mut() = screen.to_grid(size);
        terminal.set_region(top, bottom);
        Ok(terminal)
    }
}
