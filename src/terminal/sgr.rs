//! Writes styles as escape sequences. Nothing but what is built here reaches a user's terminal
//! from a row.

use std::fmt::{self, Write};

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

/// The first code for each colour of a style. The others are at the offsets below.
const FOREGROUND: u8 = 30;
const BACKGROUND: u8 = 40;
const UNDERLINE: u8 = 50;
const EXTENDED: u8 = 8;
const DEFAULT: u8 = 9;
const BRIGHT: u8 = 60;

/// Appends what takes a terminal from one style to another.
pub fn transition(out: &mut String, from: &Style, to: &Style) {
    // Writing to a string cannot fail.
    _ = write_transition(out, from, to);
}

fn write_transition(out: &mut String, from: &Style, to: &Style) -> fmt::Result {
    if from.link != to.link {
        write_link(out, to.link.as_deref())?;
    }
    let look = |style: &Style| (style.fg, style.bg, style.underline, style.attrs);
    if look(from) == look(to) {
        return Ok(());
    }
    out.push_str("\x1b[");
    let plain = Style::default();
    let loses_attribute = from.attrs & !to.attrs != 0;
    let mut from = from;
    if loses_attribute || look(to) == look(&plain) {
        out.push_str("0;");
        from = &plain;
    }
    let gained = to.attrs & !from.attrs;
    for (_, code) in ATTRS.iter().filter(|(bit, _)| gained & bit != 0) {
        write!(out, "{code};")?;
    }
    for (base, old, new) in [
        (FOREGROUND, from.fg, to.fg),
        (BACKGROUND, from.bg, to.bg),
        (UNDERLINE, from.underline, to.underline),
    ] {
        if old != new {
            write_color(out, base, new)?;
        }
    }
    // The action takes the place of the last `;`.
    out.pop();
    out.push('m');
    Ok(())
}

fn write_link(out: &mut String, uri: Option<&str>) -> fmt::Result {
    match uri {
        // The id joins the parts of a link that spans rows.
        Some(uri) => write!(out, "\x1b]8;id={:x};{uri}\x1b\\", crc32fast::hash(uri.as_bytes())),
        None => out.write_str("\x1b]8;;\x1b\\"),
    }
}

fn write_color(out: &mut String, base: u8, color: Color) -> fmt::Result {
    match color {
        Color::Default => write!(out, "{};", base + DEFAULT),
        // With colons, a terminal that has no underline colours skips the numbers too.
        Color::Ansi(n) | Color::Indexed(n) if base == UNDERLINE => write!(out, "58:5:{n};"),
        Color::Rgb(Rgb(r, g, b)) if base == UNDERLINE => write!(out, "58:2::{r}:{g}:{b};"),
        Color::Ansi(n @ 0..8) => write!(out, "{};", base + n),
        Color::Ansi(n) => write!(out, "{};", base + BRIGHT + n % 8),
        Color::Indexed(n) => write!(out, "{};5;{n};", base + EXTENDED),
        Color::Rgb(Rgb(r, g, b)) => write!(out, "{};2;{r};{g};{b};", base + EXTENDED),
    }
}

/// A row with its styles, leaving the terminal plain.
pub fn styled(row: &Row) -> String {
    let mut out = String::new();
    let plain = Style::default();
    let mut pen = &plain;
    for (text, span) in row.runs() {
        transition(&mut out, pen, &span.style);
        out.push_str(text);
        pen = &span.style;
    }
    transition(&mut out, pen, &plain);
    out
}
