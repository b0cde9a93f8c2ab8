//! The board's tickets in one column for each state, and which of them is selected.

use crate::api::Ticket;
use crate::ui::keys::Action;
use crate::ui::widgets::vertical_step;

pub struct Column {
    pub state: &'static str,
    /// Indices of the tickets. Never empty.
    pub cards: Vec<usize>,
}

#[derive(Default)]
pub struct Columns {
    pub tickets: Vec<Ticket>,
    /// Only the states that have a ticket which passes the filter.
    pub all: Vec<Column>,
    /// Words that a ticket's id, title, persona or holder must have.
    pub filter: String,
    pub column: usize,
    pub row: usize,
}

impl Columns {
    pub fn chosen(&self) -> Option<&Ticket> {
        Some(&self.tickets[*self.all.get(self.column)?.cards.get(self.row)?])
    }

    /// The selection follows its ticket into another column. At first it is on the first ticket,
    /// which is the one that has waited longest for a person.
    pub fn set(&mut self, tickets: Vec<Ticket>) {
        let followed = self.chosen().or(tickets.first()).map(|ticket| ticket.id.clone());
        self.tickets = tickets;
        self.arrange(followed);
    }

    pub fn set_filter(&mut self, filter: &str) {
        let followed = self.chosen().map(|ticket| ticket.id.clone());
        self.filter = filter.into();
        self.arrange(followed);
    }

    fn arrange(&mut self, followed: Option<String>) {
        let filter = self.filter.to_lowercase();
        let passes = |Ticket { id, title, persona, holder, .. }: &Ticket| {
            let text = || format!("{id} {title} {persona} {holder}").to_lowercase();
            filter.split_whitespace().all(|word| text().contains(word))
        };
        let column = |state| {
            let own =
                self.tickets.iter().enumerate().filter(|(_, it)| it.state == state && passes(it));
            Column { state, cards: own.map(|(index, _)| index).collect() }
        };
        self.all =
            Ticket::STATES.into_iter().map(column).filter(|it| !it.cards.is_empty()).collect();
        self.go_to(self.column, self.row);
        if let Some(id) = followed {
            self.select(&id);
        }
    }

    /// Nothing changes if there is no such card.
    pub fn select(&mut self, id: &str) {
        for (column, Column { cards, .. }) in self.all.iter().enumerate() {
            if let Some(row) = cards.iter().position(|index| self.tickets[*index].id == id) {
                self.column = column;
                self.row = row;
            }
        }
    }

    fn go_to(&mut self, column: usize, row: usize) {
        self.column = column.min(self.all.len().saturating_sub(1));
        self.row = row.min(self.all.get(self.column).map_or(0, |column| column.cards.len() - 1));
    }

    /// Returns `None` if the action is no move. `page` is the number of cards in sight.
    pub fn steer(&mut self, action: Action, page: usize) -> Option<()> {
        match action {
            Action::Left => self.go_to(self.column.saturating_sub(1), self.row),
            Action::Right => self.go_to(self.column + 1, self.row),
            _ => {
                let step = vertical_step(action, 1, page.max(1) as isize)?;
                self.go_to(self.column, self.row.saturating_add_signed(step));
            }
        }
        Some(())
    }

    pub fn longest(&self) -> usize {
        self.all.iter().map(|column| column.cards.len()).max().unwrap_or(0)
    }
}
