//! Draws the state. Nothing here changes it.

mod artifacts;
mod bar;
mod dialogs;
mod diff;
mod list;
mod overview;
mod pane;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::app::{App, Mode};
use super::canvas::Canvas;
use super::fuzzy::Choice;
use super::layout::Axis;
use super::theme::Theme;
use crate::api::{self, State};
use crate::base::clock;
use crate::terminal::MouseMode;
pub use dialogs::{dialog_rows, handoff_lines};
pub use pane::{crop, draw_screens};

pub fn draw(app: &App) -> Canvas {
    let (mut canvas, geometry, theme) = (Canvas::new(app.area), &app.geometry, &app.settings.theme);
    if let Mode::Overview(cursor) = &app.mode {
        overview::draw(app, &mut canvas, cursor);
    } else {
        geometry
            .tiling
            .panes
            .iter()
            .for_each(|(content, area)| pane::draw(app, &mut canvas, content, *area));
        geometry
            .tiling
            .dividers
            .iter()
            .filter(|divider| divider.axis == Axis::Across)
            .for_each(|divider| divide(app, &mut canvas, divider.line));
        // A folded list floats while it has the focus, so that no session is resized for it.
        let floating = matches!(app.mode, Mode::List(_))
            .then(|| Rect::new(0, 0, app.list_width(), geometry.bar.y));
        if let Some(area) = geometry.list.or(floating) {
            list::draw(app, &mut canvas, area);
            divide(app, &mut canvas, Rect { x: area.right(), width: 1, ..area });
        }
    }
    bar::draw(app, &mut canvas, theme);
    dialogs::draw(app, &mut canvas);

    let frame = app.focused().and_then(|session| app.frames.get(&session.id));
    let controls = &mut canvas.controls;
    controls.kitty_flags = frame.map_or(0, |frame| frame.kitty_flags);
    controls.mouse = match frame.map(|frame| frame.mouse) {
        wanted if !app.settings.config.ui.mouse => wanted.unwrap_or_default(),
        Some(MouseMode::Motion) => MouseMode::Motion,
        _ => MouseMode::Drags,
    };
    let waiting = app.sessions.values().filter(|session| session.state() == State::Blocked).count();
    let count = if waiting == 0 { String::new() } else { format!("({waiting}) ") };
    controls.title = format!(
        "{count}{}agents",
        app.focused().map(|session| format!("{} · ", session.name)).unwrap_or_default()
    );
    canvas
}

/// A vertical line, joined to the title rows on both sides.
fn divide(app: &App, canvas: &mut Canvas, line: Rect) {
    let (theme, panes) = (&app.settings.theme, &app.geometry.tiling.panes);
    let style = theme.base.0.patch(theme.border.0);
    canvas.fill(line, "│", style);
    let touching = || {
        panes.iter().map(|(_, pane)| pane).filter(|pane| {
            (line.y..line.bottom()).contains(&pane.y)
                && (pane.right() == line.x || pane.x == line.right())
        })
    };
    for y in touching().map(|pane| pane.y) {
        let [left, right] = [true, false]
            .map(|left| touching().any(|pane| pane.y == y && (pane.x < line.x) == left));
        let joint = match (left, right) {
            (true, true) if y == line.y => "┬",
            (true, true) => "┼",
            (true, false) => "┤",
            _ => "├",
        };
        canvas.fill(Rect { y, height: 1, ..line }, joint, style);
    }
}

/// How long a session has been in its state. Seconds count only while it is busy, so a quiet cockpit stays asleep.
fn age(canvas: &mut Canvas, session: &api::Session) -> String {
    since(canvas, session.state_since, matches!(session.state(), State::Working | State::Blocked))
}

fn since(canvas: &mut Canvas, time: i64, seconds: bool) -> String {
    let now = clock::now();
    let (text, valid) = if !seconds && now - time < 60_000 {
        ("now".into(), 60_000 - (now - time))
    } else {
        api::age(time, now)
    };
    // On whole seconds, so that many ages make one wake-up.
    canvas.changes_in(valid + (-(now + valid)).rem_euclid(1000));
    text
}

/// A choice's label, with what matched picked out.
fn highlighted<'a, T>(choice: &'a Choice<T>, theme: &Theme) -> Line<'a> {
    let part = |(index, text)| {
        if choice.hits.contains(&(index as u32)) {
            Span::styled(text, theme.matched.0)
        } else {
            Span::raw(text)
        }
    };
    let spans =
        [Span::raw(" ")].into_iter().chain(choice.label.graphemes(true).enumerate().map(part));
    Line::from_iter(spans).style(if choice.muted { theme.muted.0 } else { Default::default() })
}

/// The first of `count` rows to show in `room`, so that `selected` is among them.
fn window(selected: usize, count: usize, room: u16) -> usize {
    selected.saturating_sub(usize::from(room / 2)).min(count.saturating_sub(room.into()))
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path)
}

fn line_at(area: Rect, offset: u16) -> Rect {
    Rect { y: area.y + offset, height: u16::from(offset < area.height), ..area }
}

fn below(area: Rect, rows: u16) -> Rect {
    Rect { y: area.y + rows, height: area.height.saturating_sub(rows), ..area }
}
