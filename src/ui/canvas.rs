//! One picture of the cockpit, as strips of rows. A pane's rows go in as they are, so an unchanged one costs nothing.

use std::sync::Arc;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{self, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::mouse::Hotspot;
use crate::base::text::is_unsafe;
use crate::terminal::{Cell, Color, Cursor, MouseMode, Rgb, Row, Style, attr};

/// Covers `width` columns from `x` with a row, less its first `skip` columns.
#[derive(Clone, PartialEq, Eq)]
pub struct Strip {
    pub x: u16,
    pub width: u16,
    pub skip: u16,
    pub row: Arc<Row>,
}

/// What the terminal is to be set to, besides its cells.
#[derive(Clone, Default, PartialEq)]
pub struct Controls {
    pub cursor: Cursor,
    pub title: String,
    pub mouse: MouseMode,
    pub kitty_flags: u8,
}

#[derive(Default)]
pub struct Canvas {
    pub area: Rect,
    /// For each line, lowest first.
    pub lines: Vec<Vec<Strip>>,
    pub controls: Controls,
    /// What a click means, lowest first.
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

    /// Like [`Self::row`], but takes the place of the lowest row that covers just that, if there is one.
    pub fn lowest_row(&mut self, area: Rect, row: Arc<Row>, skip: u16) {
        let mut strips = self.lines.get_mut(usize::from(area.y)).into_iter().flatten();
        match strips.find(|strip| (strip.x, strip.width) == (area.x, area.width)) {
            Some(strip) => (strip.row, strip.skip) = (row, skip),
            None => self.row(area, row, skip),
        }
    }

    /// Covers the first line of `area`. Text that does not fit ends in an ellipsis.
    pub fn text<'a>(&mut self, area: Rect, line: impl Into<Line<'a>>, base: style::Style) {
        self.spread(area, line, Line::default(), base, " ");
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
        let (width, right) = (usize::from(area.width), right.into());
        let (mut row, right_width) = (Row::default(), right.width().min(width));
        let used = append(&mut row, &left.into(), base, width - right_width);
        repeat(&mut row, filler, width - right_width - used, base);
        let used = append(&mut row, &right, base, right_width);
        repeat(&mut row, " ", right_width - used, base);
        self.row(area, Arc::new(row), 0);
    }

    pub fn fill(&mut self, area: Rect, symbol: &str, style: style::Style) {
        let mut row = Row::default();
        repeat(&mut row, symbol, area.width.into(), style);
        let row = Arc::new(row);
        area.rows().for_each(|line| self.row(line, row.clone(), 0));
    }

    pub fn widget(&mut self, area: Rect, widget: impl Widget) {
        let area = area.intersection(self.area);
        let mut buffer = Buffer::empty(area);
        widget.render(area, &mut buffer);
        for line in area.rows() {
            let (mut spans, mut x) = (Vec::new(), line.x);
            while x < line.right() {
                let cell = &buffer[(x, line.y)];
                spans.push(Span::styled(cell.symbol(), cell.style()));
                x += cell.symbol().width().max(1) as u16;
            }
            self.text(line, spans, style::Style::new());
        }
    }

    pub fn cursor_at(&mut self, col: u16, row: u16, shape: u8) {
        self.controls.cursor =
            Cursor { col, row, visible: self.area.contains((col, row).into()), shape };
    }

    pub fn changes_in(&mut self, millis: i64) {
        let span = Duration::from_millis(millis.max(1) as u64);
        self.valid_for = Some(self.valid_for.map_or(span, |before| before.min(span)));
    }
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
    let (mut used, limit) = (0, if line.width() > room { room.saturating_sub(1) } else { room });
    for span in &line.spans {
        let style = convert(base.patch(line.style).patch(span.style));
        for text in span
            .content
            .graphemes(true)
            .map(|text| if text.contains(is_unsafe) { "\u{fffd}" } else { text })
        {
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

pub fn convert(style: style::Style) -> Style {
    use style::Color as C;
    const ANSI: [C; 16] = [
        C::Black,
        C::Red,
        C::Green,
        C::Yellow,
        C::Blue,
        C::Magenta,
        C::Cyan,
        C::Gray,
        C::DarkGray,
        C::LightRed,
        C::LightGreen,
        C::LightYellow,
        C::LightBlue,
        C::LightMagenta,
        C::LightCyan,
        C::White,
    ];
    const ATTRS: [(Modifier, u16); 6] = [
        (Modifier::BOLD, attr::BOLD),
        (Modifier::DIM, attr::DIM),
        (Modifier::ITALIC, attr::ITALIC),
        (Modifier::REVERSED, attr::INVERSE),
        (Modifier::UNDERLINED, attr::UNDERLINE),
        (Modifier::CROSSED_OUT, attr::STRIKE),
    ];
    let color = |color| match color {
        Some(C::Rgb(r, g, b)) => Color::Rgb(Rgb(r, g, b)),
        Some(C::Indexed(index)) => Color::Indexed(index),
        named => ANSI
            .iter()
            .position(|ansi| Some(*ansi) == named)
            .map_or(Color::Default, |index| Color::Ansi(index as u8)),
    };
    let attrs = ATTRS
        .iter()
        .filter(|(modifier, _)| style.add_modifier.contains(*modifier))
        .map(|(_, bit)| bit)
        .sum();
    Style { fg: color(style.fg), bg: color(style.bg), attrs, ..Style::default() }
}
