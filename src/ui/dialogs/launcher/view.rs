//! Draws the launcher: the choices, a message, and the rest of the form.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{FormLine, Launcher};
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::keys::Action;
use crate::ui::model::Model;
use crate::ui::theme::Theme;
use crate::ui::widgets::{below, boxes, line_at, padded, wrap};

const ROWS: usize = 16;
/// Name, prompt, sandbox and worktree.
const FORM_ROWS: u16 = 4;
const NO_MATCH: &str = "no match. A path begins with / ~ or . and a shell runs other programs";

pub fn draw(launcher: &Launcher, canvas: &mut Canvas, model: &Model) {
    let theme = model.theme();
    let words = [(Action::Accept, "start"), (Action::NextField, "next"), (Action::Close, "close")];
    let footer = model.keymap().footer(launcher.contexts(model), &words);
    let inside = boxes::dialog(canvas, model, "New session", &footer, ROWS);

    let (message, style) = message(launcher, theme);
    let message = wrap(&message, boxes::dialog_text_width(model));
    let form_top = inside.height.saturating_sub(FORM_ROWS);
    let message_top = form_top.saturating_sub(message.len().max(1) as u16).max(1);

    let list = Rect { height: message_top.min(inside.height), ..inside };
    let if_empty = if launcher.is_loading() { "" } else { NO_MATCH };
    launcher.picker.draw(canvas, theme, list, launcher.line == FormLine::Query, if_empty);
    let message_area = below(Rect { height: form_top, ..inside }, message_top);
    canvas.paragraph(padded(message_area), message, theme.base.patch(style));
    draw_form(launcher, canvas, below(inside, form_top), model);
}

/// The error, else how to install the selected agent if it is missing.
fn message(launcher: &Launcher, theme: &Theme) -> (String, Style) {
    let chosen = launcher.picker.chosen().map(|launch| &launch.agent);
    match launcher.offer.agents.iter().find(|agent| Some(&agent.name) == chosen) {
        Some(agent)
            if launcher.error.is_empty() && !agent.installed && !agent.install.is_empty() =>
        {
            (format!("To install it: {}", agent.install), theme.blocked)
        }
        _ => (launcher.error.clone(), theme.failed),
    }
}

fn draw_form(launcher: &Launcher, canvas: &mut Canvas, area: Rect, model: &Model) {
    let theme = model.theme();
    launcher.name.draw(canvas, theme, line_at(area, 0), launcher.line == FormLine::Name);
    launcher.prompt.draw(canvas, theme, line_at(area, 1), launcher.line == FormLine::Prompt);

    let sandbox = match &*launcher.workplace.sandbox {
        "" | "none" => "on the host, asking for permission as usual".into(),
        kind => {
            format!("in {kind}, with full permissions; network: {}", launcher.workplace.network)
        }
    };
    let checkout =
        if launcher.has_worktree() { "a worktree and branch of its own" } else { "this folder" };
    let options = [
        (FormLine::Sandbox, " runs   ", sandbox.as_str(), Action::ChangeSandbox),
        (FormLine::Worktree, " edits  ", checkout, Action::ChangeWorktree),
    ];
    for (row, (line, label, text, action)) in below(area, 2).rows().zip(options) {
        let left = if launcher.line == line {
            vec![Span::styled(label, theme.accent), Span::styled(text, theme.selected)]
        } else {
            vec![Span::styled(label, theme.muted), Span::raw(text)]
        };
        let key = model.keymap().key(launcher.contexts(model), action).unwrap_or_default();
        canvas.spread(row, left, Span::styled(format!(" {key} "), theme.muted), theme.base, " ");
    }
}
