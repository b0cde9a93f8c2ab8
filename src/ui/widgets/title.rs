//! The title row of a pane or card.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{age, line_at};
use crate::api::State;
use crate::ui::canvas::Canvas;
use crate::ui::model::{Model, Session};
use crate::ui::theme::Theme;

/// Notes give way so that this much of the name shows.
const NAME_ROOM: usize = 12;
/// The columns around the name: a piece of the rule and two blanks.
const NAME_MARGINS: usize = 3;
/// A narrower title shows a session's state as its shape alone.
const WIDTH_FOR_STATE: u16 = 36;
/// In a narrower one, the agent and its place matter more than how full its context is.
const WIDTH_FOR_CONTEXT: u16 = 60;

#[derive(Default)]
pub struct Title<'a> {
    pub name: String,
    /// They follow the name, each after a dot.
    pub details: Vec<String>,
    /// At the right. The last always shows.
    pub notes: Vec<Span<'a>>,
}

impl<'a> Title<'a> {
    /// A session's title, with its state after `notes`.
    pub fn of_session(
        canvas: &mut Canvas,
        model: &Model,
        session: &Session,
        width: u16,
        mut notes: Vec<Span<'a>>,
    ) -> Title<'a> {
        if let Some(percent) = session.context_percent.filter(|_| width >= WIDTH_FOR_CONTEXT) {
            let note = Span::styled(format!(" context {percent}% "), model.theme().fill(percent));
            notes.insert(0, note);
        }
        if let Some(watchers) = session.watchers_label() {
            notes.push(Span::styled(format!(" {watchers} "), model.theme().accent));
        }
        if let Some(address) = session.refused_hosts.last() {
            let style = model.theme().blocked.not_bold();
            notes.push(Span::styled(format!(" refused {address} "), style));
        }
        if session.contradicted > 0 {
            notes.push(Span::styled(" contradicted ", model.theme().failed));
        }
        if let Some(queue) = session.queue_label() {
            notes.push(Span::styled(format!(" {queue} "), model.theme().queue(session)));
        }
        if session.has_known_state() {
            notes.push(state_note(canvas, model, session, width));
        }
        let place = match session.sandbox() {
            Some(kind) => format!("{kind} sandbox, full permissions"),
            None => "host".into(),
        };
        let mut details = vec![
            session.shown_agent().to_owned(),
            session.persona.clone(),
            session.ticket.clone(),
            session.model.clone(),
            place,
            session.branch.clone(),
            model.present_folder(session),
        ];
        details.retain(|detail| !["", "command", &session.name].contains(&detail.as_str()));
        Title { name: format!("{} {}", session.number, session.full_name()), details, notes }
    }

    /// The focused one has a heavy line, so that it shows without colour too.
    pub fn draw(self, canvas: &mut Canvas, theme: &Theme, area: Rect, focused: bool) {
        let rule = if focused { "━" } else { "─" };
        let rule_style = theme.base.patch(if focused { theme.accent } else { theme.border });
        let plain = Style::reset().patch(theme.base);
        let name_style = if focused { plain.patch(theme.accent.bold()) } else { plain };
        let details: String = self.details.iter().map(|detail| format!(" · {detail}")).collect();
        let left = vec![
            Span::raw(rule),
            Span::styled(format!(" {}", self.name), name_style),
            Span::styled(format!("{details} "), plain.patch(theme.muted)),
        ];

        let notes = self.notes.into_iter();
        let mut right: Line =
            notes.map(|note| Span { style: plain.patch(note.style), ..note }).collect();
        let kept = self.name.len().min(NAME_ROOM) + NAME_MARGINS;
        while right.spans.len() > 1 && right.width() + kept >= usize::from(area.width) {
            right.spans.remove(0);
        }
        right.push_span(rule);
        canvas.spread(line_at(area, 0), left, right, rule_style, rule);
    }
}

fn state_note(canvas: &mut Canvas, model: &Model, session: &Session, width: u16) -> Span<'static> {
    let (shape, style) = model.theme().badge(session);
    if width < WIDTH_FOR_STATE {
        return Span::styled(format!(" {shape} "), style);
    }
    let mut text = format!(" {shape} {} ", session.state_label());
    if session.state() != State::Idle {
        let age = age::of_state(canvas, model.now, session);
        if age != age::JUST_NOW {
            text += &format!("{age} ");
        }
    }
    Span::styled(text, style)
}
