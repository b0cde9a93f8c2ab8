//! Draws the launcher: the choices, a message, and the rest of the form.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::Launcher;
use super::form::{FormLine, MORE_LINES, USUAL_LINES};
use super::names::Names;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::{below, boxes, first_shown, line_at, padded, wrap};

const ROWS: usize = 17;
/// The form scrolls rather than take these: the query, and two rows for choices or a message.
const MIN_ROWS_ABOVE_FORM: u16 = 3;
const NO_MATCH: &str = "no match. A path begins with / ~ or . and a command with !";
const TIPS: &str = "cl+cod compares agents · !make runs a command";

pub fn draw(launcher: &Launcher, canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let words = [(Action::Accept, "start"), (Action::NextField, "next"), (Action::Close, "close")];
    let footer = model.keymap().footer(launcher.contexts(model), &words);
    let title = match launcher.host.name() {
        Some(host) => format!("New session on {host}"),
        None => "New session".into(),
    };
    let inside = boxes::dialog(canvas, model, &title, &footer, ROWS);

    let lines = form_lines(launcher, model);
    let (message, style) = message(launcher, model);
    let message = wrap(&message, boxes::dialog_text_width(model));
    let error_rows = if launcher.error.is_empty() { 0 } else { message.len() as u16 };
    let form_room = inside.height.saturating_sub(MIN_ROWS_ABOVE_FORM.max(error_rows + 1)).max(1);
    let form_top = inside.height.saturating_sub(form_room.min(lines.len() as u16));
    let message_top = form_top.saturating_sub(message.len().max(1) as u16).max(1);

    let list = Rect { height: message_top.min(inside.height), ..inside };
    let if_empty = if launcher.offer.is_loading() { "" } else { NO_MATCH };
    match launcher.names.as_ref().filter(|it| launcher.line.takes() == Some(it.kind)) {
        Some(names) => {
            launcher.picker.query.draw(canvas, theme, line_at(list, 0), false);
            draw_names(names, canvas, below(list, 1), theme);
        }
        None => {
            launcher.picker.draw(canvas, theme, list, launcher.line == FormLine::Query, if_empty);
        }
    }
    let message_area = below(Rect { height: form_top, ..inside }, message_top);
    canvas.paragraph(padded(message_area), message, theme.base.patch(style));

    let area = below(inside, form_top);
    let in_use = lines.iter().position(|line| *line == Some(launcher.line)).unwrap_or(0);
    let first = first_shown(in_use, lines.len(), area.height);
    for (row, line) in area.rows().zip(&lines[first..]) {
        draw_line(launcher, *line, canvas, row, model);
    }
}

/// `None` stands for the lines that are folded.
fn form_lines(launcher: &Launcher, model: &Model) -> Vec<Option<FormLine>> {
    let is_used = |line: &FormLine| launcher.line == *line || !launcher.form.text(*line).is_empty();
    let mut lines = USUAL_LINES.map(Some).to_vec();
    if model.hosts.are_several() {
        lines.insert(0, Some(FormLine::Host));
    }
    if MORE_LINES.iter().any(is_used) {
        lines.extend(MORE_LINES.map(Some));
    } else {
        lines.push(None);
    }
    lines
}

/// The error, else how to install a selected agent that is missing, else what can be typed.
fn message(launcher: &Launcher, model: &Model) -> (String, Style) {
    let theme = model.theme();
    if let Some(why) = model.hosts.refusal(&launcher.host) {
        return (why, theme.blocked);
    }
    let chosen = launcher.picker.chosen().map_or(&[][..], |launch| &launch.agents);
    let mut agents = launcher.offer.agents.iter().filter(|agent| chosen.contains(&agent.name));
    match agents.find(|agent| !agent.installed && !agent.install.is_empty()) {
        _ if !launcher.error.is_empty() => (launcher.error.clone(), theme.failed),
        Some(agent) => (format!("To install it: {}", agent.install), theme.blocked),
        None if launcher.picker.query.text.is_empty() && launcher.line == FormLine::Query => {
            (TIPS.into(), theme.muted)
        }
        None => (String::new(), theme.muted),
    }
}

fn draw_names(names: &Names, canvas: &mut Canvas, area: Rect, theme: &Theme) {
    let shown = names.shown();
    if shown.is_empty() && names.names.is_some() {
        let text = format!(" no such {} in {}", names.kind, names.folder);
        canvas.text(area, Span::styled(text, theme.muted), theme.base);
    }
    let first = first_shown(names.picked.unwrap_or(0), shown.len(), area.height);
    for (row, (index, name)) in area.rows().zip(shown.iter().enumerate().skip(first)) {
        canvas.text(row, format!(" {name}"), theme.row(names.picked == Some(index)));
        canvas.hotspot(row, Hotspot::Choice(index));
    }
}

fn draw_line(
    launcher: &Launcher,
    line: Option<FormLine>,
    canvas: &mut Canvas,
    row: Rect,
    model: &Model,
) {
    let theme = model.theme();
    let is_in_use = line == Some(launcher.line);
    if let Some(field) = line.and_then(|line| launcher.form.field(line)) {
        return field.draw(canvas, theme, row, is_in_use);
    }
    let (label, text, action) = match line {
        Some(FormLine::Host) => {
            (" host    ", model.hosts.label(&launcher.host).into(), Action::ChangeHost)
        }
        Some(FormLine::Sandbox) => (" runs    ", where_it_runs(launcher), Action::ChangeSandbox),
        Some(_) => (" edits   ", what_it_edits(launcher), Action::ChangeWorktree),
        None => (" more    ", "model, flags, branch, persona".into(), Action::MoreOptions),
    };
    let left = match line {
        _ if is_in_use => [Span::styled(label, theme.accent), Span::styled(text, theme.selected)],
        Some(_) => [Span::styled(label, theme.muted), Span::raw(text)],
        None => [Span::styled(label, theme.muted), Span::styled(text, theme.muted)],
    };
    let key = model.keymap().key(launcher.contexts(model), action).unwrap_or_default();
    let key = Span::styled(format!(" {key} "), theme.muted);
    canvas.spread(row, Vec::from(left), key, theme.base, " ");
}

fn where_it_runs(launcher: &Launcher) -> String {
    let workplace = &launcher.form.workplace;
    match &*workplace.sandbox {
        "" | "none" => "without a sandbox, asking for permission as usual".into(),
        kind => format!("in {kind}, with full permissions; network: {}", workplace.network),
    }
}

fn what_it_edits(launcher: &Launcher) -> String {
    let form = &launcher.form;
    let count = launcher.picker.chosen().map_or(1, |launch| form.count(launch));
    match form.text(FormLine::Branch) {
        _ if count > 1 => format!("{count} worktrees, one for each session"),
        "" if launcher.has_worktree() => "a worktree and branch of its own".into(),
        "" => "this folder".into(),
        branch => format!("a worktree of {branch}"),
    }
}
