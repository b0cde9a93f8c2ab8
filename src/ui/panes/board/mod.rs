//! The board: the tickets of the project that last had the focus, by their states.

mod columns;
mod decisions;
mod view;

use ratatui::layout::Rect;

use super::followed_team::{Due, FollowedTeam};
use super::{Focus, Gesture, Pane, team_files, wheel_action};
use crate::api;
use crate::terminal::input::{Key, Mouse};
use crate::ui::canvas::{Canvas, Part};
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::message::{Outcome, Reply};
use crate::ui::model::{Model, Session};
use crate::ui::request::TeamCall;
use crate::ui::widgets::{Details, Field};
use columns::Columns;
use decisions::Asked;

const CONTEXTS: &[Context] = &[Context::Board];

#[derive(Default)]
pub struct Board {
    team: FollowedTeam,
    columns: Columns,
    /// What stands in the place of the columns, once the server has answered.
    message: String,
    /// The id of the ticket whose details were last asked for, and the latest answer.
    wanted: Option<String>,
    whole: Option<Outcome<api::Ticket>>,
    details: Details,
    /// How many lines of the details are the ticket's own text.
    own_lines: usize,
    /// While a filter is typed.
    field: Option<Field>,
    asked: Option<Asked>,
}

impl Board {
    fn list(&self, fetch_claims: bool) -> Effects {
        let query =
            api::TicketQuery { team: self.team.team_ref(), fetch_claims, ..Default::default() };
        self.team.call(TeamCall::ListTickets(query))
    }

    /// Asks for the details of the selected ticket, unless it has.
    fn follow_selection(&mut self) -> Effects {
        let id = self.columns.chosen().map(|ticket| ticket.id.clone());
        if self.wanted == id {
            return Vec::new();
        }
        self.wanted.clone_from(&id);
        self.whole.take_if(|whole| whole.as_ref().ok().map(|it| it.id.clone()) != id);
        let wanted = id.map(|id| api::TicketRef { team: self.team.team_ref(), id });
        wanted.map(|wanted| self.team.call(TeamCall::GetTicket(wanted))).unwrap_or_default()
    }

    /// The selected ticket, with its details once those have come.
    fn shown(&self) -> Option<&api::Ticket> {
        let chosen = self.columns.chosen()?;
        let whole = self.whole.iter().flatten().find(|whole| whole.id == chosen.id);
        Some(whole.unwrap_or(chosen))
    }

    /// The one that it was last started in, if that is listed here.
    fn session_of<'a>(&self, ticket: &api::Ticket, model: &'a Model) -> Option<&'a Session> {
        let host = self.team.host()?;
        model.sessions.get(&SessionKey::new(host, ticket.session.as_str()))
    }

    fn take_list(&mut self, list: &Outcome<api::TicketList>) {
        self.message = match list {
            Ok(_) => "No tickets yet. `agents ticket new` writes one, and so does {key}.".into(),
            Err(failure) => failure.message.clone(),
        };
        self.columns.set(list.clone().unwrap_or_default().tickets);
        self.wanted = None;
    }

    /// Closes the ticket, else ends the filter, else closes the board.
    fn back(&mut self) -> Effects {
        let was_typing = self.field.take().is_some();
        if !was_typing && self.details.is_open {
            self.details.is_open = false;
        } else if was_typing || !self.columns.filter.is_empty() {
            self.columns.set_filter("");
        } else {
            return vec![Effect::Perform(Action::Board)];
        }
        Vec::new()
    }

    fn steer(&mut self, action: Action) -> Option<()> {
        match self.details.is_open {
            true => self.details.scroll(action),
            false => self.columns.steer(action, view::cards_in(self.details.list_rows)),
        }
    }
}

impl Component for Board {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        if self.field.is_some() { &[Context::Search] } else { CONTEXTS }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        match action {
            Action::Accept if self.field.take().is_some() => {}
            Action::Accept => {
                self.details.is_open = !self.details.is_open && self.shown().is_some()
            }
            Action::Close => return Some(self.back()),
            Action::Search => {
                self.details.is_open = false;
                let field = Field::new("words of a title, persona or holder").labelled(" / ");
                self.field = Some(field.with_text(&self.columns.filter));
            }
            Action::Commit => return team_files::offer_to_commit(model),
            Action::Trust => return team_files::offer_to_trust(model),
            _ if self.steer(action).is_some() => {}
            _ => return self.decide(action, model),
        }
        Some(Vec::new())
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if let Some(field) = &mut self.field
            && field.edit(key)
        {
            self.columns.set_filter(&field.text);
        }
        Vec::new()
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, _: &Model) -> Option<Effects> {
        match reply {
            _ if self.team.host()? != host => return None,
            Reply::Tickets(query, list) if query.team == self.team.team_ref() => {
                self.take_list(list)
            }
            Reply::Ticket(asked, ticket) if Some(&asked.id) == self.wanted.as_ref() => {
                self.whole = Some(*ticket.clone());
            }
            _ => return None,
        }
        Some(Vec::new())
    }
}

impl Pane for Board {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        view::draw(self, canvas, area, focus.is_here(), model);
    }

    /// Keeps the board on the right project, and reads again when a team file has changed. Other
    /// clones' claims are fetched once, after the tickets are on show.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        if let Some(team) = self.team.moved(model) {
            *self = Board { team, ..Board::default() };
        }
        let mut effects = Vec::new();
        if let Some(due) = self.team.take_due(model) {
            effects = self.list(false);
            if due == Due::First {
                effects.extend(self.list(true));
            }
        }
        effects.extend(self.follow_selection());
        view::fit(self, area, model);
        effects
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, _: &Model) -> Effects {
        match gesture {
            Gesture::Wheel(notch) => _ = self.steer(wheel_action(notch)),
            Gesture::Press { part: Some(Part::Item(index)), is_double, .. } => {
                let id = self.columns.tickets.get(index).map(|ticket| ticket.id.clone());
                self.columns.select(&id.unwrap_or_default());
                self.details.is_open = is_double;
            }
            _ => {}
        }
        Vec::new()
    }

    fn on_answer(&mut self, text: String, _: &Model) -> Effects {
        self.asked.take().map(|asked| self.finish(asked, text)).unwrap_or_default()
    }

    fn hints_at(&self, action: Action, model: &Model) -> bool {
        match action {
            Action::AcceptEntry | Action::RetireEntry => {
                self.shown().is_some_and(|it| ["suggested", "review"].contains(&it.state.as_str()))
            }
            Action::Accept | Action::Comment | Action::Search => !self.columns.tickets.is_empty(),
            _ => team_files::hints_at(action, model),
        }
    }

    fn extra_hint(&self, model: &Model) -> Option<Hint> {
        let next = self.shown();
        let next =
            next.and_then(|it| decisions::next_step(it, self.session_of(it, model).is_some()));
        let Some((action, word)) = next.filter(|_| view::is_trusted(model)) else {
            return team_files::hint(CONTEXTS, model);
        };
        Some(Hint { key: model.keymap().key(self.contexts(model), action)?, word, action })
    }

    fn bar_field(&self) -> Option<&Field> {
        self.field.as_ref()
    }
}
