//! Renders Markdown as styled lines of a given width.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::wrap::{QUOTE_MARGIN, WrappedLine, Wrapper};
use crate::ui::theme::Theme;

const COLUMN_GAP: &str = " │ ";
/// Models write short lines such as `Status: done` one under another, and mean them so. The break
/// after a line of fewer bytes than this is kept.
const SHORT_LINE: usize = 50;

pub struct Rendered {
    pub lines: Vec<WrappedLine>,
    pub code: Vec<CodeBlock>,
}

pub struct CodeBlock {
    pub first_line: usize,
    /// As it was written.
    pub code: String,
}

pub fn render(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    lay_out(text, width, theme).lines.into_iter().map(|it| it.line).collect()
}

pub fn lay_out(text: &str, width: usize, theme: &Theme) -> Rendered {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut renderer = Renderer {
        theme,
        out: Wrapper::new(width),
        styles: Vec::new(),
        numbers: Vec::new(),
        table: Vec::new(),
        block: None,
        code: Vec::new(),
        line_bytes: 0,
    };
    for event in Parser::new_ext(&text.replace("\r\n", "\n"), options) {
        renderer.take(event);
    }
    Rendered { lines: renderer.out.finish(), code: renderer.code }
}

struct Renderer<'a> {
    theme: &'a Theme,
    out: Wrapper,
    /// One for each open tag.
    styles: Vec<Style>,
    /// The next number of each open list, if it is numbered.
    numbers: Vec<Option<u64>>,
    /// The rows of the open table.
    table: Vec<Vec<String>>,
    /// The open code block, or front matter.
    block: Option<CodeBlock>,
    code: Vec<CodeBlock>,
    /// Of the source's present line.
    line_bytes: usize,
}

impl Renderer<'_> {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn take(&mut self, event: Event) {
        let style = self.style();
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) => self.text(&text, style),
            Event::Code(text) => self.text(&text, style.patch(self.theme.code)),
            Event::Html(text) => self.out.write_lines(&text, style),
            Event::InlineHtml(text) => self.out.write(&text, style),
            Event::TaskListMarker(true) => self.out.write("[✓] ", self.theme.done),
            Event::TaskListMarker(false) => self.out.write("[ ] ", style),
            Event::SoftBreak => {
                if std::mem::take(&mut self.line_bytes) < SHORT_LINE {
                    self.out.end_line();
                } else {
                    self.out.write(" ", style);
                }
            }
            Event::HardBreak => self.out.end_line(),
            Event::Rule => self.out.write_lines(&"─".repeat(self.out.width), self.theme.border),
            _ => {}
        }
    }

    fn text(&mut self, text: &str, style: Style) {
        self.line_bytes += text.len();
        if let Some(cell) = self.table.last_mut().and_then(|row| row.last_mut()) {
            cell.push_str(text);
        } else if let Some(block) = &mut self.block {
            block.code.push_str(text);
            self.out.write_lines(text, style);
        } else {
            self.out.write(text, style);
        }
    }

    fn style_of(&self, tag: &Tag) -> Style {
        match tag {
            Tag::Heading { .. } => self.theme.accent.bold(),
            Tag::Strong => Style::new().bold(),
            Tag::Emphasis => Style::new().italic(),
            Tag::Strikethrough => Style::new().crossed_out(),
            Tag::Link { .. } => Style::new().underlined(),
            Tag::CodeBlock(_) => self.theme.code,
            Tag::MetadataBlock(_) | Tag::HtmlBlock => self.theme.muted,
            _ => Style::new(),
        }
    }

    fn open(&mut self, tag: Tag) {
        self.styles.push(self.style().patch(self.style_of(&tag)));
        match tag {
            Tag::Paragraph => self.line_bytes = 0,
            Tag::CodeBlock(_) | Tag::MetadataBlock(_) => {
                self.out.end_line();
                self.block =
                    Some(CodeBlock { first_line: self.out.line_count(), code: String::new() });
            }
            Tag::BlockQuote(_) => self.out.margins.push(QUOTE_MARGIN.into()),
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                self.line_bytes = 0;
                self.out.end_line();
                let bullet = self.next_bullet();
                self.out.margins.push(bullet);
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(String::new());
                }
            }
            _ => {}
        }
    }

    fn next_bullet(&mut self) -> String {
        let Some(Some(number)) = self.numbers.last_mut() else { return "• ".into() };
        let bullet = format!("{number}. ");
        *number += 1;
        bullet
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Item => {
                self.out.margins.pop();
                self.out.end_line();
                return;
            }
            TagEnd::BlockQuote(_) => {
                self.out.margins.pop();
            }
            TagEnd::List(_) => {
                self.numbers.pop();
            }
            TagEnd::Table => self.write_table(),
            TagEnd::CodeBlock => self.code.extend(self.block.take()),
            TagEnd::MetadataBlock(_) => self.block = None,
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => {}
            _ => return,
        }
        self.out.end_paragraph();
    }

    /// In columns where they fit, else a line for each row.
    fn write_table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        let gaps = COLUMN_GAP.width() * widths.len().saturating_sub(1);
        if widths.iter().sum::<usize>() + gaps > self.out.width {
            widths.fill(0);
        }
        let pad = |(cell, width): (&String, &usize)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width())))
        };
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<String> = row.iter().zip(&widths).map(pad).collect();
            let style = if index == 0 { Style::new().bold() } else { Style::new() };
            self.out.write_lines(&cells.join(COLUMN_GAP), style);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, width: usize) -> Vec<String> {
        let lines = render(text, width, &Theme::default());
        lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn lists_hang_under_their_bullets_and_tables_line_up() {
        assert_eq!(lines("2. one two three\n3. x", 12), ["2. one two", "   three", "3. x", ""]);
        assert_eq!(lines("|a|b|\n|-|-|\n|long|c|", 20), ["a    │ b", "long │ c", ""]);
    }

    #[test]
    fn no_line_of_any_text_is_too_wide() {
        let parts =
            ["# ", "- ", "> ", "1. ", "\n", "\n\n", "word ", "日本語", "`", "```", "|", "*"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..30).map(|_| random.choice(parts).unwrap()).collect();
            let width = random.usize(4..40);
            for line in render(&text, width, &Theme::default()) {
                assert!(line.width() <= width, "{text:?} at {width}");
            }
        }
    }
}
