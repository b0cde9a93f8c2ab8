//! Turns a canvas into the fewest bytes that take the terminal there from the last one.

use std::fmt::Write;

use super::canvas::{Canvas, Controls, Strip};
use crate::terminal::{Cell, Color, MouseMode, Rgb, Style, sgr};

static PLAIN: Style = Style {
    fg: Color::Default,
    bg: Color::Default,
    underline: Color::Default,
    attrs: 0,
    link: None,
};
static BLANK: Cell = Cell { text: " ", width: 1, style: &PLAIN };
/// The kitty flags that we always want: unambiguous keys, with their place on a US keyboard.
const OWN_KITTY_FLAGS: u8 = 1 | 4;

/// How many colours the user's terminal has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Sixteen,
    Indexed,
    True,
}

impl Depth {
    pub fn of_terminal() -> Depth {
        let [colorterm, term] =
            ["COLORTERM", "TERM"].map(|name| std::env::var(name).unwrap_or_default());
        // SSH passes on TERM but not COLORTERM. tmux reduces colours itself.
        let named = ["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot", "tmux"]
            .iter()
            .any(|name| term.contains(name));
        match &*colorterm {
            "truecolor" | "24bit" => Depth::True,
            _ if named => Depth::True,
            _ if term.contains("256") => Depth::Indexed,
            _ => Depth::Sixteen,
        }
    }

    fn reduce(self, style: &Style) -> Style {
        let reduce = |color| match (self, color) {
            (Depth::Indexed, Color::Rgb(rgb)) => Color::Indexed(rgb.nearest(16..256)),
            (Depth::Sixteen, Color::Rgb(rgb)) => Color::Ansi(rgb.nearest(0..16)),
            (Depth::Sixteen, Color::Indexed(slot)) => {
                Color::Ansi(Rgb::standard(slot.into()).nearest(0..16))
            }
            _ => color,
        };
        Style {
            fg: reduce(style.fg),
            bg: reduce(style.bg),
            underline: reduce(style.underline),
            ..style.clone()
        }
    }
}

pub struct Painter {
    pub synchronized: bool,
    /// What the terminal shows. No lines if that is not known.
    lines: Vec<Vec<Strip>>,
    controls: Option<Controls>,
    pen: Pen,
}

impl Default for Painter {
    fn default() -> Painter {
        Painter {
            synchronized: false,
            lines: Vec::new(),
            controls: None,
            pen: Pen {
                out: String::new(),
                at: None,
                style: Style::default(),
                depth: Depth::of_terminal(),
            },
        }
    }
}

struct Pen {
    out: String,
    /// Column and row, if known.
    at: Option<(usize, usize)>,
    style: Style,
    depth: Depth,
}

impl Pen {
    fn go(&mut self, col: usize, row: usize) {
        _ = match self.at.replace((col, row)) {
            Some(at) if at == (col, row) => Ok(()),
            Some((from, line)) if line == row && from < col => {
                write!(self.out, "\x1b[{}C", col - from)
            }
            Some((_, line)) if line == row => write!(self.out, "\x1b[{}G", col + 1),
            _ => write!(self.out, "\x1b[{};{}H", row + 1, col + 1),
        };
    }

    fn dip(&mut self, style: &Style) {
        if self.style != *style {
            sgr::transition(
                &mut self.out,
                &self.depth.reduce(&self.style),
                &self.depth.reduce(style),
            );
            self.style = style.clone();
        }
    }

    fn put(&mut self, cell: Cell, col: usize, row: usize, cols: usize) {
        self.go(col, row);
        self.dip(cell.style);
        self.out += cell.text;
        self.at =
            Some((col + cell.width, row)).filter(|(col, _)| *col < cols && !is_doubtful(&cell));
    }

    fn line(&mut self, row: usize, old: &[Cell], new: &[Cell]) {
        let inked = new.iter().rposition(|cell| !same(cell, &BLANK)).map_or(0, |last| last + 1);
        // A terminal that has drawn a doubtful cell wider than we did has spoilt its neighbour.
        let spoilt = |col: usize| {
            col > 0
                && !same(&old[col - 1], &new[col - 1])
                && (is_doubtful(&old[col - 1]) || is_doubtful(&new[col - 1]))
        };
        let differs = |col: usize| !same(&old[col], &new[col]) || spoilt(col);
        if (inked..new.len()).any(differs) {
            self.go(inked, row);
            self.dip(&PLAIN);
            self.out += "\x1b[K";
        }
        for (col, &cell) in
            new[..inked].iter().enumerate().filter(|(col, cell)| cell.width > 0 && differs(*col))
        {
            // Writing a short gap again takes fewer bytes than moving over it.
            if let Some((from, _)) =
                self.at.filter(|&(from, line)| line == row && from < col && col - from < 4)
                && new[from..col].iter().all(|gap| gap.text.len() == 1 && *gap.style == self.style)
            {
                (from..col).for_each(|col| self.put(new[col], col, row, new.len()));
            }
            if cell.width == 2 && is_doubtful(&cell) {
                (col..col + 2).for_each(|col| {
                    self.put(Cell { style: cell.style, ..BLANK }, col, row, new.len())
                });
            }
            self.put(cell, col, row, new.len());
        }
    }
}

/// Most cells of a changed line lie in strips that stayed, so their addresses tell.
fn same(a: &Cell, b: &Cell) -> bool {
    (std::ptr::eq(a.text, b.text) && std::ptr::eq(a.style, b.style) && a.width == b.width) || a == b
}

/// Terminals disagree on the width of emoji and of clusters.
fn is_doubtful(cell: &Cell) -> bool {
    let mut chars = cell.text.chars();
    chars.next().is_some_and(|c| {
        matches!(c, '\u{1f000}'..='\u{1faff}')
            || (cell.width == 2 && matches!(c, '\u{2300}'..='\u{2bff}'))
    }) || chars.next().is_some()
}

/// A cell for each column. The second half of a wide one has no width.
fn flatten(strips: &[Strip], cols: usize) -> Vec<Cell<'_>> {
    let mut cells = vec![BLANK; cols];
    for strip in strips {
        let (start, skip) = (usize::from(strip.x), usize::from(strip.skip));
        let end = start + usize::from(strip.width);
        for edge in [start, end].into_iter().filter(|&edge| edge < cols) {
            if cells[edge].width == 0 {
                cells[edge - 1..=edge].fill(BLANK);
            }
        }
        cells[start..end].fill(BLANK);
        let placed = strip
            .row
            .placed_cells()
            .skip_while(|(col, _)| *col < skip)
            .map(|(col, cell)| (start + col - skip, cell));
        for (col, cell) in placed.take_while(|(col, cell)| col + cell.width <= end) {
            cells[col] = cell;
            cells[col + 1..col + cell.width].fill(Cell { text: "", width: 0, ..cell });
        }
    }
    cells
}

impl Painter {
    /// The terminal may show anything now, as after a resize.
    pub fn forget(&mut self) {
        self.lines.clear();
        self.pen.at = None;
    }

    pub fn paint(&mut self, canvas: &Canvas) -> String {
        let (pen, cols) = (&mut self.pen, canvas.area.width.into());
        if self.lines.is_empty() {
            pen.dip(&PLAIN);
            pen.out += "\x1b[0m\x1b[2J";
            self.lines.resize(canvas.lines.len(), Vec::new());
        }
        for (row, (old, new)) in
            self.lines.iter().zip(&canvas.lines).enumerate().filter(|(_, (old, new))| old != new)
        {
            pen.line(row, &flatten(old, cols), &flatten(new, cols));
        }
        self.lines.clone_from(&canvas.lines);
        self.set(canvas.controls.clone());
        let frame = std::mem::take(&mut self.pen.out);
        // A short frame arrives whole anyway.
        if self.synchronized && frame.len() > 256 {
            format!("\x1b[?2026h{frame}\x1b[?2026l")
        } else {
            frame
        }
    }

    fn set(&mut self, new: Controls) {
        let (old, pen) = (self.controls.as_ref(), &mut self.pen);
        if new.cursor.visible {
            pen.go(new.cursor.col.into(), new.cursor.row.into());
        }
        match (old.map(|old| old.cursor.visible), new.cursor.visible) {
            (Some(false) | None, true) => pen.out += "\x1b[?25h",
            (Some(true) | None, false) => pen.out.insert_str(0, "\x1b[?25l"),
            _ => {}
        }
        if old.map_or(0, |old| old.cursor.shape) != new.cursor.shape {
            _ = write!(pen.out, "\x1b[{} q", new.cursor.shape);
        }
        if old.is_none_or(|old| old.title != new.title) {
            _ = write!(pen.out, "\x1b]2;{}\x07", crate::base::text::printable(&new.title, 200));
        }
        if old.map_or(MouseMode::Off, |old| old.mouse) != new.mouse {
            pen.out += match new.mouse {
                MouseMode::Off => "\x1b[?1003l\x1b[?1002l\x1b[?1000l",
                MouseMode::Motion => "\x1b[?1003h\x1b[?1006h",
                _ => "\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
            };
        }
        if old.map_or(0, |old| old.kitty_flags) | OWN_KITTY_FLAGS
            != new.kitty_flags | OWN_KITTY_FLAGS
        {
            // Where a program wants every key as a sequence, only the reported text tells what was typed.
            let text = if new.kitty_flags & 8 == 0 { 0 } else { 16 };
            _ = write!(pen.out, "\x1b[={};1u", new.kitty_flags | OWN_KITTY_FLAGS | text);
        }
        self.controls = Some(new);
    }
}
