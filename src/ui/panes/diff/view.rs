//! Draws the diff pane: the changed files, and below them the hunks of one.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::DiffPane;
use super::hunks::RowContent;
use super::patch::{Kind, Line};
use crate::api;
use crate::base::text::counted;
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::layout::body;
use crate::ui::merging;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, first_shown, line_at, line_counts, wrap};

/// The files get at most one row in this many.
const FILES_SHARE: u16 = 4;
/// Before a file's name: the edge of the selected one, and the viewed mark with a blank.
const MARK_COLUMNS: usize = 3;
/// A file's notes give way from the end, so that this much of its name shows.
const MIN_PATH_COLUMNS: usize = 16;

/// The areas of the files and of the hunks.
pub fn areas(pane: &DiffPane, area: Rect) -> (Rect, Rect) {
    let inside = below(body(area), pane.verdicts.len() as u16);
    let most = usize::from(inside.height / FILES_SHARE).max(1);
    let height = (pane.files().len().min(most) as u16).min(inside.height);
    (Rect { height, ..inside }, below(inside, height + 1))
}

pub fn draw(pane: &DiffPane, canvas: &mut Canvas, area: Rect, focused: bool, model: &Model) {
    let theme = model.theme();
    canvas.fill(body(area), " ", theme.base);
    canvas.paragraph(body(area), pane.verdicts.iter().cloned(), theme.base);
    let inside = below(body(area), pane.verdicts.len() as u16);
    title(pane, model).draw(canvas, theme, area, focused);
    if pane.files().is_empty() {
        let note = wrap(&why_empty(pane, model), inside.width.into());
        canvas.paragraph(inside, note, theme.base.patch(theme.muted));
        return;
    }
    let (files, hunks) = areas(pane, area);
    draw_files(pane, canvas, files, theme);
    canvas.fill(line_at(inside, files.height), "╌", theme.rule());
    draw_hunks(pane, canvas, hunks, focused, theme);
}

fn why_empty(pane: &DiffPane, model: &Model) -> String {
    let Some(session) = model.latest() else { return "There is no session.".into() };
    match (&pane.list, &session.standing) {
        (None, _) => String::new(),
        (Some(Err(failure)), _) => failure.message.clone(),
        (Some(Ok(_)), None) => "Nothing has changed since the session began.".into(),
        (Some(Ok(_)), Some(_)) => "Nothing has changed that is not merged.".into(),
    }
}

fn title(pane: &DiffPane, model: &Model) -> Title<'static> {
    let theme = model.theme();
    let mut title = Title { name: "diff".into(), ..Title::default() };
    if let Some(session) = model.latest() {
        title.details.push(session.name.clone());
        if let Some(mark) = merging::mark(session, theme) {
            title.notes.push(Span::styled(format!(" {} ", mark.content), mark.style));
        }
    }
    let comments = pane.comments().len();
    if comments > 0 {
        title.notes.push(Span::styled(format!(" {comments} to send "), theme.accent));
    }
    if let Some(list) = pane.changes() {
        let listed = list.changes.len();
        title.details.push(match list.files as usize {
            all if listed < all => format!("{listed} of {all} files"),
            all => counted(all, "file"),
        });
        let viewed = list.changes.iter().filter(|file| pane.is_viewed(file)).count();
        if viewed > 0 {
            title.details.push(format!("{viewed} viewed"));
        }
        title.notes.extend(line_counts(theme, list.added, list.removed));
    }
    if pane.search.walk.is_some() {
        title.notes.push(Span::styled(" searching ", theme.working));
    }
    title
}

fn draw_files(pane: &DiffPane, canvas: &mut Canvas, area: Rect, theme: &Theme) {
    let first = first_shown(pane.file, pane.files().len(), area.height);
    let width = usize::from(area.width).saturating_sub(MARK_COLUMNS);
    for (row, (index, file)) in area.rows().zip(pane.files().iter().enumerate().skip(first)) {
        let mut notes = file_notes(file, theme);
        let room = |notes: &[Span]| width.saturating_sub(notes.iter().map(Span::width).sum());
        while notes.len() > 1 && room(&notes) < MIN_PATH_COLUMNS.min(file.path.width()) {
            notes.pop();
        }
        let is_selected = index == pane.file;
        let is_viewed = pane.is_viewed(file);
        let style = if is_viewed && !is_selected { theme.muted } else { Style::new() };
        let left = vec![
            Span::styled(if is_selected { "▌" } else { " " }, theme.accent),
            Span::styled(if is_viewed { "✓ " } else { "  " }, theme.done),
            Span::styled(label(file, room(&notes)), if is_selected { style.bold() } else { style }),
        ];
        canvas.spread(row, left, notes, theme.base, " ");
        canvas.hotspot(row, Hotspot::Part(Part::Item(index)));
    }
}

/// Paths differ at their end, so the start gives way.
fn label(file: &api::Change, room: usize) -> String {
    let label = match file.renamed_from.as_str() {
        "" => file.path.clone(),
        old => format!("{old} → {}", file.path),
    };
    if label.width() <= room {
        return label;
    }
    let mut starts = label.grapheme_indices(true).map(|(at, _)| at).rev();
    let too_long = starts.find(|at| label[*at..].width() >= room).unwrap_or(0);
    let tail: String = label[too_long..].graphemes(true).skip(1).collect();
    format!("…{tail}")
}

/// The most important comes first.
fn file_notes(file: &api::Change, theme: &Theme) -> Vec<Span<'static>> {
    let mut notes = Vec::new();
    if file.conflict {
        notes.push(Span::styled(" ! conflict", theme.failed.bold()));
    }
    if file.instructs {
        notes.push(Span::styled(" ! agents obey this", theme.blocked));
    } else if file.runs_later {
        notes.push(Span::styled(" ! tools run this", theme.blocked));
    }
    if file.binary {
        notes.push(Span::styled(" binary", theme.muted));
    }
    if file.status() != "modified" {
        notes.push(Span::styled(format!(" {}", file.status()), theme.muted));
    }
    let counts = line_counts(theme, file.added.into(), file.removed.into());
    if counts.is_empty() {
        notes.push(Span::raw(" "));
    }
    notes.extend(counts);
    notes
}

fn draw_hunks(pane: &DiffPane, canvas: &mut Canvas, area: Rect, focused: bool, theme: &Theme) {
    let hunks = &pane.hunks;
    let first = first_shown(hunks.cursor, hunks.rows.len(), area.height);
    // Rows of one line share its matches.
    let mut matches = (None, Vec::new());
    for (place, (index, row)) in area.rows().zip(hunks.rows.iter().enumerate().skip(first)) {
        let line = row.line.map(|line| &hunks.lines[line]);
        let (number, text) = match (&row.content, line) {
            (RowContent::Code(bytes), Some(line)) => {
                if let Some(pattern) =
                    pane.search.pattern.as_ref().filter(|_| matches.0 != row.line)
                {
                    matches = (row.line, line.matches(pattern));
                }
                let has_number = bytes.start == 0 && line.kind != Kind::Other;
                let shown = if pane.scrolls {
                    window(&line.text, hunks.shift, area.width.into())
                } else {
                    bytes.clone()
                };
                (has_number.then_some(line.number), line_spans(line, shown, &matches.1, theme))
            }
            (RowContent::Comment(_, text), _) => {
                (None, vec![Span::styled(format!(" {text}"), theme.accent)])
            }
            (RowContent::Code(_), None) => continue,
        };
        let number = number.map(|number| number.to_string()).unwrap_or_default();
        let has_cursor = focused && index == hunks.cursor;
        let style = if has_cursor { theme.accent.reversed() } else { theme.muted };
        let mut spans = vec![Span::styled(format!("{number:>0$} ", hunks.number_columns), style)];
        spans.extend(text);
        canvas.text(place, spans, theme.base);
        canvas.hotspot(place, Hotspot::Part(Part::Line(index)));
    }
}

/// The bytes of `width` characters after the first `shift`.
fn window(text: &str, shift: usize, width: usize) -> Range<usize> {
    let start_of = |count: usize| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
    start_of(shift)..start_of(shift + width)
}

/// Of items that are in order and apart, the one whose bytes hold `at`.
fn holder<T>(items: &[T], at: usize, bytes: impl Fn(&T) -> &Range<usize>) -> Option<&T> {
    let next = items.get(items.partition_point(|item| bytes(item).end <= at));
    next.filter(|item| bytes(item).contains(&at))
}

/// A line's sign and some of its bytes, with changed words reversed.
fn line_spans(
    line: &Line,
    bytes: Range<usize>,
    matches: &[Range<usize>],
    theme: &Theme,
) -> Vec<Span<'static>> {
    let (sign, plain) = match line.kind {
        Kind::Added => ("+", theme.done),
        Kind::Removed => ("-", theme.failed),
        Kind::Unchanged => (" ", Style::new()),
        Kind::Other => ("", theme.muted),
    };
    let mut spans = vec![Span::styled(sign, plain)];
    for (offset, grapheme) in line.text[bytes.clone()].grapheme_indices(true) {
        let at = bytes.start + offset;
        let mut style = plain;
        if holder(&line.words, at, |word| word).is_some() {
            style = style.reversed();
        } else if let Some((_, token)) = holder(&line.tokens, at, |(bytes, _)| bytes) {
            style = style.patch(token.style(theme));
        }
        if holder(matches, at, |found| found).is_some() {
            style = theme.blocked.patch(theme.matched).reversed();
        }
        match spans.last_mut() {
            Some(span) if span.style == style => span.content.to_mut().push_str(grapheme),
            _ => spans.push(Span::styled(grapheme.to_owned(), style)),
        }
    }
    spans
}
