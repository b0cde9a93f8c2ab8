//! Styled rows of text: the form in which screens are stored, sent and drawn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Rgb;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Color {
    #[default]
    Default,
    /// One of the sixteen colours of SGR 30–37 and 90–97.
    Ansi(u8),
    Indexed(u8),
    Rgb(Rgb),
}

/// The bits of [`Style::attrs`].
pub mod attr {
    pub const BOLD: u16 = 1;
    pub const DIM: u16 = 1 << 1;
    pub const ITALIC: u16 = 1 << 2;
    pub const INVERSE: u16 = 1 << 3;
    pub const HIDDEN: u16 = 1 << 4;
    pub const STRIKE: u16 = 1 << 5;
    pub const UNDERLINE: u16 = 1 << 6;
    pub const DOUBLE_UNDERLINE: u16 = 1 << 7;
    pub const CURLY_UNDERLINE: u16 = 1 << 8;
    pub const DOTTED_UNDERLINE: u16 = 1 << 9;
    pub const DASHED_UNDERLINE: u16 = 1 << 10;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    pub underline: Color,
    pub attrs: u16,
    pub link: Option<Arc<str>>,
}

/// A stretch of a row's text in one style.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// Length in bytes.
    pub len: u32,
    /// Its cells take two columns each.
    pub wide: bool,
    /// The whole span is one cell. Otherwise each character is one.
    pub cluster: bool,
    pub style: Style,
}

impl Span {
    /// Whether single characters of this width and style can be added to it.
    #[inline]
    pub(super) fn can_grow(&self, wide: bool, style: &Style) -> bool {
        !self.cluster && self.wide == wide && self.style == *style
    }
}

/// Widths are recorded, not derived, so that every reader lays a row out as the emulator did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The line goes on in the next row. It must stay the first field, which `Scrollback` reads
    /// from a stored row without decoding the rest.
    pub wrapped: bool,
    pub text: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub width: usize,
    pub style: &'a Style,
}

impl Row {
    pub fn clear(&mut self) {
        self.wrapped = false;
        self.text.clear();
        self.spans.clear();
    }

    pub fn push(&mut self, cell: Cell) {
        let wide = cell.width == 2;
        let cluster = cell.text.chars().nth(1).is_some();
        let len = cell.text.len() as u32;
        self.text.push_str(cell.text);
        match self.spans.last_mut() {
            Some(span) if !cluster && span.can_grow(wide, cell.style) => span.len += len,
            _ => self.spans.push(Span { len, wide, cluster, style: cell.style.clone() }),
        }
    }

    /// Each span with its text.
    pub fn runs(&self) -> impl Iterator<Item = (&str, &Span)> {
        let mut rest = self.text.as_str();
        self.spans.iter().map_while(move |span| {
            let (text, after) = rest.split_at_checked(span.len as usize)?;
            rest = after;
            Some((text, span))
        })
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.runs().flat_map(|(text, span)| {
            let width = 1 + usize::from(span.wide);
            let cell_texts = text.split_inclusive(move |_| !span.cluster);
            cell_texts.map(move |text| Cell { text, width, style: &span.style })
        })
    }

    /// Each cell with the column where it starts.
    pub fn placed_cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.cells().scan(0, |next_col, cell| {
            let col = *next_col;
            *next_col += cell.width;
            Some((col, cell))
        })
    }

    pub fn width(&self) -> usize {
        let run_width = |(text, span): (&str, &Span)| {
            let cells = if span.cluster { 1 } else { text.chars().count() };
            if span.wide { 2 * cells } else { cells }
        };
        self.runs().map(run_width).sum()
    }

    /// The part that fits in `cols` columns.
    pub fn cropped(&self, cols: usize) -> Row {
        let mut row = Row::default();
        for (_, cell) in self.placed_cells().take_while(|(col, cell)| col + cell.width <= cols) {
            row.push(cell);
        }
        row
    }
}
