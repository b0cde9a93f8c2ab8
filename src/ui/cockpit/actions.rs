//! Performs actions: offers each to the component that has the keys, and does the global ones.

use super::{Cockpit, Stage};
use crate::api::State;
use crate::ui::dialogs::{AgentPicker, Conversations, Launcher, PickupDialog, palette, switcher};
use crate::ui::effect::{Effect, Effects};
use crate::ui::ids::SessionKey;
use crate::ui::keys::{Action, Context};
use crate::ui::layout::{Axis, Content, Place};
use crate::ui::model::{Mode, Model, Session};
use crate::ui::operations;
use crate::ui::panes::Overview;
use crate::ui::request::Call;
use crate::ui::widgets::question;

impl Cockpit {
    pub(super) fn perform(&mut self, action: Action) {
        if action == Action::Paste {
            return self.paste_copied();
        }
        let active = self.components.active(&self.model);
        if let Some(effects) = active.and_then(|active| active.on_action(action, &self.model)) {
            return self.apply(effects);
        }
        if let Some(answer) = question::answer_of(action) {
            return self.answer(answer);
        }
        let is_global = Context::Global.section().has(action);
        if is_global || action == Action::Close {
            self.components.dialog = None;
        }
        if is_global {
            self.perform_global(action);
        }
    }

    /// Does what changes the cockpit's own state. The rest is a matter of [`effects_of`].
    fn perform_global(&mut self, action: Action) {
        let workspace = &mut self.model.workspace;
        match action {
            Action::NextTab => self.step_tab(1),
            Action::PreviousTab => self.step_tab(-1),
            Action::NextPane => self.focus_next_pane(),
            Action::Focus(side) => {
                if let Some(neighbour) = workspace.neighbour(side) {
                    self.focus(neighbour);
                }
            }
            Action::Resize(side) => workspace.resize(side),
            Action::Zoom => {
                let tab = workspace.layout.tab_mut();
                tab.zoomed = !tab.zoomed && tab.is_split();
            }
            Action::SwapPane(_)
            | Action::BreakPane
            | Action::MovePane
            | Action::MoveTab(_)
            | Action::RenameTab => self.rearrange(action),
            Action::FoldList => workspace.fold_list(),
            Action::ClosePane => self.close_pane(),
            Action::Artifacts => self.toggle(Content::Artifacts),
            Action::Knowledge => self.toggle(Content::Knowledge),
            Action::Board => self.toggle_with_room(Content::Board),
            Action::Runs => self.toggle(Content::Runs),
            Action::Usage => self.toggle(Content::Usage),
            Action::Diff => self.toggle_diff(),
            Action::Conversation => self.toggle_conversation(),
            Action::Scrollback => self.enter_scrollback(),
            Action::ScrollbackPage => {
                self.perform(Action::Scrollback);
                self.perform(Action::PageUp);
            }
            Action::Mark => self.mark(),
            Action::Palette | Action::Help => {
                let menu = if action == Action::Help { palette::help } else { palette::palette };
                let contexts = self.active_contexts();
                self.apply_one(Effect::open(menu(&self.model, contexts)));
            }
            Action::Detach => {
                let running = self.model.sessions.iter().filter(|it| !it.has_ended()).count();
                let words = format!("Detached, with {running} running. `agents` brings you back.");
                self.stage = Stage::Leaving(words);
            }
            _ => self.apply(effects_of(action, &self.model)),
        }
    }

    fn enter_scrollback(&mut self) {
        if self.read_in_place() {
            // The next action may be for the new pane.
            self.arrange();
        } else if let Some(key) = self.model.workspace.layout.focus().session()
            && let Some(pane) = self.components.panes.session_mut(key)
        {
            self.model.selection.mode = Mode::Panes;
            let effects = pane.enter_scrollback(&self.model);
            self.apply(effects);
        }
    }

    fn mark(&mut self) {
        let is_in_list = self.model.selection.mode != Mode::Panes;
        if let Some(key) = self.model.current().map(|session| session.key.clone()) {
            self.model.selection.toggle_mark(key);
        }
        let active = self.components.active(&self.model).filter(|_| is_in_list);
        let effects = active.and_then(|list| list.on_action(Action::Right, &self.model));
        self.apply(effects.unwrap_or_default());
    }
}

/// What a global action comes to, for those that only need to read the model.
fn effects_of(action: Action, model: &Model) -> Effects {
    let current = model.current();
    let effect = match action {
        Action::Launcher => return Launcher::new(model, Place::Here).open(),
        Action::Conversations => return Conversations::open(model),
        Action::Pickup => return PickupDialog::open(model),
        Action::RestartAll => return restart_all(model),
        Action::PairDevice => Effect::call(&model.current_host(), Call::Pair { starts_web: false }),
        Action::Hosts => Effect::open(switcher::hosts(model)),
        Action::Switcher => Effect::open(switcher::switch_to(model)),
        Action::Session(number) => choose_or(numbered(model, number), "no session has that number"),
        Action::SessionByNumber => Effect::open(switcher::by_number(model)),
        Action::NextSession => choose_or(neighbour(model, 1), "there is no session"),
        Action::PreviousSession => choose_or(neighbour(model, -1), "there is no session"),
        Action::LastSession => choose_or(last(model), "no other session has had the focus"),
        Action::Attention => choose_or(next_in_need(model), "nobody needs you"),
        Action::List => toggle_list(model),
        Action::Overview => Effect::SetMode(Overview::toggled(model)),
        Action::Shell => operations::start_shell(model, model.workspace.place_nearby()),
        Action::SplitRight => split(model, Axis::Across),
        Action::SplitBelow => split(model, Axis::Down),
        Action::NewTab => Effect::open(switcher::what_to_show(model, Place::Tab)),
        Action::Allow => operations::offer_to_allow(model),
        Action::Move if let Some(session) = current => {
            return AgentPicker::for_resume(&session.key.host, session.id.clone());
        }
        Action::EditScrollback if let Some(session) = current => {
            operations::edit_scrollback(model, session)
        }
        Action::Prompt if must_ask_whom(model) => Effect::open(switcher::whom_to_prompt(model)),
        _ => return operations::act_on(model, action, targets(model, action)),
    };
    vec![effect]
}

fn choose_or(session: Option<&Session>, otherwise: &str) -> Effect {
    match session {
        Some(session) => Effect::Choose(session.key.clone()),
        None => Effect::say(otherwise),
    }
}

fn numbered(model: &Model, number: u32) -> Option<&Session> {
    model.sessions.listed().into_iter().find(|session| session.number == number)
}

/// The session that many places on in the list, which wraps around.
fn neighbour(model: &Model, step: isize) -> Option<&Session> {
    let listed = model.sessions.listed();
    let index = match listed.iter().position(|session| model.is_current(&session.key)) {
        Some(index) => (index as isize + step).rem_euclid(listed.len() as isize) as usize,
        None => 0,
    };
    listed.get(index).copied()
}

fn last(model: &Model) -> Option<&Session> {
    let mut others = model.selection.recent().iter().filter(|key| !model.is_focused(key));
    others.find_map(|key| model.sessions.get(key))
}

/// Those that are blocked come first, the longest wait first, then those that finished unseen.
/// From one of them, this is the next.
fn next_in_need(model: &Model) -> Option<&Session> {
    let mut waiting = model.sessions.listed();
    waiting.retain(|session| session.is_blocked() || session.unseen);
    waiting.sort_by_key(|session| (!session.is_blocked(), session.state_since));
    let focused = waiting.iter().position(|session| model.is_focused(&session.key));
    waiting.get(focused.map_or(0, |index| (index + 1) % waiting.len())).copied()
}

fn toggle_list(model: &Model) -> Effect {
    let cursor = model.current().or_else(|| model.sessions.listed().first().copied());
    let mode = cursor.map(|session| Mode::List(session.key.clone()));
    Effect::SetMode(mode.filter(|mode| *mode != model.selection.mode).unwrap_or(Mode::Panes))
}

fn split(model: &Model, axis: Axis) -> Effect {
    if !model.workspace.can_split(axis) {
        return Effect::say("there is no room to split this pane");
    }
    Effect::open(switcher::what_to_show(model, Place::Split(axis)))
}

fn must_ask_whom(model: &Model) -> bool {
    let selection = &model.selection;
    selection.mode == Mode::Panes && selection.marked.is_empty() && model.sessions.count() > 1
}

/// The marked sessions where marks count, else the current one.
fn targets(model: &Model, action: Action) -> Vec<SessionKey> {
    let marks_count = match action {
        Action::Prompt => true,
        Action::Rename | Action::Queue => false,
        _ => model.selection.mode != Mode::Panes,
    };
    if marks_count && !model.selection.marked.is_empty() {
        return model.selection.marked.iter().cloned().collect();
    }
    model.current().map(|session| session.key.clone()).into_iter().collect()
}

/// Restarts all that were stopped, and the current session if it has exited.
fn restart_all(model: &Model) -> Effects {
    let mut sessions = model.sessions.listed();
    sessions.retain(|session| {
        session.state() == State::Stopped || (session.has_ended() && model.is_current(&session.key))
    });
    let mut effects = vec![Effect::say(format!("restarting {}", sessions.len()))];
    effects.extend(operations::carry_out(Action::Restart, &sessions));
    effects
}
