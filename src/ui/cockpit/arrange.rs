//! Rearranges panes and tabs, and pastes what was last copied.

use super::Cockpit;
use crate::ui::dialogs::{ask, switcher};
use crate::ui::effect::{Arrangement, Effect};
use crate::ui::keys::Action;
use crate::ui::request::Request;

impl Cockpit {
    /// Takes the actions that move a pane or a tab, or name one.
    pub(super) fn rearrange(&mut self, action: Action) {
        let layout = &mut self.model.workspace.layout;
        match action {
            Action::SwapPane(_) | Action::BreakPane if !layout.tab().is_split() => {
                return self.apply_one(Effect::say("this is the only pane of its tab"));
            }
            Action::MovePane if layout.tabs.len() == 1 && !layout.tab().is_split() => {
                return self.apply_one(Effect::say("this is the only pane"));
            }
            Action::MoveTab(_) if layout.tabs.len() == 1 => {
                return self.apply_one(Effect::say("this is the only tab"));
            }
            Action::MovePane => {
                return self.apply_one(Effect::open(switcher::where_to_move(&self.model)));
            }
            Action::RenameTab => return self.apply_one(ask::tab_name(&self.model)),
            Action::SwapPane(step) => layout.swap_pane(step),
            Action::BreakPane => layout.break_pane(),
            Action::MoveTab(step) => layout.move_tab(step),
            _ => return,
        }
        self.go_to_tab(self.model.workspace.layout.current);
    }

    pub(super) fn apply_arrangement(&mut self, arrangement: Arrangement) {
        let workspace = &mut self.model.workspace;
        match arrangement {
            Arrangement::NameTab(name) => workspace.layout.tab_mut().name = name,
            Arrangement::MovePane { tab } => {
                workspace.layout.move_pane(tab, workspace.axis_to_split(tab));
                self.go_to_tab(self.model.workspace.layout.current);
            }
        }
    }

    /// Writes the terminal's clipboard. A terminal does not give that back, so we keep a copy.
    pub(super) fn copy(&mut self, bytes: Vec<u8>) {
        self.copied.clone_from(&bytes);
        self.requests.push(Request::Copy(bytes));
    }

    pub(super) fn paste_copied(&mut self) {
        if self.copied.is_empty() {
            return self.apply_one(Effect::say("nothing has been copied in this cockpit"));
        }
        self.on_paste(self.copied.clone());
    }
}
