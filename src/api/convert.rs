//! Between the API's messages and the terminal's types.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::input::Kind;
use crate::api;
use crate::base::text::is_unsafe;
use crate::terminal::input::{Input, Key, Mouse, MouseAction, Phase};
use crate::terminal::{
    Color, Cursor, Frame, MouseMode, Overrides, Row, Size, Span, Style, TerminalColors,
};

const MOUSE_MODES: [MouseMode; 5] =
    [MouseMode::Off, MouseMode::Presses, MouseMode::Clicks, MouseMode::Drags, MouseMode::Motion];
const MOUSE_ACTIONS: [MouseAction; 3] =
    [MouseAction::Press, MouseAction::Release, MouseAction::Move];
const PHASES: [Phase; 3] = [Phase::Press, Phase::Repeat, Phase::Release];

fn nth<T: Copy>(values: &[T], index: u32) -> T {
    values.get(index as usize).copied().unwrap_or(values[0])
}

fn narrow(value: u32) -> u16 {
    value.try_into().unwrap_or(u16::MAX)
}

impl From<Size> for api::Size {
    fn from(size: Size) -> api::Size {
        api::Size { cols: size.cols.into(), rows: size.rows.into() }
    }
}

impl From<api::Size> for Size {
    fn from(size: api::Size) -> Size {
        Size { cols: narrow(size.cols), rows: narrow(size.rows) }
    }
}

fn pack(color: Color) -> u32 {
    match color {
        Color::Default => 0,
        Color::Ansi(index) => 1 << 24 | u32::from(index),
        Color::Indexed(index) => 2 << 24 | u32::from(index),
        Color::Rgb(rgb) => 3 << 24 | u32::from(rgb),
    }
}

fn unpack(value: u32) -> Color {
    match value >> 24 {
        1 => Color::Ansi(value as u8 % 16),
        2 => Color::Indexed(value as u8),
        3 => Color::Rgb(value.into()),
        _ => Color::Default,
    }
}

impl From<&Row> for api::Row {
    fn from(row: &Row) -> api::Row {
        let span = |Span { len, wide, cluster, style }: &Span| api::Span {
            len: *len,
            wide: *wide,
            cluster: *cluster,
            fg: pack(style.fg),
            bg: pack(style.bg),
            underline: pack(style.underline),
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
    /// The server may be another machine's, so what it sends is checked again before it can reach a terminal.
    fn from(row: api::Row) -> Row {
        if row.text.contains(is_unsafe) {
            return Row::default();
        }
        let span = |span: api::Span| Span {
            len: span.len,
            wide: span.wide,
            cluster: span.cluster,
            style: Style {
                fg: unpack(span.fg),
                bg: unpack(span.bg),
                underline: unpack(span.underline),
                attrs: span.attrs as u16,
                link: (!span.link.is_empty() && !span.link.contains(is_unsafe))
                    .then(|| span.link.into()),
            },
        };
        Row {
            wrapped: row.wrapped,
            text: row.text,
            spans: row.spans.into_iter().map(span).collect(),
        }
    }
}

fn pack_slots(colors: &Overrides) -> BTreeMap<u32, u32> {
    colors.iter().map(|(&slot, &rgb)| (slot.into(), rgb.into())).collect()
}

fn unpack_slots(colors: BTreeMap<u32, u32>) -> Overrides {
    colors.into_iter().map(|(slot, rgb)| (narrow(slot), rgb.into())).collect()
}

impl From<&TerminalColors> for api::HostColors {
    fn from(host: &TerminalColors) -> api::HostColors {
        api::HostColors {
            colors: pack_slots(&host.colors),
            pixels: host.cell_pixels.map(|(cols, rows)| Size { cols, rows }.into()),
        }
    }
}

impl From<api::HostColors> for TerminalColors {
    fn from(host: api::HostColors) -> TerminalColors {
        TerminalColors {
            colors: unpack_slots(host.colors),
            cell_pixels: host.pixels.map(|size| (narrow(size.cols), narrow(size.rows))),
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
        col: narrow(change.cursor_col),
        row: narrow(change.cursor_row),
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
                col: narrow(mouse.col),
                row: narrow(mouse.row),
            }),
            Kind::Paste(bytes) => Input::Paste(bytes),
        })
    }
}
