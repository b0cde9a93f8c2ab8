//! The list of sessions, grouped by project.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{age, last_part, line_at, window};
use crate::api::{self, State};
use crate::ui::app::{App, Mode};
use crate::ui::canvas::Canvas;
use crate::ui::mouse::Hotspot;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Project,
    Name,
    Summary,
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (theme, sessions) = (&app.settings.theme, app.listed());
    let groups = || sessions.chunk_by(|a, b| a.project == b.project);
    let roomy = groups().count() + 2 * sessions.len() <= usize::from(area.height);
    let mut rows = Vec::new();
    for group in groups() {
        let head =
            group.iter().find(|session| session.checkout == session.project).unwrap_or(&group[0]);
        rows.push((Part::Project, *head, *head));
        for &session in group {
            rows.extend(
                [Part::Name, Part::Summary]
                    .into_iter()
                    .take(1 + usize::from(roomy))
                    .map(|part| (part, session, *head)),
            );
        }
    }
    let current = app.current().map(|session| &session.id);
    let first = window(
        rows.iter().rposition(|(_, session, _)| Some(&session.id) == current).unwrap_or(0),
        rows.len(),
        area.height,
    );
    canvas.fill(super::below(area, rows.len().min(area.height.into()) as u16), " ", theme.base.0);
    canvas.hotspots.push((area, Hotspot::Inert));
    for (line, &(part, session, head)) in area.rows().zip(&rows[first..]) {
        if part == Part::Project {
            let name = Span::styled(
                format!(" {} ", last_part(&app.short(&session.project))),
                Style::new().bold(),
            );
            let branch = crate::base::text::printable(&session.branch, usize::from(area.width / 2));
            canvas.spread(
                line,
                name,
                Span::styled(format!("{branch} "), theme.muted.0),
                theme.base.0,
                " ",
            );
            continue;
        }
        let is_current = Some(&session.id) == current;
        let base = if is_current && app.mode != Mode::Panes {
            theme.base.0.patch(theme.selected.0)
        } else {
            theme.base.0
        };
        let edge = Span::styled(
            if app.marked.contains(&session.id) && part == Part::Name {
                "+"
            } else if is_current {
                "▌"
            } else {
                " "
            },
            theme.accent.0,
        );
        let (shape, style) = theme.badge(session);
        if part == Part::Summary {
            let style =
                if session.state() == State::Blocked { style.not_bold() } else { theme.muted.0 };
            let lines = if session.state() == State::Blocked {
                Vec::new()
            } else {
                super::diff::counts(theme, session.lines_added, session.lines_removed)
            };
            let place = Span::styled(
                format!("     {}", if session.sandbox().is_some() { "sandbox " } else { "" }),
                theme.code.0,
            );
            canvas.spread(
                line,
                vec![edge, place, Span::styled(summary(session, head), style)],
                lines,
                base,
                " ",
            );
        } else {
            let name = Span::styled(
                format!(
                    "{} ",
                    shortened(&session.name, usize::from(area.width).saturating_sub(12).max(4))
                ),
                if is_current { Style::new().bold() } else { Style::new() },
            );
            let left = vec![
                edge,
                Span::styled(format!("{:>2} ", session.number), theme.muted.0),
                Span::styled(shape, style),
                Span::raw(" "),
                Span::styled(
                    ["", "└ ", " └ "][(app.lineage(session).len() - 1).min(2)],
                    theme.muted.0,
                ),
                name,
            ];
            // With one row, a state that matters takes the agent's place.
            let matters = !roomy
                && (session.unseen
                    || matches!(session.state(), State::Blocked | State::Exited | State::Stopped));
            let agent = Some(session.shown_agent())
                .filter(|agent| {
                    *agent != "command"
                        && !session.name.starts_with(agent)
                        && session.name.len() + agent.len() + 12 <= usize::from(area.width)
                })
                .unwrap_or_default();
            let word = if matters {
                Span::styled(session.state_label(), style)
            } else {
                Span::styled(agent, theme.muted.0)
            };
            let mut right = if roomy || matters {
                Vec::new()
            } else {
                super::diff::counts(theme, session.lines_added, session.lines_removed)
            };
            let word = if right.is_empty() { word } else { Span::raw("") };
            right.extend(
                (!roomy && session.sandbox().is_some()).then(|| Span::styled("box ", theme.code.0)),
            );
            right.extend([
                word,
                Span::styled(format!(" {:>3} ", age(canvas, session)), theme.muted.0),
            ]);
            canvas.spread(line, left, right, base, " ");
        }
        canvas.hotspots.push((line, Hotspot::Session(session.id.clone())));
    }
    let hidden = rows
        .iter()
        .skip(first + usize::from(area.height.saturating_sub(1)))
        .filter(|(part, ..)| *part == Part::Name)
        .count();
    if first + usize::from(area.height) < rows.len() && area.height > 3 {
        let line = line_at(area, area.height - 1);
        canvas.text(line, Span::styled(format!("    {hidden} more"), theme.muted.0), theme.base.0);
        canvas.hotspots.push((line, Hotspot::Action(crate::ui::action::Action::Switcher)));
    }
}

/// What it asks; else its state, its branch if that is not the project's, and what it is doing.
fn summary(session: &api::Session, head: &api::Session) -> String {
    if session.state() == State::Blocked {
        return session.reason.clone();
    }
    let state =
        if session.state() == State::Unknown { String::new() } else { session.state_label() };
    let tokens = match session.tokens {
        0 => String::new(),
        count @ ..1000 => format!("{count} tok"),
        count @ ..1_000_000 => format!("{}k tok", count / 1000),
        count => format!("{:.1}M tok", count as f64 / 1e6),
    };
    let branch = if session.branch == head.branch { "" } else { &session.branch };
    [&state, &tokens, branch, &session.activity]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" · ")
}

/// Long names tend to differ at their end, so the middle goes.
fn shortened(name: &str, room: usize) -> String {
    let chars: Vec<char> = name.chars().collect();
    if chars.len() <= room {
        name.into()
    } else {
        chars[..room / 2]
            .iter()
            .chain(&['…'])
            .chain(&chars[chars.len() + room / 2 + 1 - room..])
            .collect()
    }
}
