//! Mouse events, and xterm's reports of them in both directions.

use super::mods;
use crate::terminal::{MouseFormat, MouseMode, Terminal};

/// Our modifier bits, each with its bit in a report's button code.
const MODIFIER_BITS: [(u8, u8); 3] = [(mods::SHIFT, 4), (mods::ALT, 8), (mods::CTRL, 16)];
const MOTION_BIT: u8 = 32;
const BUTTON_BITS: u8 = 0b1100_0011;
/// The older formats add this to each value, to keep it clear of the control characters.
const OFFSET: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mouse {
    /// As xterm numbers them: see the constants.
    pub button: u8,
    pub action: MouseAction,
    pub mods: u8,
    /// From zero.
    pub col: u16,
    pub row: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MouseAction {
    Press,
    Release,
    Move,
}

impl Mouse {
    pub const LEFT: u8 = 0;
    pub const RIGHT: u8 = 2;
    pub const NONE: u8 = 3;
    pub const WHEEL_UP: u8 = 64;
    pub const WHEEL_DOWN: u8 = 65;

    /// -1 for a notch up, 1 for a notch down.
    pub fn wheel(&self) -> Option<isize> {
        match self.button {
            Mouse::WHEEL_UP => Some(-1),
            Mouse::WHEEL_DOWN => Some(1),
            _ => None,
        }
    }

    /// From a report's button code and its place, which is counted from 1.
    pub(super) fn from_report(code: u8, x: u32, y: u32, released: bool) -> Mouse {
        let action = if released {
            MouseAction::Release
        } else if code & MOTION_BIT != 0 {
            MouseAction::Move
        } else {
            MouseAction::Press
        };
        let held = MODIFIER_BITS.iter().filter(|(_, theirs)| code & theirs != 0);
        Mouse {
            button: code & BUTTON_BITS,
            action,
            mods: held.map(|(ours, _)| ours).sum(),
            col: x.saturating_sub(1) as u16,
            row: y.saturating_sub(1) as u16,
        }
    }

    /// From the oldest format. It does not say which button was released, so that is the left one.
    pub(super) fn from_bytes(bytes: [u8; 3]) -> Mouse {
        let [code, x, y] = bytes.map(|byte| byte.saturating_sub(OFFSET as u8));
        let released = code & (BUTTON_BITS | MOTION_BIT) == Mouse::NONE;
        let code = if released { code & !Mouse::NONE } else { code };
        Mouse::from_report(code, x.into(), y.into(), released)
    }

    /// Appends a report, if the program has asked to hear of this kind of event.
    pub(super) fn report(&self, terminal: &Terminal, out: &mut Vec<u8>) {
        let modes = terminal.modes();
        if modes.mouse < self.least_mode() {
            return;
        }
        let code = self.button_code(modes.mouse, modes.mouse_format);
        let (x, y) = self.reported_place(terminal);
        let with_offset = [code, x, y].map(|value| value + OFFSET);
        match modes.mouse_format {
            MouseFormat::Sgr | MouseFormat::SgrPixels => {
                let end = if self.action == MouseAction::Release { 'm' } else { 'M' };
                out.extend(format!("\x1b[<{code};{x};{y}{end}").bytes());
            }
            MouseFormat::Urxvt => out.extend(format!("\x1b[{};{x};{y}M", code + OFFSET).bytes()),
            MouseFormat::Utf8 => {
                let values: String = with_offset.into_iter().filter_map(char::from_u32).collect();
                out.extend(b"\x1b[M");
                out.extend(values.bytes());
            }
            // A place that a byte cannot hold is not reported.
            MouseFormat::Bytes => {
                if let [Ok(code), Ok(x), Ok(y)] = with_offset.map(u8::try_from) {
                    out.extend(b"\x1b[M");
                    out.extend([code, x, y]);
                }
            }
        }
    }

    /// The first mode that reports this event.
    fn least_mode(&self) -> MouseMode {
        match self.action {
            MouseAction::Press => MouseMode::Presses,
            MouseAction::Release => MouseMode::Clicks,
            MouseAction::Move if self.button != Mouse::NONE => MouseMode::Drags,
            MouseAction::Move => MouseMode::Motion,
        }
    }

    fn button_code(&self, mode: MouseMode, format: MouseFormat) -> u32 {
        let names_released_button = matches!(format, MouseFormat::Sgr | MouseFormat::SgrPixels);
        let mut code = match self.action {
            MouseAction::Release if !names_released_button => Mouse::NONE.into(),
            MouseAction::Move => u32::from(self.button) + u32::from(MOTION_BIT),
            _ => self.button.into(),
        };
        for (ours, theirs) in MODIFIER_BITS {
            if self.mods & ours != 0 && mode != MouseMode::Presses {
                code += u32::from(theirs);
            }
        }
        code
    }

    /// The cell, counted from 1, or the pixel in its middle.
    fn reported_place(&self, terminal: &Terminal) -> (u32, u32) {
        let size = terminal.size();
        let x = u32::from(self.col.min(size.cols - 1)) + 1;
        let y = u32::from(self.row.min(size.rows - 1)) + 1;
        if terminal.modes().mouse_format != MouseFormat::SgrPixels {
            return (x, y);
        }
        let (width, height) = terminal.terminal_colors().cell_size();
        let middle = |cell: u32, pixels: u16| cell * u32::from(pixels) - u32::from(pixels) / 2;
        (middle(x, width), middle(y, height))
    }
}
