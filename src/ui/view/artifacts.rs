//! The artifacts pane.

use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::dialogs::field;
use super::pane::title;
use super::{below, highlighted, last_part, line_at, since, window};
use crate::ui::app::App;
use crate::ui::canvas::Canvas;
use crate::ui::markdown::wrap;
use crate::ui::mouse::Hotspot;
use crate::ui::panes::body;

const NOTHING: &str = "No artifacts yet. Plans in .planning/, memories in .serena/memories/, handoffs in .agents/handoffs/ and rules such as AGENTS.md show here as they are written.";

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect, focused: bool) {
    let (pane, theme) = (&app.artifacts, &app.settings.theme);
    let (mut inside, base) = (body(area), theme.base.0);
    canvas.fill(inside, " ", base);
    let lines = |canvas: &mut Canvas, area: Rect, lines: &[Line]| {
        area.inner(Margin::new(1, 0))
            .rows()
            .zip(lines)
            .for_each(|(row, line)| canvas.text(row, line.clone(), base))
    };
    if let Some(reader) = &pane.reader {
        let place = format!(
            " {}/{} ",
            (reader.top + usize::from(inside.height)).min(reader.lines.len()),
            reader.lines.len()
        );
        title(
            app,
            canvas,
            area,
            (&reader.path, ""),
            vec![Span::styled(place, theme.muted.0)],
            focused,
        );
        return lines(canvas, inside, &reader.lines[reader.top.min(reader.lines.len())..]);
    }
    title(
        app,
        canvas,
        area,
        ("artifacts", &format!(" · {}", last_part(&pane.root))),
        Vec::new(),
        focused,
    );
    let Some(list) = &pane.list else { return };
    let width = usize::from(inside.width.saturating_sub(2));
    if list.artifacts.is_empty() {
        return lines(canvas, below(inside, 1), &wrap(NOTHING, width));
    }
    if let Some(plan) = &list.plan {
        let mut head = vec![Line::styled(plan.phase.as_str(), theme.accent.0.bold())];
        head.extend(plan.percent.map(|percent| {
            let filled = percent.min(100) as usize / 10;
            Line::from(vec![
                Span::styled("█".repeat(filled), theme.done.0),
                Span::styled("░".repeat(10 - filled), theme.muted.0),
                Span::raw(format!(" {percent}%")),
            ])
        }));
        head.extend(
            wrap(&format!("→ {}", plan.next_action), width)
                .into_iter()
                .take(if plan.next_action.is_empty() { 0 } else { 2 }),
        );
        head.truncate(usize::from(inside.height / 2));
        lines(canvas, inside, &head);
        inside = below(inside, head.len() as u16);
    }
    field(
        app,
        canvas,
        line_at(inside, 0),
        " › ",
        &pane.picker.query,
        "type to filter",
        focused && app.dialog.is_none(),
    );
    let (rows, picker) = (below(inside, 1), &pane.picker);
    for (line, (index, choice)) in rows.rows().zip(picker.shown.iter().enumerate().skip(window(
        picker.selected,
        picker.shown.len(),
        rows.height,
    ))) {
        let mark = if !choice.value.uncommitted {
            ""
        } else if inside.width > 50 {
            " ● not committed"
        } else {
            " ●"
        };
        let right = vec![
            Span::styled(mark, theme.blocked.0.not_bold()),
            Span::styled(
                format!(" {:>3} ", since(canvas, choice.value.modified, false)),
                theme.muted.0,
            ),
        ];
        canvas.spread(
            line,
            highlighted(choice, theme),
            right,
            if focused && index == picker.selected { base.patch(theme.selected.0) } else { base },
            " ",
        );
        canvas.hotspots.push((line, Hotspot::Artifact(index)));
    }
}
