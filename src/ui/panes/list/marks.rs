//! The short marks after a session's name.

use ratatui::text::Span;

use super::width_of;
use crate::api::standing::Mark;
use crate::base::text::shortened;
use crate::ui::merging;
use crate::ui::model::Session;
use crate::ui::theme::Theme;

const MAX_PERSONA_CHARS: usize = 8;

/// Each begins with a space. Where they do not all fit in `room`, the last gives way first.
pub fn marks(session: &Session, theme: &Theme, room: usize) -> Vec<Span<'static>> {
    let all = [
        contradiction(session, theme),
        queue(session, theme),
        branch(session, theme),
        sleep(session, theme),
        watchers(session, theme),
        sandbox(session, theme),
        persona(session, theme),
    ];
    let mut marks = Vec::from_iter(all.into_iter().flatten());
    while width_of(&marks) > room {
        marks.pop();
    }
    let has_lost_branch =
        marks.len() <= usize::from(session.contradicted > 0) + usize::from(session.queued > 0);
    if has_lost_branch && session.branch_mark() == Mark::Conflicting {
        marks.push(Span::styled(" ≠", theme.failed));
    }
    marks
}

fn contradiction(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    (session.contradicted > 0).then(|| Span::styled(" ?!", theme.failed.bold()))
}

fn branch(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    merging::mark(session, theme).map(|mark| Span::styled(format!(" {}", mark.content), mark.style))
}

/// Where its shape has something else to tell.
fn sleep(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    let is_hidden = session.unseen || session.has_failed_turn();
    (session.asleep && is_hidden).then(|| Span::styled(" z", theme.muted))
}

fn watchers(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    let count = session.watchers.len();
    (count > 0).then(|| Span::styled(format!(" ◉{count}"), theme.accent))
}

fn sandbox(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    session.sandbox().map(|_| Span::styled(" box", theme.code))
}

fn persona(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    let name = shortened(&session.persona, MAX_PERSONA_CHARS, "…");
    (!name.is_empty()).then(|| Span::styled(format!(" {name}"), theme.accent))
}

fn queue(session: &Session, theme: &Theme) -> Option<Span<'static>> {
    let shape = if session.queue_paused.is_empty() { '»' } else { '‖' };
    let mark = || Span::styled(format!(" {shape}{}", session.queued), theme.queue(session));
    (session.queued > 0).then(mark)
}
