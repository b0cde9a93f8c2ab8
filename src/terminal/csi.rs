//! Carries out the sequences that set modes, and hands the others on: edits to `edit`, queries to
//! `query`, saving and restoring to `screens`, and styles to alacritty.

use alacritty_terminal::vte::ansi::Handler;

use super::edit::ERASE_ALL;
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
            (b'?', b"", b's') => csi.params().for_each(|mode| self.save_mode(mode)),
            (b'?', b"", b'r') => csi.params().for_each(|mode| self.restore_mode(mode)),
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
            b"7" => self.save_cursor(),
            b"8" => self.restore_cursor(),
            // Choose a character set.
            [b'(' | b')', b'0' | b'B'] => self.forward(bytes),
            // A line feed upward.
            b"M" => {
                self.forward(bytes);
                self.cache.touch_all();
            }
            b"#8" => self.show_alignment_pattern(),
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
            private_mode::SAVED_CURSOR if on => self.save_cursor(),
            private_mode::SAVED_CURSOR => self.restore_cursor(),
            private_mode::SYNCHRONIZED_OUTPUT if on => self.state.held = Some(Vec::new()),
            _ if private_mode::is_alternate_screen(mode) => self.switch_screen(mode, on),
            _ => {}
        }
    }

    fn show_alignment_pattern(&mut self) {
        self.state.modes.origin = false;
        self.set_region(0, self.state.size.rows);
        self.move_to(0, 0);
        self.forward(b"\x1b[m\x1b#8");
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
            cursor_shape: 0,
            modify_other_keys: 0,
            ..modes.clone()
        };
        self.state.shifted_out = false;
        self.forget_saved_cursor();
        self.reset_palette("");
        self.set_region(0, self.state.size.rows);
        // The plain style, and ASCII in both character sets.
        self.forward(b"\x1b[m\x1b(B\x1b)B");
    }
}
