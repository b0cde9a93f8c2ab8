//! A dialog that picks one of some fixed choices. The switcher and the palette are menus.

use super::{Dialog, Launcher};
use crate::terminal::input::Key;
use crate::ui::canvas::Canvas;
use crate::ui::component::Component;
use crate::ui::effect::{Arrangement, Effect, Effects};
use crate::ui::ids::{HostId, SessionKey};
use crate::ui::keys::{Action, Context};
use crate::ui::layout::{Content, Place};
use crate::ui::model::Model;
use crate::ui::operations;
use crate::ui::widgets::{Choice, Field, Picker, boxes};

pub const CONTEXTS: &[Context] = &[Context::Picker, Context::Dialog];
const MAX_ROWS: usize = 50;

#[derive(Clone)]
pub enum Pick {
    Session(SessionKey),
    Show(Content, Place),
    Launch(Place),
    LaunchOn(HostId),
    Shell(Place),
    /// The tab to move the focused pane to.
    Tab(usize),
    Action(Action),
    ActOn(Action, SessionKey),
    /// An action that works only in another context.
    Elsewhere(Context),
    /// A heading or a remark, which the cursor passes over.
    Nothing,
}

impl Pick {
    fn effects(self, model: &Model) -> Effects {
        match self {
            Pick::Session(key) | Pick::Show(Content::Session(key), _)
                if !model.sessions.contains(&key) =>
            {
                vec![Effect::say("that session was removed")]
            }
            Pick::Nothing => Vec::new(),
            Pick::Session(key) => vec![Effect::Choose(key)],
            Pick::Show(content, place) => vec![Effect::Show(content, place)],
            Pick::Launch(place) => Launcher::new(model, place).open(),
            Pick::LaunchOn(host) => Launcher::on(host, model, Place::Here).open(),
            Pick::Shell(place) => vec![operations::start_shell(model, place)],
            Pick::Tab(tab) => vec![Effect::Arrange(Arrangement::MovePane { tab })],
            Pick::Action(action) => vec![Effect::Perform(action)],
            Pick::ActOn(action, key) => operations::act_on(model, action, vec![key]),
            Pick::Elsewhere(context) => {
                vec![Effect::say(format!("that key works only in [{}]", context.section().name))]
            }
        }
    }
}

pub struct Menu {
    title: String,
    all: Vec<Choice<Pick>>,
    /// What shows while nothing is typed.
    opening: Vec<Choice<Pick>>,
    picker: Picker<Pick>,
    /// What is typed must begin a label, where otherwise it may be scattered over it.
    matches_start: bool,
}

impl Menu {
    pub fn new(title: impl Into<String>, all: Vec<Choice<Pick>>) -> Menu {
        let picker = Picker::new("type to filter");
        let opening = Vec::new();
        Menu { title: title.into(), all: all.clone(), opening, picker, matches_start: false }
            .opening_on(all)
    }

    pub fn opening_on(mut self, rows: Vec<Choice<Pick>>) -> Menu {
        self.picker.shown.clone_from(&rows);
        self.opening = rows;
        self.pass_remarks(false);
        self
    }

    pub fn remark(text: impl Into<String>) -> Choice<Pick> {
        Choice { muted: true, ..Choice::new(text, "", Pick::Nothing) }
    }

    /// Moves the cursor off a remark: on its way if it can, else back.
    fn pass_remarks(&mut self, goes_up: bool) {
        let Picker { shown, selected, .. } = &mut self.picker;
        let is_choice =
            |index: &usize| shown.get(*index).is_some_and(|it| !matches!(it.value, Pick::Nothing));
        let above = (0..=*selected).rfind(is_choice);
        let below = (*selected..shown.len()).find(is_choice);
        *selected = if goes_up { above.or(below) } else { below.or(above) }.unwrap_or(0);
    }

    /// For labels that begin with a number, in the order of those.
    pub fn numbered(title: &str, all: Vec<Choice<Pick>>) -> Menu {
        let mut menu = Menu { matches_start: true, ..Menu::new(title, all) };
        menu.picker.query = Field::new("type its number");
        menu
    }

    /// Where a new session would go, if one is among the choices.
    fn launch_place(&self) -> Option<Place> {
        self.all.iter().find_map(|choice| match choice.value {
            Pick::Launch(place) => Some(place),
            _ => None,
        })
    }

    fn accept(&self, model: &Model) -> Effects {
        if let Some(pick) = self.picker.chosen() {
            let mut effects = vec![Effect::CloseDialog];
            effects.extend(pick.clone().effects(model));
            return effects;
        }
        // What matches no session may be an agent to start.
        let Some(place) = self.launch_place() else { return Vec::new() };
        Launcher::new(model, place).open_with_query(&self.picker.query.text, model)
    }
}

/// Draws a picker in a dialog's box that has room for `count` choices.
pub fn draw_picker<T>(
    canvas: &mut Canvas,
    model: &Model,
    title: &str,
    picker: &Picker<T>,
    count: usize,
    if_empty: &str,
) {
    let words = [(Action::Accept, "choose"), (Action::Close, "close")];
    let footer = model.keymap().footer(CONTEXTS, &words);
    let inside = boxes::dialog(canvas, model, title, &footer, 1 + count.clamp(1, MAX_ROWS));
    picker.draw(canvas, model.theme(), inside, true, if_empty);
}

impl Component for Menu {
    fn contexts(&self, _: &Model) -> &'static [Context] {
        CONTEXTS
    }

    fn on_action(&mut self, action: Action, model: &Model) -> Option<Effects> {
        if action == Action::Accept {
            return Some(self.accept(model));
        }
        let before = self.picker.selected;
        self.picker.steer(action)?;
        self.pass_remarks(self.picker.selected < before);
        Some(Vec::new())
    }

    fn on_text(&mut self, key: &Key, _: &Model) -> Effects {
        if !self.picker.edit(key) {
            return Vec::new();
        }
        if self.picker.query.text.is_empty() {
            self.picker.shown.clone_from(&self.opening);
        } else if self.matches_start {
            let typed = self.picker.query.text.trim();
            let matching = self.all.iter().filter(|choice| choice.label.starts_with(typed));
            self.picker.shown = matching.cloned().collect();
        } else {
            self.picker.offer(self.all.clone());
        }
        self.pass_remarks(false);
        Vec::new()
    }
}

impl Dialog for Menu {
    fn draw(&self, canvas: &mut Canvas, model: &Model) {
        let if_empty = match self.launch_place() {
            Some(_) => {
                model.keymap().footer(CONTEXTS, &[(Action::Accept, "looks for it in the launcher")])
            }
            None => "nothing matches".into(),
        };
        draw_picker(canvas, model, &self.title, &self.picker, self.all.len(), &if_empty);
    }

    fn on_click(&mut self, index: usize, model: &Model) -> Effects {
        if self.picker.shown.get(index).is_some_and(|it| matches!(it.value, Pick::Nothing)) {
            return Vec::new();
        }
        self.picker.selected = index;
        self.accept(model)
    }
}
