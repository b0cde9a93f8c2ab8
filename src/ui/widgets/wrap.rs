//! Breaks styled text into lines of a given width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const QUOTE_MARGIN: &str = "│ ";
/// Room for one wide character.
const MIN_WIDTH: usize = 2;

/// Wraps plain text.
pub fn wrap(text: &str, width: usize) -> Vec<Line<'static>> {
    wrap_with_seams(text, width, Style::new()).into_iter().map(|it| it.line).collect()
}

pub fn wrap_with_seams(text: &str, width: usize, style: Style) -> Vec<WrappedLine> {
    let mut wrapper = Wrapper::new(width);
    wrapper.write_lines(text, style);
    wrapper.finish()
}

#[derive(Default)]
pub struct WrappedLine {
    pub line: Line<'static>,
    /// Set if it goes on from the line before, which was too long.
    pub seam: Option<Seam>,
}

/// What it takes to join two lines again.
#[derive(Default)]
pub struct Seam {
    /// The spaces that had no room.
    pub blanks: usize,
    /// At the start of the second line's first span.
    pub margin_bytes: usize,
}

#[derive(Default)]
pub struct Wrapper {
    pub width: usize,
    /// What begins each line, for every open list item or quote. A bullet is used up by its first
    /// line.
    pub margins: Vec<String>,
    lines: Vec<WrappedLine>,
    line: Vec<Span<'static>>,
    seam: Option<Seam>,
    dropped_blanks: usize,
    used: usize,
}

impl Wrapper {
    pub fn new(width: usize) -> Wrapper {
        Wrapper { width: width.max(MIN_WIDTH), ..Wrapper::default() }
    }

    pub fn finish(mut self) -> Vec<WrappedLine> {
        self.end_line();
        self.lines
    }

    pub fn end_line(&mut self) {
        if !self.line.is_empty() {
            let line = std::mem::take(&mut self.line).into();
            self.lines.push(WrappedLine { line, seam: self.seam.take() });
        }
        self.used = 0;
        self.dropped_blanks = 0;
    }

    fn break_line(&mut self) {
        let seam = Seam { blanks: self.dropped_blanks, margin_bytes: 0 };
        self.end_line();
        self.seam = Some(seam);
    }

    /// How many have been ended.
    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Leaves a blank line, except within a list or quote.
    pub fn end_paragraph(&mut self) {
        self.end_line();
        if self.margins.is_empty() && self.lines.last().is_some_and(|it| it.line.width() > 0) {
            self.lines.push(WrappedLine::default());
        }
    }

    fn begin_line(&mut self) {
        let mut margin = self.margins.concat();
        if margin.width() >= self.width / 2 {
            margin.clear();
        }
        for bullet in self.margins.iter_mut().filter(|margin| *margin != QUOTE_MARGIN) {
            *bullet = " ".repeat(bullet.width());
        }
        if let Some(seam) = &mut self.seam {
            seam.margin_bytes = margin.len();
        }
        self.used = margin.width();
        self.line.push(margin.into());
    }

    fn put(&mut self, text: &str, style: Style) {
        if self.line.is_empty() {
            self.begin_line();
        }
        self.used += text.width();
        match self.line.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push_str(text),
            _ => self.line.push(Span::styled(text.to_owned(), style)),
        }
    }

    /// Breaks between words, and within one that is wider than half a line.
    pub fn write(&mut self, text: &str, style: Style) {
        for word in text.replace('\t', "    ").split_inclusive(' ') {
            let width = word.trim_end().width();
            if self.used + width > self.width && width <= self.width / 2 {
                self.break_line();
            }
            for grapheme in word.graphemes(true) {
                if self.used + grapheme.width() > self.width {
                    if grapheme == " " {
                        self.dropped_blanks += 1;
                        continue;
                    }
                    self.break_line();
                }
                self.put(grapheme, style);
            }
        }
    }

    /// Keeps the text's own line breaks, and its blank lines.
    pub fn write_lines(&mut self, text: &str, style: Style) {
        for line in text.lines() {
            self.put("", style);
            self.write(line, style);
            self.end_line();
        }
    }
}
