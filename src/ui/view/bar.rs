//! The bar: the keys that apply now on the left, tabs and who needs you on the right.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::dialogs::field;
use crate::api::State;
use crate::ui::action::Action;
use crate::ui::app::{App, Mode, Prefix};
use crate::ui::canvas::Canvas;
use crate::ui::layout::Content;
use crate::ui::link::GRACE;
use crate::ui::mouse::Hotspot;
use crate::ui::theme::Theme;

/// A key, what it does, and the action if a click can do the same.
type Hint = (String, &'static str, Action);
type Piece = (Line<'static>, Hotspot);

pub fn draw(app: &App, canvas: &mut Canvas, theme: &Theme) {
    let area = app.geometry.bar;
    if let Some((_, cause)) = app
        .link
        .lost
        .as_ref()
        .filter(|(since, _)| app.link.host.is_some() || since.elapsed() >= GRACE)
    {
        let text = format!(
            " Link to {} lost; reconnecting. Keys are dropped. {cause}",
            app.link.host.as_deref().unwrap_or("the server")
        );
        return canvas.text(area, text, theme.base.0.patch(theme.failed.0).reversed());
    }
    if let Some(search) =
        app.focused().and_then(|session| app.scrolls.get(&session.id)?.search.as_ref())
    {
        return field(app, canvas, area, " search ", search, "", true);
    }
    let (lead, hints) = hints(app);
    let armed = matches!(app.prefix, Some(Prefix::Pressed(_) | Prefix::ShowingKeys));
    let lead = Span::styled(
        format!(" {lead} "),
        if armed { theme.accent.0.bold().reversed() } else { theme.accent.0.bold() },
    );
    let hint = |(key, what, action): Hint| {
        (
            Line::from(vec![
                Span::raw(format!(" {key} ")),
                Span::styled(format!("{what} "), theme.muted.0),
            ]),
            Hotspot::Action(action),
        )
    };
    let mut left: Vec<Piece> = [(lead.into(), Hotspot::Action(Action::Help))]
        .into_iter()
        .chain(hints.into_iter().map(hint))
        .collect();
    let mut right = status(app, theme);
    let width = |pieces: &[Piece]| pieces.iter().map(|(line, _)| line.width()).sum::<usize>();
    // Hints give way from the end, but for the last, and then the right side from its start.
    while width(&left) + width(&right) > usize::from(area.width) {
        if left.len() > 3 || (left.len() == 3 && right.len() <= 2) {
            left.remove(left.len() - 2);
        } else if right.len() > 1 {
            right.remove(0);
        } else {
            break;
        }
    }
    canvas.fill(area, " ", theme.base.0);
    for (mut x, pieces) in [(0, left), (area.width.saturating_sub(width(&right) as u16), right)] {
        for (line, hotspot) in pieces {
            let place = Rect { x, width: line.width() as u16, ..area };
            canvas.text(place, line, theme.base.0);
            canvas.hotspots.push((place, hotspot));
            x = place.right();
        }
    }
}

fn hints(app: &App) -> (String, Vec<Hint>) {
    let keymap = &app.settings.keymap;
    let fixed = |hints: &[(&str, &'static str)]| {
        hints
            .iter()
            .map(|(key, what)| ((*key).to_owned(), *what, Action::None))
            .collect::<Vec<Hint>>()
    };
    let bound = |keys: &crate::ui::keymap::Bindings, actions: &[(Action, &'static str)]| {
        actions
            .iter()
            .filter_map(|(action, what)| Some((keys.key(*action)?, *what, *action)))
            .collect::<Vec<Hint>>()
    };
    let (session, armed) =
        (app.focused(), matches!(app.prefix, Some(Prefix::Pressed(_) | Prefix::ShowingKeys)));
    match &app.mode {
        _ if armed => {}
        Mode::List(_) | Mode::Overview(_) => {
            let actions = [
                (Action::Mark, "mark"),
                (Action::Prompt, "prompt"),
                (Action::Handoff, "hand off"),
                (Action::Stop, "stop"),
                (Action::Restart, "restart"),
                (Action::Rename, "rename"),
                (Action::Remove, "remove"),
            ];
            let lead = if matches!(app.mode, Mode::List(_)) {
                "list".into()
            } else {
                format!("overview {}/{}", app.geometry.cards.len(), app.sessions.len())
            };
            return (
                lead,
                [bound(&keymap.list, &actions), fixed(&[("enter", "open"), ("esc", "back")])]
                    .concat(),
            );
        }
        _ if app.layout.tab().focus == Content::Diff => {
            return (
                "diff".into(),
                fixed(&[
                    ("tab", "next file"),
                    ("c", "comment"),
                    ("s", "send comments"),
                    ("C", "commit"),
                    ("M", "merge"),
                    ("P", "push"),
                    ("q", "close"),
                ]),
            );
        }
        _ if app.layout.tab().focus == Content::Artifacts => {
            let first = if app.artifacts.reader.is_some() {
                ("↑↓", "scroll")
            } else {
                ("enter", "read")
            };
            let on_handoff = app
                .artifacts
                .picker
                .chosen()
                .is_some_and(|file| file.path.starts_with(".agents/handoffs/"));
            let pickup =
                on_handoff.then(|| (keymap.chord(Action::Pickup), "pick up", Action::Pickup));
            return (
                "artifacts".into(),
                pickup
                    .into_iter()
                    .chain(fixed(&[
                        first,
                        ("ctrl-e", "edit"),
                        ("tab", "into prompt"),
                        ("esc", "back"),
                    ]))
                    .collect(),
            );
        }
        _ if session
            .and_then(|session| app.scrolls.get(&session.id))
            .is_some_and(|scroll| scroll.has_keys) =>
        {
            return (
                "history".into(),
                fixed(&[
                    ("/", "search"),
                    ("v", "select"),
                    ("y", "copy"),
                    ("n N", "older, newer"),
                    ("V", "lines"),
                    ("e", "editor"),
                    ("q", "back"),
                ]),
            );
        }
        _ if session.is_some_and(|session| session.headless) => {
            return (
                "headless".into(),
                [
                    fixed(&[("enter", "ask"), ("i", "open in its own interface")]),
                    vec![(keymap.chord(Action::Help), "help", Action::Help)],
                ]
                .concat(),
            );
        }
        _ if session.is_some_and(|session| session.state().has_ended()) => {
            let others = bound(
                &keymap.list,
                &[(Action::Remove, "remove"), (Action::RestartAll, "restart all")],
            );
            return (
                "ended".into(),
                [
                    vec![("enter".into(), "restart", Action::Restart)],
                    others,
                    vec![(keymap.chord(Action::Help), "help", Action::Help)],
                ]
                .concat(),
            );
        }
        Mode::Panes => {}
    }
    let actions = [
        (Action::Launcher, "new"),
        (Action::Switcher, "switch"),
        (Action::SplitRight, "split"),
        (Action::Artifacts, "artifacts"),
        (Action::Detach, "detach"),
        (Action::Help, "help"),
    ];
    (keymap.prefix.to_string(), bound(&keymap.keys, &actions))
}

fn status(app: &App, theme: &Theme) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut add =
        |text: String, style: Style, hotspot| pieces.push((Line::styled(text, style), hotspot));
    if let Some(host) = &app.link.host {
        add(format!("{host}  "), theme.muted.0, Hotspot::Inert);
    }
    if app.geometry.list.is_none()
        && app.session_has_keys()
        && (2..=9).contains(&app.sessions.len())
    {
        for session in app.listed() {
            let (shape, style) = theme.badge(session);
            add(format!("{}{shape} ", session.number), style, Hotspot::Session(session.id.clone()));
        }
    }
    for index in (0..app.layout.tabs.len()).filter(|_| app.layout.tabs.len() > 1) {
        let (text, style) = if index == app.layout.current {
            (format!("[tab {}]", index + 1), theme.accent.0)
        } else {
            (format!(" tab {} ", index + 1), theme.muted.0)
        };
        add(text, style, Hotspot::Tab(index));
    }
    if let Some(doing) = app.under_way.last() {
        add(format!(" {doing}… "), theme.working.0, Hotspot::Inert);
    }
    let done = app.sessions.values().filter(|session| session.unseen).count();
    let blocked = app.sessions.values().filter(|session| session.state() == State::Blocked).count();
    if done > 0 {
        add(format!(" {done} done "), theme.done.0, Hotspot::Action(Action::Attention));
    }
    if blocked > 0 {
        add(
            format!(" {blocked} {} you ", if blocked == 1 { "needs" } else { "need" }),
            theme.blocked.0.reversed(),
            Hotspot::Action(Action::Attention),
        );
    }
    pieces
}
