//! Control sequences: cursor movement, modes and queries. Styling and most editing go on to alacritty.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::{ClearMode, Handler};

use super::grid::{Pen, Screen};
use super::{Modes, Terminal};

const MAX_TITLE_STACK: usize = 10;
/// REP is cut to this many repeats.
const MAX_REPEAT: usize = 2000;

struct Csi<'a> {
    /// One of `< = > ?`, or 0.
    marker: u8,
    params: &'a [u8],
    intermediates: &'a [u8],
    action: u8,
}

impl Csi<'_> {
    fn parse(bytes: &[u8]) -> Csi<'_> {
        let (action, body) = (bytes[bytes.len() - 1], &bytes[2..bytes.len() - 1]);
        let (marker, body) = match body {
            [marker @ b'<'..=b'?', rest @ ..] => (*marker, rest),
            _ => (0, body),
        };
        let (params, intermediates) =
            body.split_at(body.iter().take_while(|b| matches!(b, b'0'..=b';')).count());
        Csi { marker, params, intermediates, action }
    }

    fn params(&self) -> impl Iterator<Item = u16> {
        self.params.split(|&b| b == b';').map(|param| {
            let digits = param.iter().take_while(|b| b.is_ascii_digit());
            digits
                .fold(0u16, |n, digit| n.saturating_mul(10).saturating_add(u16::from(digit - b'0')))
        })
    }

    fn param(&self, index: usize) -> u16 {
        self.params().nth(index).unwrap_or(0)
    }

    /// A parameter for which both zero and nothing mean one.
    fn count(&self, index: usize) -> usize {
        self.param(index).max(1).into()
    }
}

pub fn ends_frame(bytes: &[u8]) -> bool {
    let csi = Csi::parse(bytes);
    (csi.marker, csi.action) == (b'?', b'l') && csi.params().any(|mode| mode == 2026)
}

impl Terminal {
    pub(super) fn csi(&mut self, bytes: &[u8]) {
        let csi = Csi::parse(bytes);
        let modes = &mut self.state.modes;
        match (csi.marker, csi.intermediates, csi.action) {
            (0, b"", b'm') => self.forward(bytes),
            (0, b"", b'h' | b'l') => csi.params().for_each(|mode| match mode {
                4 => modes.insert = csi.action == b'h',
                20 => modes.newline = csi.action == b'h',
                _ => {}
            }),
            (b'?', b"", b'h' | b'l') => {
                csi.params().for_each(|mode| self.set_private(mode, csi.action == b'h'))
            }
            (0 | b'?', b"", b'J' | b'K') => self.erase(csi.action, csi.param(0)),
            (0, b" ", b'q') if csi.param(0) <= 6 => modes.cursor_shape = csi.param(0) as u8,
            (0, b"!", b'p') => self.soft_reset(),
            (b'>', b"", b'm') if matches!(csi.param(0), 0 | 4) => {
                modes.modify_other_keys = csi.param(1).min(2) as u8
            }
            (b'>', b"", b'n') if csi.param(0) == 4 => modes.modify_other_keys = 0,
            (b'>', b"", b'u') => modes.push_kitty(csi.param(0) as u8),
            (b'<', b"", b'u') => {
                modes.kitty.truncate(modes.kitty.len().saturating_sub(csi.count(0)))
            }
            (b'=', b"", b'u') => {
                let (old, flags) = (modes.kitty.pop().unwrap_or(0), csi.param(0) as u8);
                modes.push_kitty(match csi.param(1) {
                    2 => old | flags,
                    3 => old & !flags,
                    _ => flags,
                });
            }
            (0, b"", b't')
                if csi.param(0) == 22 && self.state.title_stack.len() < MAX_TITLE_STACK =>
            {
                self.state.title_stack.push(self.state.title.clone());
            }
            (0, b"", b't') if csi.param(0) == 23 => {
                if let Some(title) = self.state.title_stack.pop() {
                    self.state.title = title;
                }
            }
            (0, b"", action) if !b"cnt".contains(&action) => self.edit(&csi, bytes),
            _ => self.answer(&csi),
        }
    }

    fn edit(&mut self, csi: &Csi, bytes: &[u8]) {
        let ((line, col), n) = (self.position(), csi.count(0));
        let (top, bottom) =
            (usize::from(self.state.region.0), usize::from(self.state.region.1) - 1);
        let up = line.saturating_sub(n).max(if line >= top { top } else { 0 });
        let down = (line + n).min(if line <= bottom { bottom } else { usize::MAX });
        match csi.action {
            b'A' => self.move_to(up, col),
            b'B' | b'e' => self.move_to(down, col),
            b'C' | b'a' => self.move_to(line, col + n),
            b'D' => self.move_to(line, col.saturating_sub(n)),
            b'E' => self.move_to(down, 0),
            b'F' => self.move_to(up, 0),
            b'G' | b'`' => self.move_to(line, n - 1),
            b'd' => self.address(n - 1, col),
            b'H' | b'f' => self.address(n - 1, csi.count(1) - 1),
            b'I' => self.tab_forward(n),
            b'Z' => self.move_to(
                line,
                (0..col).rev().filter(|&col| self.state.tabs[col]).nth(n - 1).unwrap_or(0),
            ),
            b'g' if csi.param(0) == 0 => self.state.tabs[col] = false,
            b'g' if csi.param(0) == 3 => self.state.tabs.fill(false),
            b'S' => self.scroll_up(n),
            b'b' => {
                if let Some(c) = self.state.last_char {
                    (0..n.min(MAX_REPEAT)).for_each(|_| self.print_char(c));
                }
            }
            b'r' => {
                let rows = self.state.size.rows;
                let bottom = if csi.param(1) == 0 { rows } else { csi.param(1).min(rows) };
                if n < usize::from(bottom) {
                    self.set_region(n as u16 - 1, bottom);
                    self.address(0, 0);
                }
            }
            b'P' => {
                // Alacritty's version erases to the left of the cursor when asked for more than remains.
                let blank = self.term.grid().cursor.template.bg.into();
                let cells = &mut self.term.grid_mut()[Line(line as i32)][..][col..];
                let kept = cells.len().saturating_sub(n);
                cells.rotate_left(cells.len() - kept);
                cells[kept..].fill(blank);
                self.mend_row();
            }
            b'@' | b'X' => {
                self.forward(bytes);
                self.mend_row();
            }
            b'L' | b'M' | b'T' => {
                self.forward(bytes);
                self.cache.touch_all();
            }
            b's' => self.term.save_cursor_position(),
            b'u' => self.term.restore_cursor_position(),
            _ => {}
        }
    }

    /// Moves to a place as a program numbers it: from the top of the scroll region, in origin mode.
    fn address(&mut self, line: usize, col: usize) {
        let (top, bottom) =
            if self.state.modes.origin { self.state.region } else { (0, self.state.size.rows) };
        self.move_to((usize::from(top) + line).min(usize::from(bottom) - 1), col);
    }

    pub(super) fn set_region(&mut self, top: u16, bottom: u16) {
        let point = self.term.grid().cursor.clone();
        self.state.region = (top, bottom);
        self.term.set_scrolling_region(usize::from(top) + 1, Some(bottom.into()));
        self.term.grid_mut().cursor = point;
    }

    fn erase(&mut self, action: u8, how: u16) {
        match (action, how) {
            (b'K', 0..=2) => self.forward(&[0x1b, b'[', b'0' + how as u8, b'K']),
            (b'J', 0) => self.term.clear_screen(ClearMode::Below),
            (b'J', 1) => {
                // Alacritty misses the first row when the cursor is on the second.
                if self.position().0 == 1 {
                    self.term.grid_mut().reset_region(..Line(1));
                }
                self.term.clear_screen(ClearMode::Above);
            }
            (b'J', 2) => {
                self.save_screen_to_scrollback();
                self.term.grid_mut().reset_region(..);
            }
            (b'J', 3) => self.scrollback.clear(),
            _ => {}
        }
        if action == b'J' {
            self.cache.touch_all();
        }
        self.mend_row();
    }

    fn set_private(&mut self, mode: u16, on: bool) {
        self.state.modes.set_private(mode, on);
        match mode {
            3 => {
                self.set_region(0, self.state.size.rows);
                self.erase(b'J', 2);
                self.move_to(0, 0);
            }
            6 => self.address(0, 0),
            47 | 1047 | 1049 => self.switch_screen(on),
            1048 if on => self.term.save_cursor_position(),
            1048 => self.term.restore_cursor_position(),
            2026 if on => self.state.held = Some(Vec::new()),
            _ => {}
        }
    }

    fn switch_screen(&mut self, alternate: bool) {
        let next = match self.state.primary.take() {
            None if alternate => {
                let primary = Screen::capture(&self.term);
                let blank = Screen {
                    rows: Vec::new(),
                    pen: primary.pen.clone(),
                    saved_pen: Pen::default(),
                };
                self.state.primary = Some(primary);
                blank
            }
            Some(primary) if !alternate => primary,
            unchanged => return self.state.primary = unchanged,
        };
        *self.term.grid_mut() = next.to_grid(self.state.size);
        let modes = &mut self.state.modes;
        std::mem::swap(&mut modes.kitty, &mut modes.kitty_other);
        self.cache.touch_all();
    }

    fn soft_reset(&mut self) {
        let modes = &mut self.state.modes;
        *modes = Modes {
            app_cursor: false,
            app_keypad: false,
            origin: false,
            autowrap: true,
            insert: false,
            cursor_visible: true,
            ..modes.clone()
        };
        self.state.shifted_out = false;
        self.set_region(0, self.state.size.rows);
        self.forward(b"\x1b[m\x1b(B\x1b)B");
    }

    fn answer(&mut self, csi: &Csi) {
        let ((line, col), size) = (self.position(), self.state.size);
        let line = line.saturating_sub(if self.state.modes.origin {
            self.state.region.0.into()
        } else {
            0
        });
        let (width, height) = self.state.terminal_colors.cell_size();
        let modes = &mut self.state.modes;
        let setting = |value: Option<bool>| value.map_or(0, |on| if on { 1 } else { 2 });
        let reply = match (csi.marker, csi.intermediates, csi.action, csi.param(0)) {
            (0, b"", b'c', 0) => "\x1b[?62;22;52c".into(),
            (b'>', b"", b'c', 0) => "\x1b[>1;10;0c".into(),
            (b'>', b"", b'q', 0) => format!("\x1bP>|agents({})\x1b\\", crate::VERSION),
            (0, b"", b'n', 5) => "\x1b[0n".into(),
            (0, b"", b'n', 6) => format!("\x1b[{};{}R", line + 1, col + 1),
            (b'?', b"", b'n', 6) => format!("\x1b[?{};{}R", line + 1, col + 1),
            (b'?', b"", b'n', 996) => return self.report_theme(),
            (b'?', b"", b'u', _) => format!("\x1b[?{}u", modes.kitty_flags()),
            (b'?', b"", b'm', 4) => format!("\x1b[>4;{}m", modes.modify_other_keys),
            (0, b"", b't', 14) => {
                format!(
                    "\x1b[4;{};{}t",
                    usize::from(height) * size.screen_lines(),
                    usize::from(width) * size.columns()
                )
            }
            (0, b"", b't', 16) => format!("\x1b[6;{height};{width}t"),
            (0, b"", b't', 18) => format!("\x1b[8;{};{}t", size.rows, size.cols),
            (0, b"$", b'p', mode) => {
                format!(
                    "\x1b[{mode};{}$y",
                    setting(match mode {
                        4 => Some(modes.insert),
                        20 => Some(modes.newline),
                        _ => None,
                    })
                )
            }
            (b'?', b"$", b'p', mode) => {
                let value = match mode {
                    47 | 1047 | 1049 => setting(Some(self.state.primary.is_some())),
                    12 | 2026 => 2,
                    2027 => 3, // Grapheme clusters: always on.
                    _ => setting(modes.private(mode)),
                };
                format!("\x1b[?{mode};{value}$y")
            }
            _ => return,
        };
        self.reply(reply);
    }

    pub(super) fn esc(&mut self, bytes: &[u8]) {
        let (_, col) = self.position();
        match &bytes[1..] {
            b"D" => self.linefeed(),
            b"E" => {
                self.linefeed();
                self.term.carriage_return();
            }
            b"H" => self.state.tabs[col] = true,
            b"=" | b">" => self.state.modes.app_keypad = bytes[1] == b'=',
            b"c" => self.reset(),
            b"7" | b"8" | [b'(' | b')', b'0' | b'B'] => self.forward(bytes),
            b"M" | b"#8" => {
                self.forward(bytes);
                self.cache.touch_all();
            }
            _ => {}
        }
    }
}
