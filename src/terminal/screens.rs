//! The two screens, and what a program saves in order to restore it: the cursor and the modes.
//! These follow xterm.

use alacritty_terminal::vte::ansi::Handler;
use serde::{Deserialize, Serialize};

use super::grid::Screen;
use super::sequence::private_mode;
use super::{Modes, Terminal};

/// What kitty saves and restores when no mode is named, besides the two ANSI modes.
const USUAL_MODES: [u16; 8] = [
    private_mode::APP_CURSOR,
    private_mode::AUTOWRAP,
    private_mode::CURSOR_VISIBLE,
    private_mode::MOUSE_CLICKS,
    private_mode::MOUSE_SGR,
    private_mode::FOCUS_REPORTS,
    private_mode::BRACKETED_PASTE,
    private_mode::THEME_REPORTS,
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// For the primary screen and the alternate one.
    cursor_modes: [CursorModes; 2],
    /// Each mode as XTSAVE last found it.
    modes: Modes,
    was_on_alternate_screen: bool,
    /// The alternate screen, while the primary one is showing.
    pub alternate: Screen,
}

/// What is saved with a cursor, beyond what alacritty keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct CursorModes {
    origin: bool,
    shifted_out: bool,
}

impl Terminal {
    fn saved_cursor_modes(&mut self) -> &mut CursorModes {
        let screen = usize::from(self.on_alternate_screen());
        &mut self.state.saved.cursor_modes[screen]
    }

    pub(super) fn save_cursor(&mut self) {
        self.term.save_cursor_position();
        *self.saved_cursor_modes() =
            CursorModes { origin: self.state.modes.origin, shifted_out: self.state.shifted_out };
    }

    pub(super) fn restore_cursor(&mut self) {
        self.term.restore_cursor_position();
        let CursorModes { origin, shifted_out } = *self.saved_cursor_modes();
        self.state.modes.origin = origin;
        self.state.shifted_out = shifted_out;
        if origin {
            let (top, bottom) = self.state.region;
            let line = &mut self.term.grid_mut().cursor.point.line;
            line.0 = line.0.clamp(top.into(), i32::from(bottom) - 1);
        }
    }

    pub(super) fn forget_saved_cursor(&mut self) {
        self.term.grid_mut().saved_cursor = Default::default();
        *self.saved_cursor_modes() = CursorModes::default();
    }

    /// Mode 47 only switches. 1047 also clears the alternate screen as it leaves. 1049 clears it as
    /// it enters, and is alone in saving the cursor and restoring it.
    pub(super) fn switch_screen(&mut self, mode: u16, to_alternate: bool) {
        if to_alternate == self.on_alternate_screen() {
            return;
        }
        let saves_cursor = mode == private_mode::ALTERNATE_SCREEN_SAVED_CURSOR;
        if saves_cursor && to_alternate {
            self.save_cursor();
            self.state.saved.alternate.rows.clear();
        }
        let mut left = Screen::capture(&self.term);
        let pen = left.pen.clone();
        let entered = match self.state.primary.take() {
            Some(primary) => {
                if mode == private_mode::ALTERNATE_SCREEN_CLEARED {
                    left.rows.clear();
                }
                self.state.saved.alternate = left;
                primary
            }
            None => {
                self.state.primary = Some(left);
                std::mem::take(&mut self.state.saved.alternate)
            }
        };
        *self.term.grid_mut() = Screen { pen, ..entered }.to_grid(self.state.size);
        // Each screen has its own keyboard flags.
        let modes = &mut self.state.modes;
        std::mem::swap(&mut modes.kitty, &mut modes.kitty_other);
        self.cache.touch_all();
        if saves_cursor && !to_alternate {
            self.restore_cursor();
        }
    }

    /// XTSAVE. 0 stands for a missing parameter.
    pub(super) fn save_mode(&mut self, mode: u16) {
        match mode {
            private_mode::SAVED_CURSOR => self.save_cursor(),
            _ if private_mode::is_alternate_screen(mode) => {
                self.state.saved.was_on_alternate_screen = self.on_alternate_screen();
            }
            _ => copy_mode(mode, self.state.modes.clone(), &mut self.state.saved.modes),
        }
    }

    /// XTRESTORE.
    pub(super) fn restore_mode(&mut self, mode: u16) {
        match mode {
            private_mode::SAVED_CURSOR => self.restore_cursor(),
            _ if private_mode::is_alternate_screen(mode) => {
                let to_alternate = self.state.saved.was_on_alternate_screen;
                self.switch_screen(private_mode::ALTERNATE_SCREEN, to_alternate);
            }
            _ => copy_mode(mode, self.state.saved.modes.clone(), &mut self.state.modes),
        }
        if mode == private_mode::ORIGIN {
            self.move_from_origin(0, 0);
        }
    }
}

fn copy_mode(mode: u16, mut from: Modes, to: &mut Modes) {
    if mode != 0 {
        return to.copy_private(mode, &mut from);
    }
    to.insert = from.insert;
    to.newline = from.newline;
    for mode in USUAL_MODES {
        to.copy_private(mode, &mut from);
    }
}
