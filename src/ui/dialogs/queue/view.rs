//! Draws the queue: how it stands, a row for each prompt, and the selected one at length.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{EDITOR_CONTEXTS, QueueDialog};
use crate::api::{self, State};
use crate::base::text::{is_unsafe_in_lines, printable};
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::keys::{Action, Context};
use crate::ui::model::Model;
use crate::ui::widgets::{below, boxes, first_shown, line_at, padded, wrap};

const MAX_LIST_ROWS: usize = 12;
/// What the status leaves to the prompts, however long it is.
const MIN_LIST_ROWS: usize = 3;
/// More than any window shows.
const MAX_SHOWN_CHARS: usize = 10_000;

pub fn draw(dialog: &QueueDialog, canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let width = boxes::dialog_text_width(model);
    let room = boxes::max_dialog_rows(model);
    let (status, status_style) = status(dialog, model);
    let mut status = wrap(&status, width);
    status.truncate(room.saturating_sub(MIN_LIST_ROWS).max(1));
    let field_rows = usize::from(dialog.editor.is_some());
    let room = room.saturating_sub(status.len() + field_rows);
    let whole = whole_text(dialog, width);
    let list_room = if whole.is_empty() { room } else { room.div_ceil(2) };
    let list_rows = dialog.prompts().len().min(MAX_LIST_ROWS).min(list_room);
    let whole = fitted(whole, room - list_rows, width, theme.border);

    let title = format!("Queue of {}", model.sessions.name(&dialog.session));
    let rows = status.len() + list_rows + field_rows + whole.len();
    let inside = boxes::dialog(canvas, model, &title, &footer(dialog, model), rows);
    let status_rows = status.len() as u16;
    let top = |area: Rect, rows: u16| Rect { height: area.height.min(rows), ..area };
    canvas.paragraph(padded(top(inside, status_rows)), status, theme.base.patch(status_style));
    let area = below(inside, status_rows);
    draw_list(dialog, canvas, top(area, list_rows as u16), model);
    let area = below(area, list_rows as u16);
    if let Some(editor) = &dialog.editor {
        editor.field.draw(canvas, theme, line_at(area, 0), true);
    }
    canvas.paragraph(padded(below(area, field_rows as u16)), whole, theme.base);
}

fn status(dialog: &QueueDialog, model: &Model) -> (String, Style) {
    let theme = model.theme();
    let state = model.sessions.get(&dialog.session).map(|session| session.state());
    let words = match &dialog.queue {
        _ if !dialog.error.is_empty() => return (dialog.error.clone(), theme.failed),
        None => "Loading…",
        Some(_) if let Some(editor) = &dialog.editor => match editor.id {
            Some(_) => "It is not sent while you edit it.",
            None => "A new prompt goes last.",
        },
        Some(queue) if !queue.paused.is_empty() => {
            return (format!("Paused: {}", queue.paused), theme.blocked.not_bold());
        }
        Some(queue) if !queue.obstacle.is_empty() => {
            return (format!("Waiting: {}", queue.obstacle), theme.blocked.not_bold());
        }
        Some(queue) if queue.prompts.is_empty() => "Nothing is queued.",
        Some(_) if state == Some(State::Blocked) => "Waiting: it needs your answer",
        Some(_) => "Each goes when the turn before it ends.",
    };
    (words.into(), theme.muted)
}

fn footer(dialog: &QueueDialog, model: &Model) -> String {
    if dialog.editor.is_some() {
        let hint = |action, word| model.keymap().footer(EDITOR_CONTEXTS, &[(action, word)]);
        let save = hint(Action::Accept, "save");
        return format!("{save} · alt-enter new line · {}", hint(Action::Close, "back"));
    }
    let has_prompts = !dialog.prompts().is_empty();
    let hints = [
        (dialog.is_paused(), Action::PauseOrResume, "resume"),
        (dialog.cancelled.is_some(), Action::Undo, "undo"),
        (has_prompts, Action::Edit, "edit"),
        (has_prompts, Action::Cancel, "cancel"),
        (dialog.prompts().len() > 1, Action::MoveUp, "up"),
        (dialog.prompts().len() > 1, Action::MoveDown, "down"),
        (true, Action::AddPrompt, "add"),
        (has_prompts && !dialog.is_paused(), Action::PauseOrResume, "pause"),
        (true, Action::Close, "close"),
    ];
    let words: Vec<_> = hints
        .into_iter()
        .filter_map(|(shows, action, word)| shows.then_some((action, word)))
        .collect();
    // It names the key that closes every dialog.
    model.keymap().footer(&[Context::Dialog, Context::Queue], &words)
}

fn draw_list(dialog: &QueueDialog, canvas: &mut Canvas, area: Rect, model: &Model) {
    let theme = model.theme();
    let prompts = dialog.prompts();
    let first = first_shown(dialog.cursor, prompts.len(), area.height);
    for (line, (index, prompt)) in area.rows().zip(prompts.iter().enumerate().skip(first)) {
        let is_adding = dialog.editor.as_ref().is_some_and(|editor| editor.id.is_none());
        let is_selected = index == dialog.cursor && !is_adding;
        let left = vec![
            Span::styled(if is_selected { "▌" } else { " " }, theme.accent),
            Span::styled(format!("{:>2} ", index + 1), theme.muted),
            Span::raw(one_line(prompt, area.width)),
        ];
        let note = Span::styled(if prompt.sending { " sending " } else { " " }, theme.working);
        canvas.spread(line, left, note, theme.row(is_selected), " ");
        canvas.hotspot(line, Hotspot::Choice(index));
    }
}

fn one_line(prompt: &api::QueuedPrompt, width: u16) -> String {
    let start: String = prompt.text.chars().take(width.into()).collect();
    printable(&start.replace('\n', "↵"), width.into())
}

/// The text that is selected or being edited, if one row does not show it all.
fn whole_text(dialog: &QueueDialog, width: usize) -> Vec<Line<'static>> {
    const NUMBER_COLUMNS: usize = 4;
    let text = match &dialog.editor {
        Some(editor) => editor.field.text.as_str(),
        None => dialog.selected().map_or("", |prompt| &prompt.text),
    };
    let safe = |c: char| if is_unsafe_in_lines(c) { '\u{fffd}' } else { c };
    let text: String = text.chars().take(MAX_SHOWN_CHARS).map(safe).collect();
    let fits_a_row = wrap(&text, width.saturating_sub(NUMBER_COLUMNS)).len() <= 1;
    if fits_a_row { Vec::new() } else { wrap(&text, width) }
}

/// Puts a rule above the lines, and cuts them to `room`.
fn fitted(
    mut lines: Vec<Line<'static>>,
    room: usize,
    width: usize,
    rule: Style,
) -> Vec<Line<'static>> {
    if lines.is_empty() || room < 2 {
        return Vec::new();
    }
    lines.insert(0, Line::styled("─".repeat(width), rule));
    if lines.len() > room {
        lines.truncate(room - 1);
        lines.push(Line::raw("…"));
    }
    lines
}
