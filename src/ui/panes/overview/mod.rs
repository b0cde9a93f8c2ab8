//! The overview: first the inbox of those who need the user, and then a live card for each of the
//! other sessions.

mod cards;
mod inbox;

use ratatui::layout::Rect;

use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::model::{Mode, Model};
use crate::ui::widgets::question::{self, Question};
use crate::ui::widgets::{below, vertical_step};
use cards::Cards;
use inbox::Inbox;

const PAGE: isize = 10;

/// It is empty while it is closed.
#[derive(Default)]
pub struct Overview {
    inbox: Inbox,
    cards: Cards,
    /// Every session, in the order in which the cursor moves.
    order: Vec<SessionKey>,
}

impl Component for Overview {
    fn contexts(&self, model: &Model) -> &'static [Context] {
        question::contexts(model)
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        let cursor = model.selection.mode.cursor()?;
        let index = self.order.iter().position(|key| key == cursor)?;
        let first_card = self.inbox.order().len();
        let step = match action {
            Action::Accept => return Some(vec![Effect::Choose(cursor.clone())]),
            Action::Close => return Some(vec![Effect::SetMode(Mode::Panes)]),
            Action::Left => -1,
            Action::Right => 1,
            _ if index < first_card => vertical_step(action, 1, PAGE)?,
            // From the first row of cards, that is the last of the inbox.
            Action::Up => -(self.cards.across().min(index + 1 - first_card) as isize),
            _ => vertical_step(action, self.cards.across() as isize, PAGE)?,
        };
        let key = self.order.get(index.saturating_add_signed(step)).or(self.order.last())?;
        Some(vec![Effect::SetMode(Mode::Overview(key.clone()))])
    }
}

impl Overview {
    /// The mode after the overview's key. It opens on whoever has waited longest.
    pub fn toggled(model: &Model) -> Mode {
        if matches!(model.selection.mode, Mode::Overview(_)) {
            return Mode::Panes;
        }
        let first = inbox::in_need(model).first().copied().or(model.current());
        let first = first.or_else(|| model.sessions.listed().first().copied());
        first.map_or(Mode::Panes, |session| Mode::Overview(session.key.clone()))
    }

    /// Those on show.
    pub fn sessions(&self) -> impl Iterator<Item = &SessionKey> {
        self.inbox.sessions().chain(self.cards.sessions())
    }

    pub fn order(&self) -> &[SessionKey] {
        &self.order
    }

    /// A session's question with its place, if that is on show.
    pub fn question_of(&self, key: &SessionKey) -> Option<(&Question, Rect)> {
        self.inbox.question_of(key)
    }

    pub fn refresh(&mut self, model: &Model) {
        let Mode::Overview(cursor) = &model.selection.mode else {
            *self = Overview::default();
            return;
        };
        self.inbox.follow(cursor, model);
        let mut others: Vec<SessionKey> =
            model.sessions.listed().iter().map(|session| session.key.clone()).collect();
        others.retain(|key| !self.inbox.order().contains(key));
        self.order = [self.inbox.order(), &others].concat();

        // The cards keep room for the cursor's, however many questions there are.
        let area = model.workspace.above_bar();
        let kept = if others.contains(cursor) { cards::MIN_HEIGHT.min(area.height) } else { 0 };
        let used = self.inbox.lay_out(Rect { height: area.height - kept, ..area }, cursor, model);
        self.cards.lay_out(&others, below(area, used), cursor);
    }

    pub fn draw(&self, canvas: &mut Canvas, model: &Model) {
        self.inbox.draw(canvas, model);
        self.cards.draw(canvas, model);
    }
}
