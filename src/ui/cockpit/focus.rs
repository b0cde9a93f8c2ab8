//! Which pane shows what, and which has the focus.

use std::time::Duration;

use super::Cockpit;
use crate::ui::effect::Effect;
use crate::ui::ids::SessionKey;
use crate::ui::layout::{Content, Place};
use crate::ui::model::Mode;
use crate::ui::request::Request;

/// Input is dropped for this long after the focus comes to a session that asks something.
const GUARD: Duration = Duration::from_millis(500);
/// A smaller pane may hide part of an agent's dialog.
const DIALOG_WIDTH: u16 = 80;
const DIALOG_HEIGHT: u16 = 22;

impl Cockpit {
    /// The user has moved the focus.
    pub(super) fn focus(&mut self, content: Content) {
        let tab = self.model.workspace.layout.tab_mut();
        tab.zoomed &= tab.focus == content;
        tab.focus = content;
        self.model.selection.mode = Mode::Panes;
        self.keyboard.has_moved_focus = true;
        if let Some(session) = self.model.focused().filter(|it| it.absence.is_some()) {
            self.requests.push(Request::Retry(session.key.host.clone()));
        }
        self.guard_dialog();
    }

    /// Agents' dialogs preselect Yes, and a key meant for the last pane may be on its way.
    pub(super) fn guard_dialog(&mut self) {
        let is_asking = self.model.focused().is_some_and(|session| session.is_blocked());
        self.model.workspace.guard = is_asking.then_some(self.model.now.instant + GUARD);
    }

    pub(super) fn show(&mut self, content: Content, place: Place) {
        self.model.workspace.layout.put(content.clone(), place);
        self.focus(content);
    }

    /// Jumps to a session: to its pane in whichever tab, else into the focused one.
    pub(super) fn choose(&mut self, key: SessionKey) {
        self.stop_reading_in_place(&key);
        self.show(Content::Session(key), Place::Here);
        let workspace = &mut self.model.workspace;
        workspace.measure();
        let area = workspace.focused_area();
        let is_small = area.width < DIALOG_WIDTH || area.height < DIALOG_HEIGHT;
        if workspace.guard.is_some() && is_small && workspace.geometry.tiling.panes.len() > 1 {
            let tab = workspace.layout.tab_mut();
            tab.zoomed = true;
            tab.zoomed_for_dialog = true;
        }
    }

    /// Ends each zoom that [`Self::choose`] began, once its session no longer asks anything.
    pub(super) fn end_answered_zooms(&mut self) {
        let sessions = &self.model.sessions;
        for tab in &mut self.model.workspace.layout.tabs {
            let focused = tab.focus.session().and_then(|key| sessions.get(key));
            if tab.zoomed_for_dialog && !focused.is_some_and(|session| session.is_blocked()) {
                tab.zoomed = false;
            }
            tab.zoomed_for_dialog &= tab.zoomed;
        }
    }

    pub(super) fn go_to_tab(&mut self, index: usize) {
        let layout = &mut self.model.workspace.layout;
        layout.current = index.min(layout.tabs.len() - 1);
        let focus = layout.focus().clone();
        self.focus(focus);
    }

    pub(super) fn step_tab(&mut self, step: isize) {
        let layout = &self.model.workspace.layout;
        let index = (layout.current as isize + step).rem_euclid(layout.tabs.len() as isize);
        self.go_to_tab(index as usize);
    }

    pub(super) fn focus_next_pane(&mut self) {
        self.focus(self.model.workspace.layout.tab().pane_after_focus(1));
    }

    pub(super) fn close_pane(&mut self) {
        let layout = &mut self.model.workspace.layout;
        let focus = layout.focus().clone();
        if layout.tabs.len() == 1 && !layout.tab().is_split() && !focus.is_companion() {
            return self.apply_one(Effect::say("this is the only pane"));
        }
        layout.close(&focus);
        let is_empty = *layout.focus() == Content::Empty;
        match self.model.current() {
            Some(session) if is_empty => self.choose(session.key.clone()),
            _ => self.go_to_tab(self.model.workspace.layout.current),
        }
    }

    /// Opens a companion pane, or goes to it, or closes it if it has the focus.
    pub(super) fn toggle(&mut self, companion: Content) {
        let workspace = &self.model.workspace;
        if *workspace.layout.focus() == companion {
            self.close_pane();
        } else if workspace.layout.tab().shows(&companion) {
            self.show(companion, Place::Here);
        } else {
            self.show(companion, workspace.place_nearby());
        }
    }
}
