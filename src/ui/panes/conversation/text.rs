//! One entry of a conversation as it shows: its rows, and the same text without soft wraps.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::api::{self, conversation_entry::Kind};
use crate::base::text::{counted, printable};
use crate::ui::theme::Theme;
use crate::ui::widgets::markdown;
use crate::ui::widgets::{WrappedLine, wrap_with_seams};

const PROMPT_GUTTER: &str = "▌ ";
const FOLDED_GUTTER: &str = "▸ ";
const OPEN_GUTTER: &str = "▾ ";
const RESULT_GUTTER: &str = "  └ ";
const BODY_GUTTER: &str = "  │ ";
/// More than any pane shows of a folded entry.
const MAX_FOLDED_CHARS: usize = 300;

/// What rows depend on, besides their entry.
#[derive(Clone, Default, PartialEq)]
pub struct Look {
    pub width: usize,
    pub theme: Theme,
}

#[derive(Default)]
pub struct Text {
    /// What is searched and selected. An *offset* counts its bytes.
    pub plain: String,
    /// There is at least one.
    pub rows: Vec<Row>,
    /// The offset of each code block, with its code as it was written.
    pub code: Vec<(usize, String)>,
}

pub struct Row {
    /// What comes before `spans`, and is no part of the text.
    pub margin: Line<'static>,
    pub spans: Vec<Span<'static>>,
    /// The offsets of `spans`.
    pub range: Range<usize>,
    /// At the right.
    pub note: String,
}

pub fn can_fold(entry: &api::ConversationEntry) -> bool {
    !matches!(entry.kind(), Kind::Prompt | Kind::Reply)
}

impl Text {
    pub fn of(entry: &api::ConversationEntry, is_folded: bool, look: &Look) -> Text {
        let theme = &look.theme;
        let mut text = Text::default();
        match entry.kind() {
            Kind::Prompt => {
                let gutter = Span::styled(PROMPT_GUTTER, theme.accent);
                text.add_plain(&entry.text, gutter, Style::new().bold(), look);
            }
            Kind::Reply => text.add_markdown(&entry.text, Span::raw(""), look),
            Kind::ToolResult => text.add_result(entry, is_folded, look),
            Kind::ToolCall => {
                text.add_heading(&entry.tool, is_folded.then_some(&entry.subject), theme);
                if !is_folded {
                    text.add_plain(&entry.text, body_gutter(theme), Style::new(), look);
                }
            }
            kind @ (Kind::Thinking | Kind::Summary) => {
                let name = if kind == Kind::Thinking { "Thinking" } else { "Summary" };
                text.add_heading(name, is_folded.then_some(&entry.text), theme);
                if !is_folded {
                    text.add_markdown(&entry.text, body_gutter(theme), look);
                }
            }
        }
        if text.rows.is_empty() {
            text.add_blank_row();
        }
        text
    }

    pub fn add_blank_row(&mut self) {
        self.add_row(Span::raw(""), WrappedLine::default());
    }

    /// A folded entry has the start of its `subject` after its name.
    fn add_heading(&mut self, name: &str, subject: Option<&String>, theme: &Theme) {
        let mut line = Line::from(Span::styled(name.to_owned(), theme.accent));
        if let Some(subject) = subject {
            line.push_span(Span::styled(format!(" {}", first_line(subject)), theme.muted));
        }
        let gutter = if subject.is_some() { FOLDED_GUTTER } else { OPEN_GUTTER };
        self.add_row(Span::styled(gutter, theme.muted), WrappedLine { line, seam: None });
    }

    fn add_result(&mut self, entry: &api::ConversationEntry, is_folded: bool, look: &Look) {
        let theme = &look.theme;
        let style = if entry.failed { theme.failed } else { theme.muted };
        let line_count = entry.text.trim().lines().count();
        if !is_folded && line_count > 0 {
            let style = if entry.failed { style } else { Style::new() };
            self.add_plain(&entry.text, body_gutter(theme), style, look);
            self.rows[0].margin = Span::styled(RESULT_GUTTER, theme.muted).into();
            return;
        }
        let words = if line_count == 0 { "no output".into() } else { first_line(&entry.text) };
        let mark = if entry.failed { "✗ " } else { "" };
        let line = Span::styled(format!("{mark}{words}"), style).into();
        self.add_row(Span::styled(RESULT_GUTTER, theme.muted), WrappedLine { line, seam: None });
        if line_count > 1 {
            self.rows[0].note = format!(" +{}", counted(line_count - 1, "line"));
        }
    }

    fn add_plain(&mut self, text: &str, gutter: Span<'static>, style: Style, look: &Look) {
        let width = look.width.saturating_sub(gutter.width());
        for line in wrap_with_seams(text.trim_end().trim_start_matches('\n'), width, style) {
            self.add_row(gutter.clone(), line);
        }
    }

    fn add_markdown(&mut self, source: &str, gutter: Span<'static>, look: &Look) {
        let width = look.width.saturating_sub(gutter.width());
        let markdown::Rendered { mut lines, code } = markdown::lay_out(source, width, &look.theme);
        lines.pop_if(|last| last.line.width() == 0);
        let first = self.rows.len();
        for line in lines {
            self.add_row(gutter.clone(), line);
        }
        for block in code.into_iter().filter(|block| !block.code.trim().is_empty()) {
            if let Some(row) = self.rows.get(first + block.first_line) {
                self.code.push((row.range.start, block.code));
            }
        }
    }

    fn add_row(&mut self, gutter: Span<'static>, WrappedLine { line, seam }: WrappedLine) {
        let mut margin = Line::from(gutter);
        let mut spans = line.spans;
        match seam {
            Some(seam) => {
                self.plain += &" ".repeat(seam.blanks);
                let indent: String = spans[0].content.to_mut().drain(..seam.margin_bytes).collect();
                margin.push_span(indent);
            }
            None if self.rows.is_empty() => {}
            None => self.plain.push('\n'),
        }
        let start = self.plain.len();
        self.plain.extend(spans.iter().map(|span| &*span.content));
        self.rows.push(Row { margin, spans, range: start..self.plain.len(), note: String::new() });
    }

    /// The index of the row that an offset is in.
    pub fn row_of(&self, offset: usize) -> usize {
        self.rows.partition_point(|row| row.range.start <= offset).saturating_sub(1)
    }

    pub fn column_of(&self, offset: usize) -> usize {
        let row = &self.rows[self.row_of(offset)];
        row.margin.width() + self.plain[row.range.start..offset.min(row.range.end)].width()
    }

    /// The offset of what a row has in a column, or of its last character if it is shorter.
    pub fn offset_at(&self, row: usize, column: usize) -> usize {
        let row = &self.rows[row];
        let mut offset = row.range.start;
        let mut used = row.margin.width();
        for (index, grapheme) in self.plain[row.range.clone()].grapheme_indices(true) {
            if used > column {
                break;
            }
            offset = row.range.start + index;
            used += grapheme.width();
        }
        offset
    }

    /// The offset after the character at this one.
    pub fn after(&self, offset: usize) -> usize {
        offset + self.plain[offset..].graphemes(true).next().map_or(0, str::len)
    }

    pub fn before(&self, offset: usize) -> usize {
        offset - self.plain[..offset].graphemes(true).next_back().map_or(0, str::len)
    }

    /// The line around an offset, without its line break.
    pub fn line_of(&self, offset: usize) -> Range<usize> {
        let start = self.plain[..offset].rfind('\n').map_or(0, |index| index + 1);
        start..self.plain[offset..].find('\n').map_or(self.plain.len(), |index| offset + index)
    }
}

fn body_gutter(theme: &Theme) -> Span<'static> {
    Span::styled(BODY_GUTTER, theme.muted)
}

fn first_line(text: &str) -> String {
    printable(text.trim_start().lines().next().unwrap_or_default(), MAX_FOLDED_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(kind: Kind, source: &str, width: usize) -> Text {
        let entry =
            api::ConversationEntry { kind: kind.into(), text: source.into(), ..Default::default() };
        Text::of(&entry, false, &Look { width, theme: Theme::default() })
    }

    #[test]
    fn the_plain_text_is_the_same_at_any_width() {
        let parts = ["word", " ", "  ", "\n", "日本語", "é", "averyveryverylongword", "**b**"];
        let mut random = fastrand::Rng::with_seed(1);
        let trimmed = |text: Text| -> Vec<String> {
            text.plain.lines().map(|line| line.trim_end().to_owned()).collect()
        };
        for _ in 0..300 {
            let words: String = (0..30).map(|_| random.choice(parts).unwrap()).collect();
            let kind = random.choice([Kind::Prompt, Kind::Reply, Kind::ToolResult]).unwrap();
            let source = format!("- x{words}");
            let narrow = text(kind, &source, random.usize(12..40));
            for (index, row) in narrow.rows.iter().enumerate() {
                let shown: String = row.spans.iter().map(|span| &*span.content).collect();
                assert_eq!(narrow.plain[row.range.clone()], shown);
                assert_eq!(narrow.row_of(narrow.offset_at(index, 9)), index, "{source:?}");
            }
            assert_eq!(trimmed(narrow), trimmed(text(kind, &source, 1000)), "{source:?}");
        }
    }

    #[test]
    fn a_code_block_is_kept_as_it_was_written() {
        let text = text(Kind::Reply, "1. Run:\n   ```make\n   all:\n   \tcc *.c\n   ```\nDone", 20);
        let [(offset, code)] = &text.code[..] else { panic!("{:?}", text.code) };
        assert_eq!(code, "all:\n\tcc *.c\n");
        assert_eq!(text.plain[text.line_of(*offset)].trim(), "all:");
    }
}
