//! Draws the handoffs, two rows each, above the details of the one that is selected.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::PickupDialog;
use crate::api;
use crate::base::text::counted;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::widgets::{age, below, boxes, first_shown, line_at, markdown, padded, wrap};

const TITLE: &str = "Handoffs";
const ROWS: usize = 32;
const ROWS_EACH: usize = 2;
/// The list gets one row in this many, and the details the rest.
const LIST_SHARE: usize = 3;
/// A narrower row leaves it to the details who has picked a handoff up.
const WIDTH_FOR_NAMES: u16 = 60;

fn rows(model: &Model) -> usize {
    ROWS.min(boxes::max_dialog_rows(model))
}

/// How many handoffs show at once.
fn room_for_handoffs(dialog: &PickupDialog, model: &Model) -> usize {
    (rows(model) / LIST_SHARE / ROWS_EACH).min(dialog.all().len()).max(1)
}

pub fn room_for_details(dialog: &PickupDialog, model: &Model) -> usize {
    rows(model).saturating_sub(room_for_handoffs(dialog, model) * ROWS_EACH + 1)
}

pub fn draw(dialog: &PickupDialog, canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let all = dialog.all();
    let Some(chosen) = dialog.chosen() else { return draw_empty(dialog, canvas, model) };
    let mut words = vec![(Action::Accept, "pick up")];
    if chosen.handoff.is_uncommitted() {
        words.push((Action::Commit, "commit"));
    }
    words.extend([(Action::PickUpInWorktree, "in a worktree"), (Action::Close, "close")]);
    let footer = model.keymap().footer(dialog.contexts(model), &words);
    let title = format!("{TITLE} {}/{}", dialog.selected + 1, all.len());
    let inside = boxes::dialog(canvas, model, &title, &footer, rows(model));

    let room = room_for_handoffs(dialog, model);
    let first = first_shown(dialog.selected, all.len(), room as u16);
    let mut rest = inside;
    for (index, found) in all.iter().enumerate().skip(first).take(room) {
        let area = Rect { height: rest.height.min(ROWS_EACH as u16), ..rest };
        draw_handoff(canvas, area, found.handoff, index == dialog.selected, model);
        canvas.hotspot(area, Hotspot::Choice(index));
        rest = below(rest, ROWS_EACH as u16);
    }

    let lines = details(dialog, model);
    let hidden = lines.len().saturating_sub(dialog.top + room_for_details(dialog, model));
    let more = match model.keymap().key(dialog.contexts(model), Action::PageDown) {
        Some(key) if hidden > 0 => format!(" {key} ↓ {} ", counted(hidden, "more line")),
        _ => String::new(),
    };
    canvas.spread(line_at(rest, 0), "", Span::styled(more, theme.muted), theme.rule(), "╌");
    canvas.paragraph(padded(below(rest, 1)), lines.into_iter().skip(dialog.top), theme.base);
}

fn draw_handoff(
    canvas: &mut Canvas,
    area: Rect,
    handoff: &api::Handoff,
    is_selected: bool,
    model: &Model,
) {
    let theme = model.theme();
    let base = theme.row(is_selected);
    let muted = if is_selected { Style::new() } else { theme.muted };
    let mut state = handoff.state_label();
    let is_too_long =
        area.width < WIDTH_FOR_NAMES || Line::raw(&state).width() * 3 > usize::from(area.width) * 2;
    if !handoff.is_waiting() && is_too_long {
        state = "picked up".into();
    }
    let style = if handoff.is_waiting() && !is_selected { theme.accent } else { muted };
    let name = Span::styled(format!(" {}", handoff.name), Style::new().bold());
    canvas.spread(line_at(area, 0), name, Span::styled(format!(" {state} "), style), base, " ");

    let age = age::in_minutes(canvas, model.now, handoff.created);
    let mut parts = vec![handoff.author.as_str(), &age, handoff.about()];
    parts.retain(|part| !part.is_empty());
    canvas.text(line_at(area, 1), Span::styled(format!("   {}", parts.join(" · ")), muted), base);
}

/// Where the selected handoff is and who has it, and then its preview.
pub fn details(dialog: &PickupDialog, model: &Model) -> Vec<Line<'static>> {
    let Some(found) = dialog.chosen() else { return Vec::new() };
    let theme = model.theme();
    let width = boxes::dialog_text_width(model);
    let checkout = model.hosts.abbreviate(&dialog.host, &found.list.checkout);
    let facts = format!("In {checkout}, {}.", found.handoff.state_label());
    let mut lines: Vec<Line> =
        wrap(&facts, width).into_iter().map(|it| it.style(theme.muted)).collect();
    lines.extend(markdown::render(&dialog.preview, width, theme));
    lines.extend(problems(dialog, model));
    lines
}

fn problems(dialog: &PickupDialog, model: &Model) -> Vec<Line<'static>> {
    let lists = dialog.handoffs.iter().flat_map(|handoffs| &handoffs.lists);
    let problems = lists.flat_map(|list| &list.problems);
    let lines = problems.flat_map(|problem| wrap(problem, boxes::dialog_text_width(model)));
    lines.map(|line| line.style(model.theme().failed)).collect()
}

fn draw_empty(dialog: &PickupDialog, canvas: &mut Canvas, model: &Model) {
    let mut text = "Looking…".to_owned();
    if let Some(handoffs) = &dialog.handoffs {
        let shown = |list: &api::HandoffList| model.hosts.abbreviate(&dialog.host, &list.checkout);
        let places: Vec<String> = handoffs.lists.iter().map(shown).collect();
        text = format!("There is no handoff in {}. Pull first?", places.join(" or "));
        if let Some(chord) = model.keymap().chord(Action::Handoff) {
            text += &format!("\nTo write one, press {chord}.");
        }
    }
    let mut lines = wrap(&text, boxes::dialog_text_width(model));
    lines.extend(problems(dialog, model));
    let footer = model.keymap().footer(dialog.contexts(model), &[(Action::Close, "close")]);
    let inside = boxes::dialog(canvas, model, TITLE, &footer, lines.len());
    canvas.paragraph(padded(inside), lines, model.theme().base);
}
