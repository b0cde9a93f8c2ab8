//! How many colours the user's terminal has.

use crate::terminal::{Color, Rgb, Style};

/// SSH passes on TERM but not COLORTERM, so these are known by name. tmux reduces colours itself.
const TRUE_COLOR_TERMS: [&str; 7] =
    ["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot", "tmux"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Sixteen,
    Indexed,
    True,
}

impl Depth {
    pub fn of_terminal() -> Depth {
        let colorterm = std::env::var("COLORTERM").unwrap_or_default();
        let term = std::env::var("TERM").unwrap_or_default();
        let is_known = TRUE_COLOR_TERMS.iter().any(|name| term.contains(name));
        if is_known || colorterm == "truecolor" || colorterm == "24bit" {
            Depth::True
        } else if term.contains("256") {
            Depth::Indexed
        } else {
            Depth::Sixteen
        }
    }

    pub(super) fn reduce(self, style: &Style) -> Style {
        Style {
            fg: self.nearest(style.fg),
            bg: self.nearest(style.bg),
            underline: self.nearest(style.underline),
            ..style.clone()
        }
    }

    fn nearest(self, color: Color) -> Color {
        match (self, color) {
            (Depth::Indexed, Color::Rgb(rgb)) => Color::Indexed(rgb.nearest(16..256)),
            (Depth::Sixteen, Color::Rgb(rgb)) => Color::Ansi(rgb.nearest(0..16)),
            (Depth::Sixteen, Color::Indexed(slot)) => {
                Color::Ansi(Rgb::standard(slot.into()).nearest(0..16))
            }
            _ => color,
        }
    }
}
