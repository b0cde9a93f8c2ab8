//! The modes that a program sets, which decide how its input is encoded and its cursor drawn.

use serde::{Deserialize, Serialize};

/// The oldest entries of the kitty keyboard stack are forgotten beyond this.
const MAX_KITTY_STACK: usize = 16;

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
    pub origin: bool,
    pub autowrap: bool,
    pub insert: bool,
    pub newline: bool,
    pub cursor_visible: bool,
    pub cursor_shape: u8,
    pub bracketed_paste: bool,
    pub focus_reports: bool,
    pub theme_reports: bool,
    pub alternate_scroll: bool,
    pub mouse: MouseMode,
    pub mouse_format: MouseFormat,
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
        self.kitty.push(flags & 0b11111);
    }

    fn switch(&mut self, mode: u16) -> Option<&mut bool> {
        Some(match mode {
            1 => &mut self.app_cursor,
            6 => &mut self.origin,
            7 => &mut self.autowrap,
            25 => &mut self.cursor_visible,
            66 => &mut self.app_keypad,
            1004 => &mut self.focus_reports,
            1007 => &mut self.alternate_scroll,
            2004 => &mut self.bracketed_paste,
            2031 => &mut self.theme_reports,
            _ => return None,
        })
    }

    /// The value of a DEC private mode, if it is one of those kept here.
    pub(super) fn private(&mut self, mode: u16) -> Option<bool> {
        let mouse = mouse_mode(mode).map(|value| value == self.mouse);
        mouse
            .or(mouse_format(mode).map(|value| value == self.mouse_format))
            .or(self.switch(mode).copied())
    }

    pub(super) fn set_private(&mut self, mode: u16, on: bool) {
        if let Some(switch) = self.switch(mode) {
            *switch = on;
        } else if let Some(value) = mouse_mode(mode) {
            self.mouse = if on { value } else { MouseMode::Off };
        } else if let Some(value) =
            mouse_format(mode).filter(|&value| on || value == self.mouse_format)
        {
            self.mouse_format = if on { value } else { MouseFormat::Bytes };
        }
    }
}

fn mouse_mode(mode: u16) -> Option<MouseMode> {
    match mode {
        9 => Some(MouseMode::Presses),
        1000 => Some(MouseMode::Clicks),
        1002 => Some(MouseMode::Drags),
        1003 => Some(MouseMode::Motion),
        _ => None,
    }
}

fn mouse_format(mode: u16) -> Option<MouseFormat> {
    match mode {
        1005 => Some(MouseFormat::Utf8),
        1006 => Some(MouseFormat::Sgr),
        1015 => Some(MouseFormat::Urxvt),
        1016 => Some(MouseFormat::SgrPixels),
        _ => None,
    }
}
