//! Draws a conversation, with its matches and its selection.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::ConversationPane;
use super::document::Point;
use super::text::Row;
use crate::ui::canvas::Canvas;
use crate::ui::layout::body;
use crate::ui::model::Model;
use crate::ui::panes::Focus;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, last_part, line_at, wrap};

const NOT_CAPTURED: &str = "No conversation yet. It shows here after the first prompt, if the \
                            agent's transcripts can be read and capture is on.";

pub fn draw(pane: &ConversationPane, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
    let theme = model.theme();
    canvas.fill(body(area), " ", theme.base);
    if body(area) != area {
        title(pane, canvas, area.width, model).draw(canvas, theme, area, focus.is_here());
    }
    if let Some(secrets) = pane.secrets.line() {
        canvas.text(line_at(body(area), 0), secrets, theme.base.patch(theme.blocked.not_bold()));
    }
    let inside = pane.text_area(area);
    if pane.viewport.is_empty() {
        let words = wrap(why_empty(pane), inside.width.into());
        return canvas.paragraph(below(inside, 1), words, theme.base);
    }
    draw_rows(pane, canvas, inside, theme);
    if focus == Focus::Keys && pane.search.is_none() {
        draw_cursor(pane, canvas, inside);
    }
}

fn why_empty(pane: &ConversationPane) -> &str {
    match &pane.last_page {
        Some(Err(failure)) => &failure.message,
        Some(Ok(page)) if page.conversation.is_none() => NOT_CAPTURED,
        Some(Ok(_)) if pane.asked.is_none() => "Nothing has been said yet.",
        _ => "Reading…",
    }
}

fn title(
    pane: &ConversationPane,
    canvas: &mut Canvas,
    width: u16,
    model: &Model,
) -> Title<'static> {
    let notes = Vec::from_iter(place(pane).map(|it| Span::styled(it, model.theme().accent)));
    if let Some(session) = pane.reading.session().and_then(|key| model.sessions.get(key)) {
        let title = Title::of_session(canvas, model, session, width, notes);
        return Title { details: vec!["conversation".into()], ..title };
    }
    match pane.conversation() {
        Some(it) => {
            let details = vec![it.tool.clone(), last_part(&it.dir).into()];
            Title { name: it.title.clone(), details, notes }
        }
        None => Title { name: "conversation".into(), details: Vec::new(), notes },
    }
}

/// How far into the conversation the cursor is, unless it follows the end.
fn place(pane: &ConversationPane) -> Option<String> {
    if pane.goal.is_some() && pane.asked.is_some() {
        return Some(" searching… ".into());
    }
    let viewport = &pane.viewport;
    let block =
        viewport.document.blocks.get(viewport.cursor.block).filter(|_| !viewport.follows)?;
    Some(format!(" {}% ", block.entry.position * 100 / viewport.document.length.max(1)))
}

fn draw_rows(pane: &ConversationPane, canvas: &mut Canvas, inside: Rect, theme: &Theme) {
    let selection = pane.viewport.selection();
    let mut lines = inside.rows();
    for rows in pane.viewport.shown_rows().chunk_by(|a, b| a.block == b.block) {
        let block = rows[0].block;
        let text = pane.viewport.document.text(block);
        let shown =
            text.rows[rows[0].row].range.start..text.rows[rows[rows.len() - 1].row].range.end;
        let matches = pane.phrase.iter().flat_map(|phrase| phrase.pattern.find_iter(&text.plain));
        let matches = matches
            .map(|found| found.range())
            .skip_while(|found| found.end <= shown.start)
            .take_while(|found| found.start < shown.end)
            .collect();
        let marks = Marks { block, matches, selection: selection.clone() };
        for (index, line) in rows.iter().zip(&mut lines) {
            let row = &text.rows[index.row];
            let note = Span::styled(&row.note, theme.muted);
            canvas.spread(line, marks.lay_over(row, theme), note, theme.base, " ");
        }
    }
}

/// What is picked out in one block.
struct Marks {
    block: usize,
    matches: Vec<Range<usize>>,
    selection: Option<Range<Point>>,
}

impl Marks {
    fn lay_over<'a>(&self, row: &'a Row, theme: &Theme) -> Line<'a> {
        let mut line: Line<'a> = row.margin.clone();
        let mut point = Point { block: self.block, offset: row.range.start };
        for span in &row.spans {
            for grapheme in span.content.graphemes(true) {
                let mut style = span.style;
                if self.matches.iter().any(|found| found.contains(&point.offset)) {
                    style = style.not_dim().patch(theme.blocked).patch(theme.matched);
                }
                if self.selection.as_ref().is_some_and(|selection| selection.contains(&point)) {
                    style = style.patch(theme.selected);
                }
                line.push_span(Span::styled(grapheme, style));
                point.offset += grapheme.len();
            }
        }
        line
    }
}

fn draw_cursor(pane: &ConversationPane, canvas: &mut Canvas, inside: Rect) {
    let document = &pane.viewport.document;
    let cursor = pane.viewport.cursor;
    let mut rows = inside.rows().zip(pane.viewport.shown_rows());
    if let Some((line, _)) = rows.find(|(_, row)| *row == document.row_of(cursor)) {
        let column = document.text(cursor.block).column_of(cursor.offset);
        canvas.cursor_at(line.x + column.min(line.width.into()) as u16, line.y, 0);
    }
}
