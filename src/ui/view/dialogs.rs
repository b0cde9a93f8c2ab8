//! What floats over the panes: dialogs, toasts, and the keys after a pause.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{below, highlighted, line_at, window};
use crate::ui::action::{ACTIONS, Action};
use crate::ui::app::{App, Prefix, Tone};
use crate::ui::canvas::Canvas;
use crate::ui::dialog::{Dialog, launch_place};
use crate::ui::field::Field;
use crate::ui::fuzzy::Picker;
use crate::ui::launcher::Launcher;
use crate::ui::layout::Side;
use crate::ui::markdown::{render, wrap};
use crate::ui::mouse::Hotspot;

const WIDTH: u16 = 76;
const CONSENT: &str = "The conversations of your sessions are kept here, for search and for handing over. Also keep those that you begin elsewhere, in any supported tool? The copies stay on this machine, and only you can read them.";

pub fn draw(app: &App, canvas: &mut Canvas) {
    let (theme, width) = (&app.settings.theme, text_width(app));
    toasts(app, canvas);
    match &app.dialog {
        None => {}
        Some(Dialog::Pick { title, all, picker }) => {
            let inside = centered(
                app,
                canvas,
                title,
                "enter choose · esc close",
                all.len().clamp(1, 50) + 1,
            );
            field(app, canvas, line_at(inside, 0), " › ", &picker.query, "type to filter", true);
            choices(
                app,
                canvas,
                below(inside, 1),
                picker,
                if launch_place(all).is_some() {
                    "enter looks for it in the launcher"
                } else {
                    "nothing matches"
                },
            );
        }
        Some(Dialog::Ask { title, field: text, error, .. }) => {
            let error = wrap(error, width);
            let inside = centered(
                app,
                canvas,
                title,
                if text.multiline {
                    "enter done · alt-enter new line · esc close"
                } else {
                    "enter save · esc close"
                },
                1 + error.len(),
            );
            field(app, canvas, line_at(inside, 0), " › ", text, "", true);
            paragraph(app, canvas, below(inside, 1), error, theme.failed.0);
        }
        Some(Dialog::Confirm { question, .. }) => {
            let question = wrap(question, width);
            let inside = centered(app, canvas, "Are you sure?", "", question.len() + 1);
            paragraph(app, canvas, inside, question, Style::new());
            canvas.controls.cursor.visible = false;
            for (index, (key, word)) in [(" y ", "yes"), (" n ", "no")].into_iter().enumerate() {
                let place = Rect {
                    x: inside.x + 9 * index as u16,
                    width: 7,
                    ..line_at(inside, inside.height.saturating_sub(1))
                }
                .intersection(inside);
                canvas.text(
                    place,
                    vec![Span::styled(key, theme.accent.0.bold()), Span::raw(word)],
                    theme.base.0,
                );
                canvas.hotspots.push((place, Hotspot::Choice(index)));
            }
        }
        Some(Dialog::History(search)) if search.asks_consent => {
            let question = wrap(CONSENT, width);
            let inside = centered(
                app,
                canvas,
                "Past conversations",
                "y yes · n only my sessions",
                question.len(),
            );
            paragraph(app, canvas, inside, question, Style::new());
        }
        Some(Dialog::History(search)) => {
            let inside = centered(
                app,
                canvas,
                "Past conversations",
                "enter resume · tab with another agent · esc close",
                30,
            );
            let list = Rect { height: (inside.height / 3 + 1).min(inside.height), ..inside };
            field(
                app,
                canvas,
                line_at(inside, 0),
                " › ",
                &search.picker.query,
                "words that were said",
                true,
            );
            choices(app, canvas, below(list, 1), &search.picker, "nothing found");
            canvas.fill(line_at(inside, list.height), "╌", theme.base.0.patch(theme.border.0));
            paragraph(
                app,
                canvas,
                below(inside, list.height + 1),
                render(&search.preview.1, true, width, theme),
                Style::new(),
            );
        }
        Some(Dialog::Handoff(preview)) => {
            let lines = handoff_lines(app, preview);
            let more = lines.len().saturating_sub(preview.top + dialog_rows(app));
            let inside = centered(
                app,
                canvas,
                &format!(
                    "This will be written{}",
                    if more > 0 { format!(" · ↓ {more} more lines") } else { String::new() }
                ),
                "w write · c write and commit · t transcript · esc close",
                lines.len(),
            );
            paragraph(
                app,
                canvas,
                inside,
                lines.into_iter().skip(preview.top).collect(),
                Style::new(),
            );
        }
        Some(Dialog::Launcher(state)) => launcher(app, canvas, state, width),
    }
    if app.prefix == Some(Prefix::ShowingKeys) {
        keys(app, canvas);
    }
}

fn text_width(app: &App) -> usize {
    WIDTH.min(app.area.width).saturating_sub(4).into()
}

/// The most lines that a dialog shows at once.
pub fn dialog_rows(app: &App) -> usize {
    app.geometry.bar.y.saturating_sub(2).into()
}

pub fn handoff_lines(app: &App, preview: &crate::ui::history::Preview) -> Vec<Line<'static>> {
    render(&preview.text, true, text_width(app), &app.settings.theme)
}

/// Returns the room inside the box.
fn frame(
    app: &App,
    canvas: &mut Canvas,
    area: Rect,
    (title, footer): (&str, &str),
    border: Style,
) -> Rect {
    let theme = &app.settings.theme;
    let pad = |text: &str| {
        if text.is_empty() {
            String::new()
        } else {
            format!(" {} ", crate::base::text::printable(text, 200))
        }
    };
    let block =
        Block::bordered().border_type(BorderType::Rounded).style(theme.base.0).border_style(border);
    let block = block
        .title(Line::from(pad(title)).style(Style::new().bold()))
        .title_bottom(Line::styled(pad(footer), theme.muted.0).right_aligned());
    let inside = block.inner(area);
    canvas.widget(area, block);
    canvas.hotspots.push((area, Hotspot::Inert));
    inside
}

fn centered(app: &App, canvas: &mut Canvas, title: &str, footer: &str, rows: usize) -> Rect {
    let (width, room) = (WIDTH.min(app.area.width), app.geometry.bar.y);
    let height = (rows.min(500) as u16 + 2).min(room);
    frame(
        app,
        canvas,
        Rect::new((app.area.width - width) / 2, (room - height) / 3, width, height),
        (title, footer),
        app.settings.theme.accent.0,
    )
}

fn paragraph(app: &App, canvas: &mut Canvas, area: Rect, lines: Vec<Line>, style: Style) {
    let area = area.inner(ratatui::layout::Margin::new(1, 0));
    area.rows()
        .zip(lines)
        .for_each(|(row, line)| canvas.text(row, line, app.settings.theme.base.0.patch(style)));
}

/// One line that scrolls sideways to keep the cursor in view.
pub fn field(
    app: &App,
    canvas: &mut Canvas,
    area: Rect,
    label: &str,
    field: &Field,
    placeholder: &str,
    focused: bool,
) {
    let theme = &app.settings.theme;
    let visible = |c: char| match c {
        '\n' => '↵',
        '\t' => ' ',
        c if c.is_control() => '\u{fffd}',
        c => c,
    };
    let (room, mut used) = (usize::from(area.width).saturating_sub(label.width() + 2), 0);
    let mut before: Vec<char> = field.text[..field.cursor]
        .chars()
        .rev()
        .map(visible)
        .take_while(|c| {
            used += c.width().unwrap_or(0);
            used <= room
        })
        .collect();
    before.reverse();
    let before = String::from_iter(before);
    let after: String =
        field.text[field.cursor..].chars().take(area.width.into()).map(visible).collect();
    if focused && !area.is_empty() {
        canvas.cursor_at(area.x + (label.width() + before.width()) as u16, area.y, 0);
    }
    let rest = if field.text.is_empty() {
        Span::styled(placeholder, theme.muted.0)
    } else {
        Span::raw(after)
    };
    canvas.text(
        area,
        vec![
            Span::styled(label, if focused { theme.accent.0 } else { theme.muted.0 }),
            Span::raw(before),
            rest,
        ],
        theme.base.0,
    );
}

fn choices<T>(app: &App, canvas: &mut Canvas, area: Rect, picker: &Picker<T>, otherwise: &str) {
    let theme = &app.settings.theme;
    if picker.shown.is_empty() {
        canvas.text(area, Span::styled(format!(" {otherwise}"), theme.muted.0), theme.base.0);
    }
    for (line, (index, choice)) in area.rows().zip(picker.shown.iter().enumerate().skip(window(
        picker.selected,
        picker.shown.len(),
        area.height,
    ))) {
        let selected = index == picker.selected;
        let note = if choice.note.width() * 2 < usize::from(area.width) {
            format!(" {} ", choice.note)
        } else {
            String::new()
        };
        let base = if selected { theme.base.0.patch(theme.selected.0) } else { theme.base.0 };
        canvas.spread(
            line,
            highlighted(choice, theme),
            Span::styled(note, if selected { Style::new() } else { theme.muted.0 }),
            base,
            " ",
        );
        canvas.hotspots.push((line, Hotspot::Choice(index)));
    }
}

fn launcher(app: &App, canvas: &mut Canvas, launcher: &Launcher, width: usize) {
    let theme = &app.settings.theme;
    let inside = centered(app, canvas, "New session", "enter start · tab next · esc close", 16);
    let (message, style) = match launcher.advice() {
        Some(install) if launcher.error.is_empty() && !install.is_empty() => {
            (wrap(&format!("To install it: {install}"), width), theme.blocked.0)
        }
        _ => (wrap(&launcher.error, width), theme.failed.0),
    };
    let foot = inside.height.saturating_sub(4);
    let list_end = foot.saturating_sub(message.len().max(1) as u16).max(1);
    field(
        app,
        canvas,
        line_at(inside, 0),
        " › ",
        &launcher.picker.query,
        "agent and folder, as in: cl api, or: codex ~/src/",
        launcher.line == 0,
    );
    choices(
        app,
        canvas,
        below(Rect { height: list_end.min(inside.height), ..inside }, 1),
        &launcher.picker,
        if launcher.is_loading() {
            ""
        } else {
            "no match. A path begins with / ~ or . and a shell runs other programs"
        },
    );
    paragraph(app, canvas, below(Rect { height: foot, ..inside }, list_end), message, style);
    field(
        app,
        canvas,
        line_at(inside, foot),
        " name   ",
        &launcher.name,
        "optional",
        launcher.line == 1,
    );
    field(
        app,
        canvas,
        line_at(inside, foot + 1),
        " prompt ",
        &launcher.prompt,
        "optional",
        launcher.line == 2,
    );
    let sandbox = match &*launcher.sandbox {
        "" | "none" => "on the host, asking for permission as usual".into(),
        kind => format!("in {kind}, with full permissions; network: {}", launcher.network),
    };
    let checkout =
        if launcher.worktree() { "a worktree and branch of its own" } else { "this folder" };
    for (line, label, text, key) in
        [(3, " runs   ", &*sandbox, "ctrl-s "), (4, " edits  ", checkout, "ctrl-t ")]
    {
        let (label, text) = if launcher.line == line {
            (Span::styled(label, theme.accent.0), Span::styled(text, theme.selected.0))
        } else {
            (Span::styled(label, theme.muted.0), Span::raw(text))
        };
        canvas.spread(
            line_at(inside, foot + line as u16 - 1),
            vec![label, text],
            Span::styled(key, theme.muted.0),
            theme.base.0,
            " ",
        );
    }
}

fn toasts(app: &App, canvas: &mut Canvas) {
    let (theme, mut y) = (&app.settings.theme, 1);
    for toast in app.toasts.iter().rev() {
        let mut lines = wrap(
            &crate::base::text::printable(&toast.text, 1000),
            usize::from(app.area.width.saturating_sub(4)).min(70),
        );
        lines.truncate(5);
        let (width, height) =
            (lines.iter().map(Line::width).max().unwrap_or(0) as u16 + 4, lines.len() as u16 + 2);
        let area = Rect::new(app.area.width.saturating_sub(width), y, width, height)
            .intersection(app.area);
        let border = match toast.tone {
            Tone::Plain => theme.border,
            Tone::Attention => theme.blocked,
            Tone::Problem => theme.failed,
        };
        let inside = frame(app, canvas, area, ("", ""), border.0);
        paragraph(app, canvas, inside, lines, Style::new());
        if app.sessions.contains_key(&toast.session) {
            canvas.hotspots.push((area, Hotspot::Session(toast.session.clone())));
        }
        y += height;
        if y > app.area.height / 2 {
            break;
        }
    }
}

fn keys(app: &App, canvas: &mut Canvas) {
    const COLUMN: u16 = 29;
    let (theme, keys) = (&app.settings.theme, &app.settings.keymap.keys);
    let sides = |action: fn(Side) -> Action| {
        [Side::Left, Side::Down, Side::Up, Side::Right]
            .into_iter()
            .filter_map(|side| keys.key(action(side)))
            .collect::<Vec<_>>()
    };
    let entry = |(action, _, about): &(Action, &str, &'static str)| match action {
        Action::Focus(Side::Left) => Some((sides(Action::Focus).concat(), "focus a pane")),
        Action::Resize(Side::Left) => Some((sides(Action::Resize).concat(), "resize the pane")),
        Action::Session(1) => Some((
            format!("{}…{}", keys.key(*action)?, keys.key(Action::Session(9))?),
            "session by number",
        )),
        Action::Focus(_) | Action::Resize(_) | Action::Session(_) => None,
        _ => Some((keys.key(*action)?, *about)),
    };
    let entries: Vec<(String, &str)> = ACTIONS.iter().filter_map(entry).collect();
    let (room, columns) =
        (app.geometry.bar.y, (app.area.width.saturating_sub(2) / COLUMN).clamp(1, 4));
    let (height, width) = (
        ((entries.len() as u16).div_ceil(columns) + 2).min(room),
        (columns * COLUMN + 2).min(app.area.width),
    );
    let title = app.settings.keymap.prefix.to_string();
    let inside = frame(
        app,
        canvas,
        Rect::new(0, room - height, width, height),
        (&title, "? lists all · esc close"),
        theme.accent.0,
    );
    let places = (0..columns).flat_map(|column| {
        Rect { x: inside.x + column * COLUMN, width: COLUMN, ..inside }.intersection(inside).rows()
    });
    for (place, (key, about)) in places.zip(entries) {
        canvas.text(
            place,
            vec![Span::styled(format!("{key:>6} "), theme.accent.0.bold()), Span::raw(about)],
            theme.base.0,
        );
    }
}
