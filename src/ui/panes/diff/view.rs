//! Draws the diff pane: the changed files, and below them the hunks of one.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::DiffPane;
use super::patch::{Kind, Line};
use crate::api;
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::layout::body;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, first_shown, line_at, line_counts, wrap};

/// The files get at most one row in this many.
const FILES_SHARE: u16 = 4;
const BLANK_GUTTER: &str = "      ";

pub fn draw(pane: &DiffPane, canvas: &mut Canvas, area: Rect, focused: bool, model: &Model) {
    let theme = model.theme();
    let inside = body(area);
    canvas.fill(inside, " ", theme.base);
    title(pane, model).draw(canvas, theme, area, focused);
    if pane.files().is_empty() {
        let note = match &pane.list {
            Some(Ok(_)) => "Nothing has changed since the session began.",
            Some(Err(failure)) => &failure.message,
            None if pane.session.is_none() => "There is no session.",
            None => "",
        };
        canvas.paragraph(inside, wrap(note, inside.width.into()), theme.base.patch(theme.muted));
        return;
    }
    let most = usize::from(inside.height / FILES_SHARE).max(1);
    let height = (pane.files().len().min(most) as u16).min(inside.height);
    draw_files(pane, canvas, Rect { height, ..inside }, theme);
    canvas.fill(line_at(inside, height), "╌", theme.rule());
    draw_hunks(pane, canvas, below(inside, height + 1), focused, theme);
}

fn comment_count(pane: &DiffPane) -> usize {
    pane.session.as_ref().map_or(0, |session| pane.comments.count(session))
}

fn title(pane: &DiffPane, model: &Model) -> Title<'static> {
    let theme = model.theme();
    let mut title = Title { name: "diff".into(), ..Title::default() };
    if let Some(session) = &pane.session {
        title.details.push(model.sessions.name(session).into());
    }
    let comments = comment_count(pane);
    if comments > 0 {
        title.notes.push(Span::styled(format!(" {comments} to send "), theme.accent));
    }
    if let Some(list) = pane.changes() {
        let listed = list.changes.len();
        title.details.push(match list.files as usize {
            1 => "1 file".into(),
            all if listed < all => format!("{listed} of {all} files"),
            all => format!("{all} files"),
        });
        title.notes.extend(line_counts(theme, list.added, list.removed));
    }
    title
}

fn draw_files(pane: &DiffPane, canvas: &mut Canvas, area: Rect, theme: &Theme) {
    let first = first_shown(pane.file, pane.files().len(), area.height);
    for (row, (index, file)) in area.rows().zip(pane.files().iter().enumerate().skip(first)) {
        let left = if index == pane.file {
            vec![Span::styled("▌", theme.accent), Span::styled(&file.path, Style::new().bold())]
        } else {
            vec![Span::raw(" "), Span::raw(&file.path)]
        };
        canvas.spread(row, left, file_notes(file, theme), theme.base, " ");
        canvas.hotspot(row, Hotspot::Part(Part::Item(index)));
    }
}

fn file_notes(file: &api::Change, theme: &Theme) -> Vec<Span<'static>> {
    let mut notes = Vec::new();
    if file.runs_later {
        notes.push(Span::styled(" ! tools run this", theme.blocked));
    }
    if file.binary {
        notes.push(Span::styled(" binary", theme.muted));
    }
    if file.untracked {
        notes.push(Span::styled(" new", theme.muted));
    }
    notes.extend(line_counts(theme, file.added.into(), file.removed.into()));
    notes
}

fn draw_hunks(pane: &DiffPane, canvas: &mut Canvas, area: Rect, focused: bool, theme: &Theme) {
    let hunks = &pane.hunks;
    let first = first_shown(hunks.cursor, hunks.lines.len() + comment_count(pane), area.height);
    let mut rows = area.rows();
    for (index, line) in hunks.lines.iter().enumerate().skip(first) {
        let Some(row) = rows.next() else { break };
        let gutter = match line.kind {
            Kind::Other => BLANK_GUTTER.into(),
            _ => format!("{:>5} ", line.number),
        };
        let has_cursor = focused && index == hunks.cursor;
        let gutter_style = if has_cursor { theme.accent.reversed() } else { theme.muted };
        let mut spans = vec![Span::styled(gutter, gutter_style)];
        spans.extend(line_spans(line, hunks.shift, row.width.into(), theme));
        canvas.text(row, spans, theme.base);
        canvas.hotspot(row, Hotspot::Part(Part::Line(index)));

        if let Some(comment) = pane.comment_on(line)
            && let Some(row) = rows.next()
        {
            let text = format!("{BLANK_GUTTER}↳ {}", comment.replace('\n', " "));
            canvas.text(row, Span::styled(text, theme.accent), theme.base);
        }
    }
}

/// A line's sign and `width` of its characters after the first `shift`, changed words reversed.
fn line_spans(line: &Line, shift: usize, width: usize, theme: &Theme) -> Vec<Span<'static>> {
    let (sign, style) = match line.kind {
        Kind::Added => ("+", theme.done),
        Kind::Removed => ("-", theme.failed),
        Kind::Unchanged => (" ", Style::new()),
        Kind::Other => ("", theme.muted),
    };
    let mut spans = vec![Span::styled(sign, style)];
    for (at, c) in line.text.char_indices().skip(shift).take(width) {
        let is_changed = line.words.iter().any(|word| word.contains(&at));
        let style = if is_changed { style.reversed() } else { style };
        match spans.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push(c),
            _ => spans.push(Span::styled(c.to_string(), style)),
        }
    }
    spans
}
