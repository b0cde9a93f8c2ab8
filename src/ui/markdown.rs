//! Renders Markdown as styled lines of a given width.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme::Theme;

#[derive(Default)]
struct Writer {
    width: usize,
    lines: Vec<Line<'static>>,
    line: Vec<Span<'static>>,
    used: usize,
    /// What begins each line, for every open list item or quote. A bullet is used up by its first line.
    margins: Vec<String>,
}

impl Writer {
    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.lines.push(std::mem::take(&mut self.line).into());
        }
        self.used = 0;
    }

    fn gap(&mut self) {
        self.end_line();
        if self.margins.is_empty() && self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    fn put(&mut self, text: &str, style: Style) {
        if self.line.is_empty() {
            let margin = Some(self.margins.concat())
                .filter(|margin| margin.width() < self.width / 2)
                .unwrap_or_default();
            self.margins
                .iter_mut()
                .filter(|margin| *margin != "│ ")
                .for_each(|margin| *margin = " ".repeat(margin.width()));
            self.used = margin.width();
            self.line.push(margin.into());
        }
        self.used += text.width();
        match self.line.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push_str(text),
            _ => self.line.push(Span::styled(text.to_owned(), style)),
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        for word in text.replace('\t', "    ").split_inclusive(' ') {
            let width = word.trim_end().width();
            if self.used + width > self.width && width <= self.width / 2 {
                self.end_line();
            }
            for part in word.graphemes(true) {
                match self.used + part.width() > self.width {
                    true if part == " " => continue,
                    true => self.end_line(),
                    false => {}
                }
                self.put(part, style);
            }
        }
    }

    fn verbatim(&mut self, text: &str, style: Style) {
        for line in text.lines() {
            self.put("", style);
            self.write(line, style);
            self.end_line();
        }
    }

    /// In columns where they fit, else a line for each row.
    fn table(&mut self, rows: &[Vec<String>]) {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns)
            .map(|column| {
                rows.iter()
                    .filter_map(|row| row.get(column))
                    .map(|cell| cell.width())
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        let fits = widths.iter().sum::<usize>() + 3 * columns <= self.width + 3;
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<String> = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| {
                    format!("{cell}{}", " ".repeat(if fits { width - cell.width() } else { 0 }))
                })
                .collect();
            self.verbatim(
                &cells.join(" │ "),
                if index == 0 { Style::new().bold() } else { Style::new() },
            );
        }
    }
}

/// Wraps plain text.
pub fn wrap(text: &str, width: usize) -> Vec<Line<'static>> {
    let mut writer = Writer { width: width.max(2), ..Writer::default() };
    writer.verbatim(text, Style::new());
    writer.lines
}

pub fn render(text: &str, is_markdown: bool, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if !is_markdown {
        return wrap(&text, width);
    }
    let mut out = Writer { width: width.max(2), ..Writer::default() };
    let (mut styles, mut numbers, mut table, mut in_block) =
        (Vec::<Style>::new(), Vec::new(), Vec::<Vec<String>>::new(), false);
    let mut written = 0;
    for event in Parser::new_ext(
        &text,
        Options::ENABLE_TABLES
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
    ) {
        let style = styles.last().copied().unwrap_or_default();
        written = match &event {
            Event::Text(text) | Event::Code(text) => written + text.len(),
            Event::Start(Tag::Paragraph | Tag::Item) => 0,
            _ => written,
        };
        match event {
            Event::Start(tag) => {
                styles.push(style.patch(match tag {
                    Tag::Heading { .. } => theme.accent.0.bold(),
                    Tag::Strong => Style::new().bold(),
                    Tag::Emphasis => Style::new().italic(),
                    Tag::Strikethrough => Style::new().crossed_out(),
                    Tag::Link { .. } => Style::new().underlined(),
                    Tag::CodeBlock(_) => theme.code.0,
                    Tag::MetadataBlock(_) | Tag::HtmlBlock => theme.muted.0,
                    _ => Style::new(),
                }));
                match tag {
                    Tag::CodeBlock(_) | Tag::MetadataBlock(_) => {
                        out.end_line();
                        in_block = true;
                    }
                    Tag::BlockQuote(_) => out.margins.push("│ ".into()),
                    Tag::List(first) => numbers.push(first),
                    Tag::Item => {
                        out.end_line();
                        let number = numbers
                            .last_mut()
                            .and_then(Option::as_mut)
                            .map(|next| std::mem::replace(next, *next + 1));
                        out.margins
                            .push(number.map_or("• ".into(), |number| format!("{number}. ")));
                    }
                    Tag::TableHead | Tag::TableRow => table.push(Vec::new()),
                    Tag::TableCell => {
                        table.last_mut().into_iter().for_each(|row| row.push(String::new()))
                    }
                    _ => {}
                }
            }
            Event::End(tag) => {
                styles.pop();
                match tag {
                    TagEnd::Item | TagEnd::BlockQuote(_) => _ = out.margins.pop(),
                    TagEnd::List(_) => _ = numbers.pop(),
                    TagEnd::Table => out.table(&std::mem::take(&mut table)),
                    TagEnd::Paragraph
                    | TagEnd::Heading(_)
                    | TagEnd::CodeBlock
                    | TagEnd::MetadataBlock(_)
                    | TagEnd::HtmlBlock => in_block = false,
                    _ => continue,
                }
                if tag == TagEnd::Item { out.end_line() } else { out.gap() }
            }
            Event::Text(text) | Event::Code(text) if !table.is_empty() => table
                .last_mut()
                .and_then(|row| row.last_mut())
                .into_iter()
                .for_each(|cell| *cell += &text),
            Event::Text(text) if in_block => out.verbatim(&text, style),
            Event::Html(text) => out.verbatim(&text, style),
            Event::Text(text) | Event::InlineHtml(text) => out.write(&text, style),
            Event::Code(text) => out.write(&text, style.patch(theme.code.0)),
            Event::TaskListMarker(done) => out
                .write(if done { "[✓] " } else { "[ ] " }, if done { theme.done.0 } else { style }),
            // Models write short lines such as `Status: done` one under another, and mean them so.
            Event::SoftBreak if std::mem::take(&mut written) < 50 => out.end_line(),
            Event::SoftBreak => out.write(" ", style),
            Event::HardBreak => out.end_line(),
            Event::Rule => out.verbatim(&"─".repeat(out.width), theme.border.0),
            _ => {}
        }
    }
    out.end_line();
    out.lines
}
