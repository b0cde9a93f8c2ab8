//! Every session as a live card.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::pane::{recolored, session_title};
use super::{below, line_at};
use crate::api::State;
use crate::ui::app::App;
use crate::ui::canvas::Canvas;
use crate::ui::mouse::Hotspot;

pub fn draw(app: &App, canvas: &mut Canvas, cursor: &str) {
    let theme = &app.settings.theme;
    for (session, card) in
        app.geometry.cards.iter().filter_map(|(id, card)| Some((app.sessions.get(id)?, *card)))
    {
        let area = Rect {
            width: card.width.saturating_sub(u16::from(card.right() < app.area.right())),
            ..card
        };
        canvas.fill(
            Rect { x: area.right(), width: 1, ..card },
            "│",
            theme.base.0.patch(theme.border.0),
        );
        let mark =
            app.marked.contains(&session.id).then(|| Span::styled(" marked ", theme.accent.0));
        session_title(app, canvas, session, area, mark.into_iter().collect(), session.id == cursor);
        let style = if session.state() == State::Blocked { theme.blocked.0 } else { theme.muted.0 };
        let summary = if session.summary().is_empty() {
            app.short(&session.dir)
        } else {
            session.summary().into()
        };
        canvas.text(line_at(area, 1), Span::styled(format!("  {summary}"), style), theme.base.0);
        canvas.hotspots.push((card, Hotspot::Session(session.id.clone())));
        let Some(frame) = app.frames.get(&session.id) else { continue };
        // Blank rows and rules would crowd out the words.
        let (inside, wordy) = (
            below(area, 2),
            frame
                .rows
                .iter()
                .filter(|row| row.text.contains(char::is_alphanumeric))
                .collect::<Vec<_>>(),
        );
        for (line, row) in
            inside.rows().zip(&wordy[wordy.len().saturating_sub(inside.height.into())..])
        {
            canvas.row(line, recolored(row, frame, inside.width), 0);
        }
    }
}
