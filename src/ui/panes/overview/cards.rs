//! Sessions as live cards, a page at a time.

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::ui::canvas::{Canvas, Hotspot};
use crate::ui::ids::SessionKey;
use crate::ui::model::{Model, Session};
use crate::ui::widgets::screen::recolored;
use crate::ui::widgets::title::Title;
use crate::ui::widgets::{below, line_at};

const MIN_WIDTH: u16 = 40;
pub const MIN_HEIGHT: u16 = 8;
/// A card's title and summary.
const HEAD_ROWS: u16 = 2;

#[derive(Default)]
pub struct Cards {
    /// The page that holds the cursor, else the first.
    cards: Vec<(SessionKey, Rect)>,
    across: usize,
}

/// The start and length of one of `parts` nearly equal parts of `length`.
fn slice(length: u16, index: usize, parts: usize) -> (u16, u16) {
    let edge = |index: usize| (usize::from(length) * index / parts) as u16;
    (edge(index), edge(index + 1) - edge(index))
}

impl Cards {
    pub fn sessions(&self) -> impl Iterator<Item = &SessionKey> {
        self.cards.iter().map(|(key, _)| key)
    }

    pub fn across(&self) -> usize {
        self.across
    }

    /// Lays the cards out in a grid that is as near to square as fits.
    pub fn lay_out(&mut self, sessions: &[SessionKey], area: Rect, cursor: &SessionKey) {
        self.cards.clear();
        let count = sessions.len().max(1);
        let square_side = (count - 1).isqrt() + 1;
        let across = usize::from(area.width / MIN_WIDTH).clamp(1, square_side);
        let down = usize::from(area.height / MIN_HEIGHT).clamp(1, count.div_ceil(across));
        self.across = across;
        if area.height < HEAD_ROWS {
            return;
        }

        let pages = || sessions.chunks(across * down);
        let page = pages().find(|page| page.contains(cursor)).or(pages().next());
        for (index, key) in page.unwrap_or_default().iter().enumerate() {
            let (x, width) = slice(area.width, index % across, across);
            let (y, height) = slice(area.height, index / across, down);
            self.cards.push((key.clone(), Rect { x, y: area.y + y, width, height }));
        }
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

pub fn draw_title(canvas: &mut Canvas, area: Rect, session: &Session, model: &Model) {
    let theme = model.theme();
    let mut notes = Vec::new();
    if model.selection.marked.contains(&session.key) {
        notes.push(Span::styled(" marked ", theme.accent));
    }
    let title = Title::of_session(canvas, model, session, area.width, notes);
    title.draw(canvas, theme, area, model.is_current(&session.key));
}

fn draw_card(canvas: &mut Canvas, area: Rect, session: &Session, model: &Model) {
    let theme = model.theme();
    draw_title(canvas, area, session, model);
    let summary = match session.summary() {
        "" => model.hosts.abbreviate(&session.key.host, &session.dir),
        summary => summary.into(),
    };
    let style = if session.has_failed_turn() { theme.failed } else { theme.muted };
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
