//! The knowledge pane: the team's entries and wiki, for the project that last had the focus.

mod browser;
mod decisions;
mod reader;
mod text;
mod view;

use ratatui::layout::Rect;

use super::followed_team::FollowedTeam;
use super::{Focus, Gesture, Pane, team_files, wheel_action};
use crate::api::{self, KnowledgeEntry};
use crate::terminal::input::{Key, Mouse};
use crate::ui::canvas::{Canvas, Part};
use crate::ui::component::Component;
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::HostId;
use crate::ui::keys::{Action, Context, Hint};
use crate::ui::message::Reply;
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::request::TeamCall;
use crate::ui::widgets::Field;
use browser::Browser;
use decisions::Steadiness;
use reader::Reader;

/// A search finds the rest.
const MAX_LISTED: u32 = 500;

#[derive(Default)]
pub struct KnowledgePane {
    team: FollowedTeam,
    browser: Browser,
    /// The open page is the last. Those before it are the way back.
    readers: Vec<Reader>,
    /// While a search is typed.
    field: Option<Field>,
    steadiness: Steadiness,
}

impl KnowledgePane {
    fn query(&self) -> api::KnowledgeQuery {
        let all = KnowledgeEntry::STATES.iter().filter(|_| self.browser.shows_all);
        api::KnowledgeQuery {
            team: self.team.team_ref(),
            query: self.browser.search.clone(),
            states: all.map(ToString::to_string).collect(),
            limit: MAX_LISTED,
            ..Default::default()
        }
    }

    fn page_ref(&self) -> Option<api::KnowledgeRef> {
        Some(api::KnowledgeRef {
            team: self.team.team_ref(),
            name: self.readers.last()?.name.clone(),
        })
    }

    fn list(&self) -> Effects {
        self.team.call(TeamCall::SearchKnowledge(self.query()))
    }

    fn read(&self) -> Effects {
        self.page_ref()
            .map(|page| self.team.call(TeamCall::ReadKnowledge(page)))
            .unwrap_or_default()
    }

    fn open(&mut self, name: String) -> Effects {
        self.readers.push(Reader::new(name));
        self.read()
    }

    /// Opens what is selected: a row of the list, or a link of the open page.
    fn follow(&mut self) -> Effects {
        let name = match self.readers.last().map(Reader::chosen_link) {
            Some(Some(link)) if !link.exists => return vec![Effect::say("there is no such page")],
            Some(link) => link.map(|link| link.name.clone()),
            None => self.browser.chosen().map(|row| row.name().to_owned()),
        };
        name.map(|name| self.open(name)).unwrap_or_default()
    }

    /// The entry whose text is on show.
    fn shown_entry(&self) -> Option<&KnowledgeEntry> {
        match self.readers.last() {
            Some(reader) => reader.page()?.entry.as_ref(),
            None => self.browser.chosen()?.entry(),
        }
    }

    fn search_for(&mut self, text: &str) -> Effects {
        self.browser.search_for(text);
        self.list()
    }

    /// Closes the page, else ends the search, else returns to the session.
    fn back(&mut self) -> Effects {
        if self.field.take().is_none() && self.readers.pop().is_some() {
            self.read()
        } else if self.browser.search.is_empty() {
            vec![Effect::Perform(Action::LastSession)]
        } else {
            self.search_for("")
        }
    }

    fn edit(&self, model: &Model) -> Option<Effects> {
        let path = match self.readers.last() {
            Some(reader) => &reader.page()?.path,
            None => self.browser.chosen()?.path(),
        };
        if path.is_empty() {
            return Some(vec![Effect::say("this page is compiled from the entries")]);
        }
        let root = self.team.root()?;
        Some(vec![operations::edit_file(model, self.team.host()?, root, path.into())])
    }

    fn steer(&mut self, action: Action) -> Option<Effects> {
        match self.readers.last_mut() {
            Some(reader) => reader.steer(action)?,
            None => self.browser.steer(action)?,
        }
        self.steadiness = Steadiness::default();
        Some(Vec::new())
    }

    /// Makes a change that the server has told of.
    fn take(&mut self, model: &Model, change: impl FnOnce(&mut KnowledgePane)) -> Option<Effects> {
        let before = self.shown_entry().map(|entry| entry.hash.clone());
        change(self);
        if before.is_some() && before.as_ref() != self.shown_entry().map(|entry| &entry.hash) {
            self.steadiness.note_change(model.now.instant);
        }
        Some(Vec::new())
    }
}

impl Component for KnowledgePane {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        if self.field.is_some() {
            &[Context::Search]
        } else if self.readers.is_empty() {
            &[Context::Knowledge]
        } else {
            &[Context::Wiki]
        }
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        Some(match action {
            Action::Accept if self.field.take().is_some() => Vec::new(),
            Action::Accept => self.follow(),
            Action::Close if self.field.is_some() && self.browser.search.is_empty() => {
                self.field = None;
                Vec::new()
            }
            Action::Close => self.back(),
            Action::Search => {
                self.readers.clear();
                let field = Field::new("words that must all occur").labelled(" / ");
                self.field = Some(field.with_text(&self.browser.search));
                Vec::new()
            }
            Action::ShowAll => {
                self.browser.shows_all ^= true;
                self.list()
            }
            Action::Wiki => self.open(String::new()),
            Action::Edit => self.edit(model)?,
            Action::AcceptEntry => self.review(true, model)?,
            Action::RetireEntry => self.review(false, model)?,
            Action::Commit => team_files::offer_to_commit(model)?,
            Action::Trust => team_files::offer_to_trust(model)?,
            _ => self.steer(action)?,
        })
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        let Some(field) = &mut self.field else { return Vec::new() };
        if !field.edit(key) {
            return Vec::new();
        }
        let text = field.text.clone();
        self.search_for(&text)
    }

    fn on_reply(&mut self, host: &HostId, reply: &Reply, model: &Model) -> Option<Effects> {
        match reply {
            _ if self.team.host()? != host => None,
            Reply::Knowledge(query, list) if *query == self.query() => {
                self.take(model, |pane| pane.browser.set_list(list))
            }
            Reply::WikiPage(wanted, page) if Some(wanted) == self.page_ref().as_ref() => {
                self.take(model, |pane| {
                    if let Some(reader) = pane.readers.last_mut() {
                        reader.set_page(page);
                    }
                })
            }
            _ => None,
        }
    }
}

impl Pane for KnowledgePane {
    fn draw(&self, canvas: &mut Canvas, area: Rect, focus: Focus, model: &Model) {
        view::draw(self, canvas, area, focus.is_here(), model);
    }

    /// Keeps the pane on the right project, and reads again when a team file has changed.
    fn refresh(&mut self, area: Rect, model: &Model) -> Effects {
        if let Some(team) = self.team.moved(model) {
            *self = KnowledgePane { team, ..KnowledgePane::default() };
        }
        let mut effects = Vec::new();
        if self.team.take_due(model).is_some() {
            effects = self.list();
            effects.extend(self.read());
        }
        let room = team_files::room_below_notices(area, &[Context::Knowledge], model);
        match self.readers.last_mut() {
            Some(reader) => reader.fit(room, model.theme()),
            None => self.browser.fit(room, model.theme()),
        }
        effects
    }

    fn on_mouse(&mut self, gesture: Gesture, _: Mouse, _: Rect, model: &Model) -> Effects {
        match (gesture, self.readers.last_mut()) {
            (Gesture::Wheel(notch), _) => {
                self.on_action(wheel_action(notch), model).unwrap_or_default()
            }
            (Gesture::Press { part: Some(Part::Item(index)), .. }, Some(reader)) => {
                reader.link = index;
                self.follow()
            }
            (Gesture::Press { part: Some(Part::Item(index)), is_double, .. }, None) => {
                self.browser.selected = index;
                if is_double { self.follow() } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    fn hints_at(&self, action: Action, model: &Model) -> bool {
        team_files::hints_at(action, model)
    }

    fn extra_hint(&self, model: &Model) -> Option<Hint> {
        team_files::hint(self.contexts(model), model)
    }

    fn bar_field(&self) -> Option<&Field> {
        self.field.as_ref()
    }
}
