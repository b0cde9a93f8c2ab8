//! Moves panes and tabs about. The focus goes with what is moved.

use super::{Axis, Content, Layout, Tab};

impl Layout {
    /// Exchanges the focused pane with the one that many places on, which wraps around.
    pub fn swap_pane(&mut self, step: isize) {
        let tab = self.tab_mut();
        let other = tab.pane_after_focus(step);
        tab.swap(&tab.focus.clone(), &other);
        tab.zoomed = false;
    }

    /// Gives the focused pane a tab of its own, after the current one, unless it has that already.
    pub fn break_pane(&mut self) {
        let content = self.focus().clone();
        if self.tab_mut().remove(&content) {
            self.current += 1;
            self.tabs.insert(self.current, Tab::of(content));
        }
    }

    /// Moves the focused pane into another tab, where it shares the room of the focused one.
    pub fn move_pane(&mut self, target: usize, axis: Axis) {
        let content = self.focus().clone();
        let source = self.current;
        if target == source || target >= self.tabs.len() {
            return;
        }
        let tab = &mut self.tabs[target];
        if tab.shows(&content) {
            tab.focus = content.clone();
        } else if tab.focus == Content::Empty {
            tab.replace_focused(content.clone());
        } else {
            tab.split(axis, content.share_left(), content.clone());
        }
        self.current = target;
        if !self.tabs[source].remove(&content) {
            self.tabs.remove(source);
            self.current -= usize::from(source < target);
        }
    }

    /// Moves the current tab among the others, as far as they go.
    pub fn move_tab(&mut self, step: isize) {
        let tab = self.tabs.remove(self.current);
        self.current = self.current.saturating_add_signed(step).min(self.tabs.len());
        self.tabs.insert(self.current, tab);
    }

    /// Shows sessions in a new tab, in columns of equal width, and focuses the first.
    pub fn put_in_columns(&mut self, contents: &[Content], name: &str) {
        let Some(first) = contents.first() else { return };
        for content in contents {
            self.close(content);
        }
        self.put(first.clone(), super::Place::Tab);
        self.put_side_by_side(contents);
        self.tab_mut().name = name.into();
    }
}
