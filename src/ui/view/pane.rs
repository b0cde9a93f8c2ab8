//! A pane: its title row, and a session's screen or its history.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{age, artifacts, below, line_at};
use crate::api::{self, State};
use crate::terminal::{self, BACKGROUND, Cell, Color, Cursor, FOREGROUND, Frame, Row, attr};
use crate::ui::action::Action;
use crate::ui::app::{App, Mode};
use crate::ui::canvas::Canvas;
use crate::ui::layout::Content;
use crate::ui::markdown::wrap;
use crate::ui::mouse::Hotspot;
use crate::ui::panes::body;
use crate::ui::scroll::{Point, Scroll};

/// Where a pane that is smaller than the screen begins, so that it holds the cursor.
pub fn crop(frame: &Frame, area: Rect) -> Position {
    let (spare_cols, spare_rows) =
        (frame.size.cols.saturating_sub(area.width), frame.size.rows.saturating_sub(area.height));
    Position::new(
        (frame.cursor.col + 4).saturating_sub(area.width).min(spare_cols).min(frame.cursor.col),
        (frame.cursor.row + 4).saturating_sub(area.height).min(spare_rows).min(frame.cursor.row),
    )
}

pub fn draw(app: &App, canvas: &mut Canvas, content: &Content, area: Rect) {
    let focused = app.layout.tab().focus == *content && app.mode == Mode::Panes;
    match content {
        Content::Empty => welcome(app, canvas, area),
        Content::Artifacts => artifacts::draw(app, canvas, area, focused),
        Content::Diff => super::diff::draw(app, canvas, area, focused),
        Content::Session(id) => app
            .sessions
            .get(id)
            .into_iter()
            .for_each(|session| draw_session(app, canvas, session, area, focused)),
    }
}

/// A title row. The focused one has a heavy line, so that it shows without colour too.
pub fn title(
    app: &App,
    canvas: &mut Canvas,
    area: Rect,
    (name, details): (&str, &str),
    right: Vec<Span>,
    focused: bool,
) {
    let theme = &app.settings.theme;
    let (rule, line, text) = if focused {
        ("━", theme.accent.0, theme.accent.0.bold())
    } else {
        ("─", theme.border.0, Style::new())
    };
    let (base, plain) = (theme.base.0.patch(line), Style::reset().patch(theme.base.0));
    let left = vec![
        Span::raw(rule),
        Span::styled(format!(" {name}"), plain.patch(text)),
        Span::styled(format!("{details} "), plain.patch(theme.muted.0)),
    ];
    let mut right: Line = right
        .into_iter()
        .map(|span| Span { style: plain.patch(span.style), ..span })
        .chain([Span::raw(rule)])
        .collect();
    // The name comes before all but the last thing on the right.
    while right.spans.len() > 2 && right.width() + name.len().min(12) + 3 > usize::from(area.width)
    {
        right.spans.remove(0);
    }
    canvas.spread(line_at(area, 0), left, right, base, rule);
}

pub fn session_title(
    app: &App,
    canvas: &mut Canvas,
    session: &api::Session,
    area: Rect,
    notes: Vec<Span>,
    focused: bool,
) {
    let ((shape, style), mut right) = (app.settings.theme.badge(session), notes);
    if let Some(host) = session.refused_hosts.last() {
        right.push(Span::styled(
            format!(" refused {host} "),
            app.settings.theme.blocked.0.not_bold(),
        ));
    }
    if session.state() != State::Unknown {
        let age = if session.state() == State::Idle {
            String::new()
        } else {
            format!("{} ", age(canvas, session)).replace("now ", "")
        };
        right.push(Span::styled(
            if area.width < 36 {
                format!(" {shape} ")
            } else {
                format!(" {shape} {} {age}", session.state_label())
            },
            style,
        ));
    }
    let place =
        session.sandbox().map_or("host".into(), |kind| format!("{kind} sandbox, full permissions"));
    let details: String = [session.shown_agent(), &place, &session.branch]
        .iter()
        .filter(|part| !["", "command", &session.name].contains(part))
        .map(|part| format!(" · {part}"))
        .collect();
    title(
        app,
        canvas,
        area,
        (&format!("{} {}", session.number, session.name), &details),
        right,
        focused,
    );
}

fn draw_session(app: &App, canvas: &mut Canvas, session: &api::Session, area: Rect, focused: bool) {
    let (theme, inside, frame) = (&app.settings.theme, body(area), app.frames.get(&session.id));
    let scroll = app.scrolls.get(&session.id);
    let mut notes = Vec::new();
    if app.layout.tab().zoomed {
        notes.push(Span::styled(" zoomed ", theme.accent.0));
    }
    if let Some(frame) =
        frame.filter(|frame| frame.size.cols > inside.width || frame.size.rows > inside.height)
    {
        notes.push(Span::styled(
            format!(" crop of {}x{} ", frame.size.cols, frame.size.rows),
            theme.muted.0,
        ));
    }
    if let Some(scroll) = scroll.filter(|scroll| scroll.has_keys || scroll.top() < 0) {
        notes.push(Span::styled(
            format!(" history {}/{} ", (-scroll.top()).max(0), -scroll.first()),
            theme.accent.0.reversed(),
        ));
    }
    if focused && app.guard.is_some() {
        notes.push(Span::styled(" keys wait… ", theme.blocked.0.reversed()));
    }
    if inside != area {
        session_title(app, canvas, session, area, notes, focused);
    }
    match (frame, scroll) {
        (Some(frame), Some(scroll)) => history(canvas, scroll, frame, inside, focused),
        (Some(frame), None) => screen(app, canvas, frame, inside, focused),
        (None, _) => {}
    }
}

/// Brings the sessions' screens up to date, in a picture that is otherwise still right.
pub fn draw_screens(app: &App, canvas: &mut Canvas) {
    for (content, area) in &app.geometry.tiling.panes {
        if let Some(frame) = content.session().and_then(|id| app.frames.get(id)) {
            screen(app, canvas, frame, body(*area), app.layout.tab().focus == *content);
        }
    }
}

fn screen(app: &App, canvas: &mut Canvas, frame: &Frame, inside: Rect, focused: bool) {
    let offset = crop(frame, inside);
    for (line, row) in inside.rows().zip(&frame.rows[offset.y.into()..]) {
        canvas.lowest_row(line, recolored(row, frame, inside.width + offset.x), offset.x);
    }
    if focused && app.session_has_keys() {
        let Cursor { col, row, visible, shape } = frame.cursor;
        match visible {
            true => canvas.cursor_at(inside.x + col - offset.x, inside.y + row - offset.y, shape),
            false => canvas.controls.cursor = Cursor::default(),
        }
    }
}

/// A row in the colours that its program has redefined. The user's terminal keeps its own.
pub fn recolored(row: &Arc<Row>, frame: &Frame, width: u16) -> Arc<Row> {
    if frame.overrides.is_empty() {
        return row.clone();
    }
    let mut row = Row::clone(row);
    (row.width()..width.into())
        .for_each(|_| row.push(Cell { text: " ", width: 1, style: &terminal::Style::default() }));
    for style in row.spans.iter_mut().map(|span| &mut span.style) {
        for (color, default) in [(&mut style.fg, FOREGROUND), (&mut style.bg, BACKGROUND)] {
            let slot = match *color {
                Color::Default => default,
                Color::Ansi(slot) | Color::Indexed(slot) => slot.into(),
                Color::Rgb(_) => continue,
            };
            *color = frame.overrides.get(&slot).map_or(*color, |rgb| Color::Rgb(*rgb));
        }
    }
    Arc::new(row)
}

fn history(canvas: &mut Canvas, scroll: &Scroll, frame: &Frame, area: Rect, focused: bool) {
    let selection = scroll.selection();
    for (line, at) in area.rows().zip(scroll.top()..) {
        let Some(row) = scroll.row(at) else { break };
        let found =
            scroll.pattern.as_ref().map(|pattern| scroll.matches(pattern, at)).unwrap_or_default();
        let covers = |(from, to): &(Point, Point), col| (*from..=*to).contains(&(at, col));
        let mut marked = Row::default();
        for (col, cell) in row.placed_cells() {
            let mut style = cell.style.clone();
            if found.iter().any(|range| covers(range, col)) {
                (style.fg, style.bg, style.attrs) = (Color::Ansi(0), Color::Ansi(3), 0);
            }
            if selection.is_some_and(|range| covers(&range, col)) {
                style.attrs ^= attr::INVERSE;
            }
            marked.push(Cell { style: &style, ..cell });
        }
        canvas.row(line, recolored(&Arc::new(marked), frame, area.width), 0);
    }
    let (row, col) = (scroll.cursor.0 - scroll.top(), scroll.cursor.1);
    if focused
        && scroll.has_keys
        && (0..area.height as isize).contains(&row)
        && col < usize::from(area.width)
    {
        canvas.cursor_at(area.x + col as u16, area.y + row as u16, 0);
    }
}

fn welcome(app: &App, canvas: &mut Canvas, area: Rect) {
    let (theme, keymap) = (&app.settings.theme, &app.settings.keymap);
    canvas.fill(area, " ", theme.base.0);
    let width = area.width.saturating_sub(2).min(56);
    let about = "Runs your coding agents side by side, shows who needs you, and keeps them going when you leave.";
    let key = |key: &str, what: &'static str| {
        Line::from(vec![Span::styled(format!("{key:8}"), theme.accent.0), Span::raw(what)])
    };
    let keys = [key("enter", "start a session"), key("?", "all the keys"), key("q", "leave")];
    let prefix = wrap(
        &format!("In a session, keys are the agent's. Press {} first for ours.", keymap.prefix),
        width.into(),
    );
    let heading = [Line::styled("agents", theme.accent.0.bold())]
        .into_iter()
        .chain(wrap(about, width.into()));
    let lines: Vec<Line> = heading
        .chain([Line::default()])
        .chain(keys)
        .chain([Line::default()])
        .chain(prefix.into_iter().map(|line| line.style(theme.muted.0)))
        .collect();
    let inside = below(
        Rect { x: area.x + (area.width - width) / 2, width, ..area },
        area.height.saturating_sub(lines.len() as u16) / 2,
    );
    inside.rows().zip(lines).for_each(|(row, line)| canvas.text(row, line, theme.base.0));
    canvas.hotspots.push((area, Hotspot::Action(Action::Launcher)));
}
