//! Turns a canvas into the fewest bytes that take the terminal there from the last one.

use super::depth::Depth;
use super::pen::Pen;
use crate::base::text::printable;
use crate::terminal::MouseMode;
use crate::ui::canvas::{BLANK, Canvas, Controls, Strip, cells_of};

/// The kitty flags that we always want: unambiguous keys, with their place on a US keyboard.
const OWN_KITTY_FLAGS: u8 = 1 | 4;
const KITTY_ALL_KEYS: u8 = 8;
const KITTY_TEXT: u8 = 16;
/// A frame no longer than this arrives whole, so it needs no synchronizing.
const SHORT_FRAME: usize = 256;
const MAX_TITLE: usize = 200;

pub struct Painter {
    /// The terminal can hold a frame back until it is whole.
    pub synchronized: bool,
    /// What the terminal shows. No lines if that is not known.
    lines: Vec<Vec<Strip>>,
    controls: Option<Controls>,
    pen: Pen,
}

impl Painter {
    pub fn new(depth: Depth) -> Painter {
        Painter { synchronized: false, lines: Vec::new(), controls: None, pen: Pen::new(depth) }
    }

    /// The terminal may show anything, as after a resize.
    pub fn forget(&mut self) {
        self.lines.clear();
        self.pen.at = None;
    }

    pub fn paint(&mut self, canvas: &Canvas) -> String {
        if self.lines.is_empty() {
            self.pen.set_style(BLANK.style);
            self.pen.out += "\x1b[0m\x1b[2J";
            self.lines.resize(canvas.lines.len(), Vec::new());
        }
        let cols = canvas.area.width.into();
        for (row, (old, new)) in self.lines.iter_mut().zip(&canvas.lines).enumerate() {
            if old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.is(new)) {
                continue;
            }
            if old != new {
                self.pen.update_row(row, &cells_of(old, cols), &cells_of(new, cols));
            }
            // Even an equal line is taken over, so that the next comparison is one of addresses.
            old.clone_from(new);
        }
        self.set_cursor(&canvas.controls);
        self.set_modes(&canvas.controls);
        self.controls = Some(canvas.controls.clone());

        let frame = std::mem::take(&mut self.pen.out);
        if self.synchronized && frame.len() > SHORT_FRAME {
            format!("\x1b[?2026h{frame}\x1b[?2026l")
        } else {
            frame
        }
    }

    fn set_cursor(&mut self, controls: &Controls) {
        let old = self.controls.as_ref().map(|old| &old.cursor);
        let new = &controls.cursor;
        if new.visible {
            self.pen.move_to(new.col.into(), new.row.into());
        }
        if old.is_none_or(|old| old.visible != new.visible) {
            if new.visible {
                self.pen.out += "\x1b[?25h";
            } else {
                self.pen.out.insert_str(0, "\x1b[?25l");
            }
        }
        if old.map_or(0, |old| old.shape) != new.shape {
            self.pen.write(format_args!("\x1b[{} q", new.shape));
        }
    }

    fn set_modes(&mut self, new: &Controls) {
        let old = self.controls.as_ref();
        if old.is_none_or(|old| old.title != new.title) {
            self.pen.write(format_args!("\x1b]2;{}\x07", printable(&new.title, MAX_TITLE)));
        }
        if old.map_or(MouseMode::Off, |old| old.mouse) != new.mouse {
            self.pen.out += match new.mouse {
                MouseMode::Off => "\x1b[?1003l\x1b[?1002l\x1b[?1000l",
                MouseMode::Motion => "\x1b[?1003h\x1b[?1006h",
                _ => "\x1b[?1003l\x1b[?1000h\x1b[?1002h\x1b[?1006h",
            };
        }
        let old_flags = old.map_or(0, |old| old.kitty_flags) | OWN_KITTY_FLAGS;
        let mut flags = new.kitty_flags | OWN_KITTY_FLAGS;
        if flags != old_flags {
            // Where every key comes as a sequence, only the reported text tells what was typed.
            if flags & KITTY_ALL_KEYS != 0 {
                flags |= KITTY_TEXT;
            }
            self.pen.write(format_args!("\x1b[={flags};1u"));
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::layout::Rect;
    use ratatui::style::Style;

    use super::*;

    fn canvas(text: &str) -> Canvas {
        let mut canvas = Canvas::new(Rect::new(0, 0, 20, 2));
        canvas.text(Rect::new(0, 1, 20, 1), text, Style::new());
        canvas
    }

    #[test]
    fn only_what_changed_is_written() {
        let mut painter = Painter::new(Depth::True);
        assert!(painter.paint(&canvas("hello")).contains("hello"));
        assert_eq!(painter.paint(&canvas("hello")), "");
        assert_eq!(painter.paint(&canvas("hello x")), " x");
        assert_eq!(painter.paint(&canvas("he")), "\x1b[3G\x1b[K");
    }
}
