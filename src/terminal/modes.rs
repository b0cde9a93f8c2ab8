//! The modes that a program sets, which decide how its input is encoded and its cursor drawn.

use serde::{Deserialize, Serialize};

use super::sequence::{ansi_mode, private_mode};

/// The oldest entries of the kitty keyboard stack are forgotten beyond this.
const MAX_KITTY_STACK: usize = 16;
const KNOWN_KITTY_FLAGS: u8 = 0b11111;
/// The second parameter of `CSI = u`. Any other value replaces the flags.
const ADD_FLAGS: u16 = 2;
const REMOVE_FLAGS: u16 = 3;

/// Each mode reports all that the ones before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
pub enum MouseMode {
    #[default]
    Off,
    /// X10: presses, without modifiers.
    Presses,
    Clicks,
    Drags,
    Motion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseFormat {
    #[default]
    Bytes,
    Utf8,
    Sgr,
    Urxvt,
    SgrPixels,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    pub app_cursor: bool,
    pub app_keypad: bool,
    /// Rows are counted from the top of the scroll region.
    pub origin: bool,
    pub autowrap: bool,
    pub insert: bool,
    /// A line feed also returns to the first column.
    pub newline: bool,
    pub cursor_visible: bool,
    pub cursor_shape: u8,
    pub bracketed_paste: bool,
    pub focus_reports: bool,
    pub theme_reports: bool,
    /// On the alternate screen, the wheel sends arrow keys.
    pub alternate_scroll: bool,
    pub mouse: MouseMode,
    pub mouse_format: MouseFormat,
    /// xterm's level: 1 spells the chords that have no old spelling, and 2 spells all.
    pub modify_other_keys: u8,
    /// Kitty keyboard flags of the screen that is showing; the last entry is in force.
    pub kitty: Vec<u8>,
    /// The same for the other screen.
    pub kitty_other: Vec<u8>,
}

impl Default for Modes {
    fn default() -> Modes {
        Modes {
            app_cursor: false,
            app_keypad: false,
            origin: false,
            autowrap: true,
            insert: false,
            newline: false,
            cursor_visible: true,
            cursor_shape: 0,
            bracketed_paste: false,
            focus_reports: false,
            theme_reports: false,
            alternate_scroll: true,
            mouse: MouseMode::Off,
            mouse_format: MouseFormat::Bytes,
            modify_other_keys: 0,
            kitty: Vec::new(),
            kitty_other: Vec::new(),
        }
    }
}

impl Modes {
    pub fn kitty_flags(&self) -> u8 {
        self.kitty.last().copied().unwrap_or(0)
    }

    pub(super) fn push_kitty(&mut self, flags: u8) {
        if self.kitty.len() == MAX_KITTY_STACK {
            self.kitty.remove(0);
        }
        self.kitty.push(flags & KNOWN_KITTY_FLAGS);
    }

    pub(super) fn pop_kitty(&mut self, count: usize) {
        self.kitty.truncate(self.kitty.len().saturating_sub(count));
    }

    pub(super) fn change_kitty(&mut self, flags: u8, how: u16) {
        let old = self.kitty.pop().unwrap_or(0);
        self.push_kitty(match how {
            ADD_FLAGS => old | flags,
            REMOVE_FLAGS => old & !flags,
            _ => flags,
        });
    }

    /// The value of an ANSI mode, if it is one of those kept here.
    pub(super) fn ansi(&self, mode: u16) -> Option<bool> {
        match mode {
            ansi_mode::INSERT => Some(self.insert),
            ansi_mode::NEWLINE => Some(self.newline),
            _ => None,
        }
    }

    pub(super) fn set_ansi(&mut self, mode: u16, on: bool) {
        match mode {
            ansi_mode::INSERT => self.insert = on,
            ansi_mode::NEWLINE => self.newline = on,
            _ => {}
        }
    }

    /// The field of a private mode that is simply on or off.
    fn switch(&mut self, mode: u16) -> Option<&mut bool> {
        Some(match mode {
            private_mode::APP_CURSOR => &mut self.app_cursor,
            private_mode::ORIGIN => &mut self.origin,
            private_mode::AUTOWRAP => &mut self.autowrap,
            private_mode::CURSOR_VISIBLE => &mut self.cursor_visible,
            private_mode::APP_KEYPAD => &mut self.app_keypad,
            private_mode::FOCUS_REPORTS => &mut self.focus_reports,
            private_mode::ALTERNATE_SCROLL => &mut self.alternate_scroll,
            private_mode::BRACKETED_PASTE => &mut self.bracketed_paste,
            private_mode::THEME_REPORTS => &mut self.theme_reports,
            _ => return None,
        })
    }

    /// The value of a DEC private mode, if it is one of those kept here.
    pub(super) fn private(&mut self, mode: u16) -> Option<bool> {
        if let Some(mouse) = mouse_mode(mode) {
            Some(mouse == self.mouse)
        } else if let Some(format) = mouse_format(mode) {
            Some(format == self.mouse_format)
        } else {
            self.switch(mode).copied()
        }
    }

    /// The modes of the mouse are one setting, and so are its formats.
    pub(super) fn copy_private(&mut self, mode: u16, from: &mut Modes) {
        if mouse_mode(mode).is_some() {
            self.mouse = from.mouse;
        } else if mouse_format(mode).is_some() {
            self.mouse_format = from.mouse_format;
        } else if let Some(on) = from.private(mode) {
            self.set_private(mode, on);
        }
    }

    pub(super) fn set_private(&mut self, mode: u16, on: bool) {
        if let Some(switch) = self.switch(mode) {
            *switch = on;
        } else if let Some(value) = mouse_mode(mode) {
            self.mouse = if on { value } else { MouseMode::Off };
        } else if let Some(format) = mouse_format(mode) {
            if on {
                self.mouse_format = format;
            } else if self.mouse_format == format {
                self.mouse_format = MouseFormat::Bytes;
            }
        }
    }
}

fn mouse_mode(mode: u16) -> Option<MouseMode> {
    match mode {
        private_mode::MOUSE_PRESSES => Some(MouseMode::Presses),
        private_mode::MOUSE_CLICKS => Some(MouseMode::Clicks),
        private_mode::MOUSE_DRAGS => Some(MouseMode::Drags),
        private_mode::MOUSE_MOTION => Some(MouseMode::Motion),
        _ => None,
    }
}

fn mouse_format(mode: u16) -> Option<MouseFormat> {
    match mode {
        private_mode::MOUSE_UTF8 => Some(MouseFormat::Utf8),
        private_mode::MOUSE_SGR => Some(MouseFormat::Sgr),
        private_mode::MOUSE_URXVT => Some(MouseFormat::Urxvt),
        private_mode::MOUSE_SGR_PIXELS => Some(MouseFormat::SgrPixels),
        _ => None,
    }
}
