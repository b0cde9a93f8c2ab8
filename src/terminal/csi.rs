//! Carries out the sequences that set modes and switch screens, and hands the others on: edits to
//! `edit`, queries to `query`, and styles to alacritty.

use alacritty_terminal::vte::ansi::Handler;

use super::edit::ERASE_ALL;
use super::grid::{Pen, Screen};
use super::sequence::{Csi, MODIFY_OTHER_KEYS, private_mode};
use super::{Modes, Terminal};

const MAX_TITLE_STACK: usize = 10;
const MAX_CURSOR_SHAPE: u16 = 6;
const MAX_MODIFY_OTHER_KEYS: u16 = 2;
/// Parameters of `CSI t`.
const PUSH_TITLE: u16 = 22;
const POP_TITLE: u16 = 23;

impl Terminal {
    pub(super) fn csi(&mut self, bytes: &[u8]) {
        let csi = Csi::parse(bytes);
        let modes = &mut self.state.modes;
        match (csi.marker, csi.intermediates, csi.action) {
            (0, b"", b'm') => self.forward(bytes),
            (0, b"", b'h' | b'l') => {
                for mode in csi.params() {
                    modes.set_ansi(mode, csi.action == b'h');
                }
            }
            (b'?', b"", b'h' | b'l') => {
                for mode in csi.params() {
                    self.set_private(mode, csi.action == b'h');
                }
            }
            (0 | b'?', b"", b'J') => self.erase_in_screen(csi.param(0)),
            (0 | b'?', b"", b'K') => self.erase_in_line(csi.param(0)),
            (0, b" ", b'q') if csi.param(0) <= MAX_CURSOR_SHAPE => {
                modes.cursor_shape = csi.param(0) as u8;
            }
            (0, b"!", b'p') => self.soft_reset(),
            (b'>', b"", b'm') if matches!(csi.param(0), 0 | MODIFY_OTHER_KEYS) => {
                modes.modify_other_keys = csi.param(1).min(MAX_MODIFY_OTHER_KEYS) as u8;
            }
            (b'>', b"", b'n') if csi.param(0) == MODIFY_OTHER_KEYS => modes.modify_other_keys = 0,
            (b'>', b"", b'u') => modes.push_kitty(csi.param(0) as u8),
            (b'<', b"", b'u') => modes.pop_kitty(csi.count(0)),
            (b'=', b"", b'u') => modes.change_kitty(csi.param(0) as u8, csi.param(1)),
            (0, b"", b't') if csi.param(0) == PUSH_TITLE => self.push_title(),
            (0, b"", b't') if csi.param(0) == POP_TITLE => self.pop_title(),
            (0, b"", b'c' | b'n' | b't') => self.answer(&csi),
            (0, b"", _) => self.edit(&csi, bytes),
            _ => self.answer(&csi),
        }
    }

    /// Carries out an escape sequence that is no CSI and no string.
    pub(super) fn esc(&mut self, bytes: &[u8]) {
        let (_, col) = self.position();
        match &bytes[1..] {
            b"D" => self.linefeed(),
            b"E" => {
                self.linefeed();
                self.term.carriage_return();
            }
            b"H" => self.state.tabs[col] = true,
            b"=" => self.state.modes.app_keypad = true,
            b">" => self.state.modes.app_keypad = false,
            b"c" => self.reset(),
            // Save and restore the cursor, and choose a character set.
            b"7" | b"8" | [b'(' | b')', b'0' | b'B'] => self.forward(bytes),
            // A line feed upward, and the alignment pattern.
            b"M" | b"#8" => {
                self.forward(bytes);
                self.cache.touch_all();
            }
            _ => {}
        }
    }

    fn push_title(&mut self) {
        if self.state.title_stack.len() < MAX_TITLE_STACK {
            self.state.title_stack.push(self.state.title.clone());
        }
    }

    fn pop_title(&mut self) {
        if let Some(title) = self.state.title_stack.pop() {
            self.state.title = title;
        }
    }

    fn set_private(&mut self, mode: u16, on: bool) {
        self.state.modes.set_private(mode, on);
        match mode {
            // The width stays, but the side effects happen.
            private_mode::COLUMNS_132 => {
                self.set_region(0, self.state.size.rows);
                self.erase_in_screen(ERASE_ALL);
                self.move_to(0, 0);
            }
            private_mode::ORIGIN => self.move_from_origin(0, 0),
            private_mode::SAVED_CURSOR if on => self.term.save_cursor_position(),
            private_mode::SAVED_CURSOR => self.term.restore_cursor_position(),
            private_mode::SYNCHRONIZED_OUTPUT if on => self.state.held = Some(Vec::new()),
            _ if !private_mode::is_alternate_screen(mode) => {}
            _ if on => self.enter_alternate_screen(),
            _ => self.leave_alternate_screen(),
        }
    }

    fn enter_alternate_screen(&mut self) {
        if self.on_alternate_screen() {
            return;
        }
        let primary = Screen::capture(&self.term);
        self.show(&Screen {
            rows: Vec::new(),
            pen: primary.pen.clone(),
            saved_pen: Pen::default(),
        });
        self.state.primary = Some(primary);
    }

    fn leave_alternate_screen(&mut self) {
        if let Some(primary) = self.state.primary.take() {
            self.show(&primary);
        }
    }

    /// Puts the other screen into the grid. Each screen has its own keyboard flags.
    fn show(&mut self, screen: &Screen) {
        *self.term.grid_mut() = screen.to_grid(self.state.size);
        let modes = &mut self.state.modes;
        std::mem::swap(&mut modes.kitty, &mut modes.kitty_other);
        self.cache.touch_all();
    }

    fn soft_reset(&mut self) {
        let modes = &mut self.state.modes;
        *modes = Modes {
            app_cursor: false,
            app_keypad: false,
            origin: false,
            autowrap: true,
            insert: false,
            cursor_visible: true,
            ..modes.clone()
        };
        self.state.shifted_out = false;
        self.set_region(0, self.state.size.rows);
        // The plain style, and ASCII in both character sets.
        self.forward(b"\x1b[m\x1b(B\x1b)B");
    }
}
