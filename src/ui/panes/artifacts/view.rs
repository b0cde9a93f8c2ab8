//! Draws the list of artifacts, under the project's plan if it has one.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::ArtifactsPane;
use crate::api;
use crate::ui::canvas::{Canvas, Hotspot, Part};
use crate::ui::layout::body;
use crate::ui::model::Model;
use crate::ui::panes::Focus;
use crate::ui::theme::Theme;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{age, below, last_part, line_at, padded, wrap};

const NOTHING: &str = "No artifacts yet. Plans in .planning/, memories in .serena/memories/, \
                       handoffs in .agents/handoffs/ and rules such as AGENTS.md show here as \
                       they are written.";
const PROGRESS_CELLS: usize = 10;
const NEXT_ACTION_LINES: usize = 2;
/// A pane no wider than this marks an uncommitted file without words.
const NARROW: u16 = 50;

pub fn draw(pane: &ArtifactsPane, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
    let theme = model.theme();
    let details = vec![last_part(&pane.root).into()];
    let title = Title { name: "artifacts".into(), details, notes: Vec::new() };
    title.draw(canvas, theme, area, focus.is_here());

    let Some(list) = &pane.list else { return };
    let mut inside = body(area);
    let width = padded(inside).width.into();
    if list.artifacts.is_empty() {
        canvas.paragraph(padded(below(inside, 1)), wrap(NOTHING, width), theme.base);
        return;
    }
    if let Some(plan) = &list.plan {
        let mut lines = plan_lines(plan, width, theme);
        lines.truncate(usize::from(inside.height / 2));
        let height = lines.len() as u16;
        canvas.paragraph(padded(inside), lines, theme.base);
        inside = below(inside, height);
    }
    let picker = &pane.picker;
    picker.query.draw(canvas, theme, line_at(inside, 0), focus == Focus::Keys);
    for (line, (index, choice)) in picker.rows(below(inside, 1)) {
        let mark = match choice.value.uncommitted {
            false => "",
            true if inside.width > NARROW => " ● not committed",
            true => " ●",
        };
        let age = age::in_minutes(canvas, model.now, choice.value.modified);
        let right = vec![
            Span::styled(mark, theme.blocked.not_bold()),
            Span::styled(format!(" {age:>3} "), theme.muted),
        ];
        let style = theme.row(focus.is_here() && index == picker.selected);
        canvas.spread(line, choice.highlighted(theme), right, style, " ");
        canvas.hotspot(line, Hotspot::Part(Part::Item(index)));
    }
}

fn plan_lines<'a>(plan: &'a api::Plan, width: usize, theme: &Theme) -> Vec<Line<'a>> {
    let mut lines = vec![Line::styled(plan.phase.as_str(), theme.accent.bold())];
    if let Some(percent) = plan.percent {
        let filled = percent.min(100) as usize * PROGRESS_CELLS / 100;
        lines.push(Line::from(vec![
            Span::styled("█".repeat(filled), theme.done),
            Span::styled("░".repeat(PROGRESS_CELLS - filled), theme.muted),
            Span::raw(format!(" {percent}%")),
        ]));
    }
    if !plan.next_action.is_empty() {
        let next_action = wrap(&format!("→ {}", plan.next_action), width);
        lines.extend(next_action.into_iter().take(NEXT_ACTION_LINES));
    }
    lines
}
