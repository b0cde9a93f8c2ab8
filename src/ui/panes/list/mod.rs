//! The list of sessions, grouped by project. Its cursor is in the model, since actions act on it.

mod marks;
mod summary;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::api::State;
use crate::base::text::printable;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::keys::{Action, Context};
use crate::ui::model::{Mode, Model, Session};
use crate::ui::widgets::{
    age, below, first_shown, last_part, line_at, line_counts, question, vertical_step,
};
use summary::Summary;

const PAGE: isize = 10;
/// The columns of a session's row that its number, shape and age take.
const FIXED_COLUMNS: usize = 12;
const MIN_NAME_COLUMNS: usize = 4;
/// Marks give way so that this much of a name shows.
const NAME_COLUMNS_BESIDE_MARKS: usize = 6;
/// A lower list has no row to spare for saying how many more there are.
const MIN_HEIGHT_FOR_COUNT: u16 = 4;
/// What comes before a session's name, by how many leads it has.
const INDENTS: [&str; 3] = ["", "└ ", " └ "];
const SUMMARY_INDENT: &str = "     ";

pub struct List;

impl Component for List {
    fn contexts(&self, model: &Model) -> &'static [Context] {
        question::contexts(model)
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        let step = match action {
            Action::Accept => {
                return Some(vec![Effect::Choose(model.selection.mode.cursor()?.clone())]);
            }
            Action::Close => return Some(vec![Effect::SetMode(Mode::Panes)]),
            Action::Left => -1,
            Action::Right => 1,
            _ => vertical_step(action, 1, PAGE)?,
        };
        Some(vec![Effect::SetMode(model.mode_moved_by(step))])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Project,
    Name,
    Summary,
}

struct ListRow<'a> {
    kind: Kind,
    session: &'a Session,
    /// The session that stands for the project: one in its main checkout, if there is one.
    head: &'a Session,
}

impl List {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, model: &Model) {
        let theme = model.theme();
        let sessions = model.sessions.listed();
        let same_project =
            |a: &&Session, b: &&Session| a.key.host == b.key.host && a.project == b.project;
        let projects: Vec<&[&Session]> = sessions.chunk_by(same_project).collect();
        let is_roomy = projects.len() + 2 * sessions.len() <= usize::from(area.height);
        let rows = rows_of(&projects, is_roomy);
        let cursor = rows.iter().rposition(|row| model.is_current(&row.session.key));
        let rows = &rows[first_shown(cursor.unwrap_or(0), rows.len(), area.height)..];

        let filled = rows.len().min(area.height.into()) as u16;
        canvas.fill(below(area, filled), " ", theme.base);
        canvas.hotspot(area, Hotspot::Inert);
        for (line, row) in area.rows().zip(rows) {
            match row.kind {
                Kind::Project => draw_project(canvas, line, row.session, model),
                Kind::Name => draw_name(canvas, line, row.session, is_roomy, model),
                Kind::Summary => draw_summary(canvas, line, row, model),
            }
            if row.kind != Kind::Project {
                canvas.hotspot(line, Hotspot::Session(row.session.key.clone()));
            }
        }

        if rows.len() > usize::from(area.height) && area.height >= MIN_HEIGHT_FOR_COUNT {
            let last = area.height - 1;
            let hidden =
                rows[usize::from(last)..].iter().filter(|row| row.kind == Kind::Name).count();
            let line = line_at(area, last);
            canvas.text(line, Span::styled(format!("    {hidden} more"), theme.muted), theme.base);
            canvas.hotspot(line, Hotspot::Action(Action::Switcher));
        }
    }
}

fn rows_of<'a>(projects: &[&[&'a Session]], with_summaries: bool) -> Vec<ListRow<'a>> {
    let mut rows = Vec::new();
    for sessions in projects {
        let in_main_checkout = sessions.iter().find(|session| session.checkout == session.project);
        let head = *in_main_checkout.unwrap_or(&sessions[0]);
        rows.push(ListRow { kind: Kind::Project, session: head, head });
        for &session in *sessions {
            rows.push(ListRow { kind: Kind::Name, session, head });
            if with_summaries {
                rows.push(ListRow { kind: Kind::Summary, session, head });
            }
        }
    }
    rows
}

fn draw_project(canvas: &mut Canvas, line: Rect, head: &Session, model: &Model) {
    let theme = model.theme();
    let path = model.hosts.abbreviate(&head.key.host, &head.project);
    let name =
        Span::styled(format!(" {} ", head.key.host.qualify(last_part(&path))), Style::new().bold());
    let branch = printable(&head.branch, usize::from(line.width / 2));
    canvas.spread(line, name, Span::styled(format!("{branch} "), theme.muted), theme.base, " ");
}

fn row_style(session: &Session, model: &Model) -> Style {
    model.theme().row(model.selection.mode.cursor() == Some(&session.key))
}

fn edge(session: &Session, model: &Model) -> &'static str {
    if model.is_current(&session.key) { "▌" } else { " " }
}

fn draw_name(canvas: &mut Canvas, line: Rect, session: &Session, is_roomy: bool, model: &Model) {
    let theme = model.theme();
    let is_marked = model.selection.marked.contains(&session.key);
    let (shape, state_style) = theme.badge(session);
    let leads = model.sessions.lineage(session).len() - 1;
    let indent = INDENTS[leads.min(INDENTS.len() - 1)];
    let room = usize::from(line.width).saturating_sub(FIXED_COLUMNS + indent.chars().count());
    let room_for_marks = room.saturating_sub(session.name.len().min(NAME_COLUMNS_BESIDE_MARKS));
    let marks = marks::marks(session, theme, room_for_marks);
    let room = room.saturating_sub(width_of(&marks));
    let name = shortened(&session.name, room.max(MIN_NAME_COLUMNS));
    let name_style =
        if model.is_current(&session.key) { Style::new().bold() } else { Style::new() };
    let left = vec![
        Span::styled(if is_marked { "+" } else { edge(session, model) }, theme.accent),
        Span::styled(format!("{:>2} ", session.number), theme.muted),
        Span::styled(shape, state_style),
        Span::raw(" "),
        Span::styled(indent, theme.muted),
        Span::styled(format!("{name} "), name_style),
    ];

    let agent = Span::styled(agent_label(session, room), theme.muted);
    let mut right = if is_roomy { vec![agent] } else { brief_summary(session, agent, model) };
    // These say less than the name, but a state that matters may shorten that.
    let gives_way = !marks.is_empty() || !state_matters(session);
    if gives_way && name.len() + width_of(&right) > room {
        right.clear();
    }
    right.extend(marks);
    let age = age::of_state(canvas, model.now, session);
    right.push(Span::styled(format!(" {age:>3} "), theme.muted));
    canvas.spread(line, left, right, row_style(session, model), " ");
}

fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// Its agent, if the name does not tell and both fit in `room`.
fn agent_label(session: &Session, room: usize) -> &str {
    let agent = session.shown_agent();
    let is_news = agent != "command" && !session.name.starts_with(agent);
    if is_news && session.name.len() + agent.len() <= room { agent } else { "" }
}

fn state_matters(session: &Session) -> bool {
    session.unseen
        || session.absence.is_some()
        || matches!(session.state(), State::Blocked | State::Exited | State::Stopped)
}

/// For a session with one row: a state that matters, else its changes, else its agent.
fn brief_summary<'a>(session: &Session, agent: Span<'a>, model: &Model) -> Vec<Span<'a>> {
    let theme = model.theme();
    if state_matters(session) {
        let (_, style) = theme.badge(session);
        return vec![Span::styled(session.state_label(), style)];
    }
    let counts = line_counts(theme, session.lines_added, session.lines_removed);
    if counts.is_empty() { vec![agent] } else { counts }
}

fn draw_summary(canvas: &mut Canvas, line: Rect, row: &ListRow, model: &Model) {
    let theme = model.theme();
    let session = row.session;
    let branch = if session.branch == row.head.branch { "" } else { &session.branch };
    let room = usize::from(line.width).saturating_sub(1 + SUMMARY_INDENT.len());
    let folder = model.present_folder(session);
    let Summary { words, counts } = summary::summary(session, branch, &folder, room, theme);
    let edge = Span::styled(edge(session, model), theme.accent);
    let left = vec![edge, Span::raw(SUMMARY_INDENT), words];
    canvas.spread(line, left, counts, row_style(session, model), " ");
}

/// Long names tend to differ at their end, so the middle goes.
fn shortened(name: &str, room: usize) -> String {
    let length = name.chars().count();
    if length <= room {
        return name.into();
    }
    let head_length = room / 2;
    let tail_length = room - head_length - 1;
    let head: String = name.chars().take(head_length).collect();
    let tail: String = name.chars().skip(length - tail_length).collect();
    format!("{head}…{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_loses_its_middle() {
        assert_eq!(shortened("review-branch-12", 8), "revi…-12");
        assert_eq!(shortened("review-1", 8), "review-1");
    }
}
