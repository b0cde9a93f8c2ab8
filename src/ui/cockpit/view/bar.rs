//! The bar: the keys that apply now on the left, tabs and who needs you on the right.

use std::ops::RangeInclusive;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::tabs;
use crate::api;
use crate::api::team::Standing;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::cockpit::Cockpit;
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::model::{LinkState, Mode, Model};
use crate::ui::widgets::age;

/// With this many sessions and a folded list, the bar shows each one's number and state.
const BADGE_COUNTS: RangeInclusive<usize> = 2..=9;

struct Piece {
    line: Line<'static>,
    hotspot: Hotspot,
}

impl Piece {
    fn new(text: String, style: Style, hotspot: Hotspot) -> Piece {
        Piece { line: Line::styled(text, style), hotspot }
    }
}

fn width_of(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.line.width()).sum()
}

pub fn draw(cockpit: &Cockpit, canvas: &mut Canvas) {
    let model = &cockpit.model;
    let theme = model.theme();
    let area = model.workspace.geometry.bar;
    if let Some(text) = outage(cockpit) {
        return canvas.text(area, text, theme.base.patch(theme.failed).reversed());
    }
    if let Some(field) = cockpit.focused_pane().and_then(|pane| pane.bar_field()) {
        return field.draw(canvas, theme, area, cockpit.pane_has_keys());
    }
    let mut left = key_pieces(cockpit);
    let mut right = status_pieces(cockpit, canvas);
    make_room(&mut left, &mut right, area.width.into());

    canvas.fill(area, " ", theme.base);
    let right_start = area.width.saturating_sub(width_of(&right) as u16);
    for (mut x, pieces) in [(0, left), (right_start, right)] {
        for Piece { line, hotspot } in pieces {
            let place = Rect { x, width: line.width() as u16, ..area };
            canvas.text(place, line, theme.base);
            canvas.hotspot(place, hotspot);
            x = place.right();
        }
    }
}

/// That of the main host, or of the one that keys would go to. Any other leaves the bar to its work.
fn outage(cockpit: &Cockpit) -> Option<String> {
    let model = &cockpit.model;
    let focused = model.focused().filter(|_| cockpit.pane_has_keys());
    [&HostId::Main].into_iter().chain(focused.map(|session| &session.key.host)).find_map(|id| {
        let host = model.hosts.get(id)?;
        let cause = host.shown_outage(model.now.instant)?;
        let name = host.remote.as_deref().unwrap_or("the server");
        Some(format!(" Link to {name} lost; reconnecting. Keys are dropped. {cause}"))
    })
}

fn unreachable_hosts(model: &Model) -> Option<Piece> {
    let lost = model.hosts.iter().filter(|(_, host)| matches!(host.link, LinkState::Down { .. }));
    let subject = match lost.filter_map(|(id, _)| id.name()).collect::<Vec<_>>()[..] {
        [] => return None,
        [only] => only.into(),
        ref several => format!("{} hosts", several.len()),
    };
    let text = format!(" {subject} unreachable ");
    Some(Piece::new(text, model.theme().failed, Hotspot::Action(Action::Hosts)))
}

/// Hints give way from the end, but for the last, and the right side from its start. Each side
/// takes its turn so that both keep what matters most.
fn make_room(left: &mut Vec<Piece>, right: &mut Vec<Piece>, room: usize) {
    while width_of(left) + width_of(right) > room {
        // The heading and the last hint stay.
        let spare_hints = left.len().saturating_sub(2);
        if spare_hints > 1 || (spare_hints == 1 && right.len() <= 2) {
            left.remove(left.len() - 2);
        } else if right.len() > 1 {
            right.remove(0);
        } else {
            break;
        }
    }
}

fn key_pieces(cockpit: &Cockpit) -> Vec<Piece> {
    let theme = cockpit.model.theme();
    let (heading, hints) = hints(cockpit);
    let style = theme.accent.bold();
    let style = if cockpit.keyboard.is_armed() { style.reversed() } else { style };
    let mut pieces = vec![Piece::new(format!(" {heading} "), style, Hotspot::Action(Action::Help))];
    for Hint { key, word, action } in hints {
        let word = Span::styled(format!("{word} "), theme.muted);
        let line = Line::from(vec![Span::raw(format!(" {key} ")), word]);
        pieces.push(Piece { line, hotspot: Hotspot::Action(action) });
    }
    pieces
}

/// The hints of whatever has the focus, else those that follow the prefix, with their heading.
fn hints(cockpit: &Cockpit) -> (String, Vec<Hint>) {
    let model = &cockpit.model;
    let keymap = model.keymap();
    let own = match model.selection.mode {
        _ if cockpit.keyboard.is_armed() => None,
        Mode::List(_) => Some(("list".into(), keymap.hints(Context::List))),
        Mode::Overview(_) => {
            let shown = cockpit.components.overview.sessions().count();
            let heading = format!("overview {shown}/{}", model.sessions.count());
            Some((heading, keymap.hints(Context::List)))
        }
        Mode::Panes => pane_hints(cockpit),
    };
    own.unwrap_or_else(|| (keymap.prefix.to_string(), global_hints(model)))
}

fn global_hints(model: &Model) -> Vec<Hint> {
    let needs_session =
        |action| matches!(action, Action::Switcher | Action::Overview | Action::SplitRight);
    let mut hints = model.keymap().hints(Context::Global);
    hints.retain(|hint| model.sessions.count() > 0 || !needs_session(hint.action));
    hints
}

fn pane_hints(cockpit: &Cockpit) -> Option<(String, Vec<Hint>)> {
    let pane = cockpit.focused_pane()?;
    let context = *pane.contexts(&cockpit.model).first()?;
    let extra = pane.extra_hint(&cockpit.model);
    let first = extra.as_ref().map(|hint| hint.action);
    let mut hints = cockpit.model.keymap().hints(context);
    hints.retain(|hint| Some(hint.action) != first && pane.hints_at(hint.action, &cockpit.model));
    hints.splice(..0, extra);
    (!hints.is_empty()).then(|| (context.section().name.into(), hints))
}

/// The fullest limit of the plan of the session that last had the focus.
fn plan_limit(model: &Model, canvas: &mut Canvas) -> Option<Piece> {
    let current = model.latest()?.limits.iter().filter(|it| it.resets_at > model.now.millis);
    let limit = current.max_by_key(|limit| (limit.percent, limit.resets_at))?;
    let span = match limit.minutes {
        0 => String::new(),
        minutes => format!("{} ", api::age(0, i64::from(minutes) * 60_000).0),
    };
    let left = age::until(canvas, model.now, limit.resets_at);
    let text = format!(" {span}limit {}% · resets in {left} ", limit.percent);
    Some(Piece::new(text, model.theme().fill(limit.percent), Hotspot::Action(Action::Usage)))
}

fn status_pieces(cockpit: &Cockpit, canvas: &mut Canvas) -> Vec<Piece> {
    let model = &cockpit.model;
    let theme = model.theme();
    let mut pieces = Vec::new();
    if let Some(remote) = model.hosts.remote(&HostId::Main) {
        pieces.push(Piece::new(format!("{remote}  "), theme.muted, Hotspot::Inert));
    }
    if model.workspace.geometry.list.is_none()
        && cockpit.program_has_keys()
        && BADGE_COUNTS.contains(&model.sessions.count())
    {
        for session in model.sessions.listed() {
            let (shape, style) = theme.badge(session);
            let hotspot = Hotspot::Session(session.key.clone());
            pieces.push(Piece::new(format!("{}{shape} ", session.number), style, hotspot));
        }
    }
    pieces.extend(plan_limit(model, canvas));
    pieces.extend(team_pieces(model));
    pieces.extend(tabs::labels(model).into_iter().map(|(line, hotspot)| Piece { line, hotspot }));
    pieces.extend(unreachable_hosts(model));
    if let Some(doing) = model.notices.under_way() {
        pieces.push(Piece::new(format!(" {doing}… "), theme.working, Hotspot::Inert));
    }
    let attention = Hotspot::Action(Action::Attention);
    let unseen = model.sessions.iter().filter(|session| session.unseen);
    let (failed, done): (Vec<_>, Vec<_>) = unseen.partition(|session| session.has_failed_turn());
    for (count, word, style) in
        [(done.len(), "done", theme.done), (failed.len(), "failed", theme.failed)]
    {
        if count > 0 {
            pieces.push(Piece::new(format!(" {count} {word} "), style, attention.clone()));
        }
    }
    let blocked = model.sessions.count_blocked();
    if blocked > 0 {
        let verb = if blocked == 1 { "needs" } else { "need" };
        let text = format!(" {blocked} {verb} you ");
        pieces.push(Piece::new(text, theme.blocked.reversed(), attention));
    }
    pieces
}

/// The least important comes first, since that gives way first.
fn team_pieces(model: &Model) -> Vec<Piece> {
    let Some(Ok(team)) = model.team() else { return Vec::new() };
    let mut counts = team.counts();
    counts.reverse();
    if team.standing() == Standing::Untrusted {
        counts = vec!["team files to trust".into()];
    }
    let tickets =
        team.ticket_counts().into_iter().rev().filter(|_| team.standing() == Standing::On);
    let counts = counts.into_iter().map(|text| (text, Action::Knowledge));
    let piece = |(text, action)| {
        Piece::new(format!(" {text} "), model.theme().accent, Hotspot::Action(action))
    };
    counts.chain(tickets.map(|text| (text, Action::Board))).map(piece).collect()
}
