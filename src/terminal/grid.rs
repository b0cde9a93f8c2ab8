//! Moves rows and cursors between alacritty's grid and our own types.

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::{self, Dimensions, Grid};
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::Config;
use alacritty_terminal::term::cell::{Cell, Flags, Hyperlink};
use alacritty_terminal::vte::ansi::{self, CharsetIndex, NamedColor, StandardCharset};
use serde::{Deserialize, Serialize};

use super::{Color, Rgb, Row, Size, Span, Style, attr};

const ATTRS: [(Flags, u16); 11] = [
    (Flags::BOLD, attr::BOLD),
    (Flags::DIM, attr::DIM),
    (Flags::ITALIC, attr::ITALIC),
    (Flags::INVERSE, attr::INVERSE),
    (Flags::HIDDEN, attr::HIDDEN),
    (Flags::STRIKEOUT, attr::STRIKE),
    (Flags::UNDERLINE, attr::UNDERLINE),
    (Flags::DOUBLE_UNDERLINE, attr::DOUBLE_UNDERLINE),
    (Flags::UNDERCURL, attr::CURLY_UNDERLINE),
    (Flags::DOTTED_UNDERLINE, attr::DOTTED_UNDERLINE),
    (Flags::DASHED_UNDERLINE, attr::DASHED_UNDERLINE),
];

const NAMED: [NamedColor; 16] = {
    use NamedColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        White,
        BrightBlack,
        BrightRed,
        BrightGreen,
        BrightYellow,
        BrightBlue,
        BrightMagenta,
        BrightCyan,
        BrightWhite,
    ]
};

const CHARSETS: [CharsetIndex; 2] = [CharsetIndex::G0, CharsetIndex::G1];

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.rows.into()
    }

    fn screen_lines(&self) -> usize {
        self.rows.into()
    }

    fn columns(&self) -> usize {
        self.cols.into()
    }
}

pub fn blank_term(size: Size) -> Term<VoidListener> {
    // Alacritty's scrollback, second screen and tab stops go unused, so it is built narrow and
    // then given a full grid.
    let config = Config { scrolling_history: 0, ..Config::default() };
    let mut term = Term::new(config, &Size { cols: 1, ..size }, VoidListener);
    *term.grid_mut() = Grid::new(size.rows.into(), size.cols.into(), 0);
    term
}

/// A cursor with the style that it writes in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pen {
    pub row: usize,
    pub col: usize,
    /// The last column has been written, and the next character starts a new row.
    pub wrap_pending: bool,
    pub style: Style,
    /// For each of [`CHARSETS`], whether it draws lines in place of letters.
    line_drawing: [bool; 2],
}

impl Pen {
    fn capture(cursor: &grid::Cursor<Cell>) -> Pen {
        Pen {
            row: cursor.point.line.0 as usize,
            col: cursor.point.column.0,
            wrap_pending: cursor.input_needs_wrap,
            style: style_of(&cursor.template),
            line_drawing: CHARSETS.map(|index| cursor.charsets[index] != StandardCharset::Ascii),
        }
    }

    fn to_cursor(&self, size: Size) -> grid::Cursor<Cell> {
        let row = self.row.min(size.screen_lines() - 1);
        let col = self.col.min(size.columns() - 1);
        let mut cursor = grid::Cursor {
            point: Point::new(Line(row as i32), Column(col)),
            template: template_for(&self.style),
            input_needs_wrap: self.wrap_pending && col + 1 == size.columns(),
            ..Default::default()
        };
        for (index, draws_lines) in CHARSETS.into_iter().zip(self.line_drawing) {
            if draws_lines {
                cursor.charsets[index] = StandardCharset::SpecialCharacterAndLineDrawing;
            }
        }
        cursor
    }
}

/// A whole screen outside the grid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    pub rows: Vec<Row>,
    pub pen: Pen,
    pub saved_pen: Pen,
}

impl Screen {
    pub fn capture(term: &Term<VoidListener>) -> Screen {
        let mut rows = vec![Row::default(); term.screen_lines()];
        for (line, row) in rows.iter_mut().enumerate() {
            read_row(term, line, usize::MAX, row);
        }
        Screen {
            rows,
            pen: Pen::capture(&term.grid().cursor),
            saved_pen: Pen::capture(&term.grid().saved_cursor),
        }
    }

    /// The rows down to the last that holds anything.
    pub fn used_rows(&self) -> &[Row] {
        let last = self.rows.iter().rposition(|row| !row.text.is_empty());
        &self.rows[..last.map_or(0, |last| last + 1)]
    }

    pub fn to_grid(&self, size: Size) -> Grid<Cell> {
        let mut grid = Grid::new(size.screen_lines(), size.columns(), 0);
        for (line, row) in self.rows.iter().take(size.screen_lines()).enumerate() {
            write_row(&mut grid[Line(line as i32)][..], row);
        }
        grid.cursor = self.pen.to_cursor(size);
        grid.saved_cursor = self.saved_pen.to_cursor(size);
        grid
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.c == ' '
        && cell.flags.is_empty()
        && cell.extra.is_none()
        && matches!(cell.fg, ansi::Color::Named(NamedColor::Foreground))
        && matches!(cell.bg, ansi::Color::Named(NamedColor::Background))
}

/// Fills `row` from a line of the grid, leaving out the blank cells at its end. The cells from
/// column `blank_from` on are known to be blank.
pub fn read_row(term: &Term<VoidListener>, line: usize, blank_from: usize, row: &mut Row) {
    let cells = &term.grid()[Line(line as i32)][..];
    row.clear();
    row.wrapped = cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
    let last_used = cells[..blank_from.min(cells.len())].iter().rposition(|cell| !is_blank(cell));
    let mut rest = &cells[..last_used.map_or(0, |last| last + 1)];
    while let Some(first) = rest.first() {
        // Most cells look like their neighbour, so a style is worked out once for each run of them.
        // A cell with an `extra` (marks, a link or an underline colour) is a run by itself.
        let is_alike = |cell: &&Cell| {
            cell.flags == first.flags
                && cell.fg == first.fg
                && cell.bg == first.bg
                && cell.extra.is_none()
        };
        let count =
            if first.extra.is_some() { 1 } else { rest.iter().take_while(is_alike).count() };
        let (run, after) = rest.split_at(count);
        rest = after;
        if first.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER) {
            continue;
        }
        let start = row.text.len();
        let marks = first.zerowidth().unwrap_or_default();
        row.text.extend(run.iter().map(|cell| cell.c));
        row.text.extend(marks);
        let span = Span {
            len: (row.text.len() - start) as u32,
            wide: first.flags.contains(Flags::WIDE_CHAR),
            cluster: !marks.is_empty(),
            style: style_of(first),
        };
        match row.spans.last_mut() {
            Some(last) if !span.cluster && last.can_grow(span.wide, &span.style) => {
                last.len += span.len;
            }
            _ => row.spans.push(span),
        }
    }
}

fn write_row(cells: &mut [Cell], row: &Row) {
    let cols = cells.len();
    let mut end = 0;
    for (col, cell) in row.placed_cells().take_while(|(col, cell)| col + cell.width <= cols) {
        end = col + cell.width;
        cells[col..end].fill(template_for(cell.style));
        let mut chars = cell.text.chars();
        cells[col].c = chars.next().unwrap_or(' ');
        for mark in chars {
            cells[col].push_zerowidth(mark);
        }
        if cell.width == 2 {
            cells[col].flags |= Flags::WIDE_CHAR;
            cells[col + 1].flags |= Flags::WIDE_CHAR_SPACER;
        }
    }
    if row.wrapped {
        cells[cols - 1].flags |= Flags::WRAPLINE;
        cells[cols - 1].flags.set(Flags::LEADING_WIDE_CHAR_SPACER, end < cols);
    }
}

fn style_of(cell: &Cell) -> Style {
    let color = |color| match color {
        ansi::Color::Named(name) if (name as usize) < NAMED.len() => Color::Ansi(name as u8),
        ansi::Color::Named(_) => Color::Default,
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(Rgb(rgb.r, rgb.g, rgb.b)),
    };
    Style {
        fg: color(cell.fg),
        bg: color(cell.bg),
        underline: cell.underline_color().map_or(Color::Default, color),
        attrs: ATTRS
            .iter()
            .filter(|(flag, _)| cell.flags.contains(*flag))
            .map(|(_, bit)| bit)
            .sum(),
        link: cell.hyperlink().map(|link| link.uri().into()),
    }
}

/// A blank cell in this style.
fn template_for(style: &Style) -> Cell {
    let color = |color| match color {
        Color::Default => None,
        Color::Ansi(index) => Some(ansi::Color::Named(NAMED[usize::from(index) % NAMED.len()])),
        Color::Indexed(index) => Some(ansi::Color::Indexed(index)),
        Color::Rgb(Rgb(r, g, b)) => Some(ansi::Color::Spec(ansi::Rgb { r, g, b })),
    };
    let mut cell = Cell::default();
    cell.fg = color(style.fg).unwrap_or(cell.fg);
    cell.bg = color(style.bg).unwrap_or(cell.bg);
    cell.flags =
        ATTRS.iter().filter(|(_, bit)| style.attrs & bit != 0).map(|(flag, _)| *flag).collect();
    cell.set_underline_color(color(style.underline));
    cell.set_hyperlink(style.link.as_deref().map(hyperlink));
    cell
}

pub fn hyperlink(uri: &str) -> Hyperlink {
    Hyperlink::new(Some(""), uri.to_owned())
}
