//! The diff pane.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::pane::title;
use super::{below, line_at, window};
use crate::ui::app::App;
use crate::ui::canvas::Canvas;
use crate::ui::diff::Line;
use crate::ui::mouse::Hotspot;
use crate::ui::panes::body;
use crate::ui::theme::Theme;

pub fn counts(theme: &Theme, added: u64, removed: u64) -> Vec<Span<'static>> {
    let counts = [
        Span::styled(format!(" +{added}"), theme.done.0),
        Span::styled(format!(" -{removed} "), theme.failed.0),
    ];
    counts.into_iter().filter(|_| added + removed > 0).collect()
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect, focused: bool) {
    let (diff, theme, inside) = (&app.diff, &app.settings.theme, body(area));
    let (base, list) = (theme.base.0, diff.list.iter().flatten().next());
    canvas.fill(inside, " ", base);
    let comments = diff.comments.get(&diff.session).map_or(0, |comments| comments.len());
    let mut right: Vec<Span> = (comments > 0)
        .then(|| Span::styled(format!(" {comments} to send "), theme.accent.0))
        .into_iter()
        .collect();
    right.extend(list.iter().flat_map(|list| counts(theme, list.added, list.removed)));
    let (listed, all) = (diff.files().len(), list.map_or(0, |list| list.files as usize));
    let part = if listed < all { format!("{listed} of ") } else { String::new() };
    let details = format!(" · {} · {part}{all} files", app.name(&diff.session));
    title(app, canvas, area, ("diff", &details), right, focused);
    let files = diff.files();
    if files.is_empty() {
        let note = match &diff.list {
            Some(Ok(_)) => "Nothing has changed since the session began.",
            Some(Err(problem)) => problem,
            None => "",
        };
        return inside
            .rows()
            .zip(crate::ui::markdown::wrap(note, inside.width.into()))
            .for_each(|(row, line)| canvas.text(row, line, base.patch(theme.muted.0)));
    }
    let rows = (files.len() as u16).min(inside.height / 4).max(1).min(inside.height);
    for (row, (index, file)) in inside
        .rows()
        .take(rows.into())
        .zip(files.iter().enumerate().skip(window(diff.file, files.len(), rows)))
    {
        let notes = [
            (file.runs_later, " ! tools run this", theme.blocked),
            (file.binary, " binary", theme.muted),
            (file.untracked, " new", theme.muted),
        ];
        let mut right: Vec<Span> = notes
            .into_iter()
            .filter(|(holds, ..)| *holds)
            .map(|(_, text, look)| Span::styled(text, look.0))
            .collect();
        right.extend(counts(theme, file.added.into(), file.removed.into()));
        let (edge, style) =
            if index == diff.file { ("▌", Style::new().bold()) } else { (" ", Style::new()) };
        canvas.spread(
            row,
            vec![Span::styled(edge, theme.accent.0), Span::styled(&file.path, style)],
            right,
            base,
            " ",
        );
        canvas.hotspots.push((row, Hotspot::ChangedFile(index)));
    }
    canvas.fill(line_at(inside, rows), "╌", base.patch(theme.border.0));
    let hunks = below(inside, rows + 1);
    let mut places = hunks.rows();
    for (index, line) in diff.lines.iter().enumerate().skip(window(
        diff.cursor,
        diff.lines.len() + comments,
        hunks.height,
    )) {
        let Some(row) = places.next() else { break };
        let gutter =
            if line.kind == '@' { "      ".into() } else { format!("{:>5} ", line.number) };
        let gutter = Span::styled(
            gutter,
            if focused && index == diff.cursor { theme.accent.0.reversed() } else { theme.muted.0 },
        );
        canvas.text(
            row,
            [vec![gutter], spans(line, diff.shift, usize::from(row.width), theme)].concat(),
            base,
        );
        canvas.hotspots.push((row, Hotspot::DiffLine(index)));
        if let Some((comment, row)) =
            diff.comment(line).and_then(|comment| Some((comment, places.next()?)))
        {
            canvas.text(
                row,
                Span::styled(format!("      ↳ {}", comment.replace('\n', " ")), theme.accent.0),
                base,
            );
        }
    }
}

fn spans(line: &Line, shift: usize, width: usize, theme: &Theme) -> Vec<Span<'static>> {
    let style = match line.kind {
        '+' => theme.done.0,
        '-' => theme.failed.0,
        '@' => theme.muted.0,
        _ => Style::new(),
    };
    let chars: Vec<(bool, char)> = line
        .text
        .char_indices()
        .skip(shift)
        .take(width)
        .map(|(at, c)| (line.words.iter().any(|word| word.contains(&at)), c))
        .collect();
    let run = |run: &[(bool, char)]| {
        Span::styled(
            run.iter().map(|(_, c)| c).collect::<String>(),
            if run[0].0 { style.reversed() } else { style },
        )
    };
    (line.kind != '@')
        .then(|| Span::styled(line.kind.to_string(), style))
        .into_iter()
        .chain(chars.chunk_by(|a, b| a.0 == b.0).map(run))
        .collect()
}
