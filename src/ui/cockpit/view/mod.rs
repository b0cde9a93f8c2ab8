//! Puts the picture together. Nothing here changes the state.

mod bar;
mod key_popup;
mod tabs;
mod toasts;

use ratatui::layout::Rect;

use super::Cockpit;
use super::keyboard::Prefix;
use crate::terminal::MouseMode;
use crate::ui::canvas::{Canvas, Controls};
use crate::ui::layout::{Axis, Content, body};
use crate::ui::model::{Mode, Model};
use crate::ui::panes::{Focus, beside_list};
use crate::ui::widgets::screen;

impl Cockpit {
    pub fn draw(&self) -> Canvas {
        let model = &self.model;
        let mut canvas = Canvas::new(model.workspace.window);
        if matches!(model.selection.mode, Mode::Overview(_)) {
            self.components.overview.draw(&mut canvas, model);
        } else {
            self.draw_panes(&mut canvas);
            self.draw_list(&mut canvas);
            beside_list::draw(&mut canvas, model);
        }
        bar::draw(self, &mut canvas);
        toasts::draw(&mut canvas, model, self.question_area());
        if let Some(dialog) = &self.components.dialog {
            dialog.draw(&mut canvas, model);
        }
        if self.keyboard.prefix == Some(Prefix::ShowingKeys) {
            key_popup::draw(&mut canvas, model);
        }
        set_controls(&mut canvas.controls, model);
        canvas
    }

    /// Brings the sessions' screens up to date, in a picture that is otherwise still right.
    pub fn draw_screens(&self, canvas: &mut Canvas) {
        // Panes then show other things than screens, and a new frame has all drawn anew.
        if self.model.selection.mode != Mode::Panes || self.components.panes.any_shows_scrollback()
        {
            return;
        }
        for (content, area) in &self.model.workspace.geometry.tiling.panes {
            let Some(key) = content.session() else { continue };
            let Some(frame) = self.model.sessions.frames.get(key) else { continue };
            let with_cursor = self.model.is_focused(key) && self.program_has_keys();
            screen::draw(canvas, frame, body(*area), with_cursor);
        }
    }

    fn focus_of(&self, content: &Content) -> Focus {
        let model = &self.model;
        if model.workspace.layout.focus() != content || model.selection.mode != Mode::Panes {
            Focus::Elsewhere
        } else if self.pane_has_keys() {
            Focus::Keys
        } else {
            Focus::Waiting
        }
    }

    fn draw_panes(&self, canvas: &mut Canvas) {
        let tiling = &self.model.workspace.geometry.tiling;
        for (content, area) in &tiling.panes {
            if let Some(pane) = self.components.panes.get(content) {
                pane.draw(canvas, *area, self.focus_of(content), &self.model);
            }
        }
        for divider in tiling.dividers.iter().filter(|divider| divider.axis == Axis::Across) {
            draw_divider(canvas, divider.line, &self.model);
        }
    }

    /// A folded list floats while it has the focus, so that no session is resized for it.
    fn draw_list(&self, canvas: &mut Canvas) {
        let workspace = &self.model.workspace;
        if workspace.geometry.list.is_some() || matches!(self.model.selection.mode, Mode::List(_)) {
            let area = workspace.list_area();
            self.components.list.draw(canvas, area, &self.model);
            draw_divider(canvas, Rect { x: area.right(), width: 1, ..area }, &self.model);
        }
    }
}

/// A vertical line, joined to the title rows on both sides.
fn draw_divider(canvas: &mut Canvas, line: Rect, model: &Model) {
    let style = model.theme().rule();
    canvas.fill(line, "│", style);
    let panes = &model.workspace.geometry.tiling.panes;
    for y in line.top()..line.bottom() {
        let titles = || panes.iter().map(|(_, pane)| pane).filter(|pane| pane.y == y);
        let on_left = titles().any(|pane| pane.right() == line.x);
        let on_right = titles().any(|pane| pane.x == line.right());
        let joint = match (on_left, on_right) {
            (true, true) if y == line.y => "┬",
            (true, true) => "┼",
            (true, false) => "┤",
            (false, true) => "├",
            (false, false) => continue,
        };
        canvas.fill(Rect { y, height: 1, ..line }, joint, style);
    }
}

fn set_controls(controls: &mut Controls, model: &Model) {
    let focused = model.focused();
    let frame = focused.and_then(|session| model.sessions.frames.get(&session.key));
    controls.kitty_flags = frame.map_or(0, |frame| frame.kitty_flags);
    controls.mouse = match frame.map_or(MouseMode::Off, |frame| frame.mouse) {
        wanted if !model.settings.config.ui.mouse => wanted,
        MouseMode::Motion => MouseMode::Motion,
        _ => MouseMode::Drags,
    };
    let blocked = match model.sessions.count_blocked() {
        0 => String::new(),
        count => format!("({count}) "),
    };
    let name = focused.map(|session| format!("{} · ", session.full_name())).unwrap_or_default();
    controls.title = format!("{blocked}{name}agents");
}
