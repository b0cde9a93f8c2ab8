//! Clicks, drags and the wheel.

use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::app::{App, Mode};
use super::layout::{Axis, Content, Divider};
use super::panes::body;
use super::view::crop;
use crate::terminal::MouseMode;
use crate::terminal::input::{Input, Key, Mouse, MouseAction, code, mods};

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
const WHEEL_ROWS: isize = 3;

/// A part of the picture that answers to a click.
#[derive(Clone)]
pub enum Hotspot {
    Session(String),
    Action(Action),
    Tab(usize),
    /// A row of the open dialog.
    Choice(usize),
    Artifact(usize),
    ChangedFile(usize),
    DiffLine(usize),
    /// Covers what lies beneath.
    Inert,
}

/// What the button that is down began.
pub enum Drag {
    Divider(Divider),
    /// It belongs to this session's program.
    Program(String),
    /// It selects in this session, from this place, once it moves.
    Selection(String, Position),
}

impl App {
    /// Returns whether the picture may have changed.
    pub fn mouse(&mut self, mouse: Mouse) -> bool {
        let at = Position::new(mouse.col, mouse.row);
        let hotspot = self
            .hotspots
            .iter()
            .rfind(|(area, _)| area.contains(at))
            .map(|(_, hotspot)| hotspot.clone());
        let pane = self.geometry.tiling.panes.iter().find(|(_, area)| area.contains(at)).cloned();
        match (mouse.action, mouse.wheel()) {
            (MouseAction::Press, Some(notch)) => self.wheel(mouse, notch, pane),
            (MouseAction::Press, None) if mouse.button > Mouse::RIGHT => {
                pane.iter()
                    .filter_map(|(content, _)| content.session())
                    .for_each(|id| self.forward(id, mouse));
            }
            (MouseAction::Press, None) => self.press(mouse, hotspot, pane),
            _ if self.drag.is_some() => self.go_on_dragging(mouse),
            _ => {
                let hovered = pane.filter(|(content, area)| {
                    *content == self.layout.tab().focus
                        && body(*area).contains(at)
                        && self.session_has_keys()
                });
                hovered
                    .iter()
                    .filter(|_| mouse.button == Mouse::NONE)
                    .filter_map(|(content, _)| content.session())
                    .for_each(|id| self.forward(id, mouse));
                return false;
            }
        }
        true
    }

    fn body_of(&self, id: &str) -> Rect {
        body(self.geometry.tiling.area_of(&Content::Session(id.into())).unwrap_or_default())
    }

    fn forward(&mut self, id: &str, mouse: Mouse) {
        let (area, Some(frame)) = (self.body_of(id), self.frames.get(id)) else { return };
        let offset = crop(frame, area);
        let col = (mouse.col.saturating_sub(area.x) + offset.x).min(frame.size.cols - 1);
        let row = (mouse.row.saturating_sub(area.y) + offset.y).min(frame.size.rows - 1);
        self.send(id, Input::Mouse(Mouse { col, row, ..mouse }));
    }

    /// With Shift or Alt the mouse is ours even where the program wants it.
    fn program_takes(&self, id: &str, mouse: Mouse) -> bool {
        let wants = self.frames.get(id).is_some_and(|frame| {
            frame.mouse != MouseMode::Off || (frame.alternate && mouse.wheel().is_some())
        });
        let runs = self.sessions.get(id).is_some_and(|session| !session.state().has_ended());
        wants
            && runs
            && !self.scrolls.contains_key(id)
            && mouse.mods & (mods::SHIFT | mods::ALT) == 0
    }

    fn wheel(&mut self, mouse: Mouse, notch: isize, pane: Option<(Content, Rect)>) {
        let arrow = Key::new(if notch < 0 { code::UP } else { code::DOWN }, 0);
        match pane.map(|(content, _)| content) {
            _ if self.dialog.is_some() => self.dialog_key(&arrow),
            _ if self.mode != Mode::Panes => self.move_cursor(notch),
            Some(Content::Session(id)) if self.program_takes(&id, mouse) => {
                self.forward(&id, mouse)
            }
            Some(Content::Session(id)) => self.scroll_by(&id, notch * WHEEL_ROWS),
            Some(Content::Artifacts) => self.artifacts_key(&arrow),
            Some(Content::Diff) => (0..WHEEL_ROWS).for_each(|_| self.diff_key(&arrow)),
            Some(Content::Empty) => {}
            None => {
                self.perform(if notch < 0 { Action::PreviousSession } else { Action::NextSession })
            }
        }
    }

    fn press(&mut self, mouse: Mouse, hotspot: Option<Hotspot>, pane: Option<(Content, Rect)>) {
        let at = Position::new(mouse.col, mouse.row);
        let last = self.last_click.replace((Instant::now(), at.x, at.y));
        let double = last
            .is_some_and(|(time, x, y)| time.elapsed() < DOUBLE_CLICK && at == Position::new(x, y));
        (self.prefix, self.drag) = (None, None);
        match hotspot {
            Some(Hotspot::Choice(index)) => return self.click_choice(index),
            Some(Hotspot::Inert) => return,
            _ if self.dialog.is_some() => {
                return self.dialog.take_if(|dialog| !dialog.holds_typing()).map_or((), drop);
            }
            Some(Hotspot::Session(id)) if mouse.button == Mouse::RIGHT => {
                return self.open_menu(id);
            }
            Some(Hotspot::Session(id)) => return self.choose(&id),
            Some(Hotspot::Action(action)) => return self.perform(action),
            Some(Hotspot::Tab(index)) => return self.go_to_tab(index),
            Some(Hotspot::ChangedFile(index)) => self.diff.file = index,
            Some(Hotspot::DiffLine(index)) => self.diff.cursor = index,
            Some(Hotspot::Artifact(index)) => {
                self.focus(Content::Artifacts);
                return self.open_artifact(index);
            }
            None => {}
        }
        self.drag = self
            .geometry
            .tiling
            .dividers
            .iter()
            .find(|divider| divider.line.contains(at))
            .cloned()
            .map(Drag::Divider);
        let Some((content, area)) = pane else { return };
        let had_focus = self.layout.tab().focus == content && self.mode == Mode::Panes;
        if !had_focus {
            self.focus(content.clone());
        }
        let Content::Session(id) = content else { return };
        if !body(area).contains(at) {
            if mouse.button == Mouse::RIGHT {
                self.open_menu(id)
            } else if double {
                self.perform(Action::Zoom)
            }
        } else if self.program_takes(&id, mouse) && had_focus {
            // The click that moves the focus is not passed on: it could land on a dialog's Yes.
            if self.guard.is_none() {
                self.forward(&id, mouse);
                self.drag = Some(Drag::Program(id));
            }
        } else if mouse.button == Mouse::LEFT {
            let inside = Position::new(at.x - area.x, at.y - body(area).y);
            self.click_text(&id, inside, double);
            self.drag = (!double).then_some(Drag::Selection(id, inside));
        }
    }

    fn go_on_dragging(&mut self, mouse: Mouse) {
        let (released, drag) = (mouse.action == MouseAction::Release, self.drag.take());
        match &drag {
            Some(Drag::Divider(divider)) if !released => self
                .layout
                .tab_mut()
                .drag(divider, if divider.axis == Axis::Across { mouse.col } else { mouse.row }),
            Some(Drag::Program(id)) => self.forward(id, mouse),
            Some(Drag::Selection(id, _)) if released => self.copy_selection(id),
            Some(Drag::Selection(id, from)) => {
                let area = self.body_of(id);
                self.drag_selection(
                    id,
                    *from,
                    (mouse.row as isize - area.y as isize, mouse.col.saturating_sub(area.x).into()),
                );
            }
            _ => {}
        }
        self.drag = drag.filter(|_| !released);
    }
}
