//! The colours that a program is told about: those of the user's terminal, and the ones it set itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Slots 0–255 are the palette; these follow.
pub const FOREGROUND: u16 = 256;
pub const BACKGROUND: u16 = 257;
pub const CURSOR: u16 = 258;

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
        let mut parts =
            spec.strip_prefix("rgb:").or(spec.strip_prefix("rgba:"))?.split('/').map(|part| {
                let value = u32::from_str_radix(part, 16).ok().filter(|_| part.len() <= 4)?;
                let full = (1 << (4 * part.len())) - 1;
                Some(((value * 255 + full / 2) / full) as u8)
            });
        Some(Rgb(parts.next()??, parts.next()??, parts.next()??))
    }

    pub(super) fn x11(self) -> String {
        format!("rgb:{0:02x}{0:02x}/{1:02x}{1:02x}/{2:02x}{2:02x}", self.0, self.1, self.2)
    }

    /// The colour that xterm gives a slot.
    pub fn standard(slot: u16) -> Rgb {
        const ANSI: [u32; 16] = [
            0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
            0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
        ];
        let level = |n: u16| if n == 0 { 0 } else { (55 + 40 * n) as u8 };
        match slot {
            0..16 => ANSI[usize::from(slot)].into(),
            16..232 => {
                Rgb(level((slot - 16) / 36), level((slot - 16) / 6 % 6), level((slot - 16) % 6))
            }
            232..=255 => Rgb::from(0x010101 * (8 + 10 * (u32::from(slot) - 232))),
            BACKGROUND => ANSI[0].into(),
            _ => ANSI[7].into(),
        }
    }

    /// The closest of the standard colours in `slots`.
    pub fn nearest(self, slots: impl Iterator<Item = u16>) -> u8 {
        let gap = |a: u8, b: u8| u32::from(a.abs_diff(b)).pow(2);
        let distance = |Rgb(r, g, b)| 2 * gap(r, self.0) + 4 * gap(g, self.1) + 3 * gap(b, self.2);
        slots.min_by_key(|&slot| distance(Rgb::standard(slot))).unwrap_or(0) as u8
    }

    pub fn is_dark(self) -> bool {
        299 * u32::from(self.0) + 587 * u32::from(self.1) + 114 * u32::from(self.2) < 128_000
    }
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
        self.cell_pixels.unwrap_or((10, 20))
    }

    pub fn is_dark(&self) -> bool {
        self.get(BACKGROUND).is_dark()
    }
}
