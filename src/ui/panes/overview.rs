//! Every session as a live card, a page at a time.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::list;
use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::component::Component;
use crate::ui::effect::Effects;
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::model::{Mode, Model, Session};
use crate::ui::widgets::screen::recolored;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, line_at};

const MIN_CARD_WIDTH: u16 = 40;
const MIN_CARD_HEIGHT: u16 = 8;
/// A card's title and summary.
const HEAD_ROWS: u16 = 2;

#[derive(Default)]
pub struct Overview {
    /// The page that holds the cursor. Empty while the overview is closed.
    cards: Vec<(SessionKey, Rect)>,
    across: usize,
}

impl Component for Overview {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        list::CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        list::steer(action, self.across, model)
    }
}

/// The start and length of one of `parts` nearly equal parts of `length`.
fn slice(length: u16, index: usize, parts: usize) -> (u16, u16) {
    let edge = |index: usize| (usize::from(length) * index / parts) as u16;
    (edge(index), edge(index + 1) - edge(index))
}

impl Overview {
    pub fn sessions(&self) -> impl ExactSizeIterator<Item = &SessionKey> {
        self.cards.iter().map(|(key, _)| key)
    }

    /// Lays the cards out in a grid that is as near to square as fits.
    pub fn refresh(&mut self, model: &Model) {
        self.cards.clear();
        let Mode::Overview(cursor) = &model.selection.mode else { return };
        let sessions = model.sessions.listed();
        let area = model.workspace.above_bar();
        let count = sessions.len().max(1);
        let square_side = (count - 1).isqrt() + 1;
        let across = usize::from(area.width / MIN_CARD_WIDTH).clamp(1, square_side);
        let down = usize::from(area.height / MIN_CARD_HEIGHT).clamp(1, count.div_ceil(across));

        let mut pages = sessions.chunks(across * down);
        let page = pages.find(|page| page.iter().any(|session| session.key == *cursor));
        for (index, session) in page.unwrap_or_default().iter().enumerate() {
            let (x, width) = slice(area.width, index % across, across);
            let (y, height) = slice(area.height, index / across, down);
            self.cards.push((session.key.clone(), Rect { x, y, width, height }));
        }
        self.across = across;
    }

    pub fn draw(&self, canvas: &mut Canvas, model: &Model) {
        for (key, card) in &self.cards {
            let Some(session) = model.sessions.get(key) else { continue };
            let has_neighbour = card.right() < model.workspace.window.right();
            let area = Rect { width: card.width.saturating_sub(has_neighbour.into()), ..*card };
            canvas.fill(Rect { x: area.right(), width: 1, ..area }, "│", model.theme().rule());
            draw_card(canvas, area, session, model);
            canvas.hotspot(*card, Hotspot::Session(key.clone()));
        }
    }
}

fn draw_card(canvas: &mut Canvas, area: Rect, session: &Session, model: &Model) {
    let theme = model.theme();
    let mut notes = Vec::new();
    if model.selection.marked.contains(&session.key) {
        notes.push(Span::styled(" marked ", theme.accent));
    }
    let title = Title::of_session(canvas, model, session, area.width, notes);
    title.draw(canvas, theme, area, model.is_current(&session.key));

    let summary = match session.summary() {
        "" => model.hosts.abbreviate(&session.key.host, &session.dir),
        summary => summary.into(),
    };
    let style = if session.is_blocked() { theme.blocked } else { theme.muted };
    canvas.text(line_at(area, 1), Span::styled(format!("  {summary}"), style), theme.base);

    let Some(frame) = model.sessions.frames.get(&session.key) else { return };
    let inside = below(area, HEAD_ROWS);
    // Blank rows and rules would crowd out the words.
    let wordy: Vec<_> =
        frame.rows.iter().filter(|row| row.text.contains(char::is_alphanumeric)).collect();
    let newest = &wordy[wordy.len().saturating_sub(inside.height.into())..];
    for (line, row) in inside.rows().zip(newest) {
        canvas.row(line, recolored(row, frame, inside.width), 0);
    }
}
