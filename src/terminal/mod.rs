//! A terminal without I/O: a program's bytes go in, rows and effects come out.
//!
//! `framer` cuts the stream into text and whole sequences. `print` writes the text, and `csi` and
//! `osc` carry out the sequences. `alacritty_terminal` keeps the grid and does the styling, erasing
//! and scrolling. Whatever a snapshot needs and alacritty keeps private lives in [`State`] instead.

mod block;
mod cache;
mod colors;
mod cost;
mod csi;
mod edit;
mod framer;
mod grid;
pub mod input;
pub mod links;
mod modes;
mod notification;
mod osc;
mod print;
mod query;
mod resize;
mod row;
mod screens;
mod scrollback;
mod sequence;
pub mod sgr;
mod snapshot;
mod status;
mod stow;
pub mod text;
pub mod wrap;

use std::sync::Arc;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::vte::ansi::Processor;
use serde::{Deserialize, Serialize};

use cache::Cache;
pub use colors::{BACKGROUND, CURSOR, FOREGROUND, Overrides, Rgb, TerminalColors};
use framer::{Framer, Piece};
use grid::Screen;
pub use modes::{Modes, MouseFormat, MouseMode};
pub use row::{Cell, Color, Row, Span, Style, attr};
pub use scrollback::Scrollback;
use sequence::Csi;
pub use status::{Report, ReportState, Status};

/// A synchronized frame larger than this is shown before it ends.
const MAX_FRAME_BYTES: usize = 2 << 20;
const TAB_WIDTH: u16 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const MIN: Size = Size { cols: 2, rows: 2 };
    pub const MAX: Size = Size { cols: 1000, rows: 500 };
    pub const DEFAULT: Size = Size { cols: 120, rows: 40 };

    pub fn clamped(self) -> Size {
        Size {
            cols: self.cols.clamp(Self::MIN.cols, Self::MAX.cols),
            rows: self.rows.clamp(Self::MIN.rows, Self::MAX.rows),
        }
    }
}

/// Something that output asks for beyond the screen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Reply(Vec<u8>),
    Bell,
    Clipboard(Vec<u8>),
    Notify(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub col: u16,
    pub row: u16,
    pub visible: bool,
    /// The parameter of DECSCUSR; 0 is the user's own shape.
    pub shape: u8,
}

/// Everything that a viewer shows. Rows that did not change share their allocation with the
/// previous frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub size: Size,
    pub rows: Vec<Arc<Row>>,
    pub cursor: Cursor,
    pub alternate: bool,
    pub mouse: MouseMode,
    pub kitty_flags: u8,
    pub overrides: Overrides,
    /// How many rows have ever scrolled off: the scrollback position just above this frame.
    pub scrollback_end: u64,
}

/// The part of the terminal that is plain data. Snapshots store its fields in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct State {
    size: Size,
    modes: Modes,
    /// First row of the scroll region, and the row after its last.
    region: (u16, u16),
    /// For each column, whether it has a tab stop.
    tabs: Vec<bool>,
    /// The second character set, G1, is in use.
    shifted_out: bool,
    /// What REP repeats.
    last_char: Option<char>,
    /// The primary screen, while the alternate one is showing.
    primary: Option<Screen>,
    title: String,
    title_stack: Vec<String>,
    terminal_colors: TerminalColors,
    /// The colours that the program has set.
    overrides: Overrides,
    status: Status,
    /// Output since a synchronized frame began.
    held: Option<Vec<u8>>,
    /// A snapshot has this and the fields below in its supplement.
    #[serde(skip)]
    saved: screens::Saved,
    #[serde(skip)]
    notification: Option<notification::Draft>,
}

impl State {
    fn new(size: Size, terminal_colors: TerminalColors) -> State {
        State {
            size,
            modes: Modes::default(),
            region: (0, size.rows),
            tabs: (0..size.cols).map(has_default_tab).collect(),
            shifted_out: false,
            last_char: None,
            primary: None,
            title: String::new(),
            title_stack: Vec::new(),
            terminal_colors,
            overrides: Overrides::new(),
            status: Status::default(),
            held: None,
            saved: screens::Saved::default(),
            notification: None,
        }
    }
}

fn has_default_tab(col: u16) -> bool {
    col.is_multiple_of(TAB_WIDTH)
}

pub struct Terminal {
    term: Term<VoidListener>,
    /// The screen, while `term` has given up its grid.
    stowed: Option<Screen>,
    processor: Processor,
    framer: Framer,
    state: State,
    scrollback: Scrollback,
    effects: Vec<Effect>,
    cache: Cache,
    frames_ended: u64,
}

impl Terminal {
    pub fn new(size: Size, scrollback_lines: usize, terminal_colors: TerminalColors) -> Terminal {
        let size = size.clamped();
        Terminal {
            term: grid::blank_term(size),
            stowed: None,
            processor: Processor::new(),
            framer: Framer::default(),
            state: State::new(size, terminal_colors),
            scrollback: Scrollback::new(scrollback_lines),
            effects: Vec::new(),
            cache: Cache::default(),
            frames_ended: 0,
        }
    }

    /// Takes a program's output, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.unstow();
        let mut framer = std::mem::take(&mut self.framer);
        framer.feed(bytes, |piece| self.admit(piece));
        self.framer = framer;
    }

    /// Holds back the pieces of a synchronized frame, so that nobody ever sees half of one.
    fn admit(&mut self, piece: Piece) {
        let Some(held) = &mut self.state.held else { return self.apply(piece) };
        piece.write_to(held);
        let is_last = matches!(piece, Piece::Csi(bytes) if Csi::parse(bytes).ends_frame());
        if is_last || held.len() > MAX_FRAME_BYTES {
            self.end_frame();
        }
    }

    /// Whether a synchronized frame is open. The owner calls [`Self::end_frame`] if it stays so
    /// for too long.
    pub fn in_frame(&self) -> bool {
        self.state.held.is_some()
    }

    /// Tells a frame that stays open from a run of frames.
    pub fn frames_ended(&self) -> u64 {
        self.frames_ended
    }

    /// Applies what a synchronized frame has held back.
    pub fn end_frame(&mut self) {
        self.unstow();
        if let Some(held) = self.state.held.take() {
            Framer::default().feed(&held, |piece| self.apply(piece));
            // A frame that began inside this one ends with it.
            self.state.held = None;
            self.frames_ended += 1;
        }
    }

    fn apply(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) => self.print(text),
            Piece::Csi(bytes) => self.csi(bytes),
            Piece::Esc(bytes) => self.esc(bytes),
            Piece::Osc { body, bell } => self.osc(body, bell),
            Piece::Dcs(body) => self.dcs(body),
        }
    }

    /// Lets alacritty carry out one whole sequence.
    fn forward(&mut self, sequence: &[u8]) {
        self.processor.advance(&mut self.term, sequence);
    }

    fn reply(&mut self, text: impl Into<Vec<u8>>) {
        self.effects.push(Effect::Reply(text.into()));
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn frame(&mut self) -> Frame {
        let (rows, (row, col)) = self.rows_and_position();
        let modes = &self.state.modes;
        Frame {
            size: self.state.size,
            rows,
            cursor: Cursor {
                col: col as u16,
                row: row as u16,
                visible: modes.cursor_visible,
                shape: modes.cursor_shape,
            },
            alternate: self.state.primary.is_some(),
            mouse: modes.mouse,
            kitty_flags: modes.kitty_flags(),
            overrides: self.state.overrides.clone(),
            scrollback_end: self.scrollback.end(),
        }
    }

    /// The cursor's row and column.
    fn position(&self) -> (usize, usize) {
        let point = self.term.grid().cursor.point;
        (point.line.0 as usize, point.column.0)
    }

    pub fn size(&self) -> Size {
        self.state.size
    }

    pub fn modes(&self) -> &Modes {
        &self.state.modes
    }

    pub fn on_alternate_screen(&self) -> bool {
        self.state.primary.is_some()
    }

    pub fn title(&self) -> &str {
        &self.state.title
    }

    pub fn status(&self) -> &Status {
        &self.state.status
    }

    /// Drops the status reports of a program that has gone.
    pub fn clear_status(&mut self) {
        self.state.status.clear();
    }

    pub fn scrollback(&self) -> &Scrollback {
        &self.scrollback
    }

    /// Makes some more of the scrollback smaller in memory, and a little slower to read.
    pub fn pack_scrollback(&mut self) {
        self.scrollback.pack();
    }

    pub fn terminal_colors(&self) -> &TerminalColors {
        &self.state.terminal_colors
    }

    /// Adopts the colours of the user's terminal, and tells a program that asked to hear of a
    /// change.
    pub fn set_terminal_colors(&mut self, terminal_colors: TerminalColors) {
        let changed = terminal_colors.colors != self.state.terminal_colors.colors;
        self.state.terminal_colors = terminal_colors;
        if changed && self.state.modes.theme_reports {
            self.reply(self.theme_report());
        }
    }

    /// Readies the terminal for a new program. What the last one left on screen moves into the
    /// scrollback.
    pub fn start_over(&mut self) {
        self.unstow();
        self.end_frame();
        if let Some(primary) = self.state.primary.take() {
            for row in primary.used_rows() {
                self.scrollback.push(row);
            }
        }
        self.framer = Framer::default();
        self.save_screen_to_scrollback();
        self.reset();
        self.effects.clear();
    }

    /// Keeps the scrollback, and the count of turns in the status.
    fn reset(&mut self) {
        self.clear_status();
        let status = std::mem::take(&mut self.state.status);
        self.state =
            State { status, ..State::new(self.state.size, self.state.terminal_colors.clone()) };
        self.term = grid::blank_term(self.state.size);
        self.cache.touch_all();
    }
}
