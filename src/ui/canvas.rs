//! One picture of the cockpit, as strips of rows. A pane's rows go in as they are, so an unchanged
//! one costs nothing.

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::style::{self, Modifier};
use ratatui::text::Line;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::ids::SessionKey;
use super::keys::Action;
use crate::base::text::is_unsafe;
use crate::terminal::{Cell, Color, Cursor, MouseMode, Rgb, Row, Style, attr, links};

static PLAIN: Style = Style {
    fg: Color::Default,
    bg: Color::Default,
    underline: Color::Default,
    attrs: 0,
    link: None,
};
pub static BLANK: Cell = Cell { text: " ", width: 1, style: &PLAIN };

/// Covers `width` columns from `x` with a row, less its first `skip` columns.
#[derive(Clone, PartialEq, Eq)]
pub struct Strip {
    x: u16,
    width: u16,
    skip: u16,
    row: Arc<Row>,
}

impl Strip {
    /// Whether both show the very same row in the same place.
    pub fn is(&self, other: &Strip) -> bool {
        Arc::ptr_eq(&self.row, &other.row) && self == other
    }
}

/// What the terminal is to be set to, besides its cells.
#[derive(Clone, Default, PartialEq)]
pub struct Controls {
    pub cursor: Cursor,
    pub title: String,
    pub mouse: MouseMode,
    pub kitty_flags: u8,
}

/// A part of the picture that answers to a click.
#[derive(Clone)]
pub enum Hotspot {
    Session(SessionKey),
    Action(Action),
    Tab(usize),
    /// A row or button of the open dialog.
    Choice(usize),
    /// A part of the pane that it lies in.
    Part(Part),
    /// Covers what lies beneath.
    Inert,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// Of a list, by index.
    Item(usize),
    /// Of a text, by index.
    Line(usize),
}

#[derive(Default)]
pub struct Canvas {
    pub area: Rect,
    /// The strips of each line, lowest first.
    pub lines: Vec<Vec<Strip>>,
    pub controls: Controls,
    /// Lowest first.
    pub hotspots: Vec<(Rect, Hotspot)>,
    /// Until an age on it changes.
    pub valid_for: Option<Duration>,
}

impl Canvas {
    pub fn new(area: Rect) -> Canvas {
        Canvas { area, lines: vec![Vec::new(); area.height.into()], ..Canvas::default() }
    }

    /// Covers the first line of `area`.
    pub fn row(&mut self, area: Rect, row: Arc<Row>, skip: u16) {
        let area = area.intersection(self.area);
        if !area.is_empty() {
            self.lines[usize::from(area.y)].push(Strip { x: area.x, width: area.width, skip, row });
        }
    }

    /// Like [`Self::row`], but takes the place of the lowest row that covers just that, if any.
    pub fn lowest_row(&mut self, area: Rect, row: Arc<Row>, skip: u16) {
        let mut strips = self.lines.get_mut(usize::from(area.y)).into_iter().flatten();
        match strips.find(|strip| strip.x == area.x && strip.width == area.width) {
            Some(strip) => {
                strip.row = row;
                strip.skip = skip;
            }
            None => self.row(area, row, skip),
        }
    }

    /// Covers the first line of `area`. Text that does not fit ends in an ellipsis.
    pub fn text<'a>(&mut self, area: Rect, line: impl Into<Line<'a>>, base: style::Style) {
        self.spread(area, line, Line::default(), base, " ");
    }

    /// As many of `lines` as fit, one under another.
    pub fn paragraph<'a>(
        &mut self,
        area: Rect,
        lines: impl IntoIterator<Item = Line<'a>>,
        base: style::Style,
    ) {
        for (row, line) in area.rows().zip(lines) {
            self.text(row, line, base);
        }
        self.link_urls(area);
    }

    /// Makes one link of each URL that wraps in the text that has just been drawn in `area`.
    pub fn link_urls(&mut self, area: Rect) {
        let area = area.intersection(self.area);
        let lines = self.lines.iter_mut().skip(area.y.into()).take(area.height.into());
        let fills_area = |strip: &&mut Strip| strip.x == area.x && strip.width == area.width;
        let strips: Vec<&mut Strip> =
            lines.map_while(|strips| strips.last_mut().filter(fills_area)).collect();
        let mut rows: Vec<Arc<Row>> = strips.iter().map(|strip| strip.row.clone()).collect();
        links::link_broken_urls(&mut rows, area.width.into(), area.width.into());
        for (strip, row) in strips.into_iter().zip(rows) {
            strip.row = row;
        }
    }

    /// Like [`Self::text`], with `right` at the right edge and `filler` between.
    pub fn spread<'a>(
        &mut self,
        area: Rect,
        left: impl Into<Line<'a>>,
        right: impl Into<Line<'a>>,
        base: style::Style,
        filler: &str,
    ) {
        let right = right.into();
        let right_room = right.width().min(area.width.into());
        let left_room = usize::from(area.width) - right_room;
        let mut row = Row::default();
        let used = append(&mut row, &left.into(), base, left_room);
        repeat(&mut row, filler, left_room - used, base);
        let used = append(&mut row, &right, base, right_room);
        repeat(&mut row, " ", right_room - used, base);
        self.row(area, Arc::new(row), 0);
    }

    pub fn fill(&mut self, area: Rect, symbol: &str, style: style::Style) {
        let mut row = Row::default();
        repeat(&mut row, symbol, area.width.into(), style);
        let row = Arc::new(row);
        for line in area.rows() {
            self.row(line, row.clone(), 0);
        }
    }

    pub fn hotspot(&mut self, area: Rect, hotspot: Hotspot) {
        self.hotspots.push((area, hotspot));
    }

    pub fn cursor_at(&mut self, col: u16, row: u16, shape: u8) {
        let visible = self.area.contains((col, row).into());
        self.controls.cursor = Cursor { col, row, visible, shape };
    }

    /// Has the picture drawn anew after that long.
    pub fn changes_in(&mut self, millis: i64) {
        let span = Duration::from_millis(millis.max(1) as u64);
        self.valid_for = Some(self.valid_for.map_or(span, |before| before.min(span)));
    }
}

/// A cell for each column of a line. The second half of a wide one has no width.
pub fn cells_of(strips: &[Strip], cols: usize) -> Vec<Cell<'_>> {
    let mut cells = vec![BLANK; cols];
    for strip in strips {
        let start = usize::from(strip.x);
        let end = start + usize::from(strip.width);
        let skip = usize::from(strip.skip);
        // A wide cell that an edge of the strip cuts in two goes altogether.
        for edge in [start, end] {
            if edge < cols && cells[edge].width == 0 {
                cells[edge - 1..=edge].fill(BLANK);
            }
        }
        cells[start..end].fill(BLANK);
        for (col, cell) in strip.row.placed_cells().skip_while(|(col, _)| *col < skip) {
            let col = start + col - skip;
            if col + cell.width > end {
                break;
            }
            cells[col] = cell;
            cells[col + 1..col + cell.width].fill(Cell { text: "", width: 0, ..cell });
        }
    }
    cells
}

fn repeat(row: &mut Row, text: &str, count: usize, style: style::Style) {
    if count > 0 {
        row.text += &text.repeat(count);
        row.spans.push(crate::terminal::Span {
            len: (text.len() * count) as u32,
            wide: false,
            cluster: false,
            style: convert(style),
        });
    }
}

/// Returns the columns used.
fn append(row: &mut Row, line: &Line, base: style::Style, room: usize) -> usize {
    let limit = if line.width() > room { room.saturating_sub(1) } else { room };
    let mut used = 0;
    for span in &line.spans {
        let style = convert(base.patch(line.style).patch(span.style));
        for grapheme in span.content.graphemes(true) {
            let text = if grapheme.contains(is_unsafe) { "\u{fffd}" } else { grapheme };
            let width = text.width().min(2);
            if used + width > limit {
                if used < room {
                    row.push(Cell { text: "…", width: 1, style: &style });
                }
                return room.min(used + 1);
            }
            if width > 0 {
                row.push(Cell { text, width, style: &style });
            }
            used += width;
        }
    }
    used
}

/// In the order of their numbers.
const ANSI_COLORS: [style::Color; 16] = [
    style::Color::Black,
    style::Color::Red,
    style::Color::Green,
    style::Color::Yellow,
    style::Color::Blue,
    style::Color::Magenta,
    style::Color::Cyan,
    style::Color::Gray,
    style::Color::DarkGray,
    style::Color::LightRed,
    style::Color::LightGreen,
    style::Color::LightYellow,
    style::Color::LightBlue,
    style::Color::LightMagenta,
    style::Color::LightCyan,
    style::Color::White,
];
const ATTRIBUTES: [(Modifier, u16); 6] = [
    (Modifier::BOLD, attr::BOLD),
    (Modifier::DIM, attr::DIM),
    (Modifier::ITALIC, attr::ITALIC),
    (Modifier::REVERSED, attr::INVERSE),
    (Modifier::UNDERLINED, attr::UNDERLINE),
    (Modifier::CROSSED_OUT, attr::STRIKE),
];

fn convert(style: style::Style) -> Style {
    let held = ATTRIBUTES.iter().filter(|(modifier, _)| style.add_modifier.contains(*modifier));
    Style {
        fg: style.fg.map_or(Color::Default, convert_color),
        bg: style.bg.map_or(Color::Default, convert_color),
        attrs: held.map(|(_, bit)| bit).sum(),
        ..Style::default()
    }
}

fn convert_color(color: style::Color) -> Color {
    match color {
        style::Color::Rgb(r, g, b) => Color::Rgb(Rgb(r, g, b)),
        style::Color::Indexed(index) => Color::Indexed(index),
        named => match ANSI_COLORS.iter().position(|ansi| *ansi == named) {
            Some(index) => Color::Ansi(index as u8),
            None => Color::Default,
        },
    }
}
