//! Opens the diff, keeps it on its session, and takes the outcome of a merge.

use super::Cockpit;
use crate::api;
use crate::ui::ids::SessionKey;
use crate::ui::layout::Content;
use crate::ui::merging::{self, Attempt};
use crate::ui::message::Outcome;
use crate::ui::model::Toast;

/// A diff or a board that would open smaller than this fills its tab.
const ROOMY_WIDTH: u16 = 100;
const ROOMY_HEIGHT: u16 = 20;

impl Cockpit {
    pub(super) fn toggle_diff(&mut self) {
        // From the list, it is the diff of the session under the cursor.
        if let Some(cursor) = self.model.selection.mode.cursor().cloned() {
            self.model.selection.note_focus(&cursor);
            if *self.model.workspace.layout.focus() == Content::Diff {
                return self.focus(Content::Diff);
            }
        }
        self.toggle_with_room(Content::Diff);
    }

    pub(super) fn review(&mut self, key: &SessionKey) {
        self.model.selection.note_focus(key);
        self.toggle_with_room(Content::Diff);
    }

    /// For a pane that needs much room.
    pub(super) fn toggle_with_room(&mut self, companion: Content) {
        let was_open = self.model.workspace.layout.tab().shows(&companion);
        self.toggle(companion);
        let workspace = &mut self.model.workspace;
        workspace.measure();
        let area = workspace.focused_area();
        if !was_open && (area.width < ROOMY_WIDTH || area.height < ROOMY_HEIGHT) {
            let tab = workspace.layout.tab_mut();
            tab.zoomed = tab.is_split();
        }
    }

    /// After an attach. A companion may have the focus, and must know whose it is.
    pub(super) fn recall_latest(&mut self) {
        let layout = &self.model.workspace.layout;
        let on_show = layout.tab().contents().into_iter().filter_map(Content::session);
        let mut candidates = layout.latest.iter().chain(on_show);
        if let Some(key) = candidates.find(|key| self.model.sessions.contains(key)) {
            self.model.selection.note_focus(key);
        }
    }

    pub(super) fn on_merged(
        &mut self,
        key: SessionKey,
        attempt: Attempt,
        outcome: Outcome<String>,
        ticket: Option<&api::Ticket>,
    ) {
        // Keys that are meant for a session or a field must not answer a question.
        let has_moved_on = self.keyboard.typed_at > Some(attempt.asked)
            || self.focused_pane().is_some_and(|pane| pane.bar_field().is_some());
        let session = self.session_to_ask_about(&key).filter(|_| !has_moved_on);
        if let Some(question) =
            session.and_then(|it| merging::next_step(it, attempt, &outcome, ticket))
        {
            self.model.notices.dismiss_about(&key);
            return self.apply_one(question);
        }
        let toast = match outcome {
            Ok(report) => Toast::attention(report),
            Err(failure) => Toast::problem(failure.message),
        };
        self.model.toast(toast.about(&key));
    }
}
