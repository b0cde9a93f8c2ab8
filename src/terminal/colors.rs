//! The colours that a program is told about: those of the user's terminal, and the ones that it
//! set itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Slots 0–255 are the palette; these follow.
pub const FOREGROUND: u16 = 256;
pub const BACKGROUND: u16 = 257;
pub const CURSOR: u16 = 258;

/// xterm's palette: sixteen named colours, a cube of six levels, and a ramp of greys.
const NAMED: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
    0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];
const BLACK: usize = 0;
const WHITE: usize = 7;
const FIRST_CUBE_SLOT: u16 = 16;
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const FIRST_GREY_SLOT: u16 = 232;
const LAST_GREY_SLOT: u16 = 255;
const DARKEST_GREY: u8 = 8;
const GREY_STEP: u8 = 10;

/// The width and height of a cell, for a terminal that has not told.
const DEFAULT_CELL_PIXELS: (u16, u16) = (10, 20);

/// Colours by slot.
pub type Overrides = BTreeMap<u16, Rgb>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    /// Reads X11's `rgb:r/g/b`, with one to four digits each, or `#rrggbb`.
    pub fn parse(spec: &str) -> Option<Rgb> {
        if let Some(hex) = spec.strip_prefix('#') {
            let valid = hex.len() == 6 && hex.bytes().all(|b| b.is_ascii_hexdigit());
            return u32::from_str_radix(hex, 16).ok().filter(|_| valid).map(Rgb::from);
        }
        let mut channels = spec.strip_prefix("rgb:").or(spec.strip_prefix("rgba:"))?.split('/');
        let mut next = || parse_channel(channels.next()?);
        Some(Rgb(next()?, next()?, next()?))
    }

    pub(super) fn x11(self) -> String {
        format!("rgb:{0:02x}{0:02x}/{1:02x}{1:02x}/{2:02x}{2:02x}", self.0, self.1, self.2)
    }

    /// The colour that xterm gives a slot.
    pub fn standard(slot: u16) -> Rgb {
        match slot {
            0..FIRST_CUBE_SLOT => NAMED[usize::from(slot)].into(),
            FIRST_CUBE_SLOT..FIRST_GREY_SLOT => {
                let index = usize::from(slot - FIRST_CUBE_SLOT);
                Rgb(CUBE_LEVELS[index / 36], CUBE_LEVELS[index / 6 % 6], CUBE_LEVELS[index % 6])
            }
            FIRST_GREY_SLOT..=LAST_GREY_SLOT => {
                let grey = DARKEST_GREY + GREY_STEP * (slot - FIRST_GREY_SLOT) as u8;
                Rgb(grey, grey, grey)
            }
            BACKGROUND => NAMED[BLACK].into(),
            _ => NAMED[WHITE].into(),
        }
    }

    /// The closest of the standard colours in `slots`.
    pub fn nearest(self, slots: impl Iterator<Item = u16>) -> u8 {
        let gap = |a: u8, b: u8| u32::from(a.abs_diff(b)).pow(2);
        // The weights follow how well the eye tells each channel apart.
        let distance = |Rgb(r, g, b)| 2 * gap(r, self.0) + 4 * gap(g, self.1) + 3 * gap(b, self.2);
        slots.min_by_key(|&slot| distance(Rgb::standard(slot))).unwrap_or(0) as u8
    }

    pub fn is_dark(self) -> bool {
        // The luma of ITU-R BT.601.
        let [r, g, b] = [self.0, self.1, self.2].map(u32::from);
        (299 * r + 587 * g + 114 * b) / 1000 < 128
    }
}

/// Scales one to four hexadecimal digits to a byte.
fn parse_channel(digits: &str) -> Option<u8> {
    let value = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 4)?;
    let full = (1 << (4 * digits.len())) - 1;
    Some(((value * 255 + full / 2) / full) as u8)
}

impl From<u32> for Rgb {
    fn from(value: u32) -> Rgb {
        let [_, r, g, b] = value.to_be_bytes();
        Rgb(r, g, b)
    }
}

impl From<Rgb> for u32 {
    fn from(Rgb(r, g, b): Rgb) -> u32 {
        u32::from_be_bytes([0, r, g, b])
    }
}

/// What the user's terminal reported about its looks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalColors {
    pub colors: Overrides,
    /// Width and height of a cell.
    pub cell_pixels: Option<(u16, u16)>,
}

impl TerminalColors {
    pub fn get(&self, slot: u16) -> Rgb {
        match self.colors.get(&slot) {
            Some(&color) => color,
            None if slot == CURSOR => self.get(FOREGROUND),
            None => Rgb::standard(slot),
        }
    }

    pub fn cell_size(&self) -> (u16, u16) {
        self.cell_pixels.unwrap_or(DEFAULT_CELL_PIXELS)
    }

    pub fn is_dark(&self) -> bool {
        self.get(BACKGROUND).is_dark()
    }
}
