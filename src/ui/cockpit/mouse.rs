//! Decides who gets a click, a drag or the wheel.

use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::{Cockpit, Stale};
use crate::terminal::input::{Mouse, MouseAction};
use crate::ui::canvas::{Hotspot, Part};
use crate::ui::dialogs::switcher;
use crate::ui::effect::Effect;
use crate::ui::keys::Action;
use crate::ui::layout::{Content, Divider, body};
use crate::ui::model::Mode;
use crate::ui::panes::{Gesture, position, wheel_action};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Pointer {
    /// Those of the picture that the user sees.
    hotspots: Vec<(Rect, Hotspot)>,
    drag: Option<Drag>,
    last_click: Option<(Instant, Position)>,
}

/// What the button that is down began on.
enum Drag {
    Divider(Divider),
    Pane(Content),
}

impl Pointer {
    fn hotspot_at(&self, point: Position) -> Option<Hotspot> {
        let (_, hotspot) = self.hotspots.iter().rfind(|(area, _)| area.contains(point))?;
        Some(hotspot.clone())
    }

    /// Returns whether that makes a double click.
    fn note_click(&mut self, point: Position, now: Instant) -> bool {
        let last = self.last_click.replace((now, point));
        last.is_some_and(|(time, place)| now - time < DOUBLE_CLICK && place == point)
    }
}

impl Cockpit {
    pub fn set_hotspots(&mut self, hotspots: Vec<(Rect, Hotspot)>) {
        self.pointer.hotspots = hotspots;
    }

    pub(super) fn on_mouse(&mut self, mouse: Mouse) -> Stale {
        if mouse.action != MouseAction::Press {
            return match self.pointer.drag.take() {
                Some(drag) => self.go_on_dragging(drag, mouse),
                None => self.hover(mouse),
            };
        }
        if let Some(notch) = mouse.wheel() {
            self.turn_wheel(notch, mouse);
        } else if mouse.button <= Mouse::RIGHT {
            self.press(mouse);
        } else if let Some(content) = self.content_under(mouse) {
            self.give_gesture(&content, Gesture::Other, mouse);
        }
        Stale::All
    }

    fn content_under(&self, mouse: Mouse) -> Option<Content> {
        let (content, _) = self.model.workspace.geometry.tiling.pane_at(position(mouse))?;
        Some(content.clone())
    }

    fn give_gesture(&mut self, content: &Content, gesture: Gesture, mouse: Mouse) {
        if let Some(area) = self.model.workspace.area_of(content)
            && let Some(pane) = self.components.panes.get_mut(content)
        {
            let effects = pane.on_mouse(gesture, mouse, area, &self.model);
            self.apply(effects);
        }
    }

    fn hover(&mut self, mouse: Mouse) -> Stale {
        let is_inside = body(self.model.workspace.focused_area()).contains(position(mouse));
        if is_inside && mouse.button == Mouse::NONE && self.program_has_keys() {
            let focus = self.model.workspace.layout.focus().clone();
            self.give_gesture(&focus, Gesture::Other, mouse);
        }
        Stale::Nothing
    }

    fn turn_wheel(&mut self, notch: isize, mouse: Mouse) {
        if self.components.dialog.is_some() {
            self.perform(wheel_action(notch));
        } else if self.model.selection.mode != Mode::Panes {
            self.model.selection.mode = self.model.mode_moved_by(notch);
        } else if let Some(content) = self.content_under(mouse) {
            self.give_gesture(&content, Gesture::Wheel(notch), mouse);
        } else {
            self.perform(if notch < 0 { Action::PreviousSession } else { Action::NextSession });
        }
    }

    fn press(&mut self, mouse: Mouse) {
        let is_double = self.pointer.note_click(position(mouse), self.model.now.instant);
        let hotspot = self.pointer.hotspot_at(position(mouse));
        self.keyboard.prefix = None;
        if let Some(Drag::Pane(Content::Session(key))) = self.pointer.drag.take()
            && let Some(pane) = self.components.panes.session_mut(&key)
        {
            pane.end_drag();
        }
        if self.components.dialog.is_some() {
            return self.press_with_dialog(hotspot);
        }
        match hotspot {
            Some(Hotspot::Session(key)) if mouse.button == Mouse::RIGHT => {
                self.apply_one(Effect::open(switcher::session_menu(&self.model, &key)));
            }
            Some(Hotspot::Session(key)) => self.choose(key),
            Some(Hotspot::Action(action)) => self.perform(action),
            Some(Hotspot::Tab(index)) => self.go_to_tab(index),
            Some(Hotspot::Choice(_) | Hotspot::Inert) => {}
            Some(Hotspot::Part(part)) => self.press_pane(mouse, Some(part), is_double),
            None => self.press_pane(mouse, None, is_double),
        }
    }

    fn press_with_dialog(&mut self, hotspot: Option<Hotspot>) {
        let Some(dialog) = &mut self.components.dialog else { return };
        match hotspot {
            Some(Hotspot::Choice(index)) => {
                let effects = dialog.on_click(index, &self.model);
                self.apply(effects);
            }
            Some(Hotspot::Inert) => {}
            _ if dialog.holds_typing() => {}
            _ => self.components.dialog = None,
        }
    }

    /// The title row of a lower pane is a divider too.
    fn press_pane(&mut self, mouse: Mouse, part: Option<Part>, is_double: bool) {
        let mut dividers = self.model.workspace.geometry.tiling.dividers.iter();
        let divider = dividers.find(|divider| divider.line.contains(position(mouse)));
        self.pointer.drag = divider.cloned().map(Drag::Divider);

        let Some(content) = self.content_under(mouse) else { return };
        let had_focus = *self.model.workspace.layout.focus() == content
            && self.model.selection.mode == Mode::Panes;
        if !had_focus {
            self.focus(content.clone());
        }
        self.give_gesture(&content, Gesture::Press { part, is_double, had_focus }, mouse);
        self.pointer.drag.get_or_insert(Drag::Pane(content));
    }

    fn go_on_dragging(&mut self, drag: Drag, mouse: Mouse) -> Stale {
        let is_released = mouse.action == MouseAction::Release;
        match &drag {
            Drag::Divider(_) if is_released => {}
            Drag::Divider(divider) => {
                let to = divider.coordinate(position(mouse));
                self.model.workspace.layout.tab_mut().drag(divider, to);
            }
            Drag::Pane(content) => self.give_gesture(content, Gesture::Drag, mouse),
        }
        if !is_released {
            self.pointer.drag = Some(drag);
        }
        Stale::All
    }
}
