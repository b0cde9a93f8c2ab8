//! Between the API's messages and the terminal's types.

use std::collections::BTreeMap;
use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use super::input::Kind;
use crate::api;
use crate::base::text::is_unsafe;
use crate::terminal::input::{Input, Key, Mouse, MouseAction, Phase};
use crate::terminal::{
    Color, Cursor, Frame, MouseMode, Overrides, Row, Size, Span, Style, TerminalColors,
};

/// In columns, by Unicode's tables.
const WIDEST_CHARACTER: usize = 3;

// Each list is in the order of the numbers that the API gives its values.
const MOUSE_MODES: [MouseMode; 5] =
    [MouseMode::Off, MouseMode::Presses, MouseMode::Clicks, MouseMode::Drags, MouseMode::Motion];
const MOUSE_ACTIONS: [MouseAction; 3] =
    [MouseAction::Press, MouseAction::Release, MouseAction::Move];
const PHASES: [Phase; 3] = [Phase::Press, Phase::Repeat, Phase::Release];

// A packed colour has its kind in the top byte, and its value below.
const KIND_SHIFT: u32 = 24;
const DEFAULT_COLOR: u32 = 0;
const ANSI_KIND: u32 = 1;
const INDEXED_KIND: u32 = 2;
const RGB_KIND: u32 = 3;
const ANSI_COLORS: u8 = 16;

/// A number that this version does not know stands for the first value.
fn nth<T: Copy>(values: &[T], index: u32) -> T {
    values.get(index as usize).copied().unwrap_or(values[0])
}

fn clamp_to_u16(value: u32) -> u16 {
    value.try_into().unwrap_or(u16::MAX)
}

impl From<Size> for api::Size {
    fn from(size: Size) -> api::Size {
        api::Size { cols: size.cols.into(), rows: size.rows.into() }
    }
}

impl From<api::Size> for Size {
    fn from(size: api::Size) -> Size {
        Size { cols: clamp_to_u16(size.cols), rows: clamp_to_u16(size.rows) }
    }
}

fn pack_color(color: Color) -> u32 {
    match color {
        Color::Default => DEFAULT_COLOR,
        Color::Ansi(index) => ANSI_KIND << KIND_SHIFT | u32::from(index),
        Color::Indexed(index) => INDEXED_KIND << KIND_SHIFT | u32::from(index),
        Color::Rgb(rgb) => RGB_KIND << KIND_SHIFT | u32::from(rgb),
    }
}

fn unpack_color(value: u32) -> Color {
    match value >> KIND_SHIFT {
        ANSI_KIND => Color::Ansi(value as u8 % ANSI_COLORS),
        INDEXED_KIND => Color::Indexed(value as u8),
        RGB_KIND => Color::Rgb(value.into()),
        _ => Color::Default,
    }
}

impl From<&Row> for api::Row {
    fn from(row: &Row) -> api::Row {
        let span = |Span { len, wide, cluster, style }: &Span| api::Span {
            len: *len,
            wide: *wide,
            cluster: *cluster,
            fg: pack_color(style.fg),
            bg: pack_color(style.bg),
            underline: pack_color(style.underline),
            attrs: style.attrs.into(),
            link: style.link.as_deref().unwrap_or_default().into(),
        };
        api::Row {
            text: row.text.clone(),
            spans: row.spans.iter().map(span).collect(),
            wrapped: row.wrapped,
        }
    }
}

impl From<api::Row> for Row {
    /// The server may be another machine's, so what it sends is checked again before it can reach
    /// a terminal.
    fn from(row: api::Row) -> Row {
        if row.text.contains(is_unsafe) {
            return Row::default();
        }

        let row = Row {
            wrapped: row.wrapped,
            text: row.text,
            spans: row.spans.into_iter().map(unpack_span).collect(),
        };
        let spills = row.runs().any(|(text, span)| span.cluster && text.width() > WIDEST_CHARACTER);
        if spills { Row::default() } else { row }
    }
}

fn unpack_span(span: api::Span) -> Span {
    let has_safe_link = !span.link.is_empty() && !span.link.contains(is_unsafe);
    let style = Style {
        fg: unpack_color(span.fg),
        bg: unpack_color(span.bg),
        underline: unpack_color(span.underline),
        attrs: span.attrs as u16,
        link: has_safe_link.then(|| span.link.into()),
    };
    Span { len: span.len, wide: span.wide, cluster: span.cluster, style }
}

fn pack_slots(colors: &Overrides) -> BTreeMap<u32, u32> {
    colors.iter().map(|(&slot, &rgb)| (slot.into(), rgb.into())).collect()
}

fn unpack_slots(colors: BTreeMap<u32, u32>) -> Overrides {
    colors.into_iter().map(|(slot, rgb)| (clamp_to_u16(slot), rgb.into())).collect()
}

impl From<&TerminalColors> for api::HostColors {
    fn from(terminal: &TerminalColors) -> api::HostColors {
        api::HostColors {
            colors: pack_slots(&terminal.colors),
            pixels: terminal.cell_pixels.map(|(cols, rows)| Size { cols, rows }.into()),
        }
    }
}

impl From<api::HostColors> for TerminalColors {
    fn from(terminal: api::HostColors) -> TerminalColors {
        TerminalColors {
            colors: unpack_slots(terminal.colors),
            cell_pixels: terminal
                .pixels
                .map(|size| (clamp_to_u16(size.cols), clamp_to_u16(size.rows))),
        }
    }
}

impl api::Frame {
    /// What a client that has `old` needs in order to have `new`.
    pub fn between(session: &str, old: &Frame, new: &Frame) -> api::Frame {
        let changed =
            new.rows.iter().enumerate().filter(|(index, row)| old.rows.get(*index) != Some(row));
        api::Frame {
            session: session.into(),
            size: Some(new.size.into()),
            rows: changed.map(|(index, row)| (index as u32, api::Row::from(&**row))).collect(),
            cursor_col: new.cursor.col.into(),
            cursor_row: new.cursor.row.into(),
            cursor_visible: new.cursor.visible,
            cursor_shape: new.cursor.shape.into(),
            alternate: new.alternate,
            mouse: new.mouse as u32,
            kitty_flags: new.kitty_flags.into(),
            colors: pack_slots(&new.overrides),
            history_end: new.scrollback_end,
        }
    }
}

/// Brings `frame` up to date with a change from [`api::Frame::between`].
pub fn apply_frame(frame: &mut Frame, change: api::Frame) {
    let size = Size::from(change.size.unwrap_or_default()).clamped();
    let mut rows = std::mem::take(&mut frame.rows);
    rows.resize_with(size.rows.into(), Arc::default);
    for (index, row) in change.rows {
        if let Some(place) = rows.get_mut(index as usize) {
            *place = Arc::new(row.into());
        }
    }
    let cursor = Cursor {
        col: clamp_to_u16(change.cursor_col),
        row: clamp_to_u16(change.cursor_row),
        visible: change.cursor_visible,
        shape: change.cursor_shape as u8,
    };
    *frame = Frame {
        size,
        rows,
        cursor,
        alternate: change.alternate,
        mouse: nth(&MOUSE_MODES, change.mouse),
        kitty_flags: change.kitty_flags as u8,
        overrides: unpack_slots(change.colors),
        scrollback_end: change.history_end,
    };
}

impl From<Input> for api::Input {
    /// Focus travels in [`api::Views`], so it has no message here.
    fn from(input: Input) -> api::Input {
        let kind = match input {
            Input::Key(key) => Some(Kind::Key(api::Key {
                code: key.code.into(),
                mods: key.mods.into(),
                phase: key.phase as u32,
                shifted: key.shifted.map(u32::from),
                base: key.base.map(u32::from),
                text: key.text,
            })),
            Input::Mouse(mouse) => Some(Kind::Mouse(api::Mouse {
                button: mouse.button.into(),
                action: mouse.action as u32,
                mods: mouse.mods.into(),
                col: mouse.col.into(),
                row: mouse.row.into(),
            })),
            Input::Paste(bytes) => Some(Kind::Paste(bytes)),
            Input::Focus(_) => None,
        };
        api::Input { kind }
    }
}

impl TryFrom<api::Input> for Input {
    type Error = String;

    fn try_from(input: api::Input) -> Result<Input, String> {
        Ok(match input.kind.ok_or("an input is empty")? {
            Kind::KeyName(name) => Input::Key(name.parse()?),
            Kind::Key(key) => Input::Key(Key {
                code: char::from_u32(key.code).ok_or("a key's code is not a character")?,
                mods: key.mods as u8,
                phase: nth(&PHASES, key.phase),
                shifted: key.shifted.and_then(char::from_u32),
                base: key.base.and_then(char::from_u32),
                text: key.text,
            }),
            Kind::Mouse(mouse) => Input::Mouse(Mouse {
                button: mouse.button as u8,
                action: nth(&MOUSE_ACTIONS, mouse.action),
                mods: mouse.mods as u8,
                col: clamp_to_u16(mouse.col),
                row: clamp_to_u16(mouse.row),
            }),
            Kind::Paste(bytes) => Input::Paste(bytes),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_colour_survives_packing() {
        let rgb = Color::Rgb(0xff_00_7f.into());
        for color in [Color::Default, Color::Ansi(15), Color::Indexed(255), rgb] {
            assert_eq!(unpack_color(pack_color(color)), color);
        }
    }

    #[test]
    fn a_server_cannot_pass_a_line_off_as_one_cell() {
        let as_one_cell = |text: &str| {
            let span = api::Span { len: text.len() as u32, cluster: true, ..Default::default() };
            Row::from(api::Row { text: text.into(), spans: vec![span], wrapped: false }).text
        };
        assert_eq!(as_one_cell("over the next pane"), "");
        assert_eq!(as_one_cell("👩‍👩‍👧"), "👩‍👩‍👧");
    }

    #[test]
    fn a_server_cannot_send_an_escape_in_a_row_or_a_link() {
        let row = api::Row { text: "\x1b[2J".into(), ..Default::default() };
        assert_eq!(Row::from(row).text, "");
        let span = api::Span { link: "https://a\x07".into(), ..Default::default() };
        assert_eq!(unpack_span(span).style.link, None);
    }
}
