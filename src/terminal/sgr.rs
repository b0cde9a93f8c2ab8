//! Writes styles as escape sequences. Nothing but what is built here reaches a user's terminal from a row.

use std::fmt::Write;

use super::{Color, Rgb, Row, Style, attr};

const ATTRS: [(u16, &str); 11] = [
    (attr::BOLD, "1"),
    (attr::DIM, "2"),
    (attr::ITALIC, "3"),
    (attr::INVERSE, "7"),
    (attr::HIDDEN, "8"),
    (attr::STRIKE, "9"),
    (attr::UNDERLINE, "4"),
    (attr::DOUBLE_UNDERLINE, "4:2"),
    (attr::CURLY_UNDERLINE, "4:3"),
    (attr::DOTTED_UNDERLINE, "4:4"),
    (attr::DASHED_UNDERLINE, "4:5"),
];

/// Appends what takes a terminal from one style to another.
pub fn transition(out: &mut String, from: &Style, to: &Style) {
    if from.link != to.link {
        match &to.link {
            // The id joins the parts of a link that spans rows.
            Some(uri) => {
                _ = write!(out, "\x1b]8;id={:x};{uri}\x1b\\", crc32fast::hash(uri.as_bytes()))
            }
            None => out.push_str("\x1b]8;;\x1b\\"),
        }
    }
    let look = |style: &Style| (style.fg, style.bg, style.underline, style.attrs);
    if look(from) == look(to) {
        return;
    }
    let plain = Style::default();
    out.push_str("\x1b[");
    let from = if from.attrs & !to.attrs != 0 || look(to) == look(&plain) {
        out.push_str("0;");
        &plain
    } else {
        from
    };
    for (_, code) in ATTRS.iter().filter(|(bit, _)| to.attrs & !from.attrs & bit != 0) {
        _ = write!(out, "{code};");
    }
    for (old, new, base) in
        [(from.fg, to.fg, 30), (from.bg, to.bg, 40), (from.underline, to.underline, 50)]
    {
        _ = match new {
            _ if old == new => Ok(()),
            Color::Default => write!(out, "{};", base + 9),
            Color::Ansi(n) | Color::Indexed(n) if base == 50 => write!(out, "58:5:{n};"),
            Color::Rgb(Rgb(r, g, b)) if base == 50 => write!(out, "58:2::{r}:{g}:{b};"),
            Color::Ansi(n @ 0..8) => write!(out, "{};", base + n),
            Color::Ansi(n) => write!(out, "{};", base + 60 + n % 8),
            Color::Indexed(n) => write!(out, "{};5;{n};", base + 8),
            Color::Rgb(Rgb(r, g, b)) => write!(out, "{};2;{r};{g};{b};", base + 8),
        };
    }
    out.pop();
    out.push('m');
}

/// A row with its styles, leaving the terminal plain.
pub fn styled(row: &Row) -> String {
    let (mut out, plain) = (String::new(), Style::default());
    let mut pen = &plain;
    for (text, span) in row.runs() {
        transition(&mut out, pen, &span.style);
        out.push_str(text);
        pen = &span.style;
    }
    transition(&mut out, pen, &plain);
    out
}
